/* The vector kernels of the search over groups of centres. */
#include "cluster/center_groups.h"

#include "base/simd.h"

#include <float.h>
#include <math.h>

/* The products of a panel with PANEL_ROWS rows fill the registers. */
enum {
    FLOAT_LANES = 2 * LANES,
    PANEL_VECTORS = PANEL_CENTERS / FLOAT_LANES,
    PANEL_ROWS = 10 / PANEL_VECTORS
};

typedef int32_t HalfIntegers __attribute__((vector_size(4 * LANES)));
typedef int16_t QuarterIntegers __attribute__((vector_size(2 * LANES)));

enum { SELECTED_PITCH = MAX_MATCHES + 64 };
static_assert(MAX_MATCHES <= UINT8_MAX + 1, "a row's index fits in a byte");

/* The maximum underflow error in single precision, in the screen's units. */
static constexpr float UNDERFLOW_ERROR = 1e-25f;

/* A centre, and an interval that contains its squared distance from a row, in the screen's units. */
typedef struct {
    uint32_t center;
    double lower, upper;
} Candidate;

/* The state of a search for up to MAX_MATCHES rows, with an entry for each in every array. */
typedef struct {
    const Codebook *codebook;
    const double *const *rows;
    Candidate best[MAX_MATCHES];
    float biases[MAX_MATCHES], steps[MAX_MATCHES]; /* as in a CenterPanel */
    float thresholds[MAX_MATCHES];                 /* a centre whose screened value is above this loses */

    int16_t *quantized;        /* [rows][pitch] */
    float *minima;             /* [rows][group_pitch]: the minimum squared distance that this search found */
    uint32_t *selected_counts; /* [groups] */
    uint8_t *selected;         /* [groups][SELECTED_PITCH]: the rows whose bound for the group failed */
    Floats *values;            /* [panels_per_group][PANEL_ROWS][PANEL_VECTORS], without the rows' biases */
} BatchSearch;

KERNEL Floats load_floats(const float *from)
{
    Floats values;
    memcpy(&values, from, sizeof values);
    return values;
}

KERNEL void store_floats(float *to, Floats values)
{
    memcpy(to, &values, sizeof values);
}

/* Bit 4 i is set for each lane i in which the comparison is false. */
KERNEL uint64_t get_false_lanes(FloatMask comparison)
{
    return vbyte_bits((Bytes)~comparison) & 0x1111111111111111;
}

static float quantize_vector(const Codebook *codebook, const double *vector, int16_t *quantized)
{
    const size_t width = codebook->width, last = (width - 1) / LANES * LANES;
    const Vec tail = vselect((Mask)(vindex() < vall((double)(int64_t)(width - last))),
                             vload(vector + last) - vload(codebook->origin + last), vall(0));
    Vec squares = tail * tail;
    for (size_t column = 0; column < last; column += LANES) {
        const Vec offsets = vload(vector + column) - vload(codebook->origin + column);
        squares = vfma(offsets, offsets, squares);
    }
    const double sum = vsum(squares), norm = sum * codebook->scale * codebook->scale;
    if (!(norm < 1e36))
        return NAN;
    const Vec factor = vall(sum > 0 ? QUANTIZED_NORM / sqrt(sum) : 0), rounder = vall(0x1.8p52);
    for (size_t column = 0; column <= last; column += LANES) {
        const Vec offsets = column < last ? vload(vector + column) - vload(codebook->origin + column) : tail;
        const HalfIntegers integers =
            __builtin_convertvector(offsets * factor + rounder - rounder, HalfIntegers);
        const QuarterIntegers narrowed = __builtin_convertvector(integers, QuarterIntegers);
        memcpy(quantized + column, &narrowed, sizeof narrowed);
    }
    return (float)norm;
}

static Candidate measure_exactly(const Codebook *codebook, const double *cells, uint32_t center)
{
    const double squares =
        SIMD_NAME(codebook_kernels)
            .squared_distance(cells, codebook->centers + center * codebook->pitch, codebook->width);
    const double scaled = squares * codebook->scale * codebook->scale;
    return (Candidate){center, scaled, scaled};
}

KERNEL void set_best(BatchSearch *search, size_t row, Candidate best)
{
    search->best[row] = best;
    search->thresholds[row] = (float)MIN(best.upper * (1 + FLT_EPSILON) + FLT_MIN, FLT_MAX);
}

/* Compares a row's best centre with one whose screened value is not above the threshold.  A vector that could
 * not be quantised has a bias of -inf, so its upper limit is NaN and it is measured exactly. */
