/* One independent run of the search: its current fit, and the operations that all moves share. */
#ifndef TRAIN_INIT_SEARCH_RUN_H
#define TRAIN_INIT_SEARCH_RUN_H

#include "train/config.h"
#include "train/count.h"

typedef struct {
    const TrainingConfig *config;
    const RowStore *store;
    EStepWorkspace *workspace; /* of `store` */
    Random random;
    Fit fit;
    double score;      /* the regularized log-likelihood of `fit` */
    bool is_certain;   /* every split gains far less than any merge loses */
    bool is_supported; /* every merge loses far more than sampling noise explains */
    double cost;       /* of the work so far, in estimated nanoseconds */
    size_t iterations; /* EM steps so far */
} SearchRun;

typedef enum { PRECISION_COARSE, PRECISION_MEDIUM, PRECISION_FINE } Precision;

/* Runs EM on `fit`, and adds the work to the run's totals. */
void search_run_train(SearchRun *run, Fit *fit, Precision precision);

/* Trains `fit`, and makes it the run's fit if it scores higher or the run has none; else frees it.
 * Returns whether it is a different and better optimum. */
bool search_run_offer(SearchRun *run, Fit fit);

/* Converts run->fit, which has constant transitions, to config->transitions, and trains it again. */
void search_run_configure_transitions(SearchRun *run);

/* Scores that differ by less than this belong to the same optimum.  The bound covers incomplete convergence,
 * and variants that differ only in rare transitions or symbols. */
double get_score_tolerance(const SearchRun *run);

/* A fit whose state i starts as state sources[i] of `model` and is then estimated from the labeled rows.
 * Null `sources` or `labels` mean state 0 throughout. */
Fit estimate_initial_fit(const SearchRun *run, const Model *model, const State *sources, size_t states,
                         const Symbol *labels);

#endif
