/* The duration families, their records and their M-step.  A stay of 1 + x rows has a Poisson or negative
 * binomial x, or else a table of probabilities whose last entry covers all longer stays with a geometric
 * tail. */
#include "model/durations.h"

#include "emission/probability_vector.h"
#include "model/stationary.h"

enum { BISECTION_STEPS = 50 };
static constexpr double MIN_SIZE = 0.05;
static constexpr double MAX_SIZE = 1e6;
static constexpr double MIN_MEAN = 1e-12;
/* Past this depth, a negative binomial tail is cut as soon as it is nearly geometric. */
static constexpr double GEOMETRIC_DEPTH = 28;

static const char *const family_names[] = {"", "poisson", "negbinomial", "empirical"};

DurationFamily find_duration_family(StringView name)
{
    DurationFamily family = DURATION_EMPIRICAL;
    while (family != DURATION_NONE && !view_is(name, family_names[family]))
        family--;
    return family;
}

const char *get_duration_family_name(DurationFamily family)
{
    return family_names[family];
}

/* A state's distribution.  A Poisson has an infinite size, and DURATION_NONE is a mean of 0. */
typedef struct {
    DurationFamily family;
    double
        *values; /* mean; mean and size; or `length` probabilities and the tail's continuation probability */
    double mean, size;
    size_t length;
} StayDistribution;

static StayDistribution get_distribution(const Model *model, State state)
{
    const Duration duration = model->transitions.durations[state];
    double *const values = model->transitions.values + duration.offset;
    return (StayDistribution){duration.family, values, duration.family == DURATION_NONE ? 0 : values[0],
                              duration.family == DURATION_NEGBINOMIAL ? values[1] : INFINITY,
                              duration.family == DURATION_EMPIRICAL ? duration.size - 1 : 0};
}

/* The same model, with the probabilities of the arcs at the end of a stay. */
static Model get_embedded_chain(const Model *model)
{
    Model embedded = *model;
    embedded.arcs.probability = model->transitions.values;
    return embedded;
}

/* P(x + 1) / P(x), and log P(0), of a parametric family. */
static double get_ratio(StayDistribution distribution, size_t x)
{
    const double dispersion = isinf(distribution.size)
                                  ? 1
                                  : ((double)x + distribution.size) / (distribution.mean + distribution.size);
    return distribution.mean / (double)(x + 1) * dispersion;
}

static double get_log_zero(StayDistribution distribution)
{
    return isinf(distribution.size) ? -distribution.mean
                                    : -distribution.size * log1p(distribution.mean / distribution.size);
}

/* The mean length of the stays that entry `index` of a table covers. */
static double get_entry_length(StayDistribution table, size_t index)
{
    return (double)index + (index + 1 < table.length ? 1 : 1 / (1 - table.values[table.length]));
}

static double get_mean_stay(const Model *model, State state)
{
    const StayDistribution distribution = get_distribution(model, state);
    double mean = distribution.length > 0 ? 0 : 1 + distribution.mean;
    for (size_t i = 0; i < distribution.length; i++)
        mean += distribution.values[i] * get_entry_length(distribution, i);
    return mean;
}

Hazard *durations_compute_hazards(const Model *model, State state, double depth, size_t *count)
{
    const StayDistribution distribution = get_distribution(model, state);
    Hazard *hazards = nullptr;
    if (distribution.length > 0) {
        hazards = allocate(*count = distribution.length, sizeof *hazards);
        hazards[*count - 1] = (Hazard){1 - distribution.values[*count], distribution.values[*count]};
        double longer = distribution.values[*count - 1];
        for (size_t i = *count - 1; i-- > 0; longer += distribution.values[i])
            hazards[i] = longer > 0 ? (Hazard){distribution.values[i] / (longer + distribution.values[i]),
                                               longer / (longer + distribution.values[i])}
                                    : (Hazard){1, 0};
        return hazards;
    }
    /* The recurrence hazard(x) = hazard(x + 1) / (hazard(x + 1) + ratio(x)) is stable downward, so it starts
     * from a geometric tail well past the last hazard kept. */
    size_t x = *count = 0;
    for (double log_p = get_log_zero(distribution), limit = -INFINITY;
         log_p > limit && x < (size_t)4 * MAX_DURATION; x++) {
        const bool is_geometric = log_p < -GEOMETRIC_DEPTH && fabs(distribution.size - 1) < 0.1 * (double)x;
        if (*count == 0 &&
            (x + 1 == MAX_DURATION || ((double)x >= distribution.mean && (log_p < -depth || is_geometric)))) {
            *count = x + 1;
            limit = log_p - 40;
        }
        log_p += log(get_ratio(distribution, x));
    }
    *count = *count > 0 ? *count : x;
    hazards = allocate(*count, sizeof *hazards);
    for (double end = 1 - get_ratio(distribution, x); x-- > 0;) {
        const double ratio = get_ratio(distribution, x), continuation = ratio / (end + ratio);
        end = MAX(end / (end + ratio), MIN_STEP_PROBABILITY);
        if (x < *count)
            hazards[x] = (Hazard){end, continuation};
    }
    return hazards;
}

