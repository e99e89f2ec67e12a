/* Split proposals.  Each method partitions the rows by their values or by their temporal context.  A few EM
 * steps of a local model rank the partitions, and the best model is trained further. */
#include "train/init/split_proposal.h"

#include "math/vector.h"

enum {
    SCREENING_ITERATIONS = 3,
    FINAL_ITERATIONS = 20,
    DIRECTION_ITERATIONS = 10,
    MAX_DIRECTION_ROWS = 2048,
    MAX_WHITENED_COLUMNS = 64,
    EMBEDDING_SIZE = 1024, /* symbols beyond this count share entries */
    VISIT_ITERATIONS = 5
};

/* The number columns of the local rows, with mean 0 and variance 1.  A missing cell is 0. */
typedef struct {
    LocalRows *local;
    Random *random;
    size_t count, width, pitch;
    double *columns;   /* [width][pitch] */
    double *values;    /* [pitch]: one value for each row; the rows above 0 form the second state */
    double *direction; /* [width] */
} Features;

static double *get_column(const Features *features, size_t column)
{
    return features->columns + column * features->pitch;
}

static void add_scaled(double *restrict sum, const double *restrict values, double factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += factor * values[i];
}

static double compute_mean(const double *values, size_t count)
{
    return SIMD_PICK(vector_kernels)->sum(values, count) / (double)count;
}

static void subtract_offset(double *values, double offset, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] -= offset;
}

/* Scales `values` to a sum of squares of `target`, or to 0 if the sum is at most `min_squares`. */
static void normalize_values(double *values, size_t count, double target, double min_squares)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    const double factor = squares > min_squares && isfinite(squares) ? sqrt(target / squares) : 0;
    for (size_t i = 0; i < count; i++)
        values[i] *= factor;
}

static Features features_new(LocalRows *local, Random *random)
{
    const Rows rows = local->rows;
    const size_t width = rows.number_width, pitch = round_up(rows.count, MAX_LANES);
    Features features = {local,
                         random,
                         rows.count,
                         width,
                         pitch,
                         allocate(width + 1, pitch * sizeof(double)),
                         .direction = allocate(width, sizeof(double))};
    features.values = get_column(&features, width);
    for (size_t column = 0; column < width; column++) {
        double *values = get_column(&features, column), sum = 0, observed = 0;
        for (size_t row = 0; row < rows.count; row++) {
            values[row] = rows.numbers[row * width + column];
            sum += isnan(values[row]) ? 0 : values[row];
            observed += !isnan(values[row]);
        }
        for (size_t row = 0; row < rows.count; row++)
            values[row] = isnan(values[row]) ? 0 : values[row] - sum / observed;
        normalize_values(values, rows.count, (double)rows.count, 0);
    }
    return features;
}

/* Decorrelates the columns by Gram-Schmidt orthogonalization. */
static void whiten_columns(const Features *features)
{
    const double count = (double)features->count;
    for (size_t column = 1; column < features->width; column++) {
        double *values = get_column(features, column);
        for (const double *other = features->columns; other < values; other += features->pitch)
            add_scaled(values, other, -SIMD_PICK(vector_kernels)->dot(values, other, features->pitch) / count,
                       features->pitch);
        normalize_values(values, features->count, count, 1e-12 * count);
    }
}

/* Normalizes the direction, and sets the values of the first `count` rows to their projections on it. */
static void project_rows(const Features *features, size_t count)
{
    normalize_values(features->direction, features->width, 1, 0);
    memset(features->values, 0, count * sizeof(double));
    for (size_t column = 0; column < features->width; column++)
        add_scaled(features->values, get_column(features, column), features->direction[column], count);
}

static void draw_direction(const Features *features)
{
    for (size_t column = 0; column < features->width; column++)
        features->direction[column] = random_normal(features->random);
}

/* From a random direction, iterates towards an extremum of the projection's moment of `order`, and returns
 * that moment.  Order 2 is the power method for the principal axis.  Orders 3 and 4 are FastICA (Hyvärinen
 * 1999) for skewness and kurtosis, which finds clusters that the variance hides. */
