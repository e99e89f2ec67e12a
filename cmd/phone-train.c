#include "cli/speech/commands.h"

static const Program program = {
    .name = "phone-train",
    .operands = "[FILE...]",
    .purpose = "train phone models on transcribed speech",
    .options = FEATURE_OPTIONS "text mixtures iterations pass min-rows verbose",
    .example = "wav-mfcc --corpus train.tsv | phone-train --lexicon lexicon.tsv --text train.tsv",
};

int main(int argc, char **argv)
{
    run_phone_train(program_start(&program, argc, argv));
    return program_finish();
}
