/* The vector kernels of speech.  For cepstra each lane holds one frame, so the FFT needs no shuffles. */
#include "speech/kernels.h"

#include "base/simd.h"
#include "math/vector.h"

typedef struct {
    Vec real, imaginary;
} Complex;

KERNEL Complex rotate(Complex z, double cosine, double sine)
{
    return (Complex){vfma(z.real, vall(cosine), z.imaginary * -sine),
                     vfma(z.real, vall(sine), z.imaginary * cosine)};
}

/* Loads one frame per lane, then removes its mean and applies pre-emphasis, the Hamming window and zero
 * padding. */
KERNEL void load_frames(const Mfcc *mfcc, const double *const *windows, Vec *samples)
{
    const size_t window = mfcc->window;
    for (size_t i = 0; i < window; i += LANES) {
        Vec square[LANES];
        vload_columns(square, windows, i);
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            samples[i + lane] = square[lane];
    }
    Vec sum = vall(0);
    for (size_t i = 0; i < window; i++)
        sum += samples[i];
    const Vec offset = sum * ((1 - PREEMPHASIS) / (double)window);
    Vec previous = samples[0];
    for (size_t i = 0; i < window; i++) {
        const Vec sample = samples[i];
        samples[i] = vfma(previous, vall(-PREEMPHASIS), sample - offset) * mfcc->hamming[i];
        previous = sample;
    }
    memset(samples + window, 0, (2 * mfcc->half - window) * sizeof *samples);
}

/* Decimation in frequency, which leaves the spectrum in bit-reversed order. */
KERNEL void compute_fft(const Mfcc *mfcc, Complex *z)
{
    const size_t count = mfcc->half;
    for (size_t span = count / 2, step = 2; span; span /= 2, step *= 2)
        for (size_t k = 0; k < span; k++) {
            const double cosine = mfcc->cosines[k * step], sine = mfcc->sines[k * step];
            for (Complex *low = z + k; low < z + count; low += 2 * span) {
                const Complex a = low[0], b = low[span];
                low[0] = (Complex){a.real + b.real, a.imaginary + b.imaginary};
                low[span] = rotate((Complex){a.real - b.real, a.imaginary - b.imaginary}, cosine, sine);
            }
        }
}

/* The power in a bin of the real signal whose even and odd samples were transformed as one complex one. */
KERNEL Vec compute_bin_power(const Mfcc *mfcc, const Complex *z, size_t bin)
{
    const Complex a = z[mfcc->reversed[bin]], b = z[mfcc->reversed[mfcc->half - bin]];
    const Complex odd =
        rotate((Complex){a.imaginary + b.imaginary, b.real - a.real}, mfcc->cosines[bin], mfcc->sines[bin]);
    const Vec real = a.real + b.real + odd.real, imaginary = a.imaginary - b.imaginary + odd.imaginary;
    return vfma(real, real, imaginary * imaginary) * 0.25;
}

KERNEL void compute_log_bands(const Mfcc *mfcc, const Complex *z, Vec bands[MEL_BAND_COUNT])
{
    Vec rising = vall(0);
    for (size_t edge = 0; edge <= MEL_BAND_COUNT; edge++) {
        Vec band_power = vall(0), next = vall(0);
        for (size_t bin = mfcc->edges[edge]; bin < mfcc->edges[edge + 1]; bin++) {
            const Vec power = compute_bin_power(mfcc, z, bin);
            band_power += power;
            next = vfma(power, vall(mfcc->upper_weights[bin]), next);
        }
        if (edge)
            bands[edge - 1] = rising + (band_power - next) + mfcc->floors[edge - 1];
        rising = next;
    }
    SIMD_NAME(vector_kernels).log((double *)bands, (size_t)MEL_BAND_COUNT * LANES);
}

static void compute_cepstra(const Mfcc *mfcc, const double *const *windows, size_t count, double *spectrum,
                            double *out)
{
    for (size_t first = 0; first < count; first += LANES) {
        Vec bands[MEL_BAND_COUNT];
        load_frames(mfcc, windows + first, (Vec *)spectrum);
        compute_fft(mfcc, (Complex *)spectrum);
        compute_log_bands(mfcc, (const Complex *)spectrum, bands);
        for (size_t order = 0; order < CEPSTRUM_SIZE; order++) {
            Vec sum = vall(0);
            for (size_t band = 0; band < MEL_BAND_COUNT; band++)
                sum = vfma(bands[band], vall(mfcc->dct[order][band]), sum);
            for (size_t lane = 0; lane < MIN(LANES, count - first); lane++)
                out[(first + lane) * CEPSTRUM_SIZE + order] = sum[lane];
        }
    }
}

/* A block of the product stays in registers.  FRAME_WIDTH is a multiple of the block width at every vector
 * level. */
enum { BLOCK_VECTORS = 5, BLOCK_ROWS = LANES == 8 ? 4 : 2 };

