/* The M-step of Gaussian emissions, and their floors. */
#include "emission/gaussian_internal.h"
#include "emission/probability_vector.h"
#include "emission/regression.h"
#include "math/matrix.h"

#include <float.h>
#include <math.h>

/* The variance in any direction is at least this fraction of the column variances, so that the Cholesky
 * factorization keeps enough digits. */
static constexpr double MIN_VARIANCE_FRACTION = 1e-10;
/* A difference of two weights below this fraction of them is rounding error. */
static constexpr double MIN_OBSERVED_FRACTION = 1e-12;
/* Sums are accumulated again if the variance is below this fraction of the mean square about the center. */
static constexpr double MIN_UNCANCELLED_FRACTION = 1e-4;

enum { MAX_RECENTER_COUNT = 2 };

static ComponentSums get_sums(const Emission *emission, const double *statistics, size_t index)
{
    return gaussian_get_sums(emission, (double *)statistics, index);
}

/* The weight of the rows in which the column is observed, or 0 if that is within rounding error. */
static double get_observed_weight(ComponentSums sums, size_t column)
{
    const double weight = *sums.count - sums.missing[column];
    return weight > MIN_OBSERVED_FRACTION * *sums.count && weight > MIN_TOTAL_WEIGHT ? weight : 0;
}

bool gaussian_recenter(Emission *emission, const double *statistics)
{
    GaussianCache *const cache = emission->cache.bytes;
    const size_t width = emission->width, step = gaussian_accumulates_matrices(emission) ? width + 1 : 1;
    bool has_moved = false;
    for (size_t i = 0;
         cache->recenter_count < MAX_RECENTER_COUNT && i < gaussian_count_all_components(emission); i++) {
        const ComponentSums sums =
            get_sums(emission, statistics + i * regression_count_statistics(emission), i);
        double *const center = cache->densities[i].center;
        for (size_t d = 0; d < width; d++) {
            const double weight = get_observed_weight(sums, d),
                         shift = weight > 0 ? sums.first[d] / weight : 0;
            if (fabs(shift) > 4 * DBL_EPSILON * fabs(center[d]) &&
                shift * shift > (1 - MIN_UNCANCELLED_FRACTION) * sums.second[d * step] / weight) {
                center[d] += shift;
                has_moved = true;
            }
        }
    }
    cache->recenter_count += has_moved;
    return has_moved;
}

static double get_column_floor(const Emission *emission, const double *floors, size_t column)
{
    return MAX(floors ? floors[emission->storage_indexes[column]] : 0, MIN_VARIANCE);
}

static double *compute_floors(const Emission *emission, GaussianComponent component, const double *floors)
{
    double *const minimums = allocate(emission->width, sizeof *minimums);
    double largest = 0;
    for (size_t d = 0; d < emission->width; d++) {
        const double relative_floor =
            gaussian_accumulates_matrices(emission)
                ? MIN_VARIANCE_FRACTION * gaussian_get_variance(emission, component, d)
                : 0;
        minimums[d] = MAX(get_column_floor(emission, floors, d), relative_floor);
        largest = MAX(largest, minimums[d]);
    }
    for (size_t d = 0; emission->covariance == COVARIANCE_SPHERICAL && d < emission->width; d++)
        minimums[d] = largest;
    return minimums;
}

void gaussian_apply_floors(const Emission *emission, GaussianComponent component, const double *floors)
{
    for (size_t d = 0; d < emission->width; d++)
        if (!isfinite(gaussian_get_variance(emission, component, d)) || !isfinite(component.mean[d]))
            die("the squares of column '%s' overflow; rescale it", emission->columns[d]->name);
    double *const minimums = compute_floors(emission, component, floors);
    if (gaussian_accumulates_matrices(emission))
        floor_covariance(component.covariance, emission->width, minimums);
    else
        for (size_t d = 0; d < emission->width; d++)
            *gaussian_locate_variance(emission, component, d) =
                MAX(gaussian_get_variance(emission, component, d), minimums[d]);
    free(minimums);
}

bool gaussian_is_floored(const Emission *emission, GaussianComponent component, const double *floors)
{

    double *const minimums = compute_floors(emission, component, floors);
    bool is_floored = emission->has_matrices &&
                      !exceeds_floors(component.covariance, emission->width, minimums, FLOOR_MARGIN);
    for (size_t d = 0; d < emission->width; d++)
        is_floored =
            is_floored || gaussian_get_variance(emission, component, d) <= FLOOR_MARGIN * minimums[d];
    free(minimums);
    return is_floored;
}

/* Squares about the mean, summed over one component or, for a tied covariance, over all. */
typedef struct {
    double *weights; /* of each column */
    double *squares; /* [width], or [width][width] if matrices are gathered */
} Scatter;

