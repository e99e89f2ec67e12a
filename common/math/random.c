/* A seeded pseudorandom generator, and samplers for standard distributions. */
#include "math/random.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "math/special.h"

#include <float.h>
#include <math.h>

/* SplitMix64 (Steele, Lea and Flood 2014): a counter through a mixing function. */
static uint64_t mix_bits(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static uint64_t random_bits(Random *random)
{
    return mix_bits(random->state += 0x9e3779b97f4a7c15);
}

Random random_new(uint64_t seed, uint64_t stream)
{
    return (Random){mix_bits(mix_bits(seed + 1) + stream)};
}

uint64_t random_derive_seed(uint64_t seed, RandomPurpose purpose)
{
    return random_new(seed, UINT64_MAX - purpose).state;
}

uint64_t random_below(Random *random, uint64_t limit)
{
    return (uint64_t)((Uint128)random_bits(random) * limit >> 64);
}

double random_uniform(Random *random)
{
    return (double)(int64_t)(random_bits(random) >> 11) * 0x1p-53;
}

/* Leva's ratio of uniforms (1992): two quadratic bounds accept or reject 99% of draws without a logarithm. */
double random_normal(Random *random)
{
    for (;;) {
        const double u = 1 - random_uniform(random), v = 1.7156 * (random_uniform(random) - 0.5);
        const double x = u - 0.449871, y = fabs(v) + 0.386595;
        const double bound = x * x + y * (0.196 * y - 0.25472 * x);
        if (bound < 0.27597 || (bound <= 0.27846 && v * v <= -4 * u * u * log(u)))
            return v / u;
    }
}

/* Hörmann's transformed rejection (1993), for a rate of 10 or more. */
static double draw_poisson_by_rejection(Random *random, double rate)
{
    const double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
    const double hat = 1.1239 + 1.1328 / (b - 3.4), squeeze_bound = 0.9277 - 3.6224 / (b - 2);
    for (;;) {
        const double u = random_uniform(random) - 0.5, v = random_uniform(random),
                     boundary_distance = 0.5 - fabs(u);
        const double count = floor((2 * a / boundary_distance + b) * u + rate + 0.43);
        if (boundary_distance >= 0.07 && v <= squeeze_bound)
            return count;
        if (count >= 0 && (boundary_distance >= 0.013 || v <= boundary_distance) &&
            log(v * hat / (a / (boundary_distance * boundary_distance) + b)) <= log_poisson(count, rate))
            return count;
    }
}

double random_poisson(Random *random, double rate)
{
    if (rate >= 10)
        return draw_poisson_by_rejection(random, rate);
    double term = exp(-rate), rest = random_uniform(random), count = 0;
    while (rest >= term && term > 0) {
        rest -= term;
        term *= rate / ++count;
    }
    return count;
}

void make_cumulative(double *weights, size_t count)
{
    for (size_t i = 1; i < count; i++)
        weights[i] += weights[i - 1];
}

size_t random_pick(Random *random, const double *cumulative, size_t count)
{
    const double target = random_uniform(random) * cumulative[count - 1];
    size_t low = 0;
    while (count > 1) {
        const size_t half = count / 2;
        low += cumulative[low + half - 1] <= target ? half : 0;
        count -= half;
    }
    return low;
}

/* Marsaglia and Tsang's method (2000).  A shape below 1 is raised by 1, and corrected by a power of a
 * uniform. */
double random_gamma(Random *random, double shape)
{
    const double factor = shape < 1 ? pow(1 - random_uniform(random), 1 / shape) : 1;
    const double d = shape + (shape < 1) - 1 / 3.0, c = 1 / sqrt(9 * d);
    for (;;) {
        const double z = random_normal(random), root = 1 + c * z, v = root * root * root,
                     u = random_uniform(random);
        if (v > 0 && (u < 1 - 0.0331 * z * z * z * z || log(u) < z * z / 2 + d * (1 - v + log(v))))
            return MAX(factor * d * v, DBL_MIN);
    }
}

double random_beta(Random *random, double a, double b)
{
    const double first = random_gamma(random, a), second = random_gamma(random, b);
    return MAX(DBL_MIN, MIN(first / (first + second), 1 - DBL_EPSILON / 2));
}

/* The median of the trials' uniform draws is a beta variate, which decides half of them at once (Devroye
 * 1986, X.4). */
double random_binomial(Random *random, double trials, double probability)
{
    double successes = 0;
    while (trials > 24) {
        const double rank = floor(trials / 2) + 1, median = random_beta(random, rank, trials + 1 - rank);
        const bool is_success = median < probability;
        successes += is_success ? rank : 0;
        trials = is_success ? trials - rank : rank - 1;
        probability = is_success ? (probability - median) / (1 - median) : probability / median;
    }
    for (int trial = 0; trial < trials; trial++)
        successes += random_uniform(random) < probability;
    return successes;
}
