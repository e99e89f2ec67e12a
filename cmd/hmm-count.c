/* Fits a model to rows whose states are known. */
#include "cli/trainer/fit.h"

static const Program program = {
    .name = "hmm-count",
    .operands = "[FILE...]",
    .purpose = "Fit a hidden Markov model, or a classifier, to rows whose states are known.",
    .options = TRAINER_OPTIONS STEP_OPTIONS UPDATE_OPTIONS EMISSION_OPTIONS
    "labels independent mixtures topology start transition-covariates time duration",
    .example = "hmm-count -l true_state rolls > counted.model",
};

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    if (!options->table.labels)
        die_usage("name the column that holds each row's state, as in -l true_state");
    Training training =
        training_open(options, (TrainerTraits){.has_transitions = !options->independent, .labeled = true});
    return training_finish(&training, fit_by_labels(&training));
}
