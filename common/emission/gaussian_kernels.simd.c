/* The vector kernels of Gaussian log densities and statistics. */
#include "emission/gaussian_kernels.h"

#include "base/simd.h"
#include "math/vector.h"

#include <math.h>

/* A strip is a group of rows whose sums stay in registers during the loop over columns. */
enum { STRIP = 4, STRIP_ROWS = STRIP * LANES, BAND = LANES == 8 ? WHITENER_BAND : 2 };

KERNEL void store_result(const Vec *squares, size_t vectors, DistanceOutput result, size_t row)
{
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        double *const to = result.out + row + v * LANES;
        /* Overflow can leave inf - inf, which stands for an infinite distance. */
        const Vec value = vfma(vmin(squares[v], vall(INFINITY)), vall(result.factor), vall(result.offset));
        vstore(to, result.accumulates ? vload(to) + value : value);
    }
}

typedef enum { NEAR_ORIGIN, FAR_FROM_ORIGIN, SOME_MISSING } DiagonalMode;

KERNEL void score_diagonal_strip(const Density *density, const double *columns, size_t width, size_t pitch,
                                 size_t row, size_t vectors, DistanceOutput result, DiagonalMode mode)
{
    const double peak_weight = result.factor < 0 ? 2 : 0;
    Vec squares[2 * STRIP] = {{}};
    for (size_t d = 0; d < width; d++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            const Vec x = vload(columns + d * pitch + row + v * LANES), scale = vall(density->scale[d]);
            /* A near-origin component uses one formula with or without missing cells, so a row's score does
             * not depend on its tile. */
            const Vec z = mode == NEAR_ORIGIN || (mode == SOME_MISSING && density->is_near_origin)
                              ? vfma(x, scale, vall(density->shift[d]))
                              : (x - density->mean[d]) * scale;
            const Vec sum = vfma(z, z, squares[v]);
            squares[v] = mode != SOME_MISSING ? sum
                                              : vselect((Mask)(x <= INFINITY), sum,
                                                        squares[v] + peak_weight * density->log_peak[d]);
        }
    }
    store_result(squares, vectors, result, row);
}

KERNEL void score_diagonal_strips(const Density *density, const double *columns, size_t width, size_t pitch,
                                  size_t count, DistanceOutput result, DiagonalMode mode)
{
    size_t row = 0;
    for (; mode != SOME_MISSING && row + 2 * STRIP_ROWS <= count; row += 2 * STRIP_ROWS)
        score_diagonal_strip(density, columns, width, pitch, row, 2 * STRIP, result, mode);
    for (; row < count; row += STRIP_ROWS)
        score_diagonal_strip(density, columns, width, pitch, row, STRIP, result, mode);
}

static void score_diagonal(const Density *density, const double *columns, size_t width, size_t pitch,
                           size_t count, bool has_missing, DistanceOutput result)
{
    if (has_missing)
        score_diagonal_strips(density, columns, width, pitch, count, result, SOME_MISSING);
    else if (density->is_near_origin)
        score_diagonal_strips(density, columns, width, pitch, count, result, NEAR_ORIGIN);
    else
        score_diagonal_strips(density, columns, width, pitch, count, result, FAR_FROM_ORIGIN);
}

/* Adds the squares of BAND whitened coordinates, which depend on the first `column_count` deviations. */
KERNEL void add_whitened_band(const double *whitener, size_t width, size_t column_count,
                              const double *deviations, Vec squares[STRIP])
{
    Vec whitened[BAND][STRIP] = {{{}}};
    for (size_t d = 0; d < column_count; d++) {
        UNROLLED
        for (size_t i = 0; i < BAND; i++) {
            UNROLLED
            for (size_t v = 0; v < STRIP; v++)
                whitened[i][v] = vfma(vall(whitener[i * width + d]),
                                      vload(deviations + d * STRIP_ROWS + v * LANES), whitened[i][v]);
        }
    }
    UNROLLED
    for (size_t i = 0; i < BAND; i++) {
        UNROLLED
        for (size_t v = 0; v < STRIP; v++)
            squares[v] = vfma(whitened[i][v], whitened[i][v], squares[v]);
    }
}

static void score_full(const Density *density, const double *columns, size_t width, size_t pitch,
                       size_t count, double *deviations, DistanceOutput result)
{
    for (size_t row = 0; row < count; row += STRIP_ROWS) {
        for (size_t d = 0; d < width; d++) {
            const Vec mean = vall(density->mean[d]);
            UNROLLED
            for (size_t v = 0; v < STRIP; v++)
                vstore(deviations + d * STRIP_ROWS + v * LANES,
                       vload(columns + d * pitch + row + v * LANES) - mean);
        }
        Vec squares[STRIP] = {{}};
        for (size_t i = 0; i < width; i += BAND)
            add_whitened_band(density->whitener + i * width, width, MIN(i + BAND, width), deviations,
                              squares);
        store_result(squares, STRIP, result, row);
    }
}

