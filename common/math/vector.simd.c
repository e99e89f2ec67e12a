/* The general vector kernels. */
#include "math/vector.h"

#include "math/vmath.h"

#define LANE_STRIDED(lane, first) (first)[(lane) * from_pitch]
#define LANE_ALTERNATE(lane, first) (2 * (lane) + (first))

/* Transposes LANES rows of LANES cells, and stores the first `columns` results. */
KERNEL void transpose_square(double *to, size_t to_pitch, const double *from, size_t from_pitch,
                             size_t columns)
{
    Vec square[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = vload(from + i * from_pitch);
    vtranspose(square);
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        if (i < columns)
            vstore(to + i * to_pitch, square[i]);
}

static void transpose(double *to, size_t to_pitch, const double *from, size_t from_pitch, size_t rows,
                      size_t columns)
{
    if (columns == 1 && from_pitch == 1) {
        memcpy(to, from, rows * sizeof *to);
        return;
    }
    size_t row = 0;
    for (; columns >= LANES && row + LANES <= rows; row += LANES)
        for (size_t next = 0; next < columns; next += LANES) {
            const size_t column = next + LANES <= columns ? next : columns - LANES; /* the last overlaps */
            transpose_square(to + column * to_pitch + row, to_pitch, from + row * from_pitch + column,
                             from_pitch, LANES);
        }
    for (; columns == 2 && from_pitch == 2 && row + LANES <= rows; row += LANES) {
        const Vec low = vload(from + 2 * row), high = vload(from + 2 * row + LANES);
        vstore(to + row, SHUFFLE(low, high, LANE_ALTERNATE, 0));
        vstore(to + to_pitch + row, SHUFFLE(low, high, LANE_ALTERNATE, 1));
    }
    /* The load of a narrow row extends into the next row, so the last row is excluded. */
    for (; 2 * columns >= LANES && row + LANES < rows; row += LANES)
        transpose_square(to + row, to_pitch, from + row * from_pitch, from_pitch, columns);
    for (; row + LANES <= rows; row += LANES)
        for (size_t column = 0; column < columns; column++)
            vstore(to + column * to_pitch + row,
                   (Vec){EACH_LANE(LANE_STRIDED, from + row * from_pitch + column)});
    for (; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            to[column * to_pitch + row] = from[row * from_pitch + column];
}

static void pad_rows(double *to, size_t pitch, const double *from, size_t width, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < pitch; column += LANES)
            vstore(to + row * pitch + column, vload(from + row * width + column));
}

static void add(double *to, const double *from, size_t count)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vadd_to(to + i, vload(from + i));
    for (; i < count; i++)
        to[i] += from[i];
}

static double sum(const double *values, size_t count)
{
    Vec even = vall(0), odd = vall(0);
    size_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even += vload(values + i);
        odd += vload(values + i + LANES);
    }
    double total = vsum(even + odd);
    for (; i < count; i++)
        total += values[i];
    return total;
}

static double dot(const double *a, const double *b, size_t count)
{
    Vec total = vall(0);
    for (size_t i = 0; i < count; i += LANES)
        total = vfma(vload(a + i), vload(b + i), total);
    return vsum(total);
}

/* A block of the product stays in registers during the loop over rows.  A small block has several independent
 * accumulators, to hide the latency of the additions. */
enum { BLOCK_HEIGHT = LANES == 8 ? 8 : 4, BLOCK_VECTORS = LANES == 8 ? 3 : 2, BLOCK_BYTES = 24576 };

KERNEL void add_block(double *product, const double *left, const double *right, size_t rows, size_t width,
                      size_t height, size_t vectors)
{
    const size_t size = height * vectors, accumulator_count = size <= 2 ? 4 : size <= 4 ? 2 : 1;
    Vec sums[BLOCK_HEIGHT * BLOCK_VECTORS] = {{}};
    for (size_t row = 0; row < rows;
         row += accumulator_count, left += accumulator_count * width, right += accumulator_count * width) {
        UNROLLED
        for (size_t k = 0; k < accumulator_count * size; k++)
            if (k < size || row + k / size < rows)
                sums[k] = vfma(vall(left[k / size * width + k % size / vectors]),
                               vload(right + k / size * width + k % vectors * LANES), sums[k]);
    }
    UNROLLED
    for (size_t k = size; k < accumulator_count * size; k++)
        sums[k % size] += sums[k];
    UNROLLED
    for (size_t k = 0; k < size; k++)
        vadd_to(product + k / vectors * width + k % vectors * LANES, sums[k]);
}

/* Adds the first `column_count` columns of `height` rows of the product. */
KERNEL void add_band(double *product, const double *left, const double *right, size_t rows, size_t width,
                     size_t column_count, size_t height)
{
    for (size_t j = 0, vectors; j < column_count; j += vectors * LANES) {
        const size_t remaining = (column_count - j + LANES - 1) / LANES;
        vectors = remaining == 4 ? 2 : remaining < BLOCK_VECTORS ? remaining : BLOCK_VECTORS;
        if (vectors == BLOCK_VECTORS)
            add_block(product + j, left, right + j, rows, width, height, BLOCK_VECTORS);
        else if (vectors == 2)
            add_block(product + j, left, right + j, rows, width, height, 2);
        else
            add_block(product + j, left, right + j, rows, width, height, 1);
    }
}

