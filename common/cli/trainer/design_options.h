/* The options that shape a model's design: covariates, order, trials, units and point masses. */
#ifndef CLI_TRAINER_DESIGN_OPTIONS_H
#define CLI_TRAINER_DESIGN_OPTIONS_H

#include "cli/options.h"
#include "model/model.h"

/* Appends to rules->inputs the columns that these options name. */
void request_design_inputs(const Options *options, ColumnRules *rules);

/* Returns the design for the columns that schema inference chose, and converts the store to its layout. */
Design *create_design(const Options *options, ChosenColumns chosen, const TableRequest *request,
                      RowStore *store);

/* Rejects design options that the starting model does not already have. */
void check_design_options(const Options *options, const Model *start);

/* Adds the numeric columns of --time or --transition-covariates to a starting model whose transitions are
 * constant. Returns the model, which may have been replaced. */
Model *add_transition_inputs(const Options *options, Model *start);

#endif
