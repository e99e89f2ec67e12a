/* Runs the forward algorithm: likelihoods, filtered probabilities or forecasts. */
#include "cli/filter/report.h"
#include "model/duration_expansion.h"
#include "model/file.h"

static const Program program = {
    .name = "hmm-forward",
    .operands = "[FILE...]",
    .purpose = "Compute the likelihood of each sequence, or of each row, under a model.",
    .options = FILTER_OPTIONS "rows checkpoint residuals ahead template bare keep",
    .example = "hmm-forward -m casino.model rolls",
    .several_models = true,
};

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    const size_t count = MAX(options->model.count, 1);
    if (count > 1 && (options->rows || options->ahead != UNSET))
        die_usage("--rows and --ahead take one model; give -m once");
    if (options->residuals && !options->rows)
        die_usage("--residuals requires --rows");
    if (options->checkpoint && !options->rows)
        die_usage("--checkpoint requires --rows");
    Input *const input = input_open(options->files);
    Model **const models = allocate(count, sizeof(Model *));
    /* The first model is loaded last, because model_require() also skips a model in the input stream. */
    for (size_t i = 1; i < count; i++)
        models[i] = model_check_purpose(model_read_file(options->model.items[i]), false);
    models[0] = model_require(options->model, input);
    for (size_t i = 0; i < count; i++)
        models[i] = model_compile_durations(models[i], EXPAND_FOR_SUMS);
    int status = 0;
    const bool is_resumable =
        options->rows && !options->residuals && (options->checkpoint || options->table.interleaved);
    if (is_resumable)
        status = report_resumed(models[0], input, options);
    else if (options->rows)
        report_filtered(models[0], input, options);
    else if (options->ahead != UNSET)
        report_forecasts(models[0], input, options);
    else
        report_scores(models, count, SUM_PRODUCT, input, options);
    for (size_t i = 0; i < count; i++)
        model_free(models[i]);
    free(models);
    input_close(input);
    return is_resumable ? status : program_finish();
}
