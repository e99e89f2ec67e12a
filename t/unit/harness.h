/* Comparisons of the programs on PATH with the reference.  They run in a temporary directory; the first
 * difference ends the test, and leaves the files `model` and `table` there with the command to repeat.
 *
 * HMM_TEST_ROUNDS=N runs N times as many cases, and HMM_TEST_SEED=S runs others. */
#ifndef UNIT_HARNESS_H
#define UNIT_HARNESS_H

#include "check.h"
#include "generator.h"

/* harness.c */

typedef void CaseFunction(int index);

/* Calls `run` for each index below `count`, in each round, with the generator seeded for it. */
void run_cases(CaseFunction *run, int count);

[[noreturn, gnu::format(printf, 1, 2)]] void fail_case(const char *format, ...);

/* Infinities must be equal, and NaN is never close. */
bool is_close(Real actual, Real expected, Real absolute, Real relative);

/* Runs a command, split at spaces, with its output in the file `out`, and requires this exit status. */
[[gnu::format(printf, 2, 3)]] void run_program(int status, const char *format, ...);

/* The file `out` as a table, whose row 0 is the one below the header. */
typedef struct {
    char *text, **cells;
    size_t rows, columns;
} OutputTable;

OutputTable output_table_read(size_t rows);
void output_table_free(OutputTable *output);
[[gnu::format(printf, 2, 3)]] size_t find_output_column(const OutputTable *output, const char *format, ...);
const char *get_output_cell(const OutputTable *output, size_t row, size_t column);
int get_output_index(const OutputTable *output, size_t row, size_t column); /* 3 for q3 or k3 */

static constexpr double SIX_DIGITS = 5.01e-6;
static constexpr double NEGLIGIBLE =
    1e-30; /* a probability may be off by this much, besides its relative error */

/* Require a log to be right to 1e-9, or to the 12 digits that it has; or a number to its 6 digits. */
void check_score_cell(const OutputTable *output, size_t row, size_t column, Real expected);
void check_rounded_cell(const OutputTable *output, size_t row, size_t column, Real expected, Real absolute);
/* The columns p_LABEL, against probabilities[row][state], however small down to NEGLIGIBLE. */
void check_probability_columns(const OutputTable *output, const RefModel *model, const Real *probabilities,
                               Real relative);

/* A case whose files are saved. */
typedef struct {
    const RefModel *model;
    const RefTable *table;
    const RefSolution *solution;
    bool weights;
} TestCase;

/* check_filters.c: checks every filter, and one step of training if the table is possible. */
void check_programs(const TestCase *test);
/* The same, for a model and table that are drawn, solved and saved here. */
void check_generated_case(const ModelSpec *model_spec, const TableSpec *table_spec);

/* check_forecast.c */

void check_forecast(const TestCase *test);

/* check_training.c */

void check_training_step(const TestCase *test);
/* How far a log-likelihood that is worked out in doubles may be off. */
Real bound_rounding_error(const RefModel *model, const RefTable *table);
/* Trains from the file `model`, and checks the likelihood that is claimed.  Returns what was written. */
RefModel *train_model(const TestCase *test, const char *options, Real *loglik);

#endif