static void compare_candidate(BatchSearch *search, size_t row, uint32_t center, float value, float bias)
{
    const Codebook *codebook = search->codebook;
    const float error =
        2.1f * codebook->groups->relative_error * fabsf(bias + search->biases[row] + UNDERFLOW_ERROR);
    Candidate best = search->best[row], other = {center, value, value + error + 2.0 * UNDERFLOW_ERROR};
    if (other.center == best.center)
        return;
    if (!(other.upper < best.lower)) {
        other = measure_exactly(codebook, search->rows[row], other.center);
        if (best.lower < best.upper)
            best = measure_exactly(codebook, search->rows[row], best.center);
    }
    const bool wins = other.upper < best.lower || (other.upper == best.lower && other.center < best.center);
    const Candidate loser = wins ? best : other;
    set_best(search, row, wins ? other : best);
    float *minimum =
        search->minima + row * codebook->groups->pitch + codebook->groups->center_groups[loser.center];
    *minimum = (float)MIN(loser.lower, *minimum);
}

/* Compares the centres of a group that pass a row's threshold, and returns the minimum of the others. */
static float compare_group(BatchSearch *search, size_t row, size_t first_panel, size_t end_panel,
                           const Floats *values)
{
    const CenterPanel *panels = search->codebook->groups->panels;
    Floats minimum = fvall(INFINITY);
    for (size_t panel = first_panel; panel < end_panel; panel++, values += PANEL_ROWS * PANEL_VECTORS)
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            const Floats squares = values[v] + search->biases[row];
            const FloatMask is_farther = squares > search->thresholds[row];
            minimum = fvmin(fvselect(is_farther, squares, minimum), minimum);
            for (uint64_t bits = get_false_lanes(is_farther); bits; bits &= bits - 1) {
                const size_t index = (size_t)__builtin_ctzll(bits) / sizeof(float),
                             lane = v * FLOAT_LANES + index;
                if (panel * PANEL_CENTERS + lane < search->codebook->count)
                    compare_candidate(search, row, panels[panel].centers[lane], squares[index],
                                      panels[panel].biases[lane]);
            }
        }
    return fvmin_across(minimum);
}

KERNEL void multiply_panel(const FloatMask *centers, size_t pair_count, const int16_t *const *rows,
                           FloatMask products[PANEL_ROWS][PANEL_VECTORS])
{
    for (size_t pair = 0; pair < pair_count; pair++, centers += PANEL_VECTORS) {
        UNROLLED
        for (size_t row = 0; row < PANEL_ROWS; row++) {
            int32_t cells;
            memcpy(&cells, rows[row] + 2 * pair, sizeof cells);
            UNROLLED
            for (size_t v = 0; v < PANEL_VECTORS; v++)
                products[row][v] += vdot_pairs((FloatMask){} + cells, centers[v]);
        }
    }
}

/* Searches one group for PANEL_ROWS rows, which may repeat.  A screened value is a lower bound on a squared
 * distance. */
static void search_group(BatchSearch *search, size_t group, const uint8_t *rows)
{
    const CenterGroups *groups = search->codebook->groups;
    const size_t first = group * groups->panels_per_group,
                 end = MIN(first + groups->panels_per_group, groups->panel_count);
    const int16_t *quantized[PANEL_ROWS];
    Floats minimum[PANEL_ROWS], *values = search->values;
    UNROLLED
    for (size_t i = 0; i < PANEL_ROWS; i++) {
        quantized[i] = search->quantized + rows[i] * search->codebook->pitch;
        minimum[i] = fvall(INFINITY);
    }
    for (size_t panel = first; panel < end; panel++) {
        FloatMask products[PANEL_ROWS][PANEL_VECTORS] = {};
        multiply_panel((const FloatMask *)groups->quantized + panel * groups->pair_count * PANEL_VECTORS,
                       groups->pair_count, quantized, products);
        UNROLLED
        for (size_t i = 0; i < PANEL_ROWS; i++) {
            UNROLLED
            for (size_t v = 0; v < PANEL_VECTORS; v++, values++) {
                const Floats scaled = __builtin_convertvector(products[i][v], Floats) *
                                      load_floats(groups->panels[panel].steps + v * FLOAT_LANES);
                *values = fvfma(scaled, fvall(search->steps[rows[i]]),
                                load_floats(groups->panels[panel].biases + v * FLOAT_LANES));
                minimum[i] = fvmin(minimum[i], *values);
            }
        }
    }
    UNROLLED
    for (size_t i = 0; i < PANEL_ROWS; i++) {
        float min_bound = fvmin_across(minimum[i]) + search->biases[rows[i]];
        if (!(min_bound > search->thresholds[rows[i]]))
            min_bound = compare_group(search, rows[i], first, end, search->values + i * PANEL_VECTORS);
        float *stored = search->minima + rows[i] * groups->pitch + group;
        *stored = MIN(min_bound, *stored);
    }
}

