/* Seeded random numbers.  Each (seed, stream) pair gives its own sequence, so tasks need share nothing. */
#ifndef MATH_RANDOM_H
#define MATH_RANDOM_H

#include <stddef.h>
#include <stdint.h>

enum { DEFAULT_SEED = 1 };

typedef struct {
    uint64_t state;
} Random;

Random random_new(uint64_t seed, uint64_t stream);

/* Seeds that are derived for different purposes give unrelated streams.  Sampling from a model uses the
 * user's seed itself, so a table never correlates with the search that fits it. */
typedef enum {
    RANDOM_KMEANS,
    RANDOM_SUBSAMPLE,
    RANDOM_SEARCH,
    RANDOM_PROBES,
    RANDOM_BOOTSTRAP,
    RANDOM_POSTERIOR_PATHS
} RandomPurpose;

uint64_t random_derive_seed(uint64_t seed, RandomPurpose purpose);

uint64_t random_below(Random *random, uint64_t limit);
double random_uniform(Random *random); /* in [0, 1) */
double random_normal(Random *random);
double random_poisson(Random *random, double rate);
double random_gamma(Random *random, double shape); /* with a scale of 1 */
double random_beta(Random *random, double a, double b);
double random_binomial(Random *random, double trials, double probability);

void make_cumulative(double *weights, size_t count); /* replaces them by their running sum */
/* An index drawn in proportion to the weights that were made `cumulative`. */
size_t random_pick(Random *random, const double *cumulative, size_t count);

#endif
