#include "cli/speech/inputs.h"

#include "model/file.h"
#include "speech/normalization.h"
#include "speech/transcripts.h"

SpeechInputs speech_inputs_open(const Options *options, bool may_create)
{
    Input *stream = input_open(options->files);
    Model *model = model_load(options->model, stream, true);
    if (!model && !may_create)
        die_usage("no model; give one with -m, or pipe it from phone-train -p");
    if (!model && !options->lexicon)
        die_usage(
            "no model and no lexicon; start with --lexicon, or give a model with -m or through the pipe");
    SpeechModel *speech = model ? speech_open(model) : speech_new(options->lexicon);
    if (model && options->lexicon)
        speech_replace_lexicon(speech, options->lexicon);
    return (SpeechInputs){.stream = stream, .speech = speech, .is_untrained = !model};
}

void speech_inputs_open_features(SpeechInputs *inputs, const Options *options)
{
    const bool after_model = !inputs->is_untrained && !options->model.count;
    inputs->corpus =
        corpus_open(inputs->stream, (CorpusConfig){options->table.delimiter, after_model, options->pass});
}

SpeechInputs speech_inputs_read_transcribed(const Options *options, bool may_create)
{
    if (!options->text)
        die_usage("no transcripts; name a table with columns utt and text in --text");
    SpeechInputs inputs = speech_inputs_open(options, may_create);
    speech_inputs_open_features(&inputs, options);
    corpus_read_all(inputs.corpus);
    const uint64_t rows = store_row_count(inputs.corpus->store);
    if (options->min_rows != UNSET && rows < (uint64_t)options->min_rows)
        die("%llu frames are fewer than --min-rows %ld", (unsigned long long)rows, options->min_rows);
    corpus_normalize(inputs.corpus, inputs.speech, false);
    corpus_read_transcripts(inputs.corpus, options->text, inputs.speech->lexicon);
    return inputs;
}

void speech_inputs_close(SpeechInputs *inputs)
{
    corpus_free(inputs->corpus);
    speech_free(inputs->speech);
    input_close(inputs->stream);
}
