/* One E-step gives the gradient of the log-likelihood (Fisher's identity), and finite differences of the
 * gradient give the observed information (Jamshidian and Jennrich 2000).  Its inverse is the covariance of
 * the free directions, which the delta method maps to the parameters. */
#include "train/uncertainty/information.h"

#include "infer/e_step.h"
#include "math/matrix.h"
#include "text/number.h"
#include "train/uncertainty/free_directions.h"

#include <float.h>
#include <math.h>

enum { MAX_NEWTON_STEPS = 12, MAX_NAMED_PARAMETERS = 8 };

/* In standard errors.  An offset of 0.2 lowers the coverage of a 95% interval to 94.5%. */
static constexpr double MAX_OFFSET = 0.2;
static constexpr double REFINED_OFFSET = 0.02;
/* Less information means a standard error of more than 10 units, such as a factor of e^10. */
static constexpr double MIN_INFORMATION = 0.01;
/* Bounds on the relative error of forward and central differences. */
static constexpr double FORWARD_ERROR = 1e-3;
static constexpr double CENTRAL_ERROR = 1e-8;

typedef struct {
    Model *model;
    const UpdateRules *rules;
    EStepWorkspace *workspace;
    Statistics *statistics;
    ParameterList list;
    FreeDirections directions;
    size_t count;    /* of directions; the arrays below are indexed by direction */
    double max_gain; /* the log-likelihood by which the model may fall short of the maximum */
    double *gradient, *information, *step;
    bool *is_bounded; /* the maximum is at a bound, so the direction is held fixed */
    /* The eigendecomposition of the information.  An eigenvalue that is not above its error is unresolved. */
    double *eigenvectors, *eigenvalues, *eigenvalue_errors;
} Analysis;

/* Fills `gradient` for the model with these values, and returns the log-likelihood. */
static double compute_gradient(Analysis *analysis, const double *values, double *gradient)
{
    model_set_parameters(analysis->model, values, analysis->rules);
    const double loglik = run_e_step(analysis->workspace, analysis->model, analysis->statistics);
    ParameterList list = model_describe_parameters(analysis->model, analysis->rules, analysis->statistics);
    for (size_t j = 0; j < analysis->count; j++)
        gradient[j] = direction_project(&analysis->directions.items[j], &list);
    parameter_list_free(&list);
    return loglik;
}

/* Adds the symmetrised differences with a step of sign × DIFFERENCE_STEP to the information. */
static void add_differences(Analysis *analysis, double sign)
{
    const size_t n = analysis->count;
    double *const gradient = allocate(n, sizeof *gradient);
    for (size_t i = 0; i < n; i++) {
        progress_report("differentiating", i, n, NAN);
        double *const values = duplicate(analysis->list.values, analysis->list.count, sizeof *values);
        direction_move(&analysis->directions.items[i], sign * DIFFERENCE_STEP, values);
        compute_gradient(analysis, values, gradient);
        for (size_t j = 0; j < n; j++) {
            const double half = (analysis->gradient[j] - gradient[j]) / (2 * sign * DIFFERENCE_STEP);
            analysis->information[i * n + j] += half;
            analysis->information[j * n + i] += half;
        }
        free(values);
    }
    free(gradient);
}

/* Marks each direction along which `steps` pass a nearby bound.  Returns whether it marked a new one. */
static bool mark_crossed_bounds(Analysis *analysis, const double *steps)
{
    bool has_marked = false;
    for (size_t j = 0; j < analysis->count; j++) {
        const double distance =
            direction_get_bound_distance(&analysis->directions.items[j], analysis->list.values, steps[j]);
        const double curvature = fabs(analysis->information[j * analysis->count + j]);
        if (!analysis->is_bounded[j] && distance < INFINITY && fabs(steps[j]) >= distance &&
            distance * (fabs(analysis->gradient[j]) + curvature * distance / 2) <
                2 * analysis->max_gain + 0.5)
            has_marked = analysis->is_bounded[j] = true;
    }
    return has_marked;
}

