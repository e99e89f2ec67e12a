/* Statistics from labeled rows.  The rows of each block are grouped by emitter, and each group is one task.
 * Tasks write to disjoint parts of the statistics, so no per-thread copies are merged. */
#include "train/count.h"

#include "base/cpu.h"
#include "base/thread_pool.h"
#include "model/transitions.h"
#include "table/row_blocks.h"

#include <math.h>

typedef struct {
    Tile tile;
    Scratch numbers, symbols;
} CountWorker;

/* The rows of one emitter in the current block. */
typedef struct {
    uint32_t emitter, first, count;
    double loglik;
    uint64_t failed_row;
} RowGroup;

typedef struct {
    LabeledRows *labeled;
    const Model *model;
    Statistics *statistics;
    CountWorker *workers;

    uint64_t first_row;
    Rows rows;
    Symbol *states;
    uint32_t *sorted_rows;   /* row indexes, ordered by group */
    uint32_t *group_numbers; /* of each emitter: its group's index + 1, or 0 if it has no group */
    RowGroup *groups;
    size_t group_count;

    uint64_t sequence, sequence_end;
    Symbol previous;
} CountContext;

static Rows gather_rows(CountWorker *worker, Rows from, const uint32_t *indexes, size_t count)
{
    const size_t number_width = from.number_width, symbol_width = from.symbol_width;
    double *numbers = scratch_reserve(&worker->numbers, count * number_width + MAX_LANES, sizeof *numbers);
    Symbol *symbols =
        scratch_reserve(&worker->symbols, count * symbol_width + STRING_PADDING, sizeof *symbols);
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < number_width; column++)
            numbers[row * number_width + column] = from.numbers[indexes[row] * number_width + column];
        for (size_t column = 0; column < symbol_width; column++)
            symbols[row * symbol_width + column] = from.symbols[indexes[row] * symbol_width + column];
    }
    return (Rows){count, number_width, symbol_width, numbers, symbols, nullptr};
}

static void count_group(void *context, size_t task, size_t worker_index)
{
    const CountContext *counting = context;
    CountWorker *worker = counting->workers + worker_index;
    RowGroup *group = counting->groups + task;
    const size_t max_rows = tile_choose_row_count(counting->rows.number_width, 1);
    for (size_t done = 0; done < group->count; done += max_rows) {
        const uint32_t *indexes = counting->sorted_rows + group->first + done;
        const size_t count = MIN(max_rows, group->count - done);
        alignas(64) double weights[MAX_TILE_ROWS], scores[MAX_TILE_ROWS];
        tile_load(&worker->tile, gather_rows(worker, counting->rows, indexes, count));
        for (size_t row = 0; row < worker->tile.pitch; row++)
            weights[row] = row < count ? rows_get_weight(counting->rows, indexes[row]) : 0;
        statistics_add(counting->statistics, counting->model, group->emitter, &worker->tile, weights);
        if (!counting->labeled->scores)
            continue;
        model_score(counting->model, group->emitter, &worker->tile, scores);
        for (size_t row = 0; row < count; row++) {
            group->loglik += weights[row] * scores[row];
            if (isinf(scores[row]))
                group->failed_row = MIN(group->failed_row, counting->first_row + indexes[row]);
        }
    }
}

static void group_rows_by_emitter(CountContext *counting)
{
    const uint32_t *emitters = counting->model->pdf_ids;
    counting->group_count = 0;
    for (size_t row = 0; row < counting->rows.count; row++) {
        if (counting->states[row] == NO_SYMBOL)
            continue;
        const uint32_t emitter = emitters[counting->states[row]];
        if (!counting->group_numbers[emitter]) {
            counting->groups[counting->group_count++] =
                (RowGroup){.emitter = emitter, .failed_row = NO_FAILURE};
            counting->group_numbers[emitter] = (uint32_t)counting->group_count;
        }
        counting->groups[counting->group_numbers[emitter] - 1].count++;
    }
    uint32_t end = 0;
    for (RowGroup *group = counting->groups; group < counting->groups + counting->group_count; group++)
        group->first = end += group->count;
    for (size_t row = counting->rows.count; row-- > 0;)
        if (counting->states[row] != NO_SYMBOL) {
            RowGroup *group = counting->groups + counting->group_numbers[emitters[counting->states[row]]] - 1;
            counting->sorted_rows[--group->first] = (uint32_t)row;
        }
}

/* Adds the row's weight to counts[index].  An `index` of `count` or more is an impossible event. */
static void count_event(CountContext *counting, size_t row, double *counts, const double *probabilities,
                        size_t index, size_t count)
{
    if (index < count && probabilities[index] > 0) {
        const double weight = rows_get_weight(counting->rows, row);
        counts[index] += weight;
        if (counting->labeled->scores)
            *counting->statistics->loglik += weight * log(probabilities[index]);
    } else {
        counting->labeled->failed_row = MIN(counting->labeled->failed_row, counting->first_row + row);
    }
}

