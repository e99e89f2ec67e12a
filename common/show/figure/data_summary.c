/* Reduces a table to window statistics, histograms, mean posteriors and a sample of rows. */
#include "show/figure/data_summary.h"

#include "infer/smoother.h"
#include "math/sort.h"

#include <math.h>

enum { BLOCK_ROWS = 4096, FIXED_POINT_ONE = 1 << 24 };

size_t find_most_probable_group(const FigureSpec *spec, const double *posteriors)
{
    size_t group = 0;
    select_top_k(posteriors, spec->group_count, &group, 1);
    return group;
}

/* The index of the part that contains `row`, among `part_count` parts of equal length. */
static size_t find_part(const DataSummary *data, size_t part_count, uint64_t row)
{
    return (size_t)(((row + 1) * part_count - 1) / data->row_count);
}

/* Stratified sampling: a fixed stride could alias with a period in the table. */
static void sample_rows(DataSummary *data)
{
    Random random = random_new(DEFAULT_SEED, 0);
    StoreScratch scratch = {};
    for (size_t i = 0; i < data->sample_count; i++) {
        const uint64_t first = data->row_count * i / data->sample_count;
        data->sample_rows[i] =
            first + random_below(&random, data->row_count * (i + 1) / data->sample_count - first);
        const Rows row = store_rows(data->store, data->sample_rows[i], 1, &scratch);
        for (size_t j = 0; j < data->spec->variable_count; j++)
            if (data->spec->variables[j].type != CELL_SYMBOL)
                data->variables[j].samples[i] = row.numbers[data->spec->variables[j].storage_index];
    }
    store_scratch_free(&scratch);
}

/* Values outside the returned interval are outliers.  The interval is the central 95% of the sample, extended
 * at each end by 1.5 times its length: Tukey's fences, with quantiles that keep small states inside. */
static Interval compute_fences(const double *samples, size_t sample_count)
{
    double sorted[MAX_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < sample_count; i++)
        if (!isnan(samples[i]))
            sorted[count++] = samples[i];
    sort_numbers(sorted, count);
    const size_t tail = count < 10 ? 0 : divide_up(count, 40);
    if (count == 0 || sorted[tail] == sorted[count - 1 - tail])
        return (Interval){-INFINITY, INFINITY};
    return pad_interval((Interval){sorted[tail], sorted[count - 1 - tail]}, 1.5);
}

/* Adds `value` to its window, and to the range unless it is outside `fences`. */
static void add_number(VariableSummary *summary, Window *window, Interval fences, double value)
{
    window->min = window->count ? MIN(window->min, value) : value;
    window->max = window->count ? MAX(window->max, value) : value;
    window->sum += value;
    if (value < fences.low || value > fences.high)
        summary->outlier_count++;
    else
        summary->range = (Interval){MIN(summary->range.low, value), MAX(summary->range.high, value)};
}

static void summarize_windows(DataSummary *data, const Variable *variable, VariableSummary *summary)
{
    const bool is_symbol = variable->type == CELL_SYMBOL;
    const Interval fences = compute_fences(summary->samples, data->sample_count);
    summary->range = (Interval){INFINITY, -INFINITY};
    StoreScratch scratch = {};
    for (uint64_t first = 0; first < data->row_count; first += BLOCK_ROWS) {
        const Rows rows = store_rows(data->store, first, MIN(BLOCK_ROWS, data->row_count - first), &scratch);
        for (size_t i = 0; i < rows.count; i++) {
            const size_t cell =
                i * (is_symbol ? rows.symbol_width : rows.number_width) + variable->storage_index;
            if (is_symbol ? rows.symbols[cell] == NO_SYMBOL : isnan(rows.numbers[cell]))
                continue;
            Window *window = &summary->windows[find_part(data, data->window_count, first + i)];
            if (is_symbol)
                window->level_counts[rows.symbols[cell]]++;
            else
                add_number(summary, window, fences, rows.numbers[cell]);
            window->count++;
            summary->count++;
        }
    }
    store_scratch_free(&scratch);
}

