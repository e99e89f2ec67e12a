/* Mel-frequency cepstra, as wav-mfcc(1) defines them. */
#ifndef SPEECH_FRONTEND_MFCC_H
#define SPEECH_FRONTEND_MFCC_H

#include "speech/frame.h"
#include "speech/frontend/wav.h"

enum { MEL_BAND_COUNT = 23, MFCC_BATCH_SIZE = 32, MIN_BANDWIDTH = MIN_SAMPLE_RATE / 2, MAX_BANDWIDTH = 8000 };
static constexpr double PREEMPHASIS = 0.97;

/* Precomputed tables and buffers for one sample rate and bandwidth. */
typedef struct {
    uint32_t rate, bandwidth; /* in Hz; the bandwidth is the upper edge of the last band */
    size_t window;            /* samples in a frame */
    size_t half;              /* half the FFT size */
    double *hamming;          /* [window] */
    double *cosines, *sines;  /* [half], of -π k / half */
    uint32_t *reversed;       /* [half] each index with its bits reversed */
    /* Each bin in [edges[b], edges[b + 1]) adds to band b with its upper weight, and to band b - 1 with the
     * complement. */
    size_t edges[MEL_BAND_COUNT + 2];
    double *upper_weights; /* [half] */
    double floors[MEL_BAND_COUNT];
    double dct[CEPSTRUM_SIZE][MEL_BAND_COUNT];
    /* Subtracting these from the cepstra makes them independent of the sample rate. */
    double rate_offsets[CEPSTRUM_SIZE];
    double *samples, *spectrum;
} Mfcc;

Mfcc *mfcc_new(uint32_t rate, uint32_t bandwidth); /* the bandwidth is at most rate / 2 */
void mfcc_free(Mfcc *mfcc);

/* The position of mfcc_read() in a recording.  Set `reader` and zero the rest. */
typedef struct {
    WavReader *reader;
    size_t next_frame, buffered_samples;
} MfccCursor;

/* Computes the next cepstra[max_frames][CEPSTRUM_SIZE], for max_frames up to MFCC_BATCH_SIZE.  Returns their
 * number, which is 0 at the end.  A nonempty recording shorter than a frame is padded to one frame. */
size_t mfcc_read(Mfcc *mfcc, MfccCursor *cursor, size_t max_frames, double *cepstra);

/* Sets the matrix that converts cepstra, as a row vector, to a narrower bandwidth.  It samples the smooth log
 * spectrum that the cepstra define at the centers of the narrower bands. */
void mfcc_make_band_converter(uint32_t from_bandwidth, uint32_t to_bandwidth,
                              double converter[CEPSTRUM_SIZE][CEPSTRUM_SIZE]);

/* Computes the deltas and delta-deltas of the cepstra in rows[frames][FEATURE_COUNT]. */
void mfcc_add_deltas(double *rows, size_t frames);

#endif
