/* Sampling of a state path from the posterior, which turns a model into row labels for the search. */
#ifndef TRAIN_INIT_PATH_SAMPLER_H
#define TRAIN_INIT_PATH_SAMPLER_H

#include "model/model.h"

/* One state for each row of `store`; free() the array. */
Symbol *sample_state_labels(const Model *model, const RowStore *store, Random *random);

#endif
