#include "speech/frontend/live_features.h"

#include "base/output.h"
#include "speech/frontend/voice_activity.h"

#include <math.h>

/* In frames. */
enum {
    READ_FRAMES = 4,
    PAUSE_FRAMES = 38,   /* a pause this long ends an utterance */
    LEADING_FRAMES = 14, /* of that pause, which start the next utterance */
    NOISE_FRAMES = 50,   /* retained while there is no speech */
    MAX_UTTERANCE_FRAMES = 3000,
    BUFFER_FRAMES = MAX_UTTERANCE_FRAMES + READ_FRAMES,
    HISTORY_FRAMES = 300,
};

/* Speech starts when the smoothed energy is this far above the noise. */
static constexpr double ONSET_RANGE = 13.0;

typedef struct {
    UtteranceLabels labels; /* of the whole stream */
    double cepstra[BUFFER_FRAMES][CEPSTRUM_SIZE], energies[BUFFER_FRAMES];
    size_t count, first_frame, utterance_count;
    /* The mean of the speech frames so far, in which earlier utterances have a weight of at most
     * HISTORY_FRAMES. */
    double mean[CEPSTRUM_SIZE], mean_weight;
    Scratch rows;
} Endpointer;

static void discard_frames(Endpointer *endpointer, size_t count)
{
    endpointer->count -= count;
    endpointer->first_frame += count;
    memmove(endpointer->cepstra, endpointer->cepstra + count,
            endpointer->count * sizeof *endpointer->cepstra);
}

static void write_utterance(Endpointer *endpointer, size_t frames, double speech_threshold)
{
    endpointer->mean_weight = MIN(endpointer->mean_weight, HISTORY_FRAMES);
    for (size_t frame = 0; frame < frames; frame++) {
        if (endpointer->energies[frame] < speech_threshold)
            continue;
        endpointer->mean_weight++;
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            endpointer->mean[i] +=
                (endpointer->cepstra[frame][i] - endpointer->mean[i]) / endpointer->mean_weight;
    }
    UtteranceLabels labels = endpointer->labels;
    Buffer name = {}, out = {};
    buffer_add(&name, labels.name);
    buffer_printf(&name, "-%zu", ++endpointer->utterance_count);
    labels.name = buffer_view(&name);
    labels.start += (double)endpointer->first_frame / FRAMES_PER_SECOND;
    format_feature_rows(labels,
                        (CepstraBlock){(double *)endpointer->cepstra, endpointer->mean, frames, 0, frames},
                        &endpointer->rows, &out);
    buffer_add(&out, view_of("\n"));
    output_drain(&out);
    output_flush();
    free(name.bytes);
    free(out.bytes);
    discard_frames(endpointer, frames);
}

/* Writes an utterance if the buffered frames end with one. */
static void detect_endpoint(Endpointer *endpointer, bool is_end_of_stream)
{
    const size_t count = endpointer->count;
    for (size_t frame = 0; frame < count; frame++)
        endpointer->energies[frame] = endpointer->cepstra[frame][0];
    smooth_energies(endpointer->energies, count);
    const EnergyLevels levels = measure_energy_levels(endpointer->energies, count);
    if (levels.peak - levels.noise < ONSET_RANGE) {
        discard_frames(endpointer, count - MIN(count, NOISE_FRAMES));
        return;
    }
    size_t pause = 0;
    while (endpointer->energies[count - 1 - pause] < levels.speech_threshold)
        pause++;
    if (pause >= PAUSE_FRAMES || is_end_of_stream)
        write_utterance(endpointer, count - (is_end_of_stream ? 0 : LEADING_FRAMES), levels.speech_threshold);
    else if (count >= MAX_UTTERANCE_FRAMES)
        write_utterance(endpointer,
                        count / 2 + find_quietest_frame(endpointer->energies + count / 2, count / 2),
                        levels.speech_threshold);
}

static void read_stream(Endpointer *endpointer, Mfcc *mfcc, WavReader *reader)
{
    MfccCursor cursor = {.reader = reader};
    for (size_t count = 1; count;) {
        count = mfcc_read(mfcc, &cursor, READ_FRAMES, endpointer->cepstra[endpointer->count]);
        endpointer->count += count;
        if (endpointer->count)
            detect_endpoint(endpointer, !count);
    }
}

void extract_live_features(const AudioList *list, uint32_t bandwidth)
{
    Endpointer *endpointer = allocate(1, sizeof *endpointer);
    Mfcc *mfcc = nullptr;
    for (size_t index = 0; index < list->sources.count; index++) {
        WavReader reader = audio_list_open(list, index, bandwidth, &mfcc);
        const char *path = ((const AudioSource *)list->sources.items)[index].path;
        if (!reader.error) {
            UtteranceLabels labels = audio_list_get_labels(list, index, mfcc->bandwidth);
            labels.recording = labels.recording.bytes ? labels.recording : labels.name;
            endpointer->labels = labels;
            endpointer->count = endpointer->first_frame = endpointer->utterance_count = 0;
            endpointer->mean_weight = 0;
            Buffer header = {};
            if (!index)
                format_feature_header(labels, &header);
            output_drain(&header);
            output_flush();
            free(header.bytes);
            read_stream(endpointer, mfcc, &reader);
        }
        if (reader.error)
            die_at((SourceLocation){path, 0}, "%s", reader.error);
        if (reader.is_truncated)
            warning("%s: it is shorter than its header says; using the samples that are present", path);
        wav_close(&reader);
    }
    mfcc_free(mfcc);
    free(endpointer->rows.bytes);
    free(endpointer);
}
