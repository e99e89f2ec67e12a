/* Small dense linear algebra.  Matrices are n by n, row by row. */
#ifndef MATH_MATRIX_H
#define MATH_MATRIX_H

#include <stddef.h>

double dot_product(const double *a, const double *b, size_t count);

/* Replaces a symmetric matrix by the lower-triangular L with L Lᵀ equal to it; false unless it is
 * positive definite. */
bool cholesky(double *matrix, size_t n);
void invert_lower(double *lower, size_t n);

/* The same factorization of a semidefinite matrix.  An unknown whose squared pivot is not above its entry of
 * `min_pivots` depends on the earlier ones, and gets a column of zeros.  Returns the first such index, or n.
 */
size_t factor_semidefinite(double *matrix, size_t n, const double *min_pivots);
/* Replaces b by a solution, in which the dependent unknowns are 0. */
void solve_semidefinite(const double *factor, size_t n, double *b);

void mirror_lower(double *matrix, size_t n); /* copies the lower triangle onto the upper */

/* Given the whitener L⁻¹: replaces b by the solution x of L Lᵀ x = b, or computes the inverse of L Lᵀ. */
void solve_by_whitener(const double *whitener, size_t n, double *b);
void inverse_from_whitener(const double *whitener, size_t n, double *inverse);

/* Replaces a symmetric matrix by its eigenvectors, one per row, in descending order of eigenvalue. */
void symmetric_eigen(double *matrix, size_t n, double *values);

/* Whether the variance in every direction is above `margin` times that of diag(floors). */
bool exceeds_floors(const double *covariance, size_t n, const double *floors, double margin);

/* Makes the minimum change that gives a covariance at least the variance of diag(floors) in every direction.
 * The result is the maximum-likelihood estimate under that bound.  Returns whether it changed. */
bool floor_covariance(double *covariance, size_t n, const double *floors);

#endif
