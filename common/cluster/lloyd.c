/* Lloyd's k-means iteration.  A step gives the result of the plain algorithm, but it matches only the rows
 * whose nearest mean may have changed (Hamerly 2010), and updates the sums only for the rows that changed
 * cluster. A large codebook adds a bound for each group of means; see center_groups.h.
 * With few means and columns the bound costs more than it saves, so every row is matched. */
#include "cluster/lloyd.h"

#include "base/string.h"
#include "base/thread_pool.h"
#include "cluster/center_groups.h"
#include "math/vector.h"
#include "table/row_blocks.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* A row's margin is its distance to the second-nearest mean minus that to the nearest.  A cluster's drift is
 * the sum over steps of the largest possible decrease of a margin.  The row keeps its cluster while the
 * drift is below `limit`. */
typedef struct {
    uint32_t cluster;
    float limit;
} Assignment;

typedef struct {
    double weight;
    int64_t members;
    bool touched;
} ClusterSize;

/* One more cluster than there are means holds the rows with no observed column. */
typedef struct {
    ClusterSize *sizes;
    double *sums; /* [clusters][3][pitch], as add_row() has them */
    uint64_t moves;
} ClusterSums;

typedef struct {
    ClusterSums totals;
    StoreScratch rows;
    Scratch assignments, candidates, screen, group_bounds;
    Tile tile;
} Worker;

typedef enum {
    PASS_INITIAL,     /* matches and sums every row */
    PASS_INCREMENTAL, /* matches the rows whose bound failed, and corrects the sums */
    PASS_RECOMPUTE    /* matches the rows whose bound failed, and sums every row */
} Pass;

typedef struct {
    Clusters *clusters;
    const CodebookKernels *kernels;
    RowBlocks blocks;
    Codebook codebook;
    Pass pass;
    double *reference_points; /* [clusters][pitch]: the origin of each cluster's sums */
    double *drift;            /* in units that keep limits within the range of a float */
    double drift_scale;
    double peak_squares; /* the largest sum of squares since the sums were last reset */
    ClusterSums totals;
    MemoryBudget budget;
    bool is_exhaustive;
    SpillBuffer *assignments;  /* for each row an Assignment or, if exhaustive, one byte with its cluster */
    SpillBuffer *group_bounds; /* for each row, bound_count floats */
    size_t bound_count;
    Worker *workers;
} LloydState;

Clusters clusters_new(size_t count, size_t width)
{
    return (Clusters){.count = count,
                      .width = width,
                      .means = allocate(count, width * sizeof(double)),
                      .weights = allocate(count, sizeof(double)),
                      .variances = allocate(count, width * sizeof(double))};
}

void clusters_free(Clusters *clusters)
{
    free(clusters->means);
    free(clusters->weights);
    free(clusters->variances);
}

static ClusterSums cluster_sums_new(const Codebook *codebook)
{
    return (ClusterSums){.sizes = allocate(codebook->count + 1, sizeof(ClusterSize)),
                         .sums = allocate(codebook->count + 1, 3 * codebook->pitch * sizeof(double))};
}

static void cluster_sums_free(ClusterSums *totals)
{
    free(totals->sizes);
    free(totals->sums);
}

/* Adds a row to a cluster, or with a sign of -1 subtracts it. */
static void accumulate_row(const LloydState *state, ClusterSums *totals, Rows rows, size_t row,
                           size_t cluster, int sign)
{
    const size_t pitch = state->codebook.pitch;
    const double weight = sign * rows_get_weight(rows, row);
    ClusterSize *cluster_size = totals->sizes + cluster;
    cluster_size->weight += weight;
    cluster_size->members += weight != 0 ? sign : 0;
    cluster_size->touched = true;
    state->kernels->add_row(totals->sums + cluster * 3 * pitch, rows.numbers + row * rows.number_width,
                            state->reference_points + cluster * pitch, weight, rows.number_width);
}

