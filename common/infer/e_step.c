/* Segments of a long sequence are smoothed speculatively, with a warm-up on both sides.  If a verification
 * fails, the pass starts again with longer warm-ups, and finally with checkpoints. */
#include "infer/e_step.h"

#include "base/thread_pool.h"
#include "infer/forward_driver.h"
#include "math/vector.h"
#include "model/duration_expansion.h"

#include <stdatomic.h>

enum { MIN_SPECULATIVE_LENGTH = 128, MAX_SPECULATIVE_PASSES = 3, MIN_INDEPENDENT_BATCH_ROWS = 3072 };

/* The outcome of a batch, or of all the batches merged so far. */
typedef struct {
    const Model *reference;
    Statistics *statistics; /* null if only the log-likelihood is requested */
    CompensatedSum loglik;
    uint64_t failed_row;  /* or NO_ROW */
    bool is_mispredicted; /* a speculation failed its verification */
} EStepResult;

struct EStepWorkspace {
    ForwardDriver driver;
    const Model *reference; /* null for the scored model */
    size_t mispredicted_passes, independent_batch_rows;
    double duration_depth; /* for model_expand_durations() */
    EStepResult total, *worker_results;
    atomic_bool is_cancelled;
};

EStepWorkspace *e_step_workspace_new(const RowStore *store)
{
    EStepWorkspace *const workspace = allocate(1, sizeof *workspace);
    workspace->driver.store = store;
    workspace->duration_depth = FULL_DURATION_DEPTH / 8;
    return workspace;
}

void e_step_workspace_free(EStepWorkspace *workspace)
{
    if (workspace)
        forward_driver_free(&workspace->driver);
    free(workspace);
}

void e_step_set_reference(EStepWorkspace *workspace, const Model *reference)
{
    workspace->reference = reference;
}

uint64_t e_step_failed_row(const EStepWorkspace *workspace)
{
    return workspace->total.failed_row;
}

void die_impossible(const RowStore *store, uint64_t row, const Model *model)
{
    die_at(store_locate_row(store, row),
           "the model cannot produce this row: its probability is 0 given the rows before it%s; correct the "
           "row or "
           "the model",
           model->stop ? ", or the sequence ends here and no reachable state has a stop probability above 0"
                       : "");
}

static void apply_row_weights(Responsibilities responsibilities, size_t state_count, const double *weights)
{
    double padded[MAX_TILE_ROWS] = {};
    memcpy(padded, weights, responsibilities.count * sizeof *padded);
    for (size_t state = 0; state < state_count; state++)
        SIMD_PICK(vector_kernels)
            ->multiply(responsibilities.values + state * responsibilities.pitch, padded,
                       responsibilities.pitch);
    for (size_t row = 0; row < responsibilities.count; row++)
        responsibilities.logliks[row] = weights[row] > 0 ? weights[row] * responsibilities.logliks[row] : 0;
}

static void process_independent_rows(const Model *model, uint64_t first, Rows rows,
                                     EmissionWorkspace *emissions, EStepResult *result)
{
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    for (size_t row = 0; row < rows.count; row += emissions->tile.rows.count) {
        const Responsibilities tile = compute_responsibilities(emissions, model, rows, row);
        if (rows.weights)
            apply_row_weights(tile, model->states, rows.weights + row);
        const double loglik = vector->sum(tile.logliks, tile.count);
        sum_add(&result->loglik, loglik);
        if (loglik == -INFINITY) {
            result->failed_row = first + row + MIN(count_possible_rows(tile), tile.count - 1);
            return;
        }
        if (!result->statistics)
            continue;
        *result->statistics->rows +=
            rows.weights ? vector->sum(rows.weights + row, tile.count) : (double)tile.count;
        for (size_t state = 0; state < model->states; state++)
            result->statistics->start[state] += vector->sum(tile.values + state * tile.pitch, tile.pitch);
        accumulate_tile(emissions, result->reference ? result->reference : model, tile.values,
                        result->statistics);
    }
}

