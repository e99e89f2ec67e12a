/* Trains a hidden Markov model by Baum-Welch. */
#include "cli/trainer/fit.h"

static const Program program = {
    .name = "hmm-bw",
    .operands = "[FILE...]",
    .purpose = "Train a hidden Markov model by Baum-Welch, from -k states or a starting model.",
    .options = TRAINER_OPTIONS "prior-weight" STEP_OPTIONS UPDATE_OPTIONS EMISSION_OPTIONS
                               "states mixtures topology start transition-covariates time duration restarts "
                               "folds labels unlabeled-weight stats",
    .example = "hmm-bw -k 2 rolls > learned.model",
};

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    Training training = training_open(options, (TrainerTraits){.has_transitions = true});
    return training_finish(&training, fit_by_em(&training));
}
