/* Vector kernels of Gaussian emissions.  `columns` is [width][pitch], as in a tile, and `count` rows are
 * a multiple of TILE_STEP. */
#ifndef EMISSION_GAUSSIAN_KERNELS_H
#define EMISSION_GAUSSIAN_KERNELS_H

#include "base/cpu.h"
#include "emission/gaussian.h"

/* The precomputed values that score one component.  Arrays have MAX_LANES readable doubles after them. */
typedef struct {
    double constant;     /* log weight + log density at the mean */
    bool is_near_origin; /* x × scale + shift loses no significant digits */
    const double *mean;
    double *scale;    /* 1 / standard deviation */
    double *shift;    /* -mean × scale */
    double *log_peak; /* each column's term of `constant`, if the columns were independent */
    double *center;   /* of the statistics */
    double
        *whitener; /* inverse Cholesky factor, with WHITENER_BAND rows of zeros after it; null if diagonal */
    double *precision; /* inverse covariance; null if diagonal */
} Density;

enum { WHITENER_BAND = 4, MAX_NARROW_WIDTH = 4 };

/* out[row] = offset + factor × squared distance, plus its previous value if `accumulates`. */
typedef struct {
    double offset, factor;
    bool accumulates;
    double *out;
} DistanceOutput;

/* Weighted rows of values[][pitch]: those that `rows` lists or, if it is null, the first `count`. */
typedef struct {
    const double *values;
    size_t pitch;
    const double *weights;
    const uint32_t *rows;
    size_t count;
} RowList;

typedef struct {
    /* With `has_missing`, a missing cell adds no distance and, for a factor of -½, no log_peak. */
    void (*score_diagonal)(const Density *density, const double *columns, size_t width, size_t pitch,
                           size_t count, bool has_missing, DistanceOutput result);
    /* `work` holds width × TILE_STEP doubles. */
    void (*score_full)(const Density *density, const double *columns, size_t width, size_t pitch,
                       size_t count, double *work, DistanceOutput result);

    /* Counts the rows whose weight is above `min_weight`, and lists them unless there are more than
     * `max_count`. */
    size_t (*select_rows)(const double *weights, size_t count, double min_weight, size_t max_count,
                          uint32_t *rows);

    /* The next three kernels add to sums.first and sums.second.  The first is vectorized over rows, for a
     * width of at most MAX_NARROW_WIDTH. */
    void (*accumulate_narrow)(const double *center, const double *columns, size_t width, size_t pitch,
                              const double *weights, bool matrix, ComponentSums sums);
    /* These two are vectorized over columns. */
    void (*accumulate_diagonal)(const double *center, const RowList *list, size_t width, ComponentSums sums);
    void (*accumulate_full)(const double *center, const RowList *list, size_t width, Scratch *work,
                            ComponentSums sums);

    /* products[i] = the dot product of `vector` with row rows[i] of a width × width matrix. */
    void (*multiply_rows)(const double *matrix, size_t width, const uint32_t *rows, size_t count,
                          const double *vector, double *products);
} GaussianKernels;

SIMD_DECLARE(GaussianKernels, gaussian_kernels);

#endif
