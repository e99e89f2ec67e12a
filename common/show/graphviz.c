/* State graphs and decision trees in the DOT language.  Node identifiers are generated, so a name from the
 * model appears only inside a quoted label. */
#include "show/figure/svg.h"
#include "show/model_summary.h"
#include "show/show.h"
#include "speech/model/description.h"

#include <math.h>

static const char GRAPH_HEADER[] = "digraph model {\n"
                                   "\tgraph [rankdir=LR, fontname=Helvetica, fontsize=10];\n"
                                   "\tnode [fontname=Helvetica, style=filled, penwidth=2];\n"
                                   "\tedge [fontname=Helvetica, fontsize=11, color=\"#555555\"];\n";

/* A null `colour` gives a plain box.  Graphviz interprets backslashes and entities in every label. */
static void append_node(Buffer *out, char prefix, size_t index, ShortString label, const char *colour)
{
    buffer_printf(out, "\t%c%zu [label=\"", prefix, index);
    for (const char *c = label.text; *c; c++)
        if (*c == '&' || *c == '\n')
            buffer_add(out, view_of(*c == '&' ? "&amp;" : "\\n"));
        else
            buffer_printf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    if (colour)
        buffer_printf(out, "\", color=\"%s\", fillcolor=\"%s40\"];\n", colour, colour);
    else
        buffer_add(out, view_of("\", shape=box, style=\"\", penwidth=1];\n"));
}

static void append_edge(Buffer *out, ShortString endpoints, double probability)
{
    buffer_printf(out, "\t%s [label=\"%s\", penwidth=%.1f];\n", endpoints.text,
                  format_probability(probability).text, 0.7 + 1.8 * probability);
}

/* Appends the start or stop node and its edges.  Returns the number of omitted edges. */
static size_t append_terminal(const Model *model, bool is_start, Buffer *out)
{
    const double *probabilities = is_start ? model->start : model->stop;
    size_t most_probable = 0, omitted_count = 0;
    select_top_k(probabilities, model->states, &most_probable, 1);
    buffer_printf(out, "\t%s [shape=plaintext, style=\"\"];\n", is_start ? "start" : "stop");
    for (size_t state = 0; state < model->states; state++)
        if (probabilities[state] < MIN_DRAWN_PROBABILITY && state != most_probable)
            omitted_count += probabilities[state] > 0;
        else
            append_edge(out, format_text(is_start ? "start -> n%zu" : "n%zu -> stop", state + 1),
                        probabilities[state]);
    return omitted_count;
}

void show_dot(const Model *model, Buffer *out)
{
    buffer_add(out, view_of(GRAPH_HEADER));
    double *shares = compute_stationary_distribution(model);
    for (size_t state = 0; state < model->states; state++) {
        const ShortString name = escape_symbol(model->names, state, MAX_NAME_WIDTH);
        append_node(out, 'n', state + 1,
                    isnan(shares[state])
                        ? name
                        : format_text("%s\n%s", name.text, format_percent(shares[state]).text),
                    svg_get_colour((size_t)model->label[state]));
    }
    size_t edge_count, omitted_count = append_terminal(model, true, out);
    Edge *edges = select_drawn_edges(model, &edge_count);
    for (const Edge *edge = edges; edge < edges + edge_count; edge++)
        append_edge(out, format_text("n%zu -> n%zu", edge->from + 1, edge->to + 1), edge->probability);
    omitted_count += model->arcs.count - edge_count + (model->stop ? append_terminal(model, false, out) : 0);
    if (omitted_count)
        buffer_printf(out, "\tlabel=\"not drawn: %s below %g\";\n",
                      format_plural(omitted_count, "arrow").text, MIN_DRAWN_PROBABILITY);
    buffer_add(out, view_of("}\n"));
    free(edges);
    free(shares);
}

static void append_tree(Buffer *out, const SpeechModel *speech, uint32_t index, const char *colour)
{
    const TreeNode *node = &speech->forest.nodes[index];
    if (node->is_leaf) {
        append_node(out, 'n', index, escape_symbol(speech->model->names, node->state, MAX_NAME_WIDTH),
                    colour);
        return;
    }
    Buffer question = {};
    speech_describe_question(speech, node->question, &question);
    append_node(out, 'n', index, escape_name(buffer_view(&question), MAX_NAME_WIDTH), nullptr);
    free(question.bytes);
    buffer_printf(out, "\tn%u -> n%u [label=yes];\n\tn%u -> n%u [label=no, style=dashed];\n", index,
                  node->yes, index, node->no);
    append_tree(out, speech, node->yes, colour);
    append_tree(out, speech, node->no, colour);
}

void show_speech_dot(const SpeechModel *speech, Buffer *out)
{
    buffer_add(out, view_of(GRAPH_HEADER));
    for (size_t phone = 0; phone < symbol_table_count(speech->phones); phone++) {
        append_node(out, 'p', phone, escape_symbol(speech->phones, phone, MAX_NAME_WIDTH), MID_GREY);
        for (size_t position = 0; position < PHONE_STATES; position++) {
            const uint32_t root = speech->forest.roots[phone][position];
            buffer_printf(out, "\tp%zu -> n%u [label=%zu];\n", phone, root, position + 1);
            append_tree(out, speech, root, svg_get_colour(position));
        }
    }
    buffer_add(out, view_of("}\n"));
}