static size_t select_rows(const double *weights, size_t count, double min_weight, size_t max_count,
                          uint32_t *rows)
{
    uint64_t selected[MAX_TILE_ROWS / 64] = {};
    size_t total = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t row = first; row < MIN(first + 64, count); row += LANES)
            bits |= (uint64_t)vbelow(vall(min_weight), vload(weights + row)) << (row - first);
        total += (size_t)__builtin_popcountll(selected[first / 64] = bits);
    }
    for (size_t first = 0; total <= max_count && first < count; first += 64)
        for (uint64_t bits = selected[first / 64]; bits; bits &= bits - 1)
            *rows++ = (uint32_t)first + (uint32_t)__builtin_ctzll(bits);
    return total;
}

KERNEL void accumulate_columns(const double *center, const double *columns, size_t pitch,
                               const double *weights, ComponentSums sums, size_t width, bool matrix)
{
    Vec first[MAX_NARROW_WIDTH] = {{}}, second[MAX_NARROW_WIDTH][MAX_NARROW_WIDTH] = {{{}}};
    for (size_t row = 0; row < pitch; row += LANES) {
        Vec deviations[MAX_NARROW_WIDTH];
        UNROLLED
        for (size_t i = 0; i < width; i++) {
            deviations[i] = vload(columns + i * pitch + row) - center[i];
            const Vec weighted = deviations[i] * vload(weights + row);
            first[i] += weighted;
            UNROLLED
            for (size_t j = 0; j < width; j++)
                if (j == i || (matrix && j < i))
                    second[i][j] = vfma(weighted, deviations[j], second[i][j]);
        }
    }
    UNROLLED
    for (size_t i = 0; i < width; i++) {
        sums.first[i] += vsum(first[i]);
        UNROLLED
        for (size_t j = 0; j < width; j++)
            if (matrix)
                sums.second[i * width + j] += vsum(second[MAX(i, j)][MIN(i, j)]);
            else if (j == i)
                sums.second[i] += vsum(second[i][i]);
    }
}

static void accumulate_narrow(const double *center, const double *columns, size_t width, size_t pitch,
                              const double *weights, bool matrix, ComponentSums sums)
{
    const unsigned mode = subnormals_disable();
    if (!matrix)
        for (size_t d = 0; d < width; d++)
            accumulate_columns(center + d, columns + d * pitch, pitch, weights,
                               (ComponentSums){.first = sums.first + d, .second = sums.second + d}, 1, false);
    else if (width == 2)
        accumulate_columns(center, columns, pitch, weights, sums, 2, true);
    else if (width == 3)
        accumulate_columns(center, columns, pitch, weights, sums, 3, true);
    else
        accumulate_columns(center, columns, pitch, weights, sums, 4, true);
    subnormals_restore(mode);
}

/* Accesses only the first `count` lanes, because the memory after them may hold another thread's sums. */
KERNEL void add_lanes(double *to, Vec values, size_t count)
{
    if (count >= LANES) {
        vstore(to, vload(to) + values);
        return;
    }
    UNROLLED
    for (size_t lane = 0; lane < LANES - 1; lane++)
        if (lane < count)
            to[lane] += values[lane];
}

enum { MAX_COLUMN_VECTORS = LANES == 8 ? 6 : 4 }; /* vectors of columns whose sums stay in registers */

KERNEL size_t get_row_index(RowList list, size_t i)
{
    return list.rows ? list.rows[i] : i;
}

/* For a full covariance: the square root of each listed row's weight, and a buffer for its deviations times
 * that root. */
typedef struct {
    const double *roots;
    double *deviations;
} ScaledRows;

/* Adds first moments, and either adds second moments or, for a matrix, stores the scaled deviations.  With
 * few vectors, several rows have independent accumulators, to hide the latency of the additions. */
