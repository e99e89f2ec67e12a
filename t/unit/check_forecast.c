/* hmm-forward --ahead against the reference.  A forecast is given that the sequence goes on so far. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS = 3 };

/* The chance of each state at the row of `out` that is being checked. */
typedef struct {
    const RefModel *model;
    const OutputTable *out;
    size_t row;
    Real probability[REF_STATES];
} Forecast;

static void step_ahead(Forecast *forecast)
{
    const RefModel *const model = forecast->model;
    Real next[REF_STATES] = {}, total = 0;
    for (int j = 0; j < model->states; j++) {
        for (int i = 0; i < model->states; i++)
            next[j] += forecast->probability[i] * ref_transition(model, i, j);
        total += next[j];
    }
    for (int j = 0; j < model->states; j++)
        forecast->probability[j] = next[j] / total;
}

static const RefEmission *get_emission(const Forecast *forecast, int state)
{
    return &forecast->model->state[forecast->model->state[state].tie].emission;
}

/* The first two moments of a column, about an origin near its values. */
typedef struct {
    Real origin, first, second;
} ColumnMoments;

static void add_component(ColumnMoments *moments, Real weight, Real mean, Real variance)
{
    moments->first += weight * (mean - moments->origin);
    moments->second += weight * ((mean - moments->origin) * (mean - moments->origin) + variance);
}

static void check_moments(const Forecast *forecast, char letter, int column, ColumnMoments moments)
{
    const OutputTable *const out = forecast->out;
    check_score_cell(out, forecast->row, find_output_column(out, "mean_%c%d", letter, column),
                     moments.origin + moments.first);
    check_score_cell(out, forecast->row, find_output_column(out, "sd_%c%d", letter, column),
                     sqrtl(moments.second - moments.first * moments.first));
}

static void check_numbers(const Forecast *forecast)
{
    const RefModel *const model = forecast->model;
    for (int d = 0; d < model->columns.width; d++) {
        ColumnMoments moments = {.origin = get_emission(forecast, 0)->gaussian[0].mean[d]};
        for (int i = 0; i < model->states; i++)
            for (int m = 0; m < get_emission(forecast, i)->components; m++) {
                const RefGaussian *const component = &get_emission(forecast, i)->gaussian[m];
                add_component(&moments, forecast->probability[i] * component->weight, component->mean[d],
                              component->cov[d][d]);
            }
        check_moments(forecast, 'x', d, moments);
    }
    for (int c = 0; c < model->columns.poissons; c++) {
        ColumnMoments moments = {};
        for (int i = 0; i < model->states; i++) {
            const double rate = get_emission(forecast, i)->rate[c];
            add_component(&moments, forecast->probability[i], rate, rate);
        }
        check_moments(forecast, 'n', c, moments);
    }
}

static void check_symbols(const Forecast *forecast, int c)
{
    const OutputTable *const out = forecast->out;
    Real probabilities[REF_SYMBOLS] = {}, top = 0;
    for (int k = 0; k < forecast->model->columns.symbols; k++) {
        for (int i = 0; i < forecast->model->states; i++)
            probabilities[k] += forecast->probability[i] * get_emission(forecast, i)->emit[c][k];
        check_rounded_cell(out, forecast->row, find_output_column(out, "p_c%d_k%d", c, k), probabilities[k],
                           NEGLIGIBLE);
        top = fmaxl(top, probabilities[k]);
    }
    if (probabilities[get_output_index(out, forecast->row, find_output_column(out, "mode_c%d", c))] <
        top - 1e-9)
        fail_case("line %zu: mode_c%d is not the most probable symbol", forecast->row + 2, c);
}

void check_forecast(const TestCase *test)
{
    const RefModel *const model = test->model;
    run_program(0, "hmm-forward --ahead %d -m model table", STEPS);
    OutputTable out = output_table_read(test->table->sequences * STEPS);
    Real *const probabilities = ref_allocate(out.rows * (size_t)model->states, sizeof(Real));
    Forecast forecast = {.model = model, .out = &out};
    for (; forecast.row < out.rows; forecast.row++) {
        if (forecast.row % STEPS == 0)
            ref_filtered(model, test->solution, test->table->first[forecast.row / STEPS + 1] - 1,
                         forecast.probability);
        step_ahead(&forecast);
        check_score_cell(&out, forecast.row, find_output_column(&out, "ahead"), forecast.row % STEPS + 1);
        check_numbers(&forecast);
        for (int c = 0; c < model->columns.categoricals; c++)
            check_symbols(&forecast, c);
        for (int i = 0; i < model->states; i++)
            probabilities[forecast.row * (size_t)model->states + (size_t)i] = forecast.probability[i];
    }
    check_probability_columns(&out, model, probabilities, SIX_DIGITS);
    free(probabilities);
    output_table_free(&out);
}
