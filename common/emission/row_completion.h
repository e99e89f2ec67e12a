/* Completes the rows that the table reader has parsed: checks the values against their families, checks that
 * each row has the inputs that it needs, and fills the derived columns from earlier rows. */
#ifndef EMISSION_ROW_COMPLETION_H
#define EMISSION_ROW_COMPLETION_H

#include "emission/design.h"

/* A RowHook for columns that have a design.  A zero is outside a continuous support if the column's `unseen`
 * is UNSEEN_REJECT.  The observations of the first `order` rows of a sequence are stored as missing. */
void complete_rows(const TableRequest *request, RowStore *store, uint64_t first_row, Scratch *state);

/* Turns the derived cells of a row, in place, into those of the row after it. */
void advance_derived_cells(const Design *design, double *numbers, Symbol *symbols);
/* Sets the derived cells of a row that has no rows before it. */
void clear_derived_cells(const Design *design, double *numbers, Symbol *symbols);

#endif
