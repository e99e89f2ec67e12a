/* The parameter list of Gaussian emissions, and the gradient of the log-likelihood. */
#include "emission/gaussian_internal.h"
#include "math/matrix.h"

/* Of one component, or summed over the components that share a covariance. */
typedef struct {
    double *mean, *covariance; /* [width] and [width][width] */
} Gradient;

/* With P the precision and S the scatter about the mean, the gradients are P Σ w (x - mean) and (P S P - n P)
 * / 2. */
static void add_gradient(const Emission *emission, const Density *density, ComponentSums sums,
                         Gradient gradient)
{
    const size_t width = emission->width;
    const bool is_matrix = gaussian_accumulates_matrices(emission);
    double *const scatter = allocate(3 * width + 1, width * sizeof *scatter), *const product =
                                                                                  scatter + width * width;
    double *const precision = product + width * width, *const first = precision + width * width;
    for (size_t i = 0; i < width; i++) {
        const double shift = density->center[i] - density->mean[i];
        first[i] = sums.first[i] + (*sums.count - sums.missing[i]) * shift;
        for (size_t j = is_matrix ? 0 : i; j <= i; j++) {
            scatter[i * width + j] = sums.second[is_matrix ? i * width + j : i] + shift * sums.first[j] +
                                     first[i] * (density->center[j] - density->mean[j]);
        }
    }
    mirror_lower(scatter, width);
    gaussian_get_precision(emission, density, precision);
    for (size_t i = 0; i < width; i++) {
        gradient.mean[i] = dot_product(precision + i * width, first, width);
        for (size_t j = 0; j < width; j++)
            product[j] = dot_product(precision + i * width, scatter + j * width, width);
        for (size_t j = 0; j <= i; j++)
            gradient.covariance[i * width + j] +=
                (dot_product(product, precision + j * width, width) -
                 (*sums.count - sums.missing[i]) * precision[i * width + j]) /
                2;
    }
    free(scatter);
}

/* A value of a vector or matrix is named by its record's leading fields and, if there are several, its
 * columns. */
static void describe_value(const Emission *emission, ParameterList *list, double gradient,
                           const char *keyword, const char *component_name, size_t row, size_t column)
{
    if (emission->width == 1 || row == emission->width)
        parameter_list_describe(list, gradient, "%s %s", keyword, component_name);
    else if (column == emission->width)
        parameter_list_describe(list, gradient, "%s %s %s", keyword, component_name,
                                emission->columns[row]->name);
    else
        parameter_list_describe(list, gradient, "%s %s %s %s", keyword, component_name,
                                emission->columns[row]->name, emission->columns[column]->name);
}

static void list_covariance(const Emission *emission, GaussianComponent component, const double *floors,
                            ParameterList *list)
{
    const bool is_spherical = emission->covariance == COVARIANCE_SPHERICAL;
    if (gaussian_accumulates_matrices(emission))
        parameter_list_add_covariance(list, component.covariance, emission->width);
    else
        for (size_t d = 0; d < (is_spherical ? 1 : emission->width); d++)
            parameter_list_add_scalar(list, CONSTRAINT_POSITIVE,
                                      gaussian_locate_variance(emission, component, d), 0.5);
    if (list->mode != PARAMETERS_ASSIGN)
        return;
    for (size_t d = 1; is_spherical && d < emission->width; d++)
        *gaussian_locate_variance(emission, component, d) = component.covariance[0];
    gaussian_apply_floors(emission, component, floors);
}

/* Also zeroes the gradient. */
static void describe_covariance(const Emission *emission, double *gradient, const char *component_name,
                                ParameterList *list)
{
    const size_t width = emission->width;
    double trace = 0;
    for (size_t i = 0; i < width; i++) {
        trace += gradient[i * width + i];
        for (size_t j = 0; gaussian_accumulates_matrices(emission) && j <= i; j++)
            describe_value(emission, list, (j == i ? 1 : 2) * gradient[i * width + j], "cov", component_name,
                           i, j);
        if (!gaussian_accumulates_matrices(emission) && emission->covariance != COVARIANCE_SPHERICAL)
            describe_value(emission, list, gradient[i * width + i], "var", component_name, i, width);
    }
    if (emission->covariance == COVARIANCE_SPHERICAL)
        describe_value(emission, list, trace, "var", component_name, width, width);
    memset(gradient, 0, width * width * sizeof *gradient);
}

