/* The text description of a speech model, for hmm-show. */
#ifndef SPEECH_MODEL_DESCRIPTION_H
#define SPEECH_MODEL_DESCRIPTION_H

#include "speech/model/speech_model.h"

/* Appends the model's sizes, its phones, and each tree with its tied states.  Names are not escaped. */
void speech_describe(const SpeechModel *speech, Buffer *out);

/* Appends the text of a question, such as `left nasal?`. */
void speech_describe_question(const SpeechModel *speech, Question question, Buffer *out);

#endif
