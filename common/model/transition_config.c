/* Dispatches to each kind's conversion from constant transitions. */
#include "model/transition_config.h"

#include "emission/probability_vector.h"
#include "model/continuous_transitions.h"
#include "model/covariate_transitions.h"
#include "model/durations.h"

static void check_duration_family(const Model *model, DurationFamily family)
{
    if (transitions_vary_by_row(model))
        die_usage("--duration does not combine with %s, which the starting model has",
                  model->transition_kind->option);
    for (State state = 0; model_has_durations(model) && state < model->states; state++)
        if (model->transitions.durations[state].family != family &&
            model->transitions.durations[state].family != DURATION_NONE)
            die_usage("--duration differs from the starting model; drop the option, or edit the model's "
                      "'duration' records");
}

void transitions_configure(Model *model, TransitionConfig config)
{
    if (!model_has_transitions(model))
        return;
    if (config.duration_family != DURATION_NONE)
        check_duration_family(model, config.duration_family);
    const bool is_constant = model->transition_kind == &constant_transitions;
    if (is_constant) {
        if (config.duration_family != DURATION_NONE)
            durations_initialize(model, config.duration_family);
        else if (model->design->transition_terms.count > 0)
            covariate_transitions_initialize(model);
        else if (design_find_time(model->design) < model->design->column_count)
            continuous_transitions_initialize(model, config.mean_interval);
    }
    /* EM cannot move a start that has collapsed onto one state, and the new kind may favor another. */
    if (is_constant && model->transition_kind != &constant_transitions &&
        config.start_kind != START_UNSPECIFIED) {
        for (State state = 0; state < model->states; state++)
            model->start[state] = model->start[state] > 0;
        probabilities_normalize(model->start, model->states);
    }
    const char *const cause =
        config.start_kind == START_STATIONARY ? transitions_check_stationary(model) : nullptr;
    if (cause)
        die_usage("--start stationary is not possible, because %s; give --start smoothed or free", cause);
    model->start_kind = config.start_kind;
    transitions_prepare(model);
}

double measure_mean_interval(const Design *design, const RowStore *store)
{
    const size_t column = design_find_time(design);
    if (column == design->column_count)
        return 0;
    const size_t index = design->details[column].storage_index;
    StoreScratch scratch = {};
    double total = 0;
    for (uint64_t sequence = 0; sequence < store_sequence_count(store); sequence++) {
        const double first =
            store_rows(store, store_sequence_start(store, sequence), 1, &scratch).numbers[index];
        total +=
            store_rows(store, store_sequence_start(store, sequence + 1) - 1, 1, &scratch).numbers[index] -
            first;
    }
    store_scratch_free(&scratch);
    return total / (double)(store_row_count(store) - store_sequence_count(store));
}