/* EM approaches a bound without reaching it.  The likelihood is then flat in the logarithmic coordinate. */
static void mark_flat_bounds(Analysis *analysis)
{
    for (size_t j = 0; j < analysis->count; j++) {
        const FreeDirection *const direction = &analysis->directions.items[j];
        const double curvature = analysis->information[j * analysis->count + j],
                     slope = analysis->gradient[j];
        const double expected_count = direction->terms->slope * analysis->list.gradient[direction->parameter];
        const bool can_be_bounded = direction->constraint == CONSTRAINT_SIMPLEX
                                        ? expected_count < 1
                                        : direction->constraint == CONSTRAINT_POSITIVE ||
                                              direction->constraint == CONSTRAINT_UNIT_INTERVAL;
        analysis->is_bounded[j] =
            can_be_bounded && fabs(curvature) < MIN_INFORMATION + 3 * fabs(slope) && fabs(slope) < 0.1;
        /* A Newton step can reach a bound only along the tangent. */
        const double tangent_curvature =
            curvature + slope * direction->coordinate_slope *
                            (direction->constraint == CONSTRAINT_POSITIVE
                                 ? 1
                                 : 1 - 2 * analysis->list.values[direction->parameter]);
        analysis->step[j] = tangent_curvature > 0 ? slope / tangent_curvature : copysign(INFINITY, slope);
        analysis->step[j] = fabs(slope) > 1e-6 ? analysis->step[j] : 0;
    }
    mark_crossed_bounds(analysis, analysis->step);
}

/* The error that a direction contributes to an eigenvalue.  Probabilities enter the likelihood as products,
 * so away from the exact maximum a flat ridge has a curvature of the order of their gradient.  Other
 * parameters may be strongly but harmlessly correlated, as an intercept is with the slope of an uncentred
 * covariate. */
static double estimate_curvature_error(const Analysis *analysis, size_t j, double difference_error)
{
    const double curvature = fabs(analysis->information[j * analysis->count + j]);
    const FreeDirection *const direction = &analysis->directions.items[j];
    const bool is_probability =
        direction->constraint == CONSTRAINT_SIMPLEX && direction->coordinate_slope == 0;
    return difference_error * curvature +
           (is_probability || curvature < 1 ? MIN_INFORMATION + 2 * fabs(analysis->gradient[j]) : 0);
}

/* Returns whether all eigenvalues are resolved. */
static bool decompose_information(Analysis *analysis, double difference_error)
{
    const size_t n = analysis->count;
    const bool *const is_bounded = analysis->is_bounded;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            analysis->eigenvectors[i * n + j] =
                is_bounded[i] || is_bounded[j] ? i == j : analysis->information[i * n + j];
    if (n > 0)
        symmetric_eigen(analysis->eigenvectors, n, analysis->eigenvalues);
    bool is_resolved = true;
    for (size_t k = 0; k < n; k++) {
        double *const vector = analysis->eigenvectors + k * n, error = DBL_MIN;
        for (size_t j = 0; j < n; j++) {
            vector[j] = is_bounded[j] ? 0 : vector[j];
            error += vector[j] * vector[j] * estimate_curvature_error(analysis, j, difference_error);
        }
        analysis->eigenvalue_errors[k] = error;
        is_resolved &= analysis->eigenvalues[k] > error;
    }
    return is_resolved;
}

/* Sets `step` to the Newton step within the resolved eigenvectors, and returns its predicted gain. */
static double compute_newton_step(Analysis *analysis)
{
    const size_t n = analysis->count;
    memset(analysis->step, 0, n * sizeof *analysis->step);
    for (size_t k = 0; k < n; k++) {
        const double *const vector = analysis->eigenvectors + k * n;
        const double length = dot_product(vector, analysis->gradient, n) /
                              fmax(fabs(analysis->eigenvalues[k]), analysis->eigenvalue_errors[k]);
        for (size_t j = 0; j < n; j++)
            analysis->step[j] += length * vector[j];
    }
    return dot_product(analysis->step, analysis->gradient, n) / 2;
}

static bool decompose_within_bounds(Analysis *analysis, double difference_error)
{
    bool is_resolved;
    do {
        is_resolved = decompose_information(analysis, difference_error);
        compute_newton_step(analysis);
    } while (mark_crossed_bounds(analysis, analysis->step));
    return is_resolved;
}

/* Adds the square of each parameter's change along `vector`, times `weight`, to `sums`. */
static void add_squared_changes(const Analysis *analysis, const double *vector, double weight, double *sums)
{
    double *const changes = allocate(analysis->list.count, sizeof *changes);
    for (size_t j = 0; j < analysis->count; j++)
        for (size_t i = 0; i < analysis->directions.items[j].term_count; i++) {
            const DirectionTerm term = analysis->directions.items[j].terms[i];
            changes[term.parameter] += vector[j] * term.slope;
        }
    for (size_t i = 0; i < analysis->list.count; i++)
        sums[i] += weight * changes[i] * changes[i];
    free(changes);
}

