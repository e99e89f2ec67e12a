/* The parameter list of the start distribution and the transitions. */
#include "model/transitions.h"

/* A smoothed start counts toward the degrees of freedom, but its bounds keep it out of the list. */
static void list_start(Model *model, const UpdateRules *rules, const Statistics *statistics,
                       ParameterList *list)
{
    if (model->start_kind == START_SMOOTHED) {
        ParameterList counter = {.mode = PARAMETERS_COUNT};
        parameter_list_add_simplex(&counter, model->start, model->states, 1, 0);
        list->free_count += counter.free_count;
        return;
    }
    parameter_list_add_simplex(list, model->start, model->states, 1, rules->min_probability);
    for (State state = 0; statistics && state < model->states; state++)
        parameter_list_describe(list,
                                model->start[state] > 0 ? statistics->start[state] / model->start[state] : 0,
                                "start %s", symbol_table_name(model->names, (Symbol)state).bytes);
}

void transitions_list_parameters(Model *model, const UpdateRules *rules, const Statistics *statistics,
                                 ParameterList *list)
{
    if (!rules->fix_start && model->start_kind != START_STATIONARY)
        list_start(model, rules, statistics, list);
    Statistics surrogate = {};
    if (statistics && model->start_kind == START_STATIONARY) {
        surrogate = *statistics;
        surrogate.arcs =
            duplicate(statistics->arcs, transitions_count_statistics(model), sizeof *surrogate.arcs);
        model->transition_kind->solve_stationary(model, &surrogate);
        statistics = &surrogate;
    }
    for (State state = 0; state < model->states; state++)
        if (transitions_are_free(model, state, rules))
            model->transition_kind->list_parameters(model, state, rules, statistics, list);
    free(surrogate.arcs);
}
