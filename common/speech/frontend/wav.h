/* A streaming reader of WAV and RF64 files (EBU Tech 3306). */
#ifndef SPEECH_FRONTEND_WAV_H
#define SPEECH_FRONTEND_WAV_H

#include "base/memory.h"

#include <stdint.h>

enum { MIN_SAMPLE_RATE = 1000, MAX_SAMPLE_RATE = 768000 };

typedef struct {
    int descriptor;
    bool is_seekable;
    uint32_t rate;
    size_t channels, sample_bytes;
    bool is_float;
    uint64_t remaining_bytes; /* of the data chunk */
    bool has_known_length;    /* if false, the samples continue to the end of the file */
    bool is_truncated;        /* the file ended before its declared length */
    const char *error;        /* null, or the first error, with its remedy */
    Scratch bytes;
} WavReader;

/* Reads the header of `path`, where "-" is stdin.  Check `error`, and call wav_close() in either case. */
WavReader wav_open(const char *path);
void wav_close(WavReader *reader);

/* Restricts the reader to the segment from `start` to `end` seconds.  `end` may be infinite. */
void wav_select_segment(WavReader *reader, double start, double end);

/* Reads `count` samples, or fewer at the end of the data, and returns their number.  Each sample is the
 * mean of the channels, scaled to the 16-bit range, and is finite. */
size_t wav_read_samples(WavReader *reader, size_t count, double *samples);

#endif
