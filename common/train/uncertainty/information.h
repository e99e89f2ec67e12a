/* Standard errors of maximum-likelihood estimates, from the observed information matrix. */
#ifndef TRAIN_UNCERTAINTY_INFORMATION_H
#define TRAIN_UNCERTAINTY_INFORMATION_H

#include "model/parameters.h"

enum { MAX_INFORMATION_PARAMETERS = 2000 };

typedef struct {
    ParameterList parameters; /* with names */
    double *standard_errors;  /* NaN for a value on the boundary of its range */
    double refinement; /* how far the values were moved, in standard errors; 0 if they are the model's */
} Estimates;

/* Fails, naming the parameters, unless the model is an identifiable local maximum of the likelihood of
 * `store`.  One exception: if the model's info records show that training converged on these rows, but its
 * tolerance left the model short of the maximum, Newton steps move `model` to the maximum. */
Estimates estimate_standard_errors(Model *model, const UpdateRules *rules, const RowStore *store);
void estimates_free(Estimates *estimates);

#endif
