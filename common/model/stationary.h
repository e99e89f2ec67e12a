/* Stationary distributions of Markov chains. */
#ifndef MODEL_STATIONARY_H
#define MODEL_STATIONARY_H

#include "model/model.h"

enum { MAX_DENSE_STATES = 4096 };          /* of a chain that is solved as a dense matrix */
static constexpr double MIN_RATE = 1e-150; /* too small to affect a result, but keeps a chain irreducible */

/* Each state's proportion of the rows: a mixture's weights, the limit for a chain that begins at `start`, or
 * with `stop` the expected proportion of a sequence.  All are NaN if the chain is too large for elimination
 * and mixes too slowly for iteration.  free() the result. */
double *compute_stationary_distribution(const Model *model);

/* Drops the transitions.  The weights become the stationary distribution or, if a state is transient, equal.
 */
void model_make_independent(Model *model);

bool arcs_are_irreducible(const Arcs *arcs, size_t state_count);

/* Sets `distribution` to the stationary distribution π of an irreducible chain of at most MAX_DENSE_STATES
 * states, whose arcs have these probabilities or rates.  Unless `weights` is null, sets `potentials` to the h
 * for which the derivative of Σ weights[k] log π[k] by the rate from i to j is π[i] (h[j] - h[i]). */
void solve_stationary_rates(const Arcs *arcs, size_t state_count, const double *rates, double *distribution,
                            const double *weights, double *potentials);

/* The same for transition probabilities.  Unless `weights` is null, adds nonnegative terms to the arcs'
 * `counts`, such that the gradient of Σ counts log probabilities gains that of Σ weights log π. */
void solve_stationary_counts(const Arcs *arcs, size_t state_count, const double *probabilities,
                             double *distribution, const double *weights, double *counts);

#endif