static void move_row(const LloydState *state, ClusterSums *totals, Rows rows, size_t row, size_t from,
                     size_t to)
{
    totals->moves++;
    if (state->pass == PASS_INCREMENTAL) {
        accumulate_row(state, totals, rows, row, from, -1);
        accumulate_row(state, totals, rows, row, to, 1);
    }
}

/* Matches up to MAX_MATCHES of the `remaining` candidate rows. */
static void match_rows(const LloydState *state, Worker *worker, Rows rows, const uint32_t *candidates,
                       size_t remaining, Assignment *assignments)
{
    const size_t count = MIN(remaining, MAX_MATCHES);
    const double *starts[MAX_MATCHES + PREFETCH_ROWS];
    for (size_t i = 0; i < count + PREFETCH_ROWS; i++)
        starts[i] = rows.numbers + candidates[MIN(i, remaining - 1)] * rows.number_width;
    Matches matches;
    if (state->bound_count) {
        float *bounds[MAX_MATCHES];
        for (size_t i = 0; i < count; i++) {
            bounds[i] = (float *)worker->group_bounds.bytes + candidates[i] * state->bound_count;
            matches.center[i] = assignments[candidates[i]].cluster;
        }
        SIMD_PICK(group_kernels)
            ->match_rows_grouped(&state->codebook, starts, bounds, count, &matches, &worker->screen);
    } else {
        state->kernels->match_rows_screened(&state->codebook, starts, count, &matches, &worker->screen);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t cluster = matches.center[i];
        Assignment *assignment = assignments + candidates[i];
        if (state->pass == PASS_INITIAL)
            accumulate_row(state, &worker->totals, rows, candidates[i], cluster, 1);
        else if (cluster != assignment->cluster)
            move_row(state, &worker->totals, rows, candidates[i], assignment->cluster, cluster);
        const double margin = matches.lower_bound[i] * (1 - 1e-9) - matches.upper_bound[i];
        const double limit = (margin * state->drift_scale + state->drift[cluster]) * (1 - FLT_EPSILON);
        *assignment = (Assignment){cluster, (float)MIN(FLT_MAX, limit)};
    }
}

/* Reads `size` bytes for each of the rows.  The initial pass starts from zeros. */
static void load_row_state(const LloydState *state, const SpillBuffer *buffer, size_t size,
                           uint64_t first_row, size_t row_count, void *to)
{
    if (state->pass == PASS_INITIAL)
        memset(to, 0, row_count * size);
    else
        spill_read(buffer, first_row * size, row_count * size, to);
}

static void assign_bounded(const LloydState *state, Worker *worker, Rows rows, uint64_t first_row)
{
    const size_t bounds_size = state->bound_count * sizeof(float);
    Assignment *assignments = scratch_reserve(&worker->assignments, rows.count, sizeof *assignments);
    uint32_t *candidates = scratch_reserve(&worker->candidates, rows.count, sizeof *candidates);
    const bool is_initial = state->pass == PASS_INITIAL;
    load_row_state(state, state->assignments, sizeof *assignments, first_row, rows.count, assignments);
    size_t count = 0;
    for (uint32_t row = 0; row < rows.count; row++) {
        candidates[count] = row;
        count += is_initial || !(state->drift[assignments[row].cluster] < assignments[row].limit);
    }
    float *bounds = scratch_reserve(&worker->group_bounds, rows.count, bounds_size);
    if (count && bounds_size)
        load_row_state(state, state->group_bounds, bounds_size, first_row, rows.count, bounds);
    for (size_t first = 0; first < count; first += MAX_MATCHES)
        match_rows(state, worker, rows, candidates + first, count - first, assignments);
    if (count)
        spill_overwrite(state->assignments, first_row * sizeof *assignments, rows.count * sizeof *assignments,
                        assignments);
    if (count && bounds_size)
        spill_overwrite(state->group_bounds, first_row * bounds_size, rows.count * bounds_size, bounds);
    for (size_t row = 0; state->pass == PASS_RECOMPUTE && row < rows.count; row++)
        accumulate_row(state, &worker->totals, rows, row, assignments[row].cluster, 1);
}

