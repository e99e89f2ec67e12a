/* The coordinates, bounds, M-step and parameter list of univariate emissions. */
#include "emission/probability_vector.h"
#include "emission/univariate_internal.h"

void distribution_pack(const Distribution *distribution, const double *parameters, double *coordinates)
{
    if (distribution->pack)
        distribution->pack(parameters, coordinates);
    for (size_t i = 0; !distribution->pack && i < distribution_count_parameters(distribution); i++)
        coordinates[i] = constraint_pack(distribution->parameters[i].constraint, parameters[i]);
}

Parameters distribution_move(const Distribution *distribution, Parameters parameters, size_t coordinate,
                             double step)
{
    if (step == 0 || (parameters.values[0] == 0 && !distribution_has_identity_link(distribution)) ||
        (parameters.values[0] == 1 && distribution->has_trials))
        return parameters;
    double coordinates[MAX_DISTRIBUTION_PARAMETERS];
    distribution_pack(distribution, parameters.values, coordinates);
    coordinates[coordinate] += step;
    if (distribution->unpack)
        distribution->unpack(coordinates, parameters.values);
    else
        parameters.values[coordinate] =
            constraint_unpack(distribution->parameters[coordinate].constraint, coordinates[coordinate]);
    return parameters;
}

Parameters univariate_get_parameters(const Emission *emission, size_t pdf_id, const double *numbers,
                                     const Symbol *symbols)
{
    Parameters parameters;
    memcpy(parameters.values, emission_get_block(emission, pdf_id), sizeof parameters);
    if (numbers && emission->details->trials_column)
        parameters.values[TRIALS] =
            numbers[emission->design->details[emission->details->trials_column].storage_index];
    if (emission->terms.count == 0)
        return parameters;
    return distribution_move(emission->family->get_distribution(), parameters, 0,
                             regression_get_offset(emission, pdf_id, 0, numbers, symbols));
}

static double get_min_sd(const Emission *emission, const double *variance_floors)
{
    return sqrt(MAX(variance_floors ? variance_floors[emission->storage_indexes[0]] : 0, MIN_VARIANCE));
}

bool univariate_apply_bounds(const Emission *emission, Parameters *parameters, const UpdateRules *rules)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const Parameters previous = *parameters;
    double *const values = parameters->values;
    if (distribution->support == SUPPORT_COUNT)
        values[0] = MAX(values[0], rules->min_probability);
    if (distribution->has_trials)
        values[0] = MIN(values[0], 1 - rules->min_probability);
    if (distribution->apply_bounds)
        distribution->apply_bounds(values, get_min_sd(emission, rules->floors));
    return values[0] != previous.values[0] || values[1] != previous.values[1] ||
           values[2] != previous.values[2];
}

void univariate_store_parameters(Emission *emission, size_t pdf_id, Parameters parameters, double offset,
                                 const UpdateRules *rules)
{
    const Distribution *const distribution = emission->family->get_distribution();
    univariate_apply_bounds(emission, &parameters, rules);
    memcpy(emission_get_block(emission, pdf_id),
           distribution_move(distribution, parameters, 0, -offset).values,
           MAX_DISTRIBUTION_PARAMETERS * sizeof(double));
}

bool univariate_is_floored(const Emission *emission, size_t pdf_id, const double *variance_floors)
{
    const Distribution *const distribution = emission->family->get_distribution();
    Parameters unfloored = univariate_get_parameters(emission, pdf_id, nullptr, nullptr), floored = unfloored;
    if (!distribution->apply_bounds)
        return false;
    distribution->apply_bounds(unfloored.values, 0);
    distribution->apply_bounds(floored.values, FLOOR_MARGIN * get_min_sd(emission, variance_floors));
    return floored.values[1] != unfloored.values[1];
}

double univariate_get_mean_offset(const Emission *emission, const UnivariateSums *sums,
                                  const double *coefficients)
{
    double offset = 0;
    for (size_t t = 0; t < emission->terms.count && sums->moments.weight > MIN_TOTAL_WEIGHT; t++)
        offset += coefficients[t] *
                  (emission->terms.items[t].center +
                   regression_get_sums(emission, (const double *)sums).terms[t] / sums->moments.weight);
    return offset;
}

