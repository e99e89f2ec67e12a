/* Runs the forward or Viterbi recurrence over a store's batches in parallel, by speculation and verification.
 *
 * A chain soon forgets its past.  So a segment inside a sequence starts `warmup_before` rows early from equal
 * weights, without waiting for its predecessor.  The speculation is verified if both segments reach the same
 * boundary state at the row between them.  Every pass is therefore exact, however slowly the chain mixes. */
#ifndef INFER_FORWARD_DRIVER_H
#define INFER_FORWARD_DRIVER_H

#include "infer/checkpoint.h"

typedef struct {
    const RowStore *store;
    CompiledModel compiled;
    BatchPlan plan;
    size_t warmup_before,
        warmup_after;         /* with no warm-up, a segment is deferred until its predecessor joins */
    Checkpoints *checkpoints; /* if not null, these replace speculation */
    double *boundary;         /* the boundary state, then the posteriors, at the last row committed */
    Trellis *trellises;
    size_t worker_count;
} ForwardDriver;

/* With TAKE_EVERY_ROW, results are bit for bit those of one sweep from the start, so only MAX_PRODUCT
 * speculates.  With TAKE_WHOLE_SEGMENTS, results are exact to rounding and do not depend on how rows arrive.
 */
ForwardDriver forward_driver_new(const Model *model, const RowStore *store, Semiring semiring,
                                 OpenSequencePolicy policy);
/* Replaces the model, and keeps the buffers.  Returns whether batch_plan_configure() reset the plan. */
bool forward_driver_set_model(ForwardDriver *driver, const Model *model, Semiring semiring,
                              size_t min_batch_rows);
void forward_driver_free(ForwardDriver *driver);

/* In parallel: loads a batch of the plan, and sweeps each segment that is not deferred. */
void forward_driver_start(const ForwardDriver *driver, size_t batch, Trellis *trellis);

/* Whether a swept segment agrees with its predecessor, also in the saved posteriors if `is_smoothed`.  For a
 * batch's first segment, the call must follow the commit of the previous batch. */
bool forward_driver_verify(const ForwardDriver *driver, const Trellis *trellis, const TrellisSegment *segment,
                           bool is_smoothed);
/* In order: makes the segment the predecessor of the next batch. */
void forward_driver_commit(ForwardDriver *driver, const Trellis *trellis, const TrellisSegment *segment);
/* In order: verifies the segment, sweeps it again if that fails, and commits it.  True if it swept again. */
bool forward_driver_join(ForwardDriver *driver, Trellis *trellis, TrellisSegment *segment);

/* The first row that later batches will need, warm-ups included. */
uint64_t forward_driver_get_first_needed_row(const ForwardDriver *driver);

#endif
