/* Special functions on vectors, for *.simd.c files. */
#ifndef MATH_VSPECIAL_H
#define MATH_VSPECIAL_H

#include "math/logmath.h"
#include "math/vmath.h"

/* log(ratio), where `excess` is ratio - 1 computed without cancellation.  The correction term restores the
 * digits that rounding took from a ratio near 1. */
KERNEL Vec vlog_near_one(Vec ratio, Vec excess)
{
    ratio = vmin(ratio, vall(0x1p1023));
    const Vec difference = ratio - 1;
    return vlog(ratio) +
           vif_below(difference * difference, vall(0.01), (excess - difference) * (1 - difference), vall(0));
}

KERNEL Vec vlog1p(Vec x)
{
    return vlog_near_one(1 + x, x);
}

/* x × y, but 0 where x is 0 even if y is infinite.  x must not be negative. */
KERNEL Vec vmultiply_or_zero(Vec x, Vec y)
{
    return vif_below(vall(0), x, x * y, vall(0));
}

/* sin²(π turns) = (1 - cos(2π turns)) / 2, by the Taylor series of the sine on [-π/2, π/2]. */
KERNEL Vec vhaversine(Vec turns)
{
    turns = vmax(vmin(turns, vall(0x1p50)), vall(-0x1p50));
    const Vec angle = (turns - ((turns + ROUNDER) - ROUNDER)) * M_PI, square = angle * angle;
    Vec series = vall(1);
    UNROLLED
    for (int power = 21; power >= 3; power -= 2)
        series = vfma(series, square * (-1.0 / (power * (power - 1))), vall(1));
    return series * series * square;
}

/* stirling_error(z) for z > 1e-30: the series at z + 8 (DLMF 5.11.1), and the recurrence Γ(z + 1) = z Γ(z).
 */
KERNEL Vec vstirling_error(Vec z)
{
    static const double coefficients[] = {1 / 12.0,   -1 / 360.0,      1 / 1260.0, -1 / 1680.0,
                                          1 / 1188.0, -691 / 360360.0, 1 / 156.0};
    const Vec inverse = 1 / z, shifted_inverse = 1 / (z + 8);
    Vec series = vall(0), product = vall(1);
    UNROLLED
    for (int k = 7; k >= 1; k--) {
        series = vfma(series, shifted_inverse * shifted_inverse, vall(coefficients[k - 1]));
        product *= vfma(inverse, vall(k), vall(1));
    }
    return series * shifted_inverse + ((z + 7.5) * vlog1p(8 * inverse) - 8) - vlog(product);
}

KERNEL Vec vlog_gamma(Vec z)
{
    return (z - 0.5) * vlog(z) - z + LOG_TWO_PI / 2 + vstirling_error(z);
}

#endif
