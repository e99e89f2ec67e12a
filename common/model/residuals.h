/* Normal pseudo-residuals: the standard normal quantile of an observation's cumulative probability.  Under
 * the true model, those of a continuous column are standard normal. */
#ifndef MODEL_RESIDUALS_H
#define MODEL_RESIDUALS_H

#include "model/model.h"

/* Whether the family of a column has a cumulative distribution function. */
bool column_has_residuals(const Model *model, size_t column);
/* The number of such columns.  It is a usage error if there are none. */
size_t count_residual_columns(const Model *model);

/* The log weight of a state at a row is the sum of its entries in `logs` and, unless null, `more_logs`, up to
 * a constant for each row.  A model without transitions uses its mixture weights, and neither array. */
typedef struct {
    const double *logs, *more_logs;
    size_t stride;
} StateLogWeights;

/* One for each thread.  Start it zeroed. */
typedef struct {
    Tile tile;
    Scratch weights, logs; /* `logs` is for callers */
} ResidualWorkspace;

void residual_workspace_free(ResidualWorkspace *workspace);

/* Fills residuals[rows.count][residual columns], with NaN for a missing cell. */
void compute_residuals(ResidualWorkspace *workspace, const Model *model, Rows rows, StateLogWeights weights,
                       double *residuals);

#endif
