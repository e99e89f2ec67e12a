/* Lays out a batch's rows, and schedules the step kernels over up to MAX_RUNS segments at once. */
#include "infer/trellis.h"

#include "math/vector.h"
#include "model/transitions.h"

/* Large buffers grow in steps of this many cells, so that a slightly larger batch does not reallocate. */
enum { CAPACITY_STEP = 4096 };

void trellises_free(Trellis *trellises, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(trellises[i].segments.items);
        emission_workspace_free(&trellises[i].emissions);
        step_table_free(&trellises[i].step_table);
        for (size_t j = 0; j < STORAGE_COUNT; j++)
            free(trellises[i].storage[j].bytes);
    }
    free(trellises);
}

static size_t get_last_swept_row(const TrellisSegment *segment)
{
    return segment_get_last_row(segment) + segment->warmup_after;
}

const TrellisSegment *trellis_take_adjacent_segments(const Trellis *trellis, size_t *next, size_t *row_count)
{
    const TrellisSegment *const segments = trellis->segments.items, *const first = &segments[(*next)++];
    while (*next < trellis->segments.count && segments[*next].warmup_before == 0)
        ++*next;
    *row_count = segment_get_last_row(&segments[*next - 1]) + 1 - first->trellis_row;
    return first;
}

static Rows load_rows(Trellis *trellis, const RowStore *store, uint64_t first, size_t count, size_t row)
{
    const Rows rows = store_rows(store, first, count, &trellis->emissions.fetched);
    emit_rows(&trellis->emissions, trellis->compiled, rows, trellis_get_emitted(trellis, row),
              trellis->buffers.offsets + row);
    return rows;
}

static void reverse_rows(double *rows, size_t count, size_t stride)
{
    for (double *low = rows, *high = rows + (count - 1) * stride; low < high; low += stride, high -= stride)
        for (size_t j = 0; j < stride; j++) {
            const double saved = low[j];
            low[j] = high[j];
            high[j] = saved;
        }
}

static void allocate_rows(Trellis *trellis, const CompiledModel *compiled)
{
    const size_t stride = compiled->graph->stride;
    size_t row_count = trellis->max_segment_length = 0;
    FOR_EACH_SEGMENT (segment, trellis) {
        trellis->max_segment_length = MAX(trellis->max_segment_length, segment->count);
        segment->trellis_row = row_count + segment->warmup_before;
        row_count = get_last_swept_row(segment) + 1;
    }
    trellis->compiled = compiled;
    trellis->row_count = row_count;
    const size_t capacity =
        row_count * stride < CAPACITY_STEP ? row_count : round_up(row_count, MAX(CAPACITY_STEP / stride, 1));
    const size_t row_size = stride * sizeof(double), work_size = WORK_ROWS * compiled->graph->work_stride;
    const size_t saved_size = (1 + 4 * trellis->segments.count) * stride;
    Scratch *const storage = trellis->storage;
    double *const work =
        scratch_reserve(&storage[STORAGE_WORK], work_size + saved_size + capacity, sizeof *work);
    trellis->buffers = (TrellisBuffers){
        .predicted = scratch_reserve(&storage[STORAGE_PREDICTED],
                                     compiled->graph->semiring == SUM_PRODUCT ? capacity : 0, row_size),
        .emitted = scratch_reserve(&storage[STORAGE_EMITTED], capacity, row_size),
        .offsets = work + work_size + saved_size,
        .work = work};
    trellis->scratch_row = work + work_size;
    trellis->boundaries = trellis->scratch_row + stride;
    trellis->rescale_events = scratch_reserve(&storage[STORAGE_RESCALES], capacity, sizeof(RescaleEvent));
}

static void reverse_trellis(Trellis *trellis)
{
    const size_t row_count = trellis->row_count;
    reverse_rows(trellis->buffers.emitted, row_count, trellis->compiled->graph->stride);
    reverse_rows(trellis->buffers.offsets, row_count, 1);
    FOR_EACH_SEGMENT (segment, trellis)
        segment->trellis_row = row_count - 1 - segment_get_last_row(segment);
    /* The step into row r becomes the step into the reversed row r - 1. */
    uint32_t *const steps = trellis->step_table.row_steps;
    for (size_t row = 1; trellis->buffers.row_steps && row < row_count - row; row++) {
        const uint32_t saved = steps[row];
        steps[row] = steps[row_count - row];
        steps[row_count - row] = saved;
    }
}