/* The part of the variance of features[0] that these slopes explain. */
static double get_explained_variance(const Emission *emission, const UnivariateSums *sums,
                                     const double *slopes)
{
    const size_t count = emission->terms.count;
    const RegressionSums regression = regression_get_sums(emission, (const double *)sums);
    double sum = 0;
    for (size_t t = 0; t < count; t++) {
        const double mean = regression.terms[t] / *regression.weight;
        sum += 2 * slopes[t] * (regression.products[t] - mean * *regression.responses);
        for (size_t u = 0; u <= t; u++)
            sum -= (u < t ? 2 : 1) * slopes[t] * slopes[u] *
                   (regression.squares[t * count + u] - mean * regression.terms[u]);
    }
    return sum / sums->moments.weight;
}

/* Coefficients start from least squares on the scale of the link, or from 0 for counts and angles. */
static void estimate_from_moments(Emission *emission, Estimation estimation)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const size_t count = emission->terms.count;
    const bool has_linear_feature =
        distribution->support != SUPPORT_COUNT && distribution->support != SUPPORT_ANGLE;
    double *const slopes = count && has_linear_feature
                               ? regression_solve(emission, estimation, nullptr)
                               : allocate(emission->pdf_count, count * sizeof *slopes);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        const UnivariateSums *const sums = univariate_get_sums(emission, estimation, pdf_id);
        const WeightedSums moments = sums->moments;
        const double *const own_slopes = slopes + pdf_id * count;
        Parameters parameters = univariate_get_parameters(emission, pdf_id, nullptr, nullptr);
        const bool has_rows = moments.weight > MIN_TOTAL_WEIGHT;
        if (estimation.is_frozen[pdf_id] || (!has_rows && !emission->design->shares_coefficients) ||
            (distribution->support == SUPPORT_COUNT && parameters.values[0] == 0))
            continue;
        memcpy(regression_get_coefficients(emission, pdf_id, 0), own_slopes, count * sizeof *slopes);
        if (!has_rows)
            continue;
        const double deviation = moments.deviation / moments.weight;
        const double variance = moments.square / moments.weight - deviation * deviation -
                                get_explained_variance(emission, sums, own_slopes);
        distribution->estimate(
            parameters.values,
            (SampleMoments){moments.value / moments.weight,
                            {univariate_get_center(distribution, parameters.values) + deviation,
                             moments.second_feature / moments.weight},
                            MAX(variance, 0)});
        univariate_store_parameters(emission, pdf_id, parameters,
                                    univariate_get_mean_offset(emission, sums, own_slopes), estimation.rules);
    }
    free(slopes);
}

static double bound_zero_mass(double zero_mass, const UpdateRules *rules)
{
    return MAX(rules->min_probability, MIN(zero_mass, 1 - rules->min_probability));
}

bool univariate_has_exact_update(const Emission *emission)
{
    return !univariate_uses_newton(emission) &&
           !(emission->details->has_zero_mass &&
             emission->family->get_distribution()->support == SUPPORT_COUNT);
}

void univariate_update(Emission *emission, Estimation estimation)
{
    for (size_t pdf_id = 0; emission->details->has_zero_mass && pdf_id < emission->pdf_count; pdf_id++) {
        const UnivariateSums *const sums = univariate_get_sums(emission, estimation, pdf_id);
        double *const zero_mass = emission_get_block(emission, pdf_id) + ZERO_MASS;
        double probabilities[] = {*zero_mass, 1 - *zero_mass};
        probabilities_estimate(probabilities, (double[]){sums->zero_weight, sums->moments.weight}, 2,
                               estimation.rules);
        *zero_mass = estimation.is_frozen[pdf_id] ? *zero_mass : probabilities[0];
    }
    if (univariate_uses_newton(emission) && !estimation.rules->initializes)
        univariate_take_newton_step(emission, estimation);
    else
        estimate_from_moments(emission, estimation);
}

/* The derivative by a parameter follows from those by the coordinates, by the chain rule. */
static double get_parameter_gradient(const Distribution *distribution, const double *block, size_t index,
                                     const double *gradient)
{
    const Constraint constraint = distribution->parameters[index].constraint;
    const double value = block[index];
    if (!distribution->pack) {
        const double slope = constraint == CONSTRAINT_POSITIVE        ? value
                             : constraint == CONSTRAINT_UNIT_INTERVAL ? value * (1 - value)
                                                                      : 1;
        return slope > 0 ? gradient[index] / slope : 0;
    }
    double sum = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        double moved[UNIVARIATE_BLOCK_SIZE], coordinates[MAX_DISTRIBUTION_PARAMETERS];
        memcpy(moved, block, sizeof moved);
        moved[index] *= 1 + sign * 0x1p-17;
        distribution->pack(moved, coordinates);
        for (size_t i = 0; i < distribution_count_parameters(distribution); i++)
            sum += sign * coordinates[i] * gradient[i];
    }
    return sum / (0x1p-16 * value);
}