static double *compute_standard_errors(const Analysis *analysis)
{
    double *const errors = allocate(analysis->list.count, sizeof *errors);
    for (size_t k = 0; k < analysis->count; k++)
        add_squared_changes(analysis, analysis->eigenvectors + k * analysis->count,
                            1 / fmax(fabs(analysis->eigenvalues[k]), analysis->eigenvalue_errors[k]), errors);
    for (size_t i = 0; i < analysis->list.count; i++)
        errors[i] = errors[i] > 0 ? sqrt(errors[i]) : NAN;
    return errors;
}

/* Fills offsets[direction] with the Newton step of the direction's parameter in standard errors, and returns
 * the largest. */
static double measure_offsets(const Analysis *analysis, const double *errors, double *offsets)
{
    double *const squares = allocate(analysis->list.count, sizeof *squares), largest = 0;
    add_squared_changes(analysis, analysis->step, 1, squares);
    for (size_t j = 0; j < analysis->count; j++) {
        const size_t parameter = analysis->directions.items[j].parameter;
        offsets[j] = analysis->is_bounded[j] ? 0 : sqrt(squares[parameter]) / errors[parameter];
        largest = fmax(largest, isnan(offsets[j]) ? INFINITY : offsets[j]);
    }
    free(squares);
    return largest;
}

/* Names the parameters whose directions have the largest `scores`, which the function overwrites. */
[[noreturn]] static void reject_parameters(const Analysis *analysis, double *scores, const char *problem,
                                           const char *remedy)
{
    Buffer names = {};
    size_t count = 0;
    for (double threshold = 0;; count++) {
        size_t best = 0;
        for (size_t j = 1; j < analysis->count; j++)
            best = scores[j] > scores[best] ? j : best;
        if (count > 0 && !(scores[best] > threshold))
            break;
        threshold = count ? threshold : scores[best] / 10;
        scores[best] = 0;
        if (count < MAX_NAMED_PARAMETERS)
            buffer_printf(&names, "%s'%s'", count ? ", " : "",
                          analysis->list.names[analysis->directions.items[best].parameter]);
    }
    if (count > MAX_NAMED_PARAMETERS)
        buffer_printf(&names, " and %zu more", count - MAX_NAMED_PARAMETERS);
    die("%s %s; %s", problem, names.bytes, remedy);
}

[[noreturn]] static void reject_as_not_maximum(const Analysis *analysis, double *scores)
{
    reject_parameters(analysis, scores, "the model is not at a maximum of this table's likelihood in",
                      "train it on this table with a lower -t and no pseudocounts, or repeat the -l and "
                      "--fix of its training");
}

[[noreturn]] static void reject_unresolved(const Analysis *analysis)
{
    const size_t n = analysis->count;
    double *const scores = allocate(n, sizeof *scores);
    bool is_saddle = false, has_slope = false;
    for (size_t j = 0; analysis->max_gain == 0 && j < n; j++) {
        scores[j] = analysis->is_bounded[j]
                        ? 0
                        : fabs(analysis->gradient[j]) / sqrt(fabs(analysis->information[j * n + j]) + 1);
        has_slope |= scores[j] > MAX_OFFSET;
    }
    if (has_slope)
        reject_as_not_maximum(analysis, scores);
    memset(scores, 0, n * sizeof *scores);
    for (size_t k = 0; k < n; k++) {
        is_saddle |= analysis->eigenvalues[k] < -analysis->eigenvalue_errors[k];
        for (size_t j = 0; !(analysis->eigenvalues[k] > analysis->eigenvalue_errors[k]) && j < n; j++)
            scores[j] += analysis->eigenvectors[k * n + j] * analysis->eigenvectors[k * n + j];
    }
    if (is_saddle)
        reject_as_not_maximum(analysis, scores);
    reject_parameters(analysis, scores, "the model is not identifiable: this table does not determine",
                      "use fewer states, centre the covariates, or freeze parameters with --fix");
}

