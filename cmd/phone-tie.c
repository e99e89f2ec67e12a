#include "cli/speech/commands.h"

static const Program program = {
    .name = "phone-tie",
    .operands = "[FILE...]",
    .purpose = "make triphones, and tie their states by decision trees",
    .options = FEATURE_OPTIONS "text questions leaves min-count pass min-rows",
    .example = "phone-tie -p -m mono.model --text train.tsv frames.tsv | phone-train --text train.tsv -M 8",
};

int main(int argc, char **argv)
{
    run_phone_tie(program_start(&program, argc, argv));
    return program_finish();
}
