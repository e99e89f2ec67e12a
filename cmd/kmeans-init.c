/* Finds k-means clusters, as a codebook or a start for EM. */
#include "cli/trainer/fit.h"

static const Program program = {
    .name = "kmeans-init",
    .operands = "[FILE...]",
    .purpose = "Find k-means clusters, as a codebook or as a start for gmm-em and hmm-bw.",
    .options = TRAINER_OPTIONS STEP_OPTIONS "states covariance var-floor restarts",
    .example = "kmeans-init -k 2 -p points.tsv | gmm-em",
};

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    Training training = training_open(options, (TrainerTraits){.numbers_only = true});
    return training_finish(&training, fit_by_kmeans(&training));
}
