/* Widening of the densities that have too few rows, or that have collapsed onto repeated values. */
#include "train/regularization.h"

#include "emission/gaussian.h"
#include "math/matrix.h"
#include "model/parameters.h"

/* Below this multiple of the variance floor, the density at a recorded value overstates the probability of
 * its recording interval. */
static constexpr double MIN_FLOOR_MULTIPLE = 6;

typedef struct {
    const Emission *gaussian;
    const ColumnResolution *resolutions; /* by slot */
    double *average;                     /* the covariance of all components, weighted by their rows */
    double *floors, *minimums;           /* of each column: the floor, and MIN_FLOOR_MULTIPLE times that */
} Regularizer;

static const ColumnResolution *get_resolution(const Regularizer *regularizer, size_t column)
{
    return regularizer->resolutions + regularizer->gaussian->storage_indexes[column];
}

/* The weight of the average covariance in that of a component of `rows` rows.  In a large table some few rows
 * are always close together or nearly coplanar.  The weight falls to 0 at 5 times the prior's rows. */
static double get_shrinkage(const Emission *gaussian, double rows)
{
    const double prior_rows = gaussian->covariance == COVARIANCE_FULL ? 2 * ((double)gaussian->width + 1) : 4;
    return prior_rows / (prior_rows + rows) * MAX(0, 1 - rows / (5 * prior_rows));
}

/* Widens each column in which the component is narrow and a spike supplies a fifth of its rows, and under
 * diagonal covariances each column at its floor.  `fraction` is the component's share of the rows. */
static bool widen_columns(const Regularizer *regularizer, GaussianComponent component, double fraction)
{
    const Emission *gaussian = regularizer->gaussian;
    bool is_changed = false;
    for (size_t column = 0; column < gaussian->width; column++) {
        const ColumnResolution *resolution = get_resolution(regularizer, column);
        const double average =
            gaussian_get_variance(gaussian, (GaussianComponent){.covariance = regularizer->average}, column);
        double *variance = gaussian_locate_variance(gaussian, component, column);
        bool is_collapsed = *variance <= FLOOR_MARGIN * regularizer->floors[column];
        for (const Spike *spike = resolution->spikes; spike < resolution->spikes + MAX_SPIKES; spike++)
            is_collapsed |= spike->fraction > fraction / 5 && *variance < average / 10 &&
                            fabs(spike->value - component.mean[column]) < 2 * sqrt(*variance);
        const double minimum =
            MAX(regularizer->minimums[column], is_collapsed && !resolution->has_point_mass ? average : 0);
        is_changed |= *variance < minimum;
        *variance = MAX(*variance, minimum);
    }
    return is_changed;
}

/* Adds the average variance along `direction`, whose coordinates are multiples of `units`. */
static void widen_direction(const Regularizer *regularizer, double *covariance, const double *direction,
                            const double *units)
{
    const size_t width = regularizer->gaussian->width;
    double variance = 0;
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width; j++)
            variance +=
                direction[i] / units[i] * regularizer->average[i * width + j] * direction[j] / units[j];
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width; j++)
            covariance[i * width + j] +=
                MAX(variance, 0) * ((direction[i] * units[i]) * (direction[j] * units[j]));
}

/* Widens each oblique direction in which a covariance matrix is at the floor. */
static bool widen_singular_directions(const Regularizer *regularizer, double *covariance)
{
    const size_t width = regularizer->gaussian->width;
    double *scaled = allocate(width + 2, width * sizeof *scaled);
    double *units = scaled + width * width, *eigenvalues = units + width;
    for (size_t i = 0; i < width; i++) {
        eigenvalues[i] = MAX(regularizer->floors[i], 1e-10 * covariance[i * (width + 1)]);
        units[i] = sqrt(eigenvalues[i]);
    }
    const bool is_singular = !exceeds_floors(covariance, width, eigenvalues, FLOOR_MARGIN);
    if (is_singular) {
        for (size_t i = 0; i < width * width; i++)
            scaled[i] = covariance[i] / units[i / width] / units[i % width];
        symmetric_eigen(scaled, width, eigenvalues);
        for (size_t i = 0; i < width; i++)
            if (eigenvalues[i] <= FLOOR_MARGIN)
                widen_direction(regularizer, covariance, scaled + i * width, units);
    }
    free(scaled);
    return floor_covariance(covariance, width, regularizer->minimums) || is_singular;
}

static bool regularize_gaussians(const Emission *gaussian, size_t states, const double *occupancy,
                                 double total_rows, const ColumnResolution *resolutions)
{
    const size_t width = gaussian->width, size = gaussian_get_covariance_size(gaussian);
    double *average = allocate(size + 2 * width, sizeof *average);
    const Regularizer regularizer = {gaussian, resolutions, average, average + size, average + size + width};
    for (size_t column = 0; column < width; column++) {
        regularizer.floors[column] = get_variance_floor(*get_resolution(&regularizer, column));
        regularizer.minimums[column] = MIN_FLOOR_MULTIPLE * regularizer.floors[column];
    }
    for (size_t state = 0; state < states; state++)
        for (size_t index = 0; index < gaussian_count_components(gaussian, state); index++) {
            const GaussianComponent component = gaussian_get_component(gaussian, state, index);
            for (size_t i = 0; i < size; i++)
                average[i] += occupancy[state] / total_rows * *component.weight * component.covariance[i];
        }
    bool is_changed = false;
    for (size_t state = 0; state < states; state++)
        for (size_t index = 0; index < gaussian_count_components(gaussian, state); index++) {
            const GaussianComponent component = gaussian_get_component(gaussian, state, index);
            const double rows = occupancy[state] * *component.weight,
                         shrinkage = get_shrinkage(gaussian, rows);
            is_changed |= widen_columns(&regularizer, component, rows / total_rows) || shrinkage > 0;
            if (gaussian->has_matrices && width > 1)
                is_changed |= widen_singular_directions(&regularizer, component.covariance);
            for (size_t i = 0; shrinkage > 0 && i < size; i++)
                component.covariance[i] += shrinkage * (average[i] - component.covariance[i]);
        }
    free(average);
    return is_changed;
}

