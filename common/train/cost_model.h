/* Estimates of running time from the size of a problem.  The search and the default tolerances use these
 * estimates instead of a clock, so that their results are reproducible. */
#ifndef TRAIN_COST_MODEL_H
#define TRAIN_COST_MODEL_H

#include "train/config.h"

typedef struct {
    double states, arcs, mixtures;
    double gaussian_columns, other_columns;
    double symbols;       /* in all columns */
    double missing_cells; /* the mean number of missing Gaussian cells in a row */
    bool has_matrices;
} ProblemSize;

ProblemSize get_configured_size(const TrainingConfig *config, size_t states);
ProblemSize get_problem_size(const TrainingConfig *config, const Model *model);

/* The approximate nanoseconds of one EM step on one thread: for the model, and for the two-state local
 * models of all its states together. */
double estimate_step_cost(ProblemSize size, double rows);
double estimate_local_step_cost(ProblemSize size, double rows);

/* A number of rows that suffices to estimate every state roughly. */
size_t get_min_search_rows(ProblemSize size);

#endif