void trellis_load(Trellis *trellis, const CompiledModel *compiled, const RowStore *store)
{
    StepTable *const step_table = compiled->graph->arc_stride > 0 ? &trellis->step_table : nullptr;
    allocate_rows(trellis, compiled);
    if (step_table)
        step_table_reset(step_table, compiled->model, compiled->graph, trellis->row_count);
    for (size_t next = 0, count; next < trellis->segments.count;) {
        const TrellisSegment *const first = trellis_take_adjacent_segments(trellis, &next, &count);
        count += first->warmup_before + trellis->segments.items[next - 1].warmup_after;
        const Rows rows = load_rows(trellis, store, first->first - first->warmup_before, count,
                                    segment_get_first_swept_row(first));
        if (step_table)
            step_table_add_rows(step_table, rows, segment_get_first_swept_row(first));
    }
    if (step_table) {
        step_table_fill(step_table);
        trellis->buffers.arc_values = step_table->arc_values;
        trellis->buffers.row_steps = step_table->row_steps;
    }
    if (compiled->graph->direction == BACKWARD)
        reverse_trellis(trellis);
}

static double *get_boundary_state(const Trellis *trellis, size_t row)
{
    return trellis->compiled->graph->semiring == MAX_PRODUCT ? trellis_get_emitted(trellis, row)
                                                             : trellis_get_predicted(trellis, row);
}

/* `offset` is 0 for the boundary states, and the stride for the posteriors. */
static void save_boundaries(const Trellis *trellis, const TrellisSegment *segments, size_t count,
                            size_t offset)
{
    const size_t size = trellis->compiled->graph->stride * sizeof(double);
    for (const TrellisSegment *segment = segments; segment < segments + count; segment++) {
        if (segment->warmup_before > 0 && !segment->is_deferred)
            memcpy(trellis_get_boundary(trellis, segment, BOUNDARY_BEFORE) + offset,
                   get_boundary_state(trellis, segment->trellis_row - 1), size);
        if (!segment->ends_sequence && !segment->is_deferred)
            memcpy(trellis_get_boundary(trellis, segment, BOUNDARY_LAST) + offset,
                   get_boundary_state(trellis, segment_get_last_row(segment)), size);
    }
}

static void set_row_weights(Trellis *trellis, size_t row, const double *weights)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    if (graph->semiring == MAX_PRODUCT)
        trellis->compiled->steps->start_viterbi(graph, &trellis->buffers, row, weights);
    else
        memcpy(trellis_get_predicted(trellis, row), weights, graph->stride * sizeof *weights);
}

/* Sets the boundary state of the rows up to the recurrence row, and returns the last of those rows. */
static size_t set_initial_state(Trellis *trellis, TrellisSegment *segment)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const size_t first_row = segment_get_first_swept_row(segment),
                 row = trellis_get_recurrence_row(trellis, segment);
    const uint64_t earlier_rows =
        graph->direction == FORWARD ? segment->rows_before - segment->warmup_before : segment->rows_after;
    segment->rescale_count = 0;
    for (size_t unscored = first_row; unscored < MIN(row, get_last_swept_row(segment) + 1); unscored++) {
        set_row_weights(trellis, unscored, graph->start);
        trellis->buffers.offsets[unscored] = 0;
    }
    if (row > get_last_swept_row(segment))
        return get_last_swept_row(segment);
    if (segment->initial_state && row == first_row) {
        memcpy(get_boundary_state(trellis, row), segment->initial_state, graph->stride * sizeof(double));
    } else if (earlier_rows > graph->order) {
        set_row_weights(trellis, row, graph->ones);
    } else if (graph->arc_stride > 0 && graph->direction == FORWARD &&
               transitions_start_varies(trellis->compiled->model)) {
        step_table_solve_stationary(&trellis->step_table, row, trellis->scratch_row, nullptr, nullptr);
        transition_graph_encode_row(graph, trellis->scratch_row, trellis->scratch_row);
        set_row_weights(trellis, row, trellis->scratch_row);
    } else {
        set_row_weights(trellis, row, graph->start);
    }
    return row;
}

