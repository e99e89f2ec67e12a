/* Probabilities that sum to 1: the start distribution, and a state's transitions, symbols or component
 * weights.  An event of probability zero is impossible, and training keeps it impossible. */
#ifndef EMISSION_PROBABILITY_VECTOR_H
#define EMISSION_PROBABILITY_VECTOR_H

#include "emission/emission.h"

/* Scales to a sum of 1, unless all are zero, and returns the previous sum. */
double probabilities_normalize(double *probabilities, size_t count);

/* For probabilities from a file: rejects a sum that is not close to 1, and normalizes a sum that differs by
 * more than rounding.  The message names "the `description` of state `state`"; `state` may be empty. */
void probabilities_validate(double *probabilities, size_t count, SourceLocation location,
                            const char *description, StringView state);

/* The M-step.  Without counts it changes nothing. */
void probabilities_estimate(double *probabilities, const double *counts, size_t count,
                            const UpdateRules *rules);

#endif
