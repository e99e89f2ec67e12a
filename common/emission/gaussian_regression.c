/* Gaussian emissions whose means are linear in terms.  The ordinary Gaussian code runs on the residuals, and
 * the M-step converts their sums to those of the residuals under the new coefficients. */
#include "emission/gaussian_internal.h"
#include "emission/regression.h"
#include "math/matrix.h"
#include "math/vector.h"

Tile *gaussian_load_residuals(const Emission *emission, size_t pdf_id, Tile *tile)
{
    if (emission->terms.count == 0)
        return tile;
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    const size_t pitch = tile->pitch, row_width = tile->rows.number_width;
    const double *const mask = regression_load_terms(emission, tile) + emission->terms.count * pitch;
    Tile *const residuals = tile->residuals =
        tile->residuals ? tile->residuals : allocate(1, sizeof *residuals);
    residuals->rows = tile->rows;
    residuals->pitch = pitch;
    residuals->aligned = nullptr;
    residuals->has_missing_numbers = false;
    residuals->columns = scratch_reserve(&residuals->storage, row_width * pitch + 1, sizeof(double));
    for (size_t d = 0; d < emission->width; d++) {
        const size_t start = emission->storage_indexes[d] * pitch;
        double *const column =
            memcpy(residuals->columns + start, tile->columns + start, pitch * sizeof *column);
        vector->shift(column, -regression_get_offset(emission, pdf_id, d, nullptr, nullptr), pitch);
        regression_add_offsets(emission, pdf_id, d, tile, -1, column);
        vector->add(column, mask, pitch);
        residuals->has_missing_numbers |= vector->has_nan(column, pitch);
    }
    if (!residuals->has_missing_numbers && emission->width <= MAX_NARROW_WIDTH)
        return residuals; /* the kernels for these cases read only the columns */
    const size_t size = pitch * row_width + 2 * MAX_LANES;
    double *const numbers =
        memset(scratch_reserve(&residuals->features, size, sizeof *numbers), 0, size * sizeof *numbers);
    for (size_t d = 0; d < emission->width; d++)
        for (size_t row = 0, index = emission->storage_indexes[d]; row < tile->rows.count; row++)
            numbers[row * row_width + index] = residuals->columns[index * pitch + row];
    residuals->rows.numbers = numbers;
    return residuals;
}

/* A row without any residual carries no information, so it gets no weight.  Other missing cells are imputed.
 */
void gaussian_accumulate_regression(const Emission *emission, size_t pdf_id, Tile *tile,
                                    const double *weights, double *statistics)
{
    Tile *const residuals = gaussian_load_residuals(emission, pdf_id, tile);
    const size_t pitch = tile->pitch;
    alignas(CACHE_LINE) double used_weights[MAX_TILE_ROWS];
    for (size_t row = 0; residuals->has_missing_numbers && row < pitch; row++) {
        used_weights[row] = 0;
        for (size_t d = 0; d < emission->width; d++)
            if (!isnan(residuals->columns[emission->storage_indexes[d] * pitch + row]))
                used_weights[row] = weights[row];
    }
    weights = residuals->has_missing_numbers ? used_weights : weights;
    gaussian_accumulate_components(emission, pdf_id, residuals, weights, statistics);
    double *const deviations =
        scratch_reserve(&tile->work[WORK_IMPUTED], emission->width * pitch, sizeof *deviations);
    gaussian_impute_deviations(emission, pdf_id, residuals, deviations);
    regression_accumulate(emission, tile, weights, deviations, statistics);
}

/* Rewrites a pdf's Gaussian sums for residuals from which `slopes` times the centered terms are subtracted.
 */
