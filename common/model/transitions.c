/* The arc pattern, and the M-step that all kinds of transition share. */
#include "model/transitions.h"

#include "base/cpu.h"
#include "base/limits.h"
#include "emission/probability_vector.h"
#include "model/stationary.h"

enum { MAX_STATIONARY_STEPS = 30, MAX_STEP_HALVINGS = 20, MAX_ITERATED_STATES = 64 };

void arcs_free(Arcs *arcs)
{
    free(arcs->first);
    free(arcs->to);
    free(arcs->probability);
}

void transitions_free(Model *model)
{
    arcs_free(&model->arcs);
    free(model->stop);
    free(model->transitions.values);
    free(model->transitions.durations);
    free(model->transitions.prepared.bytes);
    model->transitions = (TransitionValues){};
    model->arcs = (Arcs){};
    model->stop = nullptr;
    model->transition_kind = nullptr;
    model->start_kind = START_UNSPECIFIED;
}

static int compare_arcs(const void *a, const void *b)
{
    const Arc *const left = a, *const right = b;
    if (left->from != right->from)
        return left->from < right->from ? -1 : 1;
    if (left->to != right->to)
        return left->to < right->to ? -1 : 1;
    return (left->line > right->line) - (left->line < right->line);
}

void model_set_arcs(Model *model, Arc *list, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_arcs(&list[i - 1], &list[i]) > 0)
            qsort(list, count, sizeof *list, compare_arcs);
    Arcs *const arcs = &model->arcs;
    arcs_free(arcs);
    *arcs = (Arcs){.first = allocate(model->states + 1, sizeof *arcs->first),
                   .to = allocate(count, sizeof *arcs->to),
                   .probability = allocate(count, sizeof *arcs->probability)};
    for (size_t i = 0; i < count; i++)
        if (list[i].probability > 0) {
            arcs->first[list[i].from + 1]++;
            arcs->to[arcs->count] = list[i].to;
            arcs->probability[arcs->count++] = list[i].probability;
        }
    for (size_t state = 0; state < model->states; state++)
        arcs->first[state + 1] += arcs->first[state];
    model->transition_kind = &constant_transitions;
}

void model_set_topology(Model *model, Topology topology)
{
    const size_t state_count = model->states;
    const size_t max_arcs = state_count * (topology == TOPOLOGY_FULL ? state_count : 2);
    if (max_arcs > MAX_PARAMETERS)
        die("the transitions among %zu states exceed the limit of %d parameters; give a sparse model with -m",
            state_count, MAX_PARAMETERS);
    transitions_free(model);
    if (topology == TOPOLOGY_NONE)
        return;
    model->stop = topology == TOPOLOGY_LOOPS ? allocate(state_count, sizeof *model->stop) : nullptr;
    Arc *const arcs = allocate(max_arcs, sizeof *arcs);
    size_t count = 0;
    for (State from = 0; from < state_count; from++)
        if (topology == TOPOLOGY_FULL) {
            for (State to = 0; to < state_count; to++)
                arcs[count++] = (Arc){from, to, model->start[to], 0};
        } else if (model->stop) {
            arcs[count++] = (Arc){from, from, model->stop[from] = 0.5, 0};
        } else {
            model->start[from] = from == 0;
            arcs[count++] = (Arc){from, from, from + 1 < state_count ? 0.5 : 1, 0};
            arcs[count++] = (Arc){from, from + 1, from + 1 < state_count ? 0.5 : 0, 0};
        }
    model_set_arcs(model, arcs, count);
    free(arcs);
}

void transitions_set_kind(Model *model, const TransitionKind *kind, size_t value_count)
{
    if (model->stop)
        die_usage("%s does not combine with 'stop' records; drop one of them", kind->option);
    model->transition_kind = kind;
    model->transitions.count = value_count;
    model->transitions.values = allocate(value_count, sizeof(double));
}

void transitions_permute(Model *copy, const Model *model, const State *sources)
{
    const TransitionValues *const from = &model->transitions;
    if (!from->values)
        return;
    transitions_set_kind(copy, model->transition_kind, from->count);
    const size_t width = copy->transitions.arc_width = from->arc_width;
    memcpy(copy->transitions.values, from->values, from->count * sizeof(double));
    copy->transitions.durations = from->durations ? allocate(copy->states, sizeof(Duration)) : nullptr;
    for (State state = 0; state < copy->states; state++) {
        if (from->durations)
            copy->transitions.durations[state] = from->durations[sources[state]];
        for (size_t arc = copy->arcs.first[state]; arc < copy->arcs.first[state + 1]; arc++)
            memcpy(copy->transitions.values + arc * width,
                   from->values +
                       arcs_find(&model->arcs, sources[state], sources[copy->arcs.to[arc]]) * width,
                   width * sizeof(double));
    }
}