/* Scores the swept segments and prepares them for smoothing.  False if the batch cannot be used. */
static bool score_segments(const ForwardDriver *driver, Trellis *trellis, EStepResult *result)
{
    StoreScratch *const fetched = &trellis->emissions.fetched;
    const bool is_weighted = store_rows(driver->store, trellis->segments.items->first, 1, fetched).weights;
    FOR_EACH_SEGMENT (segment, trellis) {
        result->is_mispredicted =
            segment > trellis->segments.items && !forward_driver_verify(driver, trellis, segment, false);
        const double weight =
            is_weighted ? store_rows(driver->store, segment->first, 1, fetched).weights[0] : 1;
        const double score = weight > 0 ? weight * trellis_score_segment(trellis, segment) : 0;
        sum_add(&result->loglik, score);
        if (score == -INFINITY)
            result->failed_row = trellis_find_impossible_row(trellis, segment);
        if (result->is_mispredicted || score == -INFINITY)
            return false;
        if (!result->statistics)
            continue;
        *result->statistics->rows += weight * (double)segment->count;
        trellis_begin_smoothing(trellis, segment, weight);
    }
    return true;
}

static void accumulate_states(const RowStore *store, Trellis *trellis, const Model *reference,
                              Statistics *statistics)
{
    CompiledModel compiled = *trellis->compiled;
    if (reference)
        compiled.model = compiled.source = reference;
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    const size_t state_count = trellis->compiled->graph->state_count;
    FOR_EACH_SEGMENT (segment, trellis) {
        if (segment->rows_before == 0)
            vector->add(statistics->start, trellis_get_predicted(trellis, segment->trellis_row), state_count);
        if (segment->ends_sequence)
            vector->add(statistics->stop, trellis_get_predicted(trellis, segment_get_last_row(segment)),
                        state_count);
    }
    accumulate_begin(&trellis->emissions, &compiled);
    for (size_t next = 0, count; next < trellis->segments.count;) {
        const TrellisSegment *const first = trellis_take_adjacent_segments(trellis, &next, &count);
        accumulate_rows(&trellis->emissions, &compiled,
                        store_rows(store, first->first, count, &trellis->emissions.fetched),
                        trellis_get_predicted(trellis, first->trellis_row), statistics);
    }
    accumulate_end(&trellis->emissions, &compiled, statistics);
}

static void process_batch(void *context, size_t batch, size_t worker)
{
    EStepWorkspace *const workspace = context;
    const ForwardDriver *const driver = &workspace->driver;
    Trellis *const trellis = &driver->trellises[worker];
    EStepResult *const result = &workspace->worker_results[worker];
    if (atomic_load_explicit(&workspace->is_cancelled, memory_order_relaxed))
        return;
    *result = (EStepResult){
        .reference = workspace->reference, .statistics = result->statistics, .failed_row = NO_ROW};
    if (result->statistics)
        statistics_clear(result->statistics);
    else if (workspace->total.statistics)
        result->statistics = statistics_new(driver->compiled.model);
    if (driver->compiled.graph->is_independent) {
        const uint64_t first = batch * workspace->independent_batch_rows;
        const size_t count =
            (size_t)MIN(store_row_count(driver->store) - first, workspace->independent_batch_rows);
        process_independent_rows(driver->compiled.model, first,
                                 store_rows(driver->store, first, count, &trellis->emissions.fetched),
                                 &trellis->emissions, result);
        return;
    }
    forward_driver_start(driver, batch, trellis);
    if (score_segments(driver, trellis, result) && result->statistics) {
        trellis_smooth(trellis, result->statistics);
        accumulate_states(driver->store, trellis, result->reference, result->statistics);
    }
}

static void merge_batch(void *context, size_t, size_t worker)
{
    EStepWorkspace *const workspace = context;
    ForwardDriver *const driver = &workspace->driver;
    const Trellis *const trellis = &driver->trellises[worker];
    EStepResult *const result = &workspace->worker_results[worker], *const total = &workspace->total;
    if (atomic_load_explicit(&workspace->is_cancelled, memory_order_relaxed))
        return;
    const bool is_complete = result->failed_row == NO_ROW && !result->is_mispredicted;
    for (size_t i = 0;
         !driver->compiled.graph->is_independent && i < (is_complete ? trellis->segments.count : 1); i++) {
        const TrellisSegment *const segment = &trellis->segments.items[i];
        result->is_mispredicted |=
            !forward_driver_verify(driver, trellis, segment, is_complete && result->statistics);
        forward_driver_commit(driver, trellis, segment);
    }
    total->is_mispredicted = result->is_mispredicted;
    total->failed_row = result->failed_row;
    sum_add(&total->loglik, sum_get_value(result->loglik));
    if (total->is_mispredicted || total->failed_row != NO_ROW)
        atomic_store_explicit(&workspace->is_cancelled, true, memory_order_relaxed);
    else if (total->statistics)
        statistics_merge(total->statistics, result->statistics);
}