static void accumulate_tile_sums(const LloydState *state, Worker *worker, const double *nearest)
{
    const Tile *tile = &worker->tile;
    alignas(CACHE_LINE) double weights[MAX_TILE_ROWS] = {};
    for (size_t row = 0; row < tile->rows.count; row++)
        weights[row] = rows_get_weight(tile->rows, row);
    for (size_t cluster = 0; cluster < state->codebook.count; cluster++) {
        double *sums = worker->totals.sums + cluster * 3 * state->codebook.pitch;
        const double weight =
            state->kernels->add_matched(sums, &state->codebook, cluster, tile, nearest, weights);
        ClusterSize *cluster_size = worker->totals.sizes + cluster;
        cluster_size->weight += weight;
        cluster_size->members += tile->rows.weights ? 0 : (int64_t)weight;
        cluster_size->touched = true;
    }
    for (size_t row = 0; tile->rows.weights && row < tile->rows.count; row++)
        worker->totals.sizes[(size_t)nearest[row]].members += weights[row] != 0;
}

static void assign_tile(const LloydState *state, Worker *worker, Rows rows, uint8_t *clusters)
{
    tile_load(&worker->tile, rows);
    if (!worker->tile.has_missing_numbers) {
        alignas(CACHE_LINE) double nearest[MAX_TILE_ROWS];
        state->kernels->match_tile(&state->codebook, &worker->tile, nearest, clusters);
        if (state->pass != PASS_INCREMENTAL)
            accumulate_tile_sums(state, worker, nearest);
        return;
    }
    Matches matches;
    codebook_match(&state->codebook, rows, &matches, &worker->screen);
    for (size_t row = 0; row < rows.count; row++) {
        clusters[row] = (uint8_t)matches.center[row];
        if (state->pass != PASS_INCREMENTAL)
            accumulate_row(state, &worker->totals, rows, row, clusters[row], 1);
    }
}

static void assign_exhaustive(const LloydState *state, Worker *worker, Rows rows, uint64_t first_row)
{
    uint8_t *current = scratch_reserve(&worker->candidates, rows.count + STRING_PADDING, sizeof *current);
    const uint8_t *previous = spill_view(state->assignments, first_row, rows.count, &worker->assignments);
    for (size_t first = 0; first < rows.count; first += MAX_TILE_ROWS) {
        const size_t count = MIN(rows.count - first, MAX_TILE_ROWS);
        assign_tile(state, worker, rows_slice(rows, first, count), current + first);
        uint32_t moved[MAX_TILE_ROWS];
        const size_t moves =
            state->pass == PASS_INITIAL
                ? 0
                : state->kernels->find_differences(previous + first, current + first, count, moved);
        for (size_t i = 0; i < moves; i++)
            move_row(state, &worker->totals, rows, first + moved[i], previous[first + moved[i]],
                     current[first + moved[i]]);
    }
    spill_overwrite(state->assignments, first_row, rows.count, current);
}

static void assign_block(void *context, size_t block, size_t worker_index)
{
    const LloydState *state = context;
    Worker *worker = state->workers + worker_index;
    if (!worker->totals.sizes)
        worker->totals = cluster_sums_new(&state->codebook);
    const Rows rows = row_blocks_read(&state->blocks, block, &worker->rows);
    (state->is_exhaustive ? assign_exhaustive : assign_bounded)(state, worker, rows,
                                                                (uint64_t)block * state->blocks.rows);
}

static void merge_block(void *context, size_t, size_t worker)
{
    LloydState *state = context;
    ClusterSums *from = &state->workers[worker].totals, *into = &state->totals;
    const size_t size = 3 * state->codebook.pitch;
    for (size_t cluster = 0; cluster <= state->codebook.count; cluster++) {
        if (!from->sizes[cluster].touched)
            continue;
        into->sizes[cluster].weight += from->sizes[cluster].weight;
        into->sizes[cluster].members += from->sizes[cluster].members;
        from->sizes[cluster] = (ClusterSize){};
        SIMD_PICK(vector_kernels)->add(into->sums + cluster * size, from->sums + cluster * size, size);
        memset(from->sums + cluster * size, 0, size * sizeof(double));
    }
    into->moves += from->moves;
    from->moves = 0;
}

