/* One thread's trellis over a batch of segments, and the passes along it. */
#ifndef INFER_TRELLIS_H
#define INFER_TRELLIS_H

#include "infer/batch_plan.h"
#include "infer/emission_workspace.h"
#include "infer/step_table.h"

static constexpr uint64_t NO_ROW = UINT64_MAX;

typedef enum {
    STORAGE_PREDICTED,
    STORAGE_EMITTED,
    STORAGE_RATIOS,
    STORAGE_WORK,
    STORAGE_RESCALES,
    STORAGE_FLOWS,
    STORAGE_CHECKPOINTS,
    STORAGE_COUNT
} TrellisStorage;

/* Start it zeroed. */
typedef struct {
    const CompiledModel *compiled;
    SegmentList segments;
    size_t row_count, max_segment_length;
    TrellisBuffers buffers;
    RescaleEvent *rescale_events; /* a segment's are in order, from the index of its first swept row */
    double *scratch_row;          /* for callers */
    double *boundaries;           /* see trellis_get_boundary() */
    EmissionWorkspace emissions;
    StepTable step_table; /* if the arc values vary by row */
    Scratch storage[STORAGE_COUNT];
} Trellis;

void trellises_free(Trellis *trellises, size_t count);

#define FOR_EACH_SEGMENT(segment, trellis)                    \
    for (TrellisSegment *segment = (trellis)->segments.items; \
         segment < (trellis)->segments.items + (trellis)->segments.count; segment++)

/* The trellis row of the segment's first warm-up row, or else of its first row. */
static inline size_t segment_get_first_swept_row(const TrellisSegment *segment)
{
    return segment->trellis_row - segment->warmup_before;
}

static inline size_t segment_get_last_row(const TrellisSegment *segment)
{
    return segment->trellis_row + segment->count - 1;
}

/* The trellis row at which the segment's recurrence begins, which can be past its last row.  Under an order
 * of N, that is row N of the sequence at the earliest, and the rows before it take the state of that row. */
static inline size_t trellis_get_recurrence_row(const Trellis *trellis, const TrellisSegment *segment)
{
    const size_t order = trellis->compiled->graph->order;
    return segment_get_first_swept_row(segment) + order -
           (size_t)MIN(segment->rows_before - segment->warmup_before, order);
}

static inline double *trellis_get_predicted(const Trellis *trellis, size_t row)
{
    return trellis->buffers.predicted + row * trellis->compiled->graph->stride;
}

static inline double *trellis_get_emitted(const Trellis *trellis, size_t row)
{
    return trellis->buffers.emitted + row * trellis->compiled->graph->stride;
}

/* A row's boundary state is what a sweep needs to continue from that row: its `predicted`, or its Viterbi
 * scores.  Sweeps save the boundary state at the row before a segment and at its last row, where those adjoin
 * another segment.  trellis_smooth() saves the posteriors of the same rows after the boundary states. */
typedef enum { BOUNDARY_BEFORE, BOUNDARY_LAST } BoundarySide;

static inline double *trellis_get_boundary(const Trellis *trellis, const TrellisSegment *segment,
                                           BoundarySide side)
{
    return trellis->boundaries +
           (2 * (size_t)(segment - trellis->segments.items) + side) * 2 * trellis->compiled->graph->stride;
}

/* Assigns trellis rows to the segments, and fills in `emitted`.  A BACKWARD graph reverses the order of the
 * rows, and takes no warm-ups. */
void trellis_load(Trellis *trellis, const CompiledModel *compiled, const RowStore *store);

/* Runs the forward or the Viterbi recurrence, by the graph's semiring, along `count` of the segments. */
void trellis_sweep(Trellis *trellis, TrellisSegment *segments, size_t count);
/* Sweeps one segment from the true boundary state at the row before it. */
void trellis_sweep_again(Trellis *trellis, const RowStore *store, TrellisSegment *segment,
                         const double *boundary);

/* After a sweep: the segment's term in its sequence's log score. */
double trellis_score_segment(const Trellis *trellis, const TrellisSegment *segment);
/* After a sweep that scored -inf: the store's first row that no path reaches, or else the segment's last. */
uint64_t trellis_find_impossible_row(const Trellis *trellis, const TrellisSegment *segment);
/* After a Viterbi sweep: the best state at a row, with `final_weights` added to the scores. */
State trellis_find_best_state(const Trellis *trellis, size_t row, const double *final_weights);

/* Reads the exponents by which a segment's rows were rescaled, in order of rows. */
typedef struct {
    const RescaleEvent *next, *end;
} RescaleReader;

RescaleReader trellis_open_rescale_reader(const Trellis *trellis, const TrellisSegment *segment);

/* The total for the rows up to `row` that were not yet read. */
static inline double sum_rescale_exponents(RescaleReader *reader, size_t row)
{
    double exponent = 0;
    for (; reader->next < reader->end && reader->next->row <= row; reader->next++)
        exponent += reader->next->exponent;
    return exponent;
}

/* After a forward sweep: sets the posteriors of the segment's last swept row, times `weight`.  False if the
 * segment has probability 0. */
bool trellis_begin_smoothing(Trellis *trellis, const TrellisSegment *segment, double weight);
/* Then replaces every segment's `predicted` by posteriors.  Unless `statistics` is null, adds the expected
 * transition counts to it. */
void trellis_smooth(Trellis *trellis, Statistics *statistics);

/* Returns segment *next, and advances *next past the segments that follow it with no warm-up between them.
 * Sets *row_count to the rows of all these segments. */
const TrellisSegment *trellis_take_adjacent_segments(const Trellis *trellis, size_t *next, size_t *row_count);

/* After a Viterbi sweep: for each segment, fills `path` back from its `traceback_row` to the row before the
 * segment, or else to its first row. */
void trellis_trace_back(Trellis *trellis, TrellisSegment *segments, size_t count, State *path);

#endif
