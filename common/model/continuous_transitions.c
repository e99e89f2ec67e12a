/* The arcs are the pairs of states that any interval can connect.  Model.transitions.values holds each arc's
 * intensity, which is 0 unless the arc is a direct jump.  The kind's statistics are, for each arc, the
 * expected number of jumps or, for the arc from a state to itself, the expected time in that state.  The
 * M-step is their ratio.  The representative matrix is the step over one unit of time. */
#include "model/continuous_transitions.h"

#include "model/stationary.h"
#include "model/transition_kernels.h"

/* The Poisson series has this many terms after the longest path between two states; 1 / 19! is below
 * rounding. */
enum { EXTRA_TERMS = 19 };

static size_t get_time_index(const Model *model)
{
    return model->design->details[design_find_time(model->design)].storage_index;
}

static double get_exit_rate(const Model *model, State state)
{
    double rate = 0;
    for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
        rate += model->transitions.values[arc];
    return rate;
}

/* product = R × matrix, or Rᵀ × matrix restricted to the arcs. */
static void multiply_uniformized(const UniformizedChain *chain, const double *matrix, bool is_transposed,
                                 double *product)
{
    const Arcs *const arcs = chain->arcs;
    const double *const step = chain->powers + arcs->count;
    for (size_t from = 0; from < chain->state_count; from++)
        for (size_t left = arcs->first[from]; left < arcs->first[from + 1]; left++)
            for (size_t right = arcs->first[arcs->to[left]];
                 step[left] > 0 && right < arcs->first[arcs->to[left] + 1]; right++) {
                const size_t arc = chain->arc_indexes[from * chain->state_count + arcs->to[right]];
                product[is_transposed ? right : arc] += step[left] * matrix[is_transposed ? arc : right];
            }
}

/* `prepared` holds the rate, the powers and the arc indexes. */
static UniformizedChain get_chain(const Model *model)
{
    const double *const prepared = model->transitions.prepared.bytes;
    const size_t term_count = model->states + EXTRA_TERMS;
    return (UniformizedChain){&model->arcs,
                              model->states,
                              term_count,
                              prepared[0],
                              (const uint32_t *)(prepared + 1 + term_count * model->arcs.count),
                              prepared + 1};
}

static void fill_rows(const Model *model, const StepTile *tile)
{
    const UniformizedChain chain = get_chain(model);
    SIMD_PICK(transition_kernels)->fill_exponentials(&chain, tile);
}

static void prepare(Model *model)
{
    const Arcs *const arcs = &model->arcs;
    const size_t power_count = (model->states + EXTRA_TERMS) * arcs->count,
                 size = 1 + power_count + model->states * model->states;
    double *const rate =
        memset(scratch_reserve(&model->transitions.prepared, size, sizeof(double)), 0, size * sizeof(double));
    double *const powers = rate + 1;
    uint32_t *const arc_indexes = (uint32_t *)(powers + power_count);
    *rate = MIN_STEP_PROBABILITY;
    for (State state = 0; state < model->states; state++)
        *rate = MAX(*rate, get_exit_rate(model, state));
    for (State from = 0; from < model->states; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++) {
            arc_indexes[from * model->states + arcs->to[arc]] = (uint32_t)arc;
            powers[arc] = arcs->to[arc] == from;
            powers[arcs->count + arc] = (arcs->to[arc] == from ? *rate - get_exit_rate(model, from)
                                                               : model->transitions.values[arc]) /
                                        *rate;
        }
    const UniformizedChain chain = get_chain(model);
    for (size_t n = 2; n < chain.term_count; n++)
        multiply_uniformized(&chain, powers + (n - 1) * arcs->count, false, powers + n * arcs->count);
    transitions_evaluate(model, (double[]){1}, arcs->probability);
}

static size_t count_statistics(const Model *model)
{
    return model->arcs.count;
}

static size_t count_inputs(const Model *)
{
    return 1;
}

/* A difference across the start of a sequence is never used, but must still be valid. */
static void get_inputs(const Model *model, Rows rows, double *intervals)
{
    const double *const times = rows.numbers + get_time_index(model);
    for (size_t row = 0; row < rows.count; row++) {
        const double interval =
            row > 0 ? times[row * rows.number_width] - times[(row - 1) * rows.number_width] : 0;
        intervals[row] = interval > 0 ? interval : 0;
    }
}

