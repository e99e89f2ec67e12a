/* The initialization of each run of the search. */
#ifndef TRAIN_INIT_FIRST_FIT_H
#define TRAIN_INIT_FIRST_FIT_H

#include "train/init/search_run.h"

/* An untrained fit of `states` states with one component each.  `run_index` selects the method, so that runs
 * differ.  `pooled` is the result of fit_pooled_model(). */
Fit create_first_fit(SearchRun *run, const Model *pooled, size_t states, size_t run_index);

#endif
