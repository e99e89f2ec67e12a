/* A plain reference for models, in long double and in logs.  It shares no code with the programs that
 * it checks, and is written from the textbook formulas without optimisation. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <stddef.h>

typedef long double Real;

enum {
    REF_STATES = 160,
    REF_WIDTH = 17,     /* Gaussian columns */
    REF_COMPONENTS = 3, /* in one state */
    REF_DISCRETE = 2,   /* categorical columns, and Poisson ones */
    REF_SYMBOLS = 20,
    REF_OTHER = REF_SYMBOLS, /* stands for any symbol that the model lacks */
    REF_MISSING = -1,        /* a symbol or a count; a missing number is NaN */
};

typedef enum { REF_DIAG, REF_FULL, REF_TIED, REF_SPHERICAL } RefCovariance;

typedef struct {
    int width, poissons, categoricals;
    int symbols; /* in each categorical column */
    RefCovariance covariance;
} RefColumns;

typedef struct {
    double weight, mean[REF_WIDTH], cov[REF_WIDTH][REF_WIDTH];
} RefGaussian;

typedef struct {
    double emit[REF_DISCRETE][REF_SYMBOLS + 1], rate[REF_DISCRETE];
    int components;
    RefGaussian gaussian[REF_COMPONENTS];
} RefEmission;

typedef struct {
    double start, stop, trans[REF_STATES];
    int tie;              /* the state whose emission it uses: itself, or an earlier one that is not tied */
    int label;            /* the state under whose name it is reported */
    RefEmission emission; /* unused if tied to another */
} RefState;

typedef struct {
    RefColumns columns;
    bool has_transitions, stops;
    int states;
    RefState state[];
} RefModel;

typedef struct {
    double number[REF_WIDTH];
    int count[REF_DISCRETE], symbol[REF_DISCRETE];
    double weight;
} RefRow;

typedef struct {
    RefRow *row;
    size_t rows, sequences;
    size_t *first; /* sequence s has rows first[s] up to first[s + 1] */
} RefTable;

/* The results of exact inference on a table.  Arrays of rows are [row][state]. */
typedef struct {
    Real *score;              /* log p(row | state) */
    Real *forward, *backward; /* logs; `backward` includes the stop */
    Real *posterior;
    Real *loglik, *best; /* of each sequence: over all paths, and of the best one */
    Real *transitions;   /* [from][to]: expected, weighted counts */
} RefSolution;

typedef struct {
    bool start, trans, emit;
    int state; /* whose emission and transitions out are frozen, or -1 */
} RefFrozen;

/* The result of an M-step.  Each number in `evidence` is the expected count of rows behind the same
 * number in `model`, and is infinite where that is frozen. */
typedef struct {
    RefModel *model, *evidence;
} RefStep;

/* reference_density.c */

void *ref_allocate(size_t count, size_t size);
RefModel *ref_model_new(int states);
RefModel *ref_model_copy(const RefModel *model);
void ref_table_free(RefTable *table);

/* The Cholesky factor of a covariance; false unless it is positive definite. */
bool ref_factor(const RefGaussian *gaussian, int width, Real (*lower)[REF_WIDTH]);

/* A row's numbers given those of them that were seen. */
typedef struct {
    Real mean[REF_WIDTH], cov[REF_WIDTH][REF_WIDTH];
} RefConditional;

/* The log of the weight times the density of the numbers seen.  `filled` may be null. */
Real ref_gaussian_score(const RefGaussian *gaussian, int width, const RefRow *row,
                        RefConditional *conditional);
Real ref_score(const RefModel *model, int state, const RefRow *row);
bool ref_row_is_empty(const RefColumns *columns, const RefRow *row);
Real ref_log_sum(const Real *logs, int count);

/* reference_trellis.c */

/* Without transitions, the next state is drawn from `start`. */
double ref_transition(const RefModel *model, int from, int to);
Real ref_log_stop(const RefModel *model, int state);

/* With `score` filled in and the rest zero. */
RefSolution ref_solution_new(const RefModel *model, const RefTable *table);
void ref_solution_free(RefSolution *solution);
RefSolution ref_solve(const RefModel *model, const RefTable *table);

/* The score of the best path through some rows, given their scores. */
Real ref_best_score(const RefModel *model, const Real *score, size_t rows);
/* log p(row | earlier rows of its sequence, which starts at row `first`) */
Real ref_row_loglik(const RefModel *model, const RefSolution *solution, size_t first, size_t row);
void ref_filtered(const RefModel *model, const RefSolution *solution, size_t row, Real *probabilities);
Real ref_label_sum(const RefModel *model, int label, const Real *probabilities);
Real ref_weighted_loglik(const RefModel *model, const RefTable *table, const RefSolution *solution);

/* reference_paths.c: the same solution by visiting every path. */
RefSolution ref_enumerate(const RefModel *model, const RefTable *table);

/* reference_update.c: one textbook M-step.  A distribution with no data keeps what it had. */
RefStep ref_update(const RefModel *model, const RefTable *table, const RefSolution *solution,
                   RefFrozen frozen);

#endif
