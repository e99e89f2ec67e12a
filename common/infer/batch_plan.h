/* Divides a store's sequences into segments, and groups those into batches, the tasks of the thread pool. The
 * division depends only on the data and the model, so results do not depend on the number of threads. */
#ifndef INFER_BATCH_PLAN_H
#define INFER_BATCH_PLAN_H

#include "infer/transition_graph.h"

typedef struct {
    uint64_t sequence, row;
} RowPosition;

/* A whole sequence, or consecutive rows of a long one. */
typedef struct {
    uint64_t sequence, first;
    size_t count;
    uint64_t rows_before, rows_after; /* in its sequence, as far as that has arrived */
    bool ends_sequence;

    /* The rest is for the trellis. */
    bool is_deferred;                   /* not swept until its initial state is known */
    size_t warmup_before, warmup_after; /* neighboring rows that are swept with it */
    const double *initial_state; /* the boundary state at its first warm-up row; null if unknown or `start` */
    const double *final_backward; /* the backward weights at its last row; null if unknown or `stop` */
    size_t trellis_row;           /* of `first` */
    size_t rescale_count;
    double score;         /* its term in the sequence's log score, for the passes that keep that */
    size_t traceback_row; /* the latest trellis row whose state on the best path is known, or 0 */
} TrellisSegment;

typedef struct {
    TrellisSegment *items;
    size_t count, capacity;
} SegmentList;

/* Which rows of a sequence that has not ended go into a plan. */
typedef enum { TAKE_NOTHING, TAKE_WHOLE_SEGMENTS, TAKE_EVERY_ROW } OpenSequencePolicy;

/* Start it zeroed, and free() its batches. */
typedef struct {
    size_t segment_length;
    size_t min_rows, min_segments; /* of a batch */
    OpenSequencePolicy policy;
    RowPosition *batches; /* where each starts, and then where the next plan starts */
    size_t count, capacity;
} BatchPlan;

/* Chooses sizes that suit the graph, with at least `min_rows` in a batch.  If they differ from the plan's,
 * resets the plan to the start of the store and returns true. */
bool batch_plan_configure(BatchPlan *plan, const TransitionGraph *graph, size_t min_rows);

/* Replaces the batches by those of the rows that no earlier call took.  With TAKE_EVERY_ROW, a sequence may
 * end with a segment of no rows. */
void batch_plan_advance(BatchPlan *plan, const RowStore *store);

static inline RowPosition batch_plan_get_end(const BatchPlan *plan)
{
    return plan->batches[plan->count];
}

void batch_plan_list_segments(const BatchPlan *plan, const RowStore *store, size_t batch,
                              SegmentList *segments);
/* Makes `segment` the only item of the list, and returns that item. */
TrellisSegment *segment_list_assign(SegmentList *segments, TrellisSegment segment);

#endif
