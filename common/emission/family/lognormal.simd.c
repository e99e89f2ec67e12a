/* The lognormal distribution.  Its feature is log(value). */
#include "emission/family/common.h"

enum { MEANLOG, SDLOG };

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double meanlog = parameters[MEANLOG], scale = 1 / parameters[SDLOG];
    const double constant = log(scale) - LOG_TWO_PI / 2;
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec log_value = vload(batch->features[0] + row),
                  z = (log_value - meanlog - vload(batch->offsets + row)) * scale;
        vadd_to(scores + row, constant - log_value - z * z / 2);
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[MEANLOG] = moments.features[0];
    parameters[SDLOG] = sqrt(moments.variance);
}

/* A narrow lognormal has a standard deviation of sdlog × exp(meanlog). */
static void apply_bounds(double *parameters, double min_sd)
{
    parameters[SDLOG] = MAX(parameters[SDLOG], get_min_relative_sd(min_sd, exp(parameters[MEANLOG])));
}

static double get_location_error(const double *parameters)
{
    return parameters[SDLOG];
}

static MeanVariance get_moments(const double *parameters)
{
    const double log_variance = parameters[SDLOG] * parameters[SDLOG];
    const double mean = exp(parameters[MEANLOG] + log_variance / 2);
    return (MeanVariance){mean, mean * mean * expm1(log_variance)};
}

static Tails get_tails(const double *parameters, double value)
{
    return normal_tails((log(value) - parameters[MEANLOG]) / parameters[SDLOG]);
}

static double sample_value(const double *parameters, Random *random)
{
    return constraint_unpack(CONSTRAINT_POSITIVE,
                             parameters[MEANLOG] + parameters[SDLOG] * random_normal(random));
}

const Distribution SIMD_NAME(lognormal_distribution) = {
    .support = SUPPORT_POSITIVE,
    .parameters = {[MEANLOG] = {"meanlog", CONSTRAINT_REAL, .initial_value = 0},
                   [SDLOG] = {"sdlog", CONSTRAINT_POSITIVE, .initial_value = 1}},
    .is_estimate_exact = true,
    .compute_features = compute_log_feature,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