static void describe_pdf(const Emission *emission, size_t pdf_id, const double *statistics, Gradient gradient,
                         ParameterList *list)
{
    const size_t component_count = gaussian_count_components(emission, pdf_id);
    double *const own_statistics = (double *)gaussian_get_pdf_statistics(emission, statistics, pdf_id);
    for (size_t c = 0; component_count > 1 && c < component_count; c++) {
        const double weight = *gaussian_get_component(emission, pdf_id, c).weight;
        parameter_list_describe(
            list, weight > 0 ? *gaussian_get_sums(emission, own_statistics, c).count / weight : 0,
            "weight %s %zu", list->state_names[pdf_id].bytes, c + 1);
    }
    Buffer name = {};
    for (size_t c = 0; c < component_count; c++, name.length = 0) {
        buffer_printf(&name, "%s %zu", list->state_names[pdf_id].bytes, c + 1);
        add_gradient(emission, gaussian_get_densities(emission, pdf_id) + c,
                     gaussian_get_sums(emission, own_statistics, c), gradient);
        for (size_t d = 0; d < emission->width; d++)
            describe_value(emission, list, gradient.mean[d], "mean", name.bytes, d, emission->width);
        if (emission->covariance != COVARIANCE_TIED)
            describe_covariance(emission, gradient.covariance, name.bytes, list);
    }
    free(name.bytes);
}

static void list_pdf(const Emission *emission, size_t pdf_id, const UpdateRules *rules, ParameterList *list)
{
    const size_t component_count = gaussian_count_components(emission, pdf_id);
    if (component_count > 1)
        parameter_list_add_simplex(list, emission_get_block(emission, pdf_id), component_count,
                                   gaussian_get_component_size(emission), rules->min_probability);
    for (size_t c = 0; c < component_count; c++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf_id, c);
        for (size_t d = 0; d < emission->width; d++)
            parameter_list_add_scalar(list, CONSTRAINT_REAL, component.mean + d,
                                      1 / gaussian_get_variance(emission, component, d));
        if (emission->covariance != COVARIANCE_TIED)
            list_covariance(emission, component, rules->floors, list);
    }
}

/* A tied covariance is listed once, last, under the name of the first component. */
void gaussian_list_parameters(Emission *emission, Estimation estimation, ParameterList *list)
{
    const bool describes = list->mode == PARAMETERS_DESCRIBE;
    double *const buffer = allocate(describes ? emission->width + 1 : 0, emission->width * sizeof *buffer);
    const Gradient gradient = {buffer, buffer + (describes ? emission->width : 0)};
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        if (estimation.is_frozen[pdf_id])
            continue;
        list_pdf(emission, pdf_id, estimation.rules, list);
        if (describes)
            describe_pdf(emission, pdf_id, estimation.statistics, gradient, list);
    }
    if (emission->covariance == COVARIANCE_TIED && !memchr(estimation.is_frozen, true, emission->pdf_count)) {
        const GaussianComponent shared = gaussian_get_component(emission, 0, 0);
        list_covariance(emission, shared, estimation.rules->floors, list);
        if (list->mode == PARAMETERS_ASSIGN)
            gaussian_copy_tied_covariance(emission, shared, estimation.is_frozen);
        if (describes) {
            Buffer name = {};
            buffer_printf(&name, "%s 1", list->state_names[0].bytes);
            describe_covariance(emission, gradient.covariance, name.bytes, list);
            free(name.bytes);
        }
    }
    free(buffer);
    if (emission->terms.count > 0)
        gaussian_list_coefficients(emission, estimation, list);
}
