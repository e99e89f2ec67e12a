/* The -e option: one family for all fields, a family for each field, or COLUMN=FAMILY pairs. */
#ifndef CLI_TRAINER_EMISSION_OPTION_H
#define CLI_TRAINER_EMISSION_OPTION_H

#include "cli/options.h"
#include "model/model.h"

/* Returns the options for reading a table without a starting model, in which pairs have selected the fields,
 * and sets the families of `rules`.  The results last until the program ends. */
const TableOptions *apply_emission_option(const Options *options, ColumnRules *rules);

/* Rejects families that differ from those of the starting model. */
void check_emission_option(const Options *options, const Model *start);

#endif
