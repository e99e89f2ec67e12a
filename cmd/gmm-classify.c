/* Classifies each row independently. */
#include "cli/filter/report.h"
#include "model/file.h"
#include "model/stationary.h"

static const Program program = {
    .name = "gmm-classify",
    .operands = "[FILE...]",
    .purpose = "Append the most probable class of each row, ignoring row order.",
    .options = FILTER_OPTIONS "bare",
    .example = "gmm-classify -m faithful.model faithful.tsv",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *const model = model_require(options->model, input);
    if (model_has_transitions(model))
        model_make_independent(model);
    report_classes(model, input, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
