/* Speaker adaptation by feature-space maximum-likelihood linear regression. */
#ifndef SPEECH_TRAIN_FMLLR_H
#define SPEECH_TRAIN_FMLLR_H

#include "speech/corpus.h"

/* Whether any speaker has enough frames for an unconstrained transform. */
bool can_adapt(const SpeechModel *speech, const Corpus *corpus);
bool should_adapt(const SpeechModel *speech,
                  const Corpus *corpus); /* whether any speaker will get a transform */

/* Estimates the speakers' transforms from the current alignments: first in the model's basis, if it has one,
 * and then without constraint for each speaker with enough frames. */
void adapt_speakers(const SpeechModel *speech, Corpus *corpus);
/* Aligns the utterances with their transcripts, then calls adapt_speakers(). */
void adapt_to_transcripts(const SpeechModel *speech, Corpus *corpus, double beam);

void discard_speaker_transforms(Corpus *corpus);

#endif