typedef enum { PASS_SWEEP, PASS_SMOOTH, PASS_TRACE_BACK } TrellisPass;

/* A run is a segment that is being stepped from its current row to its target row. */
typedef struct {
    TrellisSegment *segments[MAX_RUNS];
    size_t rows[MAX_RUNS], targets[MAX_RUNS];
    size_t count;
    /* The queue is scanned twice, first for the long segments, so that none of those has to finish alone. */
    TrellisSegment *queue;
    size_t queue_length, queue_position, long_length;
} RunScheduler;

static RunScheduler schedule_runs(const Trellis *trellis, TrellisSegment *segments, size_t count)
{
    const bool all_short = trellis->max_segment_length * 4 * MAX_RUNS < trellis->row_count;
    return (RunScheduler){.queue = segments,
                          .queue_length = count,
                          .queue_position = all_short ? count : 0,
                          .long_length = all_short ? SIZE_MAX : trellis->max_segment_length / 3};
}

static void add_run(RunScheduler *runs, TrellisSegment *segment, size_t row, size_t target)
{
    runs->segments[runs->count] = segment;
    runs->rows[runs->count] = row;
    runs->targets[runs->count] = target;
    runs->count += row != target;
}

/* Moves each run `steps` rows toward its target, and replaces the finished runs from the queue.  Returns the
 * distance to the nearest target, or 0 if no run remains. */
[[gnu::always_inline]] static inline size_t advance_runs(Trellis *trellis, RunScheduler *runs,
                                                         TrellisPass pass, size_t steps)
{
    const size_t previous_count = runs->count;
    runs->count = 0;
    for (size_t i = 0; i < previous_count; i++)
        add_run(runs, runs->segments[i], pass == PASS_SWEEP ? runs->rows[i] + steps : runs->rows[i] - steps,
                runs->targets[i]);
    while (runs->count < get_max_runs(trellis->compiled->graph) &&
           runs->queue_position < 2 * runs->queue_length) {
        const bool takes_long = runs->queue_position < runs->queue_length;
        TrellisSegment *const segment =
            &runs->queue[runs->queue_position++ - (takes_long ? 0 : runs->queue_length)];
        if ((segment->count > runs->long_length) != takes_long || segment->is_deferred)
            continue;
        const size_t recurrence_row = trellis_get_recurrence_row(trellis, segment),
                     last_row = get_last_swept_row(segment);
        if (pass == PASS_SWEEP) {
            add_run(runs, segment, set_initial_state(trellis, segment), last_row);
        } else if (pass == PASS_SMOOTH) {
            add_run(runs, segment, last_row, MIN(recurrence_row, last_row));
        } else {
            const size_t target = MAX(segment->trellis_row - (segment->warmup_before > 0), recurrence_row);
            add_run(runs, segment, MAX(segment->traceback_row, target), target);
        }
    }
    steps = runs->count > 0 ? SIZE_MAX : 0;
    for (size_t i = 0; i < runs->count; i++)
        steps = MIN(steps,
                    pass == PASS_SWEEP ? runs->targets[i] - runs->rows[i] : runs->rows[i] - runs->targets[i]);
    return steps;
}

/* Takes at most `steps` forward steps, rescales the rows reached, and returns the number taken. */
static size_t step_forward(Trellis *trellis, const RunScheduler *runs, size_t steps)
{
    const CompiledModel *const compiled = trellis->compiled;
    steps = compiled->steps->step_forward(compiled->graph, &trellis->buffers, runs->rows, runs->count, steps);
    for (size_t i = 0; i < runs->count; i++) {
        TrellisSegment *const segment = runs->segments[i];
        RescaleEvent *const event =
            &trellis->rescale_events[segment_get_first_swept_row(segment) + segment->rescale_count];
        event->row = runs->rows[i] + steps;
        segment->rescale_count += compiled->kernels->rescale_row(compiled->graph, &trellis->buffers, event);
    }
    return steps;
}

