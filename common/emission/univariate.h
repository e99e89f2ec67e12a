/* The adapter that makes an emission family of a univariate distribution.  The adapter handles records,
 * missing cells, the point mass at zero, regression, statistics and derivatives.  A distribution is one file
 * in family/. */
#ifndef EMISSION_UNIVARIATE_H
#define EMISSION_UNIVARIATE_H

#include "base/cpu.h"
#include "emission/emission.h"
#include "math/special.h"

/* A block holds the distribution's parameters, the point mass at zero (0 if there is none), and one constant:
 * the number of trials, or the period of an angle in the unit of its column. */
enum { MAX_DISTRIBUTION_PARAMETERS = 3, ZERO_MASS = 3, TRIALS = 4, PERIOD = 4, UNIVARIATE_BLOCK_SIZE = 5 };
enum { FEATURE_COUNT = 2 };

typedef enum { SUPPORT_REAL, SUPPORT_ANGLE, SUPPORT_POSITIVE, SUPPORT_UNIT_INTERVAL, SUPPORT_COUNT } Support;

typedef struct {
    const char *name;
    Constraint constraint;
    double initial_value;
    bool can_diverge; /* the likelihood may rise without a maximum as the parameter grows */
} ParameterDescriptor;

/* One column of a tile.  Every value is within the support, and `count` is a multiple of TILE_STEP. */
typedef struct {
    size_t count;
    const double *values, *trials;
    double period;
    double *features[FEATURE_COUNT]; /* functions of the value, computed once for all states */
    /* What each row adds to the location on the scale of the link, and its exponential.  Otherwise 0 and 1.
     */
    bool has_offsets;
    const double *offsets, *factors;
} Batch;

/* Weighted means over the rows of one pdf. */
typedef struct {
    double value, features[FEATURE_COUNT];
    double variance; /* of features[0] */
} SampleMoments;

/* Each function takes a block.  The first parameter is the location.  For a continuous distribution on a
 * line, features[0] must be the value on the scale of the link. */
struct Distribution {
    Support support;
    ParameterDescriptor parameters[MAX_DISTRIBUTION_PARAMETERS]; /* unused entries have no name */
    bool uses_rate_record;                                       /* in place of `param`, for the location */
    bool has_trials, is_autoregressive;
    bool is_estimate_exact; /* otherwise estimate() only initializes Newton's method */

    void (*compute_features)(const Batch *batch);
    void (*add_log_density)(const double *parameters, const Batch *batch, double *scores);
    void (*estimate)(double *parameters, SampleMoments moments);
    /* Optional.  Unconstrained coordinates: the location on the scale of the link, then what covariates leave
     * constant.  By default each is constraint_pack() of its parameter. */
    void (*pack)(const double *parameters, double *coordinates);
    void (*unpack)(const double *coordinates, double *parameters);
    /* Optional.  Keeps the parameters finite, and the standard deviation or scale at least `min_sd`. */
    void (*apply_bounds)(double *parameters, double min_sd);
    /* About the standard error, from one row, of the first coordinate. */
    double (*get_location_error)(const double *parameters);
    MeanVariance (*get_moments)(const double *parameters);
    Tails (*get_tails)(const double *parameters, double value);
    double (*sample)(const double *parameters, Random *random);
};

#define DECLARE_DISTRIBUTION(name, cell_type) SIMD_DECLARE(Distribution, name##_distribution);
EACH_UNIVARIATE_FAMILY(DECLARE_DISTRIBUTION)

/* Null unless the column's family is univariate. */
static inline const Distribution *column_get_distribution(const Column *column)
{
    const EmissionFamily *const family = column_get_family(column);
    return family->get_distribution ? family->get_distribution() : nullptr;
}

/* Whether the distribution itself has a density at `value`.  False for NaN. */
static inline bool support_contains(Support support, double value)
{
    return support == SUPPORT_POSITIVE        ? value > 0
           : support == SUPPORT_UNIT_INTERVAL ? value > 0 && value < 1
           : support == SUPPORT_COUNT         ? value >= 0
                                              : !isnan(value);
}

/* The period of an angle column, or 0 for any other emission. */
double emission_get_period(const Emission *emission);

bool univariate_has_exact_update(const Emission *emission);
/* Whether the pdf's dispersion is as small as `variance_floors` allow. */
bool univariate_is_floored(const Emission *emission, size_t pdf_id, const double *variance_floors);
/* Warns of each parameter and coefficient that the likelihood drives to infinity.  The model has converged.
 */
void univariate_report_divergence(const Emission *emission, Estimation estimation,
                                  const StringView *state_names);

#endif