static double optimize_direction(const Features *features, int order)
{
    const size_t count = MIN(features->count, MAX_DIRECTION_ROWS), padded = round_up(count, MAX_LANES);
    double moment = 0, *values = features->values;
    draw_direction(features);
    for (size_t iteration = 0; iteration < (features->width > 1 ? DIRECTION_ITERATIONS : 1); iteration++) {
        project_rows(features, padded);
        for (size_t row = 0; order > 2 && row < padded; row++)
            values[row] *= order == 3 ? values[row] : values[row] * values[row] - 3;
        moment = 0;
        for (size_t column = 0; column < features->width; column++) {
            const double gradient =
                SIMD_PICK(vector_kernels)->dot(values, get_column(features, column), padded);
            moment += gradient * features->direction[column] / (double)count;
            features->direction[column] = gradient;
        }
    }
    return moment;
}

/* Moves the origin of the values to the boundary that 2-means finds from a random threshold. */
static void center_between_clusters(const Features *features)
{
    double threshold = features->values[random_below(features->random, features->count)] / 2;
    for (size_t iteration = 0; iteration < 3; iteration++) {
        double upper_sum = 0, upper_count = 0, sum = 0;
        for (size_t row = 0; row < features->count; row++) {
            const double is_upper = features->values[row] > threshold;
            upper_sum += is_upper * features->values[row];
            upper_count += is_upper;
            sum += features->values[row];
        }
        if (upper_count > 0 && upper_count < (double)features->count)
            threshold =
                (upper_sum / upper_count + (sum - upper_sum) / ((double)features->count - upper_count)) / 2;
    }
    subtract_offset(features->values, threshold, features->count);
}

static void split_by_principal_axis(const Features *features)
{
    optimize_direction(features, 2);
    project_rows(features, features->count);
    center_between_clusters(features);
}

/* Takes the most skewed (order 3) or the flattest (order 4) of several projections. */
static void split_by_moment(const Features *features, int order)
{
    double *best = allocate(features->width, sizeof *best), best_contrast = -INFINITY;
    const size_t starts =
        order == 3 ? 1 + features->width / 8 : MIN(features->width, 2 + MIN(features->width / 2, 8));
    for (size_t start = 0; start < starts; start++) {
        const double moment = optimize_direction(features, order),
                     contrast = order == 3 ? fabs(moment) : -moment;
        if (contrast > best_contrast) {
            best_contrast = contrast;
            memcpy(best, features->direction, features->width * sizeof *best);
        }
    }
    memcpy(features->direction, best, features->width * sizeof *best);
    project_rows(features, features->count);
    center_between_clusters(features);
    free(best);
}

static void split_by_skewness(const Features *features)
{
    split_by_moment(features, 3);
}

static void split_by_kurtosis(const Features *features)
{
    split_by_moment(features, 4);
}

/* Sets the values to the squared norm of each row. */
static void compute_squared_norms(const Features *features)
{
    memset(features->values, 0, features->count * sizeof(double));
    for (size_t column = 0; column < features->width; column++)
        for (size_t row = 0; row < features->count; row++)
            features->values[row] += get_column(features, column)[row] * get_column(features, column)[row];
}

/* Separates the rows that are nearer to a remote row than to the mean: a rare cluster. */
static void split_by_outlier(const Features *features)
{
    compute_squared_norms(features);
    size_t seed_row = 0;
    for (size_t row = 0; row < features->count; row++)
        if (features->values[row] > features->values[seed_row] && random_below(features->random, 4) > 0)
            seed_row = row;
    const double distance = sqrt(features->values[seed_row]);
    for (size_t column = 0; column < features->width; column++)
        features->direction[column] = get_column(features, column)[seed_row];
    project_rows(features, features->count);
    subtract_offset(features->values, distance / 2, features->count);
}

/* With transitions, averages the values over a window of random length.  Then subtracts their mean. */
static void smooth_values(const Features *features, double max_window)
{
    const bool has_transitions = features->local->path->config->topology != TOPOLOGY_NONE;
    const double window =
        pow(MAX(1, MIN(max_window, (double)features->count / 8)), random_uniform(features->random));
    const double decay = has_transitions ? 1 - 1 / window : 0;
    double *values = features->values;
    subtract_offset(values, compute_mean(values, features->count), features->count);
    for (size_t row = 1; row < features->count; row++)
        values[row] += decay * values[row - 1];
    for (size_t row = features->count - 1; row-- > 0;)
        values[row] += decay * values[row + 1];
}

