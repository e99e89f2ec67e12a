/* Initializations: k-means, random centers or segments, phases of a period, and splits of one state. */
#include "train/init/first_fit.h"

#include "base/cpu.h"
#include "cluster/kmeans.h"
#include "cluster/subsample.h"
#include "math/sort.h"

#include "train/init/split_merge.h"

enum { MAX_PERIOD_ROWS = 4096 };

/* The observed number columns of `store`, with mean 0 and variance 1. */
static RowStore *standardize_numbers(const Model *pooled, const RowStore *store, size_t width)
{
    StoreScratch scratch = {};
    const Rows rows = store_rows(store, 0, (size_t)store_row_count(store), &scratch);
    double *numbers = allocate(rows.count * width + MAX_LANES, sizeof *numbers);
    for (size_t column = 0, slot = 0; slot < width; column++) {
        if (pooled->columns[column].type == CELL_SYMBOL)
            continue;
        double mean, variance;
        model_get_moments(pooled, 0, column, &mean, &variance);
        const double scale = variance > 0 ? 1 / sqrt(variance) : 1;
        for (size_t row = 0; row < rows.count; row++)
            numbers[row * width + slot] = (rows.numbers[row * rows.number_width + slot] - mean) * scale;
        slot++;
    }
    RowStore *standardized = store_new_in_memory();
    store_append(standardized, (Rows){rows.count, width, 0, numbers, nullptr, rows.weights}, true);
    free(numbers);
    store_scratch_free(&scratch);
    return standardized;
}

/* Labels each row by the nearest of `states` centers: from k-means if `is_optimized`, else from k-means++. */
static Symbol *label_by_clusters(SearchRun *run, const Model *pooled, size_t width, size_t states,
                                 bool is_optimized)
{
    RowStore *numbers = standardize_numbers(pooled, run->store, width);
    Clusters clusters = clusters_new(states, width);
    if (is_optimized)
        kmeans_improve(&clusters, numbers, run->config->skips_search ? 0 : 5, &run->random);
    else
        seed_means(&clusters, numbers, 1, &run->random);
    Symbol *labels = kmeans_label_rows(&clusters, numbers);
    clusters_free(&clusters);
    store_free(numbers);
    return labels;
}

/* Cuts the rows into segments of one random length, and gives each segment a random state. */
static Symbol *label_by_segments(SearchRun *run, size_t states)
{
    const size_t count = (size_t)store_row_count(run->store);
    const double max_length = MAX(1, (double)count / (double)states / 2);
    const size_t length = (size_t)pow(max_length, 0.4 + 0.6 * random_uniform(&run->random));
    Symbol *labels = allocate(count, sizeof *labels);
    for (size_t row = 0; row < count; row++)
        labels[row] = row % length ? labels[row - 1] : (Symbol)random_below(&run->random, states);
    return labels;
}

/* For a left-right model: cuts every sequence at the same fractions of its length, equal or random. */
static Symbol *label_by_position(SearchRun *run, size_t states, bool is_equal)
{
    double *ends = allocate(states, sizeof *ends);
    for (size_t state = 0; state < states; state++)
        ends[state] = is_equal || state + 1 == states ? (double)(state + 1) / (double)states
                                                      : random_uniform(&run->random);
    sort_numbers(ends, states);
    Symbol *labels = allocate((size_t)store_row_count(run->store), sizeof *labels);
    for (uint64_t sequence = 0; sequence < store_sequence_count(run->store); sequence++) {
        const uint64_t first = store_sequence_start(run->store, sequence);
        const uint64_t length = store_sequence_start(run->store, sequence + 1) - first;
        for (uint64_t row = 1, state = 0; row < length; row++)
            labels[first + row] = (Symbol)(state += (double)row + 0.5 > ends[state] * (double)length);
    }
    free(ends);
    return labels;
}

