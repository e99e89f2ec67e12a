/* Covariates, continuous time and durations against a sum over all paths, in random combinations with the
 * kinds of start, an autoregression, a regression, forbidden transitions and missing cells. */
#include "harness.h"

#include "infer/e_step.h"
#include "model/file.h"
#include "model/parameters.h"
#include "model/transitions.h"

enum { MAX_K = 10, MAX_LENGTH = 8, SEQUENCES = 3, MAX_STAY = 400, TABLE_LENGTH = 3 };
typedef enum {
    KIND_CONSTANT,
    KIND_COVARIATES,
    KIND_TIME,
    KIND_POISSON,
    KIND_NEGBINOMIAL,
    KIND_EMPIRICAL,
    KINDS
} Kind;
typedef Real Matrix[MAX_K][MAX_K];

typedef struct {
    double y, x, time;
    bool is_high; /* the level of a text covariate */
} Row;

typedef struct {
    Kind kind;
    int k, order, lengths[SEQUENCES];
    bool is_stationary;
    double start[MAX_K], means[MAX_K], lag_slope, x_slope;
    double weights[MAX_K][MAX_K]; /* probabilities or intensities */
    double slopes[MAX_K][MAX_K][2], duration[MAX_K][TABLE_LENGTH + 1];
    Row rows[SEQUENCES][MAX_LENGTH];
    Real stay[MAX_K][MAX_STAY + 2], survival[MAX_K][MAX_STAY + 2]; /* P(length = d) and P(length >= d) */
} Case;

static double draw_uniform(double low, double high)
{
    return low + (high - low) * (draw_below(100000) + 1) / 100001;
}

static void draw_distribution(double *values, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total += values[i] *= draw_uniform(0.1, 1);
    for (int i = 0; i < count; i++)
        values[i] /= total;
}

static void tabulate_stays(Case *c, int state)
{
    const double *const v = c->duration[state];
    for (int d = MAX_STAY; d >= 1; d--) {
        const Real x = d - 1, mean = v[0], size = v[1];
        c->stay[state][d] =
            c->kind == KIND_POISSON ? expl(x * logl(mean) - mean - lgammal(x + 1))
            : c->kind == KIND_NEGBINOMIAL
                ? expl(lgammal(x + size) - lgammal(size) - lgammal(x + 1) +
                       size * logl(size / (size + mean)) + x * logl(mean / (size + mean)))
            : d < TABLE_LENGTH
                ? v[d - 1]
                : v[TABLE_LENGTH - 1] * powl(v[TABLE_LENGTH], d - TABLE_LENGTH) * (1 - v[TABLE_LENGTH]);
        c->survival[state][d] = c->survival[state][d + 1] + c->stay[state][d];
    }
}

/* The arcs always include a cycle, so that a stationary start exists. */
static void draw_state(Case *c, int i, double density)
{
    for (int j = 0; j < c->k; j++) {
        c->weights[i][j] = j == i ? c->kind < KIND_TIME : j == (i + 1) % c->k || draw_bernoulli(density);
        for (int term = 0; j != i && term < 2; term++)
            c->slopes[i][j][term] = draw_uniform(-2, 2);
    }
    draw_distribution(c->weights[i], c->k);
    for (int j = 0; c->kind == KIND_TIME && j < c->k; j++)
        c->weights[i][j] *= 0.3 * (i + 1);
    c->means[i] = draw_uniform(-2, 2);
    c->start[i] = 1;
    for (int j = 0; j <= TABLE_LENGTH; j++)
        c->duration[i][j] = draw_uniform(0.5, 2.5);
    if (c->kind == KIND_EMPIRICAL) {
        draw_distribution(c->duration[i], TABLE_LENGTH);
        c->duration[i][TABLE_LENGTH] = draw_bernoulli(0.7) ? draw_uniform(0.1, 0.8) : 0;
    }
    if (c->kind >= KIND_POISSON)
        tabulate_stays(c, i);
}