size_t transitions_count_statistics(const Model *model)
{
    const TransitionKind *const kind = model->transition_kind;
    return model->arcs.count + (kind && kind->count_statistics ? kind->count_statistics(model) : 0);
}

/* The buffer has unused capacity for MAX_LANES - 1 more matrices after the result. */
static double *evaluate_step(const Model *model, const double *inputs, StepBuffer *buffer)
{
    const size_t width = model->transition_kind->count_inputs(model);
    double *const values =
        scratch_reserve(&buffer->values, (width + model->arcs.count) * MAX_LANES, sizeof *values);
    const StepTile tile = {1,      MAX_LANES, values + model->arcs.count * MAX_LANES,
                           values, nullptr,   &buffer->work};
    for (size_t i = 0; i < width * MAX_LANES; i++)
        tile.inputs[i] = i % MAX_LANES == 0 ? inputs[i / MAX_LANES] : 0;
    model->transition_kind->fill_rows(model, &tile);
    for (size_t arc = 0; arc < model->arcs.count; arc++)
        values[arc] = values[arc * MAX_LANES];
    return values;
}

void transitions_evaluate(const Model *model, const double *inputs, double *probabilities)
{
    StepBuffer buffer = {};
    memcpy(probabilities, evaluate_step(model, inputs, &buffer), model->arcs.count * sizeof *probabilities);
    step_buffer_free(&buffer);
}

const double *transitions_get_step(const Model *model, Rows rows, size_t row, StepBuffer *buffer)
{
    if (!transitions_vary_by_row(model))
        return model->arcs.probability;
    const size_t width = model->transition_kind->count_inputs(model), has_previous = row > 0;
    double *const inputs = scratch_reserve(&buffer->inputs, 2 * width, sizeof *inputs);
    model->transition_kind->get_inputs(model, rows_slice(rows, row - has_previous, 1 + has_previous), inputs);
    return evaluate_step(model, inputs + has_previous * width, buffer);
}

const double *transitions_get_start(const Model *model, Rows rows, size_t row, StepBuffer *buffer)
{
    if (!transitions_start_varies(model))
        return model->start;
    const double *const probabilities = transitions_get_step(model, rows, row, buffer);
    double *const start = (double *)buffer->values.bytes + model->arcs.count;
    solve_stationary_rates(&model->arcs, model->states, probabilities, start, nullptr, nullptr);
    return start;
}

void step_buffer_free(StepBuffer *buffer)
{
    free(buffer->inputs.bytes);
    free(buffer->values.bytes);
    free(buffer->work.bytes);
}

size_t arcs_find(const Arcs *arcs, State from, State to)
{
    size_t low = arcs->first[from], high = arcs->first[from + 1];
    if (low + to < high && arcs->to[low + to] == to)
        return low + to;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (arcs->to[middle] == to)
            return middle;
        if (arcs->to[middle] < to)
            low = middle + 1;
        else
            high = middle;
    }
    return arcs->count;
}

size_t get_outgoing_probabilities(const Model *model, State state, const double *arcs, const double *stop,
                                  double *outgoing)
{
    const size_t count = model->arcs.first[state + 1] - model->arcs.first[state];
    memcpy(outgoing, arcs + model->arcs.first[state], count * sizeof *outgoing);
    outgoing[count] = stop ? stop[state] : 0;
    return count + 1;
}

void set_outgoing_probabilities(Model *model, State state, const double *outgoing)
{
    const size_t count = model->arcs.first[state + 1] - model->arcs.first[state];
    memcpy(model->arcs.probability + model->arcs.first[state], outgoing, count * sizeof *outgoing);
    if (model->stop)
        model->stop[state] = outgoing[count];
}

double transitions_get_mean_duration(const Model *model, State state)
{
    if (model->transition_kind->get_mean_duration)
        return model->transition_kind->get_mean_duration(model, state);
    double exit_probability = model->stop ? model->stop[state] : 0;
    for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
        exit_probability += model->arcs.to[arc] == state ? 0 : model->arcs.probability[arc];
    return 1 / exit_probability;
}

void transitions_prepare(Model *model)
{
    if (model->transition_kind && model->transition_kind->prepare)
        model->transition_kind->prepare(model);
    if (model->start_kind == START_STATIONARY)
        model->transition_kind->solve_stationary(model, nullptr);
}

const char *transitions_check_stationary(const Model *model)
{
    if (model->stop)
        return "the model has 'stop' records";
    if (model->states > MAX_DENSE_STATES)
        return "the model has more than the limit of 4096 states";
    return arcs_are_irreducible(&model->arcs, model->states) ? nullptr
                                                             : "some state cannot be reached from another";
}

void transitions_summarize(Model *model)
{
    if (model->transition_kind && model->transition_kind->warn)
        model->transition_kind->warn(model);
    if (model->start_kind == START_SMOOTHED)
        model_set_info(model, "start", "smoothed");
}

