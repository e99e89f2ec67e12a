/* Reads in rounds: a window of complete lines is split into chunks, which are parsed in parallel and stored
 * in order.  A round ends early at an invalid row, or at a record that continues past its chunk. */
#include "table/reader.h"

#include "base/thread_pool.h"

#include <stdatomic.h>

enum {
    MIN_WINDOW = 1 << 10,
    FIRST_WINDOW = 32 << 10,
    SERIAL_BYTES = 64 << 10, /* a window this small is parsed by one thread */
    MIN_CHUNK = 16 << 10,
    MAX_CHUNK = 128 << 10,
    CHUNKS_PER_THREAD = 4,
    /* The target size of a read, per thread, for at least 2 and at most MAX_SHARES threads. */
    SHARE_BYTES = 1 << 20,
    SHARE_ROWS = 64 << 10,
    SHARE_CELLS = 160 << 10,
    MAX_SHARES = 32,
};

typedef struct {
    Table *table;
    RowStore *store;
    ChunkRange range;
    size_t chunk_count;
    uint64_t target_row_count; /* the remaining chunks are dropped when the store has this many rows */
    const char *next;
    uint64_t line;
    atomic_bool has_stopped;
    bool needs_input;
} Round;

/* The start of the first line that starts at or after `at`, which is inside the window. */
static const char *find_line_start(const char *at, const char *end)
{
    return (const char *)memchr(at - 1, '\n', (size_t)(end - at) + 1) + 1;
}

static const char *get_chunk_start(const Round *round, size_t chunk)
{
    const char *const start = round->range.raw.start, *const stop = round->range.stop;
    return chunk ? find_line_start(start + (size_t)(stop - start) * chunk / round->chunk_count, stop) : start;
}

static void parse_chunk(void *context, size_t task, size_t worker)
{
    Round *round = context;
    if (round->has_stopped)
        return;
    ChunkRange range = round->range;
    range.raw.start = get_chunk_start(round, task);
    range.stop = get_chunk_start(round, task + 1);
    chunk_parse(&round->table->chunks[worker], &round->table->layout, range);
}

static SourceLocation locate_next_line(const Round *round)
{
    return (SourceLocation){input_location(round->table->input).file, round->line + 1};
}

static void report_skip(Table *table, SkipReason reason, SourceLocation location)
{
    static const char *const messages[SKIP_REASON_COUNT] = {
        [SKIP_BLANK] = "skipped the blank lines between rows; give -b if they end sequences",
        [SKIP_HEADER] = "the header is repeated, which starts a new sequence",
        [SKIP_SUMMARY] = "skipped the summary rows, such as totals and averages",
        [SKIP_EMPTY_END] =
            "skipped the lines of only delimiters at the end; write NA in them if they are rows",
        [SKIP_NOTHING] = "read the blank lines between rows as missing cells; give -b if they end sequences",
    };
    if (messages[reason] && !table->has_reported[reason])
        notice("%s:%ju: %s", location.file, (uintmax_t)location.line, messages[reason]);
    table->has_reported[reason] = true;
}

/* Records the source line of each row, and reports the lines between rows. */
static void mark_lines(Round *round, const Chunk *chunk)
{
    Table *table = round->table;
    const uint64_t base = store_row_count(round->store);
    for (size_t i = 0, row = 0;; i++) {
        const size_t end = i < chunk->skip_count ? chunk->skips[i].row : chunk->row_count;
        if (end > row) {
            const SourceLocation location = locate_next_line(round);
            if (table->follows_blank && !table->options.blank_lines &&
                table->layout.sequence_field == NO_FIELD)
                report_skip(table, SKIP_BLANK, (SourceLocation){location.file, location.line - 1});
            table->follows_blank = false;
            store_mark(round->store, base + row, location, 1);
            round->line += end - row;
        }
        if (i == chunk->skip_count)
            return;
        const SkipReason reason = chunk->skips[i].reason;
        table->follows_blank = reason == SKIP_BLANK && (end > 0 || store_is_open(round->store));
        if (reason != SKIP_BLANK)
            report_skip(table, reason, locate_next_line(round));
        round->line += chunk->skips[i].line_count;
        row = end;
    }
}

static bool ends_sequence_at(const Chunk *chunk, const Layout *layout, size_t row)
{
    for (size_t i = 0; i < chunk->skip_count; i++)
        if (chunk->skips[i].row == row && ends_sequence(chunk->skips[i], layout))
            return true;
    return false;
}

