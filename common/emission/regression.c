/* Linear predictors, their statistics, and weighted least squares. */
#include "emission/regression.h"

#include "math/matrix.h"
#include "math/vector.h"

/* A term whose variance, given the other terms, is below this fraction of its mean square is left unchanged.
 */
static constexpr double MIN_PIVOT_FRACTION = 1e-12;

size_t regression_count_statistics(const Emission *emission)
{
    const size_t count = emission->terms.count;
    return count ? (1 + count) * (1 + emission->width) + count * count : 0;
}

RegressionSums regression_get_sums(const Emission *emission, const double *statistics)
{
    const size_t count = emission->terms.count;
    double *const weight = (double *)statistics + emission->family->count_statistics(emission, 0) -
                           regression_count_statistics(emission);
    double *const squares = weight + 1 + count + emission->width;
    return (RegressionSums){weight, weight + 1, weight + 1 + count, squares, squares + count * count};
}

const double *regression_load_terms(const Emission *emission, Tile *tile)
{
    const TermList terms = emission->terms;
    if (tile->loaded_terms == terms.items)
        return tile->terms.bytes;
    tile->loaded_terms = terms.items;
    const size_t pitch = tile->pitch;
    double *const values = scratch_reserve(&tile->terms, (terms.count + 1) * pitch, sizeof *values);
    double *const mask = memset(values + terms.count * pitch, 0, pitch * sizeof *mask);
    for (size_t t = 0; t < terms.count; t++) {
        const Term *const term = &terms.items[t];
        double *const column = values + t * pitch;
        if (term->level == NO_SYMBOL)
            memcpy(column, tile->columns + term->storage_index * pitch, pitch * sizeof *column);
        for (size_t row = 0; term->level != NO_SYMBOL && row < pitch; row++)
            column[row] = term_get_value(term, tile->rows, row < tile->rows.count ? row : 0);
        SIMD_PICK(vector_kernels)->shift(column, -term->center, pitch);
        for (size_t row = SIMD_PICK(vector_kernels)->has_nan(column, pitch) ? 0 : pitch; row < pitch; row++)
            if (isnan(column[row])) {
                mask[row] = NAN;
                column[row] = 0;
            }
    }
    return values;
}

void regression_add_offsets(const Emission *emission, size_t pdf_id, size_t column, Tile *tile, double factor,
                            double *values)
{
    const double *const terms = regression_load_terms(emission, tile);
    const double *const coefficients = regression_get_coefficients(emission, pdf_id, column);
    for (size_t t = 0; t < emission->terms.count; t++)
        SIMD_PICK(vector_kernels)
            ->add_multiple(values, factor * coefficients[t], terms + t * tile->pitch, tile->pitch);
}

double regression_get_offset(const Emission *emission, size_t pdf_id, size_t column, const double *numbers,
                             const Symbol *symbols)
{
    double offset = 0;
    for (size_t t = 0; t < emission->terms.count; t++) {
        const Term *const term = &emission->terms.items[t];
        offset += regression_get_coefficients(emission, pdf_id, column)[t] *
                  (numbers ? term_evaluate(term, numbers, symbols) : term->center);
    }
    return offset;
}

void regression_accumulate(const Emission *emission, Tile *tile, const double *weights,
                           const double *responses, double *statistics)
{
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    const RegressionSums sums = regression_get_sums(emission, statistics);
    const double *const terms = regression_load_terms(emission, tile);
    const size_t count = emission->terms.count, pitch = tile->pitch;
    *sums.weight += vector->sum(weights, pitch);
    for (size_t d = 0; d < emission->width; d++)
        sums.responses[d] += vector->dot(weights, responses + d * pitch, pitch);
    for (size_t t = 0; t < count; t++) {
        alignas(CACHE_LINE) double weighted[MAX_TILE_ROWS];
        vector->multiply(memcpy(weighted, weights, pitch * sizeof *weights), terms + t * pitch, pitch);
        sums.terms[t] += vector->sum(weighted, pitch);
        for (size_t u = 0; u <= t; u++)
            sums.squares[t * count + u] += vector->dot(weighted, terms + u * pitch, pitch);
        for (size_t d = 0; d < emission->width; d++)
            sums.products[d * count + t] += vector->dot(weighted, responses + d * pitch, pitch);
    }
}

bool regression_is_free(const Emission *emission, const bool *is_frozen, size_t pdf_id)
{
    return emission->design->shares_coefficients ? !memchr(is_frozen, true, emission->pdf_count)
                                                 : !is_frozen[pdf_id];
}

/* The normal equations of `size` slopes, which are those of one response or of all. */
typedef struct {
    size_t size;
    double *matrix, *min_pivots;
} NormalEquations;

