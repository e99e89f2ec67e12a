/* A chunk is the lines that one thread parses at a time.  Each thread has one; zero-initialize it. */
#ifndef TABLE_CHUNK_H
#define TABLE_CHUNK_H

#include "table/layout.h"

typedef enum {
    SKIP_BLANK,
    SKIP_SILENT, /* comments, and the later lines of a record */
    SKIP_HEADER,
    SKIP_SUMMARY,
    SKIP_EMPTY_END, /* lines of only delimiters at the end of a file */
    SKIP_NOTHING,   /* no lines: marks a row that was a blank line */
    SKIP_REASON_COUNT
} SkipReason;

/* Lines before `row` that start no row. */
typedef struct {
    uint32_t row, line_count;
    SkipReason reason;
} SkippedLines;

typedef struct {
    uint64_t key;
    uint32_t column; /* from 1, so that a zeroed entry matches nothing */
    Symbol symbol;
} CachedSymbol;

typedef struct {
    size_t row_count;       /* up to the first invalid row */
    const char *text;       /* canonical lines */
    const uint32_t *starts; /* the offset of each cell, and the length of the text */
    double *numbers, *weights;
    Symbol *symbols;
    SkippedLines *skips;
    size_t skip_count;
    SequenceStart *sequences; /* includes the first row, even if it continues an earlier sequence */
    size_t sequence_count;
    Buffer names, error;
    const char *raw, *next; /* the raw text that the rows and skipped lines came from */
    bool needs_input, is_ragged, has_new_symbols;
    bool has_hidden_boundaries; /* a sequence starts where the sequence column does not change */

    Buffer canonical, unquoted;
    Scratch start_scratch, number_scratch, weight_scratch, symbol_scratch, index_scratch;
    size_t skip_capacity, sequence_capacity;
    CachedSymbol *cache;
    size_t cache_size;
} Chunk;

typedef struct {
    RawLines raw;     /* all lines that have arrived, because a record may continue past `stop` */
    const char *stop; /* the last record starts before this */
    size_t max_rows;
    bool is_invalid; /* the first row has been reported as invalid, and is to be stored as missing */
} ChunkRange;

/* Threads may parse concurrently, even while one of them interns symbols. */
void chunk_parse(Chunk *chunk, const Layout *layout, ChunkRange range);
/* Adds the new symbols to their columns.  One thread at a time, in input order. */
void chunk_intern_symbols(Chunk *chunk, const Layout *layout);
void chunk_free(Chunk *chunk);

/* The stages of those functions. */
void chunk_find_rows(Chunk *chunk, const Layout *layout, ChunkRange range);
void chunk_convert_cells(Chunk *chunk, const Layout *layout);
void chunk_add_symbols(Chunk *chunk, const Layout *layout);

static inline bool ends_sequence(SkippedLines skip, const Layout *layout)
{
    return skip.reason == SKIP_HEADER || (skip.reason == SKIP_BLANK && layout->blanks_end_sequences);
}

static inline StringView chunk_get_cell(const Chunk *chunk, size_t cell)
{
    return (StringView){chunk->text + chunk->starts[cell], chunk->starts[cell + 1] - chunk->starts[cell] - 1};
}

/* The first eight bytes of a padded text without NUL, as one word. */
static inline uint64_t load_prefix(StringView text)
{
    static const uint64_t masks[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    uint64_t key;
    memcpy(&key, text.bytes, sizeof key);
    return key & masks[MIN(text.length, sizeof key)];
}

#endif
