/* Transitions in continuous time: the step over an interval d is exp(Q d). */
#ifndef MODEL_CONTINUOUS_TRANSITIONS_H
#define MODEL_CONTINUOUS_TRANSITIONS_H

#include "model/transitions.h"

enum { MAX_CONTINUOUS_STATES = 128 };

/* Gives the model these intensities, which are in the `probability` members of `arcs`. */
void continuous_transitions_set(Model *model, const Arc *arcs, size_t count);
/* Converts constant transitions, as a starting point for training on rows that are `interval` apart on
 * average. */
void continuous_transitions_initialize(Model *model, double interval);

#endif