/* The bin width is a round number.  For integer data the bins are centred on integers. */
static void compute_histogram(const DataSummary *data, const Variable *variable, VariableSummary *summary)
{
    bool is_integer = true;
    for (size_t i = 0; i < data->sample_count; i++)
        is_integer &= !(summary->samples[i] > floor(summary->samples[i]));
    const Interval range = pad_interval(summary->range, 0);
    const double bin_count = fmin(fmax(2.5 * sqrt((double)summary->count), 12), MAX_BINS - 2);
    const double width = summary->bin_width =
        fmax(round_up_step((range.high - range.low) / bin_count), is_integer);
    summary->bin_origin = floor(range.low / width) * width - (is_integer ? 0.5 : 0);
    StoreScratch scratch = {};
    for (uint64_t first = 0; first < data->row_count; first += BLOCK_ROWS) {
        const Rows rows = store_rows(data->store, first, MIN(BLOCK_ROWS, data->row_count - first), &scratch);
        for (size_t i = 0; i < rows.count; i++) {
            const double value = rows.numbers[i * rows.number_width + variable->storage_index];
            if (value >= summary->range.low && value <= summary->range.high)
                summary->bins[(size_t)fmin(fmax((value - summary->bin_origin) / width + 1e-9, 0),
                                           MAX_BINS - 1)]++;
        }
    }
    store_scratch_free(&scratch);
}

/* The smoother calls this function from several threads, in any order. */
static void add_posteriors(void *context, const SmoothedRows *block, size_t)
{
    DataSummary *data = context;
    const FigureSpec *spec = data->spec;
    for (uint64_t row = block->first; row < block->first + block->count;) {
        const size_t window = find_part(data, data->window_count, row);
        const uint64_t end = MIN(block->first + block->count, get_window_start(data, window + 1));
        uint64_t sums[MAX_GROUPS] = {};
        for (; row < end; row++) {
            double posteriors[MAX_GROUPS];
            memset(posteriors, 0, spec->group_count * sizeof *posteriors);
            for (size_t state = 0; state < spec->model->states; state++)
                posteriors[spec->state_groups[state]] +=
                    block->posteriors[(row - block->first) * block->stride + state];
            for (size_t group = 0; group < spec->group_count; group++)
                sums[group] += (uint64_t)(FIXED_POINT_ONE * posteriors[group]);
            const size_t sample = find_part(data, data->sample_count, row);
            if (data->sample_rows[sample] == row)
                data->sample_groups[sample] = (uint8_t)find_most_probable_group(spec, posteriors);
        }
        for (size_t group = 0; group < spec->group_count; group++)
            data->posterior_sums[window][group] += sums[group];
    }
}

static void skip_finish(void *, size_t)
{
}

DataSummary *summarize_data(const FigureSpec *spec, const RowStore *store)
{
    DataSummary *data = allocate(1, sizeof *data);
    data->spec = spec;
    data->store = store;
    data->row_count = store_row_count(store);
    const bool is_dense = spec->group_count > 16 || spec->variable_count > 4;
    data->window_count = MIN(data->row_count, is_dense ? MAX_WINDOWS / 2 : MAX_WINDOWS);
    data->sample_count = MIN(data->row_count, MAX_SAMPLES);
    sample_rows(data);
    smooth_store(spec->model, store, add_posteriors, skip_finish, data);
    for (size_t window = 0; window < data->window_count; window++) {
        const uint64_t length = get_window_start(data, window + 1) - get_window_start(data, window);
        for (size_t group = 0; group < spec->group_count; group++) {
            const double sum = (double)data->posterior_sums[window][group] / FIXED_POINT_ONE;
            data->posteriors[window][group] = sum / (double)length;
            data->shares[group] += sum / (double)data->row_count;
        }
    }
    for (size_t i = 0; i < spec->variable_count; i++) {
        summarize_windows(data, &spec->variables[i], &data->variables[i]);
        if (spec->variables[i].type != CELL_SYMBOL)
            compute_histogram(data, &spec->variables[i], &data->variables[i]);
    }
    return data;
}