static void add_products(double *product, const double *left, const double *right, size_t rows, size_t height,
                         size_t width, bool lower)
{
    const unsigned mode = subnormals_disable();
    const size_t cached_rows = BLOCK_BYTES / (2 * sizeof(double)) / width,
                 max_rows = cached_rows > 48 ? cached_rows : 48;
    for (size_t row = 0; row < rows; row += max_rows) {
        const size_t count = rows - row < max_rows ? rows - row : max_rows;
        const double *const lefts = left + row * width, *const rights = right + row * width;
        size_t i = 0;
        UNROLLED
        for (size_t halvings = 0; halvings < 4; halvings++) {
            const size_t band = BLOCK_HEIGHT >> halvings;
            for (; band > 0 && i + band <= height; i += band)
                add_band(product + i * width, lefts + i, rights, count, width, lower ? i + band : width,
                         band);
        }
    }
    subnormals_restore(mode);
}

static void add_outer_products(double *product, const double *left, const double *right, size_t rows,
                               size_t height, size_t width)
{
    add_products(product, left, right, rows, height, width, false);
}

static void add_lower_products(double *product, const double *values, size_t rows, size_t height,
                               size_t width)
{
    add_products(product, values, values, rows, height, width, true);
}

static void multiply(double *values, const double *factors, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vstore(values + i, vload(values + i) * vload(factors + i));
}

static void shift(double *values, double offset, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vstore(values + i, vload(values + i) + offset);
}

static void add_multiple(double *to, double factor, const double *from, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vstore(to + i, vfma(vall(factor), vload(from + i), vload(to + i)));
}

static bool is_within(const double *values, size_t count, double low, double high)
{
    unsigned lanes = (1U << LANES) - 1;
    for (size_t i = 0; i < count; i += LANES)
        lanes &= vbelow(vall(low), vload(values + i)) & vbelow(vload(values + i), vall(high));
    return lanes == (1U << LANES) - 1;
}

static void exp_each(const double *values, double *results, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vstore(results + i, vexp(vmax(vmin(vload(values + i), vall(650)), vall(-650))));
}

static bool has_nan(const double *values, size_t count)
{
    Bits carries = {}; /* without the sign, only a NaN's bits exceed those of infinity */
    for (size_t i = 0; i < count; i += LANES)
        carries |= ((Bits)vload(values + i) & INT64_MAX) + ((UINT64_C(1) << 52) - 1);
    return vsum(vselect((Mask)carries < 0, vall(1), vall(0))) > 0;
}

static void log_each(double *values, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vstore(values + i, vlog(vload(values + i)));
}

static WeightedSums sum_moments(const double *weights, const double *values, const double *first_features,
                                double center, const double *second_features, size_t count)
{
    Vec weight = {}, value = {}, deviation = {}, square = {}, second_feature = {};
    for (size_t i = 0; i < count; i += LANES) {
        const Vec w = vload(weights + i), d = vload(first_features + i) - center;
        weight += w;
        value = vfma(w, vload(values + i), value);
        deviation += w * d;
        square = vfma(w * d, d, square);
        second_feature = vfma(w, vload(second_features + i), second_feature);
    }
    return (WeightedSums){vsum(weight), vsum(value), vsum(deviation), vsum(square), vsum(second_feature)};
}

/* Several vectors at once hide the latency of the running maximum and sum. */
KERNEL void softmax_strip(double *logs, size_t terms, size_t pitch, double *totals, size_t vectors)
{
    Vec maximum[4], total[4];
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        maximum[v] = vall(-INFINITY);
        total[v] = vall(0);
    }
    for (size_t term = 0; term < terms; term++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            maximum[v] = vmax(vload(logs + term * pitch + v * LANES), maximum[v]);
    }
    for (size_t term = 0; term < terms; term++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            double *const at = logs + term * pitch + v * LANES;
            const Vec proportion = vexp(vload(at) - maximum[v]);
            vstore(at, proportion);
            total[v] += proportion;
        }
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        vstore(totals + v * LANES, maximum[v] + vlog(total[v]));
        total[v] = 1 / vmax(total[v], vall(1));
    }
    for (size_t term = 0; term < terms; term++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            double *const at = logs + term * pitch + v * LANES;
            vstore(at, vload(at) * total[v]);
        }
    }
}

static void softmax(double *logs, size_t terms, size_t pitch, size_t count, double *totals)
{
    const unsigned mode = subnormals_disable();
    size_t i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES)
        softmax_strip(logs + i, terms, pitch, totals + i, 4);
    for (; i < count; i += LANES)
        softmax_strip(logs + i, terms, pitch, totals + i, 1);
    subnormals_restore(mode);
}

static void largest(const double *values, size_t terms, size_t pitch, double *maxima, double *indexes)
{
    for (size_t i = 0; i < pitch; i += LANES) {
        Vec maximum = vload(values + i), index = vall(0), at = vall(0);
        for (size_t term = 1; term < terms; term++) {
            const Vec value = vload(values + term * pitch + i);
            at += 1;
            index = vselect((Mask)(value > maximum), at, index);
            maximum = vmax(value, maximum);
        }
        vstore(maxima + i, maximum);
        vstore(indexes + i, index);
    }
}

const VectorKernels SIMD_NAME(vector_kernels) = {
    .lanes = LANES,
    .transpose = transpose,
    .pad_rows = pad_rows,
    .add = add,
    .sum = sum,
    .dot = dot,
    .add_outer_products = add_outer_products,
    .add_lower_products = add_lower_products,
    .multiply = multiply,
    .shift = shift,
    .add_multiple = add_multiple,
    .is_within = is_within,
    .exp = exp_each,
    .has_nan = has_nan,
    .log = log_each,
    .sum_moments = sum_moments,
    .softmax = softmax,
    .largest = largest,
};
