/* The statistics for tree growth: the moments of each state of each triphone in the corpus. */
#ifndef SPEECH_TRAIN_TRIPHONE_STATISTICS_H
#define SPEECH_TRAIN_TRIPHONE_STATISTICS_H

#include "speech/corpus.h"
#include "speech/model/moments.h"

typedef struct {
    Triphone triphone;
    double visits;
    Moments states[PHONE_STATES];
} TriphoneMoments;

/* The caller frees `items`. */
typedef struct {
    TriphoneMoments *items;
    size_t count;
    Moments all;
    double floors[FEATURE_COUNT];
} TriphoneStatistics;

/* Accumulates from a new Viterbi alignment of the corpus. */
TriphoneStatistics accumulate_triphone_statistics(const SpeechModel *speech, Corpus *corpus, double beam);

#endif
