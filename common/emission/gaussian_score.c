/* Applies Gaussian emissions to the rows of a tile: log densities and statistics. */
#include "emission/gaussian_internal.h"
#include "math/logmath.h"
#include "math/matrix.h"
#include "math/vector.h"

/* Each batch has its own sums.  Weights below this fraction of a sum are lost to rounding, even 100,000 of
 * them. */
static constexpr double NEGLIGIBLE_FRACTION = 0x1p-70;

static bool is_diagonal(const Emission *emission, GaussianComponent component)
{
    for (size_t i = 0; emission->has_matrices && i < emission->width; i++)
        for (size_t j = 0; j < i; j++)
            if (component.covariance[i * emission->width + j] != 0)
                return false;
    return true;
}

static void prepare_density(const Emission *emission, GaussianComponent component, Density *density,
                            double *buffer)
{
    const size_t width = emission->width;
    *density = (Density){.constant = log(*component.weight),
                         .is_near_origin = true,
                         .mean = component.mean,
                         .scale = buffer,
                         .shift = buffer + width,
                         .log_peak = buffer + 2 * width,
                         .center = buffer + 3 * width};
    for (size_t d = 0; d < width; d++) {
        const double variance = gaussian_get_variance(emission, component, d);
        density->scale[d] = 1 / sqrt(variance);
        density->shift[d] = -component.mean[d] * density->scale[d];
        density->log_peak[d] = -(LOG_TWO_PI + log(variance)) / 2;
        density->center[d] = component.mean[d];
        density->is_near_origin = density->is_near_origin && fabs(density->shift[d]) < 64;
    }
    if (is_diagonal(emission, component)) {
        density->constant += SIMD_PICK(vector_kernels)->sum(density->log_peak, width);
        return;
    }
    density->precision = buffer + 4 * width;
    density->whitener = density->precision + width * width;
    memcpy(density->whitener, component.covariance, width * width * sizeof(double));
    if (!cholesky(density->whitener, width))
        die("a covariance is too large or too nearly singular to use; rescale the data, or use -c diag");
    invert_lower(density->whitener, width);
    inverse_from_whitener(density->whitener, width, density->precision);
    for (size_t d = 0; d < width; d++)
        density->constant += log(density->whitener[d * width + d]) - LOG_TWO_PI / 2;
}

void gaussian_prepare(Emission *emission)
{
    const size_t width = emission->width;
    const size_t count = emission->offsets[emission->pdf_count] / gaussian_get_component_size(emission);
    const size_t buffer = width * (4 + (emission->has_matrices ? 2 * width + WHITENER_BAND : 0));
    const size_t bytes =
        sizeof(GaussianCache) + count * sizeof(Density) + (count * buffer + MAX_LANES) * sizeof(double);
    GaussianCache *const cache = memset(scratch_reserve(&emission->cache, bytes, 1), 0, bytes);
    double *const numbers = (double *)(cache->densities + count);
    for (size_t i = 0; i < count; i++)
        prepare_density(emission, gaussian_get_component(emission, 0, i), cache->densities + i,
                        numbers + i * buffer);
}

void gaussian_get_precision(const Emission *emission, const Density *density, double *precision)
{
    const size_t width = emission->width;
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width; j++)
            precision[i * width + j] = density->precision ? density->precision[i * width + j]
                                       : j == i           ? density->scale[i] * density->scale[i]
                                                          : 0;
}

static bool has_contiguous_columns(const Emission *emission)
{
    return emission->storage_indexes[emission->width - 1] - emission->storage_indexes[0] ==
           emission->width - 1;
}

/* The emission's columns of the tile, contiguous. */
static const double *get_columns(const Emission *emission, Tile *tile)
{
    if (has_contiguous_columns(emission))
        return tile->columns + emission->storage_indexes[0] * tile->pitch;
    double *const columns =
        scratch_reserve(&tile->work[WORK_COLUMNS], emission->width * tile->pitch, sizeof *columns);
    for (size_t d = 0; d < emission->width; d++)
        memcpy(columns + d * tile->pitch, tile->columns + emission->storage_indexes[d] * tile->pitch,
               tile->pitch * sizeof *columns);
    return columns;
}

/* The missing cells of a row under one component.  Given the observed cells they are Gaussian, and their
 * precision is the corresponding submatrix of the component's precision. */
typedef struct {
    size_t count;
    uint32_t *columns;
    double *deviations; /* their conditional mean minus the component's mean */
    double *whitener;   /* inverse Cholesky factor of their precision */
    double *covariance; /* their conditional covariance */
    double log_peak;    /* their conditional log density at that mean */
    double *row;        /* workspace: the mean minus each observed cell */
    uint32_t *found;    /* workspace: the missing columns of the current row */
} MissingValues;

