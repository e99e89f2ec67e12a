/* Groups the rows of each batch by sequence, advances each sequence once, and restores the input order. */
#include "cli/filter/stateful_filter.h"

#include "cli/filter/checkpoint_file.h"
#include "model/file.h"
#include "table/interleaving.h"

enum { BATCH_CELLS = 256 << 10 };

/* Consecutive rows of the batch that belong to one sequence. */
typedef struct {
    Symbol sequence;
    uint32_t first, count;
    bool restarts;
} RowRun;

typedef struct {
    const StatefulFilter *stateful;
    const Options *options;
    Filter filter;
    SequenceStates sequences;
    uint64_t *latest_parts; /* for each sequence, 1 + the last part of the input that had it, or 0 */
    size_t part_count, part_capacity;
    uint64_t next_sequence; /* in the store */
    Buffer name;
    TableRequest request; /* its row hook runs here, on the rows of one sequence at a time */
    RowStore *sequence_store;
    StoreScratch fetched;
    Scratch runs, results, grouped_results, hook_state;
} StatefulRun;

/* Returns whether the store's next sequence, which starts at `row`, starts anew.  It continues a sequence of
 * the checkpoint or, under --interleaved, of the same part of the input. */
static bool select_next_sequence(StatefulRun *run, uint64_t row)
{
    const Options *const options = run->options;
    const bool is_first = run->next_sequence == 0;
    const Symbol previous = run->sequences.latest;
    run->name.length = 0;
    if (table_get_sequence_column(run->filter.table) && (options->checkpoint || options->table.interleaved))
        store_add_sequence_name(run->filter.store, run->next_sequence, &run->name);
    run->next_sequence++;
    const Symbol sequence = run->sequences.latest =
        sequence_states_add(&run->sequences, buffer_view(&run->name));
    run->latest_parts =
        reserve(run->latest_parts, &run->part_capacity, (size_t)sequence + 1, sizeof(uint64_t));
    while (run->part_count <= (size_t)sequence)
        run->latest_parts[run->part_count++] = 0;
    const uint64_t latest_part = run->latest_parts[sequence];
    run->latest_parts[sequence] = table_find_part(run->filter.table, row) + 1;
    if (latest_part)
        return !(options->table.interleaved && run->name.length &&
                 latest_part == run->latest_parts[sequence]);
    return options->table.split_repeats && !(is_first && sequence == previous);
}

static int compare_runs(const void *a, const void *b)
{
    const RowRun *const left = a, *const right = b;
    return left->sequence != right->sequence ? left->sequence - right->sequence
                                             : (left->first > right->first) - (left->first < right->first);
}

/* Copies the rows of the runs to one sequence of `sequence_store`, and completes them with the row hook.  The
 * hook takes a row's position from the store, so placeholder rows stand for the first rows of the sequence.
 */
static Rows gather_rows(StatefulRun *run, uint64_t batch_start, Rows batch, const RowRun *runs,
                        const RowRun *end)
{
    RowStore *const store = run->sequence_store;
    Buffer *const history = &run->sequences.states[runs->sequence].history;
    const bool has_inputs = design_has_inputs(run->filter.model->design);
    double position = 0;
    if (history->length > 0) {
        position = fmin(*(const double *)history->bytes, (double)run->filter.model->design->order + 1);
        memcpy(scratch_reserve(&run->hook_state, history->length - sizeof position, 1),
               history->bytes + sizeof position, history->length - sizeof position);
    }
    const uint64_t start = store_row_count(store);
    store_release(store, start);
    for (size_t row = 0; (double)row < position; row++)
        store_append(store, rows_slice(batch, 0, 1), row == 0);
    const uint64_t first = store_row_count(store);
    for (const RowRun *part = runs; part < end; part++) {
        for (size_t row = 0; has_inputs && row < part->count; row++)
            store_mark(store, store_row_count(store) + row,
                       store_locate_row(run->filter.store, batch_start + part->first + row), 1);
        store_append(store, rows_slice(batch, part->first, part->count), store_row_count(store) == start);
    }
    if (has_inputs) {
        run->request.finish_rows(&run->request, store, first, &run->hook_state);
        position = (double)(store_row_count(store) - start);
        history->length = 0;
        buffer_add(history, (StringView){(const char *)&position, sizeof position});
        buffer_add(history, (StringView){run->hook_state.bytes, run->hook_state.size});
    }
    return store_rows(store, first, (size_t)(store_row_count(store) - first), &run->fetched);
}

/* Advances the sequence of the runs in [runs, end), of which only the first may restart it. */
static void advance_sequence(StatefulRun *run, uint64_t batch_start, Rows batch, const RowRun *runs,
                             const RowRun *end, double *results)
{
    const size_t width = run->stateful->result_width;
    SequenceState *const state = &run->sequences.states[runs->sequence];
    if (runs->restarts)
        state->filter.length = state->history.length = 0;
    const Rows rows = gather_rows(run, batch_start, batch, runs, end);
    double *grouped = scratch_reserve(&run->grouped_results, rows.count * width, sizeof(double));
    run->stateful->advance(run->stateful->context, &state->filter, rows, grouped);
    for (const RowRun *part = runs; part < end; grouped += part++->count * width)
        memcpy(results + part->first * width, grouped, part->count * width * sizeof *grouped);
}

