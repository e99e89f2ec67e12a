/* Predictive distributions of emissions: mixtures over nodes, with recursions for lags and contexts. */
#include "emission/forecast.h"

#include "base/limits.h"
#include "emission/context_model.h"
#include "emission/gaussian.h"
#include "emission/regression.h"
#include "emission/univariate.h"
#include "math/matrix.h"

struct EmissionForecast {
    const Emission *emission;
    size_t node_count, lag_count; /* lag_count is 0 unless the emission regresses on its lags */
    /* [component][node].  A component is a context, or an entry of E[u uᵀ; node], where u is 1 and then the
     * lags of each column minus their means. */
    size_t component_count;
    double *weights, *next_weights;
    double *lag_means, *result;
    bool has_infinite_variance;
};

static const ColumnDesign *get_details(const Emission *emission, size_t column)
{
    return emission->details + (emission->columns[column] - emission->columns[0]);
}

/* The storage index of a column's first derived cell. */
static size_t get_derived_index(const Emission *emission, size_t column)
{
    return emission->design->details[get_details(emission, column)->first_derived].storage_index;
}

EmissionForecast *emission_forecast_new(const Emission *emission, size_t node_count,
                                        const double *probabilities, const double *numbers,
                                        const Symbol *symbols)
{
    EmissionForecast forecast = {emission, .node_count = node_count};
    const ContextModel *const contexts = emission->details->contexts;
    for (size_t t = 0; t < emission->terms.count; t++)
        if (emission->design->details[emission->terms.items[t].column].roles == INPUT_DERIVED)
            forecast.lag_count = emission->design->order;
    const size_t size = 1 + emission->width * forecast.lag_count;
    forecast.component_count = contexts ? context_model_count_contexts(contexts) : size > 1 ? size * size : 0;
    if ((double)forecast.component_count * (double)node_count > MAX_PARAMETERS)
        die("a forecast of column '%s' needs more than the limit of %d numbers; lower the order",
            emission->columns[0]->name, MAX_PARAMETERS);
    forecast.weights = allocate(forecast.component_count, node_count * sizeof(double));
    forecast.next_weights = allocate(forecast.component_count, node_count * sizeof(double));
    forecast.lag_means = allocate(size, sizeof(double));
    forecast.result =
        allocate(emission->family->cell_type == CELL_SYMBOL ? emission_get_block_size(emission, 0)
                                                            : 2 * emission->width,
                 sizeof(double));
    if (forecast.component_count > 0)
        memcpy(forecast.weights +
                   (contexts ? (size_t)symbols[get_derived_index(emission, 0)] * node_count : 0),
               probabilities, node_count * sizeof(double));
    for (size_t d = 0; forecast.lag_count > 0 && d < emission->width; d++)
        if (get_details(emission, d)->derived_count > 0)
            memcpy(forecast.lag_means + d * forecast.lag_count, numbers + get_derived_index(emission, d),
                   forecast.lag_count * sizeof(double));
    return duplicate(&forecast, 1, sizeof forecast);
}

void emission_forecast_free(EmissionForecast *forecast)
{
    free(forecast->weights);
    free(forecast->next_weights);
    free(forecast->lag_means);
    free(forecast->result);
    free(forecast);
}

static bool has_weight(const double *weights, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (weights[i] != 0)
            return true;
    return false;
}

static void forecast_symbols(EmissionForecast *forecast, ForecastStep step)
{
    const Emission *const emission = forecast->emission;
    const size_t symbol_count = emission_get_block_size(emission, 0), node_count = forecast->node_count;
    memset(forecast->result, 0, symbol_count * sizeof(double));
    for (size_t node = 0; !emission->details->contexts && node < node_count; node++)
        for (size_t symbol = 0; symbol < symbol_count; symbol++)
            forecast->result[symbol] +=
                step.probabilities[node] * emission_get_block(emission, step.pdf_ids[node])[symbol];
    for (Symbol context = 0; (size_t)context < forecast->component_count; context++) {
        const double *const weights = forecast->weights + (size_t)context * node_count;
        for (Symbol symbol = 0; (size_t)symbol < symbol_count && has_weight(weights, node_count); symbol++) {
            const size_t next = (size_t)context_model_find_next(emission->details->contexts, context, symbol);
            for (size_t node = 0; node < node_count; node++) {
                const double probability =
                    weights[node] * contexts_get_probability(emission, step.pdf_ids[node], context, symbol);
                forecast->result[symbol] += probability;
                forecast->next_weights[next * node_count + node] += probability;
            }
        }
    }
}