/* The smallest variance in a column among the densities that are not at the floor.  Returns 0 unless the
 * column has no point mass and a density of more than `min_rows` rows is at the floor. */
static double get_variance_above_collapse(const Model *model, size_t column, const double *occupancy,
                                          double min_rows, const TrainingConfig *config)
{
    const ColumnBinding binding = model->bindings[column];
    const Emission *emission = model->emissions + binding.emission;
    const size_t slot = emission->storage_indexes[binding.index];
    if (model->columns[column].type == CELL_SYMBOL || config->resolutions[slot].has_point_mass)
        return 0;
    const bool is_gaussian = emission == model_get_gaussian(model);
    double min_variance = INFINITY;
    bool has_collapse = false;
    for (State state = 0; state < model->states; state++)
        for (size_t index = 0; index < (is_gaussian ? gaussian_count_components(emission, state) : 1);
             index++) {
            double mean, variance, rows = occupancy[state];
            if (is_gaussian) {
                const GaussianComponent component = gaussian_get_component(emission, state, index);
                variance = gaussian_get_variance(emission, component, binding.index);
                rows *= *component.weight;
            } else {
                model_get_moments(model, state, column, &mean, &variance);
            }
            const bool is_floored =
                is_gaussian ? variance <= FLOOR_MARGIN * get_variance_floor(config->resolutions[slot])
                            : model_is_emission_floored(model, state, config->rules.floors);
            has_collapse |= is_floored && rows > min_rows;
            min_variance = is_floored ? min_variance : MIN(min_variance, variance);
        }
    return has_collapse && isfinite(min_variance) ? min_variance : 0;
}

/* Floors that are raised to `factor` times get_variance_above_collapse(), or null if no floor rises. */
static double *raise_floors(const Model *model, const double *occupancy, double min_rows, double factor,
                            const TrainingConfig *config)
{
    double *floors = nullptr;
    for (size_t column = 0, slot = 0; column < model->column_count;
         slot += model->columns[column++].type != CELL_SYMBOL) {
        const double floor = factor * get_variance_above_collapse(model, column, occupancy, min_rows, config);
        if (floor > 0 && floor > config->rules.floors[slot]) {
            floors = floors ? floors : duplicate(config->rules.floors, model->number_width, sizeof *floors);
            floors[slot] = floor;
        }
    }
    return floors;
}

/* A density of one or two rows is an outlier's, and stays narrow. */
double *raise_collapsed_floors(const Fit *fit, const TrainingConfig *config)
{
    return raise_floors(fit->model, fit->occupancy, 2.5, 0.1, config);
}

/* Raises each univariate dispersion that is at its floor to the smallest variance among the other states. */
static bool regularize_univariates(Model *model, const double *occupancy, const TrainingConfig *config)
{
    double *floors = raise_floors(model, occupancy, 0, 1, config);
    if (!floors)
        return false;
    const UpdateRules rules = {.floors = floors, .fix_start = true, .fix_transitions = true};
    ParameterList parameters = model_list_parameters(model, &rules);
    model_set_parameters(model, parameters.values, &rules);
    parameter_list_free(&parameters);
    free(floors);
    return true;
}

bool regularize_emissions(Model *model, const double *occupancy, const TrainingConfig *config)
{
    double total_rows = 1e-300;
    for (size_t state = 0; state < model->states; state++)
        total_rows += occupancy[state];
    const bool is_changed =
        model_get_gaussian(model) && regularize_gaussians(model_get_gaussian(model), model->states, occupancy,
                                                          total_rows, config->resolutions);
    if (is_changed)
        model_prepare(model);
    return regularize_univariates(model, occupancy, config) || is_changed;
}

double compute_regularized_loglik(const Fit *fit, const RowStore *store, EStepWorkspace *workspace,
                                  const TrainingConfig *config)
{
    if (!isfinite(fit->loglik))
        return -INFINITY;
    /* Weights below 1 do not reduce the number of distinct rows that determine a covariance. */
    double *occupancy = duplicate(fit->occupancy, fit->model->states, sizeof *occupancy);
    for (size_t state = 0; state < fit->model->states; state++)
        occupancy[state] *= MAX(1, (double)store_row_count(store) / fit->rows);
    Model *model = model_copy(fit->model);
    const double loglik =
        regularize_emissions(model, occupancy, config) ? run_e_step(workspace, model, nullptr) : fit->loglik;
    model_free(model);
    free(occupancy);
    return MIN(loglik, fit->loglik);
}
