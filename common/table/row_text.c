/* Gives access to the text of a table: kept columns, sequence names, and the cells of a small table. */
#include "table/reader.h"

void table_add_kept_names(const Table *table, Buffer *out)
{
    for (size_t i = 0; i < table->fields.kept.count; i++) {
        const size_t field = table->fields.kept.items[i];
        if (table->header.count && *table->header.items[field])
            buffer_printf(out, "\t%s", table->header.items[field]);
        else
            buffer_printf(out, "\t%zu", field + 1);
    }
}

static StringView get_field(StringView line, size_t field)
{
    while (field--)
        take_cell(&line);
    return take_cell(&line);
}

void table_add_kept_cells(const Table *table, StringView line, Buffer *out)
{
    StringView rest = line;
    for (size_t i = 0, next = 0; i < table->fields.kept.count; i++) {
        const size_t field = table->fields.kept.items[i];
        if (field < next) {
            rest = line;
            next = 0;
        }
        for (; next <= field; next++) {
            const StringView cell = take_cell(&rest);
            if (next == field) {
                buffer_add(out, view_of("\t"));
                buffer_add(out, cell);
            }
        }
    }
}

bool table_shows_all_starts(const Table *table)
{
    return !table->has_hidden_boundaries;
}

bool table_shows_start(const Table *table, const RowStore *store, uint64_t sequence)
{
    if (table->fields.sequence == NO_FIELD)
        return false;
    Buffer names = {};
    store_add_sequence_name(store, sequence - 1, &names);
    const size_t length = names.length;
    store_add_sequence_name(store, sequence, &names);
    const bool differ = names.length != 2 * length || memcmp(names.bytes, names.bytes + length, length) != 0;
    free(names.bytes);
    return differ;
}

static size_t *find_visited_fields(const Table *table, StringList names)
{
    size_t *fields = allocate(names.count, sizeof *fields);
    for (size_t i = 0; i < names.count; i++) {
        const TableOptions options = {.sequence = names.items[i]};
        Fields found = fields_find(&(TableRequest){.options = &options}, table_get_header(table),
                                   table->format.dialect.width);
        fields[i] = found.sequence;
        fields_free(&found);
    }
    return fields;
}

void table_visit(Input *input, StringList names, size_t required, CellVisitor *visit, void *context)
{
    Buffer list = {};
    for (size_t i = 0; i < required; i++)
        buffer_printf(&list, "%s%s", i ? "," : "", names.items[i]);
    const TableOptions options = {.keep = list.bytes, .header = true, .blank_lines = true};
    Table *table =
        table_open(input, &(TableRequest){.options = &options, .keep_lines = true, .is_visited = true});
    size_t *fields = find_visited_fields(table, names);
    StringView *cells = allocate(names.count, sizeof *cells);
    Buffer *unquoted = allocate(names.count, sizeof *unquoted);
    RowStore *store = store_new(memory_get_limit());
    StoreScratch scratch = {};
    for (uint64_t row = 0; table_read(table, store); store_release(store, row))
        for (; row < store_row_count(store); row++) {
            const StringView line = lines_at(store_lines(store, row, 1, &scratch), 0);
            for (size_t i = 0; i < names.count; i++)
                cells[i] = fields[i] == NO_FIELD
                               ? (StringView){nullptr, 0}
                               : view_trim(unquote_cell(get_field(line, fields[i]), &unquoted[i]));
            visit(context, cells, store_locate_row(store, row));
        }
    store_scratch_free(&scratch);
    store_free(store);
    for (size_t i = 0; i < names.count; i++)
        free(unquoted[i].bytes);
    free(unquoted);
    free(cells);
    free(fields);
    table_close(table);
    free(list.bytes);
}
