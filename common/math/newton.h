/* Newton's method for maximization. */
#ifndef MATH_NEWTON_H
#define MATH_NEWTON_H

#include <stddef.h>

/* Computes an ascent step from a gradient[n] and the lower triangle of a hessian[n][n].  The step is Newton's
 * where the Hessian is negative definite.  Otherwise each eigenvalue is replaced by minus its magnitude, and
 * directions without curvature get no step.  The result does not depend on the scale of a coordinate. */
void newton_solve(const double *gradient, const double *hessian, size_t n, double *step);

#endif
