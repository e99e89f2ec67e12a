/* Traces each segment's surviving paths back in parallel, and appends the results to one traceback buffer. */
#include "infer/viterbi_decoder.h"

#include "base/thread_pool.h"
#include "infer/e_step.h"
#include "infer/forward_driver.h"
#include "infer/traceback_buffer.h"

enum {
    BACKPOINTERS_PER_LOOKUP = 8, /* that a sparse graph computes together in the time of one computed alone */
    MIN_RESTART_ROWS = 16
};

/* The result of tracing one segment back. */
typedef struct {
    bool is_impossible;
    bool has_merged;    /* whether the surviving paths meet, in the segment or at the row before it */
    size_t known_count; /* its rows up to that point */
} SegmentTrace;

typedef struct {
    Trellis *trellis;
    Scratch storage, backpointer_storage;
    SegmentTrace *traces;
    State *path; /* for each trellis row */
    State *survivors, *predecessors;
    bool *is_listed;
    State *backpointers; /* [trellis row][state]; one that no surviving path uses may hold any state */
} DecodeWorker;

struct ViterbiDecoder {
    ForwardDriver driver;
    long lag;
    TracebackBuffer *traceback;
    DecodeWorker *workers; /* one for each of the driver's, and one for restarts */
    uint64_t failed_row;   /* or NO_ROW */
    bool is_constrained;   /* whether the lag has excluded paths of the current sequence */
};

ViterbiDecoder *viterbi_decoder_new(const Model *model, const RowStore *store, long lag)
{
    const size_t count = pool_worker_count();
    const ViterbiDecoder decoder = {.driver = forward_driver_new(model, store, MAX_PRODUCT, TAKE_EVERY_ROW),
                                    .lag = model_has_transitions(model) ? lag : UNSET,
                                    .traceback = traceback_new(model, store),
                                    .workers = allocate(count + 1, sizeof(DecodeWorker)),
                                    .failed_row = NO_ROW};
    for (size_t i = 0; i <= count; i++)
        decoder.workers[i].trellis = i < count ? &decoder.driver.trellises[i] : allocate(1, sizeof(Trellis));
    return duplicate(&decoder, 1, sizeof decoder);
}

void viterbi_decoder_free(ViterbiDecoder *decoder)
{
    for (size_t i = 0; i <= decoder->driver.worker_count; i++) {
        free(decoder->workers[i].storage.bytes);
        free(decoder->workers[i].backpointer_storage.bytes);
    }
    trellises_free(decoder->workers[decoder->driver.worker_count].trellis, 1);
    free(decoder->workers);
    traceback_free(decoder->traceback);
    forward_driver_free(&decoder->driver);
    free(decoder);
}

/* Lists the states that a path can be in at a row.  If the row ends its sequence, that is the best state. */
static size_t list_survivors(const Trellis *trellis, size_t row, bool ends_sequence, State *survivors)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const double *const scores = trellis_get_emitted(trellis, row);
    if (ends_sequence) {
        survivors[0] = trellis_find_best_state(trellis, row, graph->stop);
        return scores[survivors[0]] + graph->stop[survivors[0]] > -INFINITY;
    }
    size_t count = 0;
    for (State state = 0; state < graph->state_count; state++) {
        survivors[count] = state;
        count += scores[state] > -INFINITY;
    }
    return count;
}

/* Replaces the worker's `count` survivors by their distinct predecessors, and returns how many those are. */
static size_t step_survivors_back(DecodeWorker *worker, const State *backpointers, size_t count)
{
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        const State predecessor = worker->predecessors[distinct] = backpointers[worker->survivors[i]];
        distinct += !worker->is_listed[predecessor];
        worker->is_listed[predecessor] = true;
    }
    for (size_t i = 0; i < distinct; i++)
        worker->is_listed[worker->survivors[i] = worker->predecessors[i]] = false;
    return distinct;
}

/* Follows the surviving paths back until they merge.  With a lag, or if the paths of a sparse graph merge so
 * slowly that it is faster, computes every backpointer of the remaining rows instead. */
