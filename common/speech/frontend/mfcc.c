#include "speech/frontend/mfcc.h"

#include "speech/kernels.h"

#include <math.h>

enum {
    WINDOWS_PER_SECOND = 40,
    MIN_FREQUENCY = 20,

    LIFTER = 22
};

static double convert_to_mel(double hertz)
{
    return 1127 * log1p(hertz / 700);
}

/* The distance in mels between the centers of adjacent bands. */
static double get_band_spacing(uint32_t bandwidth)
{
    return (convert_to_mel(bandwidth) - convert_to_mel(MIN_FREQUENCY)) / (MEL_BAND_COUNT + 1);
}

static double get_lifter_weight(int order)
{
    return 1 + LIFTER / 2.0 * sin(M_PI * order / LIFTER);
}

/* The orthonormal DCT-II basis function `order` at a band index, which may be fractional. */
static double evaluate_dct_basis(int order, double band)
{
    return sqrt((order ? 2.0 : 1.0) / MEL_BAND_COUNT) * cos(M_PI * order * (band + 0.5) / MEL_BAND_COUNT);
}

/* Rounded per frame, so that times do not drift at rates such as 22,050 Hz. */
static size_t get_frame_start(const Mfcc *mfcc, size_t frame)
{
    return frame * mfcc->rate / FRAMES_PER_SECOND;
}

static void make_fft_tables(Mfcc *mfcc)
{
    const size_t half = mfcc->half;
    mfcc->cosines = allocate(half, sizeof(double));
    mfcc->sines = allocate(half, sizeof(double));
    mfcc->reversed = allocate(half, sizeof(uint32_t));
    for (size_t k = 0; k < half; k++) {
        mfcc->cosines[k] = cos(M_PI * (double)k / (double)half);
        mfcc->sines[k] = -sin(M_PI * (double)k / (double)half);
        mfcc->reversed[k] = (uint32_t)(mfcc->reversed[k / 2] / 2 + k % 2 * half / 2);
    }
}

/* The floor of a band is its response to white noise of one 16-bit quantization step, which keeps the
 * features of digital silence finite. */
static void make_bands(Mfcc *mfcc, double window_energy)
{
    const double lowest = convert_to_mel(MIN_FREQUENCY);
    const double step = get_band_spacing(mfcc->bandwidth);
    double noise[MEL_BAND_COUNT + 2] = {};
    size_t edge = 0;
    mfcc->upper_weights = allocate(mfcc->half, sizeof(double));
    for (size_t bin = 1; bin < mfcc->half; bin++) {
        const double position =
            (convert_to_mel((double)bin * mfcc->rate / (2.0 * (double)mfcc->half)) - lowest) / step;
        while (edge < MEL_BAND_COUNT + 2 && position >= (double)edge)
            mfcc->edges[edge++] = bin;
        if (edge == 0 || edge == MEL_BAND_COUNT + 2)
            continue;
        const double power =
            window_energy * (1 + PREEMPHASIS * PREEMPHASIS - 2 * PREEMPHASIS * mfcc->cosines[bin]);
        mfcc->upper_weights[bin] = position - (double)(edge - 1);
        noise[edge] += mfcc->upper_weights[bin] * power;
        noise[edge - 1] += (1 - mfcc->upper_weights[bin]) * power;
    }
    while (edge < MEL_BAND_COUNT + 2)
        mfcc->edges[edge++] = mfcc->half;
    for (size_t band = 0; band < MEL_BAND_COUNT; band++)
        mfcc->floors[band] = fmax(noise[band + 1], 1e-3);
}

