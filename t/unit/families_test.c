/* Properties that hold for every emission family in the registry.  They relate the family's independent
 * parts: density, tail probabilities, sampler, moments, M-step, gradient and records. */
#include "check.h"
#include "emission/univariate.h"
#include "math/sort.h"
#include "model/file.h"
#include "model/parameters.h"
#include "text_file.h"

enum { ROW_COUNT = 4096, CASE_COUNT = 4 };

typedef struct {
    Column column;
    Model *model; /* one state with random parameters */
    Random random;
    double numbers[ROW_COUNT + MAX_LANES];
    Symbol symbols[ROW_COUNT];
    Tile tile;
} Fixture;

static const UpdateRules plain_rules = {};

static Rows get_rows(const Fixture *fixture, size_t first, size_t count)
{
    const Model *const model = fixture->model;
    const Rows rows = {ROW_COUNT,        model->number_width, model->symbol_width,
                       fixture->numbers, fixture->symbols,    nullptr};
    return rows_slice(rows, first, count);
}

static void randomize_parameters(Model *model, Random *random, double size)
{
    ParameterList list = model_list_parameters(model, &plain_rules);
    double *const vector = allocate(list.count, sizeof *vector);
    parameters_pack(&list, vector, nullptr);
    for (size_t i = 0; i < list.count; i++)
        vector[i] += size * random_normal(random);
    model_unpack_parameters(model, vector, &plain_rules);
    free(vector);
    parameter_list_free(&list);
}

static Fixture *create_fixture(const EmissionFamily *family, uint64_t seed)
{
    Fixture *const fixture = allocate(1, sizeof *fixture);
    fixture->column = (Column){.name = "x", .type = family->cell_type, .family_name = family->name};
    if (family->cell_type == CELL_SYMBOL) {
        fixture->column.symbols = symbol_table_new();
        for (const char *letter = "abc"; *letter; letter++)
            symbol_table_add(fixture->column.symbols, (StringView){letter, 1});
    }
    fixture->random = random_new(seed, 0);
    Design *const design = design_new();
    design_add_column(design, fixture->column, 0);
    const Distribution *const distribution = column_get_distribution(&fixture->column);
    design->details->has_zero_mass = seed % 2 && distribution && distribution->support != SUPPORT_REAL &&
                                     distribution->support != SUPPORT_ANGLE;
    design->details->trial_count = distribution && distribution->has_trials ? 40 : 0;
    fixture->model = model_new(design->columns, 1, 1, COVARIANCE_DIAG);
    randomize_parameters(fixture->model, &fixture->random, 0.25);
    const Emission *const emission = fixture->model->emissions;
    double table[8];
    if (family->tabulate)
        family->tabulate(emission, 0, table);
    for (size_t row = 0; row < ROW_COUNT; row++)
        family->sample(emission, 0, table, &fixture->random, fixture->numbers + row, fixture->symbols + row);
    return fixture;
}

static void free_fixture(Fixture *fixture)
{
    model_free(fixture->model);
    symbol_table_free(fixture->column.symbols);
    tile_free(&fixture->tile);
    free(fixture);
}

/* Returns the log-likelihood of the rows from `first` to `end`, and adds them to `statistics` unless it is
 * null. */
static double score_rows(Fixture *fixture, const Model *model, size_t first, size_t end,
                         Statistics *statistics)
{
    double loglik = 0;
    for (; first < end; first += fixture->tile.rows.count) {
        double scores[MAX_TILE_ROWS], weights[MAX_TILE_ROWS] = {};
        tile_load(&fixture->tile, get_rows(fixture, first, MIN(end - first, (size_t)MAX_TILE_ROWS)));
        model_score(model, 0, &fixture->tile, scores);
        for (size_t row = 0; row < fixture->tile.rows.count; row++) {
            weights[row] = 1;
            loglik += scores[row];
        }
        if (statistics)
            statistics_add(statistics, model, 0, &fixture->tile, weights);
    }
    return loglik;
}

static double score_all_rows(Fixture *fixture, const Model *model)
{
    return score_rows(fixture, model, 0, ROW_COUNT, nullptr);
}

