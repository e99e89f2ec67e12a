/* Statistics from rows whose states are known. */
#ifndef TRAIN_COUNT_H
#define TRAIN_COUNT_H

#include "train/em.h"

static constexpr uint64_t NO_FAILURE = UINT64_MAX;

/* Sets the state of each of `rows`, which begin at row index `first`.  NO_SYMBOL excludes a row. */
typedef void RowLabeler(const void *context, uint64_t first, Rows rows, Symbol *states);

typedef struct {
    const RowStore *store;
    RowLabeler *label; /* null assigns every row to state 0 */
    const void *context;
    bool scores;         /* whether to compute the joint log-likelihood of rows and states */
    uint64_t failed_row; /* output: the first row of probability 0, or NO_FAILURE */
} LabeledRows;

EStep e_step_from_labels(LabeledRows *labeled);

/* One EM step, which also sets fit->rows and fit->occupancy.  The result is the maximum-likelihood estimate
 * unless the M-step is iterative, a state has several components, or cells are missing under a matrix. */
void count_once(Fit *fit, LabeledRows *labeled, const UpdateRules *rules);

/* A RowLabeler for a store whose last symbol is a label.  The context is the state of each label. */
void label_from_column(const void *label_states, uint64_t first, Rows rows, Symbol *states);
/* A RowLabeler whose context is an array of one Symbol for each row of the store. */
void label_from_array(const void *labels, uint64_t first, Rows rows, Symbol *states);

#endif
