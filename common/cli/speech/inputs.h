/* Opens the model, the feature table and the transcripts that the options of a phone-* program name. */
#ifndef CLI_SPEECH_INPUTS_H
#define CLI_SPEECH_INPUTS_H

#include "cli/options.h"
#include "speech/corpus.h"

typedef struct {
    Input *stream;
    SpeechModel *speech;
    Corpus *corpus;
    bool is_untrained; /* the model was created from --lexicon */
} SpeechInputs;

static inline double get_option_or(double option, double default_value)
{
    return isnan(option) ? default_value : option;
}

/* Loads the model.  If there is none and `may_create` is set, creates one from --lexicon. */
SpeechInputs speech_inputs_open(const Options *options, bool may_create);
void speech_inputs_open_features(SpeechInputs *inputs, const Options *options);
/* Calls the two functions above, then reads and normalizes the features, and reads --text. */
SpeechInputs speech_inputs_read_transcribed(const Options *options, bool may_create);
void speech_inputs_close(SpeechInputs *inputs);

#endif
