/* The programs against the reference, on sizes that are no multiple of a vector's width. */
#include "harness.h"

static TableSpec draw_rows(size_t rows)
{
    TableSpec spec = {.sequences = draw_bernoulli(0.2) ? 1 : 2 + (size_t)draw_below(rows > 200 ? 30 : 4)};
    spec.longest = 1 + 2 * rows / (spec.sequences + 1);
    spec.missing = draw_bernoulli(0.5) ? 0 : draw_bernoulli(0.5) ? 0.02 : 0.3;
    spec.jumps = draw_bernoulli(0.3) ? 0.05 : 0;
    spec.weights = draw_bernoulli(0.3);
    return spec;
}

/* Every number of states, under every graph topology. */
static void test_state_counts(int index)
{
    static const int sizes[] = {1, 2, 3, 7, 33, 149};
    int states = sizes[index / GRAPH_KINDS];
    if (draw_bernoulli(0.3))
        states += draw_below(10);
    ModelSpec model = draw_model_spec(states, (GraphKind)(index % GRAPH_KINDS));
    if (states > 20 && model.columns.width > 3)
        model.columns.width = 3;
    const TableSpec rows = draw_rows(states > 100 ? 30 : states > 20 ? 150 : 400);
    check_generated_case(&model, &rows);
}

/* Every width, under every kind of covariance, with and without missing cells and transitions. */
static void test_gaussian_widths(int index)
{
    static const int widths[] = {1, 2, 3, 5, 9, 17};
    ModelSpec model = draw_model_spec(2 + draw_below(2), draw_bernoulli(0.4) ? GRAPH_NONE : GRAPH_DENSE);
    model.columns.width = widths[index / 8];
    model.columns.covariance = (RefCovariance)(index % 4);
    TableSpec rows = draw_rows(250);
    rows.missing = index / 4 % 2 ? 0.2 : 0;
    check_generated_case(&model, &rows);
}

int main(void)
{
    RUN_TEST(run_cases(test_state_counts, 6 * GRAPH_KINDS));
    RUN_TEST(run_cases(test_gaussian_widths, 6 * 8));
    return 0;
}