/* Separates a narrow state from a wide one with the same center. */
static void split_by_scale(const Features *features)
{
    compute_squared_norms(features);
    for (size_t row = 0; row < features->count; row++)
        features->values[row] = sqrt(features->values[row]);
    smooth_values(features, 20);
}

static size_t get_embedding_index(Rows rows, size_t row, size_t slot)
{
    return (size_t)(rows.symbols[row * rows.symbol_width + slot] + 1) % EMBEDDING_SIZE;
}

/* A random linear function of the numbers and of an indicator for each symbol. */
static void project_randomly(const Features *features)
{
    const Rows rows = features->local->rows;
    double embedding[EMBEDDING_SIZE];
    draw_direction(features);
    project_rows(features, features->count);
    for (size_t slot = 0; slot < rows.symbol_width; slot++) {
        size_t drawn_count = 0;
        for (size_t row = 0; row < rows.count; row++) {
            const size_t index = get_embedding_index(rows, row, slot);
            while (drawn_count <= index)
                embedding[drawn_count++] = random_normal(features->random);
            features->values[row] += embedding[index];
        }
    }
}

static void split_by_projection(const Features *features)
{
    project_randomly(features);
    smooth_values(features, 4);
}

static void split_by_slow_projection(const Features *features)
{
    project_randomly(features);
    smooth_values(features, 200);
}

/* Centers the values, and replaces each by the mean over its visit. */
static void average_visits(const Features *features)
{
    const double mean = compute_mean(features->values, features->count);
    for (size_t first = 0, end = 0; first < features->count; first = end) {
        while (features->local->next[end++] == CONTEXT_LOCAL)
            ;
        const double visit_mean = compute_mean(features->values + first, end - first);
        for (size_t row = first; row < end; row++)
            features->values[row] = visit_mean - mean;
    }
}

/* Replaces the values by the sum of their regressions on each number and on each symbol column. */
static void regress_values(const Features *features)
{
    const Rows rows = features->local->rows;
    double *fitted = allocate(features->pitch, sizeof *fitted);
    memset(features->values + rows.count, 0, (features->pitch - rows.count) * sizeof(double));
    for (size_t column = 0; column < features->width; column++) {
        const double *cells = get_column(features, column);
        add_scaled(fitted, cells,
                   SIMD_PICK(vector_kernels)->dot(features->values, cells, features->pitch) /
                       (double)rows.count,
                   rows.count);
    }
    for (size_t slot = 0; slot < rows.symbol_width; slot++) {
        double sums[EMBEDDING_SIZE] = {}, counts[EMBEDDING_SIZE] = {};
        for (size_t row = 0; row < rows.count; row++) {
            sums[get_embedding_index(rows, row, slot)] += features->values[row];
            counts[get_embedding_index(rows, row, slot)]++;
        }
        for (size_t row = 0; row < rows.count; row++)
            fitted[row] +=
                sums[get_embedding_index(rows, row, slot)] / counts[get_embedding_index(rows, row, slot)];
    }
    memcpy(features->values, fitted, rows.count * sizeof *fitted);
    free(fitted);
}

/* Separates whole visits along the function of a row that differs most between visits (the power method).
 * This finds persistent states whose emissions overlap too much for a single row to show. */
static void split_by_visit_means(const Features *features)
{
    project_randomly(features);
    for (size_t iteration = 0; iteration < VISIT_ITERATIONS; iteration++) {
        average_visits(features);
        regress_values(features);
    }
    average_visits(features);
}

/* Separates states with opposite correlations or regression slopes. */
static void split_by_product(const Features *features)
{
    project_randomly(features);
    double *factors = duplicate(features->values, features->count, sizeof *factors);
    project_randomly(features);
    for (size_t row = 0; row < features->count; row++)
        features->values[row] *= factors[row];
    smooth_values(features, 20);
    free(factors);
}

