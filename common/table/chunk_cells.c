/* Converts a chunk's cells, column by column.  An invalid cell ends the chunk before its row. */
#include "table/chunk.h"

#include "table/fields.h"
#include "table/parse_digits.h"
#include "text/timestamp.h"

#include <limits.h>
#include <math.h>

enum { MIN_CACHE = 64, MAX_CACHE = 1 << 14, PREFETCH_ROWS = 12 };

/* Ends the chunk before `row`, and returns the empty buffer for the error message. */
static Buffer *set_error_row(Chunk *chunk, size_t row)
{
    chunk->row_count = row;
    chunk->error.length = 0;
    return &chunk->error;
}

static StringView get_cell(const Chunk *chunk, const Layout *layout, size_t row, size_t field)
{
    return chunk_get_cell(chunk, row * layout->dialect->width + field);
}

/* Returns the index of the first cell that is not a number, or else the cell count. */
static size_t read_numbers(Chunk *chunk, const Layout *layout, const uint32_t *fields, size_t width,
                           double *numbers)
{
    const size_t count = chunk->row_count * width;
    const CellGrid grid = {chunk->text, chunk->starts, chunk->row_count, layout->dialect->width,
                           fields,      width};
    uint32_t *unparsed = scratch_reserve(&chunk->index_scratch, count + SCAN_PADDING, sizeof *unparsed);
    const size_t unparsed_count = SIMD_PICK(digit_kernels)->read_decimals(&grid, numbers, unparsed);
    for (size_t i = 0; layout->syntax->missing_number_count && i < count; i++)
        if (is_missing_number(layout->syntax, numbers[i]))
            numbers[i] = NAN;
    for (size_t i = 0, row = 0; i < unparsed_count; i++) {
        while (unparsed[i] >= (row + 1) * width)
            row++;
        const StringView cell = get_cell(chunk, layout, row, fields[unparsed[i] - row * width]);
        const CellType type =
            fields == layout->number_fields ? layout->numbers[unparsed[i] - row * width].type : CELL_NUMBER;
        if (parse_numeric_cell(layout->syntax, cell, &numbers[unparsed[i]]) ||
            (type == CELL_TIME && parse_timestamp(view_trim(cell), &numbers[unparsed[i]])))
            continue;
        if (type != CELL_LOG || !is_listed_word("-inf|-infinity|", view_trim(cell)))
            return unparsed[i];
        numbers[unparsed[i]] = -INFINITY;
    }
    return count;
}

static void reject_number(Chunk *chunk, const Layout *layout, size_t row, size_t column)
{
    describe_cell_error(&layout->numbers[column], get_cell(chunk, layout, row, layout->number_fields[column]),
                        set_error_row(chunk, row));
}

static void convert_numbers(Chunk *chunk, const Layout *layout)
{
    const size_t width = layout->number_width;
    const size_t valid_count = read_numbers(chunk, layout, layout->number_fields, width, chunk->numbers);
    if (valid_count < chunk->row_count * width)
        reject_number(chunk, layout, valid_count / width, valid_count % width);
    for (size_t column = 0; column < width; column++)
        for (size_t row = 0; layout->numbers[column].type == CELL_COUNT && row < chunk->row_count; row++)
            if (!is_count(chunk->numbers[row * width + column]))
                reject_number(chunk, layout, row, column);
}

static void convert_weights(Chunk *chunk, const Layout *layout)
{
    const uint32_t field = (uint32_t)layout->weight_field;
    const size_t numbers = read_numbers(chunk, layout, &field, 1, chunk->weights);
    size_t row = 0;
    while (row < numbers && chunk->weights[row] >= 0)
        row++;
    if (row < chunk->row_count)
        buffer_printf(set_error_row(chunk, row),
                      "'%.*s' is not a weight; each row needs a non-negative number",
                      VIEW_ARGS(get_cell(chunk, layout, row, field)));
}

/* Each thread has a direct-mapped cache of the symbols of up to eight bytes. */
static CachedSymbol *get_cache_entry(CachedSymbol *cache, size_t size, uint64_t key, size_t column)
{
    return &cache[((key + column * 0x632be59bd9b4e019) * 0x9e3779b97f4a7c15 >> 50) & (size - 1)];
}

static void grow_cache(Chunk *chunk, size_t cells)
{
    size_t size = MIN_CACHE;
    while (size < MIN(cells, (size_t)MAX_CACHE))
        size *= 2;
    if (size <= chunk->cache_size)
        return;
    free(chunk->cache);
    chunk->cache = allocate(size, sizeof *chunk->cache);
    chunk->cache_size = size;
}