typedef struct {
    double weight, first, second; /* a weight of 0 if no row of the cluster has the column */
    double reference;
} ColumnSums;

static ColumnSums get_column_sums(const LloydState *state, size_t cluster, size_t column)
{
    const size_t pitch = state->codebook.pitch;
    const double *sums = state->totals.sums + cluster * 3 * pitch + column;
    const ClusterSize cluster_size = state->totals.sizes[cluster];
    const bool present = cluster_size.members > 0 && sums[0] > 1e-12 * cluster_size.weight;
    return (ColumnSums){present ? sums[0] : 0, sums[pitch], sums[2 * pitch],
                        state->reference_points[cluster * pitch + column]};
}

/* Fills in the clusters from the sums. */
static void update_cluster_statistics(LloydState *state)
{
    Clusters *clusters = state->clusters;
    double squares = 0;
    clusters->sse = 0;
    for (size_t cluster = 0, at = 0; cluster < clusters->count; cluster++) {
        clusters->weights[cluster] = state->totals.sizes[cluster].weight;
        for (size_t column = 0; column < clusters->width; column++, at++) {
            const ColumnSums sums = get_column_sums(state, cluster, column);
            const double shift = clusters->means[at] - sums.reference;
            const double error = sums.second + shift * (shift * sums.weight - 2 * sums.first);
            clusters->variances[at] = sums.weight > 0 ? error / sums.weight : NAN;
            clusters->sse += sums.weight > 0 ? error : 0;
            squares += sums.second;
        }
    }
    state->peak_squares = MAX(state->peak_squares, squares);
}

static void run_pass(LloydState *state, Pass pass)
{
    const size_t count = state->codebook.count, pitch = state->codebook.pitch;
    codebook_set(&state->codebook, state->clusters->means);
    if (pass == PASS_INITIAL) {
        memset(state->drift, 0, count * sizeof *state->drift);
        state->drift_scale = state->codebook.scale;
    }
    if (pass != PASS_INCREMENTAL) {
        memcpy(state->reference_points, state->codebook.centers, count * pitch * sizeof(double));
        cluster_sums_free(&state->totals);
        state->totals = cluster_sums_new(&state->codebook);
        state->peak_squares = 0;
    }
    state->pass = pass;
    state->totals.moves = pass == PASS_INITIAL;
    pool_run(state->blocks.count, assign_block, merge_block, state);
    update_cluster_statistics(state);
}

/* Moves each mean to that of its rows, and returns the largest change of a coordinate. */
static double move_means(LloydState *state)
{
    Clusters *clusters = state->clusters;
    double largest_change = 0, max_displacement = 0, second_displacement = 0;
    size_t max_cluster = 0;
    for (size_t cluster = 0; cluster < clusters->count; cluster++) {
        double *mean = clusters->means + cluster * clusters->width, squares = 0;
        for (size_t column = 0; column < clusters->width; column++) {
            const ColumnSums sums = get_column_sums(state, cluster, column);
            const double moved = sums.weight > 0 ? sums.reference + sums.first / sums.weight : mean[column];
            const double change = fabs(moved - mean[column]);
            largest_change = MAX(largest_change, change);
            squares += (change * state->drift_scale) * (change * state->drift_scale);
            mean[column] = moved;
        }
        const double displacement = sqrt(squares);
        state->drift[cluster] += displacement;
        second_displacement = MAX(second_displacement, MIN(displacement, max_displacement));
        max_cluster = displacement > max_displacement ? cluster : max_cluster;
        max_displacement = MAX(max_displacement, displacement);
    }
    for (size_t cluster = 0; cluster < clusters->count; cluster++)
        state->drift[cluster] += cluster == max_cluster ? second_displacement : max_displacement;
    return largest_change;
}

