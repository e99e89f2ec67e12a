/* The EM iteration.  Except in plain EM, every third iteration extrapolates from the two before it by SQUAREM
 * (Varadhan and Roland 2008), and keeps the result only if the log-likelihood does not decrease. */
#include "train/em.h"

#include <math.h>
#include <stdio.h>

enum { MAX_HALVINGS = 8 };
static constexpr double MAX_LOG_DECREASE = 4 * M_LN2;

typedef struct {
    Fit *fit;
    EStep e_step;
    const UpdateRules *rules;
    Statistics *statistics;
    ParameterList history[2]; /* the parameters before each of the last two iterations */
    double max_step_length;   /* of an extrapolation, in EM steps */
    double extrapolation_gain;
} EmRun;

void fit_set_occupancy(Fit *fit, const Statistics *statistics)
{
    free(fit->occupancy);
    fit->occupancy = allocate(fit->model->states, sizeof *fit->occupancy);
    for (size_t state = 0; state < fit->model->states; state++)
        fit->occupancy[state] = statistics->occupancy[fit->model->pdf_ids[state]];
    fit->rows = *statistics->rows;
}

void fit_free(Fit *fit)
{
    model_free(fit->model);
    free(fit->occupancy);
    *fit = (Fit){};
}

static double run_workspace_e_step(void *workspace, const Model *model, Statistics *statistics)
{
    return run_e_step(workspace, model, statistics);
}

EStep e_step_from_workspace(EStepWorkspace *workspace)
{
    return (EStep){run_workspace_e_step, workspace};
}

void reaccumulate_centered(Model *model, EStep e_step, Statistics *statistics)
{
    while (model_recenter(model, statistics))
        e_step.run(e_step.context, model, statistics);
}

static double evaluate_model(EmRun *run, const Model *model)
{
    return run->e_step.run(run->e_step.context, model, run->statistics);
}

/* SQUAREM's step length: the ratio of the norms of the first and second differences of the three vectors. */
static double estimate_step_length(double *const vectors[3], const double *information, size_t count)
{
    double velocity = 0, acceleration = 0;
    for (size_t i = 0; i < count; i++) {
        const double first = vectors[1][i] - vectors[0][i], second = vectors[2][i] - vectors[1][i];
        if (information[i] < INFINITY) {
            velocity += information[i] * first * first;
            acceleration += information[i] * (second - first) * (second - first);
        }
    }
    return acceleration > 0 ? sqrt(velocity / acceleration) : 1;
}

/* Replaces vectors[2] by the extrapolation.  EM is slow to raise a probability or a variance that has fallen
 * too far, so the decrease of a logarithm is limited. */
static void extrapolate_vector(const ParameterList *list, double *const vectors[3], double length)
{
    for (size_t b = 0; b < list->block_count; b++) {
        const ParameterBlock block = list->blocks[b];
        const bool is_logarithm =
            block.constraint == CONSTRAINT_SIMPLEX || block.constraint == CONSTRAINT_POSITIVE;
        for (size_t i = block.first; i < block.first + block.count; i++) {
            const double first = vectors[1][i] - vectors[0][i], second = vectors[2][i] - vectors[1][i];
            vectors[2][i] = MAX(vectors[0][i] + length * (2 * first + length * (second - first)),
                                is_logarithm ? vectors[2][i] - MAX_LOG_DECREASE : -INFINITY);
        }
    }
}

/* Returns whether the extrapolated model was accepted; run->statistics then belong to that model. */
static bool extrapolate_squarem(EmRun *run)
{
    Fit *fit = run->fit;
    ParameterList list = model_list_parameters(fit->model, run->rules);
    const size_t count = list.count;
    double *const information = allocate(4 * count, sizeof *information), expected = 0;
    double *const vectors[] = {information + count, information + 2 * count, information + 3 * count};
    if (run->history[0].count == count && run->history[1].count == count) {
        parameters_pack(&run->history[0], vectors[0], nullptr);
        parameters_pack(&run->history[1], vectors[1], nullptr);
        parameters_pack(&list, vectors[2], information);
        expected = estimate_step_length(vectors, information, count);
    }
    const double length = MIN(expected, run->max_step_length);
    bool is_extrapolated = false;
    run->extrapolation_gain = 0;
    if (expected > 1.2) {
        extrapolate_vector(&list, vectors, length);
        Model *trial = model_copy(fit->model);
        model_unpack_parameters(trial, vectors[2], run->rules);
        const double loglik = evaluate_model(run, trial);
        is_extrapolated = loglik >= fit->loglik;
        model_free(is_extrapolated ? fit->model : trial);
        if (is_extrapolated) {
            run->extrapolation_gain = loglik - fit->loglik;
            fit->model = trial;
            fit->loglik = loglik;
        }
        run->max_step_length = !is_extrapolated    ? MAX(2, length / 4)
                               : length < expected ? 4 * length
                                                   : run->max_step_length;
    }
    free(information);
    parameter_list_free(&list);
    return is_extrapolated;
}

