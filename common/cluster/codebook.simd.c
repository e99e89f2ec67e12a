/* Vector kernels for nearest-centre search and for the sums of k-means. */
#include "cluster/codebook.h"

#include "base/simd.h"

#include <math.h>

/* The screen takes a group of rows at once, one in each lane of a few vectors. */
enum { FLOAT_LANES = 2 * LANES, GROUP_VECTORS = LANES == 8 ? 4 : 2, GROUP = GROUP_VECTORS * FLOAT_LANES };

enum { UNROLL_VECTORS = 4 }; /* vectors of a tile's rows that are matched together */

typedef struct {
    Floats best[GROUP_VECTORS], second[GROUP_VECTORS], center[GROUP_VECTORS];
} NearestTwo;

KERNEL void store_scaled(float *to, Vec values, const Codebook *codebook, size_t column)
{
    const Vec scaled = (values - vall(codebook->origin[column])) * vall(codebook->scale);
    const HalfFloats narrowed = __builtin_convertvector(scaled, HalfFloats);
    memcpy(to + column * GROUP, &narrowed, sizeof narrowed);
}

/* Transposes LANES rows into part of group[width][GROUP]. */
KERNEL void transpose_rows(const Codebook *codebook, const double *const *rows, float *group)
{
    const size_t width = codebook->width;
    size_t column = 0;
    for (; column + LANES / 2 < width; column += LANES) {
        Vec square[LANES];
        vload_columns(square, rows, column);
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            store_scaled(group, square[lane], codebook, column + lane);
    }
#define CELL(lane, at) rows[lane][at]
    for (; column < width; column++)
        store_scaled(group, (Vec){EACH_LANE(CELL, column)}, codebook, column);
}

/* Updates the nearest two centres with SCREEN_CENTERS more, scored by |c|² - 2 c·x. */
KERNEL void screen_centers(NearestTwo *nearest, const float *screen, size_t first, const Floats *group,
                           size_t width)
{
    Floats scores[SCREEN_CENTERS][GROUP_VECTORS];
    UNROLLED
    for (int center = 0; center < SCREEN_CENTERS; center++) {
        UNROLLED
        for (int v = 0; v < GROUP_VECTORS; v++)
            scores[center][v] = fvall(screen[center]);
    }
    for (size_t column = 0; column < width; column++) {
        screen += SCREEN_CENTERS;
        UNROLLED
        for (int center = 0; center < SCREEN_CENTERS; center++) {
            UNROLLED
            for (int v = 0; v < GROUP_VECTORS; v++)
                scores[center][v] = fvfma(fvall(screen[center]), group[v], scores[center][v]);
        }
        group += GROUP_VECTORS;
    }
    UNROLLED
    for (int center = 0; center < SCREEN_CENTERS; center++) {
        const Floats index_vector = fvall((float)((int32_t)first + center));
        UNROLLED
        for (int v = 0; v < GROUP_VECTORS; v++) {
            const Floats score = scores[center][v], best = nearest->best[v];
            nearest->center[v] = fvselect(score < best, index_vector, nearest->center[v]);
            nearest->second[v] = fvmin(nearest->second[v], fvmax(score, best));
            nearest->best[v] = fvmin(score, best);
        }
    }
}

/* A screened d² is off by at most γ (|x| + |c|)², and |c| is at most |x| + d, so by γ (8 |x|² + 2 d²).
 * A missing cell or an overflow gives a bound that is NaN or infinite, which decides no row. */
