/* Batch feature extraction: converts recordings to a feature table. */
#ifndef SPEECH_FRONTEND_FEATURE_TABLE_H
#define SPEECH_FRONTEND_FEATURE_TABLE_H

#include "speech/frontend/audio_list.h"

/* Output starts only after all recordings are read, so a failed run writes nothing.  `bandwidth` is 0 for
 * the default. */
void extract_features(const AudioList *list, uint32_t bandwidth);

#endif