/* With G the derivative of Σ counts × log exp(Q d) by the entries of Q, the expected jumps are Q × G entry by
 * entry, and the expected times are the diagonal of G.  Horner's scheme, in reverse mode, takes G from the
 * derivatives by the powers of R. */
static void accumulate(const Model *model, const StepTile *tile, double *statistics)
{
    const UniformizedChain chain = get_chain(model);
    const Arcs *const arcs = &model->arcs;
    double *const derivatives = allocate(chain.term_count * arcs->count, sizeof *derivatives);
    SIMD_PICK(transition_kernels)->differentiate_exponentials(&chain, tile, derivatives);
    for (size_t n = chain.term_count - 1; n > 0; n--) {
        const double *const by_power = derivatives + n * arcs->count, *const lower_power =
                                                                          chain.powers +
                                                                          (n - 1) * arcs->count;
        for (State from = 0; from < model->states; from++)
            for (size_t left = arcs->first[from]; left < arcs->first[from + 1]; left++) {
                const double factor = arcs->to[left] == from ? 1 : model->transitions.values[left];
                double sum = 0;
                for (size_t right = arcs->first[arcs->to[left]];
                     factor > 0 && right < arcs->first[arcs->to[left] + 1]; right++)
                    sum += by_power[chain.arc_indexes[from * model->states + arcs->to[right]]] *
                           lower_power[right];
                statistics[left] += factor / chain.rate * sum;
            }
        multiply_uniformized(&chain, by_power, true, derivatives + (n - 1) * arcs->count);
    }
    free(derivatives);
}

static double get_time_in_state(const Model *model, const Statistics *statistics, State state)
{
    return statistics->arcs[model->arcs.count + arcs_find(&model->arcs, state, state)];
}

/* The expected jumps along an arc out of `state`, with the pseudocounts. */
static double get_jump_count(const Model *model, const Statistics *statistics, const UpdateRules *rules,
                             State state, size_t arc)
{
    return statistics->arcs[model->arcs.count + arc] +
           get_arc_pseudocount(&model->arcs, state, model->transitions.values, rules);
}

static void maximize(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    for (State state = 0; state < model->states; state++) {
        const double time = get_time_in_state(model, statistics, state);
        if (!(time > MIN_RATE) || !transitions_are_free(model, state, rules))
            continue;
        /* The floor never raises a rate, because a state with almost no time would get a huge one. */
        const double floor = MAX(rules->min_probability, MIN_RATE) / time;
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++) {
            double *const rate = &model->transitions.values[arc];
            if (*rate > 0)
                *rate = MAX(get_jump_count(model, statistics, rules, state, arc) / time, MIN(floor, *rate));
        }
    }
}

static double compute_objective(const Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    double objective = 0;
    for (State state = 0; state < model->states; state++) {
        objective -= get_time_in_state(model, statistics, state) * get_exit_rate(model, state);
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            if (model->transitions.values[arc] > 0)
                objective += get_jump_count(model, statistics, rules, state, arc) *
                             log(model->transitions.values[arc]);
    }
    return objective;
}

/* The time that is added to a state makes all its added jumps nonnegative. */
static void solve_stationary(Model *model, Statistics *surrogate)
{
    const Arcs *const arcs = &model->arcs;
    double *const potentials = allocate(model->states, sizeof *potentials);
    const double *const rates = model->transitions.values;
    solve_stationary_rates(arcs, model->states, rates, model->start, surrogate ? surrogate->start : nullptr,
                           potentials);
    for (State from = 0; surrogate && from < model->states; from++) {
        double lowest = potentials[from];
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            lowest = rates[arc] > 0 ? MIN(lowest, potentials[arcs->to[arc]]) : lowest;
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            surrogate->arcs[arcs->count + arc] += model->start[from] *
                                                  (arcs->to[arc] == from ? 1 : rates[arc]) *
                                                  (potentials[arcs->to[arc]] - lowest);
    }
    free(potentials);
}