static SegmentTrace trace_survivors(DecodeWorker *worker, TrellisSegment *segment, bool computes_all)
{
    const Trellis *const trellis = worker->trellis;
    const TransitionGraph *const graph = trellis->compiled->graph;
    size_t count =
        list_survivors(trellis, segment_get_last_row(segment), segment->ends_sequence, worker->survivors);
    size_t remaining = segment->count;
    for (; count > 0 && remaining > 0 && (computes_all || count > 1); remaining--) {
        const size_t row = segment->trellis_row + remaining - 1, previous_count = count;
        State *const backpointers = worker->backpointers + row * graph->state_count;
        if (row <= trellis_get_recurrence_row(trellis, segment)) {
            for (State state = 0; graph->order > 0 && state < graph->state_count; state++)
                backpointers[state] = state;
            continue;
        }
        trellis->compiled->steps->find_backpointers(
            graph, &trellis->buffers, row, computes_all ? nullptr : worker->survivors, count, backpointers);
        if (computes_all)
            continue;
        count = step_survivors_back(worker, backpointers, count);
        const size_t rows_to_merge = MIN(remaining - 1, count / (previous_count - count + 1));
        computes_all = !graph->matrix && count > 1 &&
                       count * rows_to_merge * BACKPOINTERS_PER_LOOKUP > (remaining - 1) * graph->state_count;
    }
    const bool has_merged = !computes_all && count == 1;
    segment->traceback_row = has_merged ? segment->trellis_row + remaining - 1 : 0;
    if (has_merged)
        worker->path[segment->traceback_row] = worker->survivors[0];
    return (SegmentTrace){count == 0, has_merged, remaining};
}

static void trace_segments(const ViterbiDecoder *decoder, DecodeWorker *worker, size_t first, size_t count)
{
    Trellis *const trellis = worker->trellis;
    const bool is_independent = trellis->compiled->graph->is_independent;
    for (size_t i = first; i < first + count; i++) {
        TrellisSegment *const segment = &trellis->segments.items[i];
        worker->traces[i] = is_independent || segment->is_deferred
                                ? (SegmentTrace){.known_count = segment->count}
                                : trace_survivors(worker, segment, decoder->lag != UNSET);
        for (size_t row = segment->trellis_row; is_independent && row < segment->trellis_row + segment->count;
             row++)
            worker->traces[i].is_impossible |= list_survivors(trellis, row, true, &worker->path[row]) == 0;
    }
    if (!is_independent)
        trellis_trace_back(trellis, trellis->segments.items + first, count, worker->path);
}

static void trace_batch(const ViterbiDecoder *decoder, DecodeWorker *worker)
{
    const size_t count = worker->trellis->segments.count, row_count = worker->trellis->row_count;
    const size_t state_count = decoder->driver.compiled.graph->state_count;
    worker->traces = scratch_reserve(
        &worker->storage,
        count * sizeof(SegmentTrace) + (row_count + 2 * state_count) * sizeof(State) + state_count, 1);
    worker->path = (State *)(worker->traces + count);
    worker->survivors = worker->path + row_count;
    worker->predecessors = worker->survivors + state_count;
    worker->is_listed = memset(worker->predecessors + state_count, 0, state_count);
    worker->backpointers =
        scratch_reserve(&worker->backpointer_storage, row_count * state_count, sizeof(State));
    trace_segments(decoder, worker, 0, count);
}

static void decode_batch(void *context, size_t batch, size_t worker)
{
    const ViterbiDecoder *const decoder = context;
    forward_driver_start(&decoder->driver, batch, decoder->workers[worker].trellis);
    trace_batch(decoder, &decoder->workers[worker]);
}

/* Appends a traced segment to the traceback buffer.  False if a decision conflicted with a forced state. */
static bool append_segment(ViterbiDecoder *decoder, DecodeWorker *worker, size_t index)
{
    const Trellis *const trellis = worker->trellis;
    const TransitionGraph *const graph = trellis->compiled->graph;
    TrellisSegment *const segment = &trellis->segments.items[index];
    const SegmentTrace *const trace = &worker->traces[index];
    TracebackBuffer *const traceback = decoder->traceback;
    if (trace->is_impossible) { /* the rows before the impossible one are decoded as an unfinished sequence */
        decoder->failed_row = trellis_find_impossible_row(trellis, segment);
        if (graph->is_independent ||
            list_survivors(trellis, segment_get_last_row(segment), false, worker->survivors) == 0)
            segment->count = (size_t)(decoder->failed_row - segment->first);
        if (segment->count == 0)
            return true;
        segment->ends_sequence = false;
        trace_segments(decoder, worker, index, 1);
    }
    if (trace->has_merged && segment->rows_before > 0)
        traceback_resolve(traceback, segment->first - 1, worker->path[segment->trellis_row - 1]);
    traceback_add_path(traceback, worker->path + segment->trellis_row, trace->known_count);
    traceback_add_backpointers(
        traceback, worker->backpointers + (segment->trellis_row + trace->known_count) * graph->state_count,
        segment->count - trace->known_count);
    for (size_t i = 0; decoder->lag != UNSET && i < segment->count; i++) {
        const State best = trellis_find_best_state(trellis, segment->trellis_row + i, graph->ones);
        if (!traceback_force(traceback, segment->first + i, best, (uint64_t)decoder->lag))
            return false;
        if (traceback->decided + segment->rows_before <=
            segment->first + graph->order) /* an unscored row constrains no path */
            traceback->forced_state = NO_STATE;
    }
    return traceback->decided == traceback->end ||
           traceback_resolve_merged(traceback, worker->survivors,
                                    list_survivors(trellis, segment_get_last_row(segment),
                                                   segment->ends_sequence, worker->survivors));
}