/* Welford's update keeps the digits of the variance.  An angle adds resultant vectors instead. */
static void forecast_mixture(const EmissionForecast *forecast, ForecastStep step, size_t column,
                             const double *numbers, const Symbol *symbols)
{
    const Emission *const emission = forecast->emission;
    const double unit = emission_get_period(emission) / (2 * M_PI);
    double total = 0, mean = 0, scatter = 0, cosine = 0, sine = 0;
    for (size_t node = 0; node < forecast->node_count; node++) {
        const double weight = step.probabilities[node];
        if (!(weight > 0))
            continue;
        const MeanVariance own =
            emission->family->get_moments(emission, step.pdf_ids[node], column, numbers, symbols);
        scatter +=
            weight * own.variance +
            (total > 0 ? weight * total / (total + weight) * (own.mean - mean) * (own.mean - mean) : 0);
        total += weight;
        mean += weight / total * (own.mean - mean);
        if (unit > 0) {
            cosine += weight * exp(-own.variance / (2 * unit * unit)) * cos(own.mean / unit);
            sine += weight * exp(-own.variance / (2 * unit * unit)) * sin(own.mean / unit);
        }
    }
    forecast->result[2 * column] = unit > 0 ? unit * atan2(sine, cosine) : mean;
    forecast->result[2 * column + 1] =
        unit > 0 ? unit * sqrt(MAX(0, -2 * log(hypot(cosine, sine)))) : sqrt(scatter);
}

/* Fills map[width][size], which turns u into the conditional mean of the row under a pdf. */
static void fill_map(const EmissionForecast *forecast, size_t pdf_id, const double *numbers,
                     const Symbol *symbols, double *map)
{
    const Emission *const emission = forecast->emission;
    const size_t size = 1 + emission->width * forecast->lag_count;
    for (size_t d = 0; d < emission->width; d++)
        map[d * size] = emission->family->get_moments(emission, pdf_id, d, numbers, symbols).mean;
    for (size_t t = 0; t < emission->terms.count; t++)
        for (size_t lagged = 0; lagged < emission->width; lagged++) {
            const size_t lag = emission->terms.items[t].column - get_details(emission, lagged)->first_derived;
            for (size_t d = 0; lag < get_details(emission, lagged)->derived_count && d < emission->width; d++)
                map[d * size + 1 + lagged * forecast->lag_count + lag] =
                    regression_get_coefficients(emission, pdf_id, d)[t];
        }
}

static double get_noise_covariance(EmissionForecast *forecast, size_t pdf_id, size_t i, size_t j,
                                   const double *numbers, const Symbol *symbols)
{
    const Emission *const emission = forecast->emission;
    if (i != j)
        return emission->has_matrices
                   ? gaussian_get_component(emission, pdf_id, 0).covariance[i * emission->width + j]
                   : 0;
    const double variance = emission->family->get_moments(emission, pdf_id, i, numbers, symbols).variance;
    forecast->has_infinite_variance |= isinf(variance);
    return isinf(variance) ? 0 : variance;
}

/* Extends a node's second moments by the new row, then keeps those of the next row's u.  `joint` is a
 * workspace. */
