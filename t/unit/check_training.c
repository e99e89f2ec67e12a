/* A step of training against the reference's. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An estimate from less than this many rows is not compared. */
static const double min_evidence = 1e-4;

/* A covariance that is at its floor is nearly singular, and a density loses this factor of a
 * double's precision: the most by which a variance exceeds what the columns before it leave unexplained. */
Real bound_rounding_error(const RefModel *model, const RefTable *table)
{
    Real worst = 1, lower[REF_WIDTH][REF_WIDTH];
    for (int i = 0; i < model->states; i++)
        for (int m = 0; m < model->state[i].emission.components; m++) {
            const RefGaussian *const gaussian = &model->state[i].emission.gaussian[m];
            if (!ref_factor(gaussian, model->columns.width, lower))
                fail_case("a covariance of q%d is not positive definite", i);
            for (int d = 0; d < model->columns.width; d++)
                worst = fmaxl(worst, gaussian->cov[d][d] / (lower[d][d] * lower[d][d]));
        }
    return 1e-9 + 1e-14 * worst * table->rows * model->columns.width;
}

RefModel *train_model(const TestCase *test, const char *options, Real *loglik)
{
    run_program(0, "%s %s%s -j %d -m model table", test->model->has_transitions ? "hmm-bw" : "gmm-em",
                options, test->weights ? " -w w" : "", 1 + draw_below(3));
    const double claimed = load_info("out", "loglik");
    RefModel *const trained = load_model(test->model, "out");
    if (trained->has_transitions != test->model->has_transitions || trained->stops != test->model->stops)
        fail_case("the model gained or lost its transitions or stops");
    RefSolution solution = ref_solve(trained, test->table);
    *loglik = ref_weighted_loglik(trained, test->table, &solution);
    ref_solution_free(&solution);
    if (!isfinite(*loglik) || !is_close(claimed, *loglik, bound_rounding_error(trained, test->table), 1e-11))
        fail_case("info loglik is %.15g, but the model scores %.15Lg", claimed, *loglik);
    return trained;
}

/* The same number in the models before and after the step, and the evidence for it. */
typedef struct {
    double before, actual, expected, evidence;
} Estimate;

#define ESTIMATE(member) ((Estimate){before->member, actual->member, expected->member, evidence->member})

static void check_estimate(Estimate estimate, double tolerance, const char *word, int state, int index)
{
    if (isinf(estimate.evidence) || estimate.evidence == 0
            ? is_close(estimate.actual, estimate.expected, 0, 1e-15)
            : estimate.evidence < min_evidence ||
                  is_close(estimate.actual, estimate.expected, tolerance, 1e-13))
        return;
    fail_case("%s %d of q%d is %.15g, expected %.15g from %g rows", word, index, state, estimate.actual,
              estimate.expected, estimate.evidence);
}

static void check_probability(Estimate estimate, const char *word, int state, int index)
{
    if (estimate.before == 0 && estimate.actual != 0)
        fail_case("%s %d of q%d was zero and is %g", word, index, state, estimate.actual);
    check_estimate(estimate, 1e-9 * estimate.expected + NEGLIGIBLE / min_evidence, word, state, index);
}

/* Whether an estimate is so far from singular that no floor may touch it. */
static bool is_well_determined(const RefGaussian *estimate, const RefGaussian *before, int width)
{
    RefGaussian rest = *estimate;
    Real lower[REF_WIDTH][REF_WIDTH];
    for (int d = 0; d < width; d++)
        rest.cov[d][d] -= 0.01 * before->cov[d][d];
    return ref_factor(&rest, width, lower);
}

/* Floors follow the step between a column's values, which two values cannot show to be small. */
static bool has_three_values(const TestCase *test)
{
    for (int d = 0; d < test->model->columns.width; d++) {
        size_t values = 0;
        for (size_t t = 0; t < test->table->rows; t++)
            values += !isnan(test->table->row[t].number[d]);
        if (values < 3)
            return false;
    }
    return true;
}

static void check_gaussian(const TestCase *test, int state, const RefGaussian *before,
                           const RefGaussian *actual, const RefGaussian *expected,
                           const RefGaussian *evidence)
{
    const int width = test->model->columns.width;
    const bool unfloored = has_three_values(test) && is_well_determined(expected, before, width);
    check_probability(ESTIMATE(weight), "weight", state, 0);
    for (int d = 0; d < width; d++) {
        check_estimate(ESTIMATE(mean[d]), 1e-9 * sqrt(before->cov[d][d]), "mean", state, d);
        for (int e = 0; e < width && unfloored; e++)
            check_estimate(ESTIMATE(cov[d][e]), 1e-9 * sqrt(expected->cov[d][d] * expected->cov[e][e]), "cov",
                           state, d * width + e);
    }
}

static void check_emission(const TestCase *test, int state, const RefEmission *before,
                           const RefEmission *actual, const RefEmission *expected,
                           const RefEmission *evidence)
{
    const RefColumns *const columns = &test->model->columns;
    for (int c = 0; c < columns->categoricals; c++)
        for (int k = 0; k <= REF_OTHER; k++)
            check_probability(ESTIMATE(emit[c][k]), "emit", state, k);
    for (int c = 0; c < columns->poissons; c++)
        check_probability(ESTIMATE(rate[c]), "rate", state, c);
    for (int m = 0; m < before->components; m++)
        check_gaussian(test, state, &before->gaussian[m], &actual->gaussian[m], &expected->gaussian[m],
                       &evidence->gaussian[m]);
}

static void check_state(const TestCase *test, int i, const RefState *actual, const RefState *expected,
                        const RefState *evidence)
{
    const RefState *const before = &test->model->state[i];
    if (actual->tie != before->tie || actual->label != before->label)
        fail_case("the tie or label of q%d changed", i);
    check_probability(ESTIMATE(start), "start", i, 0);
    check_probability(ESTIMATE(stop), "stop", i, 0);
    for (int j = 0; j < test->model->states; j++)
        check_probability(ESTIMATE(trans[j]), "trans", i, j);
    if (before->tie == i)
        check_emission(test, i, &before->emission, &actual->emission, &expected->emission,
                       &evidence->emission);
}

/* Usually nothing is frozen.  A state alone cannot be frozen where all share a covariance. */
static RefFrozen draw_frozen(const RefModel *model, char *options, size_t size)
{
    RefFrozen frozen = {draw_bernoulli(0.1), model->has_transitions && draw_bernoulli(0.1),
                        draw_bernoulli(0.1), -1};
    char state[16] = "";
    if (draw_bernoulli(0.15) && model->columns.covariance != REF_TIED) {
        frozen.state = draw_below(model->states);
        snprintf(state, sizeof state, ",q%d", frozen.state);
    }
    char list[64];
    snprintf(list, sizeof list, "%s%s%s%s", frozen.start ? ",start" : "", frozen.trans ? ",trans" : "",
             frozen.emit ? ",emit" : "", state);
    snprintf(options, size, "-t 0 -i 1%s%s", *list ? " --fix " : "", *list ? list + 1 : "");
    return frozen;
}

void check_training_step(const TestCase *test)
{
    char options[128];
    const RefFrozen frozen = draw_frozen(test->model, options, sizeof options);
    const RefStep expected = ref_update(test->model, test->table, test->solution, frozen);
    Real loglik;
    RefModel *const actual = train_model(test, options, &loglik);
    for (int i = 0; i < actual->states; i++)
        check_state(test, i, &actual->state[i], &expected.model->state[i], &expected.evidence->state[i]);
    free(actual);
    free(expected.model);
    free(expected.evidence);
}
