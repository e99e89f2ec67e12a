/* Random combinations of families, point masses, covariates, lags and loglik columns, against the enumeration
 * of all paths.  The reference densities are the textbook formulas in long double. */
#include "harness.h"
#include "infer/e_step.h"
#include "model/file.h"
#include "model/parameters.h"

#include <string.h>

enum { K = 2, ROW_COUNT = 9, PATH_COUNT = 1 << ROW_COUNT, MAX_LAG = 2, SYMBOL_COUNT = 3 };
typedef enum {
    POISSON,
    NEGBINOMIAL,
    BINOMIAL,
    GAMMA,
    LOGNORMAL,
    WEIBULL,
    BETA,
    STUDENT,
    VONMISES,
    WRAPPEDCAUCHY,
    FAMILY_COUNT
} Family;

static const char *const family_names[FAMILY_COUNT][4] = {{"poisson", "rate"},
                                                          {"negbinomial", "mean", "size"},
                                                          {"binomial", "probability"},
                                                          {"gamma", "mean", "sd"},
                                                          {"lognormal", "meanlog", "sdlog"},
                                                          {"weibull", "scale", "shape"},
                                                          {"beta", "alpha", "beta"},
                                                          {"student", "location", "scale", "df"},
                                                          {"vonmises", "mean", "kappa"},
                                                          {"wrappedcauchy", "mean", "rho"}};

/* Column u has the family, a and b are Gaussian, c is categorical, and e is loglik.  The inputs are x, g and
 * n. */
typedef struct {
    double u, gaussians[2], external[K], x;
    int symbol, level, trials;
} Row;

typedef struct {
    double parameters[3], zero_mass, mean[2], covariance[3];
    double coefficients[3][2], lags[3][2][MAX_LAG]; /* of u, a and b: by x and g=high, and by lagged column */
    double emit[SYMBOL_COUNT], after_first[2];      /* context k0 lists k0 and k1, and backs off for k2 */
} StateSpec;

typedef struct {
    Family family;
    int order;
    bool has_covariates, has_zero_mass, is_shared, is_in_degrees;
    double start[K], transitions[K][K];
    StateSpec states[K];
    Row rows[ROW_COUNT];
} Case;

static double draw_between(double low, double high)
{
    return low + (high - low) * (draw_below(1023) + 1) / 1024;
}

static void draw_state(const Case *test, StateSpec *state)
{
    for (int i = 0; i < 3; i++) {
        state->parameters[i] = test->family == BINOMIAL || test->family == WRAPPEDCAUCHY
                                   ? draw_between(0.1, 0.9)
                                   : draw_between(0.5, 4);
        for (int j = 0; j < 2; j++) {
            state->coefficients[i][j] = test->has_covariates ? draw_between(-0.5, 0.5) : 0;
            for (int lag = 0; lag < test->order; lag++)
                state->lags[i][j][lag] =
                    i > 0 || (j == 0 && test->family == STUDENT) ? draw_between(-0.5, 0.5) : 0;
        }
    }
    state->zero_mass = test->has_zero_mass ? draw_between(0, 0.5) : 0;
    for (int j = 0; j < 2; j++) {
        state->mean[j] = draw_between(-1, 1);
        state->covariance[2 * j] = draw_between(1, 2);
        state->emit[j] = draw_between(0.1, 0.4);
        state->after_first[j] = draw_between(0.1, 0.4);
    }
    state->covariance[1] = draw_between(-0.9, 0.9);
    state->emit[2] = 1 - state->emit[0] - state->emit[1];
}

static void draw_row(const Case *test, Row *row)
{
    *row = (Row){.x = draw_between(-2, 2),
                 .symbol = draw_below(SYMBOL_COUNT),
                 .level = draw_below(2),
                 .trials = 5 + draw_below(5)};
    row->u = test->family <= BINOMIAL ? draw_below(6)
             : test->family == BETA   ? draw_between(0, 1)
             : test->family < BETA    ? draw_between(0, 5)
                                      : draw_between(-8, 8);
    row->u = draw_bernoulli(0.1)                          ? NAN
             : test->has_zero_mass && draw_bernoulli(0.3) ? 0
                                                          : row->u * (test->is_in_degrees ? 50 : 1);
    row->symbol = draw_bernoulli(0.1) ? -1 : row->symbol;
    for (int j = 0; j < 2; j++) {
        row->gaussians[j] = draw_bernoulli(0.12) ? NAN : draw_between(-2, 2);
        row->external[j] = j == 1 && draw_bernoulli(0.1) ? -INFINITY : draw_between(-2, 1);
    }
}

