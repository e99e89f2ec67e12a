/* Training from a starting model on new rows: new symbols, --prior-weight, and states that the rows do not
 * use. */
#ifndef CLI_TRAINER_RETRAINING_H
#define CLI_TRAINER_RETRAINING_H

#include "cli/trainer/training.h"
#include "train/em.h"

/* Makes the request add new symbols to the starting model's vocabularies, unless the options forbid that.
 * After reading, add_new_symbols() must follow. */
void accept_new_symbols(TableRequest *request, const Model *start, const Options *options);
void add_new_symbols(Model *start);

/* Whether the starting model is the result of earlier training, so that its parameters are worth keeping. */
bool is_retraining(const Model *start, const Options *options);

/* Trains training->start, and records the summary. */
Fit fit_from_start(Training *training);

#endif