static StringView get_sequence_name(const Chunk *chunk, size_t sequence)
{
    const uint64_t start = chunk->sequences[sequence].name;
    const uint64_t end =
        sequence + 1 < chunk->sequence_count ? chunk->sequences[sequence + 1].name : chunk->names.length;
    return (StringView){chunk->names.bytes + start, (size_t)(end - start)};
}

static void check_empty_names(Table *table, const RowStore *store, const Chunk *chunk, size_t first)
{
    for (size_t i = first; i < chunk->sequence_count && !table->has_empty_name; i++)
        if (get_sequence_name(chunk, i).length == 0) {
            const SourceLocation location =
                store_locate_row(store, store_row_count(store) + chunk->sequences[i].row);
            warning("%s:%ju: the cell in column %s is empty, which starts a sequence with no name; name the "
                    "sequence in every row",
                    location.file, (uintmax_t)location.line, table->sequence_column);
            table->has_empty_name = true;
        }
}

static void store_sequences(Table *table, RowStore *store, const Chunk *chunk)
{
    Buffer *previous = &table->sequence_name;
    const StringView first = get_sequence_name(chunk, 0);
    const bool has_same_name = store_row_count(store) > 0 && view_equals(first, buffer_view(previous));
    /* The cells of a ragged row may be in the wrong fields. */
    const bool continues = (has_same_name || chunk->is_ragged) && store_is_open(store) &&
                           !ends_sequence_at(chunk, &table->layout, 0);
    table->has_hidden_boundaries |= has_same_name && !continues;
    const StringView names = {table->layout.sequence_field == NO_FIELD ? nullptr : chunk->names.bytes,
                              chunk->names.length};
    if (table->layout.sequence_field != NO_FIELD && !chunk->is_ragged)
        check_empty_names(table, store, chunk, continues);
    store_start_sequences(store, chunk->sequences + continues, chunk->sequence_count - continues, names);
    if (chunk->sequence_count > continues) {
        previous->length = 0;
        buffer_add(previous, get_sequence_name(chunk, chunk->sequence_count - 1));
    }
}

static void add_part_start(Table *table, uint64_t row)
{
    table->part_starts =
        reserve(table->part_starts, &table->part_capacity, table->part_count + 1, sizeof row);
    table->part_starts[table->part_count++] = row;
}

