/* Runs the Viterbi algorithm. */
#include "cli/filter/report.h"
#include "model/duration_expansion.h"
#include "model/file.h"

static const Program program = {
    .name = "hmm-viterbi",
    .operands = "[FILE...]",
    .purpose = "Find the most probable path of states.",
    .options = FILTER_OPTIONS "segments bed coordinates bin-size score nbest lag bare keep",
    .example = "cat rolls | hmm-viterbi -m casino.model",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *const model = model_compile_durations(model_require(options->model, input), EXPAND_FOR_PATHS);
    if (options->nbest != UNSET)
        report_ranked_paths(model, input, options);
    else if (options->score)
        report_scores(&model, 1, MAX_PRODUCT, input, options);
    else
        report_path(model, input, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