static void draw_case(Case *c, int index)
{
    static const int sizes[] = {2, 3, 4, MAX_K}, max_lengths[] = {MAX_LENGTH, 6, 5, 3};
    const int size = index / KINDS % 4;
    *c = (Case){.kind = (Kind)(index % KINDS), .k = sizes[size]};
    c->is_stationary = draw_bernoulli(0.5);
    c->order = draw_bernoulli(0.4);
    c->lag_slope = draw_uniform(-0.8, 0.8);
    c->x_slope = draw_bernoulli(0.5) ? draw_uniform(-1, 1) : 0;
    const double density = draw_bernoulli(0.5);
    for (int i = 0; i < c->k; i++)
        draw_state(c, i, density);
    draw_distribution(c->start, c->k);
    for (int s = 0; s < SEQUENCES; s++) {
        c->lengths[s] =
            c->order + (s == 0 ? max_lengths[size] - c->order : 1 + draw_below(max_lengths[size] - c->order));
        for (int t = 0; t < c->lengths[s]; t++) {
            Row *const row = &c->rows[s][t];
            row->y = draw_bernoulli(0.15) ? NAN : draw_uniform(-3, 3);
            row->x = draw_uniform(-1, 3);
            row->is_high = draw_bernoulli(0.5);
            row->time = (t > 0 ? row[-1].time : 0) + (double[]){0, 0.01, 1, 1, 7.5, 300}[draw_below(6)];
        }
    }
}

static void save_state(const Case *c, int i, FILE *file)
{
    fprintf(file, "start q%d %.17g\nmean q%d 1 %.17g\nvar q%d 1 1\n", i, c->start[i], i, c->means[i], i);
    if (c->order)
        fprintf(file, "coefficient q%d y y[-1] %.17g\n", i, c->lag_slope);
    if (c->x_slope != 0)
        fprintf(file, "coefficient q%d y x %.17g\n", i, c->x_slope);
    const double *const v = c->duration[i];
    if (c->kind == KIND_POISSON)
        fprintf(file, "duration q%d poisson %.17g\n", i, v[0]);
    if (c->kind == KIND_NEGBINOMIAL)
        fprintf(file, "duration q%d negbinomial %.17g %.17g\n", i, v[0], v[1]);
    if (c->kind == KIND_EMPIRICAL)
        fprintf(file, "duration q%d empirical %.17g %.17g %.17g\nduration-tail q%d %.17g\n", i, v[0], v[1],
                v[2], i, v[3]);
}

static void save_case(const Case *c)
{
    FILE *file = fopen("model", "w");
    CHECK(file);
    fprintf(file, "model 1\ncolumn y gaussian\n%s%s%s%s", c->is_stationary ? "stationary\n" : "",
            c->order ? "order 1\n" : "", c->kind == KIND_TIME ? "time t\n" : "",
            c->kind == KIND_COVARIATES ? "levels g low high\ntrans-term x 0.7 1.3\n" : "");
    for (int i = 0; i < c->k; i++)
        save_state(c, i, file);
    for (int i = 0; i < c->k; i++)
        for (int j = 0; j < c->k; j++) {
            if (c->weights[i][j] > 0)
                fprintf(file, "%s q%d q%d %.17g\n", c->kind == KIND_TIME ? "intensity" : "trans", i, j,
                        c->weights[i][j]);
            for (int term = 0; c->weights[i][j] > 0 && c->kind == KIND_COVARIATES && i != j && term < 2;
                 term++)
                fprintf(file, "trans-coefficient q%d q%d %s %.17g\n", i, j, term ? "g=high" : "x",
                        c->slopes[i][j][term]);
        }
    fputs("end\n", file);
    fclose(file);
    file = fopen("table", "w");
    CHECK(file);
    fputs("seq\ty\tx\tg\tt\n", file);
    for (int s = 0; s < SEQUENCES; s++)
        for (const Row *row = c->rows[s]; row < c->rows[s] + c->lengths[s]; row++)
            fprintf(file, "%d\t%.17g\t%.17g\t%s\t%.17g\n", s, row->y, row->x, row->is_high ? "high" : "low",
                    row->time);
    fclose(file);
}

