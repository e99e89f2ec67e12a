/* Cholesky factorization, the symmetric eigenvalue problem, and covariance floors. */
#include "math/matrix.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

static constexpr double MIN_LENGTH = 1e-140; /* the squares of a shorter vector underflow */

enum { MAX_STEPS_PER_EIGENVALUE = 60 }; /* QR steps; two are typical */

/* Four running sums, which the compiler can keep in vectors. */
double dot_product(const double *a, const double *b, size_t count)
{
    double sums[4] = {};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static inline void add_multiple(double *restrict to, double factor, const double *restrict from, size_t count)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            to[i + lane] += factor * from[i + lane];
    for (; i < count; i++)
        to[i] += factor * from[i];
}

bool cholesky(double *matrix, size_t n)
{
    for (size_t j = 0; j < n; j++) {
        double *const pivot_row = matrix + j * n;
        const double square = pivot_row[j] - dot_product(pivot_row, pivot_row, j);
        if (!(square > 0 && square < INFINITY))
            return false;
        pivot_row[j] = sqrt(square);
        const double inverse = 1 / pivot_row[j];
        for (size_t i = j + 1; i < n; i++) {
            matrix[i * n + j] = (matrix[i * n + j] - dot_product(matrix + i * n, pivot_row, j)) * inverse;
            pivot_row[i] = 0;
        }
    }
    return true;
}

void invert_lower(double *lower, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double *const row = lower + i * n;
        const double inverse = 1 / row[i];
        for (size_t k = 0; k < i; k++) {
            const double factor = -row[k] * inverse;
            row[k] = 0;
            add_multiple(row, factor, lower + k * n, k + 1);
        }
        row[i] = inverse;
    }
}

void solve_by_whitener(const double *whitener, size_t n, double *b)
{
    for (size_t i = n; i-- > 0;)
        b[i] = dot_product(whitener + i * n, b, i + 1);
    for (size_t i = 0; i < n; i++) {
        add_multiple(b, b[i], whitener + i * n, i);
        b[i] *= whitener[i * n + i];
    }
}

void inverse_from_whitener(const double *whitener, size_t n, double *inverse)
{
    memset(inverse, 0, n * n * sizeof *inverse);
    for (size_t k = 0; k < n; k++)
        for (size_t i = 0; i <= k; i++)
            add_multiple(inverse + i * n, whitener[k * n + i], whitener + k * n, i + 1);
    mirror_lower(inverse, n);
}

void mirror_lower(double *matrix, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            matrix[j * n + i] = matrix[i * n + j];
}

/* Householder's reduction to a tridiagonal matrix, in the basis of the rows of `basis`. */
static void tridiagonalize(double *matrix, size_t n, double *basis, double *work)
{
    double *const normal = work, *const image = work + n;
    for (size_t k = 0; k + 2 < n; k++) {
        const size_t from = k + 1, size = n - from;
        double *const tail = matrix + k * n + from;
        const double length = -copysign(sqrt(dot_product(tail, tail, size)), tail[0]);
        if (fabs(length) < MIN_LENGTH)
            continue;
        memcpy(normal, tail, size * sizeof *normal);
        normal[0] -= length;
        tail[0] = length;
        const double scale = 2 / dot_product(normal, normal, size);
        for (size_t i = 0; i < size; i++)
            image[i] = scale * dot_product(matrix + (from + i) * n + from, normal, size);
        add_multiple(image, -scale / 2 * dot_product(normal, image, size), normal, size);
        for (size_t i = 0; i < size; i++) {
            add_multiple(matrix + (from + i) * n + from, -normal[i], image, size);
            add_multiple(matrix + (from + i) * n + from, -image[i], normal, size);
        }
        memset(image, 0, n * sizeof *image);
        for (size_t i = 0; i < size; i++)
            add_multiple(image, normal[i], basis + (from + i) * n, n);
        for (size_t i = 0; i < size; i++)
            add_multiple(basis + (from + i) * n, -scale * normal[i], image, n);
    }
}

static void rotate_rows(double *restrict a, double *restrict b, size_t n, double cosine, double sine)
{
    for (size_t i = 0; i < n; i++) {
        const double first = a[i], second = b[i];
        a[i] = cosine * first + sine * second;
        b[i] = cosine * second - sine * first;
    }
}

