/* --nbest, --samples and --residuals on tiny random models, against the enumeration of all paths. */
#include "harness.h"

#include <string.h>

enum { MAX_PATHS = 1024, PATH_COUNT = 12, SAMPLE_COUNT = 1500 };

/* A path is a number in base `states`, whose digit i is the state at row i of the sequence. */
typedef struct {
    size_t first, length, count;
    Real logs[MAX_PATHS];
} Enumeration;

static int get_digit(size_t path, size_t index, int base)
{
    while (index--)
        path /= (size_t)base;
    return (int)(path % (size_t)base);
}

static void enumerate_paths(const TestCase *test, size_t sequence, Enumeration *paths)
{
    const RefModel *const model = test->model;
    paths->first = test->table->first[sequence];
    paths->length = test->table->first[sequence + 1] - paths->first;
    paths->count = (size_t)lround(pow(model->states, (double)paths->length));
    for (size_t path = 0; path < paths->count; path++) {
        Real sum = ref_log_stop(model, get_digit(path, paths->length - 1, model->states));
        for (size_t i = 0; i < paths->length; i++) {
            const int state = get_digit(path, i, model->states);
            sum += logl(i ? ref_transition(model, get_digit(path, i - 1, model->states), state)
                          : model->state[state].start);
            sum += ref_score(model, state, &test->table->row[paths->first + i]);
        }
        paths->logs[path] = sum;
    }
}

static size_t read_path(const OutputTable *output, const Enumeration *paths, size_t column, int states)
{
    size_t path = 0;
    for (size_t i = paths->length; i-- > 0;)
        path = path * (size_t)states + (size_t)get_output_index(output, paths->first + i, column);
    return path;
}

static int compare_descending(const void *a, const void *b)
{
    return (*(const Real *)a < *(const Real *)b) - (*(const Real *)a > *(const Real *)b);
}

/* Each listed path is new and has the probability of its rank.  Returns the number of listed paths. */
static size_t check_ranked_paths(const TestCase *test, const OutputTable *output, Enumeration *paths,
                                 Real *scores)
{
    static Real sorted[MAX_PATHS];
    qsort(memcpy(sorted, paths->logs, sizeof sorted), paths->count, sizeof *sorted, compare_descending);
    size_t count = 0;
    for (size_t rank = 0; rank < PATH_COUNT; rank++) {
        const size_t column = find_output_column(output, "state_%zu", rank + 1);
        const bool exists = rank < paths->count && sorted[rank] > -INFINITY;
        if (exists == (strcmp(get_output_cell(output, paths->first, column), "NA") == 0))
            fail_case("rank %zu at row %zu must %sbe NA", rank + 1, paths->first, exists ? "not " : "");
        if (!exists)
            continue;
        Real *const actual = &paths->logs[read_path(output, paths, column, test->model->states)];
        if (!is_close(*actual, sorted[rank], 1e-9, 1e-12))
            fail_case("rank %zu at row %zu has %Lg, not %Lg", rank + 1, paths->first, *actual, sorted[rank]);
        *actual = NAN;
        scores[count++] = sorted[rank];
    }
    return count;
}

static void check_nbest(const TestCase *test)
{
    static Enumeration paths;
    Real scores[8 * PATH_COUNT];
    size_t count = 0;
    run_program(0, "hmm-viterbi -m model --nbest %d table", PATH_COUNT);
    OutputTable output = output_table_read(test->table->rows);
    for (size_t sequence = 0; sequence < test->table->sequences; sequence++) {
        enumerate_paths(test, sequence, &paths);
        count += check_ranked_paths(test, &output, &paths, scores + count);
    }
    output_table_free(&output);
    run_program(0, "hmm-viterbi -m model --nbest %d --score table", PATH_COUNT);
    output = output_table_read(count);
    for (size_t row = 0; row < count; row++)
        check_score_cell(&output, row, find_output_column(&output, "logprob"), scores[row]);
    output_table_free(&output);
}

/* Each path's frequency is within 5 standard deviations, and 3 draws, of its expectation. */
static void check_samples(const TestCase *test)
{
    static Enumeration paths;
    run_program(0, "hmm-posterior -m model --samples %d table", SAMPLE_COUNT);
    OutputTable output = output_table_read(test->table->rows);
    const size_t first_column = find_output_column(&output, "sample_1");
    for (size_t sequence = 0; sequence < test->table->sequences; sequence++) {
        enumerate_paths(test, sequence, &paths);
        size_t counts[MAX_PATHS] = {};
        for (size_t i = 0; i < SAMPLE_COUNT; i++)
            counts[read_path(&output, &paths, first_column + i, test->model->states)]++;
        for (size_t path = 0; path < paths.count; path++) {
            const Real expected = SAMPLE_COUNT * expl(paths.logs[path] - test->solution->loglik[sequence]);
            if (fabsl(counts[path] - expected) > (expected < 1e-9 ? 0.5 : 5 * sqrtl(expected) + 3))
                fail_case("path %zu of sequence %zu has %zu draws, not %Lg", path, sequence, counts[path],
                          expected);
        }
    }
    output_table_free(&output);
}

