/* The output of hmm-confint: a table of estimates, standard errors and confidence limits. */
#ifndef CLI_TRAINER_INTERVAL_TABLE_H
#define CLI_TRAINER_INTERVAL_TABLE_H

#include "cli/options.h"
#include "model/model.h"

/* Reads the table to which `model` was fitted.  May move `model` to the exact maximum of the likelihood. */
void report_intervals(Model *model, Input *input, const Options *options);

#endif