double durations_get_quantile(const Model *model, State state, double level)
{
    size_t count, index = 0;
    Hazard *const hazards = durations_compute_hazards(model, state, GEOMETRIC_DEPTH, &count);
    double survival = hazards[0].continuation;
    while (survival > 1 - level && index + 1 < count)
        survival *= hazards[++index].continuation;
    const double tail_rows =
        survival > 1 - level ? ceil(log((1 - level) / survival) / log1p(-hazards[index].end)) : 0;
    free(hazards);
    return (double)index + 1 + tail_rows;
}

/* The representative matrix has geometric stays of the same means, and so the same stationary distribution.
 */
static void prepare(Model *model)
{
    const Arcs *const arcs = &model->arcs;
    for (State state = 0; state < model->states; state++) {
        const double mean = get_mean_stay(model, state);
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++)
            arcs->probability[arc] =
                MAX(model->transitions.values[arc] / mean + (arcs->to[arc] == state ? 1 - 1 / mean : 0),
                    MIN_STEP_PROBABILITY);
    }
}

static size_t count_statistics(const Model *model)
{
    return model->states * (sizeof(StayStatistics) / sizeof(double));
}

/* The stays of a state, split at entry `length` - 1 of a table, or at the first row if `length` is 0. */
typedef struct {
    size_t end;         /* past the last nonzero count */
    double stays, rows; /* the stays that reach that entry, and their rows after it */
} StayTotals;

static StayTotals sum_stays(const StayStatistics *statistics, size_t length)
{
    const size_t first = length > 0 ? length - 1 : 0;
    StayTotals totals = {.end = MAX_DURATION, .rows = statistics->excess};
    while (totals.end > 0 && statistics->counts[totals.end - 1] == 0)
        totals.end--;
    for (size_t x = first; x < totals.end; x++) {
        totals.stays += statistics->counts[x];
        totals.rows += statistics->counts[x] * (double)(x - first);
    }
    return totals;
}

/* The derivative of a negative binomial's objective by its size. */
static double differentiate_size(const StayStatistics *statistics, StayTotals totals, double mean,
                                 double size)
{
    double derivative = totals.stays * (mean / (size + mean) - log1p(mean / size)), longer = 0;
    for (size_t x = totals.end; x-- > 0; longer += statistics->counts[x])
        derivative += longer * (mean - (double)x) / ((size + (double)x) * (size + mean));
    return derivative;
}

static void maximize_parametric(StayDistribution distribution, const StayStatistics *statistics)
{
    const StayTotals totals = sum_stays(statistics, 0);
    if (!(totals.stays > 0))
        return;
    /* The positive root of penalty / size × mean² + (stays + penalty) × mean - rows. */
    const double linear = totals.stays + statistics->mean_penalty;
    const double root =
        2 * totals.rows /
        (linear + sqrt(linear * linear + 4 * statistics->mean_penalty * totals.rows / distribution.size));
    const double mean = distribution.values[0] = MIN(MAX(root, MIN_MEAN), MAX_MEAN_DURATION);
    if (distribution.family != DURATION_NEGBINOMIAL)
        return;
    double low = MIN_SIZE, high = MAX_SIZE;
    for (size_t step = 0; step < BISECTION_STEPS; step++)
        *(differentiate_size(statistics, totals, mean, sqrt(low * high)) >= 0 ? &low : &high) =
            sqrt(low * high);
    distribution.values[1] = high == MAX_SIZE ? high : low;
}

/* Sets counts[length], and then the tail's counts of continuing and of ending, such that their multinomial
 * objectives have the gradient of the table's objective with its mean penalty. */
static void count_table_events(StayDistribution table, const StayStatistics *statistics, double *counts)
{
    const size_t last = table.length - 1;
    const StayTotals tail = sum_stays(statistics, table.length);
    for (size_t i = 0; i <= last; i++)
        counts[i] = (i < last ? statistics->counts[i] : tail.stays) +
                    statistics->mean_penalty * table.values[i] *
                        (get_entry_length(table, last) - get_entry_length(table, i));
    counts[last + 1] = tail.rows;
    counts[last + 2] =
        tail.stays + statistics->mean_penalty * table.values[last] / (1 - table.values[last + 1]);
}

