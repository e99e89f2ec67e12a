/* Measurement of column resolutions.  The resolution is the greatest common divisor of the gaps between the
 * distinct values with the smallest hashes (adaptive sampling, which is independent of the row order).
 * Further passes add a sketch of the values that are not on that grid, until no such value remains. */
#include "train/column_resolution.h"

#include "base/thread_pool.h"
#include "math/random.h"
#include "math/sort.h"
#include "table/row_blocks.h"

#include <float.h>

enum {
    SKETCH_SIZE = 160,
    SKETCH_SLOTS = 512,
    MAX_PASSES = 4,
    COLUMNS_PER_TASK = 16,
    ROWS_PER_STRIP = 64, /* few enough that their cache lines survive from one column to the next */
    MAX_PROBES = 1024    /* rows in the sample for the repeated values */
};

static constexpr double MIN_POINT_MASS = 0.01; /* as a fraction of the column */

typedef struct {
    double value, error;
} Approximation;

/* Euclid's algorithm, which ends when the remainder is within its rounding error. */
static Approximation find_common_divisor(Approximation larger, Approximation smaller)
{
    for (;;) {
        const double quotient = round(larger.value / smaller.value);
        const Approximation remainder = {fabs(larger.value - quotient * smaller.value),
                                         larger.error + quotient * smaller.error};
        if (!(remainder.value > remainder.error)) {
            const bool is_more_precise =
                remainder.error < smaller.value / 4 && larger.error < quotient * smaller.error;
            return is_more_precise ? (Approximation){larger.value / quotient, larger.error / quotient}
                                   : smaller;
        }
        larger = smaller;
        smaller = remainder;
    }
}

/* The greatest common divisor of the gaps between ascending `values`.  If rounding errors prevent a test of
 * that grid, the values are continuous: the result is about a millionth of their range, with an infinite
 * error. */
static Approximation compute_resolution(const double *values, size_t count)
{
    double *gaps = allocate(count, 2 * sizeof *gaps); /* pairs of a gap and its rounding error */
    size_t gap_count = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        gaps[2 * gap_count] = values[i + 1] - values[i];
        gaps[2 * gap_count + 1] = 2 * DBL_EPSILON * MAX(fabs(values[i]), fabs(values[i + 1]));
        gap_count += gaps[2 * gap_count] > 2 * gaps[2 * gap_count + 1];
    }
    size_t *order = sort_indexes(gaps, gap_count, 2);
    Approximation divisor = {count ? values[count - 1] - values[0] : 0, INFINITY};
    if (gap_count) {
        divisor = (Approximation){gaps[2 * order[0]], gaps[2 * order[0] + 1]};
        const double median_gap = gaps[2 * order[(gap_count - 1) / 2]];
        const double continuous = MIN(divisor.value, 1e-6 * median_gap * (double)gap_count);
        for (size_t i = 1; i < gap_count; i++)
            divisor =
                find_common_divisor((Approximation){gaps[2 * order[i]], gaps[2 * order[i] + 1]}, divisor);
        const double max_error = divisor.error * (values[count - 1] - values[0]) / divisor.value;
        if (!(max_error < divisor.value / 100))
            divisor = (Approximation){MAX(divisor.value, continuous), INFINITY};
    }
    free(order);
    free(gaps);
    return divisor;
}

typedef struct {
    double *slots;      /* an open-addressing set of values; NaN marks an empty slot */
    size_t count;       /* of occupied slots */
    uint64_t max_hash;  /* values with a larger hash are not in the sketch */
    double origin;      /* of the grid from the previous pass */
    Approximation step; /* of that grid; 0 in the first pass */
    double *values;     /* the sketches of the finished passes */
    size_t value_count;
    bool is_finished;
} ValueSketch;