double get_arc_pseudocount(const Arcs *arcs, State state, const double *values, const UpdateRules *rules)
{
    double count = 0;
    for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++)
        count += values[arc] > 0;
    return rules->pseudocount + rules->total_pseudocount / count;
}

/* Raises the start probability of each visited state to 1 / (visited states × (sequences + 1)), and scales
 * the others down.  This is the M-step under a fixed lower bound, so EM stays monotonic. */
static void bound_start(Model *model, const Statistics *statistics)
{
    double *const start = model->start, sequence_count = 0, visited_count = 0;
    bool *const is_visited = allocate(model->states, sizeof *is_visited);
    for (State state = 0; state < model->states; state++) {
        sequence_count += statistics->start[state];
        is_visited[state] = start[state] > 0 && statistics->occupancy[model->pdf_ids[state]] > 1e-3;
        visited_count += is_visited[state];
    }
    const double bound = 1 / (visited_count * (sequence_count + 1));
    double scale = 1, previous_scale = 2;
    while (scale < previous_scale) {
        double bounded_mass = 0, free_mass = 0;
        for (State state = 0; state < model->states; state++)
            if (is_visited[state] && scale * start[state] < bound)
                bounded_mass += bound;
            else
                free_mass += start[state];
        previous_scale = scale;
        scale = bounded_mass > 0 && free_mass > 0 ? (1 - bounded_mass) / free_mass : 1;
    }
    for (State state = 0; state < model->states; state++)
        start[state] = MAX(scale * start[state], is_visited[state] ? bound : 0);
    free(is_visited);
}

static void maximize_start(Model *model, const Statistics *statistics, UpdateRules rules)
{
    if (model->start_kind == START_FREE)
        rules.total_pseudocount = 0;
    if (model->start_kind == START_SMOOTHED) /* bound_start() takes a zero as forbidden */
        rules.min_probability = MAX(rules.min_probability, 1e-300);
    probabilities_estimate(model->start, statistics->start, model->states, &rules);
    if (model->start_kind == START_SMOOTHED)
        bound_start(model, statistics);
}

static double compute_stationary_objective(Model *model, const Statistics *statistics,
                                           const UpdateRules *rules)
{
    transitions_prepare(model);
    double objective = model->transition_kind->compute_objective(model, statistics, rules);
    if (model->transition_kind->compute_start_objective)
        return objective + model->transition_kind->compute_start_objective(model, statistics);
    for (State state = 0; state < model->states; state++)
        objective += statistics->start[state] > 0 ? statistics->start[state] * log(model->start[state]) : 0;
    return objective;
}

/* A stationary start has no closed-form M-step.  Each iteration maximizes a surrogate with the same gradient,
 * as extended Baum-Welch does, and halves the step until the objective does not decrease. */
static void maximize_with_stationary_start(Model *model, const Statistics *statistics,
                                           const UpdateRules *rules)
{
    const TransitionKind *const kind = model->transition_kind;
    const size_t count = model->transitions.values ? model->transitions.count : model->arcs.count;
    const size_t statistics_count = transitions_count_statistics(model);
    double *const parameters =
        model->transitions.values ? model->transitions.values : model->arcs.probability;
    double *const previous = allocate(count + statistics_count, sizeof *previous);
    Statistics surrogate = *statistics;
    surrogate.arcs = previous + count;
    double objective = compute_stationary_objective(model, statistics, rules), gain = INFINITY;
    const size_t max_steps = model->states > MAX_ITERATED_STATES ? 1 : MAX_STATIONARY_STEPS;
    for (size_t step = 0; step < max_steps && gain > 1e-13 * fabs(objective); step++) {
        memcpy(previous, parameters, count * sizeof *previous);
        memcpy(surrogate.arcs, statistics->arcs, statistics_count * sizeof *surrogate.arcs);
        kind->solve_stationary(model, &surrogate);
        kind->maximize(model, &surrogate, rules);
        for (size_t halvings = 0; halvings <= MAX_STEP_HALVINGS; halvings++) {
            gain = compute_stationary_objective(model, statistics, rules) - objective;
            if (gain >= -1e-15 * fabs(objective))
                break;
            for (size_t i = 0; i < count; i++)
                parameters[i] =
                    halvings < MAX_STEP_HALVINGS ? (parameters[i] + previous[i]) / 2 : previous[i];
        }
        objective += gain;
    }
    free(previous);
}

void transitions_maximize(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    if (model->start_kind == START_STATIONARY && !transitions_start_varies(model)) {
        maximize_with_stationary_start(model, statistics, rules);
        return;
    }
    if (!rules->fix_start && model->start_kind != START_STATIONARY)
        maximize_start(model, statistics, *rules);
    if (model_has_transitions(model))
        model->transition_kind->maximize(model, statistics, rules);
}
