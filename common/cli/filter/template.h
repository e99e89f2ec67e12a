/* The table of --template, which supplies the covariates, times and trials of rows that are simulated or
 * forecast. */
#ifndef CLI_FILTER_TEMPLATE_H
#define CLI_FILTER_TEMPLATE_H

#include "cli/options.h"
#include "model/model.h"

typedef struct {
    const Design *design;
    Input *input;
    Table *table;    /* its kept columns are the inputs */
    RowStore *store; /* in the model's layout, with missing observations and derived cells */

} Template;

/* Reads and validates the whole table.  Without the option, returns null, or fails if the model needs a
 * template. `starts_sequences` is false if the rows continue other sequences. */
Template *template_read(const Model *model, const Options *options, bool starts_sequences);
void template_free(Template *template);

/* Copies the input cells of `row`, other than the derived ones, to `numbers` and `symbols`. */
void template_copy_inputs(const Template *template, uint64_t row, StoreScratch *scratch, double *numbers,
                          Symbol *symbols);

#endif