/* A bijection of the value's bits, so distinct values never tie. */
static uint64_t hash_value(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

/* Moves the values of the set to `values`, and returns their count. */
static size_t drain_sketch(ValueSketch *sketch, double *values)
{
    size_t count = 0;
    for (size_t slot = 0; slot < SKETCH_SLOTS; slot++) {
        if (count < sketch->count)
            count += !isnan(values[count] = sketch->slots[slot]);
        sketch->slots[slot] = NAN;
    }
    sketch->count = 0;
    return count;
}

/* Adds a value whose hash is at most max_hash.  Lowers max_hash while more than SKETCH_SIZE values qualify.
 */
static void insert_value(ValueSketch *sketch, double value, uint64_t hash)
{
    size_t slot = hash % SKETCH_SLOTS;
    while (sketch->slots[slot] != value && !isnan(sketch->slots[slot]))
        slot = (slot + 1) % SKETCH_SLOTS;
    if (sketch->slots[slot] == value || isnan(value))
        return;
    sketch->slots[slot] = value;
    if (++sketch->count <= SKETCH_SIZE)
        return;
    double values[SKETCH_SIZE + 1];
    sketch->max_hash /= 3;
    for (size_t i = drain_sketch(sketch, values); i-- > 0;)
        if (hash_value(values[i]) <= sketch->max_hash)
            insert_value(sketch, values[i], hash_value(values[i]));
}

static inline void sketch_value(ValueSketch *sketch, double value)
{
    const uint64_t hash = hash_value(value += 0.0); /* -0 becomes +0 */
    if (hash <= sketch->max_hash && sketch->slots[hash % SKETCH_SLOTS] != value)
        insert_value(sketch, value, hash);
}

static void sketch_off_grid_values(ValueSketch *sketch, const double *values, size_t stride, size_t count)
{
    const double origin = sketch->origin, scale = 1 / sketch->step.value;
    const double relative_error = sketch->step.error * scale + 8 * DBL_EPSILON;
    const double origin_error = 8 * DBL_EPSILON * fabs(origin) * scale;
    for (size_t row = 0; row < count; row++) {
        const double steps = fabs(values[row * stride] - origin) * scale, nearest = steps + 0x1p52 - 0x1p52;
        if (fabs(steps - nearest) > origin_error + relative_error * steps)
            sketch_value(sketch, values[row * stride]);
    }
}

typedef struct {
    bool is_first;
    Rows rows;
    ValueSketch *sketches;
} SketchPass;

static void sketch_columns(void *context, size_t task, size_t)
{
    const SketchPass *pass = context;
    const size_t width = pass->rows.number_width, first = task * COLUMNS_PER_TASK,
                 end = MIN(first + COLUMNS_PER_TASK, width);
    for (size_t row = 0; row < pass->rows.count; row += ROWS_PER_STRIP)
        for (size_t column = first; column < end; column++) {
            ValueSketch *sketch = pass->sketches + column;
            const double *values = pass->rows.numbers + row * width + column;
            const size_t count = MIN(ROWS_PER_STRIP, pass->rows.count - row);
            for (size_t i = 0; pass->is_first && i < count; i++)
                sketch_value(sketch, values[i * width]);
            if (!pass->is_first && !sketch->is_finished)
                sketch_off_grid_values(sketch, values, width, count);
        }
}

/* Updates the grid.  It is final if the sketch held every candidate value, or the values are continuous. */
static void finish_pass(ValueSketch *sketch)
{
    if ((sketch->is_finished = sketch->count == 0 && sketch->value_count > 0))
        return;
    sketch->values = resize(sketch->values, sketch->value_count + SKETCH_SIZE, sizeof(double));
    sketch->value_count += drain_sketch(sketch, sketch->values + sketch->value_count);
    sort_numbers(sketch->values, sketch->value_count);
    sketch->origin = sketch->value_count ? sketch->values[0] : NAN;
    sketch->step = compute_resolution(sketch->values, sketch->value_count);
    sketch->is_finished = sketch->max_hash == UINT64_MAX || isinf(sketch->step.error);
    sketch->max_hash = UINT64_MAX;
}

static void measure_grids(const RowBlocks *blocks, ColumnResolution *columns)
{
    const size_t width = blocks->number_width;
    SketchPass pass = {.sketches = allocate(width, sizeof(ValueSketch))};
    for (ValueSketch *sketch = pass.sketches; sketch < pass.sketches + width; sketch++) {
        *sketch = (ValueSketch){allocate(SKETCH_SLOTS, sizeof(double)), .max_hash = UINT64_MAX};
        drain_sketch(sketch, sketch->slots);
    }
    StoreScratch scratch = {};
    for (size_t index = 0, finished_count = 0; index < MAX_PASSES && finished_count < width; index++) {
        pass.is_first = index == 0;
        for (size_t block = 0; block < blocks->count; block++) {
            pass.rows = row_blocks_read(blocks, block, &scratch);
            pool_run(divide_up(width, COLUMNS_PER_TASK), sketch_columns, nullptr, &pass);
        }
        for (ValueSketch *sketch = pass.sketches; sketch < pass.sketches + width; sketch++)
            if (!sketch->is_finished) {
                finish_pass(sketch);
                finished_count += sketch->is_finished;
            }
    }
    for (size_t column = 0; column < width; column++) {
        columns[column].example = pass.sketches[column].origin;
        columns[column].resolution = pass.sketches[column].step.value;
        free(pass.sketches[column].slots);
        free(pass.sketches[column].values);
    }
    store_scratch_free(&scratch);
    free(pass.sketches);
}

/* Finds the spikes and point masses among `count` sampled values.  The neighborhood of a value has a radius
 * of 1/30 of the central 90% range (a tenth of a Gaussian's deviation), and includes the adjacent steps. */
static void find_repeated_values(ColumnResolution *column, double *values, size_t count)
{
    sort_numbers(values, count);
    const double range = count ? values[count - 1 - count / 20] - values[count / 20] : 0;
    const double radius = MAX(range / 30, 1.5 * column->resolution);
    column->has_point_mass = column->resolution == 0;
    for (size_t first = 0, end = 0, low = 0, high = 0; first < count; first = end) {
        while (end < count && values[end] == values[first])
            end++;
        while (values[low] < values[first] - radius)
            low++;
        while (high < count && values[high] <= values[first] + radius)
            high++;
        const size_t repeats = end - first;
        const double fraction = (double)repeats / (double)count;
        column->has_point_mass |= 2 * repeats >= high - low && fraction >= MIN_POINT_MASS && repeats >= 5;
        /* A spike has a value 4 times as frequent as its neighbors among the next `repeats` values. */
        size_t distinct_count = 0;
        const size_t window_first = first - MIN(first, repeats), window_end = MIN(end + repeats, count);
        for (size_t i = window_first + 1; i < window_end; i++)
            distinct_count += values[i] != values[i - 1];
        Spike *smallest = column->spikes;
        for (Spike *spike = column->spikes; spike < column->spikes + MAX_SPIKES; spike++)
            smallest = spike->fraction < smallest->fraction ? spike : smallest;
        if (repeats * distinct_count >= 4 * (window_end - window_first - repeats) &&
            fraction > smallest->fraction)
            *smallest = (Spike){values[first], fraction};
    }
}

ColumnResolution *measure_resolutions(const RowStore *store)
{
    const RowBlocks blocks = row_blocks_partition(store);
    const uint64_t rows = store_row_count(store);
    const size_t width = blocks.number_width, probe_count = (size_t)MIN(rows, MAX_PROBES);
    ColumnResolution *columns = allocate(width, sizeof *columns);
    measure_grids(&blocks, columns);

    double *values = allocate(width, probe_count * sizeof *values);
    size_t *counts = allocate(width, sizeof *counts);
    StoreScratch scratch = {};
    Random random = random_new(random_derive_seed(DEFAULT_SEED, RANDOM_PROBES), 0);
    for (size_t probe = 0; probe < probe_count; probe++) {
        const uint64_t first = probe * rows / probe_count, end = (probe + 1) * rows / probe_count;
        const Rows row = store_rows(store, first + random_below(&random, end - first), 1, &scratch);
        for (size_t column = 0; column < width; column++)
            if (!isnan(row.numbers[column]))
                values[column * probe_count + counts[column]++] = row.numbers[column];
    }
    for (size_t column = 0; column < width; column++) {
        columns[column].missing_fraction = 1 - (double)counts[column] / (double)probe_count;
        find_repeated_values(columns + column, values + column * probe_count, counts[column]);
    }
    store_scratch_free(&scratch);
    free(counts);
    free(values);
    return columns;
}

ColumnResolution merge_resolutions(ColumnResolution a, ColumnResolution b)
{
    if (isnan(a.example) || isnan(b.example))
        return isnan(a.example) ? b : a;
    double values[] = {a.example, a.example + a.resolution, b.example, b.example + b.resolution};
    sort_numbers(values, LENGTH(values));
    const double common = compute_resolution(values, LENGTH(values)).value;
    const double finer = MIN(a.resolution, b.resolution);
    return (ColumnResolution){.example = values[0], .resolution = common < finer / 1000 ? finer : common};
}

/* A constant column has no gaps, so its resolution is taken as 1, or as the constant if that is smaller. */
double get_variance_floor(ColumnResolution column)
{
    const double magnitude = fabs(column.example);
    const double step = column.resolution > 0            ? column.resolution
                        : magnitude > 0 && magnitude < 1 ? magnitude
                                                         : 1;
    return MAX(step * step / 12, 1e-300);
}
