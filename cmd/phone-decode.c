#include "cli/speech/commands.h"

static const Program program = {
    .name = "phone-decode",
    .operands = "[FILE...]",
    .purpose = "recognise the words of each utterance",
    .options = FEATURE_OPTIONS
    "lm isolated lm-weight word-penalty reference words nbest live format output-directory",
    .example = "wav-mfcc --corpus test.tsv | phone-decode -m digits.model --reference test.tsv",
};

int main(int argc, char **argv)
{
    run_phone_decode(program_start(&program, argc, argv));
    return program_finish();
}
