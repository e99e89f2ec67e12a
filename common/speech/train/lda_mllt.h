/* Estimates the projection: linear discriminant analysis (LDA) of spliced frames with the states as classes,
 * followed by a maximum-likelihood linear transform (MLLT, Gales 1999) for diagonal covariances. */
#ifndef SPEECH_TRAIN_LDA_MLLT_H
#define SPEECH_TRAIN_LDA_MLLT_H

#include "speech/corpus.h"

/* Estimates speech->projection from the current alignments.  The Gaussians must then be re-estimated. Returns
 * false and changes nothing if there are too few frames. */
bool learn_projection(SpeechModel *speech, Corpus *corpus);

#endif
