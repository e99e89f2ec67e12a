/* Describes a model as text, as a Graphviz graph, or as an SVG figure. */
#include "base/output.h"
#include "cli/options.h"
#include "model/file.h"
#include "show/show.h"

#include <unistd.h>

static const Program program = {
    .name = "hmm-show",
    .operands = "[FILE...]",
    .purpose = "Describe a model as text, as a graph, or as a figure with its data.",
    .options = "model dot svg residuals draw keep keep-going" TABLE_OPTIONS,
    .example = "hmm-show --svg -m casino.model rolls > casino.svg",
};

static void show_speech(Model *model, const Options *options, Buffer *out)
{
    SpeechModel *speech = speech_open(model);
    (options->svg ? show_speech_svg : options->dot ? show_speech_dot : show_speech_text)(speech, out);
    speech_close(speech);
}

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    if (!options->svg && (options->table.keep || options->residuals))
        die_usage("--%s requires --svg", options->residuals ? "residuals" : "keep");

    /* The table is optional.  With -m, stdin is read only under --svg, and only if it is not a terminal. */
    const bool reads_input =
        options->files.count || !options->model.count || (options->svg && !isatty(STDIN_FILENO));
    Input *input = reads_input ? input_open(options->files) : nullptr;
    Model *model = input ? model_load(options->model, input, true) : model_read_file(options->model.items[0]);
    if (!model && input_is_exhausted(input))
        die("the input is empty, with no model");
    if (!model)
        die_usage("there is no model to show; give one with -m, or as the input");
    const bool has_table = input && !input_is_exhausted(input);
    if (options->residuals && (!has_table || model->speech.count))
        die_usage("--residuals requires a table, and a model that is not a speech model");
    if (has_table && (!options->svg || model->speech.count))
        notice("the table is not used; %s",
               options->svg ? "a speech model is drawn alone" : "--svg draws it");

    Buffer out = {};
    if (model->speech.count)
        show_speech(model, options, &out);
    else if (options->svg)
        show_svg(model, has_table ? input : nullptr,
                 (FigureOptions){options->draw, &options->table, options->residuals}, &out);
    else
        (options->dot ? show_dot : show_text)(model, &out);
    output_drain(&out);
    free(out.bytes);
    model_free(model);
    if (input)
        input_close(input);
    return program_finish();
}
