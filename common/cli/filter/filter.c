/* The read loop of the filters, their headers, and ordered parallel output. */
#include "cli/filter/filter.h"

#include "base/output.h"
#include "base/thread_pool.h"
#include "cli/filter/output_sorter.h"
#include "infer/e_step.h"
#include "model/file.h"
#include "table/interleaving.h"

/* A streaming filter keeps a few reads in memory, and the size of a read grows with the thread count. */
enum { BASE_BYTES = 16 << 20, BYTES_PER_THREAD = 4 << 20, OMITTED_BLOCK_ROWS = 1024 };

Filter filter_open(const Model *model, Input *input, const Options *options, FilterMode mode,
                   const TableRequest *request)
{
    TableRequest columns = request ? *request : model_make_table_request(model, &options->table);
    columns.keep_lines = (!mode.is_summary && !options->bare) || mode.needs_lines || options->table.keep;
    columns.is_ordered &= !mode.ignores_order;
    /* Independent rows need no grouping, so they stream. */
    TableOptions table_options = *columns.options;
    table_options.split_repeats |= !columns.is_ordered && !mode.is_summary;
    table_options.interleaved &= !table_options.split_repeats;
    columns.options = &table_options;
    Filter filter = {.options = options,
                     .model = model,
                     .mode = mode,
                     .labels = labels_new(model),
                     .residual_count = options->residuals ? count_residual_columns(model) : 0,
                     .table = table_open(input, &columns),
                     .workers = allocate(pool_worker_count(), sizeof(FilterWorker))};
    if (options->table.keep_going && mode.validation != VALIDATE_NOTHING)
        filter.validator = row_validator_new(model, mode.validation);
    const bool omits_sequences = filter.validator && model->stop && mode.validation != VALIDATE_ROWS;
    const size_t memory =
        mode.buffers_sequence || table_is_interleaved(filter.table)
            ? memory_get_limit() / 2
            : MIN(memory_get_limit() / 4, BASE_BYTES + pool_worker_count() * BYTES_PER_THREAD);
    filter.input_store = store_new(memory >> omits_sequences);
    filter.store = omits_sequences ? store_new(memory / 2) : filter.input_store;
    return filter;
}

void filter_close(Filter *filter)
{
    for (size_t i = 0; i < pool_worker_count(); i++) {
        free(filter->workers[i].text.bytes);
        free(filter->workers[i].scratch.bytes);
        free(filter->workers[i].path_scratch.bytes);
        residual_workspace_free(&filter->workers[i].residuals);
        store_scratch_free(&filter->workers[i].fetched);
    }
    free(filter->workers);
    free(filter->divider.bytes);
    free(filter->labels.names);
    row_validator_free(filter->validator);
    if (filter->store != filter->input_store)
        store_free(filter->store);
    store_free(filter->input_store);
    table_close(filter->table);
}

static char *write_missing_cells(const void *context, size_t, char *out)
{
    for (size_t i = 0; i < ((const Filter *)context)->new_column_count; i++)
        out = stpcpy(out, "\tNA");
    return out;
}

static void format_omitted_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const Filter *const filter = context;
    filter_echo(filter, first, count, write_missing_cells, filter, 3 * filter->new_column_count + 1, worker);
}

/* Copies the complete, possible sequences to `store`, and writes an impossible one with NA cells.  To keep
 * the output in order, returns to the caller before an impossible sequence if there are new rows. */
static bool forward_valid_sequences(Filter *filter)
{
    RowStore *const input = filter->input_store;
    const uint64_t initial_count = store_row_count(filter->store);
    for (;;) {
        const uint64_t next = store_row_count(filter->store), first = next + filter->omitted_rows;
        const uint64_t sequence = store_find_sequence(input, first),
                       end = store_sequence_start(input, sequence + 1);
        if (first == end || (store_is_open(input) && sequence + 1 == store_sequence_count(input)))
            return next > initial_count;
        if (validate_rows(filter->validator, input, end)) {
            for (uint64_t row = first; row < end; row += OMITTED_BLOCK_ROWS)
                store_append(
                    filter->store,
                    store_rows(input, row, MIN(end - row, OMITTED_BLOCK_ROWS), &filter->workers->fetched),
                    row == first);
            continue;
        }
        if (next > initial_count)
            return true;
        reject_at(true, store_locate_row(input, end - 1),
                  "the sequence that ends here has probability 0: no path of the model stops at this row");
        if (!filter->mode.is_summary)
            filter_write(filter, next, next + (end - first), OMITTED_BLOCK_ROWS, format_omitted_rows, filter);
        filter->omitted_rows += end - first;
        store_release(input, end);
    }
}

bool filter_read(Filter *filter)
{
    const bool omits_sequences = filter->store != filter->input_store;
    if (omits_sequences && forward_valid_sequences(filter))
        return true;
    if (filter->has_ended) {
        if (filter->sorter)
            output_sorter_finish(filter->sorter, filter);
        filter->sorter = nullptr;
        return false;
    }
    filter->has_ended = !table_read(filter->table, filter->input_store);
    if (table_is_interleaved(filter->table) && !filter->mode.is_summary)
        filter->sorter = output_sorter_new(store_row_count(filter->input_store));
    if (filter->validator && !omits_sequences)
        validate_rows(filter->validator, filter->store, store_row_count(filter->store));
    return true;
}

