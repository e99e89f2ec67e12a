/* Buffers the new cells in grouped order, with an index in input order.  Both spill. */
#include "cli/filter/output_sorter.h"

enum { BYTES_PER_TASK = 256 << 10 };

typedef struct {
    uint64_t offset, length;
} TextRange;

struct OutputSorter {
    MemoryBudget budget;
    SpillBuffer *text, *index; /* `index` has a TextRange for each input row */
    uint64_t next_grouped_row;
    size_t max_length;
};

OutputSorter *output_sorter_new(uint64_t row_count)
{
    OutputSorter *sorter = allocate(1, sizeof *sorter);
    sorter->budget.available_bytes = (int64_t)(memory_get_limit() / 4);
    sorter->text = spill_new(&sorter->budget);
    sorter->index = spill_new(&sorter->budget);
    spill_append_zeros(sorter->index, row_count * sizeof(TextRange));
    return sorter;
}

void output_sorter_add(OutputSorter *sorter, const RowStore *grouped, StringView lines)
{
    if (lines.length == 0)
        return;
    const uint64_t base = spill_end(sorter->text);
    memcpy(spill_extend(sorter->text, lines.length), lines.bytes, lines.length);
    for (size_t start = 0, end; start < lines.length; start = end + 1) {
        end = (size_t)((const char *)memchr(lines.bytes + start, '\n', lines.length - start) - lines.bytes);
        const uint64_t row = store_get_source_row(grouped, sorter->next_grouped_row++);
        spill_overwrite(sorter->index, row * sizeof(TextRange), sizeof(TextRange),
                        &(TextRange){base + start, end - start});
        sorter->max_length = MAX(sorter->max_length, end - start);
    }
}

typedef struct {
    const OutputSorter *sorter;
    const Filter *filter;
    const TextRange *ranges; /* of the rows of one task */
} SortedRows;

static inline char *write_cells(const void *context, size_t row, char *out)
{
    const SortedRows *rows = context;
    *out++ = '\t';
    spill_read(rows->sorter->text, rows->ranges[row].offset, (size_t)rows->ranges[row].length, out);
    return out + rows->ranges[row].length;
}

static void format_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    SortedRows rows = *(const SortedRows *)context;
    rows.ranges = spill_view(rows.sorter->index, first * sizeof(TextRange), count * sizeof(TextRange),
                             &worker->scratch);
    filter_echo(rows.filter, first, count, write_cells, &rows, rows.sorter->max_length + 1, worker);
}

void output_sorter_finish(OutputSorter *sorter, const Filter *filter)
{
    Filter in_order = *filter;
    in_order.store = in_order.input_store = store_get_source(filter->input_store);
    in_order.omitted_rows = 0;
    in_order.sorter = nullptr;
    filter_write(&in_order, 0, store_row_count(in_order.store),
                 BYTES_PER_TASK / (sorter->max_length + 32) + 1, format_rows,
                 &(SortedRows){sorter, &in_order, nullptr});
    spill_free(sorter->text);
    spill_free(sorter->index);
    free(sorter);
}
