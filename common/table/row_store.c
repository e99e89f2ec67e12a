/* The row store: one spill buffer for each array of row data. */
#include "table/row_store.h"

#include "text/number.h"

enum { CONVERSION_BATCH_CELLS = 32 << 10 };

/* Its first member is the row, as in SequenceStart, so that find_entry() searches both. */
typedef struct {
    uint64_t row, per_line;
    SourceLocation location;
} LocationMark;

enum { NUMBERS, SYMBOLS, WEIGHTS, TEXT, LINE_STARTS, SEQUENCES, NAMES, MARKS, SOURCE_ROWS, BUFFER_COUNT };

struct RowStore {
    MemoryBudget budget;
    uint64_t row_count;
    size_t number_width, symbol_width;
    SpillBuffer *buffers[BUFFER_COUNT];
    RowStore *source; /* its buffers share this budget */
    LocationMark last_mark;
    uint64_t sequence_count, mark_count;
    uint64_t first_sequence, first_mark; /* not yet released */
    bool is_weighted, is_named, is_open;
};

RowStore *store_new(size_t memory)
{
    RowStore *store = allocate(1, sizeof *store);
    store->budget.available_bytes = (int64_t)MIN(memory, (size_t)INT64_MAX / 2);
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        store->buffers[i] = spill_new(&store->budget);
    return store;
}

void store_free(RowStore *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        spill_free(store->buffers[i]);
    store_free(store->source);
    free(store);
}

void store_scratch_free(StoreScratch *scratch)
{
    free(scratch->numbers.bytes);
    free(scratch->symbols.bytes);
    free(scratch->weights.bytes);
    free(scratch->bytes.bytes);
    free(scratch->starts.bytes);
    *scratch = (StoreScratch){};
}

uint64_t store_row_count(const RowStore *store)
{
    return store->row_count;
}

static const void *view_items(const SpillBuffer *buffer, uint64_t first, size_t count, size_t size,
                              Scratch *scratch)
{
    static const double empty[STRING_PADDING / sizeof(double)];
    return count && size ? spill_view(buffer, first * size, count * size, scratch) : empty;
}

Rows store_rows(const RowStore *store, uint64_t first, size_t count, StoreScratch *scratch)
{
    Rows rows = {.count = count, .number_width = store->number_width, .symbol_width = store->symbol_width};
    rows.numbers = view_items(store->buffers[NUMBERS], first, count, rows.number_width * sizeof(double),
                              &scratch->numbers);
    rows.symbols = view_items(store->buffers[SYMBOLS], first, count, rows.symbol_width * sizeof(Symbol),
                              &scratch->symbols);
    if (store->is_weighted)
        rows.weights = view_items(store->buffers[WEIGHTS], first, count, sizeof(double), &scratch->weights);
    return rows;
}

static Lines gather_lines(const RowStore *store, uint64_t first, size_t count, StoreScratch *scratch)
{
    const RowStore *source = store->source;
    uint64_t *starts = scratch_reserve(&scratch->starts, 2 * count + 1, sizeof *starts),
             *offsets = starts + count + 1;
    starts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t range[2];
        spill_read(source->buffers[LINE_STARTS], store_get_source_row(store, first + i) * sizeof *range,
                   sizeof range, range);
        offsets[i] = range[0];
        starts[i + 1] = starts[i] + range[1] - range[0];
    }
    char *bytes = scratch_reserve(&scratch->bytes, (size_t)starts[count] + STRING_PADDING, 1);
    for (size_t i = 0; i < count; i++)
        spill_read(source->buffers[TEXT], offsets[i], (size_t)(starts[i + 1] - starts[i]), bytes + starts[i]);
    return (Lines){bytes, starts};
}

Lines store_lines(const RowStore *store, uint64_t first, size_t count, StoreScratch *scratch)
{
    if (store->source)
        return gather_lines(store, first, count, scratch);
    const uint64_t *starts = view_items(store->buffers[LINE_STARTS], first, count ? count + 1 : 0,
                                        sizeof *starts, &scratch->starts);
    return (Lines){
        view_items(store->buffers[TEXT], starts[0], (size_t)(starts[count] - starts[0]), 1, &scratch->bytes),
        starts};
}