static void describe_parameters(const Emission *emission, size_t pdf_id, const UnivariateSums *sums,
                                bool has_zero_mass, ParameterList *list)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const double *const block = emission_get_block(emission, pdf_id), zero_mass = block[ZERO_MASS];
    const char *const state = list->state_names[pdf_id].bytes, *const column = emission->columns[0]->name;
    for (size_t i = 0; i < distribution_count_parameters(distribution); i++) {
        const double gradient = get_parameter_gradient(distribution, block, i, sums->derivatives);
        if (i == 0 && distribution->uses_rate_record)
            parameter_list_describe(list, gradient, "rate %s %s", state, column);
        else
            parameter_list_describe(list, gradient, "param %s %s %s", state, column,
                                    distribution->parameters[i].name);
    }
    if (has_zero_mass)
        parameter_list_describe(list,
                                zero_mass > 0 && zero_mass < 1
                                    ? sums->zero_weight / zero_mass - sums->moments.weight / (1 - zero_mass)
                                    : 0,
                                "param %s %s zero", state, column);
}

static void list_distribution(Emission *emission, size_t pdf_id, double location_error, bool has_zero_mass,
                              ParameterList *list)
{
    const Distribution *const distribution = emission->family->get_distribution();
    double *const block = emission_get_block(emission, pdf_id);
    for (size_t i = 0; i < distribution_count_parameters(distribution); i++) {
        const ParameterDescriptor *const descriptor = &distribution->parameters[i];
        const bool is_in_degrees = i == 0 && emission->details->is_in_degrees;
        const double information = i == 0                    ? 1 / (location_error * location_error)
                                   : descriptor->can_diverge ? 1 / (1 + block[i])
                                                             : 1;
        parameter_list_add_scalar(list, is_in_degrees ? CONSTRAINT_REAL : descriptor->constraint, block + i,
                                  information);
    }
    if (has_zero_mass)
        parameter_list_add_scalar(list, CONSTRAINT_UNIT_INTERVAL, block + ZERO_MASS,
                                  block[ZERO_MASS] * (1 - block[ZERO_MASS]));
}

void univariate_list_parameters(Emission *emission, Estimation estimation, ParameterList *list)
{
    const Distribution *const distribution = emission->family->get_distribution();
    const bool has_zero_mass = emission->details->has_zero_mass;
    const size_t count = emission->terms.count, own_count = distribution_count_parameters(distribution);
    double *const errors = allocate(emission->pdf_count, (1 + count) * sizeof *errors),
                  *const gradients = errors + emission->pdf_count;
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++) {
        errors[pdf_id] = distribution->get_location_error(
            univariate_get_parameters(emission, pdf_id, nullptr, nullptr).values);
        if (estimation.is_frozen[pdf_id])
            continue;
        list_distribution(emission, pdf_id, errors[pdf_id], has_zero_mass, list);
        if (list->mode != PARAMETERS_DESCRIBE)
            continue;
        const UnivariateSums *const sums = univariate_get_sums(emission, estimation, pdf_id);
        describe_parameters(emission, pdf_id, sums, has_zero_mass, list);
        for (size_t t = 0; t < count; t++)
            gradients[pdf_id * count + t] =
                sums->derivatives[own_count + t] + emission->terms.items[t].center * sums->derivatives[0];
    }
    regression_list_coefficients(emission, estimation, gradients, errors, list);
    free(errors);
    for (size_t pdf_id = 0; list->mode == PARAMETERS_ASSIGN && pdf_id < emission->pdf_count; pdf_id++) {
        double *const block = emission_get_block(emission, pdf_id);
        Parameters parameters = univariate_get_parameters(emission, pdf_id, nullptr, nullptr);
        if (estimation.is_frozen[pdf_id] || (distribution->support == SUPPORT_COUNT && block[0] == 0))
            continue;
        block[ZERO_MASS] = block[ZERO_MASS] > 0 ? bound_zero_mass(block[ZERO_MASS], estimation.rules) : 0;
        if (univariate_apply_bounds(emission, &parameters, estimation.rules))
            univariate_store_parameters(emission, pdf_id, parameters,
                                        regression_get_offset(emission, pdf_id, 0, nullptr, nullptr),
                                        estimation.rules);
    }
}
