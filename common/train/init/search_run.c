/* Training and comparison of the fits within one run of the search. */
#include "train/init/search_run.h"

#include "model/parameters.h"
#include "model/transitions.h"
#include "train/cost_model.h"
#include "train/init/initial_model.h"
#include "train/regularization.h"

enum { MAX_START_TRIAL_STATES = 8, MAX_START_TRIAL_ROWS = 2000 };

/* For each Precision: the iteration limit, and the gain per iteration at which EM stops, in nats for each
 * 200 parameters. */
static const struct {
    size_t iterations;
    double min_gain;
} limits[] = {{9, 1}, {30, 0.1}, {150, 0.01}};

void search_run_train(SearchRun *run, Fit *fit, Precision precision)
{
    const double rows = (double)store_row_count(run->store);
    const double parameters = (double)model_count_free_parameters(fit->model, &run->config->rules);
    const StopCriteria criteria = {.iterations = limits[precision].iterations,
                                   .tolerance = limits[precision].min_gain * MAX(1, parameters / 200) /
                                                MAX(rows, 10000)};
    em_run(fit, e_step_from_workspace(run->workspace), &run->config->rules, &criteria);
    run->iterations += fit->iterations;
    const bool is_constant =
        !model_has_transitions(fit->model) || fit->model->transition_kind == &constant_transitions;
    const double slowdown = (is_constant ? 1 : 4) * (model_has_exact_update(fit->model) ? 1 : 3);
    run->cost += slowdown * (double)(fit->iterations + 2) *
                 estimate_step_cost(get_problem_size(run->config, fit->model), rows);
    progress_report("searching", run->iterations, 0, NAN);
}

double get_score_tolerance(const SearchRun *run)
{
    const double parameters = (double)model_count_free_parameters(run->fit.model, &run->config->rules);
    return 0.02 + 2e-5 * run->fit.rows + 0.003 * parameters;
}

bool search_run_offer(SearchRun *run, Fit fit)
{
    const double previous = run->fit.model ? run->score : -INFINITY;
    search_run_train(run, &fit, PRECISION_MEDIUM);
    double score = compute_regularized_loglik(&fit, run->store, run->workspace, run->config);
    if (!fit.converged && score > previous - 1 - 1e-3 * fit.rows) {
        search_run_train(run, &fit, PRECISION_FINE);
        score = compute_regularized_loglik(&fit, run->store, run->workspace, run->config);
    }
    if (run->fit.model && !(score > previous)) {
        fit_free(&fit);
        return false;
    }
    fit_free(&run->fit);
    run->fit = fit;
    run->score = score;
    return score > previous + get_score_tolerance(run);
}

/* With one sequence, a start in any single state is a local optimum, so a small model tries each state. */
void search_run_configure_transitions(SearchRun *run)
{
    const Fit fit = run->fit;
    run->fit = (Fit){};
    transitions_configure(fit.model, run->config->transitions);
    search_run_offer(run, fit);
    const size_t states = run->fit.model->states;
    if (store_sequence_count(run->store) > 1 || states > MAX_START_TRIAL_STATES ||
        store_row_count(run->store) > MAX_START_TRIAL_ROWS || run->config->topology != TOPOLOGY_FULL ||
        run->config->transitions.start_kind == START_STATIONARY)
        return;
    for (size_t first = 0; first < states; first++) {
        if (run->fit.model->start[first] > 0.5)
            continue;
        Model *model = model_copy(run->fit.model);
        for (size_t state = 0; state < states; state++)
            model->start[state] = state == first ? 1 - 1e-6 * (double)(states - 1) : 1e-6;
        model_prepare(model);
        search_run_offer(run, (Fit){.model = model});
    }
}

Fit estimate_initial_fit(const SearchRun *run, const Model *model, const State *sources, size_t states,
                         const Symbol *labels)
{
    LabeledRows labeled = {run->store, labels ? label_from_array : nullptr, labels, false, NO_FAILURE};
    return count_smoothed_fit(sources ? model_select_states(model, sources, states)
                                      : replicate_state(model, states),
                              !sources, &labeled, run->config);
}
