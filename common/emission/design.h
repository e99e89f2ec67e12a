/* The design of a model: the role of each column that it reads, and the terms that its regressions use.
 *
 * The observations come first among the columns, then the inputs: covariates, lags, trial counts and times.
 * Inputs are stored like any other cell, so a row is self-contained, and rows may be sorted or sampled.  All
 * copies of a model share one design, which lasts until the program ends. */
#ifndef EMISSION_DESIGN_H
#define EMISSION_DESIGN_H

#include "table/table.h"
#include "text/record.h"

enum { MAX_ORDER = 1000, MAX_TERMS = 2000, MAX_TRIALS = 2000000000 };

/* Bit flags; an observation has none. */
typedef enum {
    INPUT_COVARIATE = 1,
    INPUT_TRANSITION_COVARIATE = 2,
    INPUT_TRIALS = 4,
    INPUT_TIME = 8,
    INPUT_DERIVED = 16 /* computed from earlier rows: a lag, or the context of a symbol */
} InputRole;

/* A regressor: a number, a lagged observation, or the indicator of one level of a text column. */
typedef struct {
    const char *name; /* as in a record: `name`, `name[-1]` or `name=level` */
    size_t column, storage_index;
    Symbol level;         /* NO_SYMBOL for a number */
    double center, scale; /* the mean and standard deviation in the training table; 0 and 1 if not measured */
} Term;

typedef struct {
    Term *items;
    size_t count;
} TermList;

typedef struct ContextModel ContextModel; /* see emission/context_model.h */

typedef struct {
    unsigned roles;
    size_t storage_index;

    /* For an observation.  All Gaussian columns have the terms of the first. */
    TermList terms;
    size_t first_derived, derived_count; /* its derived columns: lags 1, 2, ..., or the cells of `contexts` */
    ContextModel *contexts;
    bool has_zero_mass, is_in_degrees;
    size_t trials_column; /* 0 if the number of trials is constant */
    double trial_count;   /* that constant, or the mean of that column */
    const char *group;    /* of a loglik column: the name in its `column` record */
} ColumnDesign;

typedef struct Design {
    Column *columns;
    ColumnDesign *details; /* of each column */
    size_t observation_count, column_count, number_width, symbol_width, capacity;
    size_t order; /* the rows at the start of a sequence that only supply lags */
    bool shares_coefficients;
    TermList transition_terms;
    bool needs_first_transition_terms; /* the first scored row needs them too, for a stationary start */
    SymbolTable *level_column_names;   /* the text covariates whose levels are all known */
    SymbolTable **levels;              /* of each of them */
} Design;

Design *design_new(void);
/* Appends a copy of `column`, and returns its index.  Observations must precede inputs. */
size_t design_add_column(Design *design, Column column, unsigned roles);
/* Returns the index of the input with this name, which is added unless it exists.  An input cannot be an
 * observation, or have two types. */
size_t design_add_input(Design *design, StringView name, InputRole role, CellType type,
                        SourceLocation location);
/* Gives an observation `count` derived columns, of its own type. */
void design_add_derived_columns(Design *design, size_t column, size_t count);
/* The index of a column that is not derived, or design->column_count. */
size_t design_find_column(const Design *design, StringView name);

/* The index of the column with the role INPUT_TIME, or design->column_count. */
size_t design_find_time(const Design *design);

/* Append to `terms` the terms of a covariate (an indicator for each level but the first, if it is text), or
 * lags 1 to `lag_count` of an observation. */
void design_add_covariate_terms(Design *design, size_t column, TermList *terms);
void design_add_lag_terms(Design *design, size_t column, size_t lag_count, TermList *terms);
/* Returns the index in `terms` of the term in a record, which is added, with its input, unless it is there.
 */
size_t design_parse_term(Design *design, StringView text, InputRole role, SourceLocation location,
                         TermList *terms);

/* The records `order`, `shared-coefficients` and `levels`.  The first returns false for any other record. */
bool design_parse_record(Design *design, const Record *record);
void design_format(const Design *design, Buffer *out);

/* For rows that hold the cells of other models before those of this one. */
void design_shift_storage(Design *design, size_t number_offset, size_t symbol_offset);

static inline bool design_has_inputs(const Design *design)
{
    return design->column_count > design->observation_count;
}

/* NaN if the cell is missing.  `numbers` and `symbols` are the cells of one row. */
static inline double term_evaluate(const Term *term, const double *numbers, const Symbol *symbols)
{
    if (term->level == NO_SYMBOL)
        return numbers[term->storage_index];
    return symbols[term->storage_index] == NO_SYMBOL ? NAN : symbols[term->storage_index] == term->level;
}

static inline double term_get_value(const Term *term, Rows rows, size_t row)
{
    return term_evaluate(term, rows.numbers + row * rows.number_width,
                         rows.symbols + row * rows.symbol_width);
}

#endif
