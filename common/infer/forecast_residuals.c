/* A forecast distribution is the mixture of the states' emissions, weighted by the predicted probabilities.
 */
#include "infer/forecast_residuals.h"

#include "infer/e_step.h"
#include "infer/forward_driver.h"

void compute_forecast_residuals(ResidualWorkspace *workspace, const Trellis *trellis, size_t trellis_row,
                                Rows rows, double *residuals)
{
    const CompiledModel *const compiled = trellis->compiled;
    const size_t stride = compiled->graph->stride;
    double *const logs = scratch_reserve(&workspace->logs, rows.count, stride * sizeof *logs);
    for (size_t i = 0; i < rows.count; i++)
        compiled->kernels->compute_logs(compiled->graph, trellis_get_predicted(trellis, trellis_row + i),
                                        logs + i * stride);
    compute_residuals(workspace, compiled->model, rows, (StateLogWeights){logs, nullptr, stride}, residuals);
}

void visit_forecast_residuals(const Model *model, const RowStore *store, ResidualVisitor *visit,
                              void *context)
{
    const size_t width = count_residual_columns(model);
    ForwardDriver driver = forward_driver_new(model, store, SUM_PRODUCT, TAKE_EVERY_ROW);
    Trellis *const trellis = driver.trellises;
    ResidualWorkspace workspace = {};
    StoreScratch fetched = {};
    Scratch storage = {};
    batch_plan_advance(&driver.plan, store);
    for (size_t batch = 0; batch < driver.plan.count; batch++) {
        forward_driver_start(&driver, batch, trellis);
        FOR_EACH_SEGMENT (segment, trellis) {
            forward_driver_join(&driver, trellis, segment);
            if (trellis_score_segment(trellis, segment) == -INFINITY)
                die_impossible(store, trellis_find_impossible_row(trellis, segment), model);
            double *const residuals = scratch_reserve(&storage, segment->count, width * sizeof *residuals);
            compute_forecast_residuals(&workspace, trellis, segment->trellis_row,
                                       store_rows(store, segment->first, segment->count, &fetched),
                                       residuals);
            const uint64_t sequence_start = store_sequence_start(store, segment->sequence);
            for (size_t i = 0; i < segment->count; i++)
                visit(context, residuals + i * width, segment->first + i == sequence_start);
        }
    }
    free(storage.bytes);
    store_scratch_free(&fetched);
    residual_workspace_free(&workspace);
    forward_driver_free(&driver);
}
