/* The negative binomial distribution, with variance mean + mean² / size.  The features are the count, and its
 * Poisson log probability at a rate equal to itself. */
#include "emission/family/common.h"

enum { MEAN, SIZE };

static void compute_features(const Batch *batch)
{
    const double *const log_factorials = get_log_factorials();
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec counts = vload(batch->values + row);
        vstore(batch->features[0] + row, counts);
        vstore(batch->features[1] + row, vmultiply_or_zero(counts, vlog(counts) - 1));
    }
    for (size_t row = 0; row < batch->count; row++) {
        const double count = batch->values[row];
        batch->features[1][row] = count < LOG_FACTORIAL_COUNT
                                      ? batch->features[1][row] - log_factorials[(int)count]
                                      : log_poisson(count, count);
    }
}

/* The saddle-point form, which has no cancellation for a large count or a large size. */
static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double size = MAX(parameters[SIZE], 1e-30), constant = log(size) / 2 - stirling_error(size);
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec count = vload(batch->values + row), mean = parameters[MEAN] * vload(batch->factors + row);
        const Vec total = count + size, inverse = 1 / (size + mean), inverse_count = 1 / count;
        const Vec ratio = total * inverse, excess = (count - mean) * inverse;
        const Vec log_count_ratio =
            vlog_near_one(ratio * mean * inverse_count, -size * excess * inverse_count);
        vadd_to(scores + row, constant + vstirling_error(total) - vlog(total) / 2 +
                                  vload(batch->features[1] + row) + size * vlog_near_one(ratio, excess) +
                                  vmultiply_or_zero(count, log_count_ratio));
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    const double mean = MAX(moments.value, 1e-12);
    parameters[MEAN] = mean;
    parameters[SIZE] = mean * mean / MAX(moments.variance - mean, mean / 10);
}

static void apply_bounds(double *parameters, double)
{
    parameters[SIZE] = MAX(1e-8, MIN(parameters[SIZE], 1e6 * MAX(parameters[MEAN], 1)));
}

static double get_location_error(const double *parameters)
{
    return sqrt(1 / parameters[MEAN] + 1 / parameters[SIZE]);
}

static MeanVariance get_moments(const double *parameters)
{
    return (MeanVariance){parameters[MEAN], parameters[MEAN] * (1 + parameters[MEAN] / parameters[SIZE])};
}

static Tails get_tails(const double *parameters, double count)
{
    const double size = parameters[SIZE], p = size / (size + parameters[MEAN]),
                 q = parameters[MEAN] / (size + parameters[MEAN]);
    return (Tails){count > 0 ? beta_tails(size, count, p, q).below : 0,
                   beta_tails(size, count + 1, p, q).above};
}

static double sample_value(const double *parameters, Random *random)
{
    return random_poisson(random,
                          random_gamma(random, parameters[SIZE]) / parameters[SIZE] * parameters[MEAN]);
}

const Distribution SIMD_NAME(negbinomial_distribution) = {
    .support = SUPPORT_COUNT,
    .parameters = {[MEAN] = {"mean", CONSTRAINT_POSITIVE, .initial_value = 3},
                   [SIZE] = {"size", CONSTRAINT_POSITIVE, .initial_value = 2, .can_diverge = true}},
    .compute_features = compute_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .apply_bounds = apply_bounds,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
