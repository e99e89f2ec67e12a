/* The vector kernels of the speech programs. */
#ifndef SPEECH_KERNELS_H
#define SPEECH_KERNELS_H

#include "base/cpu.h"
#include "speech/frontend/mfcc.h"

/* A strided matrix: entry (i, k) is data[i * row_step + k * column_step]. */
typedef struct {
    const double *data;
    size_t rows, columns;
    size_t row_step, column_step;
} MatrixView;

enum { SCORE_BLOCK_FRAMES = 16 };

/* The weighted log density at x is log_peak - Σ (x[i] scales[i] + shifts[i])². */
typedef struct {
    double log_peak;
    float scales[FEATURE_COUNT], shifts[FEATURE_COUNT];
} FloatGaussian;

typedef struct {
    /* Computes cepstra[count][CEPSTRUM_SIZE] of the frames that start at `windows`.  `windows` is padded to a
     * multiple of MAX_LANES, and each window has MAX_LANES readable samples past its end.  `spectrum` is an
     * aligned workspace of 2 * half + MAX_LANES vectors of MAX_LANES. */
    void (*compute_cepstra)(const Mfcc *mfcc, const double *const *windows, size_t count, double *spectrum,
                            double *cepstra);

    /* product = left × right, or with `add`, product += left × right.  The rows of `right` and of the
     * product are `width` long, a multiple of FRAME. */
    void (*multiply)(double *product, MatrixView left, const double *right, size_t width, bool add);

    /* Transposes `count` frames minus `origin` into columns[FRAME_WIDTH][SCORE_BLOCK_FRAMES], repeating the
     * last frame as padding. */
    void (*transpose_frames)(const double *frames, size_t count, const double *origin, float *columns);
    /* Computes terms[count][SCORE_BLOCK_FRAMES], the log density of each Gaussian at the aligned `columns`.
     */
    void (*score)(const FloatGaussian *gaussians, size_t count, const float *columns, double *terms);
} SpeechKernels;

SIMD_DECLARE(SpeechKernels, speech_kernels);

static inline MatrixView matrix_view_of(const double *data, size_t rows, size_t columns)
{
    return (MatrixView){data, rows, columns, columns, 1};
}

/* The transpose of matrix_view_of(at, rows, columns). */
static inline MatrixView matrix_view_transposed(const double *data, size_t rows, size_t columns)
{
    return (MatrixView){data, columns, rows, 1, columns};
}

#endif
