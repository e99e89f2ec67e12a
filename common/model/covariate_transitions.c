/* Each state's arcs follow a multinomial logit, whose reference is the arc to itself or else its first arc.
 * Model.transitions.values holds each arc's coefficients, then each term's TermScale.  The kernels work on
 * standardized terms, which keeps the Hessian well conditioned.  The kind's statistics are each state's
 * gradient, Hessian and second moments of the terms, and the M-step is one damped Newton step. */
#include "model/covariate_transitions.h"

#include "base/limits.h"
#include "emission/probability_vector.h"
#include "math/newton.h"
#include "model/stationary.h"
#include "model/transition_kernels.h"

/* A term whose mean is more standard deviations than this from 0 gets its mean as origin. */
static constexpr double MAX_ORIGIN_DISTANCE = 10;
static constexpr double MAX_LOG_ODDS = 330;   /* at the origin, so that no `trans` probability underflows */
static constexpr double DIVERGED_EFFECT = 10; /* log odds per standard deviation, or per level */

static size_t count_inputs(const Model *model)
{
    return model->transitions.arc_width - 1;
}

TermScale *get_term_scales(const Model *model)
{
    return (TermScale *)get_arc_coefficients(model, model->arcs.count);
}

double *get_arc_coefficients(const Model *model, size_t arc)
{
    return model->transitions.values + arc * model->transitions.arc_width;
}

static Logit get_logit(const Model *model, State state)
{
    const size_t first = model->arcs.first[state], own_arc = arcs_find(&model->arcs, state, state);
    const double *const standardized = model->transitions.prepared.bytes;
    return (Logit){first, model->arcs.first[state + 1] - first, count_inputs(model),
                   own_arc < model->arcs.count ? own_arc - first : 0,
                   standardized ? standardized + first * model->transitions.arc_width : nullptr};
}

typedef struct {
    double *gradient, *hessian, *moments;
} LogitStatistics;

/* The offset of each state's statistics, and then their end.  They follow the standardized coefficients. */
static size_t *get_statistics_offsets(const Model *model)
{
    return (size_t *)((double *)model->transitions.prepared.bytes +
                      model->arcs.count * model->transitions.arc_width);
}

static LogitStatistics get_statistics(const Model *model, double *statistics, State state)
{
    const size_t size =
        (model->arcs.first[state + 1] - model->arcs.first[state] - 1) * model->transitions.arc_width;
    double *const gradient = statistics + get_statistics_offsets(model)[state];
    return (LogitStatistics){gradient, gradient + size, gradient + size + size * size};
}

static size_t count_statistics(const Model *model)
{
    return get_statistics_offsets(model)[model->states];
}

static void prepare(Model *model)
{
    const size_t width = model->transitions.arc_width;
    const TermScale *const scales = get_term_scales(model);
    double *standardized = scratch_reserve(&model->transitions.prepared,
                                           model->arcs.count * width + model->states + 1, sizeof(double));
    for (size_t arc = 0; arc < model->arcs.count; arc++, standardized += width) {
        const double *const coefficients = get_arc_coefficients(model, arc);
        standardized[0] = coefficients[0];
        for (size_t term = 0; term + 1 < width; term++) {
            standardized[0] += coefficients[1 + term] * (scales[term].mean - scales[term].origin);
            standardized[1 + term] = coefficients[1 + term] * scales[term].sd;
        }
    }
    size_t *const offsets = get_statistics_offsets(model);
    offsets[0] = 0;
    for (State state = 0; state < model->states; state++) {
        const size_t size = (get_logit(model, state).arc_count - 1) * width;
        offsets[state + 1] = offsets[state] + size + size * size + width * width;
    }
    covariate_transitions_evaluate(model, 0, scales[0].mean, model->arcs.probability);
}

void covariate_transitions_evaluate(const Model *model, size_t term, double value, double *probabilities)
{
    double *const inputs = allocate(count_inputs(model), sizeof *inputs);
    inputs[term] = (value - get_term_scales(model)[term].mean) / get_term_scales(model)[term].sd;
    transitions_evaluate(model, inputs, probabilities);
    free(inputs);
}

/* A cell can be missing only in a row whose step is not used. */
static void get_inputs(const Model *model, Rows rows, double *inputs)
{
    const size_t width = count_inputs(model);
    for (size_t term = 0; term < width; term++) {
        const TermScale scale = get_term_scales(model)[term];
        const double factor = 1 / scale.sd;
        for (size_t row = 0; row < rows.count; row++) {
            const double value =
                (term_get_value(&model->design->transition_terms.items[term], rows, row) - scale.mean) *
                factor;
            inputs[row * width + term] = isnan(value) ? 0 : value;
        }
    }
}

