/* Selection of the state count by held-out log-likelihood, for --folds. */
#ifndef CLI_TRAINER_CROSS_VALIDATION_H
#define CLI_TRAINER_CROSS_VALIDATION_H

#include "cli/trainer/fit_summary.h"

/* Reports the held-out log-likelihood of each state count from `low` to `high`, and returns the smallest
 * count that is within one standard error of the best. */
size_t cross_validate_state_count(const Training *training, StateCountFitter *fitter, size_t low,
                                  size_t high);

#endif
