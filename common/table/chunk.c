/* Parses a chunk: finds its rows, converts their cells, and lists the starts of sequences. */
#include "table/chunk.h"

#include "table/fields.h"
#include "table/scan.h"

#include <math.h>

static bool cells_equal(StringView a, StringView b)
{
    return a.length == b.length && load_prefix(a) == load_prefix(b) &&
           (a.length <= sizeof(uint64_t) || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline void add_sequence(Chunk *chunk, size_t row, StringView name)
{
    enum { SHORT = 16 };
    if (chunk->sequence_count == chunk->sequence_capacity)
        chunk->sequences = reserve(chunk->sequences, &chunk->sequence_capacity, chunk->sequence_count + 1,
                                   sizeof *chunk->sequences);
    chunk->sequences[chunk->sequence_count++] = (SequenceStart){row, chunk->names.length};
    Buffer *names = &chunk->names;
    if (name.length <= SHORT && names->length + SHORT + STRING_PADDING <= names->capacity) {
        memcpy(names->bytes + names->length, name.bytes, SHORT);
        names->length += name.length;
    } else {
        buffer_add(names, name);
    }
}

/* Between rows `first` and `end`, a sequence starts only where the sequence column changes. */
static void add_sequences(Chunk *chunk, const Layout *layout, size_t first, size_t end)
{
    if (layout->sequence_field == NO_FIELD) {
        add_sequence(chunk, first, (StringView){chunk->text, 0});
        chunk->has_hidden_boundaries |= first > 0;
        return;
    }
    const size_t width = layout->dialect->width;
    const Chunk local = *chunk;
    StringView name = chunk_get_cell(&local, first * width + layout->sequence_field);
    chunk->has_hidden_boundaries |=
        first > 0 && cells_equal(name, chunk_get_cell(&local, (first - 1) * width + layout->sequence_field));
    add_sequence(chunk, first, name);
    for (size_t row = first + 1; row < end; row++) {
        const StringView cell = chunk_get_cell(&local, row * width + layout->sequence_field);
        if (!cells_equal(cell, name))
            add_sequence(chunk, row, name = cell);
    }
}

static void find_sequences(Chunk *chunk, const Layout *layout)
{
    chunk->sequence_count = chunk->names.length = 0;
    size_t first = 0;
    for (size_t i = 0; i < chunk->skip_count; i++)
        if (ends_sequence(chunk->skips[i], layout) && chunk->skips[i].row > first) {
            add_sequences(chunk, layout, first, chunk->skips[i].row);
            first = chunk->skips[i].row;
        }
    if (first < chunk->row_count)
        add_sequences(chunk, layout, first, chunk->row_count);
}

/* Discards the skipped lines and the raw text from the invalid row on. */
static void truncate_at_error(Chunk *chunk)
{
    while (chunk->skip_count && chunk->skips[chunk->skip_count - 1].row > chunk->row_count)
        chunk->skip_count--;
    size_t lines = chunk->row_count;
    for (size_t i = 0; i < chunk->skip_count; i++)
        lines += chunk->skips[i].line_count;
    const char *const end = chunk->next;
    for (chunk->next = chunk->raw; lines > 0; lines--)
        chunk->next = (const char *)memchr(chunk->next, '\n', (size_t)(end - chunk->next)) + 1;
    chunk->needs_input = false;
}

static void make_row_missing(Chunk *chunk, const Layout *layout)
{
    for (size_t i = 0; i < layout->number_width; i++)
        chunk->numbers[i] = NAN;
    for (size_t i = 0; i < layout->symbol_width; i++)
        chunk->symbols[i] = NO_SYMBOL;
    chunk->weights[0] = 1;
}

void chunk_parse(Chunk *chunk, const Layout *layout, ChunkRange range)
{
    chunk->raw = range.raw.start;
    chunk->skip_count = chunk->error.length = 0;
    chunk->needs_input = chunk->is_ragged = chunk->has_new_symbols = chunk->has_hidden_boundaries = false;
    chunk_find_rows(chunk, layout, range);

    const size_t rows = chunk->row_count, weights = layout->weight_field == NO_FIELD ? 0 : rows;
    chunk->numbers =
        scratch_reserve(&chunk->number_scratch, rows * layout->number_width + SCAN_PADDING, sizeof(double));
    chunk->symbols = scratch_reserve(&chunk->symbol_scratch, rows * layout->symbol_width, sizeof(Symbol));
    chunk->weights = scratch_reserve(&chunk->weight_scratch, weights + SCAN_PADDING, sizeof(double));
    if (range.is_invalid && rows)
        make_row_missing(chunk, layout);
    else
        chunk_convert_cells(chunk, layout);
    if (chunk->error.length)
        truncate_at_error(chunk);
    find_sequences(chunk, layout);
}

void chunk_intern_symbols(Chunk *chunk, const Layout *layout)
{
    const size_t rows = chunk->row_count;
    if (chunk->has_new_symbols)
        chunk_add_symbols(chunk, layout);
    if (chunk->row_count < rows) {
        truncate_at_error(chunk);
        find_sequences(chunk, layout);
    }
}

void chunk_free(Chunk *chunk)
{
    void *const owned[] = {chunk->skips,
                           chunk->sequences,
                           chunk->names.bytes,
                           chunk->error.bytes,
                           chunk->canonical.bytes,
                           chunk->unquoted.bytes,
                           chunk->start_scratch.bytes,
                           chunk->number_scratch.bytes,
                           chunk->weight_scratch.bytes,
                           chunk->symbol_scratch.bytes,
                           chunk->index_scratch.bytes,
                           chunk->cache};
    for (size_t i = 0; i < LENGTH(owned); i++)
        free(owned[i]);
    *chunk = (Chunk){};
}