static void maximize(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    Model embedded = get_embedded_chain(model);
    constant_transitions.maximize(&embedded, statistics, rules);
    for (State state = 0; state < model->states; state++) {
        const StayDistribution distribution = get_distribution(model, state);
        const size_t length = distribution.length;
        if (!transitions_are_free(model, state, rules) || distribution.family == DURATION_NONE)
            continue;
        if (length == 0) {
            maximize_parametric(distribution, get_stay_statistics(model, statistics, state));
            continue;
        }
        double *const counts = allocate(length + 2, sizeof *counts);
        double tail[] = {distribution.values[length], 1 - distribution.values[length]};
        count_table_events(distribution, get_stay_statistics(model, statistics, state), counts);
        probabilities_estimate(distribution.values, counts, length, rules);
        probabilities_estimate(tail, counts + length, 2,
                               &(UpdateRules){.min_probability = rules->min_probability});
        distribution.values[length] = MIN(tail[0], 1 - 1.0 / MAX_MEAN_DURATION);
        free(counts);
    }
}

static double multiply_log(double count, double probability)
{
    return count > 0 && probability > 0 ? count * log(probability) : 0;
}

static double compute_objective(const Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    const Model embedded = get_embedded_chain(model);
    double objective = constant_transitions.compute_objective(&embedded, statistics, rules);
    for (State state = 0; state < model->states; state++) {
        const StayDistribution distribution = get_distribution(model, state);
        const StayStatistics *const stays = get_stay_statistics(model, statistics, state);
        const size_t length = distribution.length;
        const StayTotals totals = sum_stays(stays, length);
        if (length > 0) {
            const double prior = rules->pseudocount + rules->total_pseudocount / (double)length;
            for (size_t i = 0; i < length; i++)
                objective += multiply_log(prior + (i + 1 < length ? stays->counts[i] : totals.stays),
                                          distribution.values[i]);
            objective += multiply_log(totals.rows, distribution.values[length]) +
                         multiply_log(totals.stays, 1 - distribution.values[length]);
            continue;
        }
        double longer = 0;
        for (size_t x = totals.end; x-- > 0; longer += stays->counts[x])
            objective += multiply_log(longer, get_ratio(distribution, x));
        objective += totals.stays * get_log_zero(distribution) +
                     multiply_log(stays->excess, get_ratio(distribution, MAX_DURATION));
    }
    return objective;
}

/* In equilibrium, the first row is a given row of a stay of length d with probability start × P(d) / mean. */
static double compute_start_objective(const Model *model, const Statistics *statistics)
{
    double objective = 0;
    for (State state = 0; state < model->states; state++)
        objective +=
            multiply_log(statistics->start[state], model->start[state] / get_mean_stay(model, state));
    return objective;
}

/* With ν the stationary distribution of the embedded chain, start / mean is ν / Σ ν mean.  So the gradient by
 * the arcs is that of ν with weights that sum to 0, and each mean has a derivative of -sequences × start /
 * mean. */
static void solve_stationary(Model *model, Statistics *surrogate)
{
    solve_stationary_rates(&model->arcs, model->states, model->arcs.probability, model->start, nullptr,
                           nullptr);
    if (!surrogate)
        return;
    double *const weights = allocate(2 * model->states, sizeof *weights), sequence_count = 0;
    for (State state = 0; state < model->states; state++)
        sequence_count += surrogate->start[state];
    for (State state = 0; state < model->states; state++) {
        weights[state] = surrogate->start[state] - sequence_count * model->start[state];
        get_stay_statistics(model, surrogate, state)->mean_penalty =
            sequence_count * model->start[state] / get_mean_stay(model, state);
    }
    solve_stationary_counts(&model->arcs, model->states, model->transitions.values, weights + model->states,
                            weights, surrogate->arcs);
    free(weights);
}

