/* The read, compute and write loop of the filters, and the output of input rows with appended columns. */
#ifndef CLI_FILTER_FILTER_H
#define CLI_FILTER_FILTER_H

#include "base/cpu.h"
#include "cli/filter/row_validator.h"
#include "cli/filter/state_cells.h"
#include "cli/options.h"
#include "model/residuals.h"

/* The buffers of one thread. */
typedef struct {
    alignas(CACHE_LINE) Buffer text;
    StoreScratch fetched;
    Scratch scratch, path_scratch;
    ResidualWorkspace residuals;
    bool has_failed; /* `text` ends before `failed_row`, which has probability 0 */
    uint64_t failed_row;
} FilterWorker;

typedef struct {
    bool is_summary;       /* the output does not repeat the input rows */
    bool needs_lines;      /* a summary reads cells of the input rows, even without --keep */
    bool buffers_sequence; /* inference needs complete sequences, so the store gets more memory */
    bool marks_sequences;  /* write a divider line wherever the rows do not show a sequence boundary */
    bool ignores_order;    /* even if the model has transitions */
    Validation validation; /* applies under --keep-going */
} FilterMode;

typedef struct OutputSorter OutputSorter;

typedef struct {
    const Options *options;
    const Model *model;
    FilterMode mode;
    Labels labels;
    Table *table;
    RowStore *input_store;
    /* The rows for inference.  This is `input_store`, unless the validator omits sequences; then row r of
     * this store is input row r + omitted_rows.  Row arguments below refer to this store. */
    RowStore *store;
    uint64_t omitted_rows;
    RowValidator *validator; /* null without --keep-going */
    OutputSorter *sorter;    /* if not null, it takes the new cells, and echoes the rows at the end */
    bool has_ended;
    size_t new_column_count, residual_count;
    Buffer divider; /* the line that starts a sequence, or empty */
    FilterWorker *workers;
} Filter;

/* A null `request` selects the model's columns. */
Filter filter_open(const Model *model, Input *input, const Options *options, FilterMode mode,
                   const TableRequest *request);
void filter_close(Filter *filter);

/* Adds rows to `store`.  Returns false once the caller has seen all rows and the end of the last sequence. */
bool filter_read(Filter *filter);
void filter_release(Filter *filter, uint64_t end); /* frees the rows before `end` */

/* Writes a header line: `input_names` unless null, then `new_names`, in which a tab precedes each name.
 * A new name that is already in use gets a numeric suffix. */
void write_header(const StringList *input_names, StringView new_names);

/* Writes the header if the input had one, and selects the divider.  Must precede filter_echo(). */
void filter_write_header(Filter *filter, StringView new_names);

/* For summaries: the header `seq`, `new_names` and the --keep names; a row's --keep cells and a newline. */
void filter_write_summary_header(const Filter *filter, StringView new_names);
void filter_append_kept_cells(const Filter *filter, uint64_t row, FilterWorker *worker, Buffer *out);

/* Writes the worker's text, and reports its failed row if there is one. */
void filter_flush_worker(const Filter *filter, FilterWorker *worker);

/* Calls `format` in parallel for the items in [first, end), in blocks of `block_size`, and flushes the
 * workers in item order. */
typedef void BlockFormatter(void *context, uint64_t first, size_t count, FilterWorker *worker);
void filter_write(Filter *filter, uint64_t first, uint64_t end, size_t block_size, BlockFormatter *format,
                  void *context);
/* Reads the whole table and calls filter_write() for each batch of rows. */
void filter_map_rows(Filter *filter, size_t block_size, BlockFormatter *format, void *context);

/* Writes the new cells of a row, each after a tab, and returns the end of the text. */
typedef char *CellWriter(const void *context, size_t index, char *out);

/* The index of the next row in [first, first + count) of the input that needs a divider, or else `count`.
 * `sequence` is the cursor between calls, and starts at 0. */
size_t filter_find_divider(const Filter *filter, uint64_t first, size_t count, uint64_t *sequence);

/* The part of filter_echo() between two dividers: indexes [from, to), relative to input row `first`. */
[[gnu::always_inline]] static inline void filter_echo_range(const Filter *filter, uint64_t first, size_t from,
                                                            size_t to, CellWriter *write, const void *context,
                                                            size_t max_bytes, FilterWorker *worker)
{
    Buffer *const out = &worker->text;
    const size_t count = to - from;
    if (filter->options->bare || filter->sorter) {
        /* Each row's leading tab overwrites the preceding newline, which is then restored. */
        char *const start = buffer_reserve(out, count * (max_bytes + 1) + 1);
        const bool is_empty = out->length == 0;
        char *end = is_empty ? start : start - 1;
        for (size_t index = from; index < to; index++) {
            char *const tab = end;
            end = write(context, index, tab);
            if (is_empty && index == from)
                memmove(tab, tab + 1, (size_t)(--end - tab));
            else
                *tab = '\n';
        }
        *end = '\n';
        buffer_commit(out, count ? end + 1 : start);
        return;
    }
    const Lines lines = store_lines(filter->input_store, first + from, count, &worker->fetched);
    char *end = buffer_reserve(out, (size_t)(lines.starts[count] - lines.starts[0]) + count * max_bytes);
    for (size_t i = 0; i < count; i++) {
        end = write(context, from + i, put_view(end, lines_at(lines, i)));
        *end++ = '\n';
    }
    buffer_commit(out, end);
}

/* Appends rows [first, first + count) to the worker's text, each with at most `max_bytes` of new cells from
 * `write`.  The function is inline so that the compiler can inline `write` too. */
[[gnu::always_inline]] static inline void filter_echo(const Filter *filter, uint64_t first, size_t count,
                                                      CellWriter *write, const void *context,
                                                      size_t max_bytes, FilterWorker *worker)
{
    uint64_t sequence = 0;
    first += filter->omitted_rows;
    for (size_t from = 0, to; from < count; from = to) {
        to = filter_find_divider(filter, first, count, &sequence);
        filter_echo_range(filter, first, from, to, write, context, max_bytes, worker);
        if (to < count)
            buffer_add(&worker->text, buffer_view(&filter->divider));
    }
}

#endif
