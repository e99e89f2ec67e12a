/* Stationary distributions by state elimination (Grassmann, Taksar and Heyman).  Elimination never subtracts,
 * so nearly absorbing states lose no precision. */
#include "model/stationary.h"

#include "emission/probability_vector.h"
#include "model/transitions.h"

enum {
    MAX_SMALL_STATES = 256,      /* of a chain that is not worth sparse elimination */
    MIN_ITERATED_STATES = 1024,  /* of a chain for which iteration may be faster than dense elimination */
    MAX_SPARSE_ARCS = 1 << 24,   /* over all the reduced chains */
    MAX_ITERATED_ARCS = 1 << 29, /* over all sweeps of an iteration */
};

/* Eliminates the states of a dense matrix of rates from the last to the second, in place, and ignores the
 * diagonal.  Each state's diagonal entry becomes its total rate to the states below it. */
static void solve_dense(double *matrix, size_t size, double *distribution)
{
    for (size_t last = size - 1; last > 0; last--) {
        double *restrict const pivot_row = matrix + last * size;
        pivot_row[last] = 0;
        for (size_t to = 0; to < last; to++)
            pivot_row[last] += pivot_row[to];
        pivot_row[last] = MAX(pivot_row[last], MIN_RATE * MIN_RATE);
        for (size_t from = 0; from < last; from++) {
            double *restrict const row = matrix + from * size;
            const double factor = row[last] /= pivot_row[last];
            for (size_t to = 0; factor > 0 && to < last; to++)
                row[to] += factor * pivot_row[to];
        }
    }
    distribution[0] = 1;
    for (size_t to = 1; to < size; to++) {
        distribution[to] = 0;
        for (size_t from = 0; from < to; from++)
            distribution[to] += distribution[from] * matrix[from * size + to];
        if (distribution[to] > 1)
            probabilities_normalize(distribution, to + 1); /* prevents overflow */
    }
}

