/* The gamma distribution, by mean and standard deviation.  Covariates change the mean at a constant shape, as
 * in a generalized linear model.  The feature is log(value). */
#include "emission/family/common.h"

enum { MEAN, SD };

static double get_shape(const double *parameters)
{
    const double ratio = parameters[MEAN] / parameters[SD];
    return ratio * ratio;
}

/* Stirling's formula cancels the large terms of a large shape analytically. */
static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double shape = get_shape(parameters), mean = parameters[MEAN], log_mean = log(mean);
    const double constant = (log(shape) - LOG_TWO_PI) / 2 - stirling_error(shape);
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec log_value = vload(batch->features[0] + row);
        const Vec ratio = vload(batch->values + row) / (mean * vload(batch->factors + row));
        const Vec log_ratio = log_value - log_mean - vload(batch->offsets + row);
        vadd_to(scores + row, shape * (log_ratio - (ratio - 1)) + constant - log_value);
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    const double shape =
        invert_decreasing(log_minus_digamma, log(moments.value) - moments.features[0], 1e-6, 1e14);
    parameters[MEAN] = moments.value;
    parameters[SD] = moments.value / sqrt(shape);
}

static void pack_coordinates(const double *parameters, double *coordinates)
{
    coordinates[0] = log(parameters[MEAN]);
    coordinates[1] = log(parameters[SD] / parameters[MEAN]);
}

static void unpack_coordinates(const double *coordinates, double *parameters)
{
    parameters[MEAN] = constraint_unpack(CONSTRAINT_POSITIVE, coordinates[0]);
    parameters[SD] = parameters[MEAN] * exp(coordinates[1]);
}

static void apply_bounds(double *parameters, double min_sd)
{
    parameters[SD] = MAX(parameters[SD], parameters[MEAN] * get_min_relative_sd(min_sd, parameters[MEAN]));
}

static double get_location_error(const double *parameters)
{
    return parameters[SD] / parameters[MEAN];
}

static MeanVariance get_moments(const double *parameters)
{
    return (MeanVariance){parameters[MEAN], parameters[SD] * parameters[SD]};
}

static Tails get_tails(const double *parameters, double value)
{
    return gamma_tails(get_shape(parameters), value / parameters[MEAN] * get_shape(parameters));
}

static double sample_value(const double *parameters, Random *random)
{
    return random_gamma(random, get_shape(parameters)) * (parameters[MEAN] / get_shape(parameters));
}

const Distribution SIMD_NAME(gamma_distribution) = {
    .support = SUPPORT_POSITIVE,
    .parameters = {[MEAN] = {"mean", CONSTRAINT_POSITIVE, .initial_value = 1},
                   [SD] = {"sd", CONSTRAINT_POSITIVE, .initial_value = 1}},
    .is_estimate_exact = true,
    .pack = pack_coordinates,
    .unpack = unpack_coordinates,
    .compute_features = compute_log_feature,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