static void fill_rows(const Model *model, const StepTile *tile)
{
    for (State state = 0; state < model->states; state++)
        SIMD_PICK(transition_kernels)->fill_logit(get_logit(model, state), tile);
}

static void accumulate(const Model *model, const StepTile *tile, double *statistics)
{
    for (State state = 0; state < model->states; state++) {
        const LogitStatistics sums = get_statistics(model, statistics, state);
        SIMD_PICK(transition_kernels)
            ->accumulate_logit(get_logit(model, state), tile, sums.gradient, sums.hessian, sums.moments);
    }
}

/* An estimate of the largest change that an arc's standardized `step` makes to its log odds in any row. */
static double estimate_max_change(const Model *model, const double *step, const double *moments)
{
    const size_t width = model->transitions.arc_width;
    double square = 0, change = 0;
    for (size_t i = 0; i < width * width; i++)
        square += step[i / width] * step[i % width] * moments[i];
    for (size_t term = 0; term + 1 < width; term++)
        if (model->design->transition_terms.items[term].level != NO_SYMBOL)
            change = MAX(change, fabs(step[1 + term]) / get_term_scales(model)[term].sd);
    return MAX(change, 2 * sqrt(square / moments[0]));
}

/* A logit's curvature changes by at most a factor of e^R over a step that changes the log odds by R.  So the
 * fraction log(1 + R) / R of Newton's step is an ascent (Bach's generalized self-concordance). */
static void maximize_state(Model *model, State state, LogitStatistics sums)
{
    const Logit logit = get_logit(model, state);
    const TermScale *const scales = get_term_scales(model);
    const size_t width = 1 + logit.term_count, size = (logit.arc_count - 1) * width;
    double *const steps = allocate(size, sizeof *steps), max_change = 0;
    newton_solve(sums.gradient, sums.hessian, size, steps);
    for (double *step = steps; step < steps + size; step += width)
        max_change = MAX(max_change, estimate_max_change(model, step, sums.moments));
    double fraction = max_change > 0 ? log1p(max_change) / max_change : 0;
    for (size_t i = 0; i + 1 < logit.arc_count; i++) {
        double *const step = steps + i * width;
        for (size_t term = 0; term < logit.term_count; term++) {
            step[1 + term] /= scales[term].sd;
            step[0] -= step[1 + term] * (scales[term].mean - scales[term].origin);
        }
        const double intercept = *get_arc_coefficients(model, logit.first_arc + i + (i >= logit.reference));
        if (fabs(intercept + fraction * step[0]) > MAX(MAX_LOG_ODDS, fabs(intercept)))
            memset(step, 0, width * sizeof *step);
    }
    for (size_t i = 0; fraction > 0 && i < size; i++)
        get_arc_coefficients(model, logit.first_arc + i / width +
                                        (i / width >= logit.reference))[i % width] += fraction * steps[i];
    free(steps);
}

static void maximize(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    for (State state = 0; state < model->states; state++) {
        const LogitStatistics sums = get_statistics(model, statistics->arcs + model->arcs.count, state);
        if (transitions_are_free(model, state, rules) && sums.moments[0] > MIN_RATE &&
            get_logit(model, state).arc_count > 1)
            maximize_state(model, state, sums);
    }
}

/* The E-step has already added the start's terms to the gradient, one sequence at a time. */
static void solve_stationary(Model *model, Statistics *)
{
    solve_stationary_rates(&model->arcs, model->states, model->arcs.probability, model->start, nullptr,
                           nullptr);
}

static void compute_origin_probabilities(const Model *model, Logit logit, double *probabilities)
{
    double maximum = 0;
    for (size_t i = 0; i < logit.arc_count; i++)
        maximum = MAX(maximum, *get_arc_coefficients(model, logit.first_arc + i));
    for (size_t i = 0; i < logit.arc_count; i++)
        probabilities[i] =
            MAX(exp(*get_arc_coefficients(model, logit.first_arc + i) - maximum), MIN_STEP_PROBABILITY);
    probabilities_normalize(probabilities, logit.arc_count);
}

