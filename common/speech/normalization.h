/* Matches the features of a corpus to a model: converts their bandwidth, trims stationary noise, and measures
 * the cepstral means over speech frames.  The table's own mean, which includes silence, is only an offset. */
#ifndef SPEECH_NORMALIZATION_H
#define SPEECH_NORMALIZATION_H

#include "speech/corpus.h"

/* A model of unknown bandwidth adopts the narrowest of the corpus.  Exits if the model's bandwidth is wider
 * than an utterance's.  `is_live` says that the features already lack a running mean over speech, which then
 * serves as a prior. */
void corpus_normalize(Corpus *corpus, SpeechModel *speech, bool is_live);

/* Copies rows[count][FEATURE_COUNT] of an utterance, in the model's bandwidth, to the worker's scratch. */
double *corpus_copy_rows(const Corpus *corpus, const Utterance *utterance, size_t first, size_t count,
                         size_t worker);

/* Returns the smoothed energy of every frame; the caller frees the array. */
double *corpus_compute_energies(const Corpus *corpus, const Utterance *utterance, size_t worker);

#endif
