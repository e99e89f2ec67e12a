/* Fits a mixture by EM. */
#include "cli/trainer/fit.h"

static const Program program = {
    .name = "gmm-em",
    .operands = "[FILE...]",
    .purpose = "Fit a mixture by EM, from -k components or a starting model.",
    .options = TRAINER_OPTIONS "prior-weight" STEP_OPTIONS UPDATE_OPTIONS EMISSION_OPTIONS
                               "states restarts folds labels unlabeled-weight stats",
    .example = "gmm-em -k 1:8 points.tsv > points.model",
};

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    Training training = training_open(options, (TrainerTraits){.numbers_only = true});
    return training_finish(&training, fit_by_em(&training));
}
