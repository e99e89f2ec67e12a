/* Accumulates sufficient statistics from alignments.  A state lasts only a few frames but emissions process
 * whole tiles, so frames are buffered per state until a tile is full. */
#ifndef SPEECH_TRAIN_ACCUMULATOR_H
#define SPEECH_TRAIN_ACCUMULATOR_H

#include "model/statistics.h"
#include "speech/decode/aligner.h"

/* Per-thread workspace. */
typedef struct FrameAccumulator FrameAccumulator;

FrameAccumulator *accumulator_new(const Model *model);
void accumulator_free(FrameAccumulator *accumulator);

void accumulator_add(FrameAccumulator *accumulator, const Alignment *alignment, Frames frames);

/* Processes the buffered frames and returns the statistics, which the caller may clear. */
Statistics *accumulator_flush(FrameAccumulator *accumulator);

#endif