KERNEL void multiply_rows(double *product, MatrixView left, const double *right, size_t width, bool add,
                          int rows)
{
    Vec sums[BLOCK_ROWS][BLOCK_VECTORS];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        UNROLLED
        for (int i = 0; i < BLOCK_VECTORS; i++)
            sums[row][i] = add ? vload(product + row * width + i * LANES) : vall(0);
    }
    for (size_t k = 0; k < left.columns; k++) {
        UNROLLED
        for (int row = 0; row < rows; row++) {
            const Vec factor = vall(left.data[row * left.row_step + k * left.column_step]);
            UNROLLED
            for (int i = 0; i < BLOCK_VECTORS; i++)
                sums[row][i] = vfma(factor, vload(right + k * width + i * LANES), sums[row][i]);
        }
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        UNROLLED
        for (int i = 0; i < BLOCK_VECTORS; i++)
            vstore(product + row * width + i * LANES, sums[row][i]);
    }
}

static void multiply_matrices(double *product, MatrixView left, const double *right, size_t width, bool add)
{
    for (size_t column = 0; column < width; column += (size_t)BLOCK_VECTORS * LANES) {
        MatrixView rest = left;
        for (size_t row = 0; row < left.rows;) {
            rest.data = left.data + row * left.row_step;
            double *const block = product + row * width + column;
            if (row + BLOCK_ROWS <= left.rows) {
                multiply_rows(block, rest, right + column, width, add, BLOCK_ROWS);
                row += BLOCK_ROWS;
            } else {
                multiply_rows(block, rest, right + column, width, add, 1);
                row++;
            }
        }
    }
}

static void transpose_frames(const double *frames, size_t count, const double *origin, float *columns)
{
    for (size_t first = 0; first < SCORE_BLOCK_FRAMES; first += LANES)
        for (size_t column = 0; column < FRAME_WIDTH; column += LANES) {
            Vec square[LANES];
            UNROLLED
            for (size_t lane = 0; lane < LANES; lane++)
                square[lane] = vload(frames + MIN(first + lane, count - 1) * FRAME_WIDTH + column) -
                               vload(origin + column);
            vtranspose(square);
            UNROLLED
            for (size_t lane = 0; lane < LANES; lane++) {
                const HalfFloats narrowed = __builtin_convertvector(square[lane], HalfFloats);
                memcpy(columns + (column + lane) * SCORE_BLOCK_FRAMES + first, &narrowed, sizeof narrowed);
            }
        }
}

/* Independent sums hide the latency of the additions: one per Gaussian of a block, or three partial sums for
 * a single Gaussian. */
enum {
    COLUMN_VECTORS = SCORE_BLOCK_FRAMES / (2 * LANES),
    GAUSSIAN_BLOCK_SIZE = LANES == 2 ? 2 : 4,
    PARTIAL_SUM_COUNT = 3
};

KERNEL void score_block(const FloatGaussian *gaussians, size_t count, size_t parts, const Floats *columns,
                        double *terms)
{
    Floats sums[GAUSSIAN_BLOCK_SIZE + PARTIAL_SUM_COUNT][COLUMN_VECTORS] = {{{}}};
    for (size_t first = 0; first < FEATURE_COUNT; first += parts) {
        UNROLLED
        for (size_t sum_index = 0; sum_index < count * parts; sum_index++) {
            const FloatGaussian *gaussian = &gaussians[sum_index / parts];
            const size_t i = first + sum_index % parts;
            UNROLLED
            for (size_t v = 0; v < COLUMN_VECTORS; v++) {
                const Floats z = fvfma(columns[i * COLUMN_VECTORS + v], fvall(gaussian->scales[i]),
                                       fvall(gaussian->shifts[i]));
                sums[sum_index][v] = fvfma(z, z, sums[sum_index][v]);
            }
        }
    }
    UNROLLED
    for (size_t g = 0; g < count; g++) {
        UNROLLED
        for (size_t v = 0; v < COLUMN_VECTORS; v++) {
            const Floats sum = parts == PARTIAL_SUM_COUNT ? sums[0][v] + sums[1][v] + sums[2][v] : sums[g][v];
            HalfFloats halves[2];
            memcpy(halves, &sum, sizeof sum);
            double *const to = terms + g * SCORE_BLOCK_FRAMES + v * 2 * LANES;
            vstore(to, gaussians[g].log_peak - __builtin_convertvector(halves[0], Vec));
            vstore(to + LANES, gaussians[g].log_peak - __builtin_convertvector(halves[1], Vec));
        }
    }
}

static void score_gaussians(const FloatGaussian *gaussians, size_t count, const float *columns, double *terms)
{
    size_t g = 0;
    for (; g + GAUSSIAN_BLOCK_SIZE <= count; g += GAUSSIAN_BLOCK_SIZE)
        score_block(gaussians + g, GAUSSIAN_BLOCK_SIZE, 1, (const Floats *)columns,
                    terms + g * SCORE_BLOCK_FRAMES);
    for (; g < count; g++)
        score_block(gaussians + g, 1, PARTIAL_SUM_COUNT, (const Floats *)columns,
                    terms + g * SCORE_BLOCK_FRAMES);
}

const SpeechKernels SIMD_NAME(speech_kernels) = {compute_cepstra, multiply_matrices, transpose_frames,
                                                 score_gaussians};
