/* The EM iteration, over any E-step. */
#ifndef TRAIN_EM_H
#define TRAIN_EM_H

#include "cluster/stop_criteria.h"
#include "infer/e_step.h"
#include "model/parameters.h"

/* A model, with the results of its latest training run. */
typedef struct {
    Model *model;
    double loglik;     /* of the current parameters; -inf if the rows have probability 0 */
    double rows;       /* the sum of the row weights */
    double *occupancy; /* expected rows of each state's emitter, from the latest statistics */
    size_t iterations;
    bool converged;
    size_t run_count, agreeing_count; /* of the search that preceded EM; see SearchResult */
} Fit;

void fit_set_occupancy(Fit *fit, const Statistics *statistics); /* also sets fit->rows */
void fit_free(Fit *fit);

/* An E-step, with the contract of run_e_step(). */
typedef struct {
    double (*run)(void *context, const Model *model, Statistics *statistics);
    void *context;
} EStep;

EStep e_step_from_workspace(EStepWorkspace *workspace);

/* Repeats the E-step about new centers if `statistics` lost precision to cancellation. */
void reaccumulate_centered(Model *model, EStep e_step, Statistics *statistics);

/* Warns of parameters that go to infinity, if the fit has converged. */
void report_divergence(const Fit *fit, EStep e_step, const UpdateRules *rules);

/* Trains fit->model, which may be replaced by another allocation, and sets the other members of `fit`. */
void em_run(Fit *fit, EStep e_step, const UpdateRules *rules, const StopCriteria *criteria);

#endif