/* A Newton step can overshoot.  Halves the step from `start` until the log-likelihood is no lower than
 * `previous`. Pseudocounts lower it slightly even when the step is right. */
static void backtrack_step(EmRun *run, const ParameterList *start, double previous)
{
    Fit *fit = run->fit;
    const UpdateRules *rules = run->rules;
    const double tolerance = rules->pseudocount + rules->total_pseudocount > 0 ? 0.1 : 1e-13 * fabs(previous);
    double *const vectors = allocate(2 * start->count, sizeof *vectors), *const target =
                                                                             vectors + start->count;
    for (int halvings = 0; halvings <= MAX_HALVINGS && !(fit->loglik >= previous - tolerance); halvings++) {
        ParameterList list = model_list_parameters(fit->model, rules);
        parameters_pack(start, vectors, nullptr);
        parameters_pack(&list, target, nullptr);
        for (size_t i = 0; i < list.count; i++)
            target[i] = halvings < MAX_HALVINGS ? (vectors[i] + target[i]) / 2 : vectors[i];
        model_unpack_parameters(fit->model, target, rules);
        parameter_list_free(&list);
        fit->loglik = evaluate_model(run, fit->model);
    }
    free(vectors);
}

static void log_iteration(const Fit *fit, double previous, const StopCriteria *criteria)
{
    if (criteria->logs && fit->iterations == 0)
        fprintf(stderr, "iteration\tloglik\tgain\n0\t%.15g\tNA\n", fit->loglik);
    else if (criteria->logs)
        fprintf(stderr, "%zu\t%.15g\t%.6g\n", fit->iterations, fit->loglik, fit->loglik - previous);
    if (criteria->shows_progress)
        progress_report("training", fit->iterations, criteria->uses_plain_steps ? criteria->iterations : 0,
                        fit->loglik);
}

static void run_iteration(EmRun *run, const StopCriteria *criteria)
{
    Fit *fit = run->fit;
    const double previous = fit->loglik;
    const size_t phase = fit->iterations % 3;
    ParameterList *const start = &run->history[phase == 2];
    const bool is_exact = model_has_exact_update(fit->model);
    if (!is_exact || (!criteria->uses_plain_steps && phase > 0) || criteria->param_tolerance > 0) {
        parameter_list_free(start);
        *start = model_list_parameters(fit->model, run->rules);
    }
    reaccumulate_centered(fit->model, run->e_step, run->statistics);
    model_update(fit->model, run->statistics, run->rules);
    const bool is_stationary =
        criteria->param_tolerance > 0 &&
        model_get_max_change(fit->model, run->rules, start) < criteria->param_tolerance;
    const bool is_last = ++fit->iterations == criteria->iterations || is_stationary;
    const bool is_extrapolated =
        !criteria->uses_plain_steps && phase == 2 && !is_last && extrapolate_squarem(run);
    if (!is_extrapolated)
        fit->loglik = run->e_step.run(run->e_step.context, fit->model, is_last ? nullptr : run->statistics);

    if (!is_exact && !(fit->loglik >= previous))
        backtrack_step(run, start, previous);

    /* While extrapolation gains much more than a step, a small gain means slow convergence. */
    const double min_gain = criteria->tolerance * fit->rows;
    fit->converged = is_stationary || (!is_extrapolated && fabs(fit->loglik - previous) < min_gain &&
                                       run->extrapolation_gain < 30 * min_gain);
    log_iteration(fit, previous, criteria);
}

void report_divergence(const Fit *fit, EStep e_step, const UpdateRules *rules)
{
    if (!fit->converged || model_has_exact_update(fit->model))
        return;
    Statistics *statistics = statistics_new(fit->model);
    e_step.run(e_step.context, fit->model, statistics);
    model_report_divergence(fit->model, statistics, rules);
    statistics_free(statistics);
}

void em_run(Fit *fit, EStep e_step, const UpdateRules *rules, const StopCriteria *criteria)
{
    EmRun run = {.fit = fit,
                 .e_step = e_step,
                 .rules = rules,
                 .statistics = statistics_new(fit->model),

                 .max_step_length = 4};
    fit->iterations = 0;
    fit->converged = false;
    fit->loglik = evaluate_model(&run, fit->model);
    fit->rows = *run.statistics->rows;
    if (isfinite(fit->loglik))
        log_iteration(fit, NAN, criteria);
    while (isfinite(fit->loglik) && !fit->converged && fit->iterations < criteria->iterations)
        run_iteration(&run, criteria);

    fit_set_occupancy(fit, run.statistics);
    parameter_list_free(&run.history[0]);
    parameter_list_free(&run.history[1]);
    statistics_free(run.statistics);
}
