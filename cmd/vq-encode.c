/* Vector quantisation against the means of a model. */
#include "cli/filter/report.h"
#include "model/file.h"

static const Program program = {
    .name = "vq-encode",
    .operands = "[FILE...]",
    .purpose = "Append the state whose mean is nearest to each row, and the distance.",
    .options = FILTER_OPTIONS "mahalanobis bare",
    .example = "kmeans-init -k 64 -p frames.tsv | vq-encode | hmm-bw -k 5 -f code",
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *const model = model_require(options->model, input);
    report_codes(model, input, options);
    model_free(model);
    input_close(input);
    return program_finish();
}
