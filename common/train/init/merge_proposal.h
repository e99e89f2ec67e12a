/* The search for pairs of states whose merge loses the least likelihood. */
#ifndef TRAIN_INIT_MERGE_PROPOSAL_H
#define TRAIN_INIT_MERGE_PROPOSAL_H

#include "train/init/local_model.h"

typedef struct {
    State kept, removed; /* `kept` has at least as many rows */
    double loss;         /* the estimated decrease in log-likelihood */
} Merge;

/* Merges of similar states in ascending order of loss, at least one for each state; free() the array. */
Merge *propose_merges(const LabeledPath *path, const Model *model, size_t *count);

#endif