static void shift_moments(EmissionForecast *forecast, size_t node, size_t pdf_id, const double *map,
                          double *joint, const double *numbers, const Symbol *symbols)
{
    const size_t width = forecast->emission->width, lags = forecast->lag_count, size = 1 + width * lags,
                 n = size + width;
    for (size_t i = 0; i < size * size; i++)
        joint[i / size * n + i % size] = forecast->weights[i * forecast->node_count + node];
    for (size_t d = 0; d < width; d++) {
        double *const row = joint + (size + d) * n;
        for (size_t j = 0; j < size; j++)
            row[j] = dot_product(map + d * size, joint + j * n, size);
        for (size_t e = 0; e <= d; e++)
            row[size + e] =
                dot_product(map + e * size, row, size) +
                (joint[0] > 0 ? joint[0] * get_noise_covariance(forecast, pdf_id, d, e, numbers, symbols)
                              : 0);
    }
    mirror_lower(joint, n);
    for (size_t i = 0; i < size * size; i++) {
        size_t sources[] = {i / size, i % size};
        for (size_t k = 0; k < 2; k++)
            sources[k] = sources[k] == 0                ? 0
                         : (sources[k] - 1) % lags == 0 ? size + (sources[k] - 1) / lags
                                                        : sources[k] - 1;
        forecast->next_weights[i * forecast->node_count + node] = joint[sources[0] * n + sources[1]];
    }
}

static void forecast_autoregression(EmissionForecast *forecast, ForecastStep step, double *numbers,
                                    const Symbol *symbols)
{
    const Emission *const emission = forecast->emission;
    const size_t width = emission->width, lags = forecast->lag_count, size = 1 + width * lags,
                 node_count = forecast->node_count;
    double *const maps = allocate(emission->pdf_count * width, size * sizeof *maps), *const joint = allocate(
                                                                                         size + width,
                                                                                         (size + width) *
                                                                                             sizeof *joint);
    for (size_t d = 0; d < width; d++)
        if (get_details(emission, d)->derived_count > 0)
            memcpy(numbers + get_derived_index(emission, d), forecast->lag_means + d * lags,
                   lags * sizeof *numbers);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        fill_map(forecast, pdf_id, numbers, symbols, maps + pdf_id * width * size);
    for (size_t d = 0; d < width; d++) {
        double mean = 0;
        for (size_t j = 0; j < size; j++)
            for (size_t node = 0; node < node_count; node++)
                mean += maps[(step.pdf_ids[node] * width + d) * size + j] *
                        forecast->weights[j * node_count + node];
        for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
            maps[(pdf_id * width + d) * size] -= mean;
        memmove(forecast->lag_means + d * lags + 1, forecast->lag_means + d * lags,
                (lags - 1) * sizeof(double));
        forecast->result[2 * d] = forecast->lag_means[d * lags] = mean;
    }
    for (size_t node = 0; node < node_count; node++)
        shift_moments(forecast, node, step.pdf_ids[node], maps + step.pdf_ids[node] * width * size, joint,
                      numbers, symbols);
    for (size_t d = 0; d < width; d++) {
        double variance = forecast->has_infinite_variance ? INFINITY : 0;
        for (size_t node = 0; node < node_count; node++)
            variance += forecast->next_weights[(1 + d * lags) * (size + 1) * node_count + node];
        forecast->result[2 * d + 1] = sqrt(variance);
    }
    free(joint);
    free(maps);
}

const double *emission_forecast_step(EmissionForecast *forecast, ForecastStep step, double *numbers,
                                     const Symbol *symbols)
{
    const size_t node_count = forecast->node_count;
    for (size_t i = 0; i < forecast->component_count; i++)
        if (has_weight(forecast->weights + i * node_count, node_count))
            step.advance(step.context, forecast->weights + i * node_count);
    if (forecast->emission->family->cell_type == CELL_SYMBOL)
        forecast_symbols(forecast, step);
    else if (forecast->lag_count > 0)
        forecast_autoregression(forecast, step, numbers, symbols);
    else
        for (size_t d = 0; d < forecast->emission->width; d++)
            forecast_mixture(forecast, step, d, numbers, symbols);
    double *const previous =
        memset(forecast->weights, 0, forecast->component_count * node_count * sizeof(double));
    forecast->weights = forecast->next_weights;
    forecast->next_weights = previous;
    return forecast->result;
}
