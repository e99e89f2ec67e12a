/* The wrapped Cauchy distribution of angles.  The density is per radian. */
#include "emission/family/common.h"

enum { MEAN, RHO };

static constexpr double MIN_RHO = 1e-8;

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double rho = parameters[RHO], constant = log((1 - rho) * (1 + rho)) - LOG_TWO_PI;
    for (size_t row = 0; row < batch->count; row += LANES)
        vadd_to(scores + row,
                constant - vlog((1 - rho) * (1 - rho) + 4 * rho * load_haversine(parameters, batch, row)));
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[RHO] = estimate_direction(parameters, moments);
}

/* The scale of the unwrapped distribution is -log(rho). */
static void apply_bounds(double *parameters, double min_sd)
{
    const double min_scale = MAX(min_sd / convert_from_radians(parameters, 1), 1e-8);
    parameters[RHO] = MAX(MIN_RHO, MIN(parameters[RHO], exp(-min_scale)));
}

static double get_location_error(const double *parameters)
{
    return convert_from_radians(parameters, 1 - parameters[RHO]);
}

static MeanVariance get_moments(const double *parameters)
{
    return get_circular_moments(parameters, parameters[RHO]);
}

static double integrate_density(const double *parameters, double radians)
{
    return atan((1 + parameters[RHO]) / (1 - parameters[RHO]) * tan(radians / 2)) / M_PI;
}

static Tails get_tails(const double *parameters, double value)
{
    return get_circular_tails(parameters, value, integrate_density);
}

static double sample_value(const double *parameters, Random *random)
{
    const double t =
        (1 - parameters[RHO]) / (1 + parameters[RHO]) * tan(M_PI * (random_uniform(random) - 0.5));
    return remainder(parameters[MEAN] + convert_from_radians(parameters, 2 * atan(t)), parameters[PERIOD]);
}

const Distribution SIMD_NAME(wrappedcauchy_distribution) = {
    .support = SUPPORT_ANGLE,
    .parameters = {[MEAN] = {"mean", CONSTRAINT_ANGLE, .initial_value = 0},
                   [RHO] = {"rho", CONSTRAINT_UNIT_INTERVAL, .initial_value = 0.5}},
    .compute_features = compute_angle_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
