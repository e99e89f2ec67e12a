/* The k-means search: greedy k-means++ seeding, then rounds that add and remove centroids (Fritzke 2020). */
#include "cluster/kmeans.h"

#include "base/thread_pool.h"
#include "cluster/codebook.h"
#include "cluster/subsample.h"
#include "math/sort.h"
#include "table/row_blocks.h"

#include <math.h>

static const StopCriteria coarse_criteria = {.iterations = 30, .tolerance = 1e-3},
                          fine_criteria = {.iterations = 60, .tolerance = 1e-4};

static size_t count_greedy_trials(size_t count)
{
    return 2 + (size_t)log((double)count);
}

/* Finds each row's mean, and adds to `losses` the increase in error from removing each mean. */
static void match_store(const Clusters *clusters, const RowStore *store, Symbol *labels, double *losses)
{
    Codebook codebook = codebook_new(clusters->count, clusters->width);
    codebook_set(&codebook, clusters->means);
    StoreScratch scratch = {};
    Scratch screen = {};
    Matches matches;
    const size_t count = (size_t)store_row_count(store);
    for (size_t first = 0; first < count; first += MAX_MATCHES) {
        const Rows rows = store_rows(store, first, MIN(count - first, MAX_MATCHES), &scratch);
        codebook_match(&codebook, rows, &matches, &screen);
        for (size_t row = 0; row < rows.count; row++) {
            const double nearest_distance = matches.upper_bound[row],
                         second_distance = matches.lower_bound[row];
            const bool observed = matches.center[row] < clusters->count;
            if (labels)
                labels[first + row] = observed ? (Symbol)matches.center[row] : NO_SYMBOL;
            if (losses && observed && rows_get_weight(rows, row) > 0)
                losses[matches.center[row]] +=
                    rows_get_weight(rows, row) *
                    (second_distance * second_distance - nearest_distance * nearest_distance);
        }
    }
    free(screen.bytes);
    store_scratch_free(&scratch);
    codebook_free(&codebook);
}

Symbol *kmeans_label_rows(const Clusters *clusters, const RowStore *store)
{
    Symbol *labels = allocate((size_t)store_row_count(store), sizeof *labels);
    match_store(clusters, store, labels, nullptr);
    return labels;
}

static double get_deviation(const Clusters *clusters, size_t cluster, size_t column)
{
    const double variance = clusters->variances[cluster * clusters->width + column];
    return variance > 0 ? sqrt(variance) : 0;
}

/* Splits the `extra` clusters with the largest error, after random perturbation.  A large cluster has a large
 * error even if it fits well, so the exponent of the weight is random too. */
static Clusters add_centroids(const Clusters *from, size_t extra, Random *random)
{
    const size_t width = from->width;
    double *keys = allocate(from->count, sizeof *keys);
    const double power = 0.2 + random_uniform(random);
    for (size_t cluster = 0; cluster < from->count; cluster++) {
        for (size_t column = 0; column < width; column++)
            keys[cluster] -= pow(get_deviation(from, cluster, column), 2);
        keys[cluster] *= pow(from->weights[cluster], power) * exp(0.2 * random_normal(random));
    }
    size_t *order = sort_indexes(keys, from->count, 1);
    Clusters grown = clusters_new(from->count + extra, width);
    memcpy(grown.means, from->means, from->count * width * sizeof(double));
    for (size_t i = 0; i < extra; i++)
        for (size_t column = 0; column < width; column++) {
            const double offset = 0.5 * get_deviation(from, order[i], column) * random_normal(random);
            double *mean = grown.means + order[i] * width + column;
            grown.means[(from->count + i) * width + column] = *mean + offset;
            *mean -= offset;
        }
    free(order);
    free(keys);
    return grown;
}

static size_t find_nearest_centroid(const Clusters *clusters, size_t cluster)
{
    const size_t width = clusters->width;
    size_t nearest = cluster;
    double minimum = INFINITY;
    for (size_t other = 0; other < clusters->count; other++) {
        double squares = 0;
        for (size_t column = 0; column < width; column++)
            squares +=
                pow(clusters->means[other * width + column] - clusters->means[cluster * width + column], 2);
        if (other != cluster && squares < minimum) {
            minimum = squares;
            nearest = other;
        }
    }
    return nearest;
}

/* Removes the means whose removal raises the error least, after perturbation by `noise`.  The nearest
 * neighbour of a removed mean receives its rows, so it is kept. */