Mfcc *mfcc_new(uint32_t rate, uint32_t bandwidth)
{
    Mfcc *mfcc = allocate(1, sizeof *mfcc);
    *mfcc = (Mfcc){.rate = rate, .bandwidth = bandwidth, .window = rate / WINDOWS_PER_SECOND, .half = 1};
    while (2 * mfcc->half < mfcc->window)
        mfcc->half *= 2;
    double window_energy = 0;
    mfcc->hamming = allocate(mfcc->window, sizeof(double));
    for (size_t i = 0; i < mfcc->window; i++) {
        mfcc->hamming[i] = 0.54 - 0.46 * cos(2 * M_PI * (double)i / (double)(mfcc->window - 1));
        window_energy += mfcc->hamming[i] * mfcc->hamming[i];
    }
    make_fft_tables(mfcc);
    make_bands(mfcc, window_energy);
    /* The floor times the rate is a band's gain for a signal of unit power per Hz. */
    for (int order = 0; order < CEPSTRUM_SIZE; order++)
        for (int band = 0; band < MEL_BAND_COUNT; band++) {
            mfcc->dct[order][band] = get_lifter_weight(order) * evaluate_dct_basis(order, band);
            mfcc->rate_offsets[order] += mfcc->dct[order][band] * log(mfcc->floors[band] * rate);
        }
    mfcc->samples =
        allocate(get_frame_start(mfcc, MFCC_BATCH_SIZE) + mfcc->window + MAX_LANES, sizeof(double));
    mfcc->spectrum = allocate((2 * mfcc->half + MAX_LANES) * MAX_LANES, sizeof(double));
    return mfcc;
}

void mfcc_free(Mfcc *mfcc)
{
    if (!mfcc)
        return;
    free(mfcc->samples);
    free(mfcc->spectrum);
    free(mfcc->hamming);
    free(mfcc->cosines);
    free(mfcc->sines);
    free(mfcc->reversed);
    free(mfcc->upper_weights);
    free(mfcc);
}

size_t mfcc_read(Mfcc *mfcc, MfccCursor *cursor, size_t max_frames, double *cepstra)
{
    const size_t first = cursor->next_frame, origin = get_frame_start(mfcc, first);
    const double *windows[MFCC_BATCH_SIZE + 1];
    for (size_t i = 0; i <= MFCC_BATCH_SIZE; i++)
        windows[i] = mfcc->samples + (get_frame_start(mfcc, first + i) - origin);
    const size_t needed = (size_t)(windows[max_frames - 1] - mfcc->samples) + mfcc->window;
    size_t available = cursor->buffered_samples;
    available += wav_read_samples(cursor->reader, needed - available, mfcc->samples + available);
    memset(mfcc->samples + available, 0, (needed - available) * sizeof(double));
    if (!first && available)
        available = MAX(available, mfcc->window);
    size_t count = max_frames;
    while (count && windows[count - 1] + mfcc->window > mfcc->samples + available)
        count--;
    SIMD_PICK(speech_kernels)->compute_cepstra(mfcc, windows, count, mfcc->spectrum, cepstra);
    cursor->next_frame += count;
    cursor->buffered_samples = available - (size_t)(windows[count] - mfcc->samples);
    memmove(mfcc->samples, windows[count], cursor->buffered_samples * sizeof(double));
    return count;
}

void mfcc_make_band_converter(uint32_t from_bandwidth, uint32_t to_bandwidth,
                              double converter[CEPSTRUM_SIZE][CEPSTRUM_SIZE])
{
    const double ratio = get_band_spacing(to_bandwidth) / get_band_spacing(from_bandwidth);
    for (int from = 0; from < CEPSTRUM_SIZE; from++)
        for (int to = 0; to < CEPSTRUM_SIZE; to++) {
            double sum = 0;
            for (int band = 0; band < MEL_BAND_COUNT; band++)
                sum += evaluate_dct_basis(from, (band + 1) * ratio - 1) * evaluate_dct_basis(to, band);
            converter[from][to] = sum * get_lifter_weight(to) / get_lifter_weight(from);
        }
}

void mfcc_add_deltas(double *rows, size_t frames)
{
    for (double *from = rows; from < rows + 2 * CEPSTRUM_SIZE; from += CEPSTRUM_SIZE)
        for (size_t frame = 0; frame < frames; frame++) {
            const double *back2 = from + (frame - MIN(frame, 2)) * FEATURE_COUNT;
            const double *back1 = from + (frame - MIN(frame, 1)) * FEATURE_COUNT;
            const double *ahead1 = from + MIN(frame + 1, frames - 1) * FEATURE_COUNT;
            const double *ahead2 = from + MIN(frame + 2, frames - 1) * FEATURE_COUNT;
            double *to = from + frame * FEATURE_COUNT + CEPSTRUM_SIZE;
            for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
                to[i] = (ahead1[i] - back1[i]) * 0.1 + (ahead2[i] - back2[i]) * 0.2;
        }
}
