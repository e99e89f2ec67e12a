/* Applies a univariate distribution to the rows of a tile: log densities, tail probabilities and statistics.
 */
#include "emission/univariate_internal.h"

enum { ARRAY_CELLS, ARRAY_VALUES, ARRAY_TRIALS, ARRAY_FEATURES };
enum { ARRAY_COUNT = ARRAY_FEATURES + FEATURE_COUNT };

#define REPEAT_4(value) value, value, value, value
static const double zeros[MAX_TILE_ROWS], ones[MAX_TILE_ROWS] = {REPEAT_4(REPEAT_4(REPEAT_4(REPEAT_4(1))))};
static_assert(MAX_TILE_ROWS == 256, "`ones` must have an initializer for each row");

/* A column of the tile with its features.  Tile.features has one for each number column, then their arrays.
 */
typedef struct {
    const EmissionFamily *family; /* null until the entry is filled */
    Batch batch;                  /* with a substitute for each cell that is missing or outside the support */
    const double *cells;          /* NaN where the cell, or one of its terms, is missing */
    bool has_substitutes;
} CachedColumn;

static void fill_trials(const Emission *emission, const Tile *tile, double *trials)
{
    const size_t column = emission->details->trials_column;
    const double *const cells =
        column ? tile->columns + emission->design->details[column].storage_index * tile->pitch : nullptr;
    for (size_t row = 0; row < tile->pitch; row++)
        trials[row] = !cells ? emission->details->trial_count : isnan(cells[row]) ? 0 : cells[row];
}

static void fill_column(const Emission *emission, Tile *tile, double *arrays, CachedColumn *column)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const size_t pitch = tile->pitch;
    const double *cells = tile->columns + emission->storage_indexes[0] * pitch;
    if (emission->terms.count > 0) {
        double *const masked = memcpy(arrays + ARRAY_CELLS * pitch, cells, pitch * sizeof *cells);
        SIMD_PICK(vector_kernels)
            ->add(masked, regression_load_terms(emission, tile) + emission->terms.count * pitch, pitch);
        cells = masked;
    }
    const Support support = distribution->support;
    const bool has_substitutes = !SIMD_PICK(vector_kernels)
                                      ->is_within(cells, pitch,
                                                  support == SUPPORT_COUNT                   ? -0.5
                                                  : distribution_excludes_zero(distribution) ? 0
                                                                                             : -INFINITY,
                                                  support == SUPPORT_UNIT_INTERVAL ? 1 : INFINITY);
    double *const values = arrays + ARRAY_VALUES * pitch, *const features = arrays + ARRAY_FEATURES * pitch;
    for (size_t row = 0; has_substitutes && row < pitch; row++)
        values[row] = support_contains(support, cells[row]) ? cells[row] : support == SUPPORT_COUNT ? 0 : 0.5;
    if (distribution->has_trials)
        fill_trials(emission, tile, arrays + ARRAY_TRIALS * pitch);
    *column = (CachedColumn){emission->family,
                             {pitch,
                              has_substitutes ? values : cells,
                              arrays + ARRAY_TRIALS * pitch,
                              emission->parameters[PERIOD],
                              {features, memset(features + pitch, 0, pitch * sizeof *features)},
                              false,
                              zeros,
                              ones},
                             cells,
                             has_substitutes};
    distribution->compute_features(&column->batch);
}

static const CachedColumn *get_cached_column(const Emission *emission, Tile *tile)
{
    const size_t width = tile->rows.number_width, index = emission->storage_indexes[0];
    const size_t header_size = round_up(width * sizeof(CachedColumn), CACHE_LINE);
    const size_t array_size = ARRAY_COUNT * tile->pitch * sizeof(double);
    if (!tile->has_features)
        memset(scratch_reserve(&tile->features, header_size + width * array_size, 1), 0, header_size);
    tile->has_features = true;
    CachedColumn *const column = (CachedColumn *)tile->features.bytes + index;
    if (column->family != emission->family)
        fill_column(emission, tile,
                    (double *)((char *)tile->features.bytes + header_size + index * array_size), column);
    return column;
}

