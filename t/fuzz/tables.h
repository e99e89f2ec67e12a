/* What the table and FASTA targets share. */
#ifndef FUZZ_TABLES_H
#define FUZZ_TABLES_H

#include "harness.h"

#include "table/table.h"

#include <math.h>

/* Whatever was read must be whole rows: finite numbers, and lines that echo as one line each. */
static inline void check_rows(const Table *table, const RowStore *store)
{
    StoreScratch scratch = {};
    Buffer out = {};
    const size_t count = store_row_count(store);
    const Rows rows = store_rows(store, 0, count, &scratch);
    const Lines lines = store_lines(store, 0, count, &scratch);
    for (size_t i = 0; i < count * rows.number_width; i++)
        assert(!isinf(rows.numbers[i]));
    table_add_kept_names(table, &out);
    for (size_t row = 0; row < count; row++) {
        const StringView line = lines_at(lines, row);
        assert(memchr(line.bytes, '\n', line.length + 1) == line.bytes + line.length);
        assert(store_locate_row(store, row).line > 0);
        table_add_kept_cells(table, line, &out);
    }
    for (uint64_t sequence = 0; sequence < store_sequence_count(store); sequence++) {
        assert(store_sequence_start(store, sequence) < store_sequence_start(store, sequence + 1));
        store_add_sequence_name(store, sequence, &out);
    }
    table_write_passthrough(table, store);
}

/* Reads as a program with a model does or, given no columns, as a trainer without one. */
static inline void read_table(StringList files, const TableOptions *options, const Column *columns,
                              size_t count)
{
    const TableRequest request = {options, columns, count, .keep_lines = true,
                                  .labels = options->labels ? symbol_table_new() : nullptr};
    RowStore *store = store_new(1 << 20);
    ChosenColumns chosen;
    Table *table = count ? table_open(input_open(files), &request)
                         : table_infer_schema(input_open(files), &request, (ColumnRules){}, store, &chosen);
    while (count && table_read(table, store))
        continue;
    check_rows(table, store);
    table_close(table);
    store_free(store);
}

#endif