/* Adds `precision` times the scatter of the terms about their means to the block at (row, column). */
static void add_scatter(NormalEquations equations, size_t row, size_t column, RegressionSums sums,
                        size_t count, double precision)
{
    for (size_t t = 0; t < count; t++) {
        for (size_t u = 0; u < count; u++)
            equations.matrix[(row * count + t) * equations.size + column * count + u] +=
                precision *
                (sums.squares[MAX(t, u) * count + MIN(t, u)] - sums.terms[t] / *sums.weight * sums.terms[u]);
        if (row == column)
            equations.min_pivots[row * count + t] +=
                MIN_PIVOT_FRACTION * precision * sums.squares[t * count + t];
    }
}

static void add_products(double *right_side, size_t column, RegressionSums sums, size_t count,
                         double precision)
{
    for (size_t t = 0; t < count; t++)
        right_side[t] += precision * (sums.products[column * count + t] -
                                      sums.terms[t] / *sums.weight * sums.responses[column]);
}

double *regression_solve(const Emission *emission, Estimation estimation, const double *precisions)
{
    const size_t count = emission->terms.count, width = emission->width, stride = emission->coefficient_count;
    const bool is_shared = emission->design->shares_coefficients;
    const size_t size = is_shared ? stride : count,
                 statistics_size = emission->family->count_statistics(emission, 0);
    double *const slopes = allocate(emission->pdf_count, stride * sizeof *slopes);
    double *const buffer = allocate(size + 1, size * sizeof *buffer);
    const NormalEquations equations = {size, buffer + size, buffer};
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        const RegressionSums sums =
            regression_get_sums(emission, estimation.statistics + pdf_id * statistics_size);
        if (!regression_is_free(emission, estimation.is_frozen, pdf_id) || !(*sums.weight > MIN_TOTAL_WEIGHT))
            continue;
        for (size_t i = 0; is_shared && i < width * width; i++) {
            const double precision =
                precisions ? precisions[pdf_id * width * width + i] : i / width == i % width;
            add_scatter(equations, i / width, i % width, sums, count, precision);
            add_products(slopes + i / width * count, i % width, sums, count, precision);
        }
        if (is_shared)
            continue;
        memset(buffer, 0, (size + 1) * size * sizeof *buffer);
        add_scatter(equations, 0, 0, sums, count, 1);
        factor_semidefinite(equations.matrix, size, equations.min_pivots);
        for (size_t d = 0; d < width; d++) {
            add_products(slopes + pdf_id * stride + d * count, d, sums, count, 1);
            solve_semidefinite(equations.matrix, size, slopes + pdf_id * stride + d * count);
        }
    }
    if (is_shared) {
        factor_semidefinite(equations.matrix, size, equations.min_pivots);
        solve_semidefinite(equations.matrix, size, slopes);
        for (size_t pdf_id = 1; pdf_id < emission->pdf_count; pdf_id++)
            memcpy(slopes + pdf_id * stride, slopes, stride * sizeof *slopes);
    }
    free(buffer);
    return slopes;
}

/* Shared coefficients are listed once, under the name of the first state. */
void regression_list_coefficients(Emission *emission, Estimation estimation, const double *gradients,
                                  const double *errors, ParameterList *list)
{
    const size_t count = emission->terms.count, stride = emission->coefficient_count;
    const bool is_shared = emission->design->shares_coefficients;
    for (size_t pdf_id = 0; pdf_id < (is_shared ? 1 : emission->pdf_count); pdf_id++)
        for (size_t i = 0; regression_is_free(emission, estimation.is_frozen, pdf_id) && i < stride; i++) {
            const Term *const term = &emission->terms.items[i % count];
            const double ratio = term->scale / errors[pdf_id * emission->width + i / count];
            parameter_list_add_scalar(list, CONSTRAINT_REAL, emission->coefficients + pdf_id * stride + i,
                                      ratio * ratio);
            double gradient = 0;
            for (size_t p = pdf_id; p < (is_shared ? emission->pdf_count : pdf_id + 1); p++) {
                gradient += list->mode == PARAMETERS_DESCRIBE ? gradients[p * stride + i] : 0;
                if (list->mode == PARAMETERS_ASSIGN)
                    emission->coefficients[p * stride + i] = emission->coefficients[pdf_id * stride + i];
            }
            if (list->mode == PARAMETERS_DESCRIBE)
                parameter_list_describe(list, gradient, "coefficient %s %s %s",
                                        list->state_names[pdf_id].bytes, emission->columns[i / count]->name,
                                        term->name);
        }
}

void regression_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out)
{
    for (size_t d = 0; d < emission->width; d++)
        for (size_t t = 0; t < emission->terms.count; t++) {
            const StringView names[] = {state, view_of(emission->columns[d]->name),
                                        view_of(emission->terms.items[t].name)};
            record_add_line(out, "coefficient", names, 3,
                            regression_get_coefficients(emission, pdf_id, d) + t, 1);
        }
}