static void process_batch(StatefulRun *run, uint64_t first, size_t count)
{
    const RowStore *const store = run->filter.store;
    RowRun *const runs = scratch_reserve(&run->runs, count, sizeof *runs);
    RowRun *end = runs;
    for (uint64_t row = first; row < first + count; row += end++->count) {
        const bool restarts =
            row == store_sequence_start(store, run->next_sequence) && select_next_sequence(run, row);
        const uint64_t next = MIN(store_sequence_start(store, run->next_sequence), first + count);
        *end = (RowRun){run->sequences.latest, (uint32_t)(row - first), (uint32_t)(next - row), restarts};
    }
    qsort(runs, (size_t)(end - runs), sizeof *runs, compare_runs);
    double *const results =
        scratch_reserve(&run->results, count * run->stateful->result_width, sizeof(double));
    const Rows batch = store_rows(store, first, count, &run->filter.workers->fetched);
    for (const RowRun *group = runs, *next; group < end; group = next) {
        for (next = group + 1; next < end && next->sequence == group->sequence && !next->restarts;)
            next++;
        advance_sequence(run, first, batch, group, next, results);
    }
    run->stateful->write(run->stateful->context, &run->filter, first, count, results);
}

static CheckpointFile load_checkpoint(StatefulRun *run, CheckpointIdentity identity, Buffer *contents)
{
    const CheckpointFile file = checkpoint_open(run->options->checkpoint, contents);
    if (file.descriptor < 0)
        return file;
    const bool is_same_model = checkpoint_parse(buffer_view(contents), file.path, identity, &run->sequences);
    for (size_t i = 0; i < symbol_table_count(run->sequences.names); i++) {
        Buffer *const state = &run->sequences.states[i].filter;
        run->sequences.states[i].history.length *= is_same_model;
        if (state->length > 0 && !run->stateful->restore(run->stateful->context, state, is_same_model))
            die_damaged_checkpoint(file.path);
    }
    if (!is_same_model)
        notice("%s: the model has changed since the checkpoint, so the filter starts from the new model",
               file.path);
    return file;
}

/* The table keeps the input order, and starts a sequence of its store at each change of name. */
static void open_table(StatefulRun *run, const Model *model, Input *input)
{
    TableOptions options = run->options->table;
    options.split_repeats |= options.interleaved;
    options.interleaved = false;
    run->request = model_make_table_request(model, &run->options->table);
    TableRequest request = run->request;
    Column *const columns = keep_until_exit(duplicate(request.columns, request.column_count, sizeof(Column)));
    for (size_t i = 0; run->stateful->accepts_new_symbols && i < model->column_count; i++)
        columns[i].unseen = UNSEEN_OTHER;
    request.options = &options;
    request.columns = columns;
    request.is_ordered |= run->stateful->needs_order;
    request.finish_rows = design_has_inputs(model->design) ? nullptr : request.finish_rows;
    run->filter =
        filter_open(model, input, run->options, (FilterMode){.validation = VALIDATE_NOTHING}, &request);
}

int run_stateful_filter(const StatefulFilter *stateful, const Model *model, Input *input,
                        const Options *options)
{
    StatefulRun run = {.stateful = stateful,
                       .options = options,
                       .sequences.names = symbol_table_new(),
                       .sequence_store = store_new(memory_get_limit() / 4)};
    Buffer contents = {};
    const CheckpointIdentity identity =
        options->checkpoint ? make_checkpoint_identity(stateful->program, model) : (CheckpointIdentity){};
    const CheckpointFile file =
        options->checkpoint ? load_checkpoint(&run, identity, &contents) : (CheckpointFile){};
    open_table(&run, model, input);
    const size_t batch_rows =
        BATCH_CELLS / (stateful->result_width + model->number_width + model->symbol_width) + 1;
    for (uint64_t first = 0; filter_read(&run.filter); filter_release(&run.filter, first))
        for (size_t count; (count = (size_t)MIN(store_row_count(run.filter.store) - first, batch_rows));
             first += count)
            process_batch(&run, first, count);
    filter_close(&run.filter);
    const int status = program_finish();
    if (options->checkpoint) {
        contents.length = 0;
        checkpoint_format(&run.sequences, identity, &contents);
        checkpoint_commit(file, buffer_view(&contents));
    }
    sequence_states_free(&run.sequences);
    store_free(run.sequence_store);
    store_scratch_free(&run.fetched);
    void *const blocks[] = {contents.bytes,       run.latest_parts,  run.name.bytes,           run.runs.bytes,
                            run.hook_state.bytes, run.results.bytes, run.grouped_results.bytes};
    for (size_t i = 0; i < LENGTH(blocks); i++)
        free(blocks[i]);
    return status;
}
