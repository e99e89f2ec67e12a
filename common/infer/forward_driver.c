/* Speculation and verification, for every pass over a store. */
#include "infer/forward_driver.h"

#include "base/thread_pool.h"

ForwardDriver forward_driver_new(const Model *model, const RowStore *store, Semiring semiring,
                                 OpenSequencePolicy policy)
{
    ForwardDriver driver = {.store = store, .plan.policy = policy};
    forward_driver_set_model(&driver, model, semiring, 0);
    /* A sparse graph seldom mixes within a warm-up. */
    if (driver.compiled.graph->matrix && (semiring == MAX_PRODUCT || policy != TAKE_EVERY_ROW))
        driver.warmup_before = MIN(driver.plan.segment_length / 5, 320);
    return driver;
}

bool forward_driver_set_model(ForwardDriver *driver, const Model *model, Semiring semiring,
                              size_t min_batch_rows)
{
    if (driver->worker_count < pool_worker_count()) {
        trellises_free(driver->trellises, driver->worker_count);
        driver->worker_count = pool_worker_count();
        driver->trellises = allocate(driver->worker_count, sizeof(Trellis));
    }
    compiled_model_free(&driver->compiled);
    free(driver->boundary);
    driver->compiled = compile_model(model, semiring, FORWARD);
    driver->boundary = allocate(2 * driver->compiled.graph->stride, sizeof(double));
    return batch_plan_configure(&driver->plan, driver->compiled.graph, min_batch_rows);
}

void forward_driver_free(ForwardDriver *driver)
{
    trellises_free(driver->trellises, driver->worker_count);
    free(driver->plan.batches);
    free(driver->boundary);
    compiled_model_free(&driver->compiled);
}

void forward_driver_start(const ForwardDriver *driver, size_t batch, Trellis *trellis)
{
    batch_plan_list_segments(&driver->plan, driver->store, batch, &trellis->segments);
    FOR_EACH_SEGMENT (segment, trellis) {
        segment->warmup_after = (size_t)MIN(segment->rows_after, driver->warmup_after);
        if (segment->rows_before == 0 || driver->compiled.graph->is_independent)
            continue;
        if (batch == 0 && segment == trellis->segments.items && driver->plan.policy == TAKE_EVERY_ROW)
            segment->initial_state = driver->boundary;
        segment->warmup_before =
            segment->initial_state ? 1 : (size_t)MIN(segment->rows_before, MAX(driver->warmup_before, 1));
        segment->is_deferred = !segment->initial_state && !driver->checkpoints && driver->warmup_before == 0;
    }
    if (driver->checkpoints)
        checkpoints_load(driver->checkpoints, trellis);
    trellis_load(trellis, &driver->compiled, driver->store);
    trellis_sweep(trellis, trellis->segments.items, trellis->segments.count);
}

static bool posteriors_agree(const double *a, const double *b, size_t state_count)
{
    bool agree = true;
    for (size_t state = 0; state < state_count; state++)
        agree = agree && fabs(a[state] - b[state]) <= 1e-12 * a[state] + 1e-100;
    return agree;
}

bool forward_driver_verify(const ForwardDriver *driver, const Trellis *trellis, const TrellisSegment *segment,
                           bool is_smoothed)
{
    if (segment->is_deferred || segment->initial_state || segment->warmup_before == 0)
        return !segment->is_deferred;
    const TransitionGraph *const graph = driver->compiled.graph;
    const double *const speculated = trellis_get_boundary(trellis, segment, BOUNDARY_BEFORE);
    const double *const actual = segment == trellis->segments.items
                                     ? driver->boundary
                                     : trellis_get_boundary(trellis, segment - 1, BOUNDARY_LAST);
    if (graph->semiring == MAX_PRODUCT)
        return memcmp(speculated, actual, graph->stride * sizeof *actual) == 0;
    return driver->compiled.kernels->are_proportional(graph, speculated, actual) &&
           (!is_smoothed ||
            posteriors_agree(speculated + graph->stride, actual + graph->stride, graph->state_count));
}

void forward_driver_commit(ForwardDriver *driver, const Trellis *trellis, const TrellisSegment *segment)
{
    if (!segment->ends_sequence && !driver->compiled.graph->is_independent)
        memcpy(driver->boundary, trellis_get_boundary(trellis, segment, BOUNDARY_LAST),
               2 * driver->compiled.graph->stride * sizeof(double));
}

bool forward_driver_join(ForwardDriver *driver, Trellis *trellis, TrellisSegment *segment)
{
    const bool is_verified = forward_driver_verify(driver, trellis, segment, false);
    if (!is_verified)
        trellis_sweep_again(trellis, driver->store, segment, driver->boundary);
    forward_driver_commit(driver, trellis, segment);
    return !is_verified;
}

uint64_t forward_driver_get_first_needed_row(const ForwardDriver *driver)
{
    const RowPosition end = batch_plan_get_end(&driver->plan);
    return end.row -
           MIN(end.row - store_sequence_start(driver->store, end.sequence), MAX(driver->warmup_before, 1));
}