/* Among entries `low` up to `high`, the last whose row is at most `row`; else `low`. */
static uint64_t find_entry(const SpillBuffer *entries, size_t size, uint64_t low, uint64_t high, uint64_t row)
{
    while (high - low > 1) {
        const uint64_t middle = low + (high - low) / 2;
        if (spill_read_word(entries, middle * size) <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

SourceLocation store_locate_row(const RowStore *store, uint64_t row)
{
    if (store->source)
        return store_locate_row(store->source, store_get_source_row(store, MIN(row, store->row_count - 1)));
    if (store->mark_count == 0)
        return (SourceLocation){nullptr, 0};
    LocationMark mark;
    const uint64_t index =
        find_entry(store->buffers[MARKS], sizeof mark, store->first_mark, store->mark_count, row);
    spill_read(store->buffers[MARKS], index * sizeof mark, sizeof mark, &mark);
    return (SourceLocation){mark.location.file, mark.location.line + (row - mark.row) / mark.per_line};
}

void store_mark(RowStore *store, uint64_t row, SourceLocation location, uint64_t per_line)
{
    const LocationMark *last = &store->last_mark;
    if (last->location.file == location.file && last->per_line == per_line &&
        last->row + (location.line - last->location.line) * per_line == row)
        return;
    store->last_mark = (LocationMark){row, per_line, location};
    memcpy(spill_extend(store->buffers[MARKS], sizeof *last), last, sizeof *last);
    store->mark_count++;
}

uint64_t store_sequence_count(const RowStore *store)
{
    return store->sequence_count;
}

bool store_is_open(const RowStore *store)
{
    return store->is_open;
}

uint64_t store_sequence_start(const RowStore *store, uint64_t sequence)
{
    if (sequence >= store->sequence_count)
        return store->row_count;
    return spill_read_word(store->buffers[SEQUENCES], sequence * sizeof(SequenceStart));
}

uint64_t store_find_sequence(const RowStore *store, uint64_t row)
{
    return find_entry(store->buffers[SEQUENCES], sizeof(SequenceStart), store->first_sequence,
                      store->sequence_count, row);
}

static uint64_t get_name_offset(const RowStore *store, uint64_t sequence)
{
    if (sequence >= store->sequence_count)
        return spill_end(store->buffers[NAMES]);
    return spill_read_word(store->buffers[SEQUENCES],
                           sequence * sizeof(SequenceStart) + offsetof(SequenceStart, name));
}

void store_add_sequence_name(const RowStore *store, uint64_t sequence, Buffer *out)
{
    if (!store->is_named) {
        buffer_commit(out, format_count(buffer_reserve(out, NUMBER_CAPACITY), sequence + 1));
        return;
    }
    const uint64_t start = get_name_offset(store, sequence);
    const size_t length = (size_t)(get_name_offset(store, sequence + 1) - start);
    char *destination = buffer_reserve(out, length);
    if (length)
        spill_read(store->buffers[NAMES], start, length, destination);
    out->length += length;
}

static void append_bytes(SpillBuffer *buffer, const void *items, size_t size)
{
    if (size)
        memcpy(spill_extend(buffer, size), items, size);
}

void store_start_sequences(RowStore *store, const SequenceStart *starts, size_t count, StringView names)
{
    if (count == 0)
        return;
    const uint64_t rows = store->row_count, name_shift = spill_end(store->buffers[NAMES]) - starts[0].name;
    SequenceStart *added = spill_extend(store->buffers[SEQUENCES], count * sizeof *added);
    for (size_t i = 0; i < count; i++)
        added[i] = (SequenceStart){rows + starts[i].row, name_shift + starts[i].name};
    store->is_named = names.bytes != nullptr;
    if (store->is_named)
        append_bytes(store->buffers[NAMES], names.bytes + starts[0].name, names.length - starts[0].name);
    store->sequence_count += count;
    store->is_open = true;
}

void store_end_sequence(RowStore *store)
{
    store->is_open = false;
}

void store_add_lines(RowStore *store, const char *text, const uint32_t *starts, size_t stride, size_t count)
{
    const uint64_t base = spill_end(store->buffers[TEXT]);
    if (spill_end(store->buffers[LINE_STARTS]) == 0)
        append_bytes(store->buffers[LINE_STARTS], &base, sizeof base);
    if (count == 0)
        return;
    uint64_t *ends = spill_extend(store->buffers[LINE_STARTS], count * sizeof *ends);
    for (size_t line = 0; line < count; line++)
        ends[line] = base + starts[(line + 1) * stride];
    append_bytes(store->buffers[TEXT], text, starts[count * stride]);
}

void store_append(RowStore *store, Rows rows, bool starts_sequence)
{
    if (rows.count == 0)
        return;
    if (starts_sequence || store->sequence_count == 0) {
        store_start_sequences(store, &(SequenceStart){0, 0}, 1, (StringView){nullptr, 0});
        store_end_sequence(store);
    }
    store->number_width = rows.number_width;
    store->symbol_width = rows.symbol_width;
    append_bytes(store->buffers[NUMBERS], rows.numbers, rows.count * rows.number_width * sizeof(double));
    append_bytes(store->buffers[SYMBOLS], rows.symbols, rows.count * rows.symbol_width * sizeof(Symbol));
    store->is_weighted = rows.weights != nullptr;
    if (store->is_weighted)
        append_bytes(store->buffers[WEIGHTS], rows.weights, rows.count * sizeof(double));
    store->row_count += rows.count;
}

void store_blank_row(RowStore *store, uint64_t row, size_t number_count, size_t symbol_count)
{
    const double number = NAN;
    const Symbol symbol = NO_SYMBOL;
    for (size_t i = 0; i < number_count; i++)
        spill_overwrite(store->buffers[NUMBERS], (row * store->number_width + i) * sizeof number,
                        sizeof number, &number);
    for (size_t i = 0; i < symbol_count; i++)
        spill_overwrite(store->buffers[SYMBOLS], (row * store->symbol_width + i) * sizeof symbol,
                        sizeof symbol, &symbol);
}

void store_overwrite(RowStore *store, uint64_t first, Rows rows)
{
    const size_t number_size = store->number_width * sizeof(double),
                 symbol_size = store->symbol_width * sizeof(Symbol);
    spill_overwrite(store->buffers[NUMBERS], first * number_size, rows.count * number_size, rows.numbers);
    spill_overwrite(store->buffers[SYMBOLS], first * symbol_size, rows.count * symbol_size, rows.symbols);
}

void store_scale_weights(RowStore *store, double from, double to)
{
    double weights[1024];
    for (uint64_t first = 0; first < store->row_count; first += LENGTH(weights)) {
        const size_t count = (size_t)MIN(LENGTH(weights), store->row_count - first);
        spill_read(store->buffers[WEIGHTS], first * sizeof *weights, count * sizeof *weights, weights);
        for (size_t row = 0; row < count; row++)
            weights[row] = weights[row] / from * to;
        spill_overwrite(store->buffers[WEIGHTS], first * sizeof *weights, count * sizeof *weights, weights);
    }
}

static void release_cells(RowStore *store, uint64_t row)
{
    spill_release(store->buffers[NUMBERS], row * store->number_width * sizeof(double));
    spill_release(store->buffers[SYMBOLS], row * store->symbol_width * sizeof(Symbol));
}

void store_release(RowStore *store, uint64_t row)
{
    if (row == 0)
        return;
    release_cells(store, row);
    if (store->is_weighted)
        spill_release(store->buffers[WEIGHTS], row * sizeof(double));
    if (spill_end(store->buffers[LINE_STARTS]) > 0) {
        spill_release(store->buffers[TEXT],
                      spill_read_word(store->buffers[LINE_STARTS], row * sizeof(uint64_t)));
        spill_release(store->buffers[LINE_STARTS], row * sizeof(uint64_t));
    }
    /* The previous row keeps its location and its sequence, which may still be open. */
    store->first_mark = find_entry(store->buffers[MARKS], sizeof(LocationMark), store->first_mark,
                                   store->mark_count, row - 1);
    spill_release(store->buffers[MARKS], store->first_mark * sizeof(LocationMark));
    store->first_sequence = store_find_sequence(store, row - 1);
    spill_release(store->buffers[NAMES], get_name_offset(store, store->first_sequence));
    spill_release(store->buffers[SEQUENCES], store->first_sequence * sizeof(SequenceStart));
}

void store_convert(RowStore *store, size_t number_width, size_t symbol_width, RowConverter *convert,
                   void *context)
{
    SpillBuffer *numbers = spill_new(&store->budget), *symbols = spill_new(&store->budget);
    const size_t batch_rows = CONVERSION_BATCH_CELLS / (store->number_width + store->symbol_width + 1) + 1;
    double *new_numbers = allocate(batch_rows * number_width, sizeof *new_numbers);
    Symbol *new_symbols = allocate(batch_rows * symbol_width, sizeof *new_symbols);
    StoreScratch scratch = {};
    for (uint64_t first = 0; first < store->row_count; first += batch_rows) {
        const size_t count = (size_t)MIN(batch_rows, store->row_count - first);
        convert(context, store_rows(store, first, count, &scratch), new_numbers, new_symbols);
        release_cells(store, first + count);
        append_bytes(numbers, new_numbers, count * number_width * sizeof *new_numbers);
        append_bytes(symbols, new_symbols, count * symbol_width * sizeof *new_symbols);
    }
    store_scratch_free(&scratch);
    free(new_numbers);
    free(new_symbols);
    spill_free(store->buffers[NUMBERS]);
    spill_free(store->buffers[SYMBOLS]);
    store->buffers[NUMBERS] = numbers;
    store->buffers[SYMBOLS] = symbols;
    store->number_width = number_width;
    store->symbol_width = symbol_width;
}

const RowStore *store_begin_reordering(RowStore *store)
{
    RowStore *source = duplicate(store, 1, sizeof *store);
    *store = (RowStore){.budget = store->budget, .source = source};
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        store->buffers[i] = spill_new(&store->budget);
    spill_append_zeros(store->buffers[SOURCE_ROWS], source->row_count * sizeof(uint64_t));
    return source;
}

void store_set_source_row(RowStore *store, uint64_t row, uint64_t source_row)
{
    spill_overwrite(store->buffers[SOURCE_ROWS], row * sizeof row, sizeof row, &source_row);
}

void store_finish_reordering(RowStore *store)
{
    RowStore *source = store->source;
    store->row_count = source->row_count;
    store->number_width = source->number_width;
    store->symbol_width = source->symbol_width;
    store->is_weighted = source->is_weighted;
    const size_t row_sizes[] = {[NUMBERS] = store->number_width * sizeof(double),
                                [SYMBOLS] = store->symbol_width * sizeof(Symbol),
                                [WEIGHTS] = store->is_weighted * sizeof(double)};
    Scratch scratch = {};
    for (size_t i = 0; i < LENGTH(row_sizes); i++) {
        const size_t size = row_sizes[i], step = CONVERSION_BATCH_CELLS / (size + 1) + 1;
        for (uint64_t first = 0; size && first < store->row_count; first += step) {
            const size_t count = (size_t)MIN(step, store->row_count - first);
            const uint64_t *rows =
                view_items(store->buffers[SOURCE_ROWS], first, count, sizeof *rows, &scratch);
            char *cells = spill_extend(store->buffers[i], count * size);
            for (size_t row = 0; row < count; row++)
                spill_read(source->buffers[i], rows[row] * size, size, cells + row * size);
        }
        spill_free(source->buffers[i]);
        source->buffers[i] = nullptr;
    }
    free(scratch.bytes);
}

RowStore *store_get_source(const RowStore *store)
{
    return store->source;
}

uint64_t store_get_source_row(const RowStore *store, uint64_t row)
{
    return spill_read_word(store->buffers[SOURCE_ROWS], row * sizeof row);
}