/* A column of a tile under one pdf. */
typedef struct {
    const Distribution *distribution;
    const CachedColumn *column;
    Parameters parameters; /* where the offset is 0 */
    Batch batch;
    alignas(CACHE_LINE) double offsets[MAX_TILE_ROWS], factors[MAX_TILE_ROWS], log_densities[MAX_TILE_ROWS];
} Evaluation;

static void start_evaluation(const Emission *emission, size_t pdf_id, Tile *tile, Evaluation *evaluation)
{
    evaluation->distribution = emission->family->get_distribution();
    evaluation->column = get_cached_column(emission, tile);
    evaluation->parameters = univariate_get_parameters(emission, pdf_id, nullptr, nullptr);
    evaluation->batch = evaluation->column->batch;
    if (emission->terms.count == 0)
        return;
    evaluation->batch.has_offsets = true;
    evaluation->batch.offsets = memset(evaluation->offsets, 0, tile->pitch * sizeof(double));
    regression_add_offsets(emission, pdf_id, 0, tile, 1, evaluation->offsets);
    if (distribution_has_identity_link(evaluation->distribution))
        return;
    /* Moving the location into the offsets keeps their exponentials in range, however far the terms are from
     * 0. */
    const double *const block = emission_get_block(emission, pdf_id);
    if (block[0] > 0 && !(evaluation->distribution->has_trials && block[0] == 1)) {
        double coordinates[MAX_DISTRIBUTION_PARAMETERS];
        distribution_pack(evaluation->distribution, block, coordinates);
        memcpy(evaluation->parameters.values, block, sizeof evaluation->parameters);
        evaluation->parameters =
            distribution_move(evaluation->distribution, evaluation->parameters, 0, -coordinates[0]);
        SIMD_PICK(vector_kernels)
            ->shift(evaluation->offsets,
                    coordinates[0] + regression_get_offset(emission, pdf_id, 0, nullptr, nullptr),
                    tile->pitch);
    }
    evaluation->batch.factors = evaluation->factors;
    SIMD_PICK(vector_kernels)->exp(evaluation->offsets, evaluation->factors, tile->pitch);
}

static void compute_log_densities(Evaluation *evaluation)
{
    memset(evaluation->log_densities, 0, evaluation->batch.count * sizeof(double));
    evaluation->distribution->add_log_density(evaluation->parameters.values, &evaluation->batch,
                                              evaluation->log_densities);
}

/* The probability of a zero in a row, from the point mass and the distribution together. */
static double get_zero_probability(const Evaluation *evaluation, size_t row)
{
    const double zero_mass = evaluation->parameters.values[ZERO_MASS];
    return zero_mass + (evaluation->distribution->support == SUPPORT_COUNT
                            ? (1 - zero_mass) * exp(evaluation->log_densities[row])
                            : 0);
}

void univariate_score(const Emission *emission, size_t pdf_id, Tile *tile, double *scores)
{
    Evaluation evaluation;
    start_evaluation(emission, pdf_id, tile, &evaluation);
    const Support support = evaluation.distribution->support;
    const double zero_mass = evaluation.parameters.values[ZERO_MASS], *const cells = evaluation.column->cells;
    const double log_complement = zero_mass > 0 ? log1p(-zero_mass) : 0;
    const bool is_inflated = zero_mass > 0 && support == SUPPORT_COUNT;
    if (!evaluation.column->has_substitutes && !is_inflated) {
        evaluation.distribution->add_log_density(evaluation.parameters.values, &evaluation.batch, scores);
        if (zero_mass > 0)
            SIMD_PICK(vector_kernels)->shift(scores, log_complement, tile->pitch);
        return;
    }
    compute_log_densities(&evaluation);
    double zero_score = 0, zero_density = NAN; /* without terms, all zeros have one density */
    for (size_t row = 0; row < tile->pitch; row++)
        if (support_contains(support, cells[row]) && !(is_inflated && cells[row] == 0)) {
            scores[row] += log_complement + evaluation.log_densities[row];
        } else if (cells[row] == 0) {
            if (evaluation.log_densities[row] != zero_density)
                zero_score = log(get_zero_probability(&evaluation, row));
            zero_density = evaluation.log_densities[row];
            scores[row] += zero_score;
        } else if (!isnan(cells[row])) {
            scores[row] = -INFINITY;
        }
}