/* One implicit QR step, with Wilkinson's shift, on rows low to high of a tridiagonal matrix. */
static void chase_bulge(double *diagonal, double *off_diagonal, size_t low, size_t high, double *basis,
                        size_t n)
{
    const double half = (diagonal[high - 1] - diagonal[high]) / 2, last = off_diagonal[high - 1];
    const double shift = diagonal[high] - last * (last / (half + copysign(hypot(half, last), half)));
    double x = diagonal[low] - shift, bulge = off_diagonal[low];
    for (size_t k = low; k < high; k++) {
        const double length = hypot(x, bulge);
        const double c = length > 0 ? x / length : 1, s = length > 0 ? bulge / length : 0;
        const double upper = diagonal[k], lower = diagonal[k + 1], between = off_diagonal[k];
        if (k > low)
            off_diagonal[k - 1] = length;
        diagonal[k] = c * c * upper + 2 * c * s * between + s * s * lower;
        diagonal[k + 1] = s * s * upper - 2 * c * s * between + c * c * lower;
        x = off_diagonal[k] = c * s * (lower - upper) + (c * c - s * s) * between;
        if (k + 1 < high) {
            bulge = s * off_diagonal[k + 1];
            off_diagonal[k + 1] *= c;
        }
        rotate_rows(basis + k * n, basis + (k + 1) * n, n, c, s);
    }
}

void symmetric_eigen(double *matrix, size_t n, double *values)
{
    double *const basis = allocate(n + 4, n * sizeof *basis);
    double *const diagonal = basis + n * n, *const off_diagonal = diagonal + n;
    for (size_t i = 0; i < n; i++)
        basis[i * n + i] = 1;
    tridiagonalize(matrix, n, basis, off_diagonal + n);
    double norm = 0;
    for (size_t i = 0; i < n; i++) {
        diagonal[i] = matrix[i * n + i];
        off_diagonal[i] = i + 1 < n ? matrix[i * n + i + 1] : 0;
        norm = fmax(norm, fabs(diagonal[i]) + fabs(off_diagonal[i]));
    }
    for (size_t high = n - 1, steps = 0; high > 0 && steps < MAX_STEPS_PER_EIGENVALUE * n; steps++) {
        size_t low = high;
        while (low > 0 && fabs(off_diagonal[low - 1]) > DBL_EPSILON * norm)
            low--;
        if (low == high)
            high--;
        else
            chase_bulge(diagonal, off_diagonal, low, high, basis, n);
    }
    for (size_t rank = 0; rank < n; rank++) {
        size_t best = 0;
        for (size_t i = 1; i < n; i++)
            best = diagonal[i] > diagonal[best] ? i : best;
        values[rank] = diagonal[best];
        diagonal[best] = -INFINITY;
        memcpy(matrix + rank * n, basis + best * n, n * sizeof *matrix);
    }
    free(basis);
}

bool exceeds_floors(const double *covariance, size_t n, const double *floors, double margin)
{
    double *const excess = duplicate(covariance, n * n, sizeof *excess);
    for (size_t i = 0; i < n; i++)
        excess[i * n + i] -= margin * floors[i];
    const bool exceeds = cholesky(excess, n);
    free(excess);
    return exceeds;
}

bool floor_covariance(double *covariance, size_t n, const double *floors)
{
    if (exceeds_floors(covariance, n, floors, 1))
        return false;
    /* In units of the floors, each eigenvalue below 1 is raised to 1. */
    double *const vectors = allocate(n + 2, n * sizeof *vectors);
    double *const values = vectors + n * n, *const units = values + n;
    for (size_t i = 0; i < n; i++)
        units[i] = sqrt(floors[i]);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            vectors[i * n + j] = covariance[i * n + j] / units[i] / units[j];
    symmetric_eigen(vectors, n, values);
    for (size_t k = n; k-- > 0 && values[k] < 1;) {
        double *const direction = vectors + k * n;
        for (size_t i = 0; i < n; i++)
            direction[i] *= units[i];
        for (size_t i = 0; i < n; i++)
            add_multiple(covariance + i * n, (1 - values[k]) * direction[i], direction, i + 1);
    }
    mirror_lower(covariance, n);
    free(vectors);
    return true;
}

size_t factor_semidefinite(double *matrix, size_t n, const double *min_pivots)
{
    size_t first_dependent = n;
    for (size_t j = 0; j < n; j++) {
        double *const pivot_row = matrix + j * n;
        const double square = pivot_row[j] - dot_product(pivot_row, pivot_row, j);
        const bool is_independent = square > min_pivots[j] && square < INFINITY;
        first_dependent = is_independent ? first_dependent : MIN(first_dependent, j);
        pivot_row[j] = is_independent ? sqrt(square) : 0;
        for (size_t i = j + 1; i < n; i++)
            matrix[i * n + j] =
                is_independent
                    ? (matrix[i * n + j] - dot_product(matrix + i * n, pivot_row, j)) / pivot_row[j]
                    : 0;
    }
    return first_dependent;
}

void solve_semidefinite(const double *factor, size_t n, double *b)
{
    for (size_t i = 0; i < n; i++)
        b[i] = factor[i * n + i] > 0 ? (b[i] - dot_product(factor + i * n, b, i)) / factor[i * n + i] : 0;
    for (size_t i = n; i-- > 0;)
        if (factor[i * n + i] > 0) {
            b[i] /= factor[i * n + i];
            add_multiple(b, -b[i], factor + i * n, i);
        }
}
