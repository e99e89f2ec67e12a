/* The M-step of a univariate emission without sufficient statistics: one damped Newton step on the expected
 * log-likelihood, as in Lange's EM gradient algorithm (1995).  Gradients and Hessians merge by addition, so
 * shards work.  The step is taken about the weighted means of the terms, so it does not depend on their
 * centers. */
#include "emission/univariate_internal.h"
#include "math/matrix.h"
#include "math/newton.h"

/* The largest step of a coordinate, in the units of get_step_length(). */
static constexpr double MAX_STEP = 1;
/* At convergence, a Newton step this long means that there is no maximum. */
static constexpr double DIVERGENT_STEP = 0.05;
/* An intercept this far out on the scale of its link is no longer represented accurately. */
static constexpr double MAX_LOGIT = 25;
static constexpr double MAX_LOG = 690;

/* Consecutive pdfs that are solved together: all if they share coefficients, else one.  The unknowns are the
 * coordinates of each pdf, then the coefficients. */
typedef struct {
    const Emission *emission;
    Estimation estimation;
    size_t first, pdf_count, own_count, size;
    double *step;
    bool *is_bounded; /* of each unknown: its gradient points out of its bounds */
} NewtonGroup;

static bool is_estimated(const NewtonGroup *group, size_t pdf_id)
{
    return !group->estimation.is_frozen[pdf_id] &&
           univariate_get_sums(group->emission, group->estimation, pdf_id)->moments.weight >
               MIN_TOTAL_WEIGHT &&
           (emission_get_block(group->emission, pdf_id)[0] != 0 ||
            distribution_has_identity_link(group->emission->family->get_distribution()));
}

static Parameters get_mean_parameters(const NewtonGroup *group, size_t pdf_id)
{
    const Emission *const emission = group->emission;
    Parameters parameters;
    memcpy(parameters.values, emission_get_block(emission, pdf_id), sizeof parameters);
    const double offset =
        univariate_get_mean_offset(emission, univariate_get_sums(emission, group->estimation, pdf_id),
                                   regression_get_coefficients(emission, pdf_id, 0));
    return distribution_move(emission->family->get_distribution(), parameters, 0, offset);
}

static bool is_at_bound(const NewtonGroup *group, size_t pdf_id, size_t coordinate, double gradient)
{
    const Distribution *const distribution = group->emission->family->get_distribution();
    Parameters moved = distribution_move(distribution, get_mean_parameters(group, pdf_id), coordinate,
                                         copysign(1e-6, gradient));
    return coordinate > 0 && univariate_apply_bounds(group->emission, &moved, group->estimation.rules);
}

/* Changes variables so that the first coordinate is the location at the means of the terms. */
static void center_derivatives(const NewtonGroup *group, const UnivariateSums *sums, double *gradient,
                               double *hessian, size_t n)
{
    mirror_lower(hessian, n);
    for (size_t t = group->own_count; t < n; t++) {
        const double mean =
            regression_get_sums(group->emission, (const double *)sums).terms[t - group->own_count] /
            sums->moments.weight;
        gradient[t] -= mean * gradient[0];
        for (size_t j = 0; j < n; j++)
            hessian[t * n + j] -= mean * hessian[j];
        for (size_t j = 0; j < n; j++)
            hessian[j * n + t] -= mean * hessian[j * n];
    }
}

/* The covariance of two terms among the rows of a pdf. */
static double get_term_covariance(const Emission *emission, const UnivariateSums *sums, size_t t, size_t u)
{
    const RegressionSums regression = regression_get_sums(emission, (const double *)sums);
    const double weight = sums->moments.weight;
    return regression.squares[MAX(t, u) * emission->terms.count + MIN(t, u)] / weight -
           regression.terms[t] / weight * (regression.terms[u] / weight);
}