static double *make_dense_matrix(const Arcs *arcs, size_t size, const double *rates)
{
    double *const matrix = allocate(size * size, sizeof *matrix);
    for (size_t from = 0; from < size; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            matrix[from * size + arcs->to[arc]] = rates[arc];
    return matrix;
}

/* The potentials solve Poisson's equation Q h = Σ weights - weights / π, with the same factorization. */
void solve_stationary_rates(const Arcs *arcs, size_t size, const double *rates, double *distribution,
                            const double *weights, double *potentials)
{
    double *const matrix = make_dense_matrix(arcs, size, rates), total_weight = 0;
    solve_dense(matrix, size, distribution);
    probabilities_normalize(distribution, size);
    for (size_t state = 0; weights && state < size; state++)
        total_weight += weights[state];
    for (size_t state = size; weights && state-- > 0;) {
        potentials[state] = weights[state] / MAX(distribution[state], MIN_RATE) - total_weight;
        for (size_t later = state + 1; later < size; later++)
            potentials[state] += matrix[state * size + later] * potentials[later];
    }
    for (size_t state = 0; weights && state < size; state++) {
        for (size_t earlier = 0; earlier < state; earlier++)
            potentials[state] += matrix[state * size + earlier] * potentials[earlier];
        potentials[state] = state > 0 ? potentials[state] / matrix[state * size + state] : 0;
    }
    free(matrix);
}

/* Probabilities sum to 1, so subtracting a constant from a state's potentials leaves the gradient unchanged.
 */
void solve_stationary_counts(const Arcs *arcs, size_t size, const double *probabilities, double *distribution,
                             const double *weights, double *counts)
{
    double *const potentials = allocate(size, sizeof *potentials);
    solve_stationary_rates(arcs, size, probabilities, distribution, weights, potentials);
    for (size_t from = 0; weights && from < size; from++) {
        double lowest = INFINITY;
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            lowest = probabilities[arc] > 0 ? MIN(lowest, potentials[arcs->to[arc]]) : lowest;
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            counts[arc] += distribution[from] * probabilities[arc] * (potentials[arcs->to[arc]] - lowest);
    }
    free(potentials);
}

/* The number of states that state 0 reaches along edges from sources[edge] to targets[edge]. */
static size_t count_reachable(const State *sources, const State *targets, size_t edge_count,
                              size_t state_count)
{
    size_t *const heads = allocate(state_count + edge_count, sizeof *heads), *const next =
                                                                                 heads + state_count;
    for (size_t edge = 0; edge < edge_count; edge++) {
        next[edge] = heads[sources[edge]];
        heads[sources[edge]] = edge + 1;
    }
    State *const queue = allocate(state_count, sizeof *queue);
    bool *const is_queued = allocate(state_count, sizeof *is_queued);
    size_t count = is_queued[0] = true;
    for (size_t i = 0; i < count; i++)
        for (size_t edge = heads[queue[i]]; edge > 0; edge = next[edge - 1])
            if (!is_queued[targets[edge - 1]])
                is_queued[queue[count++] = targets[edge - 1]] = true;
    free(heads);
    free(queue);
    free(is_queued);
    return count;
}

bool arcs_are_irreducible(const Arcs *arcs, size_t state_count)
{
    State *const sources = allocate(arcs->count, sizeof *sources);
    for (State from = 0; from < state_count; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            sources[arc] = from;
    const bool is_irreducible = count_reachable(sources, arcs->to, arcs->count, state_count) == state_count &&
                                count_reachable(arcs->to, sources, arcs->count, state_count) == state_count;
    free(sources);
    return is_irreducible;
}

/* A chain without self-arcs, built one state at a time.  A state's arcs are not sorted. */
typedef struct {
    Arcs arcs;
    size_t size, target_capacity, rate_capacity;
    size_t *latest_arcs; /* for each target, 1 + the index of the latest arc to it */
    double *exit_rates;  /* the sum of each state's arcs */
} SparseChain;

static SparseChain chain_new(size_t size)
{
    return (SparseChain){.arcs.first = allocate(size + 1, sizeof(size_t)),
                         .size = size,
                         .latest_arcs = allocate(size, sizeof(size_t)),
                         .exit_rates = allocate(size, sizeof(double))};
}

static void chain_free(SparseChain *chain)
{
    arcs_free(&chain->arcs);
    free(chain->latest_arcs);
    free(chain->exit_rates);
}

/* Calls must be in order of `from`, with at least one for each state. */
static void chain_add_rate(SparseChain *chain, size_t from, State to, double rate)
{
    Arcs *const arcs = &chain->arcs;
    if (to != from && chain->latest_arcs[to] <= arcs->first[from]) {
        chain->latest_arcs[to] = ++arcs->count;
        arcs->to = reserve(arcs->to, &chain->target_capacity, arcs->count, sizeof *arcs->to);
        arcs->probability = reserve(arcs->probability, &chain->rate_capacity, arcs->count, sizeof(double));
        arcs->to[arcs->count - 1] = to;
        arcs->probability[arcs->count - 1] = 0;
    }
    if (to != from) {
        arcs->probability[chain->latest_arcs[to] - 1] += rate;
        chain->exit_rates[from] += rate;
    }
    arcs->first[from + 1] = arcs->count;
}

static constexpr State ELIMINATED = UINT32_MAX;

/* Chooses nonadjacent states, other than state 0, whose elimination adds few arcs (Markowitz's criterion).
 * Sets `indexes` to ELIMINATED for those, and to the new index for the rest.  Returns how many remain. */
static size_t choose_eliminated_states(const SparseChain *chain, State *indexes)
{
    const Arcs *const arcs = &chain->arcs;
    double *const costs = allocate(chain->size, sizeof *costs), min_cost = INFINITY;
    bool *const is_adjacent = allocate(chain->size, sizeof *is_adjacent);
    for (size_t arc = 0; arc < arcs->count; arc++)
        costs[arcs->to[arc]]++;
    for (size_t state = 1; state < chain->size; state++) {
        costs[state] *= (double)(arcs->first[state + 1] - arcs->first[state]);
        min_cost = MIN(min_cost, costs[state]);
    }
    State remaining_count = 0;
    for (size_t state = 0; state < chain->size; state++) {
        bool is_chosen = state > 0 && !is_adjacent[state] && costs[state] <= 4 * min_cost + 16;
        for (size_t arc = arcs->first[state]; is_chosen && arc < arcs->first[state + 1]; arc++)
            is_chosen = arcs->to[arc] > state || indexes[arcs->to[arc]] != ELIMINATED;
        for (size_t arc = arcs->first[state]; is_chosen && arc < arcs->first[state + 1]; arc++)
            is_adjacent[arcs->to[arc]] = true;
        indexes[state] = is_chosen ? ELIMINATED : remaining_count++;
    }
    free(costs);
    free(is_adjacent);
    return remaining_count;
}

static SparseChain eliminate_states(const SparseChain *chain, const State *indexes, size_t remaining_count)
{
    const Arcs *const arcs = &chain->arcs;
    SparseChain reduced = chain_new(remaining_count);
    for (size_t from = 0; from < chain->size; from++)
        for (size_t arc = arcs->first[from]; indexes[from] != ELIMINATED && arc < arcs->first[from + 1];
             arc++) {
            const State via = arcs->to[arc];
            if (indexes[via] != ELIMINATED)
                chain_add_rate(&reduced, indexes[from], indexes[via], arcs->probability[arc]);
            for (size_t next = arcs->first[via]; indexes[via] == ELIMINATED && next < arcs->first[via + 1];
                 next++)
                chain_add_rate(&reduced, indexes[from], indexes[arcs->to[next]],
                               arcs->probability[next] / chain->exit_rates[via] * arcs->probability[arc]);
        }
    return reduced;
}

/* Damped Gauss-Seidel iteration from two initial vectors, until the two results agree.  NaN if they do not.
 */
static bool solve_iteratively(const SparseChain *chain, double *distribution)
{
    const Arcs *const arcs = &chain->arcs;
    double (*const inflows)[2] = allocate(chain->size, sizeof *inflows);
    for (size_t state = 0; state < chain->size; state++)
        inflows[state][1] = 1 / (double)chain->size;
    inflows[0][0] = 1;
    bool has_converged = false;
    for (size_t work = 0; !has_converged && work < MAX_ITERATED_ARCS; work += arcs->count) {
        has_converged = true;
        for (size_t from = 0; from < chain->size; from++) {
            const double flows[2] = {0.9 * inflows[from][0], 0.9 * inflows[from][1]};
            has_converged = has_converged && fabs(flows[0] - flows[1]) <= 1e-11 * flows[1] + MIN_RATE;
            distribution[from] = flows[1] / chain->exit_rates[from];
            for (size_t i = 0; i < 2; i++) {
                const double scale = flows[i] / chain->exit_rates[from];
                inflows[from][i] -= flows[i];
                for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
                    inflows[arcs->to[arc]][i] += scale * arcs->probability[arc];
            }
        }
    }
    for (size_t state = 0; !has_converged && state < chain->size; state++)
        distribution[state] = NAN;
    free(inflows);
    return has_converged;
}

/* The result is not normalized.  `arc_budget` limits the arcs of all the reduced chains together. */
static void solve_sparse(const SparseChain *chain, size_t arc_budget, double *distribution)
{
    const Arcs *const arcs = &chain->arcs;
    const bool is_dense = chain->size <= MAX_SMALL_STATES || arcs->count > chain->size * chain->size / 16;
    if (is_dense || arcs->count > arc_budget) {
        if (chain->size >= MIN_ITERATED_STATES &&
            (solve_iteratively(chain, distribution) || (!is_dense && chain->size > MAX_DENSE_STATES)))
            return;
        double *const matrix = make_dense_matrix(arcs, chain->size, arcs->probability);
        solve_dense(matrix, chain->size, distribution);
        free(matrix);
        return;
    }
    State *const indexes = allocate(chain->size, sizeof *indexes);
    SparseChain reduced = eliminate_states(chain, indexes, choose_eliminated_states(chain, indexes));
    solve_sparse(&reduced, arc_budget - arcs->count, distribution);
    for (size_t state = chain->size; state-- > 0;)
        distribution[state] = indexes[state] == ELIMINATED ? 0 : distribution[indexes[state]];
    for (size_t from = 0; from < chain->size; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            if (indexes[arcs->to[arc]] == ELIMINATED)
                distribution[arcs->to[arc]] +=
                    distribution[from] * arcs->probability[arc] / chain->exit_rates[arcs->to[arc]];
    chain_free(&reduced);
    free(indexes);
}

/* The chain gains a state 0, which leads to `start` and to which `stop` leads.  Every state also has an arc
 * of MIN_RATE to it, which weights each closed class by the probability of entering that class. */
double *compute_stationary_distribution(const Model *model)
{
    if (!model_has_transitions(model))
        return duplicate(model->start, model->states, sizeof(double));
    SparseChain chain = chain_new(model->states + 1);
    for (State state = 0; state < model->states; state++)
        if (model->start[state] > 0)
            chain_add_rate(&chain, 0, state + 1, model->start[state]);
    for (State state = 0; state < model->states; state++) {
        chain_add_rate(&chain, state + 1, 0, MIN_RATE + (model->stop ? model->stop[state] : 0));
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            chain_add_rate(&chain, state + 1, model->arcs.to[arc] + 1, model->arcs.probability[arc]);
    }
    double *const distribution = allocate(chain.size, sizeof *distribution);
    solve_sparse(&chain, MAX_SPARSE_ARCS, distribution);
    chain_free(&chain);
    memmove(distribution, distribution + 1, model->states * sizeof *distribution);
    probabilities_normalize(distribution, model->states);
    return distribution;
}

void model_make_independent(Model *model)
{
    double *const distribution = compute_stationary_distribution(model);
    if (isnan(distribution[0]))
        die("the stationary distribution of the model's %zu states did not converge; run hmm-posterior, or "
            "remove the 'trans' records and give the weights as 'start' records",
            model->states);
    bool is_recurrent = true;
    for (size_t state = 0; state < model->states; state++)
        is_recurrent = is_recurrent && distribution[state] > sqrt(MIN_RATE);
    is_recurrent = is_recurrent || arcs_are_irreducible(&model->arcs, model->states);
    if (!is_recurrent)
        notice(
            "the model has transient states, so all states get equal weights; to use the order of the rows, "
            "run hmm-posterior");
    for (size_t state = 0; state < model->states; state++)
        model->start[state] = is_recurrent ? distribution[state] : 1 / (double)model->states;
    free(distribution);
    model_set_topology(model, TOPOLOGY_NONE);
}
