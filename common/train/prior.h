/* A model as a prior: the statistics that rows drawn from it would have, if their states were known.  Adding
 * them to the statistics of real rows makes the M-step a maximum a posteriori estimate. */
#ifndef TRAIN_PRIOR_H
#define TRAIN_PRIOR_H

#include "model/statistics.h"

typedef struct Prior Prior;

/* Whether rows can be drawn without other columns.  A prior also requires that the model has no lags. */
bool model_is_generative(const Model *model);
bool model_supports_prior(const Model *model);

/* Counts the model as `rows` rows, divided by the stationary distribution, but at least `min_state_rows` in
 * each state. */
Prior *prior_new(const Model *model, double rows, double min_state_rows);
void prior_free(Prior *prior);

/* Returns the log-likelihood of the prior's rows under a model of the same shape.  Adds their statistics
 * unless `statistics` is null; the row count and the log-likelihood in `statistics` do not change. */
double prior_accumulate(Prior *prior, const Model *model, Statistics *statistics);

#endif