void trellis_sweep(Trellis *trellis, TrellisSegment *segments, size_t count)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    if (graph->is_independent) {
        for (size_t row = 0; graph->semiring == SUM_PRODUCT && row < trellis->row_count; row++)
            memcpy(trellis_get_predicted(trellis, row), graph->ones, graph->stride * sizeof(double));
        return;
    }
    const unsigned mode = subnormals_disable();
    RunScheduler runs = schedule_runs(trellis, segments, count);
    for (size_t steps = 0; (steps = advance_runs(trellis, &runs, PASS_SWEEP, steps)) > 0;)
        if (graph->semiring == MAX_PRODUCT)
            trellis->compiled->steps->step_viterbi(graph, &trellis->buffers, runs.rows, runs.count, steps);
        else
            steps = step_forward(trellis, &runs, steps);
    subnormals_restore(mode);
    save_boundaries(trellis, segments, count, 0);
}

void trellis_sweep_again(Trellis *trellis, const RowStore *store, TrellisSegment *segment,
                         const double *boundary)
{
    if (trellis->compiled->graph->semiring == MAX_PRODUCT &&
        !segment->is_deferred) /* scores replaced `emitted` */
        load_rows(trellis, store, segment->first - 1, segment->count + 1, segment->trellis_row - 1);
    segment->warmup_before = 1;
    segment->initial_state = boundary;
    segment->is_deferred = false;
    trellis_sweep(trellis, segment, 1);
}

RescaleReader trellis_open_rescale_reader(const Trellis *trellis, const TrellisSegment *segment)
{
    const RescaleEvent *const first = trellis->rescale_events + segment_get_first_swept_row(segment);
    return (RescaleReader){first, first + segment->rescale_count};
}

State trellis_find_best_state(const Trellis *trellis, size_t row, const double *final_weights)
{
    const double *const scores = trellis_get_emitted(trellis, row);
    State best = 0;
    for (State state = 1; state < trellis->compiled->graph->state_count; state++)
        best = scores[state] + final_weights[state] > scores[best] + final_weights[best] ? state : best;
    return best;
}

/* The log weight of all paths, or of the best path, at a row, on that row's own scale. */
static double get_log_weight(const Trellis *trellis, size_t row, const double *final_weights)
{
    const CompiledModel *const compiled = trellis->compiled;
    if (compiled->graph->semiring == SUM_PRODUCT)
        return extended_log(compiled->kernels->sum_forward_row(compiled->graph, &trellis->buffers, row,
                                                               final_weights, nullptr));
    const State best = trellis_find_best_state(trellis, row, final_weights);
    return trellis_get_emitted(trellis, row)[best] + final_weights[best];
}

double trellis_score_segment(const Trellis *trellis, const TrellisSegment *segment)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const size_t last_row = segment_get_last_row(segment);
    const double at_end =
        get_log_weight(trellis, last_row, segment->ends_sequence ? graph->stop : graph->ones);
    if (at_end == -INFINITY)
        return at_end;
    RescaleReader rescales = trellis_open_rescale_reader(trellis, segment);
    double at_start = 0;
    if (segment->warmup_before > 0) {
        sum_rescale_exponents(&rescales, segment->trellis_row - 1);
        at_start = get_log_weight(trellis, segment->trellis_row - 1, graph->ones);
    }
    return SIMD_PICK(vector_kernels)->sum(trellis->buffers.offsets + segment->trellis_row, segment->count) +
           (sum_rescale_exponents(&rescales, last_row) * M_LN2 + (at_end - at_start));
}

uint64_t trellis_find_impossible_row(const Trellis *trellis, const TrellisSegment *segment)
{
    size_t index = 0;
    while (index + 1 < segment->count &&
           get_log_weight(trellis, segment->trellis_row + index, trellis->compiled->graph->ones) > -INFINITY)
        index++;
    return segment->first + index - (segment->count == 0);
}

