/* --interleaved: groups rows by sequence name.  While the reader appends rows in input order, the sequences
 * of its store are parts: the rows between the ends of files, repeated headers and, under -b, blank lines.
 * Equal names in one part form one sequence.  Sequences are ordered by their first rows. */
#ifndef TABLE_INTERLEAVING_H
#define TABLE_INTERLEAVING_H

#include "table/table.h"

typedef struct Interleaving Interleaving;

/* Whether table_read() buffers the whole input, and returns its rows grouped. */
bool table_is_interleaved(const Table *table);

/* For a caller that reads with split_repeats and joins the names itself: the index of the part that holds
 * `row`, a row of the latest table_read(). */
uint64_t table_find_part(const Table *table, uint64_t row);

Interleaving *interleaving_new(void);
void interleaving_free(Interleaving *interleaving);

/* Names the next `row_count` input rows.  A `name` with null bytes repeats the previous name. */
void interleaving_name_rows(Interleaving *interleaving, StringView name, size_t row_count);

/* Replaces the rows of `store`, which are all named, by the grouped rows.  See store_get_source(). */
void interleaving_group_rows(Interleaving *interleaving, RowStore *store);

/* If `store` was grouped, renumbers the symbols of `chosen` and of `*labels`, which may be null, in order of
 * their first rows.  A model then equals that of grouped input. */
void renumber_symbols(RowStore *store, ChosenColumns chosen, SymbolTable **labels);

#endif