static void add_pdf(const NewtonGroup *group, size_t index, double *gradient, double *hessian)
{
    const Emission *const emission = group->emission;
    const size_t pdf_id = group->first + index, n = univariate_count_derivatives(emission),
                 own_count = group->own_count;
    const UnivariateSums *const sums = univariate_get_sums(emission, group->estimation, pdf_id);
    double *const derivatives = duplicate(sums->derivatives, n * (n + 1), sizeof *derivatives);
    size_t *const unknowns = allocate(n, sizeof *unknowns);
    center_derivatives(group, sums, derivatives, derivatives + n, n);
    for (size_t i = 0; i < n; i++) {
        unknowns[i] = i < own_count ? index * own_count + i : group->size - n + i;
        bool is_fixed;
        if (i < own_count) {
            is_fixed = group->is_bounded[unknowns[i]] = is_at_bound(group, pdf_id, i, derivatives[i]);
        } else { /* a term that is constant among the pdf's rows has only rounding error left */
            const size_t t = i - own_count;
            const double square =
                regression_get_sums(emission, (const double *)sums).squares[t * emission->terms.count + t];
            is_fixed = !regression_is_free(emission, group->estimation.is_frozen, pdf_id) ||
                       !(get_term_covariance(emission, sums, t, t) > 1e-13 * square / sums->moments.weight);
        }
        if (is_fixed) {
            unknowns[i] = SIZE_MAX;
            continue;
        }
        gradient[unknowns[i]] += derivatives[i];
        for (size_t j = 0; j <= i; j++)
            if (unknowns[j] != SIZE_MAX)
                hessian[unknowns[i] * group->size + unknowns[j]] += derivatives[n + i * n + j];
    }
    free(unknowns);
    free(derivatives);
}

static NewtonGroup solve_group(const Emission *emission, Estimation estimation, size_t first)
{
    NewtonGroup group = {emission, estimation, first,
                         emission->terms.count && emission->design->shares_coefficients ? emission->pdf_count
                                                                                        : 1,
                         .own_count = distribution_count_parameters(emission->family->get_distribution())};
    const size_t size = group.size = group.pdf_count * group.own_count + emission->terms.count;
    group.step = allocate(size, sizeof *group.step);
    group.is_bounded = allocate(size, sizeof *group.is_bounded);
    double *const gradient = allocate(size + 1, size * sizeof *gradient);
    for (size_t index = 0; index < group.pdf_count; index++)
        if (is_estimated(&group, first + index))
            add_pdf(&group, index, gradient, gradient + size);
    newton_solve(gradient, gradient + size, size, group.step);
    free(gradient);
    return group;
}

static void free_group(NewtonGroup *group)
{
    free(group->step);
    free(group->is_bounded);
}

/* The change of location that counts as a step of 1. */
static double get_location_unit(const NewtonGroup *group, size_t pdf_id)
{
    const Distribution *const distribution = group->emission->family->get_distribution();
    return distribution_has_identity_link(distribution)
               ? distribution->get_location_error(emission_get_block(group->emission, pdf_id))
               : 1;
}

/* The largest change of a coordinate, or the standard deviation of the change of the linear predictor. */
static double get_step_length(const NewtonGroup *group, size_t index)
{
    const Emission *const emission = group->emission;
    const size_t count = emission->terms.count;
    const double *const own = group->step + index * group->own_count, *const slopes =
                                                                          group->step + group->size - count;
    const UnivariateSums *const sums = univariate_get_sums(emission, group->estimation, group->first + index);
    double variance = 0;
    for (size_t t = 0; t < count; t++)
        for (size_t u = 0; u < count; u++)
            variance += slopes[t] * slopes[u] * get_term_covariance(emission, sums, t, u);
    double length =
        MAX(fabs(own[0]), sqrt(MAX(variance, 0))) / get_location_unit(group, group->first + index);
    for (size_t i = 1; i < group->own_count; i++)
        length = MAX(length, fabs(own[i]));
    return length;
}

static void apply_step(Emission *emission, const NewtonGroup *group)
{
    const size_t count = emission->terms.count;
    double length = MAX_STEP;
    for (size_t index = 0; index < group->pdf_count; index++)
        if (is_estimated(group, group->first + index)) {
            const double own_length = get_step_length(group, index);
            length = MAX(length, own_length);
        }
    for (size_t index = 0, pdf_id = group->first; index < group->pdf_count; index++, pdf_id++) {
        Parameters parameters = get_mean_parameters(group, pdf_id);
        double *const coefficients = regression_get_coefficients(emission, pdf_id, 0);
        for (size_t t = 0; t < count; t++)
            coefficients[t] += MAX_STEP / length * group->step[group->size - count + t];
        if (!is_estimated(group, pdf_id))
            continue;
        for (size_t i = 0; i < group->own_count; i++)
            parameters = distribution_move(emission->family->get_distribution(), parameters, i,
                                           MAX_STEP / length * group->step[index * group->own_count + i]);
        const UnivariateSums *const sums = univariate_get_sums(emission, group->estimation, pdf_id);
        univariate_store_parameters(emission, pdf_id, parameters,
                                    univariate_get_mean_offset(emission, sums, coefficients),
                                    group->estimation.rules);
    }
}