static void list_parameters(Model *model, State state, const UpdateRules *, const Statistics *statistics,
                            ParameterList *list)
{
    for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++) {
        double *const rate = &model->transitions.values[arc];
        if (*rate == 0)
            continue;
        /* The information of a log rate is its jumps per row, taken to be a tenth of its share of the exits.
         */
        parameter_list_add_scalar(list, CONSTRAINT_POSITIVE, rate, 0.1 * *rate / get_exit_rate(model, state));
        if (list->mode == PARAMETERS_ASSIGN)
            *rate = MIN(MAX(*rate, MIN_STEP_PROBABILITY), 1 / MIN_RATE);
        if (statistics)
            parameter_list_describe(list,
                                    statistics->arcs[model->arcs.count + arc] / *rate -
                                        get_time_in_state(model, statistics, state),
                                    "intensity %s %s", symbol_table_name(model->names, (Symbol)state).bytes,
                                    symbol_table_name(model->names, (Symbol)model->arcs.to[arc]).bytes);
    }
}

static void format(const Model *model, Buffer *out)
{
    record_add_line(out, "time",
                    (StringView[]){view_of(model->design->columns[design_find_time(model->design)].name)}, 1,
                    nullptr, 0);
    for (State from = 0; from < model->states; from++)
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++) {
            const StringView names[] = {symbol_table_name(model->names, (Symbol)from),
                                        symbol_table_name(model->names, (Symbol)model->arcs.to[arc])};
            if (model->transitions.values[arc] > 0)
                record_add_line(out, "intensity", names, 2, model->transitions.values + arc, 1);
        }
}

static double get_mean_duration(const Model *model, State state)
{
    return 1 / get_exit_rate(model, state);
}

const TransitionKind continuous_transitions = {.option = "--time",
                                               .count_statistics = count_statistics,
                                               .prepare = prepare,
                                               .count_inputs = count_inputs,
                                               .get_inputs = get_inputs,
                                               .fill_rows = fill_rows,
                                               .accumulate = accumulate,
                                               .maximize = maximize,
                                               .compute_objective = compute_objective,
                                               .solve_stationary = solve_stationary,
                                               .list_parameters = list_parameters,
                                               .format = format,
                                               .get_mean_duration = get_mean_duration};

/* The arcs are the reflexive transitive closure of the jumps, by Warshall's algorithm. */
void continuous_transitions_set(Model *model, const Arc *jumps, size_t jump_count)
{
    const size_t size = model->states;
    if (size > MAX_CONTINUOUS_STATES)
        die("a model in continuous time has a limit of %d states, and this one has %zu",
            MAX_CONTINUOUS_STATES, size);
    Arc *const arcs = allocate(size * size, sizeof *arcs);
    for (size_t i = 0; i < size * size; i++)
        arcs[i] = (Arc){(State)(i / size), (State)(i % size), i / size == i % size, 0};
    for (size_t i = 0; i < jump_count; i++)
        arcs[jumps[i].from * size + jumps[i].to].probability = jumps[i].probability > 0;
    for (size_t via = 0; via < size; via++)
        for (size_t i = 0; i < size * size; i++)
            if (arcs[i / size * size + via].probability > 0 && arcs[via * size + i % size].probability > 0)
                arcs[i].probability = 1;
    model_set_arcs(model, arcs, size * size);
    free(arcs);
    transitions_set_kind(model, &continuous_transitions, model->arcs.count);
    model->transitions.arc_width = 1;
    for (size_t i = 0; i < jump_count; i++)
        if (jumps[i].probability > 0)
            model->transitions.values[arcs_find(&model->arcs, jumps[i].from, jumps[i].to)] =
                jumps[i].probability;
}

/* Each state keeps its probability of staying over the mean interval.  EM raises a tiny intensity only
 * slowly, so each jump starts with at least a hundredth of its state's exits. */
void continuous_transitions_initialize(Model *model, double interval)
{
    if (!(interval > 1e-100 && interval < 1e100))
        die("the mean interval between the times in column %s is %g, so no intensity can be estimated; check "
            "--time",
            model->design->columns[design_find_time(model->design)].name, interval);
    Arc *const jumps = allocate(model->arcs.count, sizeof *jumps);
    size_t count = 0;
    for (State from = 0; from < model->states; from++) {
        const double exit_probability = 1 / transitions_get_mean_duration(model, from);
        const double rate = -log1p(-MIN(MAX(exit_probability, 1e-6), 0.9)) / interval;
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++)
            if (model->arcs.to[arc] != from)
                jumps[count++] = (Arc){from, model->arcs.to[arc],
                                       rate * MAX(model->arcs.probability[arc] / exit_probability, 0.01), 0};
    }
    continuous_transitions_set(model, jumps, count);
    free(jumps);
}
