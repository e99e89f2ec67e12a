/* The parametric bootstrap: refits a model to tables that are simulated from that model. */
#ifndef TRAIN_UNCERTAINTY_BOOTSTRAP_H
#define TRAIN_UNCERTAINTY_BOOTSTRAP_H

#include "model/parameters.h"

/* Each simulated table has the sequence lengths, missing cells and inputs of `store`.  A model with stop
 * probabilities determines the lengths itself.  `list` describes `model`.  Returns the refitted values as
 * [list->count][replicate_count], which the caller frees. */
double *run_bootstrap(const Model *model, const UpdateRules *rules, const ParameterList *list,
                      const RowStore *store, size_t replicate_count, uint64_t seed);

#endif
