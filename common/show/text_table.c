/* Column alignment for plain-text tables. */
#include "show/text_table.h"

#include "base/memory.h"

enum { PAGE_WIDTH = 80, COLUMN_GAP = 2 };

void text_table_add(TextTable *table, ShortString cell)
{
    table->cell_offsets =
        reserve(table->cell_offsets, &table->capacity, table->cell_count + 1, sizeof(size_t));
    table->cell_offsets[table->cell_count++] = table->text.length;
    buffer_add(&table->text, (StringView){cell.text, strlen(cell.text) + 1});
}

void text_table_end_row(TextTable *table)
{
    while (table->cell_count % table->column_count)
        text_table_add(table, (ShortString){});
}

static StringView get_cell(const TextTable *table, size_t index)
{
    return view_of(table->text.bytes + table->cell_offsets[index]);
}

/* Appends column 0 and the columns in [first, end). */
static void append_columns(const TextTable *table, const size_t *widths, size_t first, size_t end,
                           Buffer *out)
{
    buffer_add(out, view_of("\n"));
    for (size_t row = 0; row < table->cell_count; row += table->column_count) {
        buffer_add(out, get_cell(table, row));
        size_t pending_spaces = widths[0] - measure_display_width(get_cell(table, row));
        for (size_t column = first; column < end; column++) {
            const StringView cell = get_cell(table, row + column);
            const size_t padding = widths[column] - measure_display_width(cell);
            pending_spaces += COLUMN_GAP + (table->is_list ? 0 : padding);
            if (cell.length) {
                buffer_printf(out, "%*s%s", (int)pending_spaces, "", cell.bytes);
                pending_spaces = 0;
            }
            pending_spaces += table->is_list ? padding : 0;
        }
        buffer_add(out, view_of("\n"));
    }
}

void text_table_finish(TextTable *table, Buffer *out)
{
    const size_t columns = table->column_count;
    size_t *widths = allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->cell_count; i++)
        widths[i % columns] = MAX(widths[i % columns], measure_display_width(get_cell(table, i)));
    for (size_t first = 1, end = 1; first < columns; first = end) {
        size_t width = widths[0];
        while (end < columns &&
               (end == first || table->is_list || width + COLUMN_GAP + widths[end] <= PAGE_WIDTH))
            width += COLUMN_GAP + widths[end++];
        append_columns(table, widths, first, end, out);
    }
    free(widths);
    free(table->cell_offsets);
    free(table->text.bytes);
}
