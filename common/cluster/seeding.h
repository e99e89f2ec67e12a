/* First means for k-means, by greedy k-means++. */
#ifndef CLUSTER_SEEDING_H
#define CLUSTER_SEEDING_H

#include "cluster/lloyd.h"
#include "math/random.h"

/* Sets the means to rows of a store that is small enough to copy.  Each is the best of `trials` rows drawn
 * in proportion to their squared distance from the means so far.  Returns how many are distinct, which is
 * fewer than all only if the rows ran out. */
size_t seed_means(Clusters *clusters, const RowStore *store, size_t trials, Random *random);

#endif
