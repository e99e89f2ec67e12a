/* What the files of the univariate adapter share. */
#ifndef EMISSION_UNIVARIATE_INTERNAL_H
#define EMISSION_UNIVARIATE_INTERNAL_H

#include "emission/regression.h"
#include "emission/univariate.h"
#include "math/vector.h"

/* The statistics of a pdf are these sums, then any derivatives, then any RegressionSums. */
typedef struct {
    double zero_weight;   /* of the rows that the point mass produced */
    WeightedSums moments; /* of the other rows, with features[0] about univariate_get_center() */
    double derivatives[]; /* gradient[n] and the lower triangle of hessian[n][n], by coordinate, then by
                             centered term */
} UnivariateSums;

/* A block by value. */
typedef struct {
    double values[UNIVARIATE_BLOCK_SIZE];
} Parameters;

static inline size_t distribution_count_parameters(const Distribution *distribution)
{
    size_t count = 0;
    while (count < MAX_DISTRIBUTION_PARAMETERS && distribution->parameters[count].name)
        count++;
    return count;
}

/* Whether the location's link is the identity; otherwise it is the log or the logit. */
static inline bool distribution_has_identity_link(const Distribution *distribution)
{
    return distribution->parameters[0].constraint == CONSTRAINT_REAL ||
           distribution->support == SUPPORT_ANGLE;
}

/* Whether a zero is possible only through the point mass. */
static inline bool distribution_excludes_zero(const Distribution *distribution)
{
    return !support_contains(distribution->support, 0);
}

/* A real location is on the scale of features[0], so sums about it avoid cancellation. */
static inline double univariate_get_center(const Distribution *distribution, const double *parameters)
{
    return distribution->parameters[0].constraint == CONSTRAINT_REAL ? parameters[0] : 0;
}

static inline bool univariate_uses_newton(const Emission *emission)
{
    return emission->terms.count > 0 || !emission->family->get_distribution()->is_estimate_exact;
}

/* The dimension of the derivatives in the statistics; 0 if they have none. */
static inline size_t univariate_count_derivatives(const Emission *emission)
{
    return univariate_uses_newton(emission) || emission->needs_gradient
               ? distribution_count_parameters(emission->family->get_distribution()) + emission->terms.count
               : 0;
}

void distribution_pack(const Distribution *distribution, const double *parameters, double *coordinates);
/* Adds `step` to one coordinate. */
Parameters distribution_move(const Distribution *distribution, Parameters parameters, size_t coordinate,
                             double step);
/* The parameters of one row or, if `numbers` is null, those at the centers of the terms. */
Parameters univariate_get_parameters(const Emission *emission, size_t pdf_id, const double *numbers,
                                     const Symbol *symbols);
/* Applies the bounds to parameters, and returns whether that changed them. */
bool univariate_apply_bounds(const Emission *emission, Parameters *parameters, const UpdateRules *rules);
/* Stores `parameters`, which hold where the linear predictor is `offset`, after applying the bounds. */
void univariate_store_parameters(Emission *emission, size_t pdf_id, Parameters parameters, double offset,
                                 const UpdateRules *rules);

static inline const UnivariateSums *univariate_get_sums(const Emission *emission, Estimation estimation,
                                                        size_t pdf_id)
{
    return (const UnivariateSums *)(estimation.statistics +
                                    pdf_id * emission->family->count_statistics(emission, 0));
}

/* The linear predictor of these coefficients at the weighted means of the pdf's terms. */
double univariate_get_mean_offset(const Emission *emission, const UnivariateSums *sums,
                                  const double *coefficients);

typedef struct {
    /* Adds to UnivariateSums.derivatives.  `terms` is [term_count][batch->count]. */
    void (*accumulate)(const Distribution *distribution, Parameters parameters, const Batch *batch,
                       const double *weights, const double *terms, size_t term_count, double *derivatives);
} DerivativeKernels;

SIMD_DECLARE(DerivativeKernels, derivative_kernels);

void univariate_take_newton_step(Emission *emission, Estimation estimation);

void univariate_score(const Emission *emission, size_t pdf_id, Tile *tile, double *scores);
void univariate_compute_tails(const Emission *emission, size_t pdf_id, size_t column, Tile *tile,
                              double *below, double *above);
void univariate_accumulate(const Emission *emission, size_t pdf_id, Tile *tile, const double *weights,
                           double *statistics);
void univariate_update(Emission *emission, Estimation estimation);
void univariate_list_parameters(Emission *emission, Estimation estimation, ParameterList *list);

#endif
