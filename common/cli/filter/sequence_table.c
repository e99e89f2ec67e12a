/* Runs sequence scorers over the input, and writes their results as each sequence ends. */
#include "cli/filter/sequence_table.h"

static void format_sequences(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const SequenceTable *const table = context;
    const Filter *const filter = &table->filter;
    Buffer cells = {};
    for (size_t index = (size_t)first; index < first + count; index++) {
        const uint64_t sequence = table->scorers->first + index;
        cells.length = 0;
        store_add_sequence_name(filter->store, sequence, &cells);
        const size_t name_length = cells.length;
        if (index == 0 && table->saved_cells.length)
            buffer_add(&cells, buffer_view(&table->saved_cells));
        else
            filter_append_kept_cells(filter, store_sequence_start(filter->store, sequence), worker, &cells);
        table->write(table, index, (StringView){cells.bytes, name_length},
                     (StringView){cells.bytes + name_length, cells.length - name_length}, &worker->text);
    }
    free(cells.bytes);
}

void sequence_table_run(SequenceTable *table, StringView names)
{
    Filter *const filter = &table->filter;
    while (filter_read(filter)) {
        uint64_t first_needed = UINT64_MAX;
        for (size_t i = 0; i < table->scorer_count; i++) {
            const uint64_t row = sequence_scorer_advance(&table->scorers[i]);
            first_needed = MIN(first_needed, row);
        }
        const uint64_t result_count = table->scorers->count, open = table->scorers->first + result_count;
        if (result_count > 0 && table->scorers->first == 0)
            filter_write_summary_header(filter, names);
        if (table->check)
            table->check(table);
        filter_write(filter, 0, result_count, table->sequences_per_task, format_sequences, table);
        if (result_count > 0)
            table->saved_cells.length = 0;
        if (!table->saved_cells.length && open < store_sequence_count(filter->store))
            filter_append_kept_cells(filter, store_sequence_start(filter->store, open), filter->workers,
                                     &table->saved_cells);
        filter_release(filter, first_needed);
    }
    for (size_t i = 0; i < table->scorer_count; i++)
        sequence_scorer_free(&table->scorers[i]);
    free(table->saved_cells.bytes);
    filter_close(filter);
}
