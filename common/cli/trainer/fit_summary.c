/* State order, `info` records, diagnostics and selection of the state count. */
#include "cli/trainer/fit_summary.h"

#include "cli/trainer/cross_validation.h"
#include "emission/gaussian.h"
#include "math/sort.h"
#include "math/special.h"
#include "model/parameters.h"
#include "model/transitions.h"
#include "table/row_blocks.h"
#include "train/regularization.h"

#include <inttypes.h>
#include <math.h>

void sort_states(Fit *fit)
{
    const Model *model = fit->model;
    const size_t states = model->states, columns = model->column_count;
    double *means = allocate(states, columns * sizeof *means), variance;
    for (size_t index = 0; index < states * columns; index++)
        model_get_moments(model, (State)(index / columns), index % columns, means + index, &variance);
    size_t *order = sort_indexes(means, states, columns);
    State *sources = allocate(states, sizeof *sources);
    Fit sorted = *fit;
    sorted.occupancy = allocate(states, sizeof *sorted.occupancy);
    for (size_t state = 0; state < states; state++) {
        sources[state] = (State)order[state];
        sorted.occupancy[state] = fit->occupancy[order[state]];
    }
    sorted.model = model_select_states(model, sources, states);
    model_rename(sorted.model, nullptr);
    fit_free(fit);
    *fit = sorted;
    free(sources);
    free(order);
    free(means);
}

static double compute_bic(double loglik, size_t parameters, double rows)
{
    return -2 * loglik + (double)parameters * log(rows);
}

/* Leaves out the rows that only supply lags.  With labels, fit->rows may already lack some of those. */
static double count_scored_rows(const Fit *fit, const Training *training)
{
    const RowStore *store = training->store;
    const size_t order = training->labels ? 0 : fit->model->design->order;
    StoreScratch scratch = {};
    double count = fit->rows;
    for (uint64_t sequence = 0; order > 0 && sequence < store_sequence_count(store); sequence++) {
        const uint64_t first = store_sequence_start(store, sequence),
                       length = store_sequence_start(store, sequence + 1) - first;
        const Rows rows = store_rows(store, first, (size_t)MIN(order, length), &scratch);
        for (size_t row = 0; row < rows.count; row++)
            count -= rows_get_weight(rows, row);
    }
    store_scratch_free(&scratch);

    return count;
}

void record_fit_summary(const Fit *fit, const Training *training)
{
    Model *model = fit->model;
    const size_t parameters = model_count_free_parameters(model, &training->config.rules);
    model_clear_info(model);
    model_set_info(model, "loglik", "%.15g", fit->loglik);
    model_set_info(model, "rows", "%.15g", count_scored_rows(fit, training));
    model_set_info(model, "parameters", "%zu", parameters);
    model_set_info(model, "aic", "%.15g", 2 * ((double)parameters - fit->loglik));
    model_set_info(model, "bic", "%.15g",
                   compute_bic(fit->loglik, parameters, count_scored_rows(fit, training)));
    model_set_info(model, "iterations", "%zu", fit->iterations);
    model_set_info(model, "converged", fit->converged ? "yes" : "no");
    if (fit->run_count > 0) {
        model_set_info(model, "runs", "%zu", fit->run_count);
        model_set_info(model, "agreeing_runs", "%zu", fit->agreeing_count);
    }
    transitions_summarize(model);
    warn_about_states(fit, training);
}

typedef enum {
    STATE_REGULAR,
    STATE_AT_FLOOR,
    STATE_SINGULAR,
    STATE_COLLAPSED,
    STATE_EMPTY,
    STATE_CONDITION_COUNT
} StateCondition;

