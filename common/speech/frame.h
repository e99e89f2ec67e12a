/* The layout of a feature frame. */
#ifndef SPEECH_FRAME_H
#define SPEECH_FRAME_H

#include "table/table.h"

enum {
    FRAMES_PER_SECOND = 100,
    CEPSTRUM_SIZE = 13,
    FEATURE_COUNT = 3 * CEPSTRUM_SIZE,
    /* In memory a constant 1 follows the features, so an affine transform is one matrix and a frame is a
       multiple of the vector width. */
    FRAME_WIDTH = FEATURE_COUNT + 1,
};

#define UTTERANCE_COLUMN "utt"
#define SPEAKER_COLUMN "speaker"
#define BANDWIDTH_COLUMN "bandwidth"
#define RECORDING_COLUMN "recording"
#define START_COLUMN "start"

/* A frame covers 25 ms, so the midpoint between the centers of frames t - 1 and t is 7.5 ms after t starts.
 */
static constexpr double FRAME_BOUNDARY_OFFSET = 0.0075;

/* The cepstra c0 to c12, the deltas d0 to d12, and the delta-deltas dd0 to dd12. */
extern const Column feature_columns[FEATURE_COUNT];

#endif
