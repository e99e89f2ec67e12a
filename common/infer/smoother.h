/* Smoothing: each row's state probabilities, given the whole of its sequence. */
#ifndef INFER_SMOOTHER_H
#define INFER_SMOOTHER_H

#include "model/model.h"

/* Consecutive rows.  Each has `stride` doubles in each array: one for each state, and then padding. */
typedef struct {
    uint64_t first;
    size_t count, stride;
    const double *posteriors;
    /* Null unless `keeps_logs`.  `log_predicted` excludes the row's own emission, and has an arbitrary
     * offset. */
    const double *log_forward, *log_backward, *log_predicted;
} SmoothedRows;

typedef void SmoothWork(void *context, const SmoothedRows *rows, size_t worker);
typedef void SmoothFinish(void *context, size_t worker);

/* Passes rows to `work`, in parallel.  After one or more such calls a worker calls `finish`; the `finish`
 * calls come one at a time and in order of rows.  A sequence of probability 0 is a fatal error. */
typedef struct Smoother Smoother;

/* `keeps_logs` requires a model with transitions. */
Smoother *smoother_new(const Model *model, const RowStore *store, bool keeps_logs, SmoothWork *work,
                       SmoothFinish *finish, void *context);
void smoother_free(Smoother *smoother);
/* Smooths the sequences that have ended since the last call, and returns the row after them. */
uint64_t smoother_advance(Smoother *smoother);

/* Smooths all the sequences of a complete store. */
void smooth_store(const Model *model, const RowStore *store, SmoothWork *work, SmoothFinish *finish,
                  void *context);

#endif
