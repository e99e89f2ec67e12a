/* The Newton step with a modified Hessian (Nocedal and Wright 2006, section 3.4). */
#include "math/newton.h"

#include "base/memory.h"
#include "math/matrix.h"

#include <math.h>
#include <string.h>

static constexpr double MIN_EIGENVALUE = 1e-11; /* of a matrix with a unit diagonal */

void newton_solve(const double *gradient, const double *hessian, size_t n, double *step)
{
    double *const vectors = allocate(n + 3, n * sizeof *vectors), *const values = vectors + n * n;
    double *const scales = values + n, *const scaled_gradient = scales + n;
    bool is_finite = n > 0;
    for (size_t i = 0; i < n; i++) {
        scales[i] = fabs(hessian[i * n + i]) > 1e-290 ? 1 / sqrt(fabs(hessian[i * n + i])) : 0;
        scaled_gradient[i] = gradient[i] * scales[i];
        for (size_t j = 0; j <= i; j++) {
            vectors[i * n + j] = hessian[i * n + j] * scales[i] * scales[j];
            is_finite = is_finite && isfinite(vectors[i * n + j] + scaled_gradient[i]);
        }
    }
    memset(step, 0, n * sizeof *step);
    if (is_finite) {
        mirror_lower(vectors, n);
        symmetric_eigen(vectors, n, values);
    }
    for (size_t k = 0; k < n; k++) {
        if (!(fabs(values[k]) > MIN_EIGENVALUE))
            continue;
        const double length = dot_product(vectors + k * n, scaled_gradient, n) / fabs(values[k]);
        for (size_t i = 0; i < n; i++)
            step[i] += length * vectors[k * n + i] * scales[i];
    }
    free(vectors);
}
