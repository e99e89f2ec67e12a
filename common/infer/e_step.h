/* The E-step: a model's log-likelihood and expected counts on all the rows of a store.  Results do not depend
 * on the number of threads. */
#ifndef INFER_E_STEP_H
#define INFER_E_STEP_H

#include "model/statistics.h"

/* Buffers, and the warm-up length that the store's sequences were found to need.  A workspace serves any
 * model of the store's columns, on one thread at a time. */
typedef struct EStepWorkspace EStepWorkspace;

EStepWorkspace *e_step_workspace_new(const RowStore *store);
/* Emission statistics will be relative to `reference`, which has the shape of the scored model. */
void e_step_set_reference(EStepWorkspace *workspace, const Model *reference);
void e_step_workspace_free(EStepWorkspace *workspace);

/* Returns the log-likelihood, and fills `statistics` unless that is null.  If the result is -inf, the
 * statistics are undefined and e_step_failed_row() gives the first row of probability 0. */
double run_e_step(EStepWorkspace *workspace, const Model *model, Statistics *statistics);
uint64_t e_step_failed_row(const EStepWorkspace *workspace);

/* Reports a row that has probability 0 given the rows before it, and ends the program. */
[[noreturn]] void die_impossible(const RowStore *store, uint64_t row, const Model *model);

#endif
