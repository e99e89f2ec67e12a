/* The state of schema inference, shared by schema.c, column_profile.c and column_selection.c. */
#ifndef TABLE_DETECT_SCHEMA_H
#define TABLE_DETECT_SCHEMA_H

#include "table/date_key.h"
#include "table/detect/column_name.h"
#include "table/reader.h"

enum {
    MAX_CATEGORIES = 12,           /* distinct whole numbers in a column that is categorical by default */
    MAX_CODES = 256,               /* distinct whole numbers in a column that is tested for being codes */
    MIN_CONCLUSIVE_ROWS = 1 << 16, /* text that is unique for this many rows is not read further */
    MIN_WIDE_COLUMNS = 16,         /* a table with this many columns, as of pixels, is not tested for codes */
};

/* The value of a symbol that is no number: text, or a malformed number such as 1,2,3. */
static constexpr double TEXT_VALUE = INFINITY;
static constexpr double MALFORMED_VALUE = -INFINITY;

/* Statistics of the first rows of a column.  A step is a pair of consecutive cells in one sequence.  The
 * counts of steps and runs are partial if the scan stopped early, which it does only for observations. */
typedef struct {
    uint64_t *frequencies; /* of NO_SYMBOL, then each symbol; null if the column is stored as numbers */
    uint64_t cell_count, distinct_count; /* without missing cells */
    uint64_t step_count, change_count, rise_count, fall_count, even_count, unit_count;
    uint64_t run_count, first_run_length; /* of runs of equal cells */
    double sum, step_sum, squared_step_sum;
    bool has_unix_times, has_unequal_runs, is_text, has_dates;
    bool has_units;     /* the words are decimal numbers with the same prefix, or with a suffix */
    bool has_durations; /* the dates are times of day in no order */
} ColumnProfile;

typedef struct {
    Column column; /* with the type that the store now has */
    size_t field, storage_index;
    NameClass name_class;
    double *values;      /* of each symbol parsed so far; NaN if it is a missing-value token */
    Symbol *new_symbols; /* of each symbol, in the last conversion; null if they are unchanged */
    size_t value_count, value_capacity;
    bool has_non_numbers, has_fractions, has_negatives;
    bool is_numeric; /* final: the column is to be stored as numbers, and text in it is an error */
    ColumnProfile profile;
    const char *exclusion;     /* why the column is not an observation, or null */
    const InputRequest *input; /* null for a possible observation */
} Candidate;

typedef struct {
    Table *table;
    RowStore *store;
    ColumnRules rules;
    Candidate *candidates, *end;
    Candidate *input_end; /* the inputs follow the possible observations, from `end` on */
    bool selects_columns; /* false if -f, or a family for each column, has selected them */
    bool is_wide;         /* there are at least MIN_WIDE_COLUMNS candidates */
    bool needs_numbers;   /* every observation is numeric */
} SchemaInference;

/* The value of a cell.  Also sets *symbol if the column is stored as symbols. */
static inline double candidate_get_value(const Candidate *candidate, Rows rows, size_t row, Symbol *symbol)
{
    if (candidate->column.type != CELL_SYMBOL)
        return rows.numbers[row * rows.number_width + candidate->storage_index];
    *symbol = rows.symbols[row * rows.symbol_width + candidate->storage_index];
    return *symbol == NO_SYMBOL ? NAN : candidate->values[*symbol];
}

/* Profiles the first `row_count` rows of each candidate that is not excluded. */
void profile_columns(SchemaInference *inference, uint64_t row_count);

/* Whether a column's distinct whole numbers are too close together for a random sample to have no repeat. */
bool has_serial_numbers(const SchemaInference *inference, const Candidate *candidate, uint64_t row_count);

typedef enum { INTEGERS_MEASURED, INTEGERS_CATEGORICAL, INTEGERS_IRREGULAR } IntegerClass;

/* Classifies a profiled column of whole numbers, stored as symbols, by its histogram. */
IntegerClass classify_integers(const Candidate *candidate);

/* Excludes the profiled candidates that are not observations.  Before the end of the table it excludes only
 * those that later rows cannot turn into observations. */
void select_columns(SchemaInference *inference, uint64_t row_count, bool is_final);

/* Returns a candidate for each field of the requested inputs.  The caller frees the array. */
Candidate *list_inputs(const SchemaInference *inference, size_t *count);

void report_columns(const SchemaInference *inference);

#endif
