/* The table reader: detects a table's format, finds the requested columns, and parses rows into a store. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "base/input.h"
#include "table/options.h"
#include "table/row_store.h"

/* A count is a non-negative integer.  A log is a number or -inf.  A time is a number or an ISO 8601
 * timestamp, which is stored as days. */
typedef enum { CELL_NUMBER, CELL_COUNT, CELL_LOG, CELL_TIME, CELL_SYMBOL } CellType;

#define NO_POSITION SIZE_MAX /* of a column that is always found by name */

/* The treatment of a symbol that is not in its column's symbol table. */
typedef enum { UNSEEN_REJECT, UNSEEN_OTHER, UNSEEN_ADD } UnseenPolicy;

typedef struct {
    const char *name;
    CellType type;
    SymbolTable *symbols; /* CELL_SYMBOL only */
    UnseenPolicy unseen;
    bool is_verbatim;        /* under UNSEEN_ADD, 3.0 and 3 stay distinct symbols */
    size_t position;         /* among its model's columns: its index in -f, or in a table with no header */
    const char *family_name; /* of its emission family, if it belongs to a model */
    struct Design *design;   /* of its model, or null; see emission/design.h */
} Column;

typedef struct TableRequest TableRequest;

/* Validates and completes the rows from `first_row` on.  `state` starts zeroed and persists between calls. */
typedef void RowHook(const TableRequest *request, RowStore *store, uint64_t first_row, Scratch *state);

struct TableRequest {
    const TableOptions *options; /* copied by table_open() */
    const Column *columns;       /* two may name the same field */
    size_t column_count;
    const char *sequence; /* the model's sequence column, or null */
    bool after_model;     /* a missing table then gets a message that names -p */
    bool is_ordered;      /* the model has transitions, so the order of the rows matters */
    bool keep_lines;      /* for store_lines() */
    bool takes_weights;   /* from the -w in a #table directive */
    SymbolTable *labels;  /* if not null, gains the -l column's cells, stored as the last symbol column */
    const char *optional_labels; /* a column to use instead of -l, if the table has it */
    bool is_visited;             /* by table_visit(), so messages must not suggest options */
    RowHook *finish_rows;        /* if not null, called whenever a read has appended rows */
};

typedef struct Table Table;

/* Reads until the format is known.  A table with no rows is an error. */
Table *table_open(Input *input, const TableRequest *request);
void table_close(Table *table);

/* Appends the rows that have arrived, up to a few megabytes, blocking only if there are none.  It may
 * add no row and only close a sequence.  False once the input has ended and the last sequence is closed. */
bool table_read(Table *table, RowStore *store);

/* The canonical names of all fields, or null if the table has no header.  FASTA has `seq` and `base`. */
const StringList *table_get_header(const Table *table);
const char *table_get_sequence_column(const Table *table); /* as a model should record it, or null */

/* Whether the sequence column changes at the start of `sequence`, which is not the first. */
bool table_shows_start(const Table *table, const RowStore *store, uint64_t sequence);
bool table_shows_all_starts(const Table *table); /* of the sequences so far; may be a false negative */

/* --keep: a tab and a name for each kept column, or a tab and a cell from one of the store's lines. */
void table_add_kept_names(const Table *table, Buffer *out);
void table_add_kept_cells(const Table *table, StringView line, Buffer *out);

/* -p: writes a directive and the canonical table, so that the next program finds the same sequences. */
void table_write_passthrough(const Table *table, const RowStore *store);

typedef struct {
    const char *name;
    CellType cell;
} ColumnFamily;

/* A field that is stored beside the observations, and is never one of them. */
typedef struct {
    const char *name; /* for CELL_LOG, it stands for every field whose name is this, `_` and a suffix */
    CellType type;    /* CELL_SYMBOL becomes CELL_NUMBER if the cells are numbers */
    unsigned roles;   /* for the caller */
} InputRequest;

/* How a trainer with no model chooses its columns. */
typedef struct {
    bool numbers_only;            /* exclude text, and never treat integers as symbols */
    const ColumnFamily *families; /* from -e: none, one for all fields, or one each */
    size_t family_count;
    InputRequest *inputs;
    size_t input_count;
    bool takes_only_inputs;
} ColumnRules;

typedef struct {
    Column *columns;           /* in table order, or that of -f; never freed, because models borrow them */
    size_t count, input_count; /* the inputs follow the `count` observations */
    const InputRequest **input_requests; /* of each input; the caller frees the array */
} ChosenColumns;

/* Opens a table for a request with no columns, reads all of it into `store`, and reports the selected
 * columns and their families on stderr. */
Table *table_infer_schema(Input *input, const TableRequest *request, ColumnRules rules, RowStore *store,
                          ChosenColumns *chosen);

/* For small tables of words, such as a corpus: calls `visit` for each row with the cells of the named
 * columns.  The first `required` of them must exist; a later one that does not has null bytes. */
typedef void CellVisitor(void *context, const StringView *cells, SourceLocation location);
void table_visit(Input *input, StringList names, size_t required, CellVisitor *visit, void *context);

#endif
