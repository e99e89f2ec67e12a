/* The forward recurrence as a function of a state that can be saved, so that a sequence can be suspended and
 * resumed.  The results are bit for bit those of one uninterrupted sweep. */
#ifndef INFER_FILTER_STATE_H
#define INFER_FILTER_STATE_H

#include "model/model.h"

/* A workspace that any number of sequences may share. */
typedef struct ResumableFilter ResumableFilter;

ResumableFilter *resumable_filter_new(const Model *model); /* borrows the model */
void resumable_filter_free(ResumableFilter *filter);
/* Saved states remain valid if the new model has the same shape. */
void resumable_filter_set_model(ResumableFilter *filter, const Model *model);

/* A filter state is this many doubles.  All zeros is the state before a sequence's first row. */
size_t filter_state_get_size(const ResumableFilter *filter);
bool filter_state_is_valid(const ResumableFilter *filter, const double *state); /* for one that was read */

/* Advances `state` by the rows, and writes results[row][model->states + 1]: the probability of each state,
 * then the log-likelihood, given the rows so far.  A row of probability 0 gets -inf and is taken as missing.
 */
void filter_state_advance(ResumableFilter *filter, double *state, Rows rows, double *results);

/* A packed row is its numbers, then its symbols, as doubles. */
static inline size_t get_packed_row_size(const Model *model)
{
    return model->number_width + model->symbol_width;
}

void pack_row(Rows rows, size_t row, double *packed);
void erase_packed_observations(const Model *model, double *packed); /* makes them missing */
bool is_valid_packed_row(const Model *model, const double *packed);
Rows unpack_rows(const Model *model, const double *packed, size_t count, Scratch *scratch);

#endif
