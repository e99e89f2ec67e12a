/* The layout of Gaussian emissions, changes to it, and sampling.  A block is one or more components, each a
 * weight, a mean and a covariance. */
#include "base/limits.h"
#include "emission/gaussian_internal.h"

#include "emission/regression.h"
#include "math/special.h"

size_t gaussian_count_components(const Emission *emission, size_t pdf_id)
{
    return emission_get_block_size(emission, pdf_id) / gaussian_get_component_size(emission);
}

size_t gaussian_count_all_components(const Emission *emission)
{
    return emission->offsets[emission->pdf_count] / gaussian_get_component_size(emission);
}

const double *gaussian_get_pdf_statistics(const Emission *emission, const double *statistics, size_t pdf_id)
{
    return statistics +
           emission->offsets[pdf_id] / gaussian_get_component_size(emission) *
               gaussian_get_sums_size(emission) +
           pdf_id * regression_count_statistics(emission);
}

GaussianComponent gaussian_get_component(const Emission *emission, size_t pdf_id, size_t component)
{
    double *const at =
        emission_get_block(emission, pdf_id) + component * gaussian_get_component_size(emission);
    return (GaussianComponent){at, at + 1, at + 1 + emission->width};
}

ComponentSums gaussian_get_sums(const Emission *emission, double *statistics, size_t component)
{
    double *const at = statistics + component * gaussian_get_sums_size(emission);
    return (ComponentSums){at, at + 1, at + 1 + emission->width, at + 1 + 2 * emission->width};
}

double *gaussian_get_center(const Emission *emission, size_t pdf_id, size_t component)
{
    return gaussian_get_densities(emission, pdf_id)[component].center;
}

double *gaussian_copy_weights(const Emission *emission, size_t pdf_id)
{
    double *const weights = allocate(gaussian_count_components(emission, pdf_id), sizeof *weights);
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++)
        weights[c] = *gaussian_get_component(emission, pdf_id, c).weight;
    return weights;
}

void gaussian_store_weights(Emission *emission, size_t pdf_id, double *weights)
{
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++)
        *gaussian_get_component(emission, pdf_id, c).weight = weights[c];
    free(weights);
}

void gaussian_allocate_components(Emission *emission, const size_t *components)
{
    if (emission->has_matrices && emission->width > MAX_MATRIX_COLUMNS)
        die_at(emission->origin, "%zu columns are past the limit of %d for a full covariance; use -c diag",
               emission->width, MAX_MATRIX_COLUMNS);
    emission_allocate_blocks(emission, gaussian_get_component_size(emission), components);
}

static bool needs_matrices(Covariance covariance)
{
    return covariance == COVARIANCE_FULL || covariance == COVARIANCE_TIED;
}

static void reset_parameters(Emission *emission)
{
    emission->has_matrices = needs_matrices(emission->covariance);
    gaussian_allocate_components(emission, nullptr);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf_id, 0);
        *component.weight = 1;
        for (size_t d = 0; d < emission->width; d++)
            *gaussian_locate_variance(emission, component, d) = 1;
    }
}

static void reallocate_components(Emission *emission, const size_t *components, bool matrices)
{
    const Emission old = *emission;
    emission->parameters = nullptr;
    emission->offsets = nullptr;
    emission->has_matrices = matrices;
    gaussian_allocate_components(emission, components);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (size_t c = 0; c < MIN(components[pdf_id], gaussian_count_components(&old, pdf_id)); c++) {
            const GaussianComponent from = gaussian_get_component(&old, pdf_id, c);
            const GaussianComponent to = gaussian_get_component(emission, pdf_id, c);
            const size_t copied_count =
                matrices == old.has_matrices ? gaussian_get_component_size(&old) : 1 + old.width;
            memcpy(to.weight, from.weight, copied_count * sizeof(double));
            for (size_t d = 0; d < old.width; d++)
                *gaussian_locate_variance(emission, to, d) = gaussian_get_variance(&old, from, d);
        }
    free(old.parameters);
    free(old.offsets);
}

static size_t *count_components(const Emission *emission)
{
    size_t *const components = allocate(emission->pdf_count, sizeof *components);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        components[pdf_id] = gaussian_count_components(emission, pdf_id);
    return components;
}

void gaussian_set_covariance(Emission *emission, Covariance covariance)
{
    size_t *const components = count_components(emission);
    emission->covariance = covariance;
    reallocate_components(emission, components, needs_matrices(covariance));
    free(components);
}

void gaussian_resize(Emission *emission, const size_t *components)
{
    reallocate_components(emission, components, emission->has_matrices);
}

/* The first row of a covariance matrix gives the signs of the displacement, so that the split follows the
 * correlations. */
static void split_component(const Emission *emission, GaussianComponent from, GaussianComponent to,
                            double step)
{
    *from.weight /= 2;
    memcpy(to.weight, from.weight, gaussian_get_component_size(emission) * sizeof(double));
    for (size_t d = 0; d < emission->width; d++) {
        const double displacement =
            copysign(step * sqrt(gaussian_get_variance(emission, from, d)), from.covariance[d]);
        from.mean[d] -= displacement;
        to.mean[d] += displacement;
    }
}

