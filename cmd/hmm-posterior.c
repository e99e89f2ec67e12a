/* Runs the forward-backward algorithm. */
#include "cli/filter/report.h"
#include "model/duration_expansion.h"
#include "model/file.h"

static const Program program = {
    .name = "hmm-posterior",
    .operands = "[FILE...]",
    .purpose = "Append each row's state probabilities, given its whole sequence.",
    .options = FILTER_OPTIONS "trellis residuals samples seed bare",
    .example = "hmm-posterior -m casino.model rolls",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *model = model_require(options->model, input);
    if (options->trellis && !model_has_transitions(model))
        model_set_topology(model, TOPOLOGY_FULL);
    if (!options
             ->trellis) /* --trellis has columns for states, so the smoother expands and folds them itself */
        model = model_compile_durations(model, EXPAND_FOR_SUMS);
    report_smoothed(model, input, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
