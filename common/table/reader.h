/* The definition of Table, for the files that implement it. */
#ifndef TABLE_READER_H
#define TABLE_READER_H

#include "table/detect/format.h"
#include "table/fields.h"
#include "table/footer.h"
#include "table/interleaving.h"
#include "table/sequence_order.h"

typedef struct Fasta Fasta;

struct Table {
    Input *input;
    TableRequest request;
    TableOptions options;   /* those of the request, and those of a #table directive */
    Buffer directive;       /* options point into it */
    uint64_t declared_rows; /* by the directive */
    CellSyntax syntax;
    TableFormat format;
    Fields fields;
    Layout layout;
    StringList header;
    Buffer header_line; /* canonical, without its newline */
    const char *sequence_column;
    Fasta *fasta;
    Scratch hook_state;
    OrderCheck *order_check;    /* null if the order of the rows does not matter */
    Interleaving *interleaving; /* null without --interleaved */
    uint64_t *part_starts; /* under split_repeats, the first rows of the parts that the latest read began */
    size_t part_count, part_capacity;
    uint64_t earlier_part_count;
    FooterCheck footer_check;

    Chunk *chunks; /* one per thread */
    size_t chunk_count;
    size_t window;        /* the number of bytes to parse in the next round */
    Buffer error;         /* of the next row, to be reported by the next read */
    Buffer sequence_name; /* of the last sequence */
    bool has_ended, follows_blank, has_empty_name, has_reported[SKIP_REASON_COUNT];
    bool has_hidden_boundaries; /* a sequence starts where the sequence column does not change */
    bool has_several_parts;     /* files or headers, between which sequence names may recur */
};

/* From now on, stores these columns from these fields, and then the labels. */
void table_set_columns(Table *table, const Column *columns, const size_t *fields, size_t count);

/* As table_read(), but stops when the store has `max_rows`. */
bool table_read_until(Table *table, RowStore *store, uint64_t max_rows);

/* Advances to the next file and applies --skip to it; false at the end of the input. */
bool table_open_next_file(Table *table);
void table_reset_footer_check(Table *table);
void reject_second_model(Input *input); /* if one comes next */
[[noreturn]] void table_reject_empty(const Table *table, SourceLocation location);

/* Consumes the directive of table_write_passthrough(), if one comes next. */
void table_read_directive(Table *table);
/* At the end of a file: a fatal error if the file has less than its directive declares. */
void table_reject_truncation(const Table *table, uint64_t row_count);

void fasta_open(Table *table);
void fasta_set_columns(Table *table, const Column *columns, size_t count);
void fasta_free(Fasta *fasta);
void fasta_read(Table *table, RowStore *store);
const char *fasta_get_missing_letters(const Fasta *fasta);

#endif