static void prepare_row(BatchSearch *search, size_t row, uint32_t previous_center)
{
    const Codebook *codebook = search->codebook;
    set_best(search, row, measure_exactly(codebook, search->rows[row], previous_center));

    const float norm =
        quantize_vector(codebook, search->rows[row], search->quantized + row * codebook->pitch);
    search->biases[row] =
        isnan(norm) ? -INFINITY : norm * (1 - codebook->groups->relative_error) - UNDERFLOW_ERROR;
    search->steps[row] = isnan(norm) ? 0 : sqrtf(norm) / (float)QUANTIZED_NORM;
}

/* Lists the row under each group whose bound fails, and makes that bound infinite. */
static void select_groups(BatchSearch *search, size_t row, float *bounds)
{
    const CenterGroups *groups = search->codebook->groups;
    const float radius = sqrtf(search->thresholds[row]);
    for (size_t first = 0; first < groups->pitch; first += FLOAT_LANES) {
        const Floats stored = load_floats(bounds + first);
        const FloatMask holds = stored > load_floats(groups->drift + first) + radius;
        store_floats(bounds + first, fvselect(holds, stored, fvall(INFINITY)));
        store_floats(search->minima + row * groups->pitch + first, fvall(FLT_MAX));
        for (uint64_t bits = get_false_lanes(holds); bits; bits &= bits - 1) {
            const size_t group = first + (size_t)__builtin_ctzll(bits) / sizeof(float);
            search->selected[group * SELECTED_PITCH + search->selected_counts[group]++] = (uint8_t)row;
        }
    }
}

/* Merges the search's minima into the row's bounds, and returns the minimum distance that they allow.  Each
 * stored bound is reduced by more than the rounding errors of computing and of testing it. */
static float update_bounds(const BatchSearch *search, size_t row, float *bounds)
{
    const CenterGroups *groups = search->codebook->groups;
    Floats min_bound = fvall(INFINITY);
    for (size_t first = 0; first < groups->pitch; first += FLOAT_LANES) {
        const Floats drift = load_floats(groups->drift + first);
        const Floats found =
            fvsqrt(fvmax(load_floats(search->minima + row * groups->pitch + first), fvall(0)));
        const Floats updated = fvmin((found + drift) * (1 - 8 * FLT_EPSILON), load_floats(bounds + first));
        store_floats(bounds + first, updated);
        min_bound = fvmin(updated - drift, min_bound);
    }
    return fvmin_across(min_bound);
}

static void match_rows_grouped(const Codebook *codebook, const double *const *rows, float *const *bounds,
                               size_t count, Matches *matches, Scratch *scratch)
{
    const CenterGroups *groups = codebook->groups;
    const size_t value_count = groups->panels_per_group * PANEL_ROWS * PANEL_VECTORS, pitch = groups->pitch;
    BatchSearch search = {.codebook = codebook, .rows = rows};
    search.values = scratch_reserve(scratch, 1,
                                    value_count * sizeof(Floats) + (count + 1) * pitch * sizeof(float) +
                                        count * codebook->pitch * sizeof(int16_t) + pitch * SELECTED_PITCH);
    search.minima = (float *)(search.values + value_count);

    search.selected_counts = (uint32_t *)(search.minima + count * pitch);
    search.quantized = (int16_t *)(search.selected_counts + pitch);
    search.selected = (uint8_t *)(search.quantized + count * codebook->pitch);
    memset(search.selected_counts, 0, pitch * sizeof *search.selected_counts);

    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < codebook->width; column += MAX_LANES)
            __builtin_prefetch(rows[row + 2] + column);
        prepare_row(&search, row, matches->center[row] % (uint32_t)codebook->count);
        select_groups(&search, row, bounds[row]);
    }
    for (size_t group = 0; group < groups->count; group++) {
        uint8_t *selected = search.selected + group * SELECTED_PITCH;
        const size_t selected_count = search.selected_counts[group];
        if (selected_count)
            memset(selected + selected_count, selected[selected_count - 1], PANEL_ROWS);
        for (size_t first = 0; first < selected_count; first += PANEL_ROWS)
            search_group(&search, group, selected + first);
    }
    for (size_t row = 0; row < count; row++) {
        const float lower = update_bounds(&search, row, bounds[row]);
        const bool is_missing =
            rows_all_missing((Rows){.count = 1, .number_width = codebook->width, .numbers = rows[row]}, 0, 0);
        matches->center[row] = is_missing ? (uint32_t)codebook->count : search.best[row].center;
        matches->upper_bound[row] = sqrt(search.best[row].upper) / codebook->scale;
        matches->lower_bound[row] = is_missing ? INFINITY : MAX(lower, 0) / codebook->scale;
    }
}

const GroupKernels SIMD_NAME(group_kernels) = {quantize_vector, match_rows_grouped};