static Case draw_case(int index)
{
    Case test = {.family = (Family)(index % FAMILY_COUNT),
                 .order = draw_below(MAX_LAG + 1),
                 .has_covariates = draw_bernoulli(0.7)};
    test.has_zero_mass = test.family <= BETA && draw_bernoulli(0.5);
    test.is_shared = (test.has_covariates || test.order > 0) && draw_bernoulli(0.3);
    test.is_in_degrees = test.family >= VONMISES && draw_bernoulli(0.5);
    test.start[1] = 1 - (test.start[0] = draw_between(0, 1));
    for (int k = 0; k < K; k++) {
        test.transitions[k][1] = 1 - (test.transitions[k][0] = draw_between(0, 1));
        draw_state(&test, &test.states[k]);
    }
    if (test.is_shared) {
        memcpy(test.states[1].coefficients, test.states[0].coefficients, sizeof test.states->coefficients);
        memcpy(test.states[1].lags, test.states[0].lags, sizeof test.states->lags);
    }
    for (int t = 0; t < ROW_COUNT; t++)
        draw_row(&test, &test.rows[t]);
    return test;
}

static void write_state(const Case *test, int k, FILE *file)
{
    const StateSpec *const state = &test->states[k];
    fprintf(file, "start q%d %.17g\ntrans q%d q0 %.17g\ntrans q%d q1 %.17g\n", k, test->start[k], k,
            test->transitions[k][0], k, test->transitions[k][1]);
    for (int i = 0; i < 3 && family_names[test->family][i + 1]; i++)
        fprintf(file, "param q%d u %s %.17g\n", k, family_names[test->family][i + 1], state->parameters[i]);
    if (test->has_zero_mass)
        fprintf(file, "param q%d u zero %.17g\n", k, state->zero_mass);
    fprintf(file, "mean q%d 1 %.17g %.17g\ncov q%d 1 %.17g %.17g %.17g %.17g\n", k, state->mean[0],
            state->mean[1], k, state->covariance[0], state->covariance[1], state->covariance[1],
            state->covariance[2]);
    for (int i = 0; i < 3; i++) {
        fprintf(file, "emit q%d c k%d %.17g\n", k, i, state->emit[i]);
        for (int j = 0; j < 2; j++) {
            if (test->has_covariates)
                fprintf(file, "coefficient q%d %c %s %.17g\n", k, "uab"[i], j ? "g=high" : "x",
                        state->coefficients[i][j]);
            for (int lag = 0; (i > 0 || (j == 0 && test->family == STUDENT)) && lag < test->order; lag++)
                fprintf(file, "coefficient q%d %c %c[-%d] %.17g\n", k, "uab"[i], i ? "ab"[j] : 'u', lag + 1,
                        state->lags[i][j][lag]);
        }
    }
    if (test->order > 0)
        fprintf(file, "emit-after q%d c k0 k0 %.17g\nemit-after q%d c k0 k1 %.17g\nbackoff q%d c k0 %.17g\n",
                k, state->after_first[0], k, state->after_first[1], k,
                1 - state->after_first[0] - state->after_first[1]);
}

static void save_case(const Case *test)
{
    FILE *file = fopen("model", "w");
    CHECK(file != nullptr);
    fprintf(file,
            "model 1\ncolumn a gaussian\ncolumn u %s\ncolumn c categorical\ncolumn b gaussian\ncolumn e "
            "loglik\norder %d\n%s%s%s",
            family_names[test->family][0], test->order, test->family == BINOMIAL ? "trials u n\n" : "",
            test->is_shared ? "shared-coefficients\n" : "", test->is_in_degrees ? "degrees u\n" : "");
    for (int k = 0; k < K; k++)
        write_state(test, k, file);
    fputs("end\n", file);
    fclose(file);
    CHECK((file = fopen("table", "w")) != nullptr);
    fputs("g\tu\ta\tb\tc\tx\tn\te_q1\te_q0\n", file);
    for (const Row *row = test->rows; row < test->rows + ROW_COUNT; row++)
        fprintf(file, "%s\t%.17g\t%.17g\t%.17g\t%s\t%.17g\t%d\t%.17g\t%.17g\n", row->level ? "high" : "low",
                row->u, row->gaussians[0], row->gaussians[1],
                (const char *[]){"NA", "k0", "k1", "k2"}[row->symbol + 1], row->x, row->trials,
                row->external[1], row->external[0]);
    fclose(file);
}

static Real compute_bessel(Real x)
{
    Real sum = 0, term = 1;
    for (int k = 1; k < 60; k++) {
        sum += term;
        term *= x * x / (4 * k * k);
    }
    return sum;
}