/* A floor is expected at a point mass and under --var-floor. */
static StateCondition diagnose_component(const Emission *gaussian, GaussianComponent component,
                                         const TrainingConfig *config)
{
    size_t continuous_count = 0, floored_count = 0;
    bool is_expected = false;
    for (size_t column = 0; column < gaussian->width; column++) {
        const ColumnResolution resolution = config->resolutions[gaussian->storage_indexes[column]];
        const double floor = config->rules.floors[gaussian->storage_indexes[column]];
        const double variance = gaussian_get_variance(gaussian, component, column);
        continuous_count += !resolution.has_point_mass;
        floored_count +=
            !resolution.has_point_mass && variance <= FLOOR_MARGIN * get_variance_floor(resolution);
        is_expected |=
            (resolution.has_point_mass || floor != get_variance_floor(resolution)) && variance < 2 * floor;
    }
    if (floored_count > 0 &&
        (floored_count == continuous_count || gaussian->covariance == COVARIANCE_SPHERICAL))
        return STATE_COLLAPSED;
    if (!gaussian_is_floored(gaussian, component, config->rules.floors))
        return STATE_REGULAR;
    return is_expected ? STATE_AT_FLOOR : STATE_SINGULAR;
}

static StateCondition diagnose_state(const Fit *fit, State state, const Training *training)
{
    const UpdateRules *rules = &training->config.rules;
    const Emission *gaussian = model_get_gaussian(fit->model);
    if (rules_freeze_emission(rules, state))
        return STATE_REGULAR;
    if (fit->occupancy[state] < 1e-6 * fit->rows / (double)store_row_count(training->store))
        return STATE_EMPTY;
    const size_t pdf_id = fit->model->pdf_ids[state];
    StateCondition worst =
        model_is_emission_floored(fit->model, pdf_id, rules->floors) ? STATE_AT_FLOOR : STATE_REGULAR;
    for (size_t index = 0; gaussian && index < gaussian_count_components(gaussian, pdf_id); index++) {
        const StateCondition condition =
            diagnose_component(gaussian, gaussian_get_component(gaussian, pdf_id, index), &training->config);
        worst = MAX(worst, condition);
    }
    return worst;
}

bool is_state_degenerate(const Fit *fit, State state, const Training *training)
{
    return diagnose_state(fit, state, training) > STATE_AT_FLOOR;
}

void warn_about_states(const Fit *fit, const Training *training)
{
    static const char *const messages[STATE_CONDITION_COUNT] = {
        [STATE_AT_FLOOR] = "a variance is held at its floor",
        [STATE_SINGULAR] =
            "the rows do not vary in some direction, where the variance is only the floor; look for columns "
            "that repeat values or one another, or use -c diag or fewer states",
        [STATE_COLLAPSED] =
            "a Gaussian has collapsed onto one point, an outlier or a repeated value; mark such cells with "
            "--na, or use fewer states or --var-floor",
        [STATE_EMPTY] = "there are no rows to learn from; use fewer states, or another start"};
    size_t counts[STATE_CONDITION_COUNT] = {};
    State first_states[STATE_CONDITION_COUNT] = {};
    for (State state = (State)fit->model->states; state-- > 0;) {
        const StateCondition condition = diagnose_state(fit, state, training);
        counts[condition]++;
        first_states[condition] = state;
    }
    for (StateCondition condition = STATE_EMPTY; condition > STATE_REGULAR; condition--) {
        if (!counts[condition])
            continue;
        Buffer state_list = {};
        buffer_printf(&state_list, "in state '%.*s'",
                      VIEW_ARGS(symbol_table_name(fit->model->names, (Symbol)first_states[condition])));
        if (counts[condition] > 1)
            buffer_printf(&state_list, " and %zu more", counts[condition] - 1);
        (condition == STATE_AT_FLOOR ? notice : warning)("%.*s %s", (int)state_list.length, state_list.bytes,
                                                         messages[condition]);
        free(state_list.bytes);
    }
    if (!fit->converged && fit->iterations >= DEFAULT_ITERATIONS && training->options->iterations == UNSET &&
        !is_plain_em(training->options))
        warning("not converged after %d steps; raise -i or -t", DEFAULT_ITERATIONS);
}

/* BIC charges for every possible transition, so it prefers too few states if each state has few successors.
 * The extended BIC (Chen and Chen 2008) charges only for the transitions in use, plus the code length of each
 * state's set of successors.  Returns how much lower it is than BIC, or 0. */