void univariate_take_newton_step(Emission *emission, Estimation estimation)
{
    for (size_t first = 0; first < emission->pdf_count;) {
        NewtonGroup group = solve_group(emission, estimation, first);
        apply_step(emission, &group);
        first += group.pdf_count;
        free_group(&group);
    }
}

/* A record holds the location where every term is 0, which may be far outside the data. */
static void check_intercept(const NewtonGroup *group, size_t pdf_id, StringView state)
{
    const Emission *const emission = group->emission;
    const Distribution *const distribution = emission->family->get_distribution();
    double at_zero[MAX_DISTRIBUTION_PARAMETERS];
    distribution_pack(distribution, emission_get_block(emission, pdf_id), at_zero);
    const bool is_extreme =
        distribution->parameters[0].constraint == CONSTRAINT_UNIT_INTERVAL && at_zero[0] > MAX_LOGIT;
    if (distribution_has_identity_link(distribution) || !(is_extreme || fabs(at_zero[0]) > MAX_LOG))
        return;
    for (size_t t = 0; t < emission->terms.count; t++)
        if (fabs(emission->terms.items[t].center) > 3 * emission->terms.items[t].scale)
            die("in state '%.*s' the '%s' of column '%s' cannot be represented where '%s' is 0; subtract its "
                "mean, %g, from that covariate",
                VIEW_ARGS(state), distribution->parameters[0].name, emission->columns[0]->name,
                emission->terms.items[t].name, emission->terms.items[t].center);
}

static void report_pdf(const NewtonGroup *group, size_t index, StringView state)
{
    const Emission *const emission = group->emission;
    const Distribution *const distribution = emission->family->get_distribution();
    const size_t pdf_id = group->first + index, count = emission->terms.count;
    const UnivariateSums *const sums = univariate_get_sums(emission, group->estimation, pdf_id);
    check_intercept(group, pdf_id, state);
    for (size_t i = 1, unknown = index * group->own_count + 1; i < group->own_count; i++, unknown++)
        if (distribution->parameters[i].can_diverge &&
            (group->is_bounded[unknown] ? sums->derivatives[i] > 0
                                        : group->step[unknown] > 5 * DIVERGENT_STEP))
            warning("in state '%.*s' the '%s' of column '%s' goes to infinity, and was stopped at %g; the "
                    "state needs no heavier tails than the family's limit",
                    VIEW_ARGS(state), distribution->parameters[i].name, emission->columns[0]->name,
                    emission_get_block(emission, pdf_id)[i]);
    for (size_t t = 0; index == 0 && !distribution_has_identity_link(distribution) && t < count; t++) {
        const Term *const term = &emission->terms.items[t];
        if (fabs(group->step[group->size - count + t]) * (term->level == NO_SYMBOL ? term->scale : 1) >
            DIVERGENT_STEP)
            warning("in state '%.*s' the coefficient of '%s' for column '%s' diverges, and was stopped at "
                    "%g; the term predicts some rows perfectly",
                    VIEW_ARGS(state), term->name, emission->columns[0]->name,
                    regression_get_coefficients(emission, pdf_id, 0)[t]);
    }
}

void univariate_report_divergence(const Emission *emission, Estimation estimation,
                                  const StringView *state_names)
{
    for (size_t first = 0; univariate_uses_newton(emission) && first < emission->pdf_count;) {
        NewtonGroup group = solve_group(emission, estimation, first);
        for (size_t index = 0; index < group.pdf_count; index++)
            if (is_estimated(&group, first + index))
                report_pdf(&group, index, state_names[first + index]);
        first += group.pdf_count;
        free_group(&group);
    }
}