static void subtract_slopes(const Emission *emission, size_t pdf_id, const double *slopes, double *statistics)
{
    const size_t width = emission->width, count = emission->terms.count;
    const bool is_matrix = gaussian_accumulates_matrices(emission);
    const ComponentSums sums = gaussian_get_sums(emission, statistics, 0);
    const RegressionSums regression = regression_get_sums(emission, statistics);
    const Density *const density = gaussian_get_densities(emission, pdf_id);
    mirror_lower(regression.squares, count);
    for (size_t i = 0; i < width; i++) {
        const double shift = density->mean[i] - density->center[i];
        if (!is_matrix) /* counts the missing cells as imputed, as the regression sums do */
            sums.second[i] += sums.missing[i] * (shift * shift + 1 / (density->scale[i] * density->scale[i]));
        sums.first[i] += sums.missing[i] * shift - dot_product(slopes + i * count, regression.terms, count);
        sums.missing[i] = 0;
        /* With this adjustment, the second moments lose slopes × productsᵀ and its transpose. */
        for (size_t t = 0; t < count; t++)
            regression.products[i * count + t] +=
                shift * regression.terms[t] -
                dot_product(slopes + i * count, regression.squares + t * count, count) / 2;
        for (size_t j = is_matrix ? 0 : i; j <= i; j++)
            sums.second[is_matrix ? i * width + j : i] -=
                dot_product(slopes + i * count, regression.products + j * count, count) +
                dot_product(slopes + j * count, regression.products + i * count, count);
    }
}

static double *compute_precisions(const Emission *emission)
{
    const size_t width = emission->width;
    double *const precisions = allocate(emission->pdf_count * width, width * sizeof *precisions);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        gaussian_get_precision(emission, gaussian_get_densities(emission, pdf_id),
                               precisions + pdf_id * width * width);
    return precisions;
}

/* Shared coefficients are estimated at the current covariances, which makes the step one of ECM (Meng and
 * Rubin 1993). */
void gaussian_update_regression(Emission *emission, Estimation estimation)
{
    const size_t size = emission->family->count_statistics(emission, 0),
                 sums_size = gaussian_get_sums_size(emission);
    const size_t count = emission->terms.count, stride = emission->coefficient_count;
    double *const precisions = emission->design->shares_coefficients ? compute_precisions(emission) : nullptr;
    double *const slopes = regression_solve(emission, estimation, precisions);
    double *const statistics =
        duplicate(estimation.statistics, emission->pdf_count * size, sizeof *statistics);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        subtract_slopes(emission, pdf_id, slopes + pdf_id * stride, statistics + pdf_id * size);
        memmove(statistics + pdf_id * sums_size, statistics + pdf_id * size, sums_size * sizeof *statistics);
    }
    estimation.statistics = statistics;
    gaussian_update_components(emission, estimation);
    for (size_t i = 0; i < emission->pdf_count * stride; i++) {
        emission->coefficients[i] += slopes[i];
        gaussian_get_component(emission, i / stride, 0).mean[i % stride / count] -=
            slopes[i] * emission->terms.items[i % count].center;
    }
    free(statistics);
    free(slopes);
    free(precisions);
}

void gaussian_list_coefficients(Emission *emission, Estimation estimation, ParameterList *list)
{
    const size_t width = emission->width, count = emission->terms.count, stride = emission->coefficient_count;
    const bool describes = list->mode == PARAMETERS_DESCRIBE;
    double *const precisions = describes ? compute_precisions(emission) : nullptr;
    double *const errors = allocate(emission->pdf_count, (width + stride) * sizeof *errors);
    double *const gradients = errors + emission->pdf_count * width;
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        for (size_t d = 0; d < width; d++)
            errors[pdf_id * width + d] =
                sqrt(gaussian_get_variance(emission, gaussian_get_component(emission, pdf_id, 0), d));
        if (!describes)
            continue;
        const RegressionSums sums = regression_get_sums(
            emission, gaussian_get_pdf_statistics(emission, estimation.statistics, pdf_id));
        for (size_t i = 0; i < stride; i++)
            for (size_t d = 0, t = i % count; d < width; d++)
                gradients[pdf_id * stride + i] +=
                    precisions[(pdf_id * width + i / count) * width + d] *
                    (sums.products[d * count + t] + emission->terms.items[t].center * sums.responses[d]);
    }
    regression_list_coefficients(emission, estimation, gradients, errors, list);
    free(errors);
    free(precisions);
}
