/* Transitions whose probabilities are the same at every row. */
#include "emission/probability_vector.h"
#include "model/stationary.h"
#include "model/transitions.h"

static void maximize(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    double *const outgoing = allocate(2 * (model->states + 1), sizeof *outgoing);
    double *const counts = outgoing + model->states + 1;
    for (State state = 0; state < model->states; state++)
        if (transitions_are_free(model, state, rules)) {
            get_outgoing_probabilities(model, state, model->arcs.probability, model->stop, outgoing);
            const size_t count =
                get_outgoing_probabilities(model, state, statistics->arcs, statistics->stop, counts);
            probabilities_estimate(outgoing, counts, count, rules);
            set_outgoing_probabilities(model, state, outgoing);
        }
    free(outgoing);
}

static double compute_objective(const Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    const Arcs *const arcs = &model->arcs;
    double objective = 0;
    for (State state = 0; state < model->states; state++) {
        const size_t first = arcs->first[state], count = arcs->first[state + 1] - first;
        const double prior = get_arc_pseudocount(arcs, state, arcs->probability, rules);
        for (size_t arc = first; arc < first + count; arc++)
            if (arcs->probability[arc] > 0)
                objective += (statistics->arcs[arc] + prior) * log(arcs->probability[arc]);
    }
    return objective;
}

static void solve_stationary(Model *model, Statistics *surrogate)
{
    solve_stationary_counts(&model->arcs, model->states, model->arcs.probability, model->start,
                            surrogate ? surrogate->start : nullptr, surrogate ? surrogate->arcs : nullptr);
}

/* The arc from a state to itself is not a parameter if the state has a duration distribution. */
static void list_parameters(Model *model, State state, const UpdateRules *rules, const Statistics *statistics,
                            ParameterList *list)
{
    const Arcs *const arcs = &model->arcs;
    const size_t first = arcs->first[state], end = arcs->first[state + 1];
    const bool has_duration =
        model->transitions.durations && model->transitions.durations[state].family != DURATION_NONE;
    const size_t omitted_arc = has_duration ? arcs_find(arcs, state, state) : end;
    const char *const name = symbol_table_name(model->names, (Symbol)state).bytes;
    double *const outgoing = allocate(end - first + 1, sizeof *outgoing);
    size_t count = 0;
    for (size_t arc = first; arc < end; arc++)
        if (arc != omitted_arc)
            outgoing[count++] = arcs->probability[arc];
    outgoing[count] = model->stop ? model->stop[state] : 0;
    parameter_list_add_simplex(list, outgoing, count + (model->stop != nullptr), 1, rules->min_probability);
    for (size_t arc = first, i = 0; arc < end; arc++) {
        if (arc != omitted_arc && list->mode == PARAMETERS_ASSIGN)
            arcs->probability[arc] = outgoing[i++];
        if (arc != omitted_arc && statistics)
            parameter_list_describe(
                list, arcs->probability[arc] > 0 ? statistics->arcs[arc] / arcs->probability[arc] : 0,
                "trans %s %s", name, symbol_table_name(model->names, (Symbol)arcs->to[arc]).bytes);
    }
    if (model->stop && list->mode == PARAMETERS_ASSIGN)
        model->stop[state] = outgoing[count];
    if (model->stop && statistics)
        parameter_list_describe(
            list, model->stop[state] > 0 ? statistics->stop[state] / model->stop[state] : 0, "stop %s", name);
    free(outgoing);
}

static void format(const Model *model, Buffer *out)
{
    for (State state = 0; state < model->states; state++) {
        StringView names[2] = {symbol_table_name(model->names, (Symbol)state)};
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++) {
            names[1] = symbol_table_name(model->names, (Symbol)model->arcs.to[arc]);
            if (model->arcs.probability[arc] > 0)
                record_add_line(out, "trans", names, 2, model->arcs.probability + arc, 1);
        }
        if (model->stop && model->stop[state] > 0)
            record_add_line(out, "stop", names, 1, model->stop + state, 1);
    }
}

const TransitionKind constant_transitions = {.maximize = maximize,
                                             .compute_objective = compute_objective,
                                             .solve_stationary = solve_stationary,
                                             .list_parameters = list_parameters,
                                             .format = format};