KERNEL void accumulate_vectors(const double *center, RowList list, size_t width, ComponentSums sums,
                               bool matrix, ScaledRows scaled, size_t column, size_t vectors)
{
    const size_t accumulator_count = vectors == 1 ? 4 : vectors == 2 ? 2 : 1, padded = round_up(width, LANES);
    const Mask is_inside = (Mask)(vindex() < (double)(width - column - (vectors - 1) * LANES));
    Vec first[MAX_COLUMN_VECTORS] = {{}}, second[MAX_COLUMN_VECTORS] = {{}}, centers[MAX_COLUMN_VECTORS];
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        centers[v] = vload(center + column + v * LANES);
    for (size_t i = 0; i < list.count; i += accumulator_count) {
        UNROLLED
        for (size_t accumulator = 0; accumulator < accumulator_count; accumulator++) {
            if (accumulator > 0 && i + accumulator >= list.count)
                continue;
            const size_t row = get_row_index(list, i + accumulator);
            const Vec factor = vall(matrix ? scaled.roots[i + accumulator] : list.weights[row]);
            UNROLLED
            for (size_t v = 0; v < vectors; v++) {
                const size_t k = accumulator * vectors + v;
                const Vec deviation = vload(list.values + row * list.pitch + column + v * LANES) - centers[v];
                const Vec weighted =
                    (matrix && v == vectors - 1 ? (Vec)((Mask)deviation & is_inside) : deviation) * factor;
                if (matrix) {
                    vstore(scaled.deviations + (i + accumulator) * padded + column + v * LANES, weighted);
                    first[k] = vfma(weighted, factor, first[k]);
                } else {
                    first[k] += weighted;
                    second[k] = vfma(weighted, deviation, second[k]);
                }
            }
        }
    }
    UNROLLED
    for (size_t k = vectors; k < accumulator_count * vectors; k++) {
        first[k % vectors] += first[k];
        second[k % vectors] += second[k];
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        const size_t d = column + v * LANES;
        add_lanes(sums.first + d, first[v], width - d);
        if (!matrix)
            add_lanes(sums.second + d, second[v], width - d);
    }
}

KERNEL void accumulate_bands(const double *center, RowList list, size_t width, ComponentSums sums,
                             bool matrix, ScaledRows scaled)
{
    for (size_t d = 0; d < width; d += MAX_COLUMN_VECTORS * LANES) {
        const size_t remaining = MIN((width - d + LANES - 1) / LANES, MAX_COLUMN_VECTORS);
        UNROLLED
        for (size_t vectors = 1; vectors <= MAX_COLUMN_VECTORS; vectors++)
            if (vectors == remaining)
                accumulate_vectors(center, list, width, sums, matrix, scaled, d, vectors);
    }
}

static void accumulate_diagonal(const double *center, const RowList *list, size_t width, ComponentSums sums)
{
    if (list->rows)
        accumulate_bands(center, *list, width, sums, false, (ScaledRows){});
    else
        accumulate_bands(center, (RowList){list->values, list->pitch, list->weights, nullptr, list->count},
                         width, sums, false, (ScaledRows){});
}

/* Each deviation is scaled by the square root of its weight, so that one array is both operands of the
 * product. */
static void accumulate_full(const double *center, const RowList *rows, size_t width, Scratch *work,
                            ComponentSums sums)
{
    const RowList list = *rows;
    const size_t padded = round_up(width, LANES);
    double *const deviations = scratch_reserve(work, (MAX_TILE_ROWS + width) * padded, sizeof *deviations);
    double *const product = deviations + list.count * padded;
    double roots[MAX_TILE_ROWS + LANES];
    for (size_t i = 0; list.rows && i < round_up(list.count, LANES); i++)
        roots[i] = i < list.count ? list.weights[list.rows[i]] : 0;
    for (size_t i = 0; i < list.count; i += LANES)
        vstore(roots + i, vsqrt(vload((list.rows ? roots : list.weights) + i)));
    accumulate_bands(center, list, width, sums, true, (ScaledRows){roots, deviations});
    if (padded == width) {
        SIMD_NAME(vector_kernels).add_lower_products(sums.second, deviations, list.count, width, width);
        return;
    }
    memset(product, 0, width * padded * sizeof *product);
    SIMD_NAME(vector_kernels).add_lower_products(product, deviations, list.count, width, padded);
    for (size_t d = 0; d < width; d += LANES)
        for (size_t i = d; i < width; i++)
            add_lanes(sums.second + i * width + d, vload(product + i * padded + d), width - d);
}

static void multiply_rows(const double *matrix, size_t width, const uint32_t *rows, size_t count,
                          const double *vector, double *products)
{
    for (size_t i = 0; i < count; i++) {
        Vec sum = vall(0);
        for (size_t d = 0; d < width; d += LANES)
            sum = vselect((Mask)(vindex() < (double)(width - d)),
                          vfma(vload(matrix + rows[i] * width + d), vload(vector + d), sum), sum);
        products[i] = vsum(sum);
    }
}

const GaussianKernels SIMD_NAME(gaussian_kernels) = {score_diagonal,    score_full,          select_rows,
                                                     accumulate_narrow, accumulate_diagonal, accumulate_full,
                                                     multiply_rows};
