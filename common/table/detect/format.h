/* Detects the format of a table: its dialect, its header if it has one, and where its rows begin. */
#ifndef TABLE_DETECT_FORMAT_H
#define TABLE_DETECT_FORMAT_H

#include "table/detect/lookahead.h"
#include "table/layout.h"

typedef struct {
    Dialect dialect;
    bool *text_fields;         /* owns dialect.text_fields */
    CellClass *column_classes; /* the class of most of each field's first cells */
    SplitLine header;          /* has no cells if there is no header */
    SplitLine first_row;
    SourceLocation location; /* of the header, or else of the first row */
    bool is_one_line;        /* set only without a model */
    bool has_unique_header;  /* no data row can equal the header */
    size_t key_field;        /* see LineFilter; or NO_FIELD */
    bool has_date_key;
    Buffer preamble; /* see LineFilter */
} TableFormat;

/* Consumes the lines before the first row of the current file, and sets syntax->has_thousands_commas.
 * False if the file has no row.  `layout` is null for the first file with rows.  A later file must have the
 * same columns, but may have another dialect. */
bool detect_table_format(Input *input, const TableRequest *request, CellSyntax *syntax, const Layout *layout,
                         TableFormat *format);
bool has_numeric_column(const TableFormat *format);
void table_format_free(TableFormat *format);

#endif