static MissingValues missing_values_new(const Emission *emission, Tile *tile)
{
    const size_t width = emission->width, matrix = emission->has_matrices ? width * width : 0;
    double *const buffer =
        scratch_reserve(&tile->work[WORK_MISSING], 2 * matrix + 3 * width + MAX_LANES, sizeof *buffer);
    memset(buffer, 0, (width + MAX_LANES) * sizeof *buffer);
    double *const deviations = buffer + width + MAX_LANES;
    uint32_t *const columns = (uint32_t *)(deviations + width + 2 * matrix);
    return (MissingValues){.found = columns + width,
                           .row = buffer,
                           .deviations = deviations,
                           .whitener = deviations + width,
                           .covariance = deviations + width + matrix,
                           .columns = columns};
}

static void factor_missing_precision(MissingValues *missing, const Density *density, size_t width)
{
    const size_t count = missing->count;
    /* Rounding can make a submatrix of a nearly singular precision indefinite; diagonal jitter corrects that.
     */
    double jitter = 0;
    do {
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j <= i; j++)
                missing->whitener[i * count + j] =
                    density->precision[missing->columns[i] * width + missing->columns[j]] *
                    (i == j ? 1 + jitter : 1);
        jitter = MAX(16 * jitter, 1e-15);
    } while (!cholesky(missing->whitener, count) && jitter < 1);
    ExtendedFloat determinant = {1, 0};
    for (size_t i = 0; i < count; i++)
        determinant =
            extended_scale(determinant.fraction * missing->whitener[i * count + i], determinant.exponent);
    missing->log_peak = extended_log(determinant) - (double)count * LOG_TWO_PI / 2;
    invert_lower(missing->whitener, count);
}

/* Finds the missing cells of a row.  The factorization is reused while the same columns are missing. */
static void find_missing_values(MissingValues *missing, const Emission *emission, const Density *density,
                                const double *numbers)
{
    size_t count = 0;
    bool is_same_pattern = true;
    for (size_t d = 0; d < emission->width; d++) {
        const double deviation = density->mean[d] - numbers[emission->storage_indexes[d]];
        missing->row[d] = deviation;
        missing->found[count] = (uint32_t)d;
        count += isnan(deviation) != 0;
    }
    for (size_t i = 0; i < count; i++) {
        is_same_pattern = is_same_pattern && missing->columns[i] == missing->found[i];
        missing->row[missing->columns[i] = missing->found[i]] = missing->deviations[i] = 0;
    }
    is_same_pattern = is_same_pattern && count == missing->count;
    missing->count = count;
    if (count == 0 || !density->whitener)
        return;
    if (!is_same_pattern)
        factor_missing_precision(missing, density, emission->width);
    SIMD_PICK(gaussian_kernels)
        ->multiply_rows(density->precision, emission->width, missing->columns, count, missing->row,
                        missing->deviations);
    solve_by_whitener(missing->whitener, count, missing->deviations);
}

/* The density of the observed cells is that of the imputed row, divided by the conditional density of the
 * imputed cells. */
static void score_imputed(const Emission *emission, const Density *density, Tile *tile, const double *columns,
                          size_t first, double *work, DistanceOutput result)
{
    const size_t width = emission->width;
    double *const imputed = scratch_reserve(&tile->work[WORK_IMPUTED], width * TILE_STEP, sizeof *imputed);
    double log_peaks[TILE_STEP] = {};
    for (size_t d = 0; d < width; d++)
        memcpy(imputed + d * TILE_STEP, columns + d * tile->pitch, TILE_STEP * sizeof *imputed);
    MissingValues missing = missing_values_new(emission, tile);
    for (size_t row = 0; row < TILE_STEP; row++) {
        const size_t source = first + row < tile->rows.count ? first + row : 0;
        find_missing_values(&missing, emission, density,
                            tile->rows.numbers + source * tile->rows.number_width);
        for (size_t i = 0; i < missing.count; i++)
            imputed[missing.columns[i] * TILE_STEP + row] =
                density->mean[missing.columns[i]] + missing.deviations[i];
        log_peaks[row] = missing.count > 0 ? missing.log_peak : 0;
    }
    SIMD_PICK(gaussian_kernels)->score_full(density, imputed, width, TILE_STEP, TILE_STEP, work, result);
    for (size_t row = 0; result.factor < 0 && row < TILE_STEP; row++)
        result.out[row] -= log_peaks[row];
}