static Clusters remove_centroids(const Clusters *from, size_t count, const RowStore *store, double noise,
                                 Random *random)
{
    enum { UNDECIDED, KEPT, DROPPED };
    double *losses = allocate(from->count, sizeof *losses);
    match_store(from, store, nullptr, losses);
    for (size_t cluster = 0; cluster < from->count; cluster++)
        losses[cluster] *= exp(noise * random_normal(random));
    size_t *order = sort_indexes(losses, from->count, 1);
    unsigned char *decisions = allocate(from->count, 1);
    for (size_t i = 0, remaining = from->count; remaining > count; i++) {
        if (decisions[order[i]] == KEPT)
            continue;
        decisions[order[i]] = DROPPED;
        remaining--;
        const size_t neighbor = find_nearest_centroid(from, order[i]);
        decisions[neighbor] = decisions[neighbor] == UNDECIDED ? KEPT : decisions[neighbor];
    }
    Clusters shrunk = clusters_new(count, from->width);
    for (size_t cluster = 0, kept = 0; cluster < from->count; cluster++)
        if (decisions[cluster] != DROPPED)
            memcpy(shrunk.means + kept++ * from->width, from->means + cluster * from->width,
                   from->width * sizeof(double));
    free(decisions);
    free(order);
    free(losses);
    return shrunk;
}

/* Leaves the better of the two in `best`, and frees the other. */
static void keep_better(Clusters *best, Clusters *other)
{
    if (other->sse < best->sse) {
        clusters_free(best);
        *best = *other;
    } else {
        clusters_free(other);
    }
}

size_t kmeans_improve(Clusters *clusters, const RowStore *store, size_t max_rounds, Random *random)
{
    const size_t count = clusters->count,
                 distinct = seed_means(clusters, store, count_greedy_trials(count), random);
    run_lloyd(clusters, store, &fine_criteria);
    /* split_count decreases after each failure; the search ends after max_failures at its minimum. */
    size_t split_count = MIN(count, 5 + count / 5), failures = 0;
    const size_t max_failures = distinct < count || count == 1 ? 0 : 4 + count / 3;
    for (size_t round_index = 0; failures < max_failures && round_index < max_rounds; round_index++) {
        Clusters grown = add_centroids(clusters, split_count, random);
        run_lloyd(&grown, store, &coarse_criteria);
        Clusters next = remove_centroids(&grown, count, store, split_count > 2 ? 0 : 0.3, random);
        clusters_free(&grown);
        run_lloyd(&next, store, &fine_criteria);
        if (next.sse < clusters->sse * (1 - fine_criteria.tolerance))
            failures = 0;
        else if (split_count > 2)
            split_count -= 1 + split_count / 4;
        else
            failures++;
        keep_better(clusters, &next);
    }
    return distinct;
}

typedef struct {
    const RowStore *store;
    size_t max_rounds;
    uint64_t seed;
    Clusters *best, *found; /* `found` has one for each worker */
    size_t *distinct;       /* likewise */
    size_t count, width, max_distinct;
} KmeansSearch;

static void run_start(void *context, size_t start, size_t worker)
{
    KmeansSearch *search = context;
    Random random = random_new(search->seed, start);
    search->found[worker] = clusters_new(search->count, search->width);
    search->distinct[worker] =
        kmeans_improve(search->found + worker, search->store, search->max_rounds, &random);
}

static void compare_start(void *context, size_t, size_t worker)
{
    KmeansSearch *search = context;
    search->max_distinct = MAX(search->max_distinct, search->distinct[worker]);
    keep_better(search->best, search->found + worker);
}

/* The approximate cost of one Lloyd step, in nanoseconds. */
static double estimate_step_cost(const Clusters *clusters, const RowStore *store)
{
    const double count = (double)clusters->count, width = (double)clusters->width;
    return (double)store_row_count(store) * (4 + width / 2 + count * (width + 5) / 150) + 2000;
}

size_t kmeans_search(Clusters *clusters, const RowStore *store, size_t start_count, bool seeds_only,
                     uint64_t seed)
{
    const size_t count = clusters->count, rows = MAX(30 * count, MIN(20000, 400000 / clusters->width + 1000));
    RowStore *subset = draw_subsample(store, (SubsampleRequest){rows, 1, count, seed});
    KmeansSearch search = {.store = subset ? subset : store,
                           .seed = seed,
                           .best = clusters,
                           .count = count,
                           .width = clusters->width};
    if (seeds_only) {
        Random random = random_new(seed, 0);
        search.max_distinct = seed_means(clusters, search.store, count_greedy_trials(count), &random);
    } else {
        const double steps_per_round = 15, budget = MAX(3e8, 20 * estimate_step_cost(clusters, store));
        const double max_rounds = budget / (steps_per_round * estimate_step_cost(clusters, search.store));
        search.max_rounds = (size_t)MAX(12, MIN(max_rounds / 2, 300));
        search.found = allocate(pool_worker_count(), sizeof *search.found);
        search.distinct = allocate(pool_worker_count(), sizeof *search.distinct);
        clusters->sse = INFINITY;
        pool_run(start_count ? start_count : (size_t)MAX(1, MIN(max_rounds / (15 + (double)count), 10)),
                 run_start, compare_start, &search);
        free(search.found);
        free(search.distinct);
    }
    store_free(subset);
    return search.max_distinct;
}
