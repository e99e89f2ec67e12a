/* Represents each pdf of each emission by weighted points, which go through the family's own functions. */
#include "train/prior.h"

#include "base/cpu.h"
#include "emission/gaussian.h"
#include "math/matrix.h"
#include "model/stationary.h"
#include "model/transitions.h"

enum { SAMPLE_SIZE = 4096, PRIOR_SEED = 0x7072696f72 };

typedef struct {
    size_t count;
    double *numbers; /* [count][number_width], or null for symbols */
    Symbol *symbols; /* [count][symbol_width], or null */
    double *weights; /* they sum to the rows of the pdf */
} PointSet;

struct Prior {
    PointSet *point_sets; /* [emission][pdf] */
    size_t set_count;
    Statistics *counts; /* of the start, stop and transitions, and the occupancy */
    Tile tile;
};

bool model_is_generative(const Model *model)
{
    bool is_generative = true;
    for (size_t i = 0; i < model->design->column_count; i++)
        is_generative &= (model->design->details[i].roles & ~(unsigned)INPUT_DERIVED) == 0 &&
                         model->design->columns[i].type != CELL_LOG;
    return is_generative;
}

bool model_supports_prior(const Model *model)
{
    return model_is_generative(model) && !design_has_inputs(model->design) &&
           (!model_has_transitions(model) || model->transition_kind == &constant_transitions);
}

static Rows get_point_rows(const Model *model, const PointSet *set, size_t first)
{
    static const double no_numbers[MAX_LANES];
    static const Symbol no_symbols[1];
    const Rows rows = {.number_width = set->numbers ? model->number_width : 0,
                       .symbol_width = set->symbols ? model->symbol_width : 0,
                       .numbers = set->numbers ? set->numbers : no_numbers,
                       .symbols = set->symbols ? set->symbols : no_symbols};
    return rows_slice(rows, first, MIN(set->count - first, (size_t)MAX_TILE_ROWS));
}

static PointSet list_symbols(const Model *model, const Emission *emission, size_t pdf_id)
{
    const size_t count = symbol_table_count(emission->columns[0]->symbols) + 1;
    const PointSet set = {count, nullptr, allocate(count * model->symbol_width, sizeof(Symbol)),
                          duplicate(emission_get_block(emission, pdf_id), count, sizeof(double))};
    for (size_t symbol = 0; symbol < count; symbol++)
        set.symbols[symbol * model->symbol_width + emission->storage_indexes[0]] = (Symbol)symbol;
    return set;
}

static PointSet allocate_points(const Model *model, size_t count)
{
    const PointSet set = {count, allocate(count * model->number_width + MAX_LANES, sizeof(double)), nullptr,
                          allocate(count, sizeof(double))};
    for (size_t i = 0; i < count; i++)
        set.weights[i] = 1;
    return set;
}

/* The points mean ± sqrt(d) × each column of the Cholesky factor have exactly the Gaussian's mean and
 * covariance (the sigma points of Julier and Uhlmann 1997). */
