/* The reference's M-step, without regularization. */
#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Weighted sums about the old mean.  `observed_weight` is the total weight of each column. */
typedef struct {
    Real weight, observed_weight[REF_WIDTH], first[REF_WIDTH], second[REF_WIDTH][REF_WIDTH];
} Moments;

typedef struct {
    bool frozen;
    Real symbols[REF_DISCRETE][REF_SYMBOLS + 1], poisson_weights[REF_DISCRETE], counts[REF_DISCRETE];
    Moments moments[REF_COMPONENTS];
} Sums;

/* A missing number is imputed if covariances are estimated, and is otherwise omitted. */
static bool has_matrices(const RefColumns *columns)
{
    return columns->width > 1 && (columns->covariance == REF_FULL || columns->covariance == REF_TIED);
}

static void add_numbers(const RefColumns *columns, const RefEmission *emission, const RefRow *row,
                        Real weight, Sums *sums)
{
    RefConditional conditional[REF_COMPONENTS];
    Real component_scores[REF_COMPONENTS];
    for (int m = 0; m < emission->components; m++)
        component_scores[m] =
            ref_gaussian_score(&emission->gaussian[m], columns->width, row, &conditional[m]);
    const Real total = ref_log_sum(component_scores, emission->components);
    for (int m = 0; m < emission->components; m++) {
        const Real responsibility = weight * exp((double)(component_scores[m] - total));
        const double *const centre = emission->gaussian[m].mean;
        Moments *const moments = &sums->moments[m];
        moments->weight += responsibility;
        for (int d = 0; d < columns->width; d++) {
            if (isnan(row->number[d]) && !has_matrices(columns))
                continue;
            const Real deviation = conditional[m].mean[d] - centre[d];
            moments->observed_weight[d] += responsibility;
            moments->first[d] += responsibility * deviation;
            for (int e = 0; e < columns->width; e++)
                if (e == d || has_matrices(columns))
                    moments->second[d][e] +=
                        responsibility *
                        (deviation * (conditional[m].mean[e] - centre[e]) + conditional[m].cov[d][e]);
        }
    }
}

static void add_row(const RefColumns *columns, const RefEmission *emission, const RefRow *row, Real weight,
                    Sums *sums)
{
    for (int c = 0; c < columns->categoricals; c++)
        if (row->symbol[c] != REF_MISSING)
            sums->symbols[c][row->symbol[c]] += weight;
    for (int c = 0; c < columns->poissons; c++)
        if (row->count[c] != REF_MISSING) {
            sums->poisson_weights[c] += weight;
            sums->counts[c] += weight * row->count[c];
        }
    if (columns->width > 0)
        add_numbers(columns, emission, row, weight, sums);
}