static void list_table(StayDistribution table, const char *name, const UpdateRules *rules,
                       const StayStatistics *stays, ParameterList *list)
{
    double *const tail = &table.values[table.length];
    parameter_list_add_simplex(list, table.values, table.length, 1, rules->min_probability);
    if (*tail > 0)
        parameter_list_add_scalar(list, CONSTRAINT_UNIT_INTERVAL, tail,
                                  *tail * (1 - *tail) / (double)table.length);
    if (list->mode == PARAMETERS_ASSIGN)
        *tail = MIN(*tail, 1 - 1.0 / MAX_MEAN_DURATION);
    if (!stays)
        return;
    double *const counts = allocate(table.length + 2, sizeof *counts);
    count_table_events(table, stays, counts);
    for (size_t i = 0; i < table.length; i++)
        parameter_list_describe(list, table.values[i] > 0 ? counts[i] / table.values[i] : 0,
                                "duration %s empirical %zu", name, i + 1);
    if (*tail > 0)
        parameter_list_describe(list, counts[table.length] / *tail - counts[table.length + 1] / (1 - *tail),
                                "duration-tail %s", name);
    free(counts);
}

static void list_parameters(Model *model, State state, const UpdateRules *rules, const Statistics *statistics,
                            ParameterList *list)
{
    Model embedded = get_embedded_chain(model);
    constant_transitions.list_parameters(&embedded, state, rules, statistics, list);
    const StayDistribution distribution = get_distribution(model, state);
    const StayStatistics *const stays = statistics ? get_stay_statistics(model, statistics, state) : nullptr;
    const char *const name = symbol_table_name(model->names, (Symbol)state).bytes;
    if (distribution.length > 0)
        list_table(distribution, name, rules, stays, list);
    if (distribution.length > 0 || distribution.family == DURATION_NONE)
        return;
    const double mean = distribution.mean, size = distribution.size, weight = mean / (1 + mean / size);
    const StayTotals totals = stays ? sum_stays(stays, 0) : (StayTotals){};
    parameter_list_add_scalar(list, CONSTRAINT_POSITIVE, distribution.values, weight / (1 + mean));
    if (stays)
        parameter_list_describe(
            list, (totals.rows - totals.stays * mean) * weight / (mean * mean) - stays->mean_penalty,
            "duration %s %s%s", name, family_names[distribution.family], isinf(size) ? "" : " mean");
    if (list->mode == PARAMETERS_ASSIGN)
        distribution.values[0] = MIN(MAX(distribution.values[0], MIN_MEAN), MAX_MEAN_DURATION);
    if (isinf(size))
        return;
    parameter_list_add_scalar(list, CONSTRAINT_POSITIVE, distribution.values + 1,
                              pow(mean / (mean + size), 2) / (2 + 2 * mean));
    if (stays)
        parameter_list_describe(list, differentiate_size(stays, totals, mean, size),
                                "duration %s negbinomial size", name);
    if (list->mode == PARAMETERS_ASSIGN)
        distribution.values[1] = MIN(MAX(distribution.values[1], MIN_SIZE), MAX_SIZE);
}

static void warn(const Model *model)
{
    for (State state = 0; state < model->states; state++) {
        const StayDistribution distribution = get_distribution(model, state);
        const StringView name = symbol_table_name(model->names, (Symbol)state);
        if (distribution.length == 0 && distribution.mean >= MAX_MEAN_DURATION)
            die("the mean duration of state '%.*s' exceeds the limit of %d rows; drop --duration, or "
                "aggregate the rows",
                VIEW_ARGS(name), MAX_MEAN_DURATION);
        if (distribution.family == DURATION_NEGBINOMIAL && distribution.size > 1e3 * (1 + distribution.mean))
            notice("the durations of state '%.*s' vary no more than a Poisson's, so their size tends to "
                   "infinity; it is %.3g",
                   VIEW_ARGS(name), distribution.size);
    }
}

static void format(const Model *model, Buffer *out)
{
    const Model embedded = get_embedded_chain(model);
    constant_transitions.format(&embedded, out);
    for (State state = 0; state < model->states; state++) {
        const StayDistribution distribution = get_distribution(model, state);
        const StringView names[] = {symbol_table_name(model->names, (Symbol)state),
                                    view_of(family_names[distribution.family])};
        const size_t length = distribution.length;
        if (distribution.family != DURATION_NONE)
            record_add_line(out, "duration", names, 2, distribution.values,
                            length > 0 ? length : model->transitions.durations[state].size);
        if (length > 0 && distribution.values[length] > 0)
            record_add_line(out, "duration-tail", names, 1, distribution.values + length, 1);
    }
}

const TransitionKind duration_transitions = {.option = "--duration",
                                             .count_statistics = count_statistics,
                                             .prepare = prepare,
                                             .maximize = maximize,
                                             .compute_objective = compute_objective,
                                             .solve_stationary = solve_stationary,
                                             .compute_start_objective = compute_start_objective,
                                             .list_parameters = list_parameters,
                                             .format = format,
                                             .warn = warn};
