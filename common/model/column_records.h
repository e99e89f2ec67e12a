/* Reads and writes the records that describe a model's columns and design; see hmm-model(5). */
#ifndef MODEL_COLUMN_RECORDS_H
#define MODEL_COLUMN_RECORDS_H

#include "model/model.h"

/* Zero-initialize it, except for `design`. */
typedef struct {
    Design *design;
    RecordList records; /* `column`, `trials` and `degrees`, which are parsed once the states are known */
    size_t column_count;
    /* The emission records: those of a family's own parameters, and those that involve other columns or rows.
     */
    RecordGroups own, dependent;
} ColumnParser;

/* Returns false if the record is not about columns or the design. */
bool column_parser_add(ColumnParser *parser, const Record *record);
/* Adds the observations to the design.  A loglik column becomes a column for each pdf, named after
 * `state_names`. */
void column_parser_add_observations(ColumnParser *parser, const StringView *state_names, size_t pdf_count);
/* Adds the inputs that the emissions use. */
void column_parser_add_inputs(ColumnParser *parser);
/* Builds an emission from its records, whose entries have pdf ids. */
void column_parser_read_emission(ColumnParser *parser, Emission *emission);
void column_parser_free(ColumnParser *parser);

void columns_format(const Model *model, Buffer *out);

#endif
