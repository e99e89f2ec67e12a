/* Writes the table of -p, and reads the #table directive that precedes it.  The directive carries the
 * options that the next program needs, and the row count, which exposes a truncated stream. */
#include "table/reader.h"

#include "base/output.h"

#define DIRECTIVE "#table"

static void apply_directive_option(Table *table, const char *option)
{
    TableOptions *options = &table->options;
    const char *ignored = nullptr, *row_count = nullptr;
    const struct {
        const char *name;
        bool *flag;
        const char **value; /* an option on the command line takes priority */
    } known[] = {
        {"--header", .flag = &options->header},
        {"--no-header", .flag = &options->no_header},
        {"--blank-lines", .flag = &options->blank_lines},
        {"--split-repeats", .flag = &options->split_repeats},
        {"--interleaved", .flag = &options->interleaved},
        {"--any-order", .flag = &options->any_order},
        {"--thousands-commas", .flag = &table->syntax.has_thousands_commas},
        {"--rows=", .value = &row_count},
        {"--na=", .value = &options->na},
        {"--fields=", .value = &options->fields},
        {"--sequence=", .value = &options->sequence},
        {"--weights=", .value = table->request.takes_weights ? &options->weights : &ignored},
    };
    size_t i = 0;
    while (i < LENGTH(known) &&
           strncmp(option, known[i].name, strlen(known[i].name) + (known[i].flag != nullptr)) != 0)
        i++;
    if (i == LENGTH(known))
        die_at(input_location(table->input), "unknown option '%s' after " DIRECTIVE "; remove it", option);
    if (known[i].flag == &options->header || known[i].flag == &options->no_header)
        options->header = options->no_header = false;
    if (known[i].flag)
        *known[i].flag = true;
    else if (!*known[i].value)
        *known[i].value = option + strlen(known[i].name);
    if (row_count)
        table->declared_rows = strtoull(row_count, nullptr, 10);
}

void table_read_directive(Table *table)
{
    StringView line;
    size_t end = 0;
    while (!input_peek(table->input, &end, &line))
        if (!input_next_file(table->input))
            return;
    if (!view_starts_with(line, DIRECTIVE "\t--"))
        return;
    take_cell(&line);
    buffer_printf(&table->directive, "%.*s", (int)line.length, line.bytes);
    input_skip(table->input, end, 1);
    const bool splits_repeats = table->options.split_repeats;
    char *state;
    for (char *option = strtok_r(table->directive.bytes, "\t", &state); option;
         option = strtok_r(nullptr, "\t", &state))
        apply_directive_option(table, option);
    table->options.interleaved &= !splits_repeats;
    table->options.is_passthrough = true;
    table->options.fasta = false;
}

void table_reject_truncation(const Table *table, uint64_t row_count)
{
    if (table->options.is_passthrough && table->declared_rows &&
        (row_count < table->declared_rows ||
         (row_count == table->declared_rows && input_lacks_final_newline(table->input))))
        die_at(input_location(table->input),
               "the input is truncated: its " DIRECTIVE
               " line declares %ju complete rows; check the program that wrote it, "
               "or remove --rows from that line if rows were removed on purpose",
               (uintmax_t)table->declared_rows);
}

static void add_directive(const Table *table, uint64_t row_count, bool has_blank_lines, Buffer *out)
{
    const TableOptions *options = &table->options;
    const bool allows_repeats =
        table->fields.sequence != NO_FIELD && (options->split_repeats || table->has_several_parts);
    buffer_printf(out, DIRECTIVE "\t--rows=%ju\t%s%s%s%s%s", (uintmax_t)row_count,
                  table->header.count ? "--header" : "--no-header", has_blank_lines ? "\t--blank-lines" : "",
                  table->interleaving ? "\t--interleaved"
                  : allows_repeats    ? "\t--split-repeats"
                                      : "",
                  options->any_order ? "\t--any-order" : "",
                  table->syntax.has_thousands_commas ? "\t--thousands-commas" : "");
    const char *letters = table->fasta ? fasta_get_missing_letters(table->fasta) : "";
    if (options->na || *letters)
        buffer_printf(out, "\t--na=%s", options->na ? options->na : "NA");
    for (; *letters; letters++)
        buffer_printf(out, ",%c", *letters);
    if (table->request.column_count && options->fields)
        buffer_printf(out, "\t--fields=%s", options->fields);
    if (table->request.column_count && options->sequence)
        buffer_printf(out, "\t--sequence=%s", options->sequence);
    if (options->weights)
        buffer_printf(out, "\t--weights=%s", options->weights);
    buffer_printf(out, "\n");
}

/* In a table of one column an empty cell is written as "", to distinguish it from a sequence boundary. */
static void write_lines(const Table *table, const RowStore *store, uint64_t first, uint64_t end,
                        StoreScratch *scratch)
{
    enum { MAX_ROWS = 16 << 10, TARGET_BYTES = 256 << 10 };
    for (size_t step = 16; first < end;) {
        const size_t count = (size_t)MIN(step, end - first);
        const Lines lines = store_lines(store, first, count, scratch);
        const char *start = lines.bytes, *const stop = start + (lines.starts[count] - lines.starts[0]);
        for (size_t row = 0; table->format.dialect.width == 1 && row < count; row++) {
            const StringView line = lines_at(lines, row);
            if (line.length == 0) {
                output_write((StringView){start, (size_t)(line.bytes - start)});
                output_write(view_of("\"\""));
                start = line.bytes;
            }
        }
        output_write((StringView){start, (size_t)(stop - start)});
        first += count;
        step = stop - lines.bytes < TARGET_BYTES ? MIN(2 * step, (size_t)MAX_ROWS) : step;
    }
}

void table_write_passthrough(const Table *table, const RowStore *store)
{
    /* Interleaved rows keep their input order, with a blank line between the parts. */
    store = table->interleaving ? store_get_source(store) : store;
    const uint64_t part_count =
        table->has_hidden_boundaries || table->interleaving ? store_sequence_count(store) : 1;
    Buffer top = {};
    add_directive(table, store_row_count(store), part_count > 1, &top);
    if (table->header.count)
        buffer_printf(&top, "%s\n", table->header_line.length ? table->header_line.bytes : "\"\"");
    output_drain(&top);
    free(top.bytes);
    StoreScratch scratch = {};
    for (uint64_t part = 0; part < part_count; part++) {
        if (part > 0)
            output_write(view_of("\n"));
        const uint64_t end =
            part + 1 < part_count ? store_sequence_start(store, part + 1) : store_row_count(store);
        write_lines(table, store, store_sequence_start(store, part), end, &scratch);
    }
    store_scratch_free(&scratch);
}