KERNEL void bound_distances(const Codebook *codebook, const NearestTwo *nearest, const Floats *group,
                            Matches *matches, size_t at)
{
    const float gamma = (float)(codebook->width + 8) * 0x1p-24f, underflow = 1e-30f;
    const double unscale = 1 / codebook->scale;
    for (size_t v = 0; v < GROUP_VECTORS; v++, at += FLOAT_LANES) {
        Floats norm = fvall(0);
        for (size_t column = 0; column < codebook->width; column++)
            norm = fvfma(group[column * GROUP_VECTORS + v], group[column * GROUP_VECTORS + v], norm);
        const Floats error = norm * (8 * gamma) + underflow;
        const Floats upper_squared = (nearest->best[v] + norm + error) * (1 + 4 * gamma);
        const Floats lower_squared = fvmax((nearest->second[v] + norm - error) * (1 - 4 * gamma), fvall(0));
        const Floats center = nearest->center[v];
        for (size_t lane = 0; lane < FLOAT_LANES; lane++) {
            matches->upper_bound[at + lane] = sqrtf(upper_squared[lane]) * unscale;
            matches->lower_bound[at + lane] = sqrtf(lower_squared[lane]) * unscale;
            matches->center[at + lane] = (uint32_t)(int32_t)center[lane];
        }
    }
}

/* Prefetches the rows after the group a few at a time, so that memory latency overlaps the arithmetic. */
static void screen_group(const Codebook *codebook, const double *const *rows, size_t prefetch_count,
                         Floats *group, Matches *matches, size_t at)
{
    for (size_t row = 0; row < GROUP; row += LANES)
        transpose_rows(codebook, rows + row, (float *)group + row);
    NearestTwo nearest;
    for (int v = 0; v < GROUP_VECTORS; v++) {
        nearest.best[v] = nearest.second[v] = fvall(INFINITY);
        nearest.center[v] = fvall(0);
    }
    const size_t width = codebook->width;
    const size_t fetches = width < MAX_LANES ? 0 : prefetch_count * SCREEN_CENTERS / codebook->count + 1;
    for (size_t first = 0, fetched = 0; first < codebook->count; first += SCREEN_CENTERS) {
        for (const size_t end = MIN(fetched + fetches, prefetch_count); fetched < end; fetched++)
            for (size_t column = 0; column < width; column += MAX_LANES)
                __builtin_prefetch(rows[GROUP + fetched] + column);
        screen_centers(&nearest, codebook->screen + first * (width + 1), first, group, width);
    }
    bound_distances(codebook, &nearest, group, matches, at);
}

/* Matches one row in double precision, with a centre in each lane. */
static void match_row_exactly(const Codebook *codebook, const double *row, Matches *matches, size_t at)
{
    const size_t pitch = round_up(codebook->count, MAX_LANES);
    Vec best = vall(INFINITY), second = best, center = vall(0);
    bool observed = false;
    for (size_t first = 0; first < codebook->count; first += LANES) {
        Vec sum = vall(0);
        for (size_t column = 0; column < codebook->width; column++)
            if (!isnan(row[column])) {
                const Vec offset = vload(codebook->columns + column * pitch + first) - vall(row[column]);
                sum += offset * offset;
                observed = true;
            }
        center = vif_below(sum, best, vindex() + vall((double)first), center);
        second = vmin(second, vmax(sum, best));
        best = vmin(sum, best);
    }
    const Vec minimum = -vmax_across(-best);
    const Vec winner = -vmax_across(vselect((Mask)(best == minimum), -center, vall(-INFINITY)));
    const Mask is_winner = (Mask)(best == minimum) & (Mask)(center == winner);
    matches->center[at] = observed ? (uint32_t)winner[0] : (uint32_t)codebook->count;
    matches->upper_bound[at] = sqrt(minimum[0]);
    matches->lower_bound[at] = observed ? sqrt(-vmax_across(-vselect(is_winner, second, best))[0]) : INFINITY;
}

static void match_rows_screened(const Codebook *codebook, const double *const *rows, size_t count,
                                Matches *matches, Scratch *scratch)
{
    Floats *group = scratch_reserve(scratch, codebook->pitch, GROUP * sizeof(float));
    for (size_t first = 0; first < count; first += GROUP)
        screen_group(codebook, rows + first, count - first >= GROUP ? GROUP : 0, group, matches, first);
    for (size_t row = 0; row < count; row++)
        if (!(matches->upper_bound[row] < matches->lower_bound[row]))
            match_row_exactly(codebook, rows[row], matches, row);
}

