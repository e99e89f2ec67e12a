/* Properties of a model that several output formats show. */
#include "show/model_summary.h"

ShortString format_model_title(const Model *model)
{
    return format_text("%s: %s, %s",
                       model->transitions.durations   ? "Hidden semi-Markov model"
                       : model_has_transitions(model) ? "Hidden Markov model"
                                                      : "Mixture",
                       format_plural(model->states, "state").text,
                       format_plural(model->column_count, "column").text);
}

Edge *select_drawn_edges(const Model *model, size_t *count)
{
    const Arcs *arcs = &model->arcs;
    Edge *edges = allocate(arcs->count, sizeof *edges);
    *count = 0;
    for (size_t state = 0; arcs->count && state < model->states; state++) {
        size_t best_exit = SIZE_MAX;
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++)
            if (arcs->to[arc] != state &&
                (best_exit == SIZE_MAX || arcs->probability[arc] > arcs->probability[best_exit]))
                best_exit = arc;
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++)
            if (arc == best_exit || arcs->probability[arc] >= MIN_DRAWN_PROBABILITY)
                edges[(*count)++] = (Edge){state, arcs->to[arc], arcs->probability[arc]};
    }
    return edges;
}

size_t select_top_k(const double *values, size_t count, size_t *indexes, size_t k)
{
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0 || (selected == k && values[i] <= values[indexes[k - 1]]))
            continue;
        size_t rank = selected < k ? selected++ : k - 1;
        for (; rank > 0 && values[i] > values[indexes[rank - 1]]; rank--)
            indexes[rank] = indexes[rank - 1];
        indexes[rank] = i;
    }
    return selected;
}

const double *get_symbol_probabilities(const Model *model, size_t column, size_t state)
{
    return emission_get_block(&model->emissions[model->bindings[column].emission], model->pdf_ids[state]);
}
