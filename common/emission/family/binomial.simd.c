/* The binomial distribution.  The features are the number of trials and the log of the binomial coefficient.
 */
#include "emission/family/common.h"

enum { PROBABILITY };

static void compute_features(const Batch *batch)
{
    const double *const log_factorials = get_log_factorials();
    for (size_t row = 0; row < batch->count; row++) {
        const double trials = batch->trials[row], successes = MIN(batch->values[row], trials);
        batch->features[0][row] = trials;
        batch->features[1][row] =
            batch->values[row] > trials ? -INFINITY
            : trials < LOG_FACTORIAL_COUNT
                ? log_factorials[(int)trials] - log_factorials[(int)successes] -
                      log_factorials[(int)(trials - successes)]
                : log_gamma(trials + 1) - log_gamma(successes + 1) - log_gamma(trials - successes + 1);
    }
}

static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double probability = parameters[PROBABILITY];
    Vec log_success = vall(log(probability)), log_failure = vall(log1p(-probability));
    for (size_t row = 0; row < batch->count; row += LANES) {
        if (batch->has_offsets) {
            const Vec weight = probability * vload(batch->factors + row),
                      scale = 1 / (weight + (1 - probability));
            log_success = vlog(weight * scale);
            log_failure = vlog((1 - probability) * scale);
        }
        const Vec successes = vload(batch->values + row),
                  failures = vload(batch->features[0] + row) - successes;
        vadd_to(scores + row, vload(batch->features[1] + row) + vmultiply_or_zero(successes, log_success) +
                                  vmultiply_or_zero(failures, log_failure));
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    if (moments.features[0] > 0)
        parameters[PROBABILITY] = MIN(moments.value / moments.features[0], 1);
}

static double get_location_error(const double *parameters)
{
    return 1 / sqrt(MAX(parameters[TRIALS], 1) * parameters[PROBABILITY] * (1 - parameters[PROBABILITY]));
}

static MeanVariance get_moments(const double *parameters)
{
    const double mean = parameters[TRIALS] * parameters[PROBABILITY];
    return (MeanVariance){mean, mean * (1 - parameters[PROBABILITY])};
}

static Tails get_tails(const double *parameters, double successes)
{
    const double p = parameters[PROBABILITY], failures = parameters[TRIALS] - successes;
    return (Tails){successes > 0 ? beta_tails(successes, failures + 1, p, 1 - p).above : 0,
                   failures > 0 ? beta_tails(successes + 1, failures, p, 1 - p).below : 0};
}

static double sample_value(const double *parameters, Random *random)
{
    return random_binomial(random, parameters[TRIALS], parameters[PROBABILITY]);
}

const Distribution SIMD_NAME(binomial_distribution) = {
    .support = SUPPORT_COUNT,
    .parameters = {[PROBABILITY] = {"probability", CONSTRAINT_UNIT_INTERVAL, .initial_value = 0.4}},
    .is_estimate_exact = true,
    .has_trials = true,
    .compute_features = compute_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
