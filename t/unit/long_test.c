/* The programs against the reference on sequences long enough to be cut into segments, under chains that
 * mix quickly, slowly or never. */
#include "harness.h"

static const struct {
    GraphKind graph;
    int states;
    Evidence evidence;
    double separation, jumps;
} cases[] = {
    {GRAPH_DENSE, 2, EVIDENCE_EVERYWHERE, 1, 0},
    {GRAPH_STICKY, 3, EVIDENCE_EVERYWHERE, 0.05, 0},
    {GRAPH_STICKY, 2, EVIDENCE_IN_BURSTS, 1, 1e-3},
    {GRAPH_PERIODIC, 3, EVIDENCE_EARLY, 1, 0},
    {GRAPH_PERIODIC, 4, EVIDENCE_EVERYWHERE, 1, 1e-3},
    {GRAPH_DISCONNECTED, 4, EVIDENCE_LATE, 1, 0},
    {GRAPH_DISCONNECTED, 2, EVIDENCE_EARLY, 1, 0},
    {GRAPH_DISCONNECTED, 3, EVIDENCE_EVERYWHERE, 3, 1e-3},
    {GRAPH_LEFT_RIGHT, 3, EVIDENCE_EVERYWHERE, 3, 1e-3},
    {GRAPH_WITH_ZEROS, 5, EVIDENCE_EVERYWHERE, 40, 0.01},
    {GRAPH_SPARSE, 9, EVIDENCE_EVERYWHERE, 10, 0.01},
    {GRAPH_TINY_ARCS, 3, EVIDENCE_EVERYWHERE, 40, 0.01},
    {GRAPH_NONE, 2, EVIDENCE_EVERYWHERE, 1, 0},
};

static void test_long_sequences(int index)
{
    const int states = cases[index].states + (draw_bernoulli(0.2) ? draw_below(16) : 0);
    ModelSpec model = draw_model_spec(states, cases[index].graph);
    model.separation = cases[index].separation;
    model.emission_zeros &= cases[index].jumps == 0;
    if (model.columns.width > 2 || model.separation != 1)
        model.columns.width = 1 + draw_below(2);
    if (model.separation < 1)
        model.columns.poissons = model.columns.categoricals = 0;

    TableSpec rows = {.evidence = cases[index].evidence, .jumps = cases[index].jumps};
    rows.sequences = draw_bernoulli(0.7) ? 1 : 3;
    rows.longest = 10000 + (size_t)draw_below(states > 2 ? 3000 : 20000);
    rows.missing = draw_bernoulli(0.3) ? 0.1 : 0;
    rows.weights = draw_bernoulli(0.2);
    check_generated_case(&model, &rows);
}

/* More states make shorter segments. */
static void test_many_states(int index)
{
    static const GraphKind graphs[] = {GRAPH_SPARSE, GRAPH_LEFT_RIGHT, GRAPH_STICKY};
    ModelSpec model =
        draw_model_spec(graphs[index] == GRAPH_STICKY ? 33 : 65 + draw_below(70), graphs[index]);
    model.columns.width = model.columns.width > 0;
    model.emission_zeros = model.stops = false;
    check_generated_case(
        &model, &(TableSpec){.sequences = 1, .longest = 1100 + (size_t)draw_below(1000), .jumps = 0.003});
}

/* Enough short sequences to fill several batches. */
static void test_many_sequences(int index)
{
    ModelSpec model = draw_model_spec(2 + draw_below(4), index ? GRAPH_WITH_ZEROS : GRAPH_DENSE);
    model.columns.width = model.columns.width > 0;
    model.stops &= index == 0;
    check_generated_case(&model,
                         &(TableSpec){.sequences = 3000, .longest = 6, .missing = 0.1, .weights = true});
}

int main(void)
{
    RUN_TEST(run_cases(test_long_sequences, sizeof cases / sizeof *cases));
    RUN_TEST(run_cases(test_many_states, 3));
    RUN_TEST(run_cases(test_many_sequences, 2));
    return 0;
}
