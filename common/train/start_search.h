/* The likelihood of one sequence is linear in a free start, so the best start gives one state all the
 * probability. EM keeps the first state that it favors, but the other parameters can adapt to make another
 * state better. */
#ifndef TRAIN_START_SEARCH_H
#define TRAIN_START_SEARCH_H

#include "train/em.h"

/* For a converged fit with a free start on one short sequence: trains again from each other state, and keeps
 * the best fit.  On a long sequence, one row cannot move the other parameters enough to matter. */
void search_start_states(Fit *fit, const RowStore *store, const UpdateRules *rules,
                         const StopCriteria *criteria);

#endif
