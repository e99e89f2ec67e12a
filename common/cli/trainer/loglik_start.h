/* loglik columns determine the states of a model, so no search is needed. */
#ifndef CLI_TRAINER_LOGLIK_START_H
#define CLI_TRAINER_LOGLIK_START_H

#include "cli/trainer/training.h"

/* Returns a starting model with a state for each loglik column, or null if there is no such column. */
Model *create_loglik_model(const Training *training);

#endif
