#include "cli/speech/commands.h"

static const Program program = {
    .name = "phone-align",
    .operands = "[FILE...]",
    .purpose = "find the times of the words and phones of transcripts",
    .options = FEATURE_OPTIONS "text words scores min-score format output-directory",
    .example = "wav-mfcc --corpus train.tsv | phone-align -m digits.model --text train.tsv",
};

int main(int argc, char **argv)
{
    run_phone_align(program_start(&program, argc, argv));
    return program_finish();
}