static double compute_sparsity_credit(const Fit *fit, const UpdateRules *rules, double rows)
{
    constexpr double MIN_EXPECTED_COUNT = 0.1;
    const Model *model = fit->model;
    double credit = 0;
    for (State state = 0; model->transition_kind == &constant_transitions && state < model->states; state++) {
        if (!transitions_are_free(model, state, rules))
            continue;
        const double arc_count = (double)(model->arcs.first[state + 1] - model->arcs.first[state]);
        double unused_count = 0;
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            unused_count += fit->occupancy[state] * model->arcs.probability[arc] < MIN_EXPECTED_COUNT;
        unused_count = MIN(unused_count, arc_count - 1);
        const double log_set_count =
            log_gamma(arc_count + 1) - log_gamma(unused_count + 1) - log_gamma(arc_count - unused_count + 1);
        credit += unused_count * log(rows) - 2 * (log_set_count + log(arc_count));
    }
    return MAX(credit, 0);
}

/* Reports one line of the comparison, and returns the BIC of the regularized model, less any sparsity credit.
 */
static double compare_state_count(Fit *fit, const Training *training, EStepWorkspace *workspace)
{
    if (isnan(fit->loglik))
        fit->loglik = run_e_step(workspace, fit->model, nullptr);
    const size_t parameters = model_count_free_parameters(fit->model, &training->config.rules);
    const double bic = compute_bic(fit->loglik, parameters, count_scored_rows(fit, training));
    const double regularized_bic =
        compute_bic(compute_regularized_loglik(fit, training->store, workspace, &training->config),
                    parameters, count_scored_rows(fit, training));
    Buffer note = {};
    if (regularized_bic - bic >= 0.05)
        buffer_printf(&note, "  %.1f with narrow states widened", regularized_bic);
    const double credit =
        compute_sparsity_credit(fit, &training->config.rules, count_scored_rows(fit, training));
    if (credit >= 0.05)
        buffer_printf(&note, "  %.1f without unused transitions", regularized_bic - credit);
    notice("%6zu %14.3f %10zu %14.1f%.*s", fit->model->states, fit->loglik, parameters, bic, (int)note.length,
           note.length ? note.bytes : "");
    free(note.bytes);
    return regularized_bic - credit;
}

static Fit select_by_bic(const Training *training, StateCountFitter *fitter, size_t low, size_t high)
{
    EStepWorkspace *workspace = e_step_workspace_new(training->store);
    Fit best = {};
    double best_bic = INFINITY;
    notice("%6s %14s %10s %14s", "states", "loglik", "parameters", "bic");
    for (size_t states = low; states <= high; states++) {
        Fit fit = fitter(training, states);
        if (!fit.model)
            break;
        const double bic = compare_state_count(&fit, training, workspace);
        if (!best.model || bic < best_bic) {
            fit_free(&best);
            best = fit;
            best_bic = bic;
        } else {
            fit_free(&fit);
        }
    }

    e_step_workspace_free(workspace);
    return best;
}

Fit select_state_count(const Training *training, StateCountFitter *fitter)
{
    const uint64_t rows = store_row_count(training->store);
    const size_t low = (size_t)training->options->states.low;
    const size_t high = (size_t)MIN((uint64_t)training->options->states.high, rows);
    const bool has_folds = training->options->folds != UNSET;
    if (low > rows)
        die("%" PRIu64 " rows are too few for %zu states; lower -k", rows, low);
    if (low < high && !has_folds && count_observed_rows(training->store, false).weight < 2)
        die("the weights of the observed rows sum to less than 2, so BIC cannot compare state counts; scale "
            "the weights to counts, or give -k one number");
    const Fit fit = has_folds     ? fitter(training, cross_validate_state_count(training, fitter, low, high))
                    : low == high ? fitter(training, low)
                                  : select_by_bic(training, fitter, low, high);
    if (!fit.model)
        die("the table has fewer than %zu distinct rows; lower -k", low);
    if (low < high)
        notice("chose %zu state%s%s", fit.model->states, fit.model->states > 1 ? "s" : "",
               fit.model->states == high ? ", the most that -k allows; more may be better" : "");
    return fit;
}
