/* Computes standard errors and confidence intervals for a fitted model. */
#include "cli/trainer/interval_table.h"
#include "model/file.h"

static const Program program = {
    .name = "hmm-confint",
    .operands = "[FILE...]",
    .purpose = "Write the standard error and a confidence interval of each parameter of a fitted model.",
    .options = "model" TABLE_OPTIONS "level bootstrap seed labels weights fix var-floor",
    .example = "hmm-bw -k 2 -p rolls | hmm-confint",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *const model = model_require(options->model, input);
    report_intervals(model, input, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