void gaussian_split(Emission *emission, const size_t *components, double step)
{
    size_t *const old_counts = count_components(emission), *const new_counts = count_components(emission);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        new_counts[pdf_id] = MAX(old_counts[pdf_id], components[pdf_id]);
    gaussian_resize(emission, new_counts);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        for (size_t added = old_counts[pdf_id]; added < new_counts[pdf_id]; added++) {
            GaussianComponent largest = gaussian_get_component(emission, pdf_id, 0);
            for (size_t c = 1; c < added; c++)
                if (*gaussian_get_component(emission, pdf_id, c).weight > *largest.weight)
                    largest = gaussian_get_component(emission, pdf_id, c);
            split_component(emission, largest, gaussian_get_component(emission, pdf_id, added), step);
        }
    free(old_counts);
    free(new_counts);
}

static size_t count_statistics(const Emission *emission, size_t pdf_id)
{
    return gaussian_count_components(emission, pdf_id) * gaussian_get_sums_size(emission) +
           regression_count_statistics(emission);
}

static void accumulate_tile(const Emission *emission, size_t pdf_id, Tile *tile, const double *weights,
                            double *statistics)
{
    (emission->terms.count ? gaussian_accumulate_regression
                           : gaussian_accumulate_components)(emission, pdf_id, tile, weights, statistics);
}

static void update_parameters(Emission *emission, Estimation estimation)
{
    (emission->terms.count ? gaussian_update_regression : gaussian_update_components)(emission, estimation);
}

/* The tails of the column's marginal distribution. */
static void compute_tails(const Emission *emission, size_t pdf_id, size_t column, Tile *tile, double *below,
                          double *above)
{
    const double *const cells = gaussian_load_residuals(emission, pdf_id, tile)->columns +
                                emission->storage_indexes[column] * tile->pitch;
    memset(below, 0, tile->rows.count * sizeof *below);
    memset(above, 0, tile->rows.count * sizeof *above);
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++) {
        const Density *const density = gaussian_get_densities(emission, pdf_id) + c;
        const double weight = *gaussian_get_component(emission, pdf_id, c).weight;
        for (size_t row = 0; row < tile->rows.count; row++) {
            const Tails tails = normal_tails((cells[row] - density->mean[column]) * density->scale[column]);
            below[row] += weight * tails.below;
            above[row] += weight * tails.above;
        }
    }
}

static MeanVariance get_moments(const Emission *emission, size_t pdf_id, size_t column, const double *numbers,
                                const Symbol *symbols)
{
    double mean = 0, variance = 0;
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
        mean += *component.weight * component.mean[column];
    }
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
        const double deviation = component.mean[column] - mean;
        variance +=
            *component.weight * (gaussian_get_variance(emission, component, column) + deviation * deviation);
    }
    return (MeanVariance){mean + regression_get_offset(emission, pdf_id, column, numbers, symbols), variance};
}

static void tabulate_weights(const Emission *emission, size_t pdf_id, double *cumulative)
{
    for (size_t c = 0; c < gaussian_count_components(emission, pdf_id); c++)
        cumulative[c] = *gaussian_get_component(emission, pdf_id, c).weight;
    make_cumulative(cumulative, gaussian_count_components(emission, pdf_id));
}

static void sample_vector(const Emission *emission, size_t pdf_id, const double *cumulative, Random *random,
                          double *numbers, Symbol *symbols)
{
    const size_t width = emission->width, *const storage_indexes = emission->storage_indexes;
    const Density *const density =
        gaussian_get_densities(emission, pdf_id) +
        random_pick(random, cumulative, gaussian_count_components(emission, pdf_id));
    /* Solves whitener × deviations = standard normal draws. */
    for (size_t i = 0; i < width; i++) {
        double residual = random_normal(random);
        for (size_t j = 0; density->whitener && j < i; j++)
            residual -= density->whitener[i * width + j] * numbers[storage_indexes[j]];
        numbers[storage_indexes[i]] =
            residual / (density->whitener ? density->whitener[i * width + i] : density->scale[i]);
    }
    for (size_t i = 0; i < width; i++)
        numbers[storage_indexes[i]] +=
            density->mean[i] + regression_get_offset(emission, pdf_id, i, numbers, symbols);
}

const EmissionFamily gaussian_family = {
    .name = "gaussian",
    .cell_type = CELL_NUMBER,
    .is_joint = true,
    .read = gaussian_read,
    .write = gaussian_write,
    .reset = reset_parameters,
    .prepare = gaussian_prepare,
    .score = gaussian_score,
    .count_statistics = count_statistics,
    .accumulate = accumulate_tile,
    .recenter = gaussian_recenter,
    .update = update_parameters,
    .list_parameters = gaussian_list_parameters,
    .compute_tails = compute_tails,
    .get_moments = get_moments,
    .tabulate = tabulate_weights,
    .sample = sample_vector,
};
