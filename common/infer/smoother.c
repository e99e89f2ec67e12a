/* The forward-backward pass from checkpoints, for the programs that report posteriors. */
#include "infer/smoother.h"

#include "base/thread_pool.h"
#include "infer/e_step.h"
#include "infer/forward_driver.h"
#include "model/duration_expansion.h"

typedef struct {
    Scratch logs;
    uint64_t failed_row; /* or NO_ROW */
} SmoothWorker;

struct Smoother {
    ForwardDriver driver;
    CompiledModel backward;
    Model *expanded; /* null unless the model has durations */
    bool keeps_logs;
    SmoothWork *work;
    SmoothFinish *finish;
    void *context;
    SmoothWorker *workers;
};

/* Writes the logs of the swept rows to logs[row - first_row].  A forward value includes the row's own
 * emission, and a backward value does not.  `predicted_logs` may be null. */
static void write_logs(const Trellis *trellis, uint64_t first_row, double *logs, double *predicted_logs)
{
    const CompiledModel *const compiled = trellis->compiled;
    const TransitionGraph *const graph = compiled->graph;
    FOR_EACH_SEGMENT (segment, trellis) {
        RescaleReader rescales = trellis_open_rescale_reader(trellis, segment);
        CompensatedSum log_scale = {segment->initial_state ? segment->initial_state[graph->stride] : 0, 0};
        for (size_t row = segment_get_first_swept_row(segment); row <= segment_get_last_row(segment); row++) {
            sum_add(&log_scale, sum_rescale_exponents(&rescales, row) * M_LN2);
            const double predicted_log_scale = sum_get_value(log_scale);
            sum_add(&log_scale, trellis->buffers.offsets[row]);
            if (row < segment->trellis_row)
                continue;
            const size_t index = graph->direction == FORWARD ? row - segment->trellis_row
                                                             : segment_get_last_row(segment) - row;
            double *const out = logs + (segment->first - first_row + index) * graph->stride;
            compiled->kernels->compute_logs(graph, trellis_get_predicted(trellis, row), out);
            if (predicted_logs)
                memcpy(predicted_logs + (out - logs), out, graph->stride * sizeof *out);
            compiled->kernels->compute_logs(graph, trellis_get_emitted(trellis, row), trellis->scratch_row);
            for (size_t state = 0; state < graph->state_count; state++)
                out[state] += graph->direction == FORWARD
                                  ? trellis->scratch_row[state] + sum_get_value(log_scale)
                                  : predicted_log_scale;
            if (graph->direction == BACKWARD && segment->rows_before == 0 &&
                index == compiled->model->design->order) {
                /* The rows before this one are unscored, and share its state. */
                for (size_t cell = 0; cell < index * graph->stride; cell++)
                    (out - index * graph->stride)[cell] = out[cell % graph->stride] - predicted_log_scale +
                                                          trellis->scratch_row[cell % graph->stride] +
                                                          sum_get_value(log_scale);
                break;
            }
        }
    }
}

static double sum_exponentials(const double *logs, const double *addends, size_t count)
{
    double maximum = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        maximum = MAX(maximum, logs[i] + (addends ? addends[i] : 0));
    for (size_t i = 0; maximum > -INFINITY && i < count; i++)
        sum += exp(logs[i] + (addends ? addends[i] : 0) - maximum);
    return maximum + log(sum);
}

/* Turns the forward, backward and predicted logs of substates, `size` doubles apart, into those of their
 * source states, in place.  A state's backward value is the mean of its substates', weighted by their
 * predicted values. */
static void fold_logs(const CompiledModel *compiled, double *logs, size_t size)
{
    const size_t *const first = compiled->model->expansion->first, stride = compiled->graph->stride;
    for (size_t row = 0; row < size / stride; row++)
        for (State state = 0; state < compiled->source->states; state++) {
            const double *const from = logs + row * stride + first[state];
            const size_t count = first[state + 1] - first[state];
            const double forward = sum_exponentials(from, nullptr, count),
                         predicted = sum_exponentials(from + 2 * size, nullptr, count);
            const double backward = predicted > -INFINITY
                                        ? sum_exponentials(from + size, from + 2 * size, count) - predicted
                                        : from[size];
            double *const to = logs + row * compiled->source_stride + state;
            to[0] = forward;
            to[size] = backward;
            to[2 * size] = predicted;
        }
}

static void sweep_backward(const Smoother *smoother, size_t batch, Trellis *trellis)
{
    batch_plan_list_segments(&smoother->driver.plan, smoother->driver.store, batch, &trellis->segments);
    checkpoints_load(smoother->driver.checkpoints, trellis);
    FOR_EACH_SEGMENT (segment, trellis)
        segment->initial_state = segment->final_backward;
    trellis_load(trellis, &smoother->backward, smoother->driver.store);
    trellis_sweep(trellis, trellis->segments.items, trellis->segments.count);
}

