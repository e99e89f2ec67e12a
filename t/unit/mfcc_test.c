/* The features against wav-mfcc(1)'s definition, worked through with a plain DFT. */
#include "check.h"
#include "math/random.h"
#include "speech/frontend/mfcc.h"
#include "text_file.h"

#include <fcntl.h>

enum { SAMPLES = 9000, BANDS = 23 };

static double convert_to_mel(double hertz)
{
    return 1127 * log(1 + hertz / 700);
}

static double compute_band_weight(int band, double hertz, double rate)
{
    const double low = convert_to_mel(20), width = (convert_to_mel(fmin(rate / 2, 8000)) - low) / (BANDS + 1);
    return fmax(0, 1 - fabs(convert_to_mel(hertz) - (low + (band + 1) * width)) / width);
}

static void compute_reference_cepstra(const double *samples, int rate, double *cepstra)
{
    const int window = rate / 40, size = 1 << (int)ceil(log2(window));
    double frame[2048], bands[BANDS] = {}, mean = 0, window_energy = 0;
    for (int i = 0; i < window; i++)
        mean += samples[i] / window;
    for (int i = 0; i < window; i++) {
        const double hamming = 0.54 - 0.46 * cos(2 * M_PI * i / (window - 1));
        frame[i] = hamming * (samples[i] - mean - 0.97 * (samples[i ? i - 1 : 0] - mean));
        window_energy += hamming * hamming;
    }
    for (int bin = 0; bin <= size / 2; bin++) {
        const double angle = 2 * M_PI * bin / size;
        double real = 0, imaginary = 0;
        for (int i = 0; i < window; i++) {
            real += frame[i] * cos(angle * i);
            imaginary += frame[i] * sin(angle * i);
        }
        const double noise = window_energy * (pow(1 - 0.97 * cos(angle), 2) + pow(0.97 * sin(angle), 2));
        for (int band = 0; band < BANDS; band++)
            bands[band] += compute_band_weight(band, (double)bin * rate / size, rate) *
                           (real * real + imaginary * imaginary + noise);
    }
    for (int order = 0; order < CEPSTRUM_SIZE; order++) {
        cepstra[order] = 0;
        for (int band = 0; band < BANDS; band++)
            cepstra[order] += log(bands[band]) * cos(M_PI * order * (band + 0.5) / BANDS);
        cepstra[order] *= sqrt((order ? 2.0 : 1.0) / BANDS) * (1 + 11 * sin(M_PI * order / 22));
    }
}

/* A rising tone in noise about an offset, and then digital silence. */
static void check_rate(int rate)
{
    static unsigned char bytes[2 * SAMPLES];
    static double samples[SAMPLES];
    Random random = random_new(DEFAULT_SEED, (uint64_t)rate);
    for (size_t i = 0; i < SAMPLES; i++) {
        const double tone = 900 + 8000 * sin((double)(i * i) * 1e-4) + 300 * random_normal(&random);
        samples[i] = i < SAMPLES * 3 / 4 ? round(tone) : 0;
        bytes[2 * i] = (unsigned char)(int)samples[i];
        bytes[2 * i + 1] = (unsigned char)((unsigned)(int)samples[i] >> 8);
    }
    const TextFile file = text_file((StringView){(const char *)bytes, sizeof bytes});
    WavReader reader = {.descriptor = open(file.path, O_RDONLY),
                        .rate = (uint32_t)rate,
                        .channels = 1,
                        .sample_bytes = 2,
                        .remaining_bytes = sizeof bytes};
    Mfcc *mfcc = mfcc_new(reader.rate, MIN(reader.rate / 2, 8000));
    size_t frames = 0;
    while (frames * reader.rate / 100 + reader.rate / 40 <= SAMPLES)
        frames++;
    MfccCursor cursor = {.reader = &reader};
    double *actual = allocate((frames + MFCC_BATCH_SIZE) * CEPSTRUM_SIZE, sizeof *actual),
           expected[CEPSTRUM_SIZE];
    /* Batch sizes vary, to exercise the samples that are carried between batches. */
    while (mfcc_read(mfcc, &cursor, 1 + random_below(&random, MFCC_BATCH_SIZE),
                     actual + cursor.next_frame * CEPSTRUM_SIZE))
        continue;
    CHECK(cursor.next_frame == frames);
    for (size_t frame = (frames - 1) % 7; frame < frames; frame += 7) {
        compute_reference_cepstra(samples + frame * reader.rate / 100, rate, expected);
        for (size_t order = 0; order < CEPSTRUM_SIZE; order++)
            CHECK_NEAR(actual[frame * CEPSTRUM_SIZE + order], expected[order], 1e-8);
    }
    free(actual);
    wav_close(&reader);
    fclose(file.stream);
    mfcc_free(mfcc);
}

/* Away from the ends, the slope of t² is 2t and its slope is 2. */
static void check_deltas(void)
{
    double rows[9][FEATURE_COUNT] = {{}};
    for (int t = 0; t < 9; t++)
        rows[t][5] = t * t;
    mfcc_add_deltas((double *)rows, 9);
    CHECK_NEAR(rows[3][CEPSTRUM_SIZE + 5], 6, 1e-12);
    CHECK_NEAR(rows[4][2 * CEPSTRUM_SIZE + 5], 2, 1e-12);
    CHECK_NEAR(rows[0][CEPSTRUM_SIZE + 5], (1 + 2 * 4) / 10.0, 1e-12);
    CHECK_NEAR(rows[8][CEPSTRUM_SIZE + 5], (64 - 49 + 2 * (64 - 36)) / 10.0, 1e-12);
    CHECK(rows[4][CEPSTRUM_SIZE + 4] == 0);
}

int main(void)
{
    RUN_TEST(check_rate(8000));
    RUN_TEST(check_rate(16000));
    RUN_TEST(check_rate(22050));
    RUN_TEST(check_rate(44100));
    RUN_TEST(check_deltas());
    return 0;
}