typedef struct {
    double density, below, above;
} PointValues;

static PointValues evaluate_point(Fixture *fixture, double value)
{
    const double numbers[1 + MAX_LANES] = {value};
    double scores[TILE_STEP], below[TILE_STEP], above[TILE_STEP];
    tile_load(&fixture->tile, (Rows){1, 1, 0, numbers, fixture->symbols, nullptr});
    model_score(fixture->model, 0, &fixture->tile, scores);
    model_compute_tails(fixture->model, 0, 0, &fixture->tile, below, above);
    return (PointValues){exp(scores[0]), below[0], above[0]};
}

static void check_density_matches_tails(Fixture *fixture)
{
    for (size_t row = 0; fixture->column.type != CELL_SYMBOL && row < 40; row++) {
        const double value = fixture->numbers[row];
        const PointValues point = evaluate_point(fixture, value);
        CHECK_NEAR(point.below + point.above, 1, 1e-12);
        if (value == 0) {
            CHECK_NEAR(point.below, point.density / 2, 1e-12);
        } else if (fixture->column.type == CELL_COUNT) {
            const PointValues previous = evaluate_point(fixture, value - 1);
            CHECK_NEAR(point.below - previous.below, (point.density + previous.density) / 2, 1e-12);
        } else {
            const double step = 1e-4 * MIN(fabs(value), fabs(1 - value));
            const double mass =
                evaluate_point(fixture, value + step).below - evaluate_point(fixture, value - step).below;
            CHECK_NEAR(mass / (2 * step), point.density, 1e-5);
        }
    }
}

/* The Kolmogorov-Smirnov test at a level of 1e-5, with the midpoint of each tie. */
static void check_samples_match_tails(Fixture *fixture)
{
    if (fixture->column.type == CELL_SYMBOL)
        return;
    sort_numbers(fixture->numbers, ROW_COUNT);
    for (size_t first = 0, end = 0; first < ROW_COUNT; first = end) {
        while (end < ROW_COUNT && fixture->numbers[end] == fixture->numbers[first])
            end++;
        if (end > first + 1 || first % 16 == 0)
            CHECK_NEAR(evaluate_point(fixture, fixture->numbers[first]).below,
                       (double)(first + end) / 2 / ROW_COUNT, 2.5 / sqrt(ROW_COUNT));
    }
}

static void check_samples_match_moments(Fixture *fixture)
{
    if (fixture->column.type == CELL_SYMBOL || emission_get_period(fixture->model->emissions) > 0)
        return;
    double mean, variance, sum = 0, squares = 0, fourth_powers = 0;
    model_get_moments(fixture->model, 0, 0, &mean, &variance);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        const double z = (fixture->numbers[row] - mean) / sqrt(variance);
        sum += z;
        squares += z * z;
        fourth_powers += z * z * z * z;
    }
    CHECK_NEAR(sum / ROW_COUNT, 0, 5 / sqrt(ROW_COUNT));
    CHECK_NEAR(squares / ROW_COUNT, 1, 10 * sqrt(fourth_powers) / ROW_COUNT);
}

static void append_text(void *text, Buffer *part)
{
    buffer_add(text, buffer_view(part));
}

static void check_records_round_trip(Fixture *fixture)
{
    Buffer text = {};
    model_format(fixture->model, append_text, &text);
    const TextFile file = text_file(buffer_view(&text));
    Model *const copy = model_read_file(file.path);
    fclose(file.stream);
    CHECK_NEAR(score_all_rows(fixture, copy), score_all_rows(fixture, fixture->model), 1e-15);
    model_free(copy);
    free(text.bytes);
}

static void check_missing_cells_are_ignored(Fixture *fixture)
{
    Statistics *const expected = statistics_new(fixture->model), *const actual =
                                                                     statistics_new(fixture->model);
    const double loglik = score_rows(fixture, fixture->model, 10, 100, expected);
    for (size_t row = 0; row < 10; row++) {
        fixture->numbers[row] = NAN;
        fixture->symbols[row] = NO_SYMBOL;
    }
    CHECK_NEAR(score_rows(fixture, fixture->model, 0, 100, actual), loglik, 1e-13);
    Model *const copy = model_copy(fixture->model);
    model_update(fixture->model, expected, &plain_rules);
    model_update(copy, actual, &plain_rules);
    CHECK_NEAR(score_rows(fixture, copy, 0, 100, nullptr),
               score_rows(fixture, fixture->model, 0, 100, nullptr), 1e-7);
    model_free(copy);
    statistics_free(expected);
    statistics_free(actual);
}

