/* Properties of training on any model: no step lowers the likelihood, and training on a model's samples
 * recovers the model. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void test_monotonic_likelihood(int index)
{
    ModelSpec spec = draw_model_spec(2 + draw_below(3), (GraphKind)index);
    spec.emission_zeros = spec.stops = false;
    const TableSpec rows = {.sequences = 4, .longest = 80, .missing = 0.1 * draw_below(3), .jumps = 0.2};
    RefModel *const model = draw_model(&spec);
    RefTable table = draw_table(model, &rows);
    save_model(model, "model");
    save_table(&model->columns, &table, "table");

    RefSolution solution = ref_solve(model, &table);
    Real before = ref_weighted_loglik(model, &table, &solution), after;
    for (int steps = 1; steps <= 6; steps++, before = after) {
        char options[32];
        snprintf(options, sizeof options, "-t 0 -i %d", steps);
        RefModel *const trained = train_model(&(TestCase){model, &table, &solution, false}, options, &after);
        if (after < before - bound_rounding_error(trained, &table))
            fail_case("the log-likelihood fell from %.15Lg to %.15Lg", before, after);
        free(trained);
    }
    ref_solution_free(&solution);
    ref_table_free(&table);
    free(model);
}

static double sample_and_score(const RefModel *model)
{
    save_model(model, "model");
    run_program(0, "hmm-sample -m model -n 5000 --seed %d", draw_below(1000));
    rename("out", "table");
    run_program(0, "hmm-forward -m model table");
    OutputTable out = output_table_read(1);
    const double loglik = strtod(get_output_cell(&out, 0, find_output_column(&out, "loglik")), nullptr);
    output_table_free(&out);
    return loglik;
}

/* By Wilks's theorem, twice the gain of the best fit over the true model is chi-squared, with a degree
 * for each parameter.  More means that the sample is not the model's; less than none, a poor fit. */
static void require_likely_gain(double true_loglik)
{
    const double gain = 2 * (load_info("out", "loglik") - true_loglik);
    const double degrees = load_info("out", "parameters");
    if (!(gain > -0.01 && gain < degrees + 6 * sqrt(2 * degrees) + 15))
        fail_case("twice the gain over the true model is %g, with %g parameters", gain, degrees);
}

static void test_sampling(int index)
{
    ModelSpec spec = draw_model_spec(1 + draw_below(4), (GraphKind)(index % GRAPH_KINDS));
    spec.stops = spec.other = spec.extreme_scales = false;
    RefModel *const model = draw_model(&spec);
    const double true_loglik = sample_and_score(model);
    /* The floor is below every true variance, and keeps a state with few rows from an unbounded gain. */
    run_program(0, "%s -t 0 -i 5 --var-floor 0.25 -m model table",
                model->has_transitions ? "hmm-bw" : "gmm-em");
    require_likely_gain(true_loglik);
    free(model);
}

static void test_parameter_recovery(int index)
{
    const ModelSpec spec = {.states = 2 + draw_below(2),
                            .graph = index % 2 ? GRAPH_DENSE : GRAPH_NONE,
                            .columns = {.width = 3, .covariance = (RefCovariance)(index / 2)},
                            .components = 1,
                            .separation = 8};
    RefModel *const model = draw_model(&spec);
    const double true_loglik = sample_and_score(model);
    run_program(0, "%s -k %d -c %s table", model->has_transitions ? "hmm-bw" : "gmm-em", model->states,
                get_covariance_name(spec.columns.covariance));
    require_likely_gain(true_loglik);
    free(model);
}

int main(void)
{
    RUN_TEST(run_cases(test_monotonic_likelihood, GRAPH_KINDS));
    RUN_TEST(run_cases(test_sampling, 2 * GRAPH_KINDS));
    RUN_TEST(run_cases(test_parameter_recovery, 8));
    return 0;
}
