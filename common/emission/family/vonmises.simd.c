/* The von Mises distribution of angles.  The density is per radian. */
#include "emission/family/common.h"

enum { MEAN, KAPPA };

static constexpr double MIN_KAPPA = 1e-8;
static constexpr double MAX_KAPPA = 1e12;

static double get_circular_variance(double kappa)
{
    return 1 - scaled_bessel_i(1, kappa) / scaled_bessel_i(0, kappa);
}

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double kappa = parameters[KAPPA], constant = -LOG_TWO_PI - log(scaled_bessel_i(0, kappa));
    for (size_t row = 0; row < batch->count; row += LANES)
        vadd_to(scores + row, constant - 2 * kappa * load_haversine(parameters, batch, row));
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[KAPPA] = invert_decreasing(get_circular_variance, 1 - estimate_direction(parameters, moments),
                                          MIN_KAPPA, MAX_KAPPA);
}

static void apply_bounds(double *parameters, double min_sd)
{
    const double ratio = convert_from_radians(parameters, 1) / min_sd;
    parameters[KAPPA] = MAX(MIN_KAPPA, MIN(parameters[KAPPA], MIN(ratio * ratio, MAX_KAPPA)));
}

static double get_location_error(const double *parameters)
{
    return convert_from_radians(parameters, 1 / sqrt(MAX(parameters[KAPPA], 1)));
}

static MeanVariance get_moments(const double *parameters)
{
    return get_circular_moments(parameters, 1 - get_circular_variance(parameters[KAPPA]));
}

/* The Fourier series, with the ratios of Bessel functions by backward recurrence (Hill 1977).  It takes
 * O(√kappa) terms, so a large kappa uses the normal approximation of 2 √kappa sin(radians / 2), whose error
 * is O(1 / kappa). */
static double integrate_density(const double *parameters, double radians)
{
    const double kappa = parameters[KAPPA];
    if (kappa > 1e5)
        return erf(sqrt(2 * kappa) * sin(radians / 2)) / 2;
    double ratio = 0, sum = 0;
    for (int p = 16 + (int)(9 * sqrt(kappa)); p > 0; p--) {
        ratio = 1 / (2 * p / kappa + ratio);
        sum = ratio * (sin(p * radians) / p + sum);
    }
    return (radians / 2 + sum) / M_PI;
}

static Tails get_tails(const double *parameters, double value)
{
    return get_circular_tails(parameters, value, integrate_density);
}

/* Rejection from a wrapped Cauchy (Best and Fisher 1979), in terms of t = tan(angle / 2), which keeps the
 * digits of small angles.  With c = kappa (r - cos angle), a draw is accepted with probability c exp(1 - c).
 */
static double sample_value(const double *parameters, Random *random)
{
    const double kappa = parameters[KAPPA], root = hypot(1, 2 * kappa);
    const double minimum = (1 + 1 / (root + 2 * kappa)) / 2; /* kappa (r - 1) */
    for (;;) {
        const double t = sqrt(minimum / (minimum + 2 * kappa)) * tan(M_PI * (random_uniform(random) - 0.5));
        const double c = minimum + 2 * kappa * t * t / (1 + t * t);
        if (random_uniform(random) < c * exp(1 - c))
            return remainder(parameters[MEAN] + convert_from_radians(parameters, 2 * atan(t)),
                             parameters[PERIOD]);
    }
}

const Distribution SIMD_NAME(vonmises_distribution) = {
    .support = SUPPORT_ANGLE,
    .parameters = {[MEAN] = {"mean", CONSTRAINT_ANGLE, .initial_value = 0},
                   [KAPPA] = {"kappa", CONSTRAINT_POSITIVE, .initial_value = 2}},
    .is_estimate_exact = true,
    .compute_features = compute_angle_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
