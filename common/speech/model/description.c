/* Formats the sizes, phones and decision trees of a speech model as text. */
#include "speech/model/description.h"

#include "emission/gaussian.h"

static size_t count_state_gaussians(const Model *model, State state)
{
    return gaussian_count_components(model_get_gaussian(model), model->pdf_ids[state]);
}

void speech_describe_question(const SpeechModel *speech, Question question, Buffer *out)
{
    buffer_printf(out, "%s %s?", context_field_names[question.field],
                  forest_get_class_name(&speech->forest, question).bytes);
}

static void describe_node(const SpeechModel *speech, uint32_t index, int indent, Buffer *out)
{
    const TreeNode *node = &speech->forest.nodes[index];
    const Model *model = speech->model;
    if (node->is_leaf) {
        const size_t gaussians = count_state_gaussians(model, node->state);
        buffer_printf(out, "%s (%zu Gaussian%s, %.0f ms)\n",
                      symbol_table_name(model->names, (Symbol)node->state).bytes, gaussians,
                      gaussians == 1 ? "" : "s", 1000.0 / FRAMES_PER_SECOND / model->stop[node->state]);
        return;
    }
    speech_describe_question(speech, node->question, out);
    buffer_printf(out, "\n%*syes: ", indent, "");
    describe_node(speech, node->yes, indent + 2, out);
    buffer_printf(out, "%*sno: ", indent, "");
    describe_node(speech, node->no, indent + 2, out);
}

static void describe_sizes(const SpeechModel *speech, Buffer *out)
{
    buffer_printf(out, "Speech model: %zu phones with silence, %zu %s states, %zu Gaussians\n",
                  symbol_table_count(speech->phones), speech->model->states,
                  speech_is_tied(speech) ? "tied" : "monophone", speech_count_gaussians(speech));
    buffer_printf(out, "Lexicon: %zu words, %zu pronunciations\n", symbol_table_count(speech->lexicon->words),
                  symbol_table_count(speech->lexicon->entries));
    if (speech->projection.offset_count)
        buffer_printf(out, "Features: a learned transform of %zu frames", speech->projection.offset_count);
    else
        buffer_printf(out, "Features: as given");
    buffer_printf(out, "%s\n", speech->is_adaptive ? ", adapted to each speaker" : "");
}

void speech_describe(const SpeechModel *speech, Buffer *out)
{
    const Forest *forest = &speech->forest;
    const Symbol phones = (Symbol)symbol_table_count(speech->phones);
    describe_sizes(speech, out);
    buffer_printf(out, "\nPhones, with the number of states at each of their three positions:\n");
    for (Symbol phone = 0; phone < phones; phone++) {
        buffer_printf(out, "  %-6s", symbol_table_name(speech->phones, phone).bytes);
        for (int position = 0; position < PHONE_STATES; position++)
            buffer_printf(out, " %3zu", forest_count_leaves(forest, forest->roots[phone][position]));
        buffer_printf(out, "\n");
    }
    buffer_printf(out, "\nTrees, with each state's mean stay:\n");
    for (Symbol phone = 0; phone < phones; phone++)
        for (int position = 0; position < PHONE_STATES; position++) {
            buffer_printf(out, "  %s %d: ", symbol_table_name(speech->phones, phone).bytes, position + 1);
            describe_node(speech, forest->roots[phone][position], 4, out);
        }
}