/* The lanes from `column` on that hold an observed cell of the row. */
KERNEL Mask get_observed_lanes(Vec cells, size_t column, size_t width)
{
    return (Mask)(cells == cells) & (Mask)(vindex() < vall((double)(int64_t)(width - column)));
}

KERNEL Vec subtract_center(Vec cells, Mask observed, const double *center)
{
    const Vec from = vload(center);
    return vselect(observed, cells, from) - from;
}

static double squared_distance(const double *row, const double *center, size_t width)
{
    Vec sum = vall(0), other_sum = sum;
    size_t column = 0;
    /* vmax() turns the square of a missing cell into 0. */
    for (; column + 2 * LANES <= width; column += 2 * LANES) {
        const Vec first = vload(row + column) - vload(center + column),
                  second = vload(row + column + LANES) - vload(center + column + LANES);
        sum += vmax(first * first, vall(0));
        other_sum += vmax(second * second, vall(0));
    }
    for (sum += other_sum; column < width; column += LANES) {
        const Vec cells = vload(row + column);
        const Vec offsets = subtract_center(cells, get_observed_lanes(cells, column, width), center + column);
        sum = vfma(offsets, offsets, sum);
    }
    return vsum(sum);
}

static void add_row(double *sums, const double *row, const double *reference, double weight, size_t width)
{
    const size_t pitch = round_up(width, MAX_LANES);
    for (size_t column = 0; column < width; column += LANES) {
        const Vec cells = vload(row + column);
        const Mask observed = get_observed_lanes(cells, column, width);
        const Vec offsets = subtract_center(cells, observed, reference + column),
                  weighted = offsets * vall(weight);
        double *present = sums + column, *first = present + pitch, *second = first + pitch;
        vstore(present, vload(present) + vselect(observed, vall(weight), vall(0)));
        vstore(first, vload(first) + weighted);
        vstore(second, vfma(weighted, offsets, vload(second)));
    }
}

/* Sums squares in the order that match_row_exactly() does, so that the two break ties alike. */
KERNEL void match_unrolled(const Codebook *codebook, const double *cells, size_t pitch, size_t width,
                           double *nearest)
{
    Vec best[UNROLL_VECTORS], indexes[UNROLL_VECTORS] = {}, index_vector = vall(0);
    UNROLLED
    for (size_t v = 0; v < UNROLL_VECTORS; v++)
        best[v] = vall(INFINITY);
    const double *center = codebook->centers;
    for (size_t left = codebook->count; left > 0; left--, center += codebook->pitch, index_vector += 1) {
        Vec sums[UNROLL_VECTORS];
        UNROLLED
        for (size_t v = 0; v < UNROLL_VECTORS; v++) {
            const Vec offsets = vload(cells + v * LANES) - vall(center[0]);
            sums[v] = offsets * offsets;
        }
        for (size_t column = 1; column < width; column++) {
            UNROLLED
            for (size_t v = 0; v < UNROLL_VECTORS; v++) {
                const Vec offsets = vload(cells + column * pitch + v * LANES) - vall(center[column]);
                sums[v] += offsets * offsets;
            }
        }
        UNROLLED
        for (size_t v = 0; v < UNROLL_VECTORS; v++) {
            indexes[v] = vif_below(sums[v], best[v], index_vector, indexes[v]);
            best[v] = vmin(sums[v], best[v]);
        }
    }
    UNROLLED
    for (size_t v = 0; v < UNROLL_VECTORS; v++)
        vstore(nearest + v * LANES, indexes[v]);
}

