/* Parses and formats the speech records of a model file; see hmm-speech(5). */
#ifndef SPEECH_MODEL_SPEECH_RECORDS_H
#define SPEECH_MODEL_SPEECH_RECORDS_H

#include "speech/model/speech_model.h"

/* Parses Model.speech into a SpeechModel whose phones and lexicon are empty. */
void speech_read_records(SpeechModel *speech);

/* Replaces Model.speech. */
void speech_write_records(SpeechModel *speech);

#endif