static Real compute_density(const Case *test, const double *p, Real offset, Real y, Real trials)
{
    const Real pi = acosl(-1), mean = p[0] * expl(offset), shape = p[0] * p[0] / (p[1] * p[1]);
    const Real angle = (y - p[0] - offset) * (test->is_in_degrees ? pi / 180 : 1);
    const Real success = mean / (mean + (test->family == BETA ? p[1] : 1 - p[0])), precision = p[0] + p[1];
    switch (test->family) {
    case POISSON:
        return powl(mean, y) * expl(-mean) / tgammal(y + 1);
    case NEGBINOMIAL:
        return tgammal(y + p[1]) / tgammal(p[1]) / tgammal(y + 1) * powl(p[1] / (p[1] + mean), p[1]) *
               powl(mean / (p[1] + mean), y);
    case BINOMIAL:
        return tgammal(trials + 1) / tgammal(y + 1) / tgammal(trials - y + 1) * powl(success, y) *
               powl(1 - success, trials - y);
    case GAMMA:
        return powl(shape / mean, shape) * powl(y, shape - 1) * expl(-shape * y / mean) / tgammal(shape);
    case LOGNORMAL:
        return expl(-powl((logl(y) - p[0] - offset) / p[1], 2) / 2) / (y * p[1] * sqrtl(2 * pi));
    case WEIBULL:
        return p[1] / mean * powl(y / mean, p[1] - 1) * expl(-powl(y / mean, p[1]));
    case BETA:
        return tgammal(precision) / tgammal(success * precision) / tgammal((1 - success) * precision) *
               powl(y, success * precision - 1) * powl(1 - y, (1 - success) * precision - 1);
    case STUDENT:
        return tgammal((p[2] + 1) / 2) / tgammal(p[2] / 2) / sqrtl(p[2] * pi) / p[1] *
               powl(1 + powl(angle / p[1], 2) / p[2], -(p[2] + 1) / 2);
    case VONMISES:
        return expl(p[1] * cosl(angle)) / (2 * pi * compute_bessel(p[1]));
    default:
        return (1 - p[1] * p[1]) / (2 * pi * (1 + p[1] * p[1] - 2 * p[1] * cosl(angle)));
    }
}

/* Of column u (0), a (1) or b (2); NaN if a lag is missing. */
static Real compute_offset(const Case *test, const StateSpec *state, const Row *row, int column)
{
    Real offset = state->coefficients[column][0] * row->x + state->coefficients[column][1] * row->level;
    for (int lag = 0; lag < test->order; lag++)
        if (column > 0)
            offset += state->lags[column][0][lag] * row[-1 - lag].gaussians[0] +
                      state->lags[column][1][lag] * row[-1 - lag].gaussians[1];
        else if (test->family == STUDENT)
            offset += state->lags[0][0][lag] * row[-1 - lag].u;
    return offset;
}

static Real compute_emission(const Case *test, int k, const Row *row)
{
    const StateSpec *const state = &test->states[k];
    const Real offset = compute_offset(test, state, row, 0), two_pi = 2 * acosl(-1);
    Real result = expl(row->external[k]);
    if (!isnan(row->u + offset))
        result *= (row->u == 0) * state->zero_mass +
                  (row->u == 0 && test->family > BINOMIAL && test->family <= BETA
                       ? 0
                       : (1 - state->zero_mass) *
                             compute_density(test, state->parameters, offset, row->u, row->trials));
    const double *const c = state->covariance;
    const Real a = row->gaussians[0] - state->mean[0] - compute_offset(test, state, row, 1);
    const Real b = row->gaussians[1] - state->mean[1] - compute_offset(test, state, row, 2) -
                   (isnan(a) ? 0 : c[1] / c[0] * a);
    const Real b_variance = c[2] - (isnan(a) ? 0 : c[1] * c[1] / c[0]);
    result *= isnan(a) ? 1 : expl(-a * a / (2 * c[0])) / sqrtl(two_pi * c[0]);
    result *= isnan(b) ? 1 : expl(-b * b / (2 * b_variance)) / sqrtl(two_pi * b_variance);
    for (int lag = 0; lag <= test->order; lag++)
        if (row[-lag].symbol < 0)
            return result;
    if (test->order == 0 || row[-1].symbol != 0)
        return result * state->emit[row->symbol];
    return result * (row->symbol < 2 ? state->after_first[row->symbol]
                                     : 1 - state->after_first[0] - state->after_first[1]);
}

typedef struct {
    Real likelihood, best, posteriors[ROW_COUNT][K], transition_counts[K][K];
    int best_path;
} Enumeration;

/* Bit t of a path is the state of row t.  The rows that only supply lags have the state of the first scored
 * row. */