static void match_tile(const Codebook *codebook, const Tile *tile, double *restrict nearest,
                       uint8_t *restrict as_bytes)
{
    const size_t width = codebook->width, pitch = tile->pitch;
    const double *const next_tile = tile->rows.numbers + tile->rows.count * width;
    for (size_t row = 0; row < pitch; row += UNROLL_VECTORS * LANES) {
        for (size_t cell = 0; cell < UNROLL_VECTORS * LANES * width; cell += MAX_LANES)
            __builtin_prefetch(next_tile + row * width + cell);
        if (width == 1)
            match_unrolled(codebook, tile->columns + row, pitch, 1, nearest + row);
        else if (width == 2)
            match_unrolled(codebook, tile->columns + row, pitch, 2, nearest + row);
        else
            match_unrolled(codebook, tile->columns + row, pitch, width, nearest + row);
        for (size_t i = 0; i < UNROLL_VECTORS * LANES; i++)
            as_bytes[row + i] = (uint8_t)(int32_t)nearest[row + i];
    }
}

static size_t find_differences(const uint8_t *a, const uint8_t *b, size_t count, uint32_t *indexes)
{
    size_t found = 0;
    for (size_t at = 0; at < count; at += sizeof(Bytes)) {
        uint64_t bits = vbyte_bits(vbytes(a + at) != vbytes(b + at));
        if (count - at < sizeof(Bytes))
            bits &= (UINT64_C(1) << (count - at)) - 1;
        for (; bits; bits &= bits - 1)
            indexes[found++] = (uint32_t)at + (uint32_t)__builtin_ctzll(bits);
    }
    return found;
}

static double add_matched(double *sums, const Codebook *codebook, size_t center, const Tile *tile,
                          const double *nearest, const double *weights)
{
    const Vec index_vector = vall((double)center);
    double weight = 0;
    for (size_t column = 0; column < codebook->width; column++) {
        const double *const cells = tile->columns + column * tile->pitch;
        const Vec from = vall(codebook->centers[center * codebook->pitch + column]);
        Vec present[2] = {}, first[2] = {}, second[2] = {};
        for (size_t row = 0; row < tile->pitch; row += 2 * LANES) {
            UNROLLED
            for (size_t v = 0; v < 2; v++) {
                const size_t at = row + v * LANES;
                const Vec row_weight =
                    vselect((Mask)(vload(nearest + at) == index_vector), vload(weights + at), vall(0));
                const Vec offsets = vload(cells + at) - from, weighted = offsets * row_weight;
                present[v] += row_weight;
                first[v] += weighted;
                second[v] = vfma(weighted, offsets, second[v]);
            }
        }
        sums[column] += weight = vsum(present[0] + present[1]);
        sums[column + codebook->pitch] += vsum(first[0] + first[1]);
        sums[column + 2 * codebook->pitch] += vsum(second[0] + second[1]);
    }
    return weight;
}

static double update_costs(const double *columns, size_t count, size_t width, const double *center,
                           const double *weights, const double *costs, double *new_costs)
{
    Vec total = vall(0);
    for (size_t row = 0; row < count; row += UNROLL_VECTORS * LANES) {
        Vec sums[UNROLL_VECTORS] = {};
        for (size_t column = 0; column < width; column++) {
            UNROLLED
            for (size_t v = 0; v < UNROLL_VECTORS; v++) {
                const Vec offsets = vload(columns + column * count + row + v * LANES) - vall(center[column]);
                sums[v] += vmax(offsets * offsets, vall(0));
            }
        }
        UNROLLED
        for (size_t v = 0; v < UNROLL_VECTORS; v++) {
            const size_t at = row + v * LANES;
            const Vec cost = vmin(sums[v] * vload(weights + at), vload(costs + at));
            vstore(new_costs + at, cost);
            total += cost;
        }
    }
    return vsum(total);
}

static void keep_minimum(double *minimum, double *argmin, const double *values, double index, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        vstore(argmin + i, vif_below(vload(values + i), vload(minimum + i), vall(index), vload(argmin + i)));
        vstore(minimum + i, vmin(vload(values + i), vload(minimum + i)));
    }
}

const CodebookKernels SIMD_NAME(codebook_kernels) = {match_rows_screened, squared_distance, add_row,
                                                     match_tile,          add_matched,      find_differences,
                                                     update_costs,        keep_minimum};