static void square_matrix(int k, Matrix matrix, int times)
{
    for (; times > 0; times--) {
        Matrix square = {};
        for (int i = 0; i < k; i++) {
            Real total = 0;
            for (int j = 0; j < k * k; j++) {
                square[i][j % k] += matrix[i][j / k] * matrix[j / k][j % k];
                total += matrix[i][j / k] * matrix[j / k][j % k];
            }
            for (int j = 0; j < k; j++)
                square[i][j] /= total;
        }
        memcpy(matrix, square, sizeof square);
    }
}

/* The step into a row.  exp(Q d) is the limit of (I + Q d / n)^n, here with n = 2^56. */
static void compute_step(const Case *c, const Row *row, Real interval, Matrix step)
{
    for (int i = 0; i < c->k; i++) {
        Real total = 0;
        for (int j = 0; j < c->k; j++) {
            const Real shift = c->kind == KIND_COVARIATES
                                   ? (Real)c->slopes[i][j][0] * row->x + c->slopes[i][j][1] * row->is_high
                                   : 0;
            step[i][j] = c->kind != KIND_TIME ? c->weights[i][j] * expl(shift)
                         : j == i             ? 1
                                              : c->weights[i][j] * interval / 0x1p56L;
            total += step[i][j];
        }
        for (int j = 0; j < c->k; j++)
            step[i][j] /= total;
    }
    square_matrix(c->k, step, c->kind == KIND_TIME ? 56 : 0);
}

/* The stationary start is a row of a high power of the lazy chain, weighted by any mean durations. */
static void compute_start(const Case *c, const Row *row, Real *start, Real *mean_stays)
{
    Matrix limit;
    compute_step(c, row, 1, limit);
    for (int i = 0; i < c->k; i++)
        limit[i][i] += 1;
    square_matrix(c->k, limit, 30);
    Real total = 0;
    for (int i = 0; i < c->k; i++) {
        mean_stays[i] = c->kind < KIND_POISSON;
        for (int d = 1; d <= MAX_STAY; d++)
            mean_stays[i] += c->survival[i][d];
        total += start[i] = c->is_stationary ? limit[0][i] * mean_stays[i] : c->start[i];
    }
    for (int i = 0; i < c->k; i++)
        start[i] /= total;
}

/* The probability of the stays of a path of `length` rows.  The last stay is censored. */
static Real weigh_stays(const Case *c, const int *path, int length, const Real *mean_stays)
{
    Real weight = 1;
    for (int first = 0, end = 1; first < length; end++) {
        const int state = path[first], d = end - first;
        if (end < length && path[end] == state)
            continue;
        const Real *const table = end < length ? c->stay[state] : c->survival[state];
        Real term = table[d];
        if (first == 0 && c->is_stationary) { /* any number of rows may have elapsed */
            for (int longer = d + 1; longer <= MAX_STAY; longer++)
                term += table[longer];
            term /= mean_stays[state];
        }
        weight *= term * (end < length ? c->weights[state][path[end]] : 1);
        first = end;
    }
    return weight;
}

static Real compute_density(const Case *c, const Row *row, int state)
{
    const Real z = row->y - (c->means[state] + (Real)c->x_slope * row->x +
                             (c->order ? (Real)c->lag_slope * row[-1].y : 0));
    return isnan(z) ? 1 : expl(-z * z / 2) / sqrtl(2 * acosl(-1));
}

typedef struct {
    Real total, best, second, posteriors[MAX_LENGTH][MAX_K];
    Matrix counts;
    int best_path[MAX_LENGTH];
} Enumeration;

