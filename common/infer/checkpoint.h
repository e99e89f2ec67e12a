/* Checkpoints: the forward and backward weights between the segments of long sequences.  With them, segments
 * can be smoothed separately, in parallel and in little memory, however slowly the chain mixes. */
#ifndef INFER_CHECKPOINT_H
#define INFER_CHECKPOINT_H

#include "infer/trellis.h"

typedef struct Checkpoints Checkpoints;

/* Sweeps each long sequence of a TAKE_NOTHING plan forward, and also backward unless `backward` is null.
 * Returns null if rows are independent. */
Checkpoints *checkpoints_new(const CompiledModel *forward, const CompiledModel *backward,
                             const RowStore *store, const BatchPlan *plan);
void checkpoints_free(Checkpoints *checkpoints);

/* Sets the `initial_state` and `final_backward` of the trellis's segments.  Each of these is a packed row,
 * followed by the log of the factor by which that row was divided. */
void checkpoints_load(const Checkpoints *checkpoints, Trellis *trellis);

#endif
