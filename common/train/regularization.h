/* Regularization for the comparison of fits.  A density that narrows onto a few rows or onto a repeated value
 * has a high likelihood but does not generalize, so fits are compared with such densities widened to the
 * model's average width.  A point mass (see ColumnResolution) is exempt: its width is its recording interval.
 */
#ifndef TRAIN_REGULARIZATION_H
#define TRAIN_REGULARIZATION_H

#include "train/config.h"
#include "train/em.h"

/* Widens narrow densities of a model without tied states, and prepares the model.  `occupancy` is the number
 * of rows in each state.  Returns whether any parameter changed. */
bool regularize_emissions(Model *model, const double *occupancy, const TrainingConfig *config);

/* Near a repeated value that is no point mass, the likelihood may have no interior maximum.  If a density of
 * `fit` has collapsed onto such a value, returns floors that hold its column at a tenth of the next smallest
 * variance; free() them.  Otherwise returns null. */
double *raise_collapsed_floors(const Fit *fit, const TrainingConfig *config);

/* The log-likelihood of `store` under the regularized model, but at most fit->loglik. */
double compute_regularized_loglik(const Fit *fit, const RowStore *store, EStepWorkspace *workspace,
                                  const TrainingConfig *config);

#endif
