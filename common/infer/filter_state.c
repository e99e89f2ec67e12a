/* A filter state is the row count, the trellis's boundary state at the latest row, and that row.  A sweep
 * resumes with that row as its one warm-up row, as the forward driver does between batches. */
#include "infer/filter_state.h"

#include "infer/trellis.h"

enum { MAX_SWEEP_CELLS = 16 << 10, STORE_BYTES = 64 << 20 };

struct ResumableFilter {
    CompiledModel compiled;
    RowStore *store;
    Trellis *trellis;
    Scratch row, work;
};

void pack_row(Rows rows, size_t row, double *packed)
{
    for (size_t i = 0; i < rows.number_width; i++)
        *packed++ = rows.numbers[row * rows.number_width + i];
    for (size_t i = 0; i < rows.symbol_width; i++)
        *packed++ = rows.symbols[row * rows.symbol_width + i];
}

void erase_packed_observations(const Model *model, double *packed)
{
    double *symbols = packed + model->number_width;
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        if (column->type == CELL_SYMBOL)
            *symbols++ = NO_SYMBOL;
        else
            *packed++ = NAN;
}

bool is_valid_packed_row(const Model *model, const double *packed)
{
    const double *symbols = packed + model->number_width;
    bool is_valid = true;
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        if (column->type == CELL_SYMBOL) {
            is_valid &= *symbols >= NO_SYMBOL && *symbols <= (double)symbol_table_count(column->symbols);
            symbols++;
        } else {
            is_valid &= column->type == CELL_LOG || !isinf(*packed);
            packed++;
        }
    return is_valid;
}

Rows unpack_rows(const Model *model, const double *packed, size_t count, Scratch *scratch)
{
    double *numbers =
        scratch_reserve(scratch, count * get_packed_row_size(model) + MAX_LANES, sizeof(double));
    Symbol *symbols = (Symbol *)(numbers + count * model->number_width + MAX_LANES);
    const Rows rows = {count, model->number_width, model->symbol_width, numbers, symbols, nullptr};
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < model->number_width; i++)
            *numbers++ = *packed++;
        for (size_t i = 0; i < model->symbol_width; i++)
            *symbols++ = (Symbol)*packed++;
    }
    return rows;
}

ResumableFilter *resumable_filter_new(const Model *model)
{
    ResumableFilter *const filter = allocate(1, sizeof *filter);
    filter->store = store_new(STORE_BYTES);
    filter->trellis = allocate(1, sizeof *filter->trellis);
    resumable_filter_set_model(filter, model);
    return filter;
}

void resumable_filter_set_model(ResumableFilter *filter, const Model *model)
{
    compiled_model_free(&filter->compiled);
    filter->compiled = compile_model(model, SUM_PRODUCT, FORWARD);
}

void resumable_filter_free(ResumableFilter *filter)
{
    compiled_model_free(&filter->compiled);
    store_free(filter->store);
    trellises_free(filter->trellis, 1);
    free(filter->row.bytes);
    free(filter->work.bytes);
    free(filter);
}

size_t filter_state_get_size(const ResumableFilter *filter)
{
    return 1 + filter->compiled.graph->state_count + get_packed_row_size(filter->compiled.model);
}

bool filter_state_is_valid(const ResumableFilter *filter, const double *state)
{
    const size_t state_count = filter->compiled.graph->state_count;
    bool is_valid = state[0] >= 0 && state[0] < 0x1p60;
    for (size_t i = 1; i <= state_count; i++)
        is_valid &= isfinite(state[i]);
    return is_valid && is_valid_packed_row(filter->compiled.model, state + 1 + state_count);
}

/* Returns the number of rows before the first one of probability 0, and advances `state` only if that is all.
 */
