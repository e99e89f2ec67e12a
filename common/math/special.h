/* Special functions of probability distributions. */
#ifndef MATH_SPECIAL_H
#define MATH_SPECIAL_H

#include "math/logmath.h"

/* P(X < x) and P(X > x).  Each keeps its relative precision when it is small. */
typedef struct {
    double below, above;
} Tails;

enum { LOG_FACTORIAL_COUNT = 1024 };

const double *get_log_factorials(void); /* of 0 up to LOG_FACTORIAL_COUNT - 1 */
double log_gamma(double z);             /* for z > 0; unlike lgamma(), thread-safe */
/* log Γ(z) - ((z - ½) log z - z + ½ log 2π), for z > 0. */
double stirling_error(double z);
/* log(rate^count e^-rate / Γ(count + 1)), without cancellation for large arguments. */
double log_poisson(double count, double rate);

Tails normal_tails(double z);
double normal_quantile(double probability);
/* The regularized incomplete gamma functions P(shape, x) and Q(shape, x). */
Tails gamma_tails(double shape, double x);

/* The regularized incomplete beta function I_x(a, b) and its complement.  `complement` is 1 - x. */
Tails beta_tails(double a, double b, double x, double complement);

double log_minus_digamma(double z);          /* log z - ψ(z) */
double scaled_bessel_i(int order, double x); /* e^-x I_order(x), for an order of 0 or 1 */
/* The x in [low, high], both positive, at which a decreasing function is closest to `target`. */
double invert_decreasing(double (*function)(double), double target, double low, double high);

#endif
