/* The search for the best k-means clusters. */
#ifndef CLUSTER_KMEANS_H
#define CLUSTER_KMEANS_H

#include "cluster/seeding.h"

/* Runs greedy k-means++ and Lloyd's steps on a store that is small enough to copy.  At most `max_rounds`
 * rounds then add means where the error is largest and remove the least useful ones.  Returns the result of
 * seed_means(). */
size_t kmeans_improve(Clusters *clusters, const RowStore *store, size_t max_rounds, Random *random);

/* Sets the means to the best of `start_count` such runs, on a subsample if the store is large.  A count of 0
 * is chosen from the size of the store.  With `seeds_only` the means are seeded once and not improved. */
size_t kmeans_search(Clusters *clusters, const RowStore *store, size_t start_count, bool seeds_only,
                     uint64_t seed);

/* The index of the mean nearest to each row of a small store, or NO_SYMBOL; free() it. */
Symbol *kmeans_label_rows(const Clusters *clusters, const RowStore *store);

#endif
