/* The beta distribution.  Covariates change the logit of the mean at a constant precision, alpha + beta.  The
 * features are logit(value) and log(1 - value). */
#include "emission/family/common.h"

enum { ALPHA, BETA };

static void compute_features(const Batch *batch)
{
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec value = vload(batch->values + row), log_complement = vlog1p(-value);
        vstore(batch->features[0] + row, vlog(value) - log_complement);
        vstore(batch->features[1] + row, log_complement);
    }
}

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double precision = parameters[ALPHA] + parameters[BETA], log_gamma_precision = log_gamma(precision);
    Vec alpha = {}, constant = {};
    for (size_t row = 0; row < batch->count; row += LANES) {
        if (row == 0 || batch->has_offsets) {
            const Vec weight = parameters[ALPHA] * vload(batch->factors + row),
                      scale = precision / (weight + parameters[BETA]);
            alpha = vmax(weight * scale, vall(1e-30));
            constant = log_gamma_precision - vlog_gamma(alpha) -
                       vlog_gamma(vmax(parameters[BETA] * scale, vall(1e-30)));
        }
        vadd_to(scores + row, (alpha - 1) * vload(batch->features[0] + row) +
                                  (precision - 2) * vload(batch->features[1] + row) + constant);
    }
}

/* The variance of the logit is ψ'(alpha) + ψ'(beta), about 1 / (alpha - ½) + 1 / (beta - ½). */
static void estimate_parameters(double *parameters, SampleMoments moments)
{
    const double mean = MIN(moments.value, 1 - 1e-15), sd = MAX(sqrt(moments.variance), 1e-5);
    const double precision = (1 / (sd * sd) + 0.25 / MAX(1, sd / 2)) / (mean * (1 - mean));
    parameters[ALPHA] = mean * precision;
    parameters[BETA] = (1 - mean) * precision;
}

static void pack_coordinates(const double *parameters, double *coordinates)
{
    coordinates[0] = log(parameters[ALPHA] / parameters[BETA]);
    coordinates[1] = log(parameters[ALPHA] + parameters[BETA]);
}

static void unpack_coordinates(const double *coordinates, double *parameters)
{
    const double odds = constraint_unpack(CONSTRAINT_POSITIVE, coordinates[0]);
    parameters[BETA] = exp(coordinates[1]) / (1 + odds);
    parameters[ALPHA] = odds * parameters[BETA];
}

static double get_location_error(const double *parameters)
{
    return sqrt(1 / parameters[ALPHA] + 1 / parameters[BETA]);
}

/* The standard deviation is about mean × (1 - mean) × the location error. */
static void apply_bounds(double *parameters, double min_sd)
{
    const double precision = parameters[ALPHA] + parameters[BETA];
    const double min_error =
        get_min_relative_sd(min_sd, parameters[ALPHA] / precision * parameters[BETA] / precision);
    const double ratio = MIN(get_location_error(parameters) / MAX(min_error, 1e-4), 1);
    parameters[ALPHA] *= ratio * ratio;
    parameters[BETA] *= ratio * ratio;
}

static MeanVariance get_moments(const double *parameters)
{
    const double precision = parameters[ALPHA] + parameters[BETA], mean = parameters[ALPHA] / precision;
    return (MeanVariance){mean, mean * parameters[BETA] / precision / (precision + 1)};
}

static Tails get_tails(const double *parameters, double value)
{
    return beta_tails(parameters[ALPHA], parameters[BETA], value, 1 - value);
}

static double sample_value(const double *parameters, Random *random)
{
    return random_beta(random, parameters[ALPHA], parameters[BETA]);
}

const Distribution SIMD_NAME(beta_distribution) = {
    .support = SUPPORT_UNIT_INTERVAL,
    .parameters = {[ALPHA] = {"alpha", CONSTRAINT_POSITIVE, .initial_value = 3},
                   [BETA] = {"beta", CONSTRAINT_POSITIVE, .initial_value = 3}},
    .pack = pack_coordinates,
    .unpack = unpack_coordinates,
    .compute_features = compute_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
