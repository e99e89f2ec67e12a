/* The flat start of a corpus that consists of long recordings. */
#ifndef SPEECH_TRAIN_BOOTSTRAP_H
#define SPEECH_TRAIN_BOOTSTRAP_H

#include "speech/train/trainer.h"

/* Trains a flat model on growing prefixes of the long utterances, whose starts are the only known points of
 * alignment, and then segments them.  Does nothing if there is no long utterance. */
void bootstrap_from_prefixes(SpeechTrainer *trainer, const Moments *all);

#endif
