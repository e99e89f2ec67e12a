/* phone-train and phone-tie: map the options to a training schedule, and write the model. */
#include "cli/speech/commands.h"
#include "cli/speech/inputs.h"
#include "speech/train/recipe.h"

static void write_model(SpeechInputs *inputs, const Options *options)
{
    model_clear_info(inputs->speech->model);
    speech_write(inputs->speech);
    if (options->pass)
        table_write_passthrough(inputs->corpus->table, inputs->corpus->store);
    speech_inputs_close(inputs);
}

void run_phone_train(const Options *options)
{
    SpeechInputs inputs = speech_inputs_read_transcribed(options, true);
    const SpeechTrainingConfig config = {
        .beam = get_option_or(options->beam, ALIGNMENT_BEAM),
        .mixtures = options->mixtures == UNSET ? 0 : (size_t)options->mixtures,
        .final_steps = options->iterations == UNSET ? 1 : (size_t)options->iterations,
        .verbose = options->verbose};
    train_phones(inputs.speech, inputs.corpus, config, inputs.is_untrained);
    write_model(&inputs, options);
}

void run_phone_tie(const Options *options)
{
    SpeechInputs inputs = speech_inputs_read_transcribed(options, false);
    const TyingConfig config = {.beam = get_option_or(options->beam, ALIGNMENT_BEAM),
                                .min_frames = get_option_or(options->min_count, DEFAULT_MIN_COUNT),
                                .leaf_count = options->leaves == UNSET ? 0 : (size_t)options->leaves,
                                .questions_path = options->questions};
    tie_states(inputs.speech, inputs.corpus, config);
    write_model(&inputs, options);
}
