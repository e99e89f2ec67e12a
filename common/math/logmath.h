/* Compensated sums, and floating-point numbers with an extended exponent. */
#ifndef MATH_LOGMATH_H
#define MATH_LOGMATH_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static constexpr double LOG_TWO_PI = 1.8378770664093454836;

/* Neumaier's compensated sum, whose error does not grow with the number of terms.  Zero-initialize it. */
typedef struct {
    double total, error;
} CompensatedSum;

static inline void sum_add(CompensatedSum *sum, double term)
{
    const double total = sum->total + term;
    sum->error += fabs(sum->total) >= fabs(term) ? sum->total - total + term : term - total + sum->total;
    sum->total = total;
}

static inline double sum_get_value(CompensatedSum sum)
{
    return isfinite(sum.total) ? sum.total + sum.error : sum.total;
}

/* fraction × 2^exponent, with an integer exponent of any size.  Zero has an exponent of -inf.  Like a
 * logarithm it cannot underflow, but addition needs no exp or log. */
typedef struct {
    double fraction, exponent;
} ExtendedFloat;

/* 2^exponent for an integer exponent up to 1023; 0 if the result would be subnormal, or for NaN. */
static inline double power_of_two(double exponent)
{
    const double biased = (exponent > -1023 ? exponent : -1023) + (0x1p52 + 1023);
    uint64_t bits;
    memcpy(&bits, &biased, sizeof bits);
    bits <<= 52;
    memcpy(&exponent, &bits, sizeof bits);
    return exponent;
}

/* value × 2^exponent with its fraction in [1, 2).  The value is zero, or positive and normal. */
static inline ExtendedFloat extended_scale(double value, double exponent)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (bits == 0)
        return (ExtendedFloat){0, -INFINITY};
    exponent += (double)((int)(bits >> 52) - 1023);
    bits = (bits & 0x000fffffffffffff) | 0x3ff0000000000000;
    memcpy(&value, &bits, sizeof bits);
    return (ExtendedFloat){value, exponent};
}

/* Accepts any probability, including subnormal values. */
static inline ExtendedFloat extended_from_double(double probability)
{
    return extended_scale(probability * 0x1p64, -64);
}

static inline double extended_log(ExtendedFloat value)
{
    return log(value.fraction) + value.exponent * M_LN2;
}

#endif