static void set_origin_probabilities(Model *model, Logit logit, const double *probabilities)
{
    for (size_t i = 0; i < logit.arc_count; i++)
        *get_arc_coefficients(model, logit.first_arc + i) =
            log(MAX(probabilities[i], MIN_STEP_PROBABILITY)) -
            log(MAX(probabilities[logit.reference], MIN_STEP_PROBABILITY));
}

static void list_parameters(Model *model, State state, const UpdateRules *, const Statistics *statistics,
                            ParameterList *list)
{
    const Logit logit = get_logit(model, state);
    const size_t width = 1 + logit.term_count;
    const double *const gradient =
        statistics ? get_statistics(model, statistics->arcs + model->arcs.count, state).gradient : nullptr;
    const char *const name = symbol_table_name(model->names, (Symbol)state).bytes;
    double *const probabilities = allocate(logit.arc_count, sizeof *probabilities), reference_gradient = 0;
    compute_origin_probabilities(model, logit, probabilities);
    parameter_list_add_simplex(list, probabilities, logit.arc_count, 1, MIN_STEP_PROBABILITY);
    if (list->mode == PARAMETERS_ASSIGN)
        set_origin_probabilities(model, logit, probabilities);
    for (size_t i = 0; gradient && i + 1 < logit.arc_count; i++)
        reference_gradient -= gradient[i * width];
    for (size_t i = 0; gradient && i < logit.arc_count; i++)
        parameter_list_describe(
            list,
            (i == logit.reference ? reference_gradient : gradient[(i - (i > logit.reference)) * width]) /
                probabilities[i],
            "trans %s %s", name,
            symbol_table_name(model->names, (Symbol)model->arcs.to[logit.first_arc + i]).bytes);
    free(probabilities);
    for (size_t i = 0; i + 1 < logit.arc_count; i++)
        for (size_t term = 0, arc = logit.first_arc + i + (i >= logit.reference); term < logit.term_count;
             term++) {
            const TermScale scale = get_term_scales(model)[term];
            parameter_list_add_scalar(list, CONSTRAINT_REAL, get_arc_coefficients(model, arc) + 1 + term,
                                      model->arcs.probability[arc] * scale.sd * scale.sd);
            if (gradient)
                parameter_list_describe(list,
                                        gradient[i * width + 1 + term] * scale.sd +
                                            gradient[i * width] * (scale.mean - scale.origin),
                                        "trans-coefficient %s %s %s", name,
                                        symbol_table_name(model->names, (Symbol)model->arcs.to[arc]).bytes,
                                        model->design->transition_terms.items[term].name);
        }
}

static void warn(const Model *model)
{
    for (State from = 0; from < model->states; from++)
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++)
            for (size_t i = 0; i < count_inputs(model); i++) {
                const Term *const term = &model->design->transition_terms.items[i];
                const double slope = get_arc_coefficients(model, arc)[1 + i];
                if (fabs(slope) * (term->level == NO_SYMBOL ? get_term_scales(model)[i].sd : 1) >
                    DIVERGED_EFFECT) {
                    warning("the coefficient of %s in the transition from '%s' to '%s' appears to diverge, "
                            "and was left at %.3g; the "
                            "term separates the rows that take this transition from those that do not",
                            term->name, symbol_table_name(model->names, (Symbol)from).bytes,
                            symbol_table_name(model->names, (Symbol)model->arcs.to[arc]).bytes, slope);
                    return;
                }
            }
}

static void format(const Model *model, Buffer *out)
{
    const Term *const terms = model->design->transition_terms.items;
    Model at_origin = *model;
    at_origin.arcs.probability = allocate(model->arcs.count, sizeof(double));
    for (State state = 0; state < model->states; state++)
        compute_origin_probabilities(model, get_logit(model, state),
                                     at_origin.arcs.probability + model->arcs.first[state]);
    constant_transitions.format(&at_origin, out);
    free(at_origin.arcs.probability);
    for (size_t term = 0; term < count_inputs(model); term++) {
        const TermScale scale = get_term_scales(model)[term];
        record_add_line(out, "trans-term", (StringView[]){view_of(terms[term].name)}, 1,
                        (double[]){scale.mean, scale.sd}, 2);
        if (scale.origin != 0)
            record_add_line(out, "trans-origin", (StringView[]){view_of(terms[term].name)}, 1, &scale.origin,
                            1);
    }
    for (State state = 0; state < model->states; state++) {
        const Logit logit = get_logit(model, state);
        for (size_t arc = logit.first_arc; arc < logit.first_arc + logit.arc_count; arc++)
            for (size_t term = 0; arc != logit.first_arc + logit.reference && term < logit.term_count;
                 term++) {
                const StringView names[] = {symbol_table_name(model->names, (Symbol)state),
                                            symbol_table_name(model->names, (Symbol)model->arcs.to[arc]),
                                            view_of(terms[term].name)};
                record_add_line(out, "trans-coefficient", names, 3,
                                (double[]){get_arc_coefficients(model, arc)[1 + term] + 0.0}, 1);
            }
    }
}