static PointSet list_sigma_points(const Model *model, const Emission *emission, size_t pdf_id)
{
    const size_t width = emission->width;
    const GaussianComponent component = gaussian_get_component(emission, pdf_id, 0);
    const PointSet set = allocate_points(model, 2 * width);
    double *const factor =
        duplicate(component.covariance, gaussian_get_covariance_size(emission), sizeof(double));
    if (emission->has_matrices)
        cholesky(factor, width);
    for (size_t point = 0; point < set.count; point++)
        for (size_t i = 0, axis = point / 2; i < width; i++) {
            const double offset = emission->has_matrices ? (i >= axis ? factor[i * width + axis] : 0)
                                                         : (i == axis ? sqrt(factor[i]) : 0);
            set.numbers[point * model->number_width + emission->storage_indexes[i]] =
                component.mean[i] + (point % 2 ? -offset : offset) * sqrt((double)width);
        }
    free(factor);
    return set;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts a sample of one column, and weights each distinct value by the probability of the interval around it.
 * That removes nearly all sampling error.  With the mid-distribution function M, an atom at x whose interval
 * starts at probability b has the mass 2 (M(x) - b). */
static void weight_by_intervals(const Model *model, const Emission *emission, size_t pdf_id, PointSet *set,
                                Tile *tile)
{
    const size_t stride = model->number_width, index = emission->storage_indexes[0];
    double *const values = allocate(2 * SAMPLE_SIZE + MAX_TILE_ROWS, sizeof *values), *const below =
                                                                                          values +
                                                                                          SAMPLE_SIZE;
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        values[i] = set->numbers[i * stride + index];
    qsort(values, SAMPLE_SIZE, sizeof *values, compare_numbers);
    set->count = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        if (i == 0 || values[i] != values[i - 1])
            set->numbers[set->count++ * stride + index] = values[i];
    alignas(CACHE_LINE) double above[MAX_TILE_ROWS], scores[MAX_TILE_ROWS];
    for (size_t first = 0; first < set->count; first += MAX_TILE_ROWS) {
        tile_load(tile, get_point_rows(model, set, first));
        emission->family->compute_tails(emission, pdf_id, 0, tile, below + first, above);
        emission->family->score(emission, pdf_id, tile, memset(scores, 0, sizeof scores));
        for (size_t i = 0; i < tile->rows.count; i++) {
            const bool is_atom =
                emission->columns[0]->type == CELL_COUNT || set->numbers[(first + i) * stride + index] == 0;
            values[first + i] = is_atom ? exp(scores[i]) / 2 : 0;
        }
    }
    double start = 0;
    for (size_t i = 0; i < set->count; i++) {
        const double end = i + 1 < set->count ? (below[i] + values[i] + below[i + 1] - values[i + 1]) / 2 : 1;
        set->weights[i] = MAX(end - start, 0);
        start = end;
    }
    free(values);
}

static PointSet sample_points(const Model *model, const Emission *emission, size_t pdf_id, Tile *tile)
{
    PointSet set = allocate_points(model, SAMPLE_SIZE);
    double *const table = allocate(emission_get_block_size(emission, pdf_id), sizeof *table);
    Random random = random_new(PRIOR_SEED, pdf_id);
    if (emission->family->tabulate)
        emission->family->tabulate(emission, pdf_id, table);
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        emission->family->sample(emission, pdf_id, table, &random, set.numbers + i * model->number_width,
                                 nullptr);
    free(table);
    if (emission->width == 1)
        weight_by_intervals(model, emission, pdf_id, &set, tile);
    return set;
}

static Statistics *count_transitions(const Model *model, double rows, double min_state_rows)
{
    Statistics *const counts = statistics_new(model);
    double *const shares = compute_stationary_distribution(model);
    for (size_t state = 0; state < model->states; state++) {
        const double share = isnan(shares[state]) ? 1 / (double)model->states : shares[state];
        const double state_rows = MAX(rows * share, min_state_rows);
        counts->occupancy[model->pdf_ids[state]] += state_rows;
        if (!model_has_transitions(model)) {
            counts->start[state] = model->start[state] > 0 ? state_rows : 0;
            continue;
        }
        /* The rows are one sequence, which has one start. */
        counts->start[state] = MIN(rows, 1) * model->start[state];
        counts->stop[state] = model->stop ? state_rows * model->stop[state] : 0;
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            counts->arcs[arc] = state_rows * model->arcs.probability[arc];
    }
    free(shares);
    return counts;
}

Prior *prior_new(const Model *model, double rows, double min_state_rows)
{
    Prior *const prior = allocate(1, sizeof *prior);
    prior->counts = count_transitions(model, rows, min_state_rows);
    prior->point_sets = allocate(model->emission_count * model->pdf_count, sizeof(PointSet));
    for (const Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++)
        for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++) {
            PointSet *const set = &prior->point_sets[prior->set_count++];
            if (emission->family->cell_type == CELL_SYMBOL)
                *set = list_symbols(model, emission, pdf_id);
            else if (emission == model_get_gaussian(model) &&
                     gaussian_count_components(emission, pdf_id) == 1)
                *set = list_sigma_points(model, emission, pdf_id);
            else
                *set = sample_points(model, emission, pdf_id, &prior->tile);
            double total = 0;
            for (size_t i = 0; i < set->count; i++)
                total += set->weights[i];
            for (size_t i = 0; i < set->count; i++)
                set->weights[i] *= prior->counts->occupancy[pdf_id] / total;
        }
    return prior;
}

void prior_free(Prior *prior)
{
    for (size_t i = 0; i < prior->set_count; i++) {
        free(prior->point_sets[i].numbers);
        free(prior->point_sets[i].symbols);
        free(prior->point_sets[i].weights);
    }
    free(prior->point_sets);
    statistics_free(prior->counts);
    tile_free(&prior->tile);
    free(prior);
}

static double sum_weighted_logs(const double *counts, const double *probabilities, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += counts[i] > 0 && probabilities[i] > 0 ? counts[i] * log(probabilities[i]) : 0;
    return sum;
}

double prior_accumulate(Prior *prior, const Model *model, Statistics *statistics)
{
    const Statistics *const counts = prior->counts;
    double loglik = sum_weighted_logs(counts->start, model->start, model->states) +
                    sum_weighted_logs(counts->stop, model->stop, model->stop ? model->states : 0) +
                    sum_weighted_logs(counts->arcs, model->arcs.probability, model->arcs.count);
    if (statistics)
        statistics_merge(statistics, counts);
    for (size_t i = 0; i < prior->set_count; i++) {
        const size_t index = i / model->pdf_count, pdf_id = i % model->pdf_count;
        const Emission *const emission = &model->emissions[index];
        for (size_t first = 0; first < prior->point_sets[i].count; first += MAX_TILE_ROWS) {
            alignas(CACHE_LINE) double weights[MAX_TILE_ROWS] = {}, scores[MAX_TILE_ROWS] = {};
            tile_load(&prior->tile, get_point_rows(model, &prior->point_sets[i], first));
            memcpy(weights, prior->point_sets[i].weights + first, prior->tile.rows.count * sizeof *weights);
            emission->family->score(emission, pdf_id, &prior->tile, scores);
            for (size_t row = 0; row < prior->tile.rows.count; row++)
                loglik += weights[row] > 0 && isfinite(scores[row]) ? weights[row] * scores[row] : 0;
            if (statistics)
                emission->family->accumulate(emission, pdf_id, &prior->tile, weights,
                                             statistics_get_block(statistics, model, index, pdf_id));
        }
    }
    return loglik;
}
