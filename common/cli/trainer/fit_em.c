/* Training by EM on unlabeled rows, for hmm-bw and gmm-em. */
#include "cli/trainer/fit.h"

#include "cli/trainer/fit_summary.h"
#include "cli/trainer/retraining.h"

#include "train/cost_model.h"
#include "train/init/search.h"
#include "train/regularization.h"
#include "train/shard.h"
#include "train/start_search.h"

#include <math.h>

/* The default tolerance grows with the cost of an iteration, up to 0.01 × parameters / rows.  That gain is
 * far below the sampling error of the log-likelihood. */
StopCriteria get_em_stop_criteria(const Training *training, const Model *model)
{
    const double rows = (double)store_row_count(training->store);
    const double parameters = (double)model_count_free_parameters(model, &training->config.rules);
    return get_stop_criteria(
        training->options,
        MAX(1e-10, MIN(pow(1e-10 * estimate_step_cost(get_problem_size(&training->config, model), rows), 2),
                       0.01 * parameters / rows)));
}

static Fit run_to_convergence(const Training *training, Model *model)
{
    Fit fit = {.model = model};
    EStepWorkspace *workspace = e_step_workspace_new(training->store);
    const StopCriteria criteria = get_em_stop_criteria(training, model);
    em_run(&fit, e_step_from_workspace(workspace), &training->config.rules, &criteria);
    if (!isfinite(fit.loglik))
        die_impossible(training->store, e_step_failed_row(workspace), fit.model);
    e_step_workspace_free(workspace);
    return fit;
}

/* Trains `fit` again under higher variance floors if a density has collapsed onto a repeated value. */
static void refit_collapsed(const Training *training, Fit *fit)
{
    double *floors = raise_collapsed_floors(fit, &training->config);
    if (!floors)
        return;
    Training constrained = *training;
    constrained.config.rules.floors = floors;
    const Column *columns = fit->model->columns;
    for (size_t column = 0, slot = 0; column < fit->model->column_count;
         slot += columns[column++].type != CELL_SYMBOL)
        if (columns[column].type != CELL_SYMBOL && floors[slot] != training->config.rules.floors[slot])
            notice("with %zu states, a density collapses onto a repeated value in column '%s', so the "
                   "variance floor is %.3g; if the value is a missing-value code, list it in --na",
                   fit->model->states, columns[column].name, floors[slot]);
    regularize_emissions(fit->model, fit->occupancy, &training->config);
    free(fit->occupancy);
    *fit = run_to_convergence(&constrained, fit->model);
    free(floors);
}

static Fit fit_states(const Training *training, size_t states)
{
    const Options *options = training->options;
    const TrainingConfig *config = &training->config;
    const double effort = options->states.low < options->states.high ? 0.5 : 1;
    const SearchResult result = search_optimum(config, training->store, states, effort);
    Fit fit = run_to_convergence(training, result.model);
    const StopCriteria criteria = get_em_stop_criteria(training, fit.model);
    if (result.run_count > 0 && fit.converged)
        search_start_states(&fit, training->store, &config->rules, &criteria);
    if (result.run_count > 0 && isnan(options->var_floor))
        refit_collapsed(training, &fit);
    fit.iterations += result.iterations;
    fit.run_count = result.run_count;
    fit.agreeing_count = result.agreeing_count;
    if (config->topology != TOPOLOGY_LEFT_RIGHT)
        sort_states(&fit);
    return fit;
}

Model *fit_by_em(Training *training)
{
    if (training->labels)
        return fit_by_partial_labels(training);
    if (training->options->stats) {
        shard_write(training->start, training->store, &training->config);
        model_free(training->start);
        return nullptr;
    }
    const bool has_start = training->start;
    const Fit fit = has_start ? fit_from_start(training) : select_state_count(training, fit_states);
    if (!has_start)
        record_fit_summary(&fit, training);
    EStepWorkspace *workspace = e_step_workspace_new(training->store);
    report_divergence(&fit, e_step_from_workspace(workspace), &training->config.rules);
    e_step_workspace_free(workspace);
    free(fit.occupancy);
    return fit.model;
}
