/* Every filter's output against the reference. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static OutputTable run_filter(const char *command, size_t rows)
{
    run_program(0, "%s -j %d -m model table", command, 1 + draw_below(3));
    return output_table_read(rows);
}

static void check_scores(const TestCase *test, const char *command, const char *name, const Real *expected)
{
    const RefTable *const table = test->table;
    OutputTable out = run_filter(command, table->sequences);
    for (size_t s = 0; s < table->sequences; s++) {
        check_score_cell(&out, s, find_output_column(&out, "seq"), s);
        check_score_cell(&out, s, find_output_column(&out, "rows"), table->first[s + 1] - table->first[s]);
        check_score_cell(&out, s, find_output_column(&out, "%s", name), expected[s]);
    }
    output_table_free(&out);
}

/* The column `state` may hold any label that is as probable as the rest, to within rounding. */
static void check_most_probable(const TestCase *test, const OutputTable *out)
{
    const RefModel *const model = test->model;
    const size_t column = find_output_column(out, "state");
    for (size_t t = 0; t < out->rows; t++) {
        const Real *const posterior = test->solution->posterior + t * model->states;
        const Real chosen = ref_label_sum(model, get_output_index(out, t, column), posterior);
        for (int label = 0; label < model->states; label++)
            if (ref_label_sum(model, label, posterior) > chosen + 1e-9)
                fail_case("line %zu: q%d is more probable than the state given", t + 2, label);
    }
}

static void check_row_logliks(const TestCase *test, const OutputTable *out)
{
    const RefTable *const table = test->table;
    const size_t column = find_output_column(out, "loglik");
    for (size_t s = 0; s < table->sequences; s++)
        for (size_t t = table->first[s]; t < table->first[s + 1]; t++)
            if (!ref_row_is_empty(&test->model->columns, &table->row[t]))
                check_score_cell(out, t, column,
                                 ref_row_loglik(test->model, test->solution, table->first[s], t));
            else if (strcmp(get_output_cell(out, t, column), "NA") != 0)
                fail_case("line %zu: a row with no cells has a log-likelihood", t + 2);
}

static void check_filtered(const TestCase *test)
{
    OutputTable out = run_filter("hmm-forward --rows", test->table->rows);
    Real *const filtered = ref_allocate(out.rows * test->model->states, sizeof(Real));
    for (size_t t = 0; t < out.rows; t++)
        ref_filtered(test->model, test->solution, t, filtered + t * test->model->states);
    check_probability_columns(&out, test->model, filtered, SIX_DIGITS);
    check_row_logliks(test, &out);
    free(filtered);
    output_table_free(&out);
}

/* Paths may tie, so the one printed is right if the best path with its labels scores as the best of all. */
static void check_path(const TestCase *test)
{
    const RefModel *const model = test->model;
    const size_t n = (size_t)model->states, *const first = test->table->first;
    OutputTable out = run_filter("hmm-viterbi", test->table->rows);
    const size_t column = find_output_column(&out, "state");
    Real *const allowed = ref_allocate(out.rows * n, sizeof(Real));
    for (size_t t = 0; t < out.rows; t++) {
        const int label = get_output_index(&out, t, column);
        for (size_t i = 0; i < n; i++)
            allowed[t * n + i] =
                model->state[i].label == label ? test->solution->score[t * n + i] : -INFINITY;
    }
    for (size_t s = 0; s < test->table->sequences; s++) {
        const Real score = ref_best_score(model, allowed + first[s] * n, first[s + 1] - first[s]);
        if (!is_close(score, test->solution->best[s], 1e-9, 1e-13))
            fail_case("the path of sequence %zu scores %.15Lg, and the best %.15Lg", s, score,
                      test->solution->best[s]);
    }
    free(allowed);
    output_table_free(&out);
}

static void check_posteriors(const TestCase *test, bool trellis)
{
    const int n = test->model->states;
    OutputTable out = run_filter(trellis ? "hmm-posterior --trellis" : "hmm-posterior", test->table->rows);
    check_probability_columns(&out, test->model, test->solution->posterior, trellis ? 1e-9 : SIX_DIGITS);
    check_most_probable(test, &out);
    for (int i = 0; trellis && i < n; i++) {
        const size_t forward = find_output_column(&out, "log_forward_q%d", i);
        const size_t backward = find_output_column(&out, "log_backward_q%d", i);
        for (size_t t = 0; t < out.rows; t++) {
            check_score_cell(&out, t, forward, test->solution->forward[t * n + i]);
            check_score_cell(&out, t, backward, test->solution->backward[t * n + i]);
        }
    }
    output_table_free(&out);
}

static void check_classes(const TestCase *test)
{
    OutputTable out = run_filter("gmm-classify", test->table->rows);
    check_most_probable(test, &out);
    check_row_logliks(test, &out);
    const size_t state = find_output_column(&out, "state"), p = find_output_column(&out, "p");
    for (size_t t = 0; t < out.rows; t++)
        check_rounded_cell(&out, t, p,
                           ref_label_sum(test->model, get_output_index(&out, t, state),
                                         test->solution->posterior + t * test->model->states),
                           0);
    output_table_free(&out);
}

void check_programs(const TestCase *test)
{
    save_model(test->model, "model");
    save_table(&test->model->columns, test->table, "table");
    check_scores(test, "hmm-forward", "loglik", test->solution->loglik);
    if (!isfinite(ref_weighted_loglik(test->model, test->table, test->solution))) {
        run_program(1, "hmm-viterbi -m model table");
        run_program(1, "hmm-posterior -m model table");
        run_program(1, "%s -t 0 -i 1 -m model table", test->model->has_transitions ? "hmm-bw" : "gmm-em");
        return;
    }
    check_scores(test, "hmm-viterbi --score", "logprob", test->solution->best);
    check_filtered(test);
    check_forecast(test);
    check_path(test);
    check_posteriors(test, false);
    check_posteriors(test, true);
    if (!test->model->has_transitions)
        check_classes(test);
    check_training_step(test);
}

void check_generated_case(const ModelSpec *model_spec, const TableSpec *table_spec)
{
    RefModel *const model = draw_model(model_spec);
    RefTable table = draw_table(model, table_spec);
    RefSolution solution = ref_solve(model, &table);
    check_programs(&(TestCase){model, &table, &solution, table_spec->weights});
    ref_solution_free(&solution);
    ref_table_free(&table);
    free(model);
}
