/* A table with aligned columns.  A table wider than 80 characters is split into parts, and each part repeats
 * the first column. */
#ifndef SHOW_TEXT_TABLE_H
#define SHOW_TEXT_TABLE_H

#include "show/short_string.h"

/* Initialise `column_count`, then add the cells in row-major order. */
typedef struct {
    size_t column_count;
    bool is_list; /* align all columns left and never split; otherwise only the first column aligns left */
    Buffer text;
    size_t *cell_offsets;
    size_t cell_count, capacity;
} TextTable;

void text_table_add(TextTable *table, ShortString cell);
void text_table_end_row(TextTable *table); /* pads the row with empty cells */

/* Appends a blank line and the table to `out`, and frees the table. */
void text_table_finish(TextTable *table, Buffer *out);

#endif