/* Enumerates the paths through the scored rows of a sequence. */
static void enumerate_paths(const Case *c, const Row *rows, int length, Enumeration *result)
{
    *result = (Enumeration){};
    Matrix steps[MAX_LENGTH];
    Real start[MAX_K], mean_stays[MAX_K], densities[MAX_LENGTH][MAX_K];
    compute_start(c, rows, start, mean_stays);
    for (int t = 0; t < length; t++) {
        compute_step(c, rows + t, t > 0 ? (Real)rows[t].time - rows[t - 1].time : 0, steps[t]);
        for (int state = 0; state < c->k; state++)
            densities[t][state] = compute_density(c, rows + t, state);
    }
    for (int path[MAX_LENGTH + 1] = {}; path[length] == 0;) {
        Real weight =
            start[path[0]] * (c->kind >= KIND_POISSON ? weigh_stays(c, path, length, mean_stays) : 1);
        for (int t = 0; t < length; t++)
            weight *= densities[t][path[t]] *
                      (t > 0 && c->kind < KIND_POISSON ? steps[t][path[t - 1]][path[t]] : 1);
        result->total += weight;
        result->second = MAX(result->second, MIN(weight, result->best));
        if (weight > result->best)
            memcpy(result->best_path, path, sizeof result->best_path);
        result->best = MAX(result->best, weight);
        for (int t = 0; t < length; t++)
            result->posteriors[t][path[t]] += weight;
        for (int t = 1; t < length; t++)
            result->counts[path[t - 1]][path[t]] += weight;
        for (int t = 0; ++path[t] == c->k; t++)
            path[t] = 0;
    }
}

static void check_column(const char *command, const char *column, size_t rows, size_t pitch,
                         const Real *expected)
{
    run_program(0, "%s -m model table", command);
    OutputTable output = output_table_read(rows * pitch);
    for (size_t row = 0; row < rows * pitch; row++)
        check_score_cell(&output, row, find_output_column(&output, "%s", column), expected[row]);
    output_table_free(&output);
}

static void check_filters(const Case *c, const Enumeration *results)
{
    Real logliks[SEQUENCES], ranked[2 * SEQUENCES], best[SEQUENCES];
    size_t row_count = 0;
    for (int s = 0; s < SEQUENCES; row_count += (size_t)c->lengths[s++]) {
        logliks[s] = logl(results[s].total);
        ranked[2 * s] = best[s] = logl(results[s].best);
        ranked[2 * s + 1] = logl(results[s].second);
    }
    check_column("hmm-forward", "loglik", SEQUENCES, 1, logliks);
    check_column("hmm-viterbi --score", "logprob", SEQUENCES, 1, best);
    check_column("hmm-viterbi --score --nbest 2", "logprob", SEQUENCES, 2, ranked);
    run_program(0, "hmm-viterbi -m model table");
    OutputTable decoded = output_table_read(row_count);
    run_program(0, "hmm-posterior --trellis -m model table");
    OutputTable smoothed = output_table_read(row_count);
    for (size_t s = 0, row = 0; s < SEQUENCES; s++)
        for (int t = 0; t < c->lengths[s]; t++, row++) {
            const int scored = MAX(t - c->order, 0);
            if (results[s].second < results[s].best * (1 - 1e-9))
                CHECK(get_output_index(&decoded, row, find_output_column(&decoded, "state")) ==
                      results[s].best_path[scored]);
            for (int state = 0; state < c->k; state++) {
                const Real joint = results[s].posteriors[scored][state];
                check_rounded_cell(&smoothed, row, find_output_column(&smoothed, "p_q%d", state),
                                   joint / results[s].total, 1e-12);
                const double forward = strtod(
                    get_output_cell(&smoothed, row, find_output_column(&smoothed, "log_forward_q%d", state)),
                    nullptr);
                if (joint > 0 && (t >= c->order || !c->is_stationary))
                    check_score_cell(&smoothed, row, find_output_column(&smoothed, "log_backward_q%d", state),
                                     logl(joint) - forward);
            }
        }
    output_table_free(&decoded);
    output_table_free(&smoothed);
}

/* By Fisher's identity the gradient is linear in the expected statistics, so this checks them all.  The
 * direction multiplies or shifts every parameter at once, and the log-likelihood has been checked against
 * enumeration. */
