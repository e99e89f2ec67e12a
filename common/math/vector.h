/* General vector kernels.  A `pitch` is the distance between the rows of a matrix, in doubles. */
#ifndef MATH_VECTOR_H
#define MATH_VECTOR_H

#include "base/cpu.h"

#include <stddef.h>

/* Σ w, Σ w × value, Σ w d, Σ w d² and Σ w × second feature, where d is the first feature less a center. */
typedef struct {
    double weight, value, deviation, square, second_feature;
} WeightedSums;

typedef struct {
    size_t lanes;

    /* to[column][row] = from[row][column] */
    void (*transpose)(double *to, size_t to_pitch, const double *from, size_t from_pitch, size_t rows,
                      size_t columns);
    /* Copies rows to a wider pitch, a multiple of `lanes`.  The padding is unspecified. */
    void (*pad_rows)(double *to, size_t pitch, const double *from, size_t width, size_t rows);
    void (*add)(double *to, const double *from, size_t count);
    double (*sum)(const double *values, size_t count);
    double (*dot)(const double *a, const double *b, size_t count); /* a multiple of MAX_LANES */

    /* product[i][j] += Σ over rows of left[row][i] right[row][j], for i < height and j < width.  The
     * width is a multiple of `lanes`, and is the pitch of all three. */
    void (*add_outer_products)(double *product, const double *left, const double *right, size_t rows,
                               size_t height, size_t width);

    /* The same with one array on both sides, for j <= i.  Entries above the diagonal are unspecified. */
    void (*add_lower_products)(double *product, const double *values, size_t rows, size_t height,
                               size_t width);

    /* The remaining kernels take counts and pitches that are multiples of `lanes`. */
    void (*multiply)(double *values, const double *factors, size_t count);
    void (*shift)(double *values, double offset, size_t count);
    void (*add_multiple)(double *to, double factor, const double *from, size_t count);
    /* Whether every value is strictly between the bounds; NaN is not. */
    bool (*is_within)(const double *values, size_t count, double low, double high);
    void (*exp)(const double *values, double *results, size_t count); /* of values clamped to ±650 */
    bool (*has_nan)(const double *values, size_t count);
    void (*log)(double *values, size_t count);
    WeightedSums (*sum_moments)(const double *weights, const double *values, const double *first_features,
                                double center, const double *second_features, size_t count);

    /* For each of `count` columns of `terms` logs: stores their log-sum-exp in `totals`, and replaces each by
     * its proportion of the sum.  A column that is all -inf gets proportions of 0. */
    void (*softmax)(double *logs, size_t terms, size_t pitch, size_t count, double *totals);

    /* For each of `pitch` columns: its largest term, and the first index that has it. */
    void (*largest)(const double *values, size_t terms, size_t pitch, double *maxima, double *indexes);
} VectorKernels;

SIMD_DECLARE(VectorKernels, vector_kernels);

#endif
