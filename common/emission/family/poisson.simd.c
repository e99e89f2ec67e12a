/* The Poisson distribution.  Its feature is log(count!). */
#include "emission/family/common.h"

enum { RATE };

static void compute_features(const Batch *batch)
{
    const double *const log_factorials = get_log_factorials();
    for (size_t row = 0; row < batch->count; row++)
        batch->features[0][row] = log_factorials[(int)MIN(batch->values[row], LOG_FACTORIAL_COUNT - 1)];
}

/* Past the table of factorials, the three terms would cancel to too few digits. */
static void add_log_density(const double *parameters, const Batch *batch, double *scores)
{
    const double rate = parameters[RATE], log_rate = log(rate);
    const double max_tabulated = rate > 0 ? LOG_FACTORIAL_COUNT - 1 : -1;
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec counts = vload(batch->values + row);
        const Vec rates = rate * vload(batch->factors + row);
        Vec log_density =
            counts * (log_rate + vload(batch->offsets + row)) - rates - vload(batch->features[0] + row);
        if (vbelow(vall(max_tabulated), counts))
            for (size_t lane = 0; lane < LANES; lane++)
                if (counts[lane] > max_tabulated)
                    log_density[lane] = log_poisson(counts[lane], rates[lane]);
        vadd_to(scores + row, log_density);
    }
}

static void estimate_parameters(double *parameters, SampleMoments moments)
{
    parameters[RATE] = moments.value;
}

static double get_location_error(const double *parameters)
{
    return 1 / sqrt(parameters[RATE]);
}

static MeanVariance get_moments(const double *parameters)
{
    return (MeanVariance){parameters[RATE], parameters[RATE]};
}

static Tails get_tails(const double *parameters, double count)
{
    return (Tails){count > 0 ? gamma_tails(count, parameters[RATE]).above : 0,
                   gamma_tails(count + 1, parameters[RATE]).below};
}

static double sample_value(const double *parameters, Random *random)
{
    return random_poisson(random, parameters[RATE]);
}

const Distribution SIMD_NAME(poisson_distribution) = {
    .support = SUPPORT_COUNT,
    .parameters = {[RATE] = {"rate", CONSTRAINT_POSITIVE, .initial_value = 1}},
    .uses_rate_record = true,
    .is_estimate_exact = true,
    .compute_features = compute_features,
    .add_log_density = add_log_density,
    .estimate = estimate_parameters,
    .get_location_error = get_location_error,
    .get_moments = get_moments,
    .get_tails = get_tails,
    .sample = sample_value,
};