/* P(X < x) + P(X = x) / 2 of the column x0 or n0; NaN if the cell is missing. */
static Real compute_mid_cdf(const RefEmission *emission, const RefRow *row, bool is_count)
{
    Real sum = 0, mass = expl(-(Real)emission->rate[0]);
    for (int k = 0; is_count && k <= row->count[0]; mass *= emission->rate[0] / (Real)++k)
        sum += k < row->count[0] ? mass : mass / 2;
    for (const RefGaussian *g = emission->gaussian;
         !is_count && g < emission->gaussian + emission->components; g++)
        sum += g->weight * erfcl((g->mean[0] - (Real)row->number[0]) / sqrtl(2 * (Real)g->cov[0][0])) / 2;
    return is_count && row->count[0] == REF_MISSING ? NAN : sum;
}

static Real compute_mixed_cdf(const TestCase *test, size_t row, bool is_first, bool is_smoothed,
                              bool is_count)
{
    const RefModel *const model = test->model;
    const size_t n = (size_t)model->states;
    Real logs[REF_STATES], terms[REF_STATES], sum = 0;
    for (int state = 0; state < model->states; state++) {
        for (int from = 0; !is_first && from < model->states; from++)
            terms[from] = test->solution->forward[(row - 1) * n + (size_t)from] +
                          logl(ref_transition(model, from, state));
        logs[state] = (is_first ? logl(model->state[state].start) : ref_log_sum(terms, model->states)) +
                      (is_smoothed ? test->solution->backward[row * n + (size_t)state] : 0);
    }
    for (int state = 0; state < model->states; state++)
        sum += expl(logs[state] - ref_log_sum(logs, model->states)) *
               compute_mid_cdf(&model->state[model->state[state].tie].emission, &test->table->row[row],
                               is_count);
    return sum;
}

static void check_residuals(const TestCase *test, bool is_smoothed)
{
    const bool is_count = test->model->columns.width == 0;
    run_program(0, "%s -m model --residuals table", is_smoothed ? "hmm-posterior" : "hmm-forward --rows");
    OutputTable output = output_table_read(test->table->rows);
    const size_t column = find_output_column(&output, "residual_%c0", is_count ? 'n' : 'x');
    for (size_t row = 0, sequence = 0; row < test->table->rows; row++) {
        const bool is_first = row == test->table->first[sequence];
        sequence += is_first;
        const Real expected = compute_mixed_cdf(test, row, is_first, is_smoothed, is_count);
        const char *const cell = get_output_cell(&output, row, column);
        if (isnan(expected) ? strcmp(cell, "NA") != 0
                            : !is_close(erfcl(-strtold(cell, nullptr) / sqrtl(2)) / 2, expected, 3e-6, 0))
            fail_case("the residual of row %zu is %s, but the cumulative probability is %Lg", row, cell,
                      expected);
    }
    output_table_free(&output);
}

static void test_against_enumeration(int index)
{
    static const size_t max_lengths[] = {9, 7, 5, 4};
    const int states = 1 + index % 4;
    ModelSpec spec = draw_model_spec(states, (GraphKind)(index % GRAPH_KINDS));
    spec.labels = false;
    const TableSpec rows = {1 + (size_t)draw_below(5), max_lengths[states - 1],
                            .missing = index % 3 ? 0.4 : 0};
    RefModel *const model = draw_model(&spec);
    RefTable table = draw_table(model, &rows);
    RefSolution solution = ref_enumerate(model, &table);
    const TestCase test = {model, &table, &solution, false};
    save_model(model, "model");
    save_table(&model->columns, &table, "table");
    if (ref_weighted_loglik(model, &table, &solution) > -INFINITY) {
        check_nbest(&test);
        check_samples(&test);
        for (int is_smoothed = 0; is_smoothed <= 1 && model->columns.width + model->columns.poissons > 0;
             is_smoothed++)
            check_residuals(&test, is_smoothed);
    } else {
        run_program(1, "hmm-viterbi -m model --nbest 2 table");
        run_program(1, "hmm-posterior -m model --samples 2 table");
    }
    ref_solution_free(&solution);
    ref_table_free(&table);
    free(model);
}

int main(void)
{
    RUN_TEST(run_cases(test_against_enumeration, 4 * GRAPH_KINDS));
    return 0;
}