static void update_mean(const Emission *emission, GaussianComponent component, const double *center,
                        ComponentSums sums, Scatter scatter)
{
    const size_t width = emission->width;
    for (size_t i = 0; i < width; i++) {
        const double weight = get_observed_weight(sums, i);
        if (weight == 0)
            continue;
        const double shift = sums.first[i] / weight;
        component.mean[i] = center[i] + shift;
        scatter.weights[i] += weight;
        if (!gaussian_accumulates_matrices(emission))
            scatter.squares[i] += sums.second[i] - shift * sums.first[i];
        else
            for (size_t j = 0; j <= i; j++)
                scatter.squares[i * width + j] += sums.second[i * width + j] - shift * sums.first[j];
    }
}

static void update_covariance(const Emission *emission, GaussianComponent component, Scatter scatter,
                              const double *floors)
{
    const size_t width = emission->width;
    const bool is_matrix = gaussian_accumulates_matrices(emission);
    const bool is_spherical = emission->covariance == COVARIANCE_SPHERICAL;
    double weight = 0, squares = 0;
    for (size_t d = 0; d < width; d++) {
        weight += scatter.weights[d];
        squares += scatter.squares[d];
    }
    if (weight == 0)
        return;
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; emission->has_matrices && j < i; j++)
            component.covariance[i * width + j] =
                is_matrix ? scatter.squares[i * width + j] / scatter.weights[i] : 0;
        if (is_spherical || scatter.weights[i] > 0)
            *gaussian_locate_variance(emission, component, i) =
                is_spherical ? squares / weight
                             : scatter.squares[is_matrix ? i * width + i : i] / scatter.weights[i];
    }
    if (emission->has_matrices)
        mirror_lower(component.covariance, width);
    gaussian_apply_floors(emission, component, floors);
}

static void update_weights(Emission *emission, size_t pdf_id, const double *statistics,
                           const UpdateRules *rules)
{
    const size_t components = gaussian_count_components(emission, pdf_id);
    double *const weights = gaussian_copy_weights(emission, pdf_id);
    double *const counts = allocate(components, sizeof *counts);
    for (size_t c = 0; c < components; c++)
        counts[c] = *get_sums(emission, statistics, c).count;
    probabilities_estimate(weights, counts, components, rules);
    gaussian_store_weights(emission, pdf_id, weights);
    free(counts);
}

/* The component that determines a tied covariance: a frozen one if there is any, else the first. */
static GaussianComponent find_tied_component(const Emission *emission, const bool *is_frozen)
{
    GaussianComponent shared = {};
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (size_t c = 0; is_frozen[pdf_id] && c < gaussian_count_components(emission, pdf_id); c++) {
            const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
            for (size_t i = 0; shared.weight && i < gaussian_get_covariance_size(emission); i++)
                if (component.covariance[i] != shared.covariance[i])
                    die_usage("--fix freezes different covariances, but a tied covariance is the same in all "
                              "states; drop --fix, or train with -c full");
            shared = component;
        }
    return shared.weight ? shared : gaussian_get_component(emission, 0, 0);
}

void gaussian_copy_tied_covariance(const Emission *emission, GaussianComponent source, const bool *is_frozen)
{
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (size_t c = 0; !is_frozen[pdf_id] && c < gaussian_count_components(emission, pdf_id); c++)
            memmove(gaussian_get_component(emission, pdf_id, c).covariance, source.covariance,
                    gaussian_get_covariance_size(emission) * sizeof(double));
}

void gaussian_update_components(Emission *emission, Estimation estimation)
{
    const size_t width = emission->width, size = width + gaussian_get_covariance_size(emission);
    const bool is_tied = emission->covariance == COVARIANCE_TIED;
    const double *statistics = estimation.statistics, *const floors = estimation.rules->floors;
    double *const buffer = allocate(size, sizeof *buffer);
    const Scatter scatter = {buffer, buffer + width};
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        const size_t components = gaussian_count_components(emission, pdf_id);
        if (!estimation.is_frozen[pdf_id] && components > 1)
            update_weights(emission, pdf_id, statistics, estimation.rules);
        for (size_t c = 0; !estimation.is_frozen[pdf_id] && c < components; c++) {
            const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
            update_mean(emission, component, gaussian_get_center(emission, pdf_id, c),
                        get_sums(emission, statistics, c), scatter);
            if (!is_tied) {
                update_covariance(emission, component, scatter, floors);
                memset(buffer, 0, size * sizeof *buffer);
            }
        }
        statistics += components * gaussian_get_sums_size(emission);
    }
    if (is_tied) {
        const GaussianComponent shared = find_tied_component(emission, estimation.is_frozen);
        if (!memchr(estimation.is_frozen, true, emission->pdf_count))
            update_covariance(emission, shared, scatter, floors);
        gaussian_copy_tied_covariance(emission, shared, estimation.is_frozen);
    }
    free(buffer);
}
