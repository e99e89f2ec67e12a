/* A file that is accepted must give finite samples, and no more than it has bytes. */
#include "harness.h"

#include "speech/frontend/wav.h"

#include <math.h>

void fuzz(StringView bytes)
{
    WavReader reader = wav_open(make_input_file(bytes));
    if (!reader.error) {
        assert(reader.rate >= MIN_SAMPLE_RATE && reader.rate <= MAX_SAMPLE_RATE);
        wav_select_segment(&reader, bytes.length % 2 * 0.001, INFINITY);
        double *samples = allocate(bytes.length, sizeof *samples);
        const size_t count = wav_read_samples(&reader, bytes.length, samples);
        assert(count < bytes.length);
        for (size_t i = 0; i < count; i++)
            assert(isfinite(samples[i]));
    }
    wav_close(&reader);
}
