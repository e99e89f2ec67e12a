/* Conversion of the training options into update rules and stop criteria. */
#include "cli/trainer/settings.h"

#include <math.h>

static void parse_fix_option(const char *list, const Model *start, UpdateRules *rules)
{
    if (!start)
        die_usage("--fix freezes parts of a starting model; give one with -m");
    bool *fixed = allocate(start->states, sizeof *fixed);
    rules->fixed_states = fixed;
    for (StringView item; list_next_item(&list, &item);) {
        const Symbol state = symbol_table_find(start->names, item);
        if (view_is(item, "start"))
            rules->fix_start = true;
        else if (view_is(item, "trans"))
            rules->fix_transitions = true;
        else if (view_is(item, "emit"))
            rules->fix_emissions = true;
        else if (state != NO_SYMBOL)
            fixed[state] = true;
        else
            die_usage("--fix has the unknown item '%.*s'; give start, trans, emit or the name of a state",
                      VIEW_ARGS(item));
    }
}

UpdateRules update_rules_new(const Options *options, const Model *start, const ColumnResolution *resolutions,
                             size_t number_width, double total_pseudocount)
{
    if (!start && !isnan(options->prior_weight))
        die_usage("--prior-weight needs a starting model; give it with -m");
    const bool smooths = !is_plain_em(options) && options->pseudocount != 0,
               counts = !isnan(options->pseudocount);
    double *floors = allocate(number_width, sizeof *floors);
    for (size_t column = 0; column < number_width; column++)
        floors[column] =
            isnan(options->var_floor) ? get_variance_floor(resolutions[column]) : options->var_floor;
    UpdateRules rules = {.pseudocount = counts ? options->pseudocount : 0,
                         .total_pseudocount = smooths && !counts ? total_pseudocount : 0,
                         .min_probability = smooths ? MIN_PROBABILITY : 0,
                         .estimate_other = smooths,
                         .floors = floors};
    if (options->fix)
        parse_fix_option(options->fix, start, &rules);
    return rules;
}

void update_rules_free(UpdateRules *rules)
{
    free((void *)rules->floors);
    free((void *)rules->fixed_states);
}

StopCriteria get_stop_criteria(const Options *options, double tolerance)
{
    const bool has_parameter_tolerance = options->param_tolerance > 0;
    return (StopCriteria){.iterations =
                              options->iterations == UNSET ? DEFAULT_ITERATIONS : (size_t)options->iterations,
                          .tolerance = !isnan(options->tolerance) ? options->tolerance
                                       : has_parameter_tolerance  ? 0
                                                                  : tolerance,
                          .param_tolerance = has_parameter_tolerance ? options->param_tolerance : 0,
                          .uses_plain_steps = is_plain_em(options),
                          .shows_progress = true,
                          .logs = options->verbose};
}

Covariance get_covariance_option(const Options *options, const Model *start)
{
    if (options->covariance)
        return find_covariance(view_of(options->covariance));
    return start && model_get_gaussian(start) ? model_get_gaussian(start)->covariance : COVARIANCE_FULL;
}

StartKind get_start_option(const Options *options, const Model *start, const UpdateRules *rules)
{
    if (rules->fix_start && options->start)
        die_usage("--fix freezes the start, which --start would estimate; drop one of them");
    if (rules->fix_start)
        return START_UNSPECIFIED;
    if (options->start)
        return strcmp(options->start, "smoothed") == 0 ? START_SMOOTHED
               : strcmp(options->start, "free") == 0   ? START_FREE
                                                       : START_STATIONARY;
    if (start && start->start_kind == START_STATIONARY)
        return START_STATIONARY;
    return is_plain_em(options) || options->pseudocount == 0 ? START_FREE : START_SMOOTHED;
}

void check_frozen_covariance(const UpdateRules *rules, size_t states, const Emission *original,
                             Covariance covariance)
{
    const bool represents_original =
        covariance == COVARIANCE_FULL || (covariance == COVARIANCE_DIAG && !original->has_matrices);
    if (represents_original ||
        (covariance == original->covariance && (covariance == COVARIANCE_TIED || !original->has_matrices)))
        return;
    for (size_t state = 0; state < states; state++)
        if (rules_freeze_emission(rules, state))
            die_usage("--fix freezes covariances that training as %s would change; drop --fix, or train with "
                      "-c full",
                      covariance_get_name(covariance));
}
