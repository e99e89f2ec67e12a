/* The search for the global optimum: independent runs of split-and-merge EM, until enough of them agree. */
#ifndef TRAIN_INIT_SEARCH_H
#define TRAIN_INIT_SEARCH_H

#include "train/config.h"

typedef struct {
    Model *model;          /* near the best optimum found; EM on the whole store must finish it */
    size_t iterations;     /* EM steps of the run that found the model */
    size_t run_count;      /* 0 if there was no search */
    size_t agreeing_count; /* runs that reached the optimum of the model, including its own run */
} SearchResult;

/* `effort` scales the budget, for a caller that makes several searches.  Under config->skips_search the
 * result is one initialization, without EM. */
SearchResult search_optimum(const TrainingConfig *config, const RowStore *store, size_t states,
                            double effort);

#endif
