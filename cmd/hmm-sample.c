/* Simulates sequences from a model. */
#include "cli/filter/report.h"
#include "model/duration_expansion.h"
#include "model/file.h"

static const Program program = {
    .name = "hmm-sample",
    .operands = "[MODEL]",
    .purpose = "Simulate sequences from a model.",
    .options = "model length sequences template seed",
    .example = "hmm-sample -m casino.model -n 300",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    if (options->model.count + options->files.count > 1)
        die_usage("more than one model is named; give one, and the number of rows with -n");
    Input *const input = input_open(options->files);
    Model *model = model_check_purpose(
        options->model.count ? model_read_file(options->model.items[0]) : model_read(input), false);
    model = model_compile_durations(model, EXPAND_FOR_SUMS);
    report_sample(model, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