/* Scores `count` rows from `first`, both multiples of TILE_STEP; `result.out` is indexed like the tile. */
static void score_density(const Emission *emission, const Density *density, Tile *tile, const double *columns,
                          size_t first, size_t count, DistanceOutput result)
{
    const GaussianKernels *const kernels = SIMD_PICK(gaussian_kernels);
    result.out += first;
    if (!density->whitener) {
        kernels->score_diagonal(density, columns + first, emission->width, tile->pitch, count,
                                tile->has_missing_numbers, result);
        return;
    }
    double *const work = scratch_reserve(&tile->work[WORK_KERNEL], emission->width * TILE_STEP, sizeof *work);
    if (!tile->has_missing_numbers) {
        kernels->score_full(density, columns + first, emission->width, tile->pitch, count, work, result);
        return;
    }
    for (size_t row = first; row < first + count; row += TILE_STEP, result.out += TILE_STEP)
        score_imputed(emission, density, tile, columns + row, row, work, result);
}

static void score_components(const Emission *emission, size_t pdf_id, Tile *tile, size_t first, size_t count,
                             double *scores)
{
    const Density *const densities = gaussian_get_densities(emission, pdf_id);
    const double *const columns = get_columns(emission, tile);
    for (size_t c = 0, components = gaussian_count_components(emission, pdf_id); c < components; c++)
        score_density(emission, densities + c, tile, columns, first, count,
                      (DistanceOutput){densities[c].constant, -0.5, false, scores + c * tile->pitch});
}

void gaussian_compute_distances(const Emission *emission, size_t pdf_id, size_t component, Tile *tile,
                                double *distances)
{
    tile = gaussian_load_residuals(emission, pdf_id, tile);
    score_density(emission, gaussian_get_densities(emission, pdf_id) + component, tile,
                  get_columns(emission, tile), 0, tile->pitch, (DistanceOutput){0, 1, false, distances});
}

void gaussian_score(const Emission *emission, size_t pdf_id, Tile *tile, double *scores)
{
    tile = gaussian_load_residuals(emission, pdf_id, tile);
    const size_t components = gaussian_count_components(emission, pdf_id), pitch = tile->pitch;
    if (components == 1) {
        const Density *const density = gaussian_get_densities(emission, pdf_id);
        score_density(emission, density, tile, get_columns(emission, tile), 0, pitch,
                      (DistanceOutput){density->constant, -0.5, true, scores});
        return;
    }
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    double *const totals =
        scratch_reserve(&tile->work[WORK_COMPONENTS], (components + 1) * pitch, sizeof *totals);
    score_components(emission, pdf_id, tile, 0, pitch, totals + pitch);
    vector->softmax(totals + pitch, components, pitch, pitch, totals);
    vector->add(scores, totals, pitch);
}

/* An imputed cell also contributes its conditional covariance to the second moments. */
static void add_missing_covariance(const MissingValues *missing, const Density *density, size_t width,
                                   double weight, double *second)
{
    if (density->whitener)
        inverse_from_whitener(missing->whitener, missing->count, missing->covariance);
    for (size_t i = 0; i < missing->count; i++) {
        const size_t d = missing->columns[i];
        if (!density->whitener)
            second[d * width + d] += weight / (density->scale[d] * density->scale[d]);
        for (size_t j = 0; density->whitener && j < missing->count; j++)
            second[d * width + missing->columns[j]] += weight * missing->covariance[i * missing->count + j];
    }
}

/* Copies the listed rows to [row][width], and imputes missing cells so that the sums are their expectations.
 */
static const double *impute_rows(const Emission *emission, const Density *density, Tile *tile,
                                 const uint32_t *rows, size_t count, const double *weights,
                                 ComponentSums sums)
{
    const size_t width = emission->width;
    const bool matrix = gaussian_accumulates_matrices(emission);
    double *const imputed =
        scratch_reserve(&tile->work[WORK_IMPUTED], tile->pitch * width + MAX_LANES, sizeof *imputed);
    MissingValues missing = missing_values_new(emission, tile);
    for (size_t i = 0; i < count; i++) {
        const double *const numbers = tile->rows.numbers + rows[i] * tile->rows.number_width;
        double *const to = imputed + rows[i] * width;
        for (size_t d = 0; d < width; d++)
            to[d] = numbers[emission->storage_indexes[d]];
        find_missing_values(&missing, emission, density, numbers);
        for (size_t index = 0; index < missing.count; index++) {
            const size_t d = missing.columns[index];
            to[d] = matrix ? density->mean[d] + missing.deviations[index] : density->center[d];
            sums.missing[d] += matrix ? 0 : weights[rows[i]];
        }
        if (matrix)
            add_missing_covariance(&missing, density, width, weights[rows[i]], sums.second);
    }
    return imputed;
}