static Enumeration enumerate_paths(const Case *test)
{
    Real emissions[ROW_COUNT][K] = {};
    for (int t = test->order; t < ROW_COUNT; t++)
        for (int k = 0; k < K; k++)
            emissions[t][k] = compute_emission(test, k, &test->rows[t]);
    Enumeration result = {};
    for (int path = 0; path < PATH_COUNT; path++) {
        Real probability = test->start[path & 1];
        for (int t = 0; t < ROW_COUNT; t++) {
            const int state = path >> t & 1, previous = t > 0 ? path >> (t - 1) & 1 : state;
            probability *= t > test->order ? test->transitions[previous][state] : state == previous;
            probability *= t >= test->order ? emissions[t][state] : 1;
        }
        result.likelihood += probability;
        result.best_path = probability > result.best ? path : result.best_path;
        result.best = fmaxl(result.best, probability);
        for (int t = 0; t < ROW_COUNT; t++) {
            result.posteriors[t][path >> t & 1] += probability;
            if (t > test->order)
                result.transition_counts[path >> (t - 1) & 1][path >> t & 1] += probability;
        }
    }
    return result;
}

static void check_filters(const Enumeration *expected)
{
    run_program(0, "hmm-forward -m model table");
    OutputTable out = output_table_read(1);
    check_score_cell(&out, 0, find_output_column(&out, "loglik"), logl(expected->likelihood));
    output_table_free(&out);
    run_program(0, "hmm-viterbi --bare -m model table");
    out = output_table_read(ROW_COUNT);
    for (size_t t = 0; t < ROW_COUNT; t++)
        if (get_output_index(&out, t, find_output_column(&out, "state")) != (expected->best_path >> t & 1))
            fail_case("the best path differs at row %zu", t + 1);
    output_table_free(&out);
    run_program(0, "hmm-posterior --bare -m model table");
    out = output_table_read(ROW_COUNT);
    for (size_t t = 0; t < ROW_COUNT; t++)
        check_rounded_cell(&out, t, find_output_column(&out, "p_q1"),
                           expected->posteriors[t][1] / expected->likelihood, NEGLIGIBLE);
    output_table_free(&out);
}

static RowStore *read_store(const Model *model)
{
    Input *const input = input_open_file("table");
    const TableRequest request = model_make_table_request(model, &(TableOptions){});
    Table *const table = table_open(input, &request);
    RowStore *const store = store_new(1 << 20);
    while (table_read(table, store))
        continue;
    table_close(table);
    input_close(input);
    return store;
}

/* The gradient from one E-step must equal differences of the likelihood, along each unconstrained coordinate.
 */
static void check_gradient(const Model *model, const Statistics *statistics, EStepWorkspace *workspace)
{
    const UpdateRules rules = {};
    ParameterList list = model_describe_parameters(model, &rules, statistics);
    double *const vector = allocate(list.count, sizeof *vector);
    for (size_t i = 0; i < list.count; i++) {
        double actual = 0, expected = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            Model *const moved = model_copy(model);
            parameters_pack(&list, vector, nullptr);
            vector[i] += sign * 1e-5;
            model_unpack_parameters(moved, vector, &rules);
            expected += sign * run_e_step(workspace, moved, nullptr) / 2e-5;
            ParameterList moved_list = model_list_parameters(moved, &rules);
            for (size_t j = 0; j < list.count; j++)
                actual += sign * moved_list.values[j] * list.gradient[j] / 2e-5;
            parameter_list_free(&moved_list);
            model_free(moved);
        }
        if (!is_close(actual, expected, 1e-4, 1e-4))
            fail_case("the derivative along '%s' is %.9g, not %.9g", list.names[i], actual, expected);
    }
    free(vector);
    parameter_list_free(&list);
}

static void check_statistics(const Enumeration *expected)
{
    Model *const model = model_read_file("model");
    RowStore *const store = read_store(model);
    for (size_t i = 0; i < model->column_count; i++)
        for (size_t t = 0; t < model->design->details[i].terms.count; t++)
            model->design->details[i].terms.items[t].center =
                0.25 * (double)(t + 1); /* no result may depend on it */
    model_enable_gradient(model);
    EStepWorkspace *const workspace = e_step_workspace_new(store);
    Statistics *const statistics = statistics_new(model);
    CHECK_NEAR(run_e_step(workspace, model, statistics), (double)logl(expected->likelihood), 1e-12);
    for (int arc = 0; arc < K * K; arc++)
        CHECK_NEAR(statistics->arcs[arc],
                   (double)(expected->transition_counts[arc / K][arc % K] / expected->likelihood), 1e-10);
    check_gradient(model, statistics, workspace);
    statistics_free(statistics);
    e_step_workspace_free(workspace);
    store_free(store);
    model_free(model);
}

static void test_path_enumeration(int index)
{
    const Case test = draw_case(index);
    const Enumeration expected = enumerate_paths(&test);
    save_case(&test);
    check_filters(&expected);
    check_statistics(&expected);
}

int main(void)
{
    RUN_TEST(run_cases(test_path_enumeration, 4 * FAMILY_COUNT));
    return 0;
}