bool trellis_begin_smoothing(Trellis *trellis, const TrellisSegment *segment, double weight)
{
    const RowKernels *const kernels = trellis->compiled->kernels;
    const TransitionGraph *const graph = trellis->compiled->graph;
    if (graph->is_independent)
        return trellis_score_segment(trellis, segment) > -INFINITY;
    if (!trellis->buffers.ratios && graph->matrix)
        trellis->buffers.ratios =
            scratch_reserve(&trellis->storage[STORAGE_RATIOS], trellis->storage[STORAGE_PREDICTED].size, 1);
    const size_t row = get_last_swept_row(segment);
    const double *const backward = segment->final_backward                        ? segment->final_backward
                                   : segment->warmup_after == segment->rows_after ? graph->stop
                                                                                  : graph->ones;
    if (kernels->sum_forward_row(graph, &trellis->buffers, row, backward, trellis->scratch_row).fraction == 0)
        return false;
    kernels->set_posteriors(graph, &trellis->buffers, row, trellis->scratch_row, weight);
    return true;
}

/* Takes a run back through the steps that are sparse or need extended range, and undoes rescaling.  Returns
 * how many plain steps come next. */
static size_t step_back_extended(Trellis *trellis, TrellisSegment *segment, size_t *row, double *flows)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const size_t first_row = trellis_get_recurrence_row(trellis, segment);
    const RescaleEvent *const events = trellis->rescale_events + segment_get_first_swept_row(segment);
    while (*row > first_row) {
        const RescaleEvent *const event =
            segment->rescale_count > 0 ? &events[segment->rescale_count - 1] : nullptr;
        const bool is_rescaled = event && event->row == *row;
        if (graph->matrix && !is_rescaled)
            return *row - (event ? event->row : first_row);
        segment->rescale_count -= is_rescaled;
        if (graph->matrix && !event->is_extended) {
            for (size_t j = 0; j < graph->stride; j++)
                trellis->buffers.ratios[*row * graph->stride + j] *= power_of_two(-event->exponent);
            continue;
        }
        const bool is_counted =
            flows && *row >= segment->trellis_row && *row <= segment_get_last_row(segment);
        const size_t step = graph->arc_stride > 0 ? trellis->buffers.row_steps[*row] : 0;
        const RowKernels *const kernels = trellis->compiled->kernels;
        (is_rescaled && event->is_extended ? kernels->step_backward_extended : kernels->step_backward_sparse)(
            graph, &trellis->buffers, (*row)--, is_counted ? flows + step * graph->flow_count : nullptr);
    }
    return 0;
}

/* A plain step's count is the arc's probability × (predicted × emitted) × the next row's ratio.  Zeroing
 * `emitted` therefore excludes the steps of the warm-ups. */
static void exclude_warmups(Trellis *trellis)
{
    const size_t row_size = trellis->compiled->graph->stride * sizeof(double);
    FOR_EACH_SEGMENT (segment, trellis) {
        if (segment->warmup_before > 1)
            memset(trellis_get_emitted(trellis, segment_get_first_swept_row(segment)), 0,
                   (segment->warmup_before - 1) * row_size);
        if (segment->warmup_after > 0)
            memset(trellis_get_emitted(trellis, segment_get_last_row(segment)), 0,
                   segment->warmup_after * row_size);
    }
}

/* For each step, `flows` holds the counts of the extended steps by slot, and then a zeroed matrix. */
static void accumulate_varying_arcs(Trellis *trellis, double *flows, double *statistics)
{
    const CompiledModel *const compiled = trellis->compiled;
    if (compiled->graph->matrix)
        compiled->kernels->add_step_counts(compiled->graph, &trellis->buffers, trellis->row_count, flows);
    FOR_EACH_SEGMENT (segment, trellis) {
        const size_t row = trellis_get_recurrence_row(trellis, segment);
        if (segment->rows_before == 0 && row <= segment_get_last_row(segment) &&
            transitions_start_varies(compiled->model))
            step_table_solve_stationary(&trellis->step_table, row, trellis->scratch_row,
                                        trellis_get_predicted(trellis, row), flows);
    }
    step_table_accumulate(&trellis->step_table, flows, statistics);
}