void gaussian_impute_deviations(const Emission *emission, size_t pdf_id, Tile *tile, double *deviations)
{
    const Density *const density = gaussian_get_densities(emission, pdf_id);
    const size_t pitch = tile->pitch;
    memcpy(deviations, get_columns(emission, tile), emission->width * pitch * sizeof *deviations);
    for (size_t d = 0; d < emission->width; d++)
        SIMD_PICK(vector_kernels)->shift(deviations + d * pitch, -density->mean[d], pitch);
    if (!tile->has_missing_numbers)
        return;
    MissingValues missing = missing_values_new(emission, tile);
    for (size_t row = 0; row < pitch; row++) {
        find_missing_values(&missing, emission, density,
                            tile->rows.numbers +
                                (row < tile->rows.count ? row : 0) * tile->rows.number_width);
        for (size_t i = 0; i < missing.count; i++)
            deviations[missing.columns[i] * pitch + row] = missing.deviations[i];
    }
}

static void accumulate_component(const Emission *emission, const Density *density, Tile *tile,
                                 const double *weights, ComponentSums sums)
{
    const GaussianKernels *const kernels = SIMD_PICK(gaussian_kernels);
    const size_t width = emission->width;
    const bool matrix = gaussian_accumulates_matrices(emission);
    *sums.count += SIMD_PICK(vector_kernels)->sum(weights, tile->pitch);
    if (width <= MAX_NARROW_WIDTH && !tile->has_missing_numbers) {
        kernels->accumulate_narrow(density->center, get_columns(emission, tile), width, tile->pitch, weights,
                                   matrix, sums);
        return;
    }
    /* If most rows have significant weight, processing all of them from an aligned copy is faster than
     * selecting. */
    uint32_t rows[MAX_TILE_ROWS];
    const bool in_place = has_contiguous_columns(emission) && !tile->has_missing_numbers;
    const size_t max_count = in_place ? tile->rows.count * 3 / 4 : tile->rows.count;
    const size_t count =
        kernels->select_rows(weights, tile->pitch, *sums.count * NEGLIGIBLE_FRACTION, max_count, rows);
    if (count == 0)
        return;
    RowList list = {tile->rows.numbers + emission->storage_indexes[0], tile->rows.number_width, weights, rows,
                    count};
    if (count > max_count)
        list = (RowList){tile_get_aligned_rows(tile) + emission->storage_indexes[0],
                         round_up(list.pitch, MAX_LANES), weights, nullptr, tile->rows.count};
    else if (!in_place)
        list = (RowList){impute_rows(emission, density, tile, rows, count, weights, sums), width, weights,
                         rows, count};
    if (matrix)
        kernels->accumulate_full(density->center, &list, width, &tile->work[WORK_KERNEL], sums);
    else
        kernels->accumulate_diagonal(density->center, &list, width, sums);
}

void gaussian_accumulate_components(const Emission *emission, size_t pdf_id, Tile *tile,
                                    const double *weights, double *statistics)
{
    const Density *const densities = gaussian_get_densities(emission, pdf_id);
    const size_t components = gaussian_count_components(emission, pdf_id), pitch = tile->pitch;
    if (components == 1) {
        accumulate_component(emission, densities, tile, weights, gaussian_get_sums(emission, statistics, 0));
        return;
    }
    /* Components are scored again, but only for the rows in which the pdf has significant weight. */
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    double *const totals =
        scratch_reserve(&tile->work[WORK_COMPONENTS], (components + 1) * pitch, sizeof *totals);
    double *const responsibilities = totals + pitch, total_weight = vector->sum(weights, pitch);
    for (size_t c = 0; c < components; c++)
        total_weight += *gaussian_get_sums(emission, statistics, c).count;
    bool has_weight = false;
    memset(responsibilities, 0, components * pitch * sizeof *responsibilities);
    for (size_t row = 0; row < pitch; row += TILE_STEP)
        if (vector->sum(weights + row, TILE_STEP) > total_weight * NEGLIGIBLE_FRACTION) {
            has_weight = true;
            score_components(emission, pdf_id, tile, row, TILE_STEP, responsibilities);
            vector->softmax(responsibilities + row, components, pitch, TILE_STEP, totals);
        }
    for (size_t c = 0; has_weight && c < components; c++) {
        vector->multiply(responsibilities + c * pitch, weights, pitch);
        accumulate_component(emission, densities + c, tile, responsibilities + c * pitch,
                             gaussian_get_sums(emission, statistics, c));
    }
}