uint64_t table_find_part(const Table *table, uint64_t row)
{
    size_t low = 0;
    for (size_t high = table->part_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table->part_starts[middle] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return table->earlier_part_count + low;
}

/* For --interleaved: the store's sequences are the parts of the input, and the names are kept apart. */
static void store_parts(Table *table, RowStore *store, const Chunk *chunk)
{
    if (!chunk->is_ragged)
        check_empty_names(table, store, chunk, 0);
    for (size_t i = 0, skip = 0; i < chunk->sequence_count; i++) {
        const uint64_t row = chunk->sequences[i].row;
        bool starts_part = !store_is_open(store);
        for (; skip < chunk->skip_count && chunk->skips[skip].row <= row; skip++)
            starts_part |= ends_sequence(chunk->skips[skip], &table->layout);
        if (starts_part)
            store_start_sequences(store, &(SequenceStart){row, 0}, 1, (StringView){});
        interleaving_name_rows(
            table->interleaving, chunk->is_ragged ? (StringView){} : get_sequence_name(chunk, i),
            (size_t)((i + 1 < chunk->sequence_count ? chunk->sequences[i + 1].row : chunk->row_count) - row));
    }
}

/* Checks the rows of a chunk that has just been stored, in parts that its repeated headers separate. */
static void check_order(Table *table, const RowStore *store, const Chunk *chunk)
{
    const uint64_t base = store_row_count(store) - chunk->row_count;
    for (size_t i = 0, first = 0; i <= chunk->skip_count; i++) {
        const bool is_header = i < chunk->skip_count && chunk->skips[i].reason == SKIP_HEADER;
        table->has_several_parts |= is_header;
        if (!table->order_check || (!is_header && i < chunk->skip_count))
            continue;
        const size_t end = is_header ? chunk->skips[i].row : chunk->row_count;
        order_check_rows(table->order_check, store, base + first, base + end, chunk->text,
                         chunk->starts + first * table->format.dialect.width);
        if (is_header)
            order_check_end_table(table->order_check);
        first = end;
    }
}

static void store_chunk(void *context, size_t task, size_t worker)
{
    Round *round = context;
    Table *table = round->table;
    const Layout *layout = &table->layout;
    Chunk *chunk = &table->chunks[worker];
    if (round->has_stopped)
        return;
    chunk_intern_symbols(chunk, layout);
    mark_lines(round, chunk);
    for (size_t i = 0; table->options.split_repeats && i < chunk->skip_count; i++)
        if (ends_sequence(chunk->skips[i], layout))
            add_part_start(table, store_row_count(round->store) + chunk->skips[i].row);
    if (chunk->row_count) {
        (table->interleaving ? store_parts : store_sequences)(table, round->store, chunk);
        if (table->request.keep_lines)
            store_add_lines(round->store, chunk->text, chunk->starts, layout->dialect->width,
                            chunk->row_count);
        const Rows rows = {chunk->row_count,     layout->number_width,
                           layout->symbol_width, chunk->numbers,
                           chunk->symbols,       layout->weight_field == NO_FIELD ? nullptr : chunk->weights};
        store_append(round->store, rows, false);
        footer_check_add_rows(&table->footer_check, chunk, layout, round->store);
    }
    check_order(table, round->store, chunk);
    if (ends_sequence_at(chunk, layout, chunk->row_count))
        store_end_sequence(round->store);
    if (chunk->error.length)
        buffer_printf(&table->error, "%s", chunk->error.bytes);
    table->has_hidden_boundaries |= chunk->has_hidden_boundaries;
    round->next = chunk->next;
    round->needs_input = chunk->needs_input;
    round->has_stopped = chunk->next != get_chunk_start(round, task + 1) ||
                         store_row_count(round->store) >= round->target_row_count;
}

static size_t count_shares(void)
{
    return MIN(MAX(pool_worker_count(), 2), (size_t)MAX_SHARES);
}

static size_t get_rows_per_read(const Table *table)
{
    const size_t cells = MAX(table->layout.number_width + table->layout.symbol_width, 1);
    return count_shares() * MIN((size_t)SHARE_ROWS, SHARE_CELLS / cells + 1);
}

static size_t prepare_chunks(Table *table, size_t bytes)
{
    if (bytes <= SERIAL_BYTES)
        return 1;
    const size_t threads = pool_worker_count();
    if (table->chunk_count < threads) {
        table->chunks = resize(table->chunks, threads, sizeof *table->chunks);
        memset(table->chunks + table->chunk_count, 0, (threads - table->chunk_count) * sizeof *table->chunks);
        table->chunk_count = threads;
    }
    const size_t size =
        MIN(MAX(bytes / (CHUNKS_PER_THREAD * count_shares()), (size_t)MIN_CHUNK), (size_t)MAX_CHUNK);
    return MIN(round_up(bytes / size, threads), bytes / MIN_CHUNK);
}

/* The window grows quickly while rounds use all of it.  It shrinks when a round ends early, so that the
 * discarded work is proportional to the useful work. */
static void resize_window(Table *table, size_t used, uint64_t rows, bool ended_early)
{
    const size_t expected = ended_early ? 2 * used : MAX(8 * used, table->window);
    table->window = MAX(expected, (size_t)MIN_WINDOW);
    if (table->window > SERIAL_BYTES) {
        const size_t max_window =
            rows ? (size_t)((double)used / (double)rows * (double)get_rows_per_read(table)) : SIZE_MAX;
        table->window = MIN(table->window, MIN(max_window, count_shares() * SHARE_BYTES));
    }
}

/* The first line has arrived, and `first_end` is its end.  False if its record needs more input. */
static bool run_round(Table *table, RowStore *store, size_t first_end, size_t max_rows, bool is_invalid)
{
    const StringView unread = input_unread(table->input);
    const char *const start = unread.bytes, *end = start + unread.length;
    while (end[-1] != '\n')
        end--;
    const size_t expected =
        is_invalid ? first_end : MAX(first_end, MIN(table->window, (size_t)(end - start)));
    const char *const stop = find_line_start(start + expected, end);
    const uint64_t rows_before = store_row_count(store), line_before = input_location(table->input).line;
    Round round = {.table = table, .store = store, .line = line_before, .target_row_count = UINT64_MAX};
    round.range = (ChunkRange){{start, end, input_has_ended(table->input)}, stop, max_rows, is_invalid};
    round.chunk_count =
        max_rows == SIZE_MAX && expected > first_end ? prepare_chunks(table, (size_t)(stop - start)) : 1;
    if (round.chunk_count > 1)
        round.target_row_count = rows_before + get_rows_per_read(table) * 5 / 4;
    pool_run(round.chunk_count, parse_chunk, store_chunk, &round);
    const size_t used = (size_t)(round.next - start);
    input_skip(table->input, used, round.line - line_before);
    if (!is_invalid)
        resize_window(table, used, store_row_count(store) - rows_before, round.next < stop);
    return used > 0 || !round.needs_input;
}

/* Validates the end of the current file, and advances to the next file that has rows. */
static bool finish_file(Table *table, const RowStore *store)
{
    table_reject_truncation(table, store_row_count(store));
    footer_check_finish(&table->footer_check);
    if (table->order_check)
        order_check_end_table(table->order_check);
    table->follows_blank = false;
    while (table_open_next_file(table))
        if (detect_table_format(table->input, &table->request, &table->syntax, &table->layout,
                                &table->format)) {
            table_reset_footer_check(table);
            add_part_start(table, store_row_count(store));
            table->has_several_parts = true;
            return true;
        }
    return false;
}

static void read_delimited(Table *table, RowStore *store, uint64_t max_rows)
{
    const bool is_invalid = table->error.length > 0, was_open = store_is_open(store);
    const uint64_t rows_before = store_row_count(store);
    if (is_invalid) {
        reject_second_model(table->input); /* its input_peek() also rejects the incomplete marker */
        const SourceLocation location = input_location(table->input);
        reject_at(table->options.keep_going, (SourceLocation){location.file, location.line + 1}, "%s",
                  table->error.bytes);
        table->error.length = 0;
    }
    table->window = table->window ? table->window : FIRST_WINDOW;
    while (!table->has_ended && store_row_count(store) == rows_before && store_is_open(store) == was_open &&
           !table->error.length) {
        const size_t first_end = input_await_line(table->input, 0);
        if (first_end == 0 && was_open) {
            store_end_sequence(store);
        } else if (first_end == 0) {
            table->has_ended = !finish_file(table, store);
        } else {
            input_read_available(table->input, table->window);
            const size_t max_round_rows =
                max_rows == UINT64_MAX ? SIZE_MAX : (size_t)(max_rows - rows_before);
            if (!run_round(table, store, first_end, is_invalid ? 1 : max_round_rows, is_invalid) &&
                input_await(table->input))
                input_read_available(table->input, 2 * input_unread(table->input).length);
        }
    }
    for (size_t i = 0; table->has_ended && i < table->chunk_count; i++)
        chunk_free(&table->chunks[i]);
}

static void read_rows(Table *table, RowStore *store, uint64_t max_rows)
{
    const uint64_t rows_before = store_row_count(store);
    if (table->fasta)
        fasta_read(table, store);
    else
        read_delimited(table, store, max_rows);
    const bool is_echoed = table->request.keep_lines && !table->options.keep;
    if (store_row_count(store) > rows_before && input_mark_used(table->input) && !is_echoed)
        die_usage("-o would replace the table in %s with output that lacks its rows; name another file",
                  input_location(table->input).file);
    if (table->has_ended && store_row_count(store) == 0)
        table_reject_empty(table, input_location(table->input));
    if (table->has_ended && input_unused_file(table->input))
        warning("%s: the file has no rows; check the program that wrote it, or omit it",
                input_unused_file(table->input));
}

bool table_read_until(Table *table, RowStore *store, uint64_t max_rows)
{
    if (table->has_ended)
        return false;
    const uint64_t rows_before = store_row_count(store);
    table->earlier_part_count += table->part_count;
    table->part_count = 0;
    /* Schema inference, which requests no columns, converts interleaved rows before they are grouped. */
    do
        read_rows(table, store, max_rows);
    while (table->interleaving && table->request.column_count && !table->has_ended);
    if (table->interleaving && table->has_ended)
        interleaving_group_rows(table->interleaving, store);
    if (store_row_count(store) > rows_before && table->request.finish_rows)
        table->request.finish_rows(&table->request, store, rows_before, &table->hook_state);
    return !table->has_ended;
}

bool table_read(Table *table, RowStore *store)
{
    return table_read_until(table, store, UINT64_MAX);
}
