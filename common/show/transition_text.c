/* Plain-text tables for the transitions that depend on covariates, on time or on durations. */
#include "model/covariate_transitions.h"
#include "model/durations.h"
#include "show/model_summary.h"
#include "show/show.h"
#include "show/text_table.h"

static ShortString format_arc(const Model *model, State from, size_t arc)
{
    return format_text("%s -> %s", escape_symbol(model->names, from, MAX_NAME_WIDTH / 3).text,
                       escape_symbol(model->names, model->arcs.to[arc], MAX_NAME_WIDTH / 3).text);
}

static TextTable begin_table(const ShortString *titles, size_t count)
{
    TextTable table = {.column_count = count};
    for (size_t i = 0; i < count; i++)
        text_table_add(&table, titles[i]);
    return table;
}

/* Each arc's slope, and its probability at a low, the mean and a high value of the term. */
static void append_term(const Model *model, size_t term, Buffer *out)
{
    const Arcs *const arcs = &model->arcs;
    const Term *const item = &model->design->transition_terms.items[term];
    const TermScale scale = get_term_scales(model)[term];
    const bool is_level = item->level != NO_SYMBOL;
    const double values[] = {is_level ? 0 : scale.mean - scale.sd, is_level ? 1 : scale.mean,
                             scale.mean + scale.sd};
    const size_t count = is_level ? 2 : 3;
    double *const probabilities = allocate(count * arcs->count, sizeof *probabilities);
    ShortString titles[5] = {escape_name(view_of(item->name), MAX_NAME_WIDTH / 2),
                             format_text("log-odds slope")};
    for (size_t i = 0; i < count; i++) {
        covariate_transitions_evaluate(model, term, values[i], probabilities + i * arcs->count);
        titles[2 + i] =
            format_text("P at %s", is_level ? (i ? "1" : "0") : format_to_scale(values[i], scale.sd).text);
    }
    TextTable table = begin_table(titles, 2 + count);
    for (State from = 0; from < model->states; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++) {
            if (arcs->to[arc] == from)
                continue;
            text_table_add(&table, format_arc(model, from, arc));
            text_table_add(&table, format_significant(get_arc_coefficients(model, arc)[1 + term], 3));
            for (size_t i = 0; i < count; i++)
                text_table_add(&table, format_probability(probabilities[i * arcs->count + arc]));
        }
    text_table_finish(&table, out);
    free(probabilities);
}

static void append_arc_values(const Model *model, ShortString title, Buffer *out)
{
    TextTable table = begin_table((ShortString[]){format_text("transition"), title}, 2);
    for (State from = 0; from < model->states; from++)
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++)
            if (model->transitions.values[arc] > 0) {
                text_table_add(&table, format_arc(model, from, arc));
                text_table_add(&table, format_significant(model->transitions.values[arc], 3));
            }
    text_table_finish(&table, out);
}

static void append_durations(const Model *model, Buffer *out)
{
    static const double levels[] = {0.05, 0.5, 0.95};
    TextTable table =
        begin_table((ShortString[]){format_text("duration"), format_text("family"), format_text("mean"),
                                    format_text("5%%"), format_text("median"), format_text("95%%")},
                    6);
    for (State state = 0; state < model->states; state++) {
        if (model->transitions.durations[state].family == DURATION_NONE)
            continue;
        text_table_add(&table, escape_symbol(model->names, state, MAX_NAME_WIDTH));
        text_table_add(
            &table, format_text("%s", get_duration_family_name(model->transitions.durations[state].family)));
        text_table_add(&table, format_significant(transitions_get_mean_duration(model, state), 3));
        for (size_t i = 0; i < LENGTH(levels); i++)
            text_table_add(&table, format_text("%.0f", durations_get_quantile(model, state, levels[i])));
    }
    text_table_finish(&table, out);
}

void append_transition_details(const Model *model, Buffer *out)
{
    for (size_t term = 0;
         model->transition_kind == &covariate_transitions && term < model->design->transition_terms.count;
         term++)
        append_term(model, term, out);
    if (model->transition_kind == &continuous_transitions)
        append_arc_values(model, format_text("intensity"), out);
    if (model_has_durations(model)) {
        append_arc_values(model, format_text("P when a stay ends"), out);
        append_durations(model, out);
    }
}
