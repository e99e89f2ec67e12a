/* Vector kernels for transitions that vary by row.  A vector holds one value of several steps. */
#ifndef MODEL_TRANSITION_KERNELS_H
#define MODEL_TRANSITION_KERNELS_H

#include "base/cpu.h"
#include "model/transitions.h"

/* The multinomial logit of one state's arcs.  Each arc has an intercept and a slope for each term. */
typedef struct {
    size_t first_arc, arc_count, term_count;
    size_t reference;           /* the arc, counting from `first_arc`, whose coefficients are 0 */
    const double *coefficients; /* [arc_count][1 + term_count] */
} Logit;

/* A generator Q, uniformized as R = I + Q / rate, so that exp(Q d) = Σ Poisson(n; rate × d) R^n. */
typedef struct {
    const Arcs *arcs; /* closed under multiplication */
    size_t state_count, term_count;
    double rate;
    const uint32_t *arc_indexes; /* [from][to] */
    const double *powers;        /* [term_count][arcs] of R */
} UniformizedChain;

typedef struct {
    void (*fill_logit)(Logit logit, const StepTile *tile);
    /* With x = (1, inputs), and the n coefficients of the arcs other than the reference: adds to gradient[n],
     * to the lower triangle of hessian[n][n], and to the lower triangle of moments, which is Σ count × x xᵀ.
     */
    void (*accumulate_logit)(Logit logit, const StepTile *tile, double *gradient, double *hessian,
                             double *moments);

    /* The input is the interval. */
    void (*fill_exponentials)(const UniformizedChain *chain, const StepTile *tile);
    /* Sets derivatives[term_count][arcs] to those of Σ counts × log probabilities by the entries of the
     * powers. */
    void (*differentiate_exponentials)(const UniformizedChain *chain, const StepTile *tile,
                                       double *derivatives);
} TransitionKernels;

SIMD_DECLARE(TransitionKernels, transition_kernels);

#endif
