/* Tries each state as the start of a single training sequence. */
#include "train/start_search.h"

enum { MAX_ROWS = 5000 };

/* A start that is this many nats worse under the converged parameters is not trained. */
static constexpr double MAX_DEFICIT = 5;

void search_start_states(Fit *fit, const RowStore *store, const UpdateRules *rules,
                         const StopCriteria *criteria)
{
    if (fit->model->start_kind != START_FREE || store_sequence_count(store) > 1 ||
        store_row_count(store) > MAX_ROWS)
        return;
    EStepWorkspace *const workspace = e_step_workspace_new(store);
    StopCriteria quiet = *criteria;
    quiet.logs = false;
    for (State state = 0; state < fit->model->states; state++) {
        if (fit->model->start[state] == 0 || fit->model->start[state] > 0.5)
            continue;
        Fit trial = {.model = model_copy(fit->model)};
        for (State other = 0; other < trial.model->states; other++)
            trial.model->start[other] = other == state ? 1 : MIN(trial.model->start[other], 1e-12);
        if (run_e_step(workspace, trial.model, nullptr) > fit->loglik - MAX_DEFICIT)
            em_run(&trial, e_step_from_workspace(workspace), rules, &quiet);
        const bool is_better = trial.occupancy && trial.loglik > fit->loglik + 1e-6;
        trial.iterations += fit->iterations;
        fit_free(is_better ? fit : &trial);
        if (is_better)
            *fit = trial;
    }
    e_step_workspace_free(workspace);
}
