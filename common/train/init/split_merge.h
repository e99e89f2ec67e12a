/* The moves of the search that change the number of states.  They operate on row labels: a state path is
 * sampled and relabeled, and a new model is estimated from the labels.  The model must have one component
 * per state and no tied states, and the run's store must fit in memory. */
#ifndef TRAIN_INIT_SPLIT_MERGE_H
#define TRAIN_INIT_SPLIT_MERGE_H

#include "train/init/search_run.h"

/* Splits the states of `fit`, with EM between the rounds, until it has `states` states. */
void grow_by_splitting(SearchRun *run, Fit *fit, size_t states);

/* Repeatedly splits some states of run->fit, trains, and merges as many pairs.  Stops when the fit is
 * certain, after `max_failures` consecutive rounds without a gain, or when run->cost exceeds `max_cost`. */
void improve_by_split_merge(SearchRun *run, size_t max_failures, double max_cost);

#endif