static void accumulate_constant_arcs(Trellis *trellis, double *flows, double *counts)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const Arcs *const arcs = &trellis->compiled->model->arcs;
    for (size_t slot = 0; slot < graph->slot_count; slot++)
        if (flows[slot] > 0)
            counts[graph->cell_arcs[slot]] += flows[slot];
    if (!graph->matrix)
        return;
    double *const products = flows + graph->slot_count;
    SIMD_PICK_AT(vector_kernels, graph->level)
        ->add_outer_products(products, trellis->buffers.emitted, trellis->buffers.ratios + graph->stride,
                             trellis->row_count - 1, graph->state_count, graph->stride);
    for (size_t from = 0; from < graph->state_count; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            counts[arc] += arcs->probability[arc] * products[from * graph->stride + arcs->to[arc]];
}

/* Gives the rows before each recurrence row the posteriors of that row. */
static void smooth_unscored_rows(Trellis *trellis)
{
    const CompiledModel *const compiled = trellis->compiled;
    FOR_EACH_SEGMENT (segment, trellis)
        for (size_t row = MIN(trellis_get_recurrence_row(trellis, segment), get_last_swept_row(segment));
             row > segment_get_first_swept_row(segment); row--)
            compiled->kernels->set_posteriors(compiled->graph, &trellis->buffers, row - 1,
                                              trellis_get_predicted(trellis, row), 1);
}

void trellis_smooth(Trellis *trellis, Statistics *statistics)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    if (graph->is_independent) {
        trellis->buffers.predicted = trellis->buffers.emitted;
        return;
    }
    const size_t size =
        ((graph->arc_stride > 0 ? trellis->step_table.step_count : 1) * graph->flow_count + MAX_LANES) *
        sizeof(double);
    double *const flows =
        statistics ? memset(scratch_reserve(&trellis->storage[STORAGE_FLOWS], size, 1), 0, size) : nullptr;
    const unsigned mode = subnormals_disable();
    RunScheduler runs = schedule_runs(trellis, trellis->segments.items, trellis->segments.count);
    for (size_t steps = 0; (steps = advance_runs(trellis, &runs, PASS_SMOOTH, steps)) > 0;) {
        for (size_t i = 0; i < runs.count; i++) {
            const size_t plain_steps = step_back_extended(trellis, runs.segments[i], &runs.rows[i], flows);
            steps = MIN(steps, plain_steps);
        }
        if (steps > 0)
            trellis->compiled->steps->step_backward(graph, &trellis->buffers, runs.rows, runs.count, steps);
    }
    subnormals_restore(mode);
    if (graph->order > 0)
        smooth_unscored_rows(trellis);
    save_boundaries(trellis, trellis->segments.items, trellis->segments.count, graph->stride);
    if (!statistics)
        return;
    exclude_warmups(trellis);
    (graph->arc_stride > 0 ? accumulate_varying_arcs : accumulate_constant_arcs)(trellis, flows,
                                                                                 statistics->arcs);
}

void trellis_trace_back(Trellis *trellis, TrellisSegment *segments, size_t count, State *path)
{
    const CompiledModel *const compiled = trellis->compiled;
    RunScheduler runs = schedule_runs(trellis, segments, count);
    for (size_t steps = 0; (steps = advance_runs(trellis, &runs, PASS_TRACE_BACK, steps)) > 0;)
        compiled->steps->trace_back(compiled->graph, &trellis->buffers, runs.rows, runs.count, steps, path);
    for (const TrellisSegment *segment = segments; compiled->graph->order > 0 && segment < segments + count;
         segment++)
        for (size_t row = MIN(trellis_get_recurrence_row(trellis, segment), segment->traceback_row);
             row > segment_get_first_swept_row(segment); row--)
            path[row - 1] = path[row];
}