static size_t sweep_rows(ResumableFilter *filter, double *state, Rows rows, double *results)
{
    const Model *const model = filter->compiled.model;
    const TransitionGraph *const graph = filter->compiled.graph;
    const RowKernels *const kernels = filter->compiled.kernels;
    Trellis *const trellis = filter->trellis;
    double *const boundary = scratch_reserve(&filter->work, 2 * graph->stride, sizeof(double));
    double *const probabilities = boundary + graph->stride, *const latest_row =
                                                                state + 1 + graph->state_count;
    const bool resumes = state[0] != 0;
    memcpy(boundary, state + 1, graph->state_count * sizeof *boundary);
    store_release(filter->store, store_row_count(filter->store));
    if (resumes)
        store_append(filter->store, unpack_rows(model, latest_row, 1, &filter->row), true);
    store_append(filter->store, rows, !resumes);
    TrellisSegment *const segment = segment_list_assign(
        &trellis->segments, (TrellisSegment){.sequence = store_sequence_count(filter->store) - 1,
                                             .first = store_row_count(filter->store) - rows.count,
                                             .count = rows.count,
                                             .rows_before = (uint64_t)state[0],
                                             .warmup_before = resumes,
                                             .initial_state = resumes ? boundary : nullptr});
    trellis_load(trellis, &filter->compiled, filter->store);
    trellis_sweep(trellis, segment, 1);

    RescaleReader rescale_events = trellis_open_rescale_reader(trellis, segment);
    ExtendedFloat previous = resumes
                                 ? kernels->sum_forward_row(graph, &trellis->buffers, 0, graph->ones, nullptr)
                                 : (ExtendedFloat){1, 0};
    for (size_t i = 0, row = segment->trellis_row; i < rows.count; i++, row++, results += model->states + 1) {
        const ExtendedFloat total =
            kernels->sum_forward_row(graph, &trellis->buffers, row, graph->ones, probabilities);
        if (total.fraction == 0)
            return i;
        const ExtendedFloat ratio = {total.fraction / previous.fraction,
                                     total.exponent - previous.exponent +
                                         sum_rescale_exponents(&rescale_events, row)};
        memcpy(results, probabilities, model->states * sizeof *results);
        results[model->states] = trellis->buffers.offsets[row] + extended_log(ratio);
        previous = graph->is_independent ? previous : total;
    }
    if (!graph->is_independent) {
        state[0] += (double)rows.count;
        memcpy(state + 1, trellis_get_boundary(trellis, segment, BOUNDARY_LAST),
               graph->state_count * sizeof *state);
        pack_row(rows, rows.count - 1, latest_row);
    }
    return rows.count;
}

/* If even a missing row is impossible, no state can continue, so the sequence restarts. */
static void skip_impossible_row(ResumableFilter *filter, double *state, Rows rows, double *results)
{
    const Model *const model = filter->compiled.model;
    double *const packed = allocate(get_packed_row_size(model), sizeof *packed);
    Scratch scratch = {};
    pack_row(rows, 0, packed);
    erase_packed_observations(model, packed);
    const Rows missing = unpack_rows(model, packed, 1, &scratch);
    if (sweep_rows(filter, state, missing, results) == 0) {
        state[0] = 0;
        sweep_rows(filter, state, missing, results);
    }
    results[model->states] = -INFINITY;
    free(packed);
    free(scratch.bytes);
}

/* Sweeps are short after an impossible row and then double, so that repeated sweeps take linear time. */
void filter_state_advance(ResumableFilter *filter, double *state, Rows rows, double *results)
{
    const size_t width = filter->compiled.model->states + 1;
    const size_t max_length = MAX_SWEEP_CELLS / filter->compiled.graph->stride + 1;
    for (size_t first = 0, length = max_length; first < rows.count;) {
        const size_t count = MIN(length, rows.count - first);
        const size_t possible =
            sweep_rows(filter, state, rows_slice(rows, first, count), results + first * width);
        if (possible == 0)
            skip_impossible_row(filter, state, rows_slice(rows, first, 1), results + first * width);
        first += possible == count ? count : possible == 0;
        length = possible == count ? MIN(2 * length, max_length) : MAX(possible, 1);
    }
}
