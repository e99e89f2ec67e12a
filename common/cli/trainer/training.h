/* The input and output of every trainer: reading the starting model and the table, and writing the model. */
#ifndef CLI_TRAINER_TRAINING_H
#define CLI_TRAINER_TRAINING_H

#include "cli/trainer/settings.h"

/* Lists of long option names, for Program.options. */
#define STEP_OPTIONS " iterations tolerance param-tolerance "
#define EMISSION_OPTIONS " emission trials zero-inflated degrees covariates order shared-coefficients "
#define UPDATE_OPTIONS " covariance pseudocount var-floor fix "

typedef struct {
    bool has_transitions;
    bool numbers_only; /* selects no text column unless -e or a model requests one */
    bool labeled;      /* uses only the rows that have a label in the -l column */

} TrainerTraits;

typedef struct {
    const Options *options;
    Input *input;
    Table *table;
    RowStore *store;
    SymbolTable *labels; /* of the -l column, which is each row's last symbol; null without -l */
    Model *start;        /* the starting model; null if there is none, or after training_take_start() */
    TrainingConfig config;
} Training;

Training training_open(const Options *options, TrainerTraits traits);

/* Transfers ownership of the starting model, converted to the requested covariance, mixtures and topology. */
Model *training_take_start(Training *training);

/* Writes and frees `model` unless it is null, writes the table under -p, and returns the exit status. */
int training_finish(Training *training, Model *model);

#endif
