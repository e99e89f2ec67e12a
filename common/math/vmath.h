/* exp and log on vectors, within two units in the last place, for *.simd.c files. */
#ifndef MATH_VMATH_H
#define MATH_VMATH_H

#include "base/simd.h"

#include <math.h>

static constexpr double LN2_HIGH = 0x1.62e42feep-1; /* its products with exponents are exact */
static constexpr double LN2_LOW = 0x1.a39ef35793c76p-33;
static constexpr double ROUNDER = 0x1.8p52; /* adding it rounds to an integer, held in the low bits */
static constexpr double MIN_EXP_ARGUMENT = -708.0;

/* exp(x) / 2^exponent, where the exponent is the nearest integer to x / ln 2. */
KERNEL Vec vexp_fraction(Vec x, Vec exponent)
{
    static const double inverse_factorial[] = {
        1,          1,           1 / 2.0,      1 / 6.0,       1 / 24.0,       1 / 120.0,      1 / 720.0,
        1 / 5040.0, 1 / 40320.0, 1 / 362880.0, 1 / 3628800.0, 1 / 39916800.0, 1 / 479001600.0};
    const Vec remainder = vfma(exponent, vall(-LN2_LOW), vfma(exponent, vall(-LN2_HIGH), x));
    Vec series = vall(inverse_factorial[12]);
    UNROLLED
    for (int power = 11; power >= 0; power--)
        series = vfma(series, remainder, vall(inverse_factorial[power]));
    return series;
}

/* For x up to 709.  Gives 0 for NaN and below MIN_EXP_ARGUMENT. */
KERNEL Vec vexp(Vec x)
{
    const Vec rounded = vfma(x, vall(M_LOG2E), vall(ROUNDER));
    const Bits result = (Bits)vexp_fraction(x, rounded - ROUNDER) + ((Bits)rounded << 52);
    return vselect((Mask)(x >= MIN_EXP_ARGUMENT), (Vec)result, vall(0));
}

/* For finite x ≥ 0. */
KERNEL Vec vlog(Vec x)
{
    const Mask small = (Mask)(x < 0x1p-1000);
    const Bits bits = (Bits)vselect(small, x * 0x1p100, x);
    /* x = 2^exponent × m, with m between √½ and √2; then log m = 2 atanh s. */
    const Bits biased = (bits + (0x3ff0000000000000 - 0x3fe6a09e667f3bcd)) >> 52;
    const Vec m = (Vec)(bits - ((biased - 1023) << 52));
    const Vec exponent =
        (Vec)(biased | (Bits)vall(0x1p52)) - vselect(small, vall(0x1p52 + 1123), vall(0x1p52 + 1023));
    const Vec s = (m - 1) / (m + 1), square = s * s;
    Vec series = vall(2 / 19.0);
    UNROLLED
    for (int odd = 17; odd >= 3; odd -= 2)
        series = vfma(series, square, vall(2.0 / odd));
    const Vec tail = vfma(series * square, s, exponent * LN2_LOW);
    return vselect((Mask)(x > 0), vfma(exponent, vall(LN2_HIGH), s + s + tail), vall(-INFINITY));
}

KERNEL void vadd_to(double *sums, Vec values)
{
    vstore(sums, vload(sums) + values);
}

#endif