/* Trains from neutral parameters, on the merged statistics of two shards.  By Wilks's theorem, twice the gain
 * over the true parameters is chi-squared. */
static void check_training_recovers_parameters(Fixture *fixture)
{
    Model *const model = model_new(fixture->model->columns, 1, 1, COVARIANCE_DIAG);
    Statistics *const total = statistics_new(model), *const shard = statistics_new(model);
    double loglik = -INFINITY;
    for (int step = 0; step < 3000; step++) {
        statistics_clear(total);
        statistics_clear(shard);
        score_rows(fixture, model, 0, 1000, total);
        score_rows(fixture, model, 1000, ROW_COUNT, shard);
        statistics_merge(total, shard);
        model_update(model, total, &(UpdateRules){.initializes = step == 0});
        const double previous = loglik;
        loglik = score_all_rows(fixture, model);
        if (fabs(loglik - previous) < 1e-10)
            break;
    }
    const double gain = 2 * (loglik - score_all_rows(fixture, fixture->model));
    CHECK(gain > 0 && gain < 25);
    for (int trial = 0; trial < 8; trial++) {
        Model *const neighbor = model_copy(model);
        randomize_parameters(neighbor, &fixture->random, 1e-4);
        CHECK(score_all_rows(fixture, neighbor) < loglik + 1e-8);
        model_free(neighbor);
    }
    statistics_free(total);
    statistics_free(shard);
    model_free(model);
}

/* Compares directional derivatives along each unconstrained coordinate. */
static void check_gradient(Fixture *fixture)
{
    Model *const model = fixture->model;
    randomize_parameters(model, &fixture->random, 0.1);
    model_enable_gradient(model);
    Statistics *const statistics = statistics_new(model);
    score_rows(fixture, model, 0, ROW_COUNT, statistics);
    ParameterList list = model_describe_parameters(model, &plain_rules, statistics);
    CHECK(list.described_count == list.count && list.free_count > 0);
    double *const vector = allocate(list.count, sizeof *vector);
    for (size_t i = 0; i < list.count; i++) {
        double actual = 0, expected = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            Model *const moved = model_copy(model);
            parameters_pack(&list, vector, nullptr);
            vector[i] += sign * 1e-5;
            model_unpack_parameters(moved, vector, &plain_rules);
            expected += sign * score_all_rows(fixture, moved) / 2e-5;
            ParameterList moved_list = model_list_parameters(moved, &plain_rules);
            for (size_t j = 0; j < list.count; j++)
                actual += sign * moved_list.values[j] * list.gradient[j] / 2e-5;
            parameter_list_free(&moved_list);
            model_free(moved);
        }
        CHECK_NEAR(actual / ROW_COUNT, expected / ROW_COUNT, 1e-6);
    }
    free(vector);
    parameter_list_free(&list);
    statistics_free(statistics);
}

static void test_every_family(void (*check_property)(Fixture *fixture))
{
    for (const EmissionFamily *const *family = emission_families; *family; family++)
        for (uint64_t seed = 1; *family != &loglik_family && seed <= CASE_COUNT; seed++) {
            check_context = (*family)->name;
            Fixture *const fixture = create_fixture(*family, seed);
            check_property(fixture);
            free_fixture(fixture);
        }
}

int main(void)
{
    RUN_TEST(test_every_family(check_density_matches_tails));
    RUN_TEST(test_every_family(check_samples_match_tails));
    RUN_TEST(test_every_family(check_samples_match_moments));
    RUN_TEST(test_every_family(check_records_round_trip));
    RUN_TEST(test_every_family(check_missing_cells_are_ignored));
    RUN_TEST(test_every_family(check_training_recovers_parameters));
    RUN_TEST(test_every_family(check_gradient));
    return 0;
}