const TransitionKind covariate_transitions = {.option = "--transition-covariates",
                                              .count_statistics = count_statistics,
                                              .prepare = prepare,
                                              .count_inputs = count_inputs,
                                              .get_inputs = get_inputs,
                                              .fill_rows = fill_rows,
                                              .accumulate = accumulate,
                                              .maximize = maximize,
                                              .solve_stationary = solve_stationary,
                                              .list_parameters = list_parameters,
                                              .format = format,
                                              .warn = warn};

void covariate_transitions_initialize(Model *model)
{
    const TermList terms = model->design->transition_terms;
    const size_t width = 1 + terms.count;
    if (pow((double)(model->arcs.count * width), 2) / (double)model->states > MAX_PARAMETERS)
        die("%zu transitions with %zu terms each exceed the limit of %d statistics; use fewer states or "
            "covariates",
            model->arcs.count, terms.count, MAX_PARAMETERS);
    transitions_set_kind(model, &covariate_transitions,
                         model->arcs.count * width + terms.count * (sizeof(TermScale) / sizeof(double)));
    model->transitions.arc_width = width;
    for (size_t i = 0; i < terms.count; i++) {
        const Term term = terms.items[i];
        const double sd = term.scale > 0 ? term.scale : 1;
        const bool is_distant = term.level == NO_SYMBOL && fabs(term.center) > MAX_ORIGIN_DISTANCE * sd;
        get_term_scales(model)[i] = (TermScale){term.center, sd, is_distant ? term.center : 0};
    }
    for (State state = 0; state < model->states; state++)
        set_origin_probabilities(model, get_logit(model, state),
                                 model->arcs.probability + model->arcs.first[state]);
}

static void read_coefficient(Model *model, const Record *record, size_t term)
{
    const State from = (State)symbol_table_find(model->names, record->fields[1]);
    const size_t arc =
        arcs_find(&model->arcs, from, (State)symbol_table_find(model->names, record->fields[2]));
    const Logit logit = get_logit(model, from);
    const double value = record_parse_number(record, 4);
    if (arc == model->arcs.count)
        die_at(record->location, "this transition has no 'trans' record with a probability above 0; add one, "
                                 "or remove this record");
    if (arc == logit.first_arc + logit.reference && value != 0)
        die_at(record->location,
               "this transition is the reference for the log odds of its state, so its coefficients are 0");
    if (!store_once(get_arc_coefficients(model, arc) + 1 + term, value))
        reject_duplicate_record(record->location, record->fields[0]);
}

/* The first pass adds the terms to the design, and the second reads the values. */
void covariate_transitions_read(Model *model, const RecordList *records)
{
    Design *const design = (Design *)model->design;
    Scratch fields = {};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < records->count; i++) {
            const Record record = record_list_get_record(records, i, &fields);
            const bool is_coefficient = view_is(record.fields[0], "trans-coefficient");
            if (!model_has_transitions(model))
                die_at(record.location, "'%.*s' needs 'trans' records", VIEW_ARGS(record.fields[0]));
            const size_t term =
                design_parse_term(design, record.fields[is_coefficient ? 3 : 1], INPUT_TRANSITION_COVARIATE,
                                  record.location, &design->transition_terms);
            if (pass == 0)
                continue;
            TermScale *const scale = &get_term_scales(model)[term];
            if (is_coefficient)
                read_coefficient(model, &record, term);
            else if (view_is(record.fields[0], "trans-origin"))
                scale->origin = record_parse_number(&record, 2);
            else
                *scale = (TermScale){record_parse_number(&record, 2), record_parse_number(&record, 3),
                                     scale->origin};
            if (!(scale->sd >= 1e-150 && scale->sd <= 1e150))
                die_at(record.location,
                       "the standard deviation in 'trans-term' must be from 1e-150 to 1e150");
        }
        if (pass == 0)
            covariate_transitions_initialize(model);
    }
    free(fields.bytes);
}
