/* The search for the best division of one state's rows into two states. */
#ifndef TRAIN_INIT_SPLIT_PROPOSAL_H
#define TRAIN_INIT_SPLIT_PROPOSAL_H

#include "train/init/local_model.h"

/* Returns the estimated gain in log-likelihood from splitting `state`.  Sets in_second[] at the index of each
 * of the state's rows to whether the row belongs to the second of the two new states. */
double propose_split(const LabeledPath *path, State state, Random *random, bool *in_second);

#endif