/* Separates the visits that are entered from, or that exit to, the same state as a random visit. */
static void split_by_context(const Features *features, bool uses_next)
{
    const Symbol *contexts = uses_next ? features->local->next : features->local->previous;
    for (size_t i = 0, row, last_row = 0; i < features->count; i++, last_row = row) {
        row = uses_next ? features->count - 1 - i : i;
        features->values[row] = contexts[row] == CONTEXT_LOCAL ? features->values[last_row] : contexts[row];
    }
    const double selected = features->values[random_below(features->random, features->count)];
    for (size_t row = 0; row < features->count; row++)
        features->values[row] = features->values[row] == selected;
}

static void split_by_predecessor(const Features *features)
{
    split_by_context(features, false);
}

static void split_by_successor(const Features *features)
{
    split_by_context(features, true);
}

/* Separates the end of each visit from its beginning. */
static void split_by_position(const Features *features)
{
    const double fraction = 0.2 + 0.6 * random_uniform(features->random);
    for (size_t first = 0, end = 0; first < features->count; first = end) {
        while (features->local->next[end++] == CONTEXT_LOCAL)
            ;
        for (size_t row = first; row < end; row++)
            features->values[row] =
                (double)(row - first) + random_uniform(features->random) - fraction * (double)(end - first);
    }
}

typedef struct {
    void (*partition)(const Features *features);
    size_t min_numbers; /* columns */
    bool needs_transitions;
} SplitMethod;

/* The columns are whitened after the first method.  Only the last applies to a left-right model. */
static const SplitMethod split_methods[] = {
    {split_by_principal_axis, 1, false}, {split_by_kurtosis, 2, false},       {split_by_skewness, 2, false},
    {split_by_outlier, 1, false},        {split_by_scale, 1, false},          {split_by_product, 2, false},
    {split_by_projection, 0, false},     {split_by_slow_projection, 0, true}, {split_by_visit_means, 0, true},
    {split_by_predecessor, 0, true},     {split_by_successor, 0, true},       {split_by_position, 0, true}};

/* Trains a model from the partition in features->values, and keeps the better of that model and `best`.
 * Each state also gets a small share of the other's rows, because EM cannot raise a probability from 0. */
static void try_partition(const Features *features, LocalModel *best)
{
    LocalRows *local = features->local;
    size_t second_count = 0;
    for (size_t row = 0; row < features->count; row++)
        second_count += features->values[row] > 0;
    if (second_count == 0 || second_count == features->count)
        return;
    for (size_t row = 0; row < features->count; row++)
        local->responsibilities[row] =
            0.95 * (features->values[row] > 0) + 0.05 * (double)second_count / (double)features->count;
    LocalModel model = local_model_estimate(local);
    local_model_train(&model, local, SCREENING_ITERATIONS);
    local_model_free(model.loglik > best->loglik ? best : &model);
    *best = model.loglik > best->loglik ? model : *best;
}

double propose_split(const LabeledPath *path, State state, Random *random, bool *in_second)
{
    if (path->ends[state + 1] - path->ends[state] < 2)
        return 0;
    const TrainingConfig *config = path->config;
    LocalRows local = local_rows_gather(path, state, state, SIZE_MAX);
    const Features features = features_new(&local, random);
    const bool has_matrices = config->covariance == COVARIANCE_FULL || config->covariance == COVARIANCE_TIED;
    LocalModel best = {.loglik = -INFINITY};
    for (size_t index = 0; index < LENGTH(split_methods); index++) {
        const SplitMethod method =
            split_methods[config->topology == TOPOLOGY_LEFT_RIGHT ? LENGTH(split_methods) - 1 : index];
        if (index == 1 && has_matrices && features.width <= MAX_WHITENED_COLUMNS)
            whiten_columns(&features);
        if (features.width >= method.min_numbers &&
            (config->topology != TOPOLOGY_NONE || !method.needs_transitions)) {
            method.partition(&features);
            try_partition(&features, &best);
        }
    }
    double gain = 0;
    if (best.emissions) {
        local_model_train(&best, &local, FINAL_ITERATIONS);
        local_model_sample(&best, &local, random, in_second);
        gain = best.loglik - fit_single_state(&local);
    }
    local_model_free(&best);
    free(features.columns);
    free(features.direction);
    local_rows_free(&local);
    return isfinite(gain) ? MAX(gain, 0) : 0;
}
