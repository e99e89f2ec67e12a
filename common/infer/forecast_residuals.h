/* Forecast pseudo-residuals: those that are conditional on the earlier rows of the sequence. */
#ifndef INFER_FORECAST_RESIDUALS_H
#define INFER_FORECAST_RESIDUALS_H

#include "infer/trellis.h"
#include "model/residuals.h"

/* After a forward sweep: compute_residuals() for `rows`, which start at `trellis_row`. */
void compute_forecast_residuals(ResidualWorkspace *workspace, const Trellis *trellis, size_t trellis_row,
                                Rows rows, double *residuals);

/* Calls `visit` in row order with each row's residuals, for a complete store. */
typedef void ResidualVisitor(void *context, const double *residuals, bool starts_sequence);
void visit_forecast_residuals(const Model *model, const RowStore *store, ResidualVisitor *visit,
                              void *context);

#endif