void univariate_compute_tails(const Emission *emission, size_t pdf_id, size_t, Tile *tile, double *below,
                              double *above)
{
    Evaluation evaluation;
    start_evaluation(emission, pdf_id, tile, &evaluation);
    compute_log_densities(&evaluation);
    const Distribution *const distribution = evaluation.distribution;
    const double zero_mass = evaluation.parameters.values[ZERO_MASS];
    for (size_t row = 0; row < tile->rows.count; row++) {
        const double cell = evaluation.column->cells[row];
        Tails tails = isnan(cell) ? (Tails){NAN, NAN} : (Tails){cell > 0, cell <= 0};
        if (support_contains(distribution->support, cell)) {
            const Rows own = rows_slice(tile->rows, row, 1);
            tails = distribution->get_tails(
                univariate_get_parameters(emission, pdf_id, own.numbers, own.symbols).values, cell);
        }
        const double half_mass =
            distribution->support == SUPPORT_COUNT ? exp(evaluation.log_densities[row]) / 2 : 0;
        below[row] = (1 - zero_mass) * (tails.below + half_mass) + (cell == 0 ? zero_mass / 2 : zero_mass);
        above[row] = (1 - zero_mass) * (tails.above + half_mass) + (cell == 0 ? zero_mass / 2 : 0);
    }
}

/* Fills `regular_weights` with the part of each row's weight that belongs to the distribution, and returns
 * the total that belongs to the point mass. */
static double split_weights(Evaluation *evaluation, bool is_inflated, const double *weights,
                            double *regular_weights)
{
    const double *const cells = evaluation->column->cells;
    if (is_inflated)
        compute_log_densities(evaluation);
    double zero_weight = 0, zero_density = NAN,
           proportion = distribution_excludes_zero(evaluation->distribution);
    for (size_t row = 0; row < evaluation->batch.count; row++) {
        if (is_inflated && cells[row] == 0 && evaluation->log_densities[row] != zero_density) {
            proportion = evaluation->parameters.values[ZERO_MASS] / get_zero_probability(evaluation, row);
            zero_density = evaluation->log_densities[row];
        }
        const double part = cells[row] == 0 ? proportion * weights[row] : 0;
        zero_weight += part;
        regular_weights[row] = isnan(cells[row]) ? 0 : weights[row] - part;
    }
    return zero_weight;
}

void univariate_accumulate(const Emission *emission, size_t pdf_id, Tile *tile, const double *weights,
                           double *statistics)
{
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    Evaluation evaluation;
    start_evaluation(emission, pdf_id, tile, &evaluation);
    const Distribution *const distribution = evaluation.distribution;
    const Batch *const batch = &evaluation.batch;
    UnivariateSums *const sums = (UnivariateSums *)statistics;
    const bool is_inflated =
        evaluation.parameters.values[ZERO_MASS] > 0 && distribution->support == SUPPORT_COUNT;
    alignas(CACHE_LINE) double regular_weights[MAX_TILE_ROWS];
    if (evaluation.column->has_substitutes || is_inflated) {
        sums->zero_weight += split_weights(&evaluation, is_inflated, weights, regular_weights);
        weights = regular_weights;
    }
    const double center = univariate_get_center(distribution, evaluation.parameters.values);
    const WeightedSums tile_sums = vector->sum_moments(weights, batch->values, batch->features[0], center,
                                                       batch->features[1], batch->count);
    vector->add((double *)&sums->moments, (const double *)&tile_sums, sizeof tile_sums / sizeof(double));
    if (univariate_count_derivatives(emission) > 0)
        SIMD_PICK(derivative_kernels)
            ->accumulate(distribution, evaluation.parameters, batch, weights,
                         batch->has_offsets ? regression_load_terms(emission, tile) : nullptr,
                         emission->terms.count, sums->derivatives);
    if (batch->has_offsets) {
        double *const deviations =
            memcpy(evaluation.log_densities, batch->features[0], batch->count * sizeof *deviations);
        vector->shift(deviations, -center, batch->count);
        regression_accumulate(emission, tile, weights, deviations, statistics);
    }
}
