/* Special functions.  Equation numbers refer to the NIST Digital Library of Mathematical Functions (DLMF). */
#include "math/special.h"

#include <float.h>
#include <pthread.h>

enum { MIN_STIRLING_ARGUMENT = 16, MAX_FRACTION_TERMS = 10000000 };

static double log_factorials[LOG_FACTORIAL_COUNT];

static void fill_log_factorials(void)
{
    CompensatedSum sum = {};
    for (int count = 1; count < LOG_FACTORIAL_COUNT; count++) {
        sum_add(&sum, log(count));
        log_factorials[count] = sum_get_value(sum);
    }
}

const double *get_log_factorials(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_log_factorials);
    return log_factorials;
}

static double get_stirling_approximation(double z)
{
    return (z - 0.5) * log(z) - z + LOG_TWO_PI / 2;
}

/* DLMF 5.11.1, for z of at least MIN_STIRLING_ARGUMENT. */
static double sum_stirling_series(double z)
{
    const double x = 1 / (z * z);
    return (1 / 12.0 - x * (1 / 360.0 - x * (1 / 1260.0 - x * (1 / 1680.0 - x / 1188)))) / z;
}

double log_gamma(double z)
{
    double product = 1;
    while (z < MIN_STIRLING_ARGUMENT)
        product *= z++;
    return get_stirling_approximation(z) + sum_stirling_series(z) - log(product);
}

double stirling_error(double z)
{
    return z < MIN_STIRLING_ARGUMENT ? log_gamma(z) - get_stirling_approximation(z) : sum_stirling_series(z);
}

/* Loader's saddle-point form (2000): count log(rate) and log(count!) are combined before they are rounded. */
double log_poisson(double count, double rate)
{
    if (count == 0)
        return -rate;
    const double difference = rate - count;
    const double log_ratio =
        fabs(difference) < count / 2 ? log1p(difference / count) : log(rate) - log(count);
    return count * log_ratio - difference - (LOG_TWO_PI + log(count)) / 2 - stirling_error(count);
}

Tails normal_tails(double z)
{
    const double tail = erfc(fabs(z) * M_SQRT1_2) / 2;
    return z < 0 ? (Tails){tail, 1 - tail} : (Tails){1 - tail, tail};
}

/* Abramowitz and Stegun's 26.2.23, refined by two steps of Halley's method. */
double normal_quantile(double probability)
{
    if (probability > 0.5)
        return -normal_quantile(1 - probability);
    if (probability == 0 || probability == 0.5)
        return probability == 0 ? -INFINITY : 0;
    const double t = sqrt(-2 * log(probability));
    double z =
        (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t;
    for (int step = 0; step < 2; step++) {
        const double error = (normal_tails(z).below - probability) / exp(-(z * z + LOG_TWO_PI) / 2);
        z -= error / (1 + z * error / 2);
    }
    return z;
}

/* A continued fraction under evaluation by the modified Lentz method (DLMF 3.10(iii)). */
typedef struct {
    double value, numerator_ratio, denominator_ratio;
} ContinuedFraction;

/* Appends the term a / (b + ...), and returns false once the value has converged. */
static bool extend_fraction(ContinuedFraction *fraction, double a, double b)
{
    const double tiny = 1e-300;
    fraction->numerator_ratio = b + a / fraction->numerator_ratio + tiny;
    fraction->denominator_ratio = 1 / (b + a * fraction->denominator_ratio + tiny);
    const double factor = fraction->numerator_ratio * fraction->denominator_ratio;
    fraction->value *= factor;
    return fabs(factor - 1) > 4 * DBL_EPSILON;
}

/* The series DLMF 8.7.1 below the mean, and Legendre's continued fraction above it.  Both take O(√shape)
 * terms, so large shapes use the Wilson-Hilferty approximation, whose error is O(1 / shape). */
Tails gamma_tails(double shape, double x)
{
    if (shape > 1e7)
        return normal_tails((cbrt(x / shape) - 1 + 1 / (9 * shape)) * sqrt(9 * shape));
    if (isinf(x))
        return (Tails){1, 0};
    const double factor = exp(log_poisson(shape, x));
    if (x < shape + 1) {
        double sum = 1, term = 1;
        for (int k = 1; term > sum * DBL_EPSILON; k++)
            sum += term *= x / (shape + k);
        return (Tails){factor * sum, 1 - factor * sum};
    }
    ContinuedFraction fraction = {x + 1 - shape, x + 1 - shape, 0};
    for (int k = 1; extend_fraction(&fraction, k * (shape - k), x + 2 * k + 1 - shape); k++)
        continue;
    const double above = shape * factor / fraction.value;
    return (Tails){1 - above, above};
}

/* The continued fraction DLMF 8.17.22, on the side of the mean where it converges in O(√max(a, b)) terms. */
Tails beta_tails(double a, double b, double x, double complement)
{
    const bool is_mirrored = x * (b + 1) > complement * (a + 1);
    const double p = is_mirrored ? b : a, q = is_mirrored ? a : b, y = is_mirrored ? complement : x,
                 n = a + b;
    ContinuedFraction fraction = {1, 1, 0};
    extend_fraction(&fraction, -n * y / (p + 1), 1);
    for (int k = 1; k < MAX_FRACTION_TERMS; k++) {
        const double m = k, s = p + 2 * m;
        extend_fraction(&fraction, m * (q - m) * y / ((s - 1) * s), 1);
        if (!extend_fraction(&fraction, -(p + m) * (n + m) * y / (s * (s + 1)), 1))
            break;
    }
    const double log_factor = log_poisson(a, n * x) + log_poisson(b, n * complement) - log_poisson(n, n);
    const double tail = exp(log_factor) * q / n / fraction.value;
    return is_mirrored ? (Tails){1 - tail, tail} : (Tails){tail, 1 - tail};
}

/* DLMF 5.5.2 and 5.11.2. */
double log_minus_digamma(double z)
{
    const double start = z;
    double sum = 0;
    while (z < MIN_STIRLING_ARGUMENT)
        sum += 1 / z++;
    const double x = 1 / (z * z);
    return sum + log(start / z) + 0.5 / z +
           x * (1 / 12.0 - x * (1 / 120.0 - x * (1 / 252.0 - x * (1 / 240.0 - x / 132))));
}

/* The power series DLMF 10.25.2 for small x, and the asymptotic expansion DLMF 10.40.1 for large x. */
double scaled_bessel_i(int order, double x)
{
    const bool is_small = x < 20;
    double term = 1, sum = 1;
    for (int k = 1; fabs(term) > sum * DBL_EPSILON; k++)
        sum += term *=
            is_small ? x * x / (4 * k * (k + order)) : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    return sum * (is_small ? exp(-x) * (order ? x / 2 : 1) : 1 / sqrt(2 * M_PI * x));
}

/* Bisection on the logarithm. */
double invert_decreasing(double (*function)(double), double target, double low, double high)
{
    for (int step = 0; step < 58; step++) {
        const double middle = sqrt(low * high);
        *(function(middle) > target ? &low : &high) = middle;
    }
    return sqrt(low * high);
}