static Symbol look_up_symbol(Chunk *chunk, const Layout *layout, size_t column, size_t row)
{
    const size_t field = layout->symbol_fields[column];
    const StringView cell = get_cell(chunk, layout, row, field);
    symbol_table_prefetch(layout->symbols[column].column.symbols,
                          get_cell(chunk, layout, MIN(row + PREFETCH_ROWS, chunk->row_count - 1), field));
    if (cell.length > sizeof(uint64_t))
        return parse_symbol_cell(&layout->symbols[column], layout->syntax,
                                 unquote_cell(cell, &chunk->unquoted));
    const uint64_t key = load_prefix(cell);
    CachedSymbol *entry = get_cache_entry(chunk->cache, chunk->cache_size, key, column);
    if (entry->key != key || entry->column != column + 1)
        *entry = (CachedSymbol){key, (uint32_t)column + 1,
                                parse_symbol_cell(&layout->symbols[column], layout->syntax,
                                                  unquote_cell(cell, &chunk->unquoted))};
    return entry->symbol;
}

static void reject_symbol(Chunk *chunk, const Layout *layout, size_t row, size_t column)
{
    describe_cell_error(&layout->symbols[column].column,
                        get_cell(chunk, layout, row, layout->symbol_fields[column]),
                        set_error_row(chunk, row));
}

/* A symbol table that may grow is not thread-safe, so its lookups wait for chunk_add_symbols(). */
static Symbol resolve_cache_miss(Chunk *chunk, const Layout *layout, size_t column, size_t row)
{
    if (layout->symbols[column].column.unseen == UNSEEN_ADD) {
        chunk->has_new_symbols = true;
        return UNKNOWN_SYMBOL;
    }
    const Symbol symbol = look_up_symbol(chunk, layout, column, row);
    if (symbol == UNKNOWN_SYMBOL)
        reject_symbol(chunk, layout, row, column);
    return symbol;
}

/* Returns the first row from `row` on whose symbol is not in the cache. */
static size_t convert_cached(const Chunk *chunk, const Layout *layout, size_t column, size_t row)
{
    const Chunk local = {.row_count = chunk->row_count,
                         .text = chunk->text,
                         .starts = chunk->starts,
                         .symbols = chunk->symbols,
                         .cache = chunk->cache,
                         .cache_size = chunk->cache_size};
    const size_t width = layout->dialect->width, symbol_width = layout->symbol_width;
    for (size_t at = row * width + layout->symbol_fields[column]; row < local.row_count; row++, at += width) {
        const StringView cell = chunk_get_cell(&local, at);
        const uint64_t key = load_prefix(cell);
        const CachedSymbol *entry = get_cache_entry(local.cache, local.cache_size, key, column);
        if (cell.length > sizeof key || entry->key != key || entry->column != column + 1 ||
            entry->symbol == UNKNOWN_SYMBOL)
            break;
        local.symbols[row * symbol_width + column] = entry->symbol;
    }
    return row;
}

static void convert_symbols(Chunk *chunk, const Layout *layout, size_t column)
{
    for (size_t row = 0; (row = convert_cached(chunk, layout, column, row)) < chunk->row_count; row++)
        chunk->symbols[row * layout->symbol_width + column] = resolve_cache_miss(chunk, layout, column, row);
}

/* The fast path for lines of one letter each.  False if a letter is not in the cache. */
static bool convert_letters(Chunk *chunk)
{
    Symbol letter_symbols[UCHAR_MAX + 1];
    for (uint64_t letter = 0; letter <= UCHAR_MAX; letter++) {
        const CachedSymbol *entry = get_cache_entry(chunk->cache, chunk->cache_size, letter, 0);
        letter_symbols[letter] = entry->key == letter && entry->column == 1 ? entry->symbol : UNKNOWN_SYMBOL;
    }
    const unsigned char *text = (const unsigned char *)chunk->text;
    Symbol *symbols = chunk->symbols;
    for (size_t row = 0, rows = chunk->row_count; row < rows; row++)
        if ((symbols[row] = letter_symbols[text[2 * row]]) == UNKNOWN_SYMBOL)
            return false;
    return true;
}

void chunk_convert_cells(Chunk *chunk, const Layout *layout)
{
    if (layout->number_width)
        convert_numbers(chunk, layout);
    if (layout->weight_field != NO_FIELD)
        convert_weights(chunk, layout);
    grow_cache(chunk, chunk->row_count * layout->symbol_width);
    const bool is_letters = layout->dialect->width == 1 && layout->symbol_width == 1 &&
                            chunk->row_count > UCHAR_MAX &&
                            chunk->starts[chunk->row_count] == 2 * chunk->row_count;
    if (is_letters && convert_letters(chunk))
        return;
    for (size_t column = 0; column < layout->symbol_width; column++)
        convert_symbols(chunk, layout, column);
}

void chunk_add_symbols(Chunk *chunk, const Layout *layout)
{
    for (size_t row = 0; row < chunk->row_count; row++)
        for (size_t column = 0; column < layout->symbol_width; column++) {
            Symbol *symbol = &chunk->symbols[row * layout->symbol_width + column];
            if (*symbol != UNKNOWN_SYMBOL)
                continue;
            *symbol = look_up_symbol(chunk, layout, column, row);
            if (*symbol == UNKNOWN_SYMBOL) {
                reject_symbol(chunk, layout, row, column);
                return;
            }
        }
}
