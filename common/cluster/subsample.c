/* Draws a weighted subset of the rows by importance sampling. */
#include "cluster/subsample.h"

#include "base/thread_pool.h"
#include "cluster/codebook.h"
#include "cluster/seeding.h"
#include "table/row_blocks.h"

typedef struct {
    StoreScratch rows_scratch;
    Scratch screen, costs, probabilities;
    Rows rows;
    double weight, cost; /* of its block */
} Worker;

/* A row's inclusion probability is per_row + weight * per_weight + cost * per_cost, where its cost is its
 * weighted squared distance to the codebook. */
typedef struct {
    RowBlocks blocks;
    SubsampleRequest request;
    const Codebook *codebook; /* or null */
    double per_row, per_weight, per_cost;
    double weight, cost; /* of the whole store */
    RowStore *subset;
    Worker *workers;
} Sampler;

RowStore *store_new_in_memory(void)
{
    return store_new(SIZE_MAX / 4);
}

static void measure_block(void *context, size_t block, size_t worker_index)
{
    const Sampler *sampler = context;
    Worker *worker = sampler->workers + worker_index;
    const Rows rows = worker->rows = row_blocks_read(&sampler->blocks, block, &worker->rows_scratch);
    double *costs = scratch_reserve(&worker->costs, rows.count, sizeof *costs), weight = 0, cost = 0;
    Matches matches = {};
    for (size_t first = 0; first < rows.count; first += MAX_MATCHES) {
        const Rows part = rows_slice(rows, first, MIN(rows.count - first, MAX_MATCHES));
        if (sampler->codebook)
            codebook_match(sampler->codebook, part, &matches, &worker->screen);
        for (size_t row = 0; row < part.count; row++) {
            weight += rows_get_weight(part, row);
            cost += costs[first + row] =
                rows_get_weight(part, row) * matches.upper_bound[row] * matches.upper_bound[row];
        }
    }
    worker->weight = weight;
    worker->cost = cost;
}

static void merge_block_totals(void *context, size_t, size_t worker)
{
    Sampler *sampler = context;
    sampler->weight += sampler->workers[worker].weight;
    sampler->cost += sampler->workers[worker].cost;
}

/* Stores each window's inclusion probability, or 0 if it was not drawn. */
static void draw_block(void *context, size_t block, size_t worker_index)
{
    measure_block(context, block, worker_index);
    const Sampler *sampler = context;
    Worker *worker = sampler->workers + worker_index;
    const Rows rows = worker->rows;
    const size_t window = sampler->request.window;
    const double *costs = worker->costs.bytes;
    double *probabilities = scratch_reserve(&worker->probabilities, rows.count, sizeof *probabilities);
    Random random = random_new(sampler->request.seed, 2 * block + (sampler->per_row > 0));
    for (size_t first = 0; first < rows.count; first += window) {
        const size_t end = MIN(first + window, rows.count);
        double sum = 0;
        for (size_t row = first; row < end; row++)
            sum += sampler->per_row + rows_get_weight(rows, row) * sampler->per_weight +
                   costs[row] * sampler->per_cost;
        const double probability = MIN(1, sum / (double)window);
        probabilities[first] = random_uniform(&random) < probability ? probability : 0;
    }
}

static void append_window(Sampler *sampler, Rows rows, uint64_t first, double probability)
{
    const RowStore *store = sampler->blocks.store;
    double weights[BLOCK_ROW_MULTIPLE];
    for (size_t row = 0; row < rows.count; row++)
        weights[row] =
            rows_get_weight(rows, row) * ((double)sampler->request.rows / sampler->weight) / probability;
    rows.weights = weights;
    if (sampler->request.window == 1) {
        store_append(sampler->subset, rows, store_row_count(sampler->subset) == 0);
        return;
    }
    uint64_t sequence = store_find_sequence(store, first);
    for (size_t offset = 0; offset < rows.count;) {
        const uint64_t next_start = store_sequence_start(store, ++sequence);
        const size_t end = (size_t)MIN(rows.count, next_start - first);
        store_append(sampler->subset, rows_slice(rows, offset, end - offset), true);
        offset = end;
    }
}

static void append_block(void *context, size_t block, size_t worker)
{
    Sampler *sampler = context;
    const Rows rows = sampler->workers[worker].rows;
    const double *probabilities = sampler->workers[worker].probabilities.bytes;
    const size_t window = sampler->request.window;
    for (size_t first = 0; first < rows.count; first += window)
        if (probabilities[first] > 0)
            append_window(sampler, rows_slice(rows, first, MIN(window, rows.count - first)),
                          (uint64_t)block * sampler->blocks.rows + first, probabilities[first]);
}

static RowStore *draw_subset(Sampler *sampler)
{
    sampler->subset = store_new_in_memory();
    pool_run(sampler->blocks.count, draw_block, append_block, sampler);
    return sampler->subset;
}

/* Seeds a codebook from a uniform sample of the rows. */
static Codebook build_coarse_codebook(Sampler sampler)
{
    const size_t count = sampler.request.clusters;
    sampler.request.window = 1;
    sampler.request.rows = MIN(sampler.request.rows, 500 + 10 * count);
    sampler.weight = (double)store_row_count(sampler.blocks.store);
    sampler.per_row = (double)sampler.request.rows / sampler.weight;
    RowStore *uniform_subset = draw_subset(&sampler);
    Clusters clusters = clusters_new(count, sampler.blocks.number_width);
    Random random = random_new(sampler.request.seed, UINT32_MAX);
    seed_means(&clusters, uniform_subset, 2, &random);
    Codebook codebook = codebook_new(count, clusters.width);
    codebook_set(&codebook, clusters.means);
    clusters_free(&clusters);
    store_free(uniform_subset);
    return codebook;
}

RowStore *draw_subsample(const RowStore *store, SubsampleRequest request)
{
    if (store_row_count(store) < 2 * (uint64_t)request.rows)
        return nullptr;
    const size_t workers = pool_worker_count();
    Sampler sampler = {.blocks = row_blocks_partition(store),
                       .request = request,
                       .workers = allocate(workers, sizeof(Worker))};
    Codebook codebook = {};
    if (sampler.blocks.number_width) {
        codebook = build_coarse_codebook(sampler);
        sampler.codebook = &codebook;
    }
    pool_run(sampler.blocks.count, measure_block, merge_block_totals, &sampler);
    const double cost_fraction = sampler.cost > 0 ? 0.3 : 0;
    sampler.per_weight = (1 - cost_fraction) * (double)request.rows / sampler.weight;
    sampler.per_cost = cost_fraction > 0 ? cost_fraction * (double)request.rows / sampler.cost : 0;
    RowStore *subset = draw_subset(&sampler);

    for (Worker *worker = sampler.workers; worker < sampler.workers + workers; worker++) {
        store_scratch_free(&worker->rows_scratch);
        free(worker->screen.bytes);
        free(worker->costs.bytes);
        free(worker->probabilities.bytes);
    }
    free(sampler.workers);
    codebook_free(&codebook);
    return subset;
}