/* Returns the number of batches.  A batch is long enough to amortize clearing and merging its statistics. */
static size_t plan_batches(EStepWorkspace *workspace, const Model *model)
{
    ForwardDriver *const driver = &workspace->driver;
    const size_t min_rows = model_count_emission_values(model) / model->states / 4;
    const bool is_reset = forward_driver_set_model(driver, model, SUM_PRODUCT, min_rows);
    if (!model_has_transitions(model)) {
        workspace->independent_batch_rows =
            round_up(MAX(driver->plan.min_rows, MIN_INDEPENDENT_BATCH_ROWS),
                     tile_choose_row_count(model->number_width, model->states));
        return divide_up((size_t)store_row_count(driver->store), workspace->independent_batch_rows);
    }
    if (is_reset || driver->plan.count == 0)
        batch_plan_advance(&driver->plan, driver->store);
    return driver->plan.count;
}

/* Warm-ups of a 16th, a quarter and the whole of a segment's length are tried in turn. */
static void run_pass(EStepWorkspace *workspace, size_t batch_count, Statistics *statistics)
{
    ForwardDriver *const driver = &workspace->driver;
    const size_t length = driver->plan.segment_length;
    const bool speculates =
        workspace->mispredicted_passes < MAX_SPECULATIVE_PASSES && length >= MIN_SPECULATIVE_LENGTH;
    driver->warmup_before = speculates ? length / 16 << 2 * workspace->mispredicted_passes : 0;
    driver->warmup_after = statistics ? driver->warmup_before : 0;
    driver->checkpoints = nullptr;
    if (!speculates && !driver->compiled.graph->is_independent) {
        CompiledModel backward =
            statistics ? compile_model(driver->compiled.model, SUM_PRODUCT, BACKWARD) : (CompiledModel){};
        driver->checkpoints = checkpoints_new(&driver->compiled, statistics ? &backward : nullptr,
                                              driver->store, &driver->plan);
        compiled_model_free(&backward);
    }
    workspace->total = (EStepResult){.statistics = statistics, .failed_row = NO_ROW};
    atomic_store(&workspace->is_cancelled, false);
    if (statistics)
        statistics_clear(statistics);
    pool_run(batch_count, process_batch, merge_batch, workspace);
    checkpoints_free(driver->checkpoints);
    workspace->mispredicted_passes += workspace->total.is_mispredicted;
}

static double run_passes(EStepWorkspace *workspace, const Model *model, Statistics *statistics)
{
    const size_t batch_count = plan_batches(workspace, model);
    workspace->worker_results = allocate(workspace->driver.worker_count, sizeof(EStepResult));
    do
        run_pass(workspace, batch_count, statistics);
    while (workspace->total.is_mispredicted);
    for (size_t i = 0; i < workspace->driver.worker_count; i++)
        statistics_free(workspace->worker_results[i].statistics);
    free(workspace->worker_results);
    compiled_model_free(&workspace->driver.compiled);
    const double loglik =
        workspace->total.failed_row == NO_ROW ? sum_get_value(workspace->total.loglik) : -INFINITY;
    if (statistics)
        *statistics->loglik = loglik;
    return loglik;
}

/* Durations are truncated as early as leaves a negligible number of stays in their geometric tails. */
double run_e_step(EStepWorkspace *workspace, const Model *model, Statistics *statistics)
{
    if (!model_has_durations(model))
        return run_passes(workspace, model, statistics);
    Statistics *const folded = statistics ? statistics : statistics_new(model);
    for (;; workspace->duration_depth *= 2) {
        Model *const expanded = model_expand_durations(model, EXPAND_FOR_TRAINING, workspace->duration_depth);
        Statistics *const unfolded = statistics_new(expanded);
        run_passes(workspace, expanded, unfolded);
        const double truncated_stays = fold_expanded_statistics(expanded, unfolded, folded);
        statistics_free(unfolded);
        model_free(expanded);
        if (truncated_stays < 1e-9 || workspace->duration_depth >= FULL_DURATION_DEPTH)
            break;
    }
    const double loglik = *folded->loglik;
    if (!statistics)
        statistics_free(folded);
    return loglik;
}
