/* Live feature extraction: splits a stream into utterances at pauses, and writes each as soon as it ends. */
#ifndef SPEECH_FRONTEND_LIVE_FEATURES_H
#define SPEECH_FRONTEND_LIVE_FEATURES_H

#include "speech/frontend/audio_list.h"

/* Each utterance is followed by a blank line.  Memory is constant, and no row depends on later utterances.
 * `bandwidth` is 0 for the default. */
void extract_live_features(const AudioList *list, uint32_t bandwidth);

#endif
