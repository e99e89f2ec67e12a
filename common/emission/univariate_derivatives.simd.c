/* The gradient and Hessian of a weighted log-likelihood, by finite differences of the distribution's vector
 * kernel. A distribution therefore needs no derivatives of its own. */
#include "emission/univariate_internal.h"
#include "math/vmath.h"

/* The step balances a truncation error of step² in the gradient against a rounding error of ε / step² in the
 * Hessian. */
static constexpr double DIFFERENCE_STEP = 0x1p-11;

enum { N = MAX_DISTRIBUTION_PARAMETERS };

/* The lower bound keeps differences finite for a row that has no weight because it is impossible. */
static void evaluate_log_density(const Distribution *distribution, Parameters parameters, const Batch *batch,
                                 double *values)
{
    memset(values, 0, batch->count * sizeof *values);
    distribution->add_log_density(parameters.values, batch, values);
    for (size_t row = 0; row < batch->count; row += LANES)
        vstore(values + row, vmax(vload(values + row), vall(-1e100)));
}

/* Weighted derivatives of each row. */
typedef struct {
    alignas(CACHE_LINE) double gradient[N][MAX_TILE_ROWS], hessian[N][N][MAX_TILE_ROWS];
} RowDerivatives;

/* The differences are central, except for the mixed derivatives, which only steer Newton's method. */
static void differentiate_rows(const Distribution *distribution, Parameters parameters, const Batch *batch,
                               const double *weights, RowDerivatives *result)
{
    alignas(CACHE_LINE) double center[MAX_TILE_ROWS], forward[N][MAX_TILE_ROWS], other[MAX_TILE_ROWS];
    const double error = distribution->get_location_error(parameters.values);
    double steps[N];
    evaluate_log_density(distribution, parameters, batch, center);
    for (size_t i = 0; i < distribution_count_parameters(distribution); i++) {
        const double step = steps[i] =
            DIFFERENCE_STEP * (i > 0                                          ? 1
                               : distribution_has_identity_link(distribution) ? error
                                                                              : MIN(error, 1));
        const Parameters moved = distribution_move(distribution, parameters, i, step);
        evaluate_log_density(distribution, moved, batch, forward[i]);
        evaluate_log_density(distribution, distribution_move(distribution, parameters, i, -step), batch,
                             other);
        for (size_t row = 0; row < batch->count; row += LANES) {
            const Vec rise = vload(forward[i] + row) - vload(center + row),
                      fall = vload(other + row) - vload(center + row);
            vstore(result->gradient[i] + row, (rise - fall) * (0.5 / step) * vload(weights + row));
            vstore(result->hessian[i][i] + row, (rise + fall) * (1 / (step * step)) * vload(weights + row));
        }
        for (size_t j = 0; j < i; j++) {
            evaluate_log_density(distribution, distribution_move(distribution, moved, j, steps[j]), batch,
                                 other);
            for (size_t row = 0; row < batch->count; row += LANES) {
                const Vec difference = (vload(other + row) - vload(forward[i] + row)) -
                                       (vload(forward[j] + row) - vload(center + row));
                vstore(result->hessian[i][j] + row,
                       difference * (1 / (step * steps[j])) * vload(weights + row));
            }
        }
    }
}

/* A coefficient acts through the first coordinate, so its derivatives are that coordinate's times its term.
 */
static void accumulate_derivatives(const Distribution *distribution, Parameters parameters,
                                   const Batch *batch, const double *weights, const double *terms,
                                   size_t term_count, double *derivatives)
{
    const VectorKernels *const vector = &SIMD_NAME(vector_kernels);
    const size_t own_count = distribution_count_parameters(distribution), n = own_count + term_count,
                 count = batch->count;
    double *const hessian = derivatives + n;
    RowDerivatives rows;
    differentiate_rows(distribution, parameters, batch, weights, &rows);
    for (size_t i = 0; i < own_count; i++) {
        derivatives[i] += vector->sum(rows.gradient[i], count);
        for (size_t j = 0; j <= i; j++)
            hessian[i * n + j] += vector->sum(rows.hessian[i][j], count);
    }
    for (size_t t = 0; t < term_count; t++) {
        const double *const term = terms + t * count;
        double *const hessian_row = hessian + (own_count + t) * n;
        derivatives[own_count + t] += vector->dot(rows.gradient[0], term, count);
        for (size_t j = 0; j < own_count; j++)
            hessian_row[j] += vector->dot(rows.hessian[j][0], term, count);
        alignas(CACHE_LINE) double weighted[MAX_TILE_ROWS];
        vector->multiply(memcpy(weighted, term, count * sizeof *term), rows.hessian[0][0], count);
        for (size_t u = 0; u <= t; u++)
            hessian_row[own_count + u] += vector->dot(weighted, terms + u * count, count);
    }
}

const DerivativeKernels SIMD_NAME(derivative_kernels) = {accumulate_derivatives};
