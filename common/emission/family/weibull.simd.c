/* The Weibull distribution.  Its feature is log(value), which has a Gumbel distribution. */
#include "emission/family/common.h"

enum { SCALE, SHAPE };

static constexpr double EULER_GAMMA = 0.57721566490153286;
static constexpr double GUMBEL_SD = 1.2825498301618641; /* π / √6 */

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double shape = parameters[SHAPE], log_shape = log(shape), log_scale = log(parameters[SCALE]);
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec log_value = vload(batch->features[0] + row);
        const Vec z = vmin(shape * (log_value - log_scale - vload(batch->offsets + row)), vall(600));
        vadd_to(scores + row, log_shape - log_value + z - vexp(z));
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[SHAPE] = GUMBEL_SD / MAX(sqrt(moments.variance), 1e-7);
    parameters[SCALE] = exp(moments.features[0] + EULER_GAMMA / parameters[SHAPE]);
}

static void apply_bounds(double *parameters, double min_sd)
{
    parameters[SHAPE] = MIN(parameters[SHAPE], GUMBEL_SD / get_min_relative_sd(min_sd, parameters[SCALE]));
}

static double get_location_error(const double *parameters)
{
    return 1 / parameters[SHAPE];
}

static MeanVariance get_moments(const double *parameters)
{
    const double first = log_gamma(1 + 1 / parameters[SHAPE]), second = log_gamma(1 + 2 / parameters[SHAPE]);
    const double mean = parameters[SCALE] * exp(first);
    return (MeanVariance){mean, mean * mean * MAX(expm1(second - 2 * first), 1e-14)};
}

static Tails get_tails(const double *parameters, double value)
{
    const double hazard = pow(value / parameters[SCALE], parameters[SHAPE]);
    return (Tails){-expm1(-hazard), exp(-hazard)};
}

static double sample_value(const double *parameters, Random *random)
{
    const double log_hazard = log(-log1p(-random_uniform(random)));
    return constraint_unpack(CONSTRAINT_POSITIVE, log(parameters[SCALE]) + log_hazard / parameters[SHAPE]);
}

const Distribution SIMD_NAME(weibull_distribution) = {
    .support = SUPPORT_POSITIVE,
    .parameters = {[SCALE] = {"scale", CONSTRAINT_POSITIVE, .initial_value = 1},
                   [SHAPE] = {"shape", CONSTRAINT_POSITIVE, .initial_value = 1.5}},
    .compute_features = compute_log_feature,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
