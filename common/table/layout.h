/* The source field of each stored column, and the rules for lines that are not rows. */
#ifndef TABLE_LAYOUT_H
#define TABLE_LAYOUT_H

#include "table/cell.h"
#include "table/dialect.h"
#include "table/line_filter.h"

typedef struct {
    const Dialect *dialect;
    const CellSyntax *syntax;

    size_t number_width, symbol_width;
    Column *numbers;
    SymbolColumn *symbols;
    uint32_t *number_fields, *symbol_fields;
    size_t sequence_field, weight_field; /* or NO_FIELD */

    LineFilter line_filter;
    const char *comment; /* the prefix of --comment, or null */
    bool blanks_end_sequences;
    bool has_empty_rows;   /* a line of only delimiters is a row, unless only such lines follow it */
    bool has_space_symbol; /* in a table of one column, a line of spaces is always a row */
} Layout;

#endif
