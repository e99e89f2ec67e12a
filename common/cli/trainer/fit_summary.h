/* Post-processing of a fit: state order, `info` records, diagnostics and selection of the state count. */
#ifndef CLI_TRAINER_FIT_SUMMARY_H
#define CLI_TRAINER_FIT_SUMMARY_H

#include "cli/trainer/training.h"
#include "train/em.h"

/* Orders the states by their means, first column first, and names them s1, s2, ... */
void sort_states(Fit *fit);

/* Replaces the model's `info` records by the results in `fit`, and calls warn_about_states(). */
void record_fit_summary(const Fit *fit, const Training *training);
void warn_about_states(const Fit *fit, const Training *training);
bool is_state_degenerate(const Fit *fit, State state, const Training *training); /* it would get a warning */

/* Fits `states` states.  The result has a null model if the table has too few distinct rows. */
typedef Fit StateCountFitter(const Training *training, size_t states);

/* The fit for -k.  For a range, reports each state count and returns the fit with the lowest BIC. */
Fit select_state_count(const Training *training, StateCountFitter *fitter);

#endif
