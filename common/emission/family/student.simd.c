/* Student's t distribution, with a location and a scale.  Its feature is the value itself. */
#include "emission/family/common.h"

enum { LOCATION, SCALE, DF };

static constexpr double INITIAL_DF = 8;
static constexpr double MIN_DF = 0.1;
static constexpr double MAX_DF = 1e6;

static void compute_features(const Batch *batch)
{
    memcpy(batch->features[0], batch->values, batch->count * sizeof(double));
}

/* Stirling's formula cancels the large terms of Γ((df + 1) / 2) / Γ(df / 2) analytically. */
static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double df = parameters[DF], location = parameters[LOCATION],
                 factor = 1 / (parameters[SCALE] * sqrt(df));
    const double constant = (df * log1p(1 / df) - 1 - LOG_TWO_PI) / 2 + stirling_error((df + 1) / 2) -
                            stirling_error(df / 2) - log(parameters[SCALE]);
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec z = (vload(batch->values + row) - vload(batch->offsets + row) - location) * factor;
        vadd_to(scores + row, constant - (df + 1) / 2 * vlog1p(z * z));
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[LOCATION] = moments.features[0];
    parameters[SCALE] = sqrt(moments.variance * (1 - 2 / INITIAL_DF));
    parameters[DF] = INITIAL_DF;
}

static void apply_bounds(double *parameters, double min_sd)
{
    parameters[SCALE] = MAX(parameters[SCALE], min_sd);
    parameters[DF] = MAX(MIN_DF, MIN(parameters[DF], MAX_DF));
}

static double get_location_error(const double *parameters)
{
    return parameters[SCALE];
}

/* For df ≤ 1 the mean does not exist, and the median stands for it. */
static MeanVariance get_moments(const double *parameters)
{
    const double df = parameters[DF], square = parameters[SCALE] * parameters[SCALE];
    return (MeanVariance){parameters[LOCATION], df > 2 ? square * df / (df - 2) : INFINITY};
}

static Tails get_tails(const double *parameters, double value)
{
    const double df = parameters[DF], z = (value - parameters[LOCATION]) / parameters[SCALE],
                 square = MIN(z * z, 1e300);
    const double tail = beta_tails(df / 2, 0.5, df / (df + square), square / (df + square)).below / 2;
    return z < 0 ? (Tails){tail, 1 - tail} : (Tails){1 - tail, tail};
}

static double sample_value(const double *parameters, Random *random)
{
    const double precision = random_gamma(random, parameters[DF] / 2) / (parameters[DF] / 2);
    return parameters[LOCATION] + parameters[SCALE] * random_normal(random) / sqrt(precision);
}

const Distribution SIMD_NAME(student_distribution) = {
    .support = SUPPORT_REAL,
    .parameters = {[LOCATION] = {"location", CONSTRAINT_REAL, .initial_value = 0},
                   [SCALE] = {"scale", CONSTRAINT_POSITIVE, .initial_value = 1},
                   [DF] = {"df", CONSTRAINT_POSITIVE, .initial_value = INITIAL_DF, .can_diverge = true}},
    .is_autoregressive = true,
    .compute_features = compute_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