/* Drops the segments from the first impossible sequence on, and returns the row that made it impossible. That
 * row can be in a later batch, and then the result is NO_ROW. */
static uint64_t begin_smoothing(Trellis *trellis)
{
    TrellisSegment *const segments = trellis->segments.items;
    const size_t count = trellis->segments.count;
    size_t i = 0;
    while (i < count && trellis_begin_smoothing(trellis, &segments[i], 1))
        i++;
    for (trellis->segments.count = i; i < count; i++)
        if (trellis_score_segment(trellis, &segments[i]) == -INFINITY)
            return trellis_find_impossible_row(trellis, &segments[i]);
    return NO_ROW;
}

static void smooth_batch(void *context, size_t batch, size_t worker)
{
    const Smoother *const smoother = context;
    const ForwardDriver *const driver = &smoother->driver;
    Trellis *const trellis = &driver->trellises[worker];
    const uint64_t first_row = driver->plan.batches[batch].row;
    const size_t stride =
        smoother->expanded ? driver->compiled.source_stride : driver->compiled.graph->stride;
    const size_t size =
        (size_t)(driver->plan.batches[batch + 1].row - first_row) * driver->compiled.graph->stride;
    double *const logs = smoother->keeps_logs
                             ? scratch_reserve(&smoother->workers[worker].logs, 3 * size, sizeof *logs)
                             : nullptr;
    if (logs) {
        sweep_backward(smoother, batch, trellis);
        write_logs(trellis, first_row, logs + size, nullptr);
    }
    forward_driver_start(driver, batch, trellis);
    if (logs)
        write_logs(trellis, first_row, logs, logs + 2 * size);
    if (logs && smoother->expanded)
        fold_logs(&driver->compiled, logs, size);
    smoother->workers[worker].failed_row = begin_smoothing(trellis);
    trellis_smooth(trellis, nullptr);
    for (size_t next = 0, count; next < trellis->segments.count;) {
        const TrellisSegment *const first = trellis_take_adjacent_segments(trellis, &next, &count);
        const double *const log_forward = logs ? logs + (first->first - first_row) * stride : nullptr;
        const double *const posteriors = trellis_get_predicted(trellis, first->trellis_row);
        const SmoothedRows rows = {
            first->first,
            count,
            stride,
            smoother->expanded ? fold_substates(&trellis->emissions, &driver->compiled, posteriors, count)
                               : posteriors,
            log_forward,
            logs ? log_forward + size : nullptr,
            logs ? log_forward + 2 * size : nullptr};
        smoother->work(smoother->context, &rows, worker);
    }
}

static void finish_batch(void *context, size_t, size_t worker)
{
    const Smoother *const smoother = context;
    if (smoother->driver.trellises[worker].segments.count > 0)
        smoother->finish(smoother->context, worker);
    if (smoother->workers[worker].failed_row != NO_ROW)
        die_impossible(smoother->driver.store, smoother->workers[worker].failed_row,
                       smoother->driver.compiled.model);
}

Smoother *smoother_new(const Model *model, const RowStore *store, bool keeps_logs, SmoothWork *work,
                       SmoothFinish *finish, void *context)
{
    Model *const expanded = model_has_durations(model)
                                ? model_expand_durations(model, EXPAND_FOR_SUMS, FULL_DURATION_DEPTH)
                                : nullptr;
    model = expanded ? expanded : model;
    Smoother smoother = {.expanded = expanded,
                         .driver = forward_driver_new(model, store, SUM_PRODUCT, TAKE_NOTHING),
                         .keeps_logs = keeps_logs,
                         .work = work,
                         .finish = finish,
                         .context = context,
                         .workers = allocate(pool_worker_count(), sizeof(SmoothWorker))};
    smoother.driver.warmup_before = 0;
    smoother.backward = compile_model(model, SUM_PRODUCT, BACKWARD);
    return duplicate(&smoother, 1, sizeof smoother);
}

void smoother_free(Smoother *smoother)
{
    for (size_t i = 0; i < smoother->driver.worker_count; i++)
        free(smoother->workers[i].logs.bytes);
    free(smoother->workers);
    forward_driver_free(&smoother->driver);
    compiled_model_free(&smoother->backward);
    model_free(smoother->expanded);
    free(smoother);
}

uint64_t smoother_advance(Smoother *smoother)
{
    ForwardDriver *const driver = &smoother->driver;
    batch_plan_advance(&driver->plan, driver->store);
    driver->checkpoints =
        checkpoints_new(&driver->compiled, &smoother->backward, driver->store, &driver->plan);
    pool_run(driver->plan.count, smooth_batch, finish_batch, smoother);
    checkpoints_free(driver->checkpoints);
    return batch_plan_get_end(&driver->plan).row;
}

void smooth_store(const Model *model, const RowStore *store, SmoothWork *work, SmoothFinish *finish,
                  void *context)
{
    Smoother *const smoother = smoother_new(model, store, false, work, finish, context);
    smoother_advance(smoother);
    smoother_free(smoother);
}
