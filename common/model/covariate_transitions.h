/* Transitions whose log odds against staying are linear in the transition terms of the row stepped to. */
#ifndef MODEL_COVARIATE_TRANSITIONS_H
#define MODEL_COVARIATE_TRANSITIONS_H

#include "model/transitions.h"

/* What a model records about a term. */
typedef struct {
    double mean, sd; /* in the training table; the representative matrix is that at the means */
    double origin;   /* the value at which the `trans` records hold */
} TermScale;

/* One for each of model->design->transition_terms. */
TermScale *get_term_scales(const Model *model);
/* An arc's log odds at the origin, then its slope for each term. */
double *get_arc_coefficients(const Model *model, size_t arc);

/* Sets probabilities[arcs] to the matrix at which each term has its mean, except that `term` has `value`. */
void covariate_transitions_evaluate(const Model *model, size_t term, double value, double *probabilities);

/* Converts constant transitions, with slopes of 0 and the scales of the design's terms. */
void covariate_transitions_initialize(Model *model);
/* Converts constant transitions by the `trans-coefficient`, `trans-term` and `trans-origin` records. */
void covariate_transitions_read(Model *model, const RecordList *records);

#endif