static void check_gradient(const Model *model, EStepWorkspace *workspace, const Statistics *statistics)
{
    const UpdateRules rules = {.fix_emissions = true, .floors = (double[8]){}};
    ParameterList list = model_describe_parameters(model, &rules, statistics);
    double *const direction = allocate(2 * list.count, sizeof *direction),
                  *const values = direction + list.count, slope = 0, logliks[2];
    for (const ParameterBlock *block = list.blocks; block < list.blocks + list.block_count; block++) {
        double total = 0;
        for (size_t i = block->first; i < block->first + block->count; i++)
            total += direction[i] = draw_uniform(-1, 1) * list.values[i];
        for (size_t i = block->first; i < block->first + block->count; i++) {
            direction[i] -= block->constraint == CONSTRAINT_SIMPLEX ? total * list.values[i] : 0;
            slope += direction[i] * list.gradient[i];
        }
    }
    for (int side = 0; side < 2; side++) {
        Model *const moved = model_copy(model);
        for (size_t i = 0; i < list.count; i++)
            values[i] = list.values[i] + (side ? 1e-5 : -1e-5) * direction[i];
        model_set_parameters(moved, values, &rules);
        logliks[side] = run_e_step(workspace, moved, nullptr);
        model_free(moved);
    }
    if (!is_close(slope, (logliks[1] - logliks[0]) / 2e-5, 1e-6, 1e-6))
        fail_case("the gradient gives a slope of %.10g, and differences give %.10g", slope,
                  (logliks[1] - logliks[0]) / 2e-5);
    free(direction);
    parameter_list_free(&list);
}

static void check_e_step(const Case *c, const Enumeration *results)
{
    Model *const model = model_read_file("model");
    Input *const input = input_open_file("table");
    const TableRequest request = model_make_table_request(model, &(TableOptions){});
    Table *const table = table_open(input, &request);
    RowStore *const store = store_new(1 << 20);
    while (table_read(table, store))
        continue;
    EStepWorkspace *const workspace = e_step_workspace_new(store);
    Statistics *const statistics = statistics_new(model);
    double loglik = run_e_step(workspace, model, statistics);
    const bool has_start_terms = c->kind == KIND_COVARIATES && c->is_stationary;
    for (int from = 0; from < c->k && !has_start_terms; from++)
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++) {
            Real expected = 0;
            for (int s = 0; s < SEQUENCES && (c->kind < KIND_POISSON || (int)model->arcs.to[arc] != from);
                 s++)
                expected += results[s].counts[from][model->arcs.to[arc]] / results[s].total;
            CHECK_NEAR(statistics->arcs[arc], (double)expected, 1e-10);
        }
    check_gradient(model, workspace, statistics);
    /* The Newton step of covariates relies on the backtracking of em_run(). */
    for (int step = 0; step < 3 && c->kind != KIND_COVARIATES; step++) {
        const double previous = loglik;
        model_update(model, statistics, &(UpdateRules){.fix_emissions = true, .floors = (double[8]){}});
        if (!((loglik = run_e_step(workspace, model, statistics)) > previous - 1e-9))
            fail_case("step %d lowered the log-likelihood from %.12g to %.12g", step, previous, loglik);
    }
    statistics_free(statistics);
    e_step_workspace_free(workspace);
    store_free(store);
    table_close(table);
    input_close(input);
    model_free(model);
}

static void test_path_enumeration(int index)
{
    static Case c;
    static Enumeration results[SEQUENCES];
    draw_case(&c, index);
    save_case(&c);
    for (int s = 0; s < SEQUENCES; s++)
        enumerate_paths(&c, c.rows[s] + c.order, c.lengths[s] - c.order, &results[s]);
    check_filters(&c, results);
    check_e_step(&c, results);
}

int main(void)
{
    RUN_TEST(run_cases(test_path_enumeration, KINDS * 4 * 2));
    return 0;
}