static void count_transitions(CountContext *counting)
{
    const Model *model = counting->model;
    Statistics *statistics = counting->statistics;
    const bool has_transitions = model_has_transitions(model);
    double rows = 0;
    for (size_t row = 0; row < counting->rows.count; row++) {
        const bool starts = !has_transitions || counting->first_row + row == counting->sequence_end;
        if (starts && has_transitions)
            counting->sequence_end = store_sequence_start(counting->labeled->store, ++counting->sequence);
        if (rows_get_weight(counting->rows, row) == 0)
            counting->states[row] = NO_SYMBOL;
        const Symbol previous = counting->previous, state = counting->previous = counting->states[row];
        if (state == NO_SYMBOL)
            continue;
        rows += rows_get_weight(counting->rows, row);
        if (starts)
            count_event(counting, row, statistics->start, model->start, (State)state, model->states);
        else if (previous != NO_SYMBOL)
            count_event(counting, row, statistics->arcs, model->arcs.probability,
                        arcs_find(&model->arcs, (State)previous, (State)state), model->arcs.count);
        if (model->stop && counting->first_row + row + 1 == counting->sequence_end)
            count_event(counting, row, statistics->stop, model->stop, (State)state, model->states);
    }
    *statistics->rows += rows;
}

static void count_block(CountContext *counting)
{
    LabeledRows *labeled = counting->labeled;
    if (labeled->label)
        labeled->label(labeled->context, counting->first_row, counting->rows, counting->states);
    else
        memset(counting->states, 0, counting->rows.count * sizeof *counting->states);
    count_transitions(counting);
    group_rows_by_emitter(counting);
    pool_run(counting->group_count, count_group, nullptr, counting);
    for (const RowGroup *group = counting->groups; group < counting->groups + counting->group_count;
         group++) {
        *counting->statistics->loglik += group->loglik;
        labeled->failed_row = MIN(labeled->failed_row, group->failed_row);
        counting->group_numbers[group->emitter] = 0;
    }
}

static double count_labels(void *context, const Model *model, Statistics *statistics)
{
    LabeledRows *labeled = context;
    const RowBlocks blocks = row_blocks_partition(labeled->store);
    const size_t workers = pool_worker_count(), max_rows = row_blocks_count_rows(&blocks, 0);
    CountContext counting = {.labeled = labeled,
                             .model = model,
                             .statistics = statistics ? statistics : statistics_new(model),
                             .workers = allocate(workers, sizeof(CountWorker)),
                             .states = allocate(max_rows, sizeof(Symbol)),
                             .sorted_rows = allocate(max_rows, sizeof(uint32_t)),
                             .group_numbers = allocate(model->pdf_count, sizeof(uint32_t)),
                             .groups = allocate(MIN(max_rows, model->pdf_count), sizeof(RowGroup))};
    statistics_clear(counting.statistics);
    labeled->failed_row = NO_FAILURE;
    StoreScratch scratch = {};
    for (size_t block = 0; block < blocks.count; block++, counting.first_row += blocks.rows) {
        counting.rows = row_blocks_read(&blocks, block, &scratch);
        count_block(&counting);
    }
    const double loglik = labeled->failed_row == NO_FAILURE ? *counting.statistics->loglik : -INFINITY;

    store_scratch_free(&scratch);
    for (CountWorker *worker = counting.workers; worker < counting.workers + workers; worker++) {
        tile_free(&worker->tile);
        free(worker->numbers.bytes);
        free(worker->symbols.bytes);
    }
    free(counting.workers);
    free(counting.states);
    free(counting.sorted_rows);
    free(counting.group_numbers);
    free(counting.groups);
    if (!statistics)
        statistics_free(counting.statistics);
    return loglik;
}

void label_from_column(const void *label_states, uint64_t, Rows rows, Symbol *states)
{
    for (size_t row = 0; row < rows.count; row++) {
        const Symbol label = rows.symbols[(row + 1) * rows.symbol_width - 1];
        states[row] = label == NO_SYMBOL ? NO_SYMBOL : ((const Symbol *)label_states)[label];
    }
}

void label_from_array(const void *labels, uint64_t first, Rows rows, Symbol *states)
{
    memcpy(states, (const Symbol *)labels + first, rows.count * sizeof *states);
}

EStep e_step_from_labels(LabeledRows *labeled)
{
    return (EStep){count_labels, labeled};
}

void count_once(Fit *fit, LabeledRows *labeled, const UpdateRules *rules)
{
    Statistics *statistics = statistics_new(fit->model);
    count_labels(labeled, fit->model, statistics);
    reaccumulate_centered(fit->model, e_step_from_labels(labeled), statistics);
    model_update(fit->model, statistics, rules);
    fit_set_occupancy(fit, statistics);
    statistics_free(statistics);
}