static Real sum_values(const Real *values, int count)
{
    Real sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void estimate_parameter(double *parameter, double *evidence, Real sum, Real count, bool frozen)
{
    *evidence = frozen ? INFINITY : count > 0 ? fmax((double)count, DBL_MIN) : 0;
    if (!frozen && count > 0)
        *parameter = (double)(sum / count);
}

static void update_discrete(const RefColumns *columns, const Sums *sums, RefEmission *emission,
                            RefEmission *evidence)
{
    for (int c = 0; c < columns->categoricals; c++)
        for (int k = 0; k <= REF_OTHER; k++)
            estimate_parameter(&emission->emit[c][k], &evidence->emit[c][k], sums->symbols[c][k],
                               sum_values(sums->symbols[c], REF_OTHER + 1), sums->frozen);
    for (int c = 0; c < columns->poissons; c++)
        estimate_parameter(&emission->rate[c], &evidence->rate[c], sums->counts[c], sums->poisson_weights[c],
                           sums->frozen);
}

/* Adds the sums of products about the new mean, and their weights, to `pool`. */
static void add_scatter(const RefColumns *columns, const Moments *moments, Moments *pool)
{
    for (int d = 0; d < columns->width; d++) {
        pool->observed_weight[d] += moments->observed_weight[d];
        for (int e = 0; e < columns->width && moments->observed_weight[d] > 0; e++)
            if (e == d || has_matrices(columns))
                pool->second[d][e] += moments->second[d][e] -
                                      moments->first[d] * moments->first[e] / moments->observed_weight[d];
    }
}

static void update_covariance(const RefColumns *columns, const Moments *scatter, bool frozen,
                              RefGaussian *gaussian, RefGaussian *evidence)
{
    Real trace = 0;
    for (int d = 0; d < columns->width; d++)
        trace += scatter->second[d][d];
    for (int d = 0; d < columns->width; d++)
        for (int e = 0; e < columns->width; e++)
            if (columns->covariance == REF_SPHERICAL)
                estimate_parameter(&gaussian->cov[d][e], &evidence->cov[d][e], d == e ? trace : 0,
                                   sum_values(scatter->observed_weight, columns->width), frozen);
            else
                estimate_parameter(&gaussian->cov[d][e], &evidence->cov[d][e], scatter->second[d][e],
                                   scatter->observed_weight[d], frozen);
}

static void update_gaussians(const RefColumns *columns, const Sums *sums, const Moments *pool,
                             RefEmission *emission, RefEmission *evidence)
{
    Real total = 0;
    for (int m = 0; m < emission->components; m++)
        total += sums->moments[m].weight;
    for (int m = 0; m < emission->components; m++) {
        const Moments *const moments = &sums->moments[m];
        RefGaussian *const gaussian = &emission->gaussian[m], *const gaussian_evidence =
                                                                  &evidence->gaussian[m];
        estimate_parameter(&gaussian->weight, &gaussian_evidence->weight, moments->weight, total,
                           sums->frozen);
        for (int d = 0; d < columns->width; d++)
            estimate_parameter(&gaussian->mean[d], &gaussian_evidence->mean[d],
                               moments->first[d] + moments->observed_weight[d] * gaussian->mean[d],
                               moments->observed_weight[d], sums->frozen);
        Moments component_scatter = {};
        add_scatter(columns, moments, &component_scatter);
        update_covariance(columns, columns->covariance == REF_TIED ? pool : &component_scatter, sums->frozen,
                          gaussian, gaussian_evidence);
    }
}

static void update_emissions(const RefTable *table, const RefSolution *solution, RefFrozen frozen,
                             RefStep step)
{
    RefModel *const model = step.model;
    const size_t n = (size_t)model->states;
    Sums *const sums = ref_allocate(n, sizeof(Sums));
    for (int i = 0; i < model->states; i++) {
        const int owner = model->state[i].tie;
        sums[owner].frozen |= frozen.emit || frozen.state == i;
        for (size_t t = 0; t < table->rows; t++)
            if (solution->posterior[t * n + (size_t)i] > 0)
                add_row(&model->columns, &model->state[owner].emission, &table->row[t],
                        table->row[t].weight * solution->posterior[t * n + (size_t)i], &sums[owner]);
    }
    Moments pool = {};
    for (size_t i = 0; i < n; i++)
        for (int m = 0; m < REF_COMPONENTS; m++)
            add_scatter(&model->columns, &sums[i].moments[m], &pool);
    for (size_t i = 0; i < n; i++) {
        RefEmission *const emission = &model->state[i].emission;
        update_discrete(&model->columns, &sums[i], emission, &step.evidence->state[i].emission);
        update_gaussians(&model->columns, &sums[i], &pool, emission, &step.evidence->state[i].emission);
    }
    free(sums);
}

static void update_transitions(const RefTable *table, const RefSolution *solution, RefFrozen frozen,
                               RefStep step)
{
    const RefModel *const model = step.model;
    const size_t n = (size_t)model->states;
    Real starts[REF_STATES] = {}, stops[REF_STATES] = {};
    for (size_t s = 0; s < table->sequences; s++)
        for (size_t t = table->first[s]; t < table->first[s + 1]; t++)
            for (size_t i = 0; i < n; i++) {
                const Real responsibility = table->row[t].weight * solution->posterior[t * n + i];
                starts[i] += t == table->first[s] || !model->has_transitions ? responsibility : 0;
                stops[i] += t + 1 == table->first[s + 1] && model->stops ? responsibility : 0;
            }
    for (size_t i = 0; i < n; i++) {
        RefState *const state = &step.model->state[i], *const evidence = &step.evidence->state[i];
        const Real outgoing_count = sum_values(solution->transitions + i * n, model->states) + stops[i];
        const bool is_frozen = frozen.trans || frozen.state == (int)i || !model->has_transitions;
        estimate_parameter(&state->start, &evidence->start, starts[i], sum_values(starts, model->states),
                           frozen.start);
        estimate_parameter(&state->stop, &evidence->stop, stops[i], outgoing_count, is_frozen);
        for (size_t j = 0; j < n; j++)
            estimate_parameter(&state->trans[j], &evidence->trans[j], solution->transitions[i * n + j],
                               outgoing_count, is_frozen);
    }
}

RefStep ref_update(const RefModel *model, const RefTable *table, const RefSolution *solution,
                   RefFrozen frozen)
{
    const RefStep step = {ref_model_copy(model), ref_model_new(model->states)};
    update_transitions(table, solution, frozen, step);
    update_emissions(table, solution, frozen, step);
    return step;
}
