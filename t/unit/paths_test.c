/* Tiny random models of every family and topology: the sum over all paths confirms the reference and the
 * programs. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

static void require_same(const char *what, const Real *actual, const Real *expected, size_t count,
                         Real absolute)
{
    for (size_t i = 0; i < count; i++)
        if (!is_close(actual[i], expected[i], absolute, 1e-12))
            fail_case("the reference's %s[%zu] is %.18Lg, but all paths give %.18Lg", what, i, actual[i],
                      expected[i]);
}

static void check_reference(const RefModel *model, const RefTable *table, const RefSolution *expected)
{
    const size_t n = (size_t)model->states;
    RefSolution actual = ref_solve(model, table);
    require_same("loglik", actual.loglik, expected->loglik, table->sequences, 1e-13);
    require_same("best", actual.best, expected->best, table->sequences, 1e-13);
    require_same("forward", actual.forward, expected->forward, table->rows * n, 1e-13);
    require_same("backward", actual.backward, expected->backward, table->rows * n, 1e-13);
    require_same("posterior", actual.posterior, expected->posterior, table->rows * n, 1e-300);
    require_same("moves", actual.transitions, expected->transitions, n * n, 1e-300);
    ref_solution_free(&actual);
}

static void test_path_enumeration(int index)
{
    static const size_t longest[] = {9, 7, 5, 4, 3};
    const int states = 1 + index % 5;
    const ModelSpec spec = draw_model_spec(states, (GraphKind)(index % GRAPH_KINDS));
    TableSpec rows = {.longest = longest[states - 1]};
    rows.sequences = 1 + (size_t)draw_below(6);
    rows.missing = draw_bernoulli(0.5) ? 0.25 : 0;
    rows.jumps = draw_bernoulli(0.3) ? 0.3 : 0;
    rows.weights = draw_bernoulli(0.3);

    RefModel *const model = draw_model(&spec);
    RefTable table = draw_table(model, &rows);
    RefSolution solution = ref_enumerate(model, &table);
    check_reference(model, &table, &solution);
    check_programs(&(TestCase){model, &table, &solution, rows.weights});
    ref_solution_free(&solution);
    ref_table_free(&table);
    free(model);
}

int main(void)
{
    RUN_TEST(run_cases(test_path_enumeration, 5 * GRAPH_KINDS));
    return 0;
}
