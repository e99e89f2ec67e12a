/* The method is that of Zucchini, MacDonald and Langrock (2016).  A point mass contributes half of its
 * probability to each tail.  The quantile comes from the smaller tail, which keeps outliers accurate. */
#include "model/residuals.h"

#include "base/cpu.h"
#include "math/special.h"

bool column_has_residuals(const Model *model, size_t column)
{
    return model->columns[column].type == CELL_NUMBER || model->columns[column].type == CELL_COUNT;
}

size_t count_residual_columns(const Model *model)
{
    size_t count = 0;
    for (size_t column = 0; column < model->column_count; column++)
        count += column_has_residuals(model, column);
    if (count == 0)
        die_usage("--residuals requires a model with a numeric observation column");
    return count;
}

void residual_workspace_free(ResidualWorkspace *workspace)
{
    tile_free(&workspace->tile);
    free(workspace->weights.bytes);
    free(workspace->logs.bytes);
}

/* Fills pdf_weights[pdf][rows] with unnormalised weights. */
static void compute_pdf_weights(const Model *model, StateLogWeights weights, size_t first, size_t rows,
                                double *pdf_weights)
{
    const bool has_logs = model_has_transitions(model);
    memset(pdf_weights, 0, model->pdf_count * rows * sizeof *pdf_weights);
    for (size_t row = 0; row < rows; row++) {
        const size_t offset = (first + row) * weights.stride;
        double maximum = -INFINITY;
        for (size_t i = offset; has_logs && i < offset + model->states; i++)
            maximum = fmax(maximum, weights.logs[i] + (weights.more_logs ? weights.more_logs[i] : 0));
        for (size_t state = 0, i = offset; state < model->states; state++, i++)
            pdf_weights[model->pdf_ids[state] * rows + row] +=
                has_logs ? exp(weights.logs[i] + (weights.more_logs ? weights.more_logs[i] : 0) - maximum)
                         : model->start[state];
    }
}

static void compute_column(const Model *model, size_t column, Tile *tile, const double *pdf_weights,
                           double *residuals, size_t stride)
{
    const size_t rows = tile->rows.count;
    alignas(CACHE_LINE) double below[MAX_TILE_ROWS], above[MAX_TILE_ROWS];
    Tails sums[MAX_TILE_ROWS] = {};
    for (size_t pdf = 0; pdf < model->pdf_count; pdf++) {
        model_compute_tails(model, pdf, column, tile, below, above);
        for (size_t row = 0; row < rows; row++) {
            sums[row].below += pdf_weights[pdf * rows + row] * below[row];
            sums[row].above += pdf_weights[pdf * rows + row] * above[row];
        }
    }
    for (size_t row = 0; row < rows; row++) {
        const double total = sums[row].below + sums[row].above;
        residuals[row * stride] = isnan(total) ? NAN
                                  : sums[row].below <= sums[row].above
                                      ? normal_quantile(sums[row].below / total) + 0.0
                                      : -normal_quantile(sums[row].above / total);
    }
}

void compute_residuals(ResidualWorkspace *workspace, const Model *model, Rows rows, StateLogWeights weights,
                       double *residuals)
{
    const size_t width = count_residual_columns(model),
                 tile_rows = tile_choose_row_count(model->number_width, model->states);
    double *const pdf_weights =
        scratch_reserve(&workspace->weights, model->pdf_count, tile_rows * sizeof(double));
    for (size_t first = 0; first < rows.count; first += tile_rows) {
        const size_t count = MIN(rows.count - first, tile_rows);
        tile_load(&workspace->tile, rows_slice(rows, first, count));
        compute_pdf_weights(model, weights, first, count, pdf_weights);
        for (size_t column = 0, index = 0; column < model->column_count; column++)
            if (column_has_residuals(model, column))
                compute_column(model, column, &workspace->tile, pdf_weights,
                               residuals + first * width + index++, width);
    }
}