void filter_release(Filter *filter, uint64_t end)
{
    store_release(filter->store, end);
    if (filter->store != filter->input_store)
        store_release(filter->input_store, end + filter->omitted_rows);
}

static Buffer format_header(const StringList *input_names, StringView new_names)
{
    SymbolTable *const used = symbol_table_new();
    Buffer line = {};
    for (size_t i = 0; input_names && i < input_names->count; i++) {
        symbol_table_add(used, view_of(input_names->items[i]));
        buffer_printf(&line, "%s\t", input_names->items[i]);
    }
    for (size_t from = 1, to = 1; from <= new_names.length; from = ++to) {
        while (to < new_names.length && new_names.bytes[to] != '\t')
            to++;
        const size_t start = line.length, count = symbol_table_count(used);
        buffer_add(&line, (StringView){new_names.bytes + from, to - from});
        for (size_t suffix = 2;
             (size_t)symbol_table_add(used, (StringView){line.bytes + start, line.length - start}) < count;
             suffix++) {
            line.length = start + to - from;
            buffer_printf(&line, "_%zu", suffix);
        }
        buffer_add(&line, view_of(to < new_names.length ? "\t" : "\n"));
    }
    symbol_table_free(used);
    return line;
}

void write_header(const StringList *input_names, StringView new_names)
{
    Buffer line = format_header(input_names, new_names);
    output_drain(&line);
    free(line.bytes);
}

/* The preferred divider is a repeated header, because a reader needs no option to recognise one. */
void filter_write_header(Filter *filter, StringView new_names)
{
    const StringList *header = table_get_header(filter->table);
    const bool is_bare = filter->options->bare, uses_blank_lines = filter->options->table.blank_lines;
    for (size_t i = 0; i < new_names.length; i++)
        filter->new_column_count += new_names.bytes[i] == '\t';
    if (header) {
        filter->divider = format_header(is_bare ? nullptr : header, new_names);
        output_write(buffer_view(&filter->divider));
    }
    const bool needs_divider = uses_blank_lines || (filter->mode.marks_sequences && !is_bare);
    if (uses_blank_lines || !header || !needs_divider) {
        filter->divider.length = 0;
        buffer_add(&filter->divider, view_of(needs_divider ? "\n" : ""));
    }
}

void filter_write_summary_header(const Filter *filter, StringView new_names)
{
    Buffer names = {};
    buffer_add(&names, view_of("\tseq"));
    buffer_add(&names, new_names);
    if (filter->options->table.keep)
        table_add_kept_names(filter->table, &names);
    write_header(nullptr, buffer_view(&names));
    free(names.bytes);
}

void filter_append_kept_cells(const Filter *filter, uint64_t row, FilterWorker *worker, Buffer *out)
{
    if (filter->options->table.keep)
        table_add_kept_cells(
            filter->table,
            lines_at(store_lines(filter->input_store, row + filter->omitted_rows, 1, &worker->fetched), 0),
            out);
    buffer_add(out, view_of("\n"));
}

size_t filter_find_divider(const Filter *filter, uint64_t first, size_t count, uint64_t *sequence)
{
    const RowStore *store = filter->input_store;
    const bool divides_all = filter->options->table.blank_lines;
    if (filter->divider.length == 0 || filter->sorter ||
        (!divides_all && table_shows_all_starts(filter->table)))
        return count;
    if (*sequence == 0 && first > 0)
        *sequence = store_find_sequence(store, first - 1);
    for (uint64_t start; (start = store_sequence_start(store, ++*sequence)) < first + count;)
        if (divides_all || !table_shows_start(filter->table, store, *sequence))
            return (size_t)(start - first);
    return count;
}

void filter_flush_worker(const Filter *filter, FilterWorker *worker)
{
    if (filter->sorter)
        output_sorter_add(filter->sorter, filter->input_store, buffer_view(&worker->text));
    else
        output_drain(&worker->text);
    worker->text.length = 0;
    if (worker->has_failed)
        die_impossible(filter->store, worker->failed_row, filter->model);
}

typedef struct {
    Filter *filter;
    BlockFormatter *format;
    void *context;
    uint64_t first, end;
    size_t block_size;
} WriteRequest;

static void format_block(void *context, size_t task, size_t worker)
{
    const WriteRequest *const request = context;
    const uint64_t first = request->first + task * request->block_size;
    request->format(request->context, first, (size_t)MIN(request->end - first, request->block_size),
                    &request->filter->workers[worker]);
}

static void flush_block(void *context, size_t, size_t worker)
{
    const Filter *const filter = ((WriteRequest *)context)->filter;
    filter_flush_worker(filter, &filter->workers[worker]);
}

void filter_write(Filter *filter, uint64_t first, uint64_t end, size_t block_size, BlockFormatter *format,
                  void *context)
{
    pool_run(divide_up((size_t)(end - first), block_size), format_block, flush_block,
             &(WriteRequest){filter, format, context, first, end, block_size});
}

void filter_map_rows(Filter *filter, size_t block_size, BlockFormatter *format, void *context)
{
    for (uint64_t first = 0, end; filter_read(filter); first = end) {
        end = store_row_count(filter->store);
        filter_write(filter, first, end, block_size, format, context);
        filter_release(filter, end);
    }
}