/* Decodes the undecided rows up to the end of `segment` again, from the forced state alone.  The sweeps start
 * short and double in length, which bounds the work that a further conflict discards. */
static void restart_from_forced_state(ViterbiDecoder *decoder, Trellis *trellis,
                                      const TrellisSegment *segment)
{
    ForwardDriver *const driver = &decoder->driver;
    DecodeWorker *const worker = &decoder->workers[driver->worker_count];
    const TracebackBuffer *const traceback = decoder->traceback;
    const size_t stride = driver->compiled.graph->stride;
    const uint64_t end = segment->first + segment->count,
                   sequence_start = segment->first - segment->rows_before;
    decoder->is_constrained = true;
    for (size_t length = 0; traceback->end < MIN(end, decoder->failed_row);) {
        for (size_t state = 0; length == 0 && state < stride; state++)
            driver->boundary[state] = state == traceback->forced_state ? 0 : -INFINITY;
        length = MIN(MAX(2 * length, MIN_RESTART_ROWS), driver->plan.segment_length);
        TrellisSegment *const part = segment_list_assign(
            &worker->trellis->segments,
            (TrellisSegment){.first = traceback->end,
                             .count = (size_t)MIN(end - traceback->end, length),
                             .rows_before = traceback->end - sequence_start,
                             .ends_sequence = segment->ends_sequence && end - traceback->end <= length,
                             .warmup_before = 1,
                             .initial_state = driver->boundary});
        trellis_load(worker->trellis, &driver->compiled, driver->store);
        trellis_sweep(worker->trellis, part, 1);
        forward_driver_commit(driver, worker->trellis, part);
        trace_batch(decoder, worker);
        const uint64_t failed_row = decoder->failed_row;
        if (!append_segment(decoder, worker, 0)) {
            decoder->failed_row = failed_row;
            length = 0;
        }
    }
    memcpy(trellis_get_boundary(trellis, segment, BOUNDARY_LAST), driver->boundary, stride * sizeof(double));
}

static void join_batch(void *context, size_t, size_t worker_index)
{
    ViterbiDecoder *const decoder = context;
    DecodeWorker *const worker = &decoder->workers[worker_index];
    TracebackBuffer *const traceback = decoder->traceback;
    for (size_t i = 0; i < worker->trellis->segments.count && decoder->failed_row == NO_ROW; i++) {
        TrellisSegment *const segment = &worker->trellis->segments.items[i];
        const TrellisSegment original = *segment;
        if (forward_driver_join(&decoder->driver, worker->trellis, segment))
            trace_segments(decoder, worker, i, 1);
        if (!append_segment(decoder, worker, i)) {
            *segment = original;
            decoder->failed_row = NO_ROW;
            restart_from_forced_state(decoder, worker->trellis, segment);
        }
        if (!segment->ends_sequence || decoder->failed_row != NO_ROW)
            continue;
        /* A lag of 0 forces the last row before the sequence is known to end there. */
        decoder->is_constrained = traceback->forced_state != NO_STATE &&
                                  decoder->driver.compiled.graph->stop[traceback->forced_state] == -INFINITY;
        decoder->failed_row = decoder->is_constrained ? traceback->end - 1 : NO_ROW;
        traceback->forced_state = NO_STATE;
    }
}

uint64_t viterbi_decoder_advance(ViterbiDecoder *decoder)
{
    batch_plan_advance(&decoder->driver.plan, decoder->driver.store);
    pool_run(decoder->driver.plan.count, decode_batch, join_batch, decoder);
    return decoder->traceback->decided;
}

const State *viterbi_decoder_get_path(const ViterbiDecoder *decoder, uint64_t first, size_t count,
                                      Scratch *scratch)
{
    return spill_view(decoder->traceback->path, first * sizeof(State), count * sizeof(State), scratch);
}

uint64_t viterbi_decoder_release(ViterbiDecoder *decoder)
{
    const ForwardDriver *const driver = &decoder->driver;
    const TracebackBuffer *const traceback = decoder->traceback;
    if (decoder->failed_row != NO_ROW && decoder->is_constrained)
        die_at(store_locate_row(driver->store, decoder->failed_row),
               "every path from the states that --lag %ld has already written has probability 0 at this row; "
               "raise "
               "--lag, or drop it",
               decoder->lag);
    if (decoder->failed_row != NO_ROW)
        die_impossible(driver->store, decoder->failed_row, driver->compiled.model);
    spill_release(traceback->path, traceback->decided * sizeof(State));
    return MIN(forward_driver_get_first_needed_row(driver),
               traceback->decided - (traceback->forced_state != NO_STATE));
}