/* Evidence for a period: the between-phase sum of squares of the standardized `values`, less a penalty. */
static double score_period(const double *values, size_t count, size_t period)
{
    double sum = 0, squares = 0, explained = 0;
    for (size_t phase = 0; phase < period; phase++) {
        double phase_sum = 0;
        for (size_t row = phase; row < count; row += period) {
            phase_sum += values[row];
            squares += values[row] * values[row];
        }
        explained += phase_sum * phase_sum / (double)divide_up(count - phase, period);
        sum += phase_sum;
    }
    const double mean_term = sum * sum / (double)count;
    const double statistic = (explained - mean_term) / (squares - mean_term) * (double)count;
    return isfinite(statistic) ? MAX(statistic - 2 * (double)period - 12, 0) : 0;
}

/* If the longest sequence has a period of at most *states rows, labels its rows by their phase and sets
 * *states to the period.  Otherwise returns null.  Local moves rarely find a deterministic cycle. */
static Symbol *label_by_phase(const SearchRun *run, size_t *states)
{
    uint64_t first = 0, length = 0;
    for (uint64_t sequence = 0; sequence < store_sequence_count(run->store); sequence++) {
        const uint64_t start = store_sequence_start(run->store, sequence);
        if (store_sequence_start(run->store, sequence + 1) - start > length)
            length = store_sequence_start(run->store, sequence + 1) - (first = start);
    }
    StoreScratch scratch = {};
    const Rows rows = store_rows(run->store, first, (size_t)MIN(length, MAX_PERIOD_ROWS), &scratch);
    const size_t max_period = MIN(*states, rows.count / 4);
    double *values = allocate(rows.count, sizeof *values), *scores = allocate(max_period + 1, sizeof *scores);
    for (size_t slot = 0; slot < rows.number_width + rows.symbol_width; slot++) {
        for (size_t row = 0; row < rows.count; row++) {
            const double value =
                slot < rows.number_width
                    ? rows.numbers[row * rows.number_width + slot]
                    : sin(rows.symbols[row * rows.symbol_width + slot - rows.number_width] * 2.4);
            values[row] = !isnan(value) ? value : row > 0 ? values[row - 1] : 0;
        }
        for (size_t period = 2; period <= max_period; period++)
            scores[period] += score_period(values, rows.count, period);
    }
    size_t best = 0;
    for (size_t period = 2; period <= max_period; period++)
        best = scores[period] > scores[best] ? period : best;
    const size_t count = (size_t)store_row_count(run->store);
    Symbol *labels = best ? allocate(count, sizeof *labels) : nullptr;
    for (size_t row = 0; labels && row < count; row++)
        labels[row] = row - first < length ? (Symbol)((row - first) % best) : NO_SYMBOL;
    *states = best ? best : *states;
    free(scores);
    free(values);
    store_scratch_free(&scratch);
    return labels;
}

/* Returns the labels of one initialization method, and lowers *states if the rest must come from splits. */
static Symbol *create_labels(SearchRun *run, const Model *pooled, size_t *states, size_t run_index)
{
    size_t width = 0;
    for (size_t column = 0; column < pooled->column_count; column++)
        width += pooled->columns[column].type != CELL_SYMBOL;
    if (run->config->topology == TOPOLOGY_LEFT_RIGHT)
        return label_by_position(run, *states, run_index == 0);
    Symbol *labels = run->config->topology == TOPOLOGY_FULL && (run_index % 4 == 1 || run_index % 4 == 2)
                         ? label_by_phase(run, states)
                         : nullptr;
    if (labels)
        return labels;
    if (width > 0 && run_index % 2 == 0)
        return label_by_clusters(run, pooled, width, *states, run_index == 0);
    if (run_index % 4 == 3 || run->config->skips_search)
        return label_by_segments(run, *states);
    *states = 1;
    return nullptr;
}

Fit create_first_fit(SearchRun *run, const Model *pooled, size_t states, size_t run_index)
{
    size_t label_count = states;
    Symbol *labels = states > 1 ? create_labels(run, pooled, &label_count, run_index) : nullptr;
    Fit fit = estimate_initial_fit(run, pooled, nullptr, label_count, labels);
    grow_by_splitting(run, &fit, states);
    free(labels);
    return fit;
}
