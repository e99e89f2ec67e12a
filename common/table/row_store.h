/* Parsed rows.  A table appends to a store; a trainer keeps all of it, and a filter releases the rows
 * that it has written.  Rows and sequences are numbered from 0 over the whole input.  Any number of threads
 * may read a store while nothing changes it. */
#ifndef TABLE_ROW_STORE_H
#define TABLE_ROW_STORE_H

#include "base/spill_buffer.h"
#include "base/string.h"

#include <math.h>

/* Consecutive rows.  Number columns come in the requested order, and so do symbol columns.
 * A missing number is NaN, a missing symbol NO_SYMBOL, and an unseen symbol symbol_table_count(). */
typedef struct {
    size_t count;
    size_t number_width, symbol_width;
    const double *numbers; /* [count][number_width], with MAX_LANES readable doubles after them */
    const Symbol *symbols; /* [count][symbol_width] */
    const double *weights; /* null if all are 1 */
} Rows;

/* The text of consecutive rows in clean form.  Line i is bytes[starts[i] - starts[0]] up to the next
 * start, and ends in a newline. */
typedef struct {
    const char *bytes;
    const uint64_t *starts;
} Lines;

/* Holds what store_rows() and store_lines() fetch from disk.  One for each thread; zero-initialise it. */
typedef struct {
    Scratch numbers, symbols, weights, bytes, starts;
} StoreScratch;

typedef struct RowStore RowStore;

/* Data beyond `memory` bytes goes to a temporary file. */
RowStore *store_new(size_t memory);
void store_free(RowStore *store);
void store_scratch_free(StoreScratch *scratch);

uint64_t store_row_count(const RowStore *store);
Rows store_rows(const RowStore *store, uint64_t first, size_t count, StoreScratch *scratch);
Lines store_lines(const RowStore *store, uint64_t first, size_t count, StoreScratch *scratch);
SourceLocation store_locate_row(const RowStore *store, uint64_t row);

/* Sequences are never empty.  The last is open, and may grow, until the table knows that it has ended. */
uint64_t store_sequence_count(const RowStore *store);
bool store_is_open(const RowStore *store);
uint64_t store_sequence_start(const RowStore *store, uint64_t sequence); /* the row count, past the last */
uint64_t store_find_sequence(const RowStore *store, uint64_t row);
/* Its cell in the sequence column, its FASTA name, or else its number from 1. */
void store_add_sequence_name(const RowStore *store, uint64_t sequence, Buffer *out);

/* Appends rows that come from no table, such as a sample of another store. */
void store_append(RowStore *store, Rows rows, bool starts_sequence);

/* Makes the first `number_count` numbers and `symbol_count` symbols of a row missing. */
void store_blank_row(RowStore *store, uint64_t row, size_t number_count, size_t symbol_count);
void store_overwrite(RowStore *store, uint64_t first, Rows rows);  /* the numbers and symbols */
void store_scale_weights(RowStore *store, double from, double to); /* so that `from` becomes `to` */

/* Discards the rows before `row`, and the sequences that end before it. */
void store_release(RowStore *store, uint64_t row);

/* For the table reader, which describes rows with these calls and then appends them. */

typedef struct {
    uint64_t row, name; /* the first row, and the name's offset; it ends at the next offset */
} SequenceStart;

/* Rows count from the next to be added, and names from names.bytes, which is null for numbered sequences. */
void store_start_sequences(RowStore *store, const SequenceStart *starts, size_t count, StringView names);
void store_end_sequence(RowStore *store);
/* From `row` on, each input line holds `per_line` rows, starting at `location`. */
void store_mark(RowStore *store, uint64_t row, SourceLocation location, uint64_t per_line);
/* Line i starts at text[starts[i * stride]], and the first at text[0]. */
void store_add_lines(RowStore *store, const char *text, const uint32_t *starts, size_t stride, size_t count);

/* Gives all rows new widths: `convert` fills in the new cells for each run of old rows. */
typedef void RowConverter(void *context, Rows old, double *numbers, Symbol *symbols);
void store_convert(RowStore *store, size_t number_width, size_t symbol_width, RowConverter *convert,
                   void *context);

/* Reordering.  store_begin_reordering() moves all contents to a source store, which it returns and `store`
 * owns. The caller then starts the new sequences, and sets the source row of every row.  Afterwards the lines
 * and locations of `store` come from the source, which keeps its sequences but has no cells. */
const RowStore *store_begin_reordering(RowStore *store);
void store_set_source_row(RowStore *store, uint64_t row, uint64_t source_row);
void store_finish_reordering(RowStore *store);
RowStore *store_get_source(const RowStore *store); /* null unless it was reordered */
uint64_t store_get_source_row(const RowStore *store, uint64_t row);

static inline Rows rows_slice(Rows rows, size_t first, size_t count)
{
    rows.count = count;
    rows.numbers += first * rows.number_width; /* never null, even at a width of 0 */
    rows.symbols += first * rows.symbol_width;
    rows.weights = rows.weights ? rows.weights + first : nullptr;
    return rows;
}

/* Whether a row's numbers, and its first `symbol_width` symbols, are all missing. */
static inline bool rows_all_missing(Rows rows, size_t row, size_t symbol_width)
{
    for (size_t i = 0; i < rows.number_width; i++)
        if (!isnan(rows.numbers[row * rows.number_width + i]))
            return false;
    for (size_t i = 0; i < symbol_width; i++)
        if (rows.symbols[row * rows.symbol_width + i] != NO_SYMBOL)
            return false;
    return true;
}

/* Line i, without its newline. */
static inline StringView lines_at(Lines lines, size_t i)
{
    return (StringView){lines.bytes + (lines.starts[i] - lines.starts[0]),
                        (size_t)(lines.starts[i + 1] - lines.starts[i] - 1)};
}

#endif