/* Takes Newton steps with the information that is already known.  Returns whether they reach the maximum. */
static bool refine_values(Analysis *analysis, const double *errors, double loglik)
{
    double *const offsets = allocate(analysis->count, sizeof *offsets);
    bool has_converged = false;
    for (size_t i = 0; i < MAX_NEWTON_STEPS && !has_converged; i++) {
        for (size_t j = 0; j < analysis->count; j++)
            direction_move(&analysis->directions.items[j], analysis->step[j], analysis->list.values);
        if (!(compute_gradient(analysis, analysis->list.values, analysis->gradient) > loglik))
            break;
        compute_newton_step(analysis);
        has_converged = measure_offsets(analysis, errors, offsets) < REFINED_OFFSET;
    }
    free(offsets);
    return has_converged;
}

static double get_info_number(const Model *model, const char *key)
{
    const char *const text = model_get_info(model, key);
    double value;
    return text && parse_number(view_of(text), &value) ? value : NAN;
}

/* Counting from labels also reports convergence, after one iteration, but maximises a different likelihood.
 */
static bool has_converged_on_rows(const Model *model, double loglik)
{
    const char *const converged = model_get_info(model, "converged");
    return converged && strcmp(converged, "yes") == 0 && get_info_number(model, "iterations") > 1 &&
           fabs(get_info_number(model, "loglik") - loglik) <= 1e-9 * fabs(loglik);
}

static Estimates analyze_maximum(Analysis *analysis, double loglik)
{
    const size_t n = analysis->count;
    add_differences(analysis, 1);
    mark_flat_bounds(analysis);
    bool is_resolved = decompose_within_bounds(analysis, FORWARD_ERROR);
    if (!is_resolved) {
        add_differences(analysis, -1);
        for (size_t i = 0; i < n * n; i++)
            analysis->information[i] /= 2;
        is_resolved = decompose_within_bounds(analysis, CENTRAL_ERROR);
    }
    double *const errors = compute_standard_errors(analysis), *const offsets = allocate(n, sizeof *offsets);
    const double gain = compute_newton_step(analysis), offset = measure_offsets(analysis, errors, offsets);
    if (offset > MAX_OFFSET && !(gain <= analysis->max_gain))
        reject_as_not_maximum(analysis, offsets);
    if (!is_resolved)
        reject_unresolved(analysis);
    if (offset > MAX_OFFSET && !refine_values(analysis, errors, loglik))
        reject_as_not_maximum(analysis, offsets);
    free(offsets);
    model_set_parameters(analysis->model, analysis->list.values, analysis->rules);
    return (Estimates){analysis->list, errors, offset > MAX_OFFSET ? offset : 0};
}

Estimates estimate_standard_errors(Model *model, const UpdateRules *rules, const RowStore *store)
{
    model_enable_gradient(model);
    Analysis analysis = {model, rules, e_step_workspace_new(store), .statistics = statistics_new(model)};
    const double loglik = run_e_step(analysis.workspace, model, analysis.statistics);
    if (!isfinite(loglik))
        die_impossible(store, e_step_failed_row(analysis.workspace), model);
    analysis.list = model_describe_parameters(model, rules, analysis.statistics);
    analysis.directions = find_free_directions(model, rules, &analysis.list, MAX_INFORMATION_PARAMETERS);
    const size_t n = analysis.count = analysis.directions.count;
    analysis.max_gain = has_converged_on_rows(model, loglik) ? 2 + (double)n / 2 : 0;
    analysis.gradient = allocate(2 * n + 4, n * sizeof(double));
    analysis.step = analysis.gradient + n;
    analysis.eigenvalues = analysis.step + n;
    analysis.eigenvalue_errors = analysis.eigenvalues + n;
    analysis.information = analysis.eigenvalue_errors + n;
    analysis.eigenvectors = analysis.information + n * n;
    analysis.is_bounded = allocate(n, sizeof(bool));
    for (size_t j = 0; j < n; j++)
        analysis.gradient[j] = direction_project(&analysis.directions.items[j], &analysis.list);

    const Estimates estimates = analyze_maximum(&analysis, loglik);
    free(analysis.is_bounded);
    free(analysis.gradient);
    free_directions_release(&analysis.directions);
    statistics_free(analysis.statistics);
    e_step_workspace_free(analysis.workspace);
    return estimates;
}

void estimates_free(Estimates *estimates)
{
    parameter_list_free(&estimates->parameters);
    free(estimates->standard_errors);
}