static void report_iteration(const Clusters *clusters, const StopCriteria *criteria)
{
    if (criteria->logs)
        fprintf(stderr, "%s%zu\t%.15g\n", clusters->iterations ? "" : "iteration\tsse\n",
                clusters->iterations, clusters->sse);
    if (criteria->shows_progress)
        progress_report("k-means", clusters->iterations,
                        criteria->uses_plain_steps ? criteria->iterations : 0, NAN);
}

/* Incremental sums whose peak was far above their current value have lost digits to cancellation. */
static bool sums_lost_precision(const LloydState *state)
{
    return state->peak_squares > 1e5 * state->clusters->sse;
}

static void run_iterations(LloydState *state, const StopCriteria *criteria)
{
    Clusters *clusters = state->clusters;
    clusters->iterations = 0;
    clusters->converged = false;
    run_pass(state, PASS_INITIAL);
    report_iteration(clusters, criteria);
    for (bool stops = false; !stops && clusters->iterations < criteria->iterations;) {
        const double previous = clusters->sse, change = move_means(state);
        const bool last = ++clusters->iterations == criteria->iterations;
        run_pass(state, last ? PASS_RECOMPUTE : sums_lost_precision(state) ? PASS_INITIAL : PASS_INCREMENTAL);
        report_iteration(clusters, criteria);
        const bool is_precise = !sums_lost_precision(state),
                   is_fixed_point = is_precise && state->totals.moves == 0;
        stops = (is_fixed_point && !criteria->uses_plain_steps) || change < criteria->param_tolerance ||
                (is_precise && fabs(previous - clusters->sse) < criteria->tolerance * previous);
        clusters->converged = stops || is_fixed_point;
    }
    if (state->pass == PASS_INCREMENTAL)
        run_pass(state, PASS_RECOMPUTE);
}

/* Loading a row costs about as much as two means, and selecting the minimum as much as one column. */
static bool prefers_exhaustive_search(const Clusters *clusters)
{
    return (clusters->count + 2) * (clusters->width + 1) <= 48;
}

static SpillBuffer *allocate_row_state(LloydState *state, size_t size)
{
    SpillBuffer *buffer = spill_new(&state->budget);
    for (size_t block = 0; size && block < state->blocks.count; block++)
        spill_extend(buffer, row_blocks_count_rows(&state->blocks, block) * size);
    return buffer;
}

void run_lloyd(Clusters *clusters, const RowStore *store, const StopCriteria *criteria)
{
    const size_t workers = pool_worker_count();
    LloydState state = {.clusters = clusters,
                        .kernels = SIMD_PICK(codebook_kernels),
                        .blocks = row_blocks_partition(store),
                        .codebook = codebook_new(clusters->count, clusters->width),
                        .drift = allocate(clusters->count + 1, sizeof(double)),
                        .is_exhaustive = prefers_exhaustive_search(clusters),
                        .budget = {(int64_t)(memory_get_limit() / 8)},
                        .workers = allocate(workers, sizeof(Worker))};
    state.reference_points = allocate(clusters->count + 1, state.codebook.pitch * sizeof(double));
    codebook_set(&state.codebook, clusters->means);
    state.codebook.groups = center_groups_new(&state.codebook);
    state.bound_count = state.codebook.groups ? state.codebook.groups->pitch : 0;
    state.assignments = allocate_row_state(&state, state.is_exhaustive ? 1 : sizeof(Assignment));
    state.group_bounds = allocate_row_state(&state, state.bound_count * sizeof(float));

    run_iterations(&state, criteria);

    for (Worker *worker = state.workers; worker < state.workers + workers; worker++) {
        cluster_sums_free(&worker->totals);
        store_scratch_free(&worker->rows);
        free(worker->assignments.bytes);
        free(worker->candidates.bytes);
        free(worker->screen.bytes);
        free(worker->group_bounds.bytes);
        tile_free(&worker->tile);
    }
    free(state.workers);
    spill_free(state.assignments);
    spill_free(state.group_bounds);
    cluster_sums_free(&state.totals);
    free(state.drift);
    free(state.reference_points);
    codebook_free(&state.codebook);
}
