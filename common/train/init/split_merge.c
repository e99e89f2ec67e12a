/* Split-and-merge EM (after Ueda et al. 2000), with several splits in each round. */
#include "train/init/split_merge.h"

#include "base/thread_pool.h"
#include "math/sort.h"
#include "train/cost_model.h"
#include "train/init/merge_proposal.h"
#include "train/init/split_proposal.h"
#include "train/regularization.h"

/* Local models underestimate gains and overestimate losses, because the rest of the path is fixed.  A split
 * is tried against a merge if its gain exceeds this fraction of the loss. */
static constexpr double MIN_GAIN_RATIO = 0.15;

static constexpr double MIN_SUPPORT = 300; /* nats, besides 4 for each emission parameter of a state */

/* The work of the proposals, in EM steps of a two-state model on all rows. */
enum { SPLIT_STEPS = 40, MERGE_STEPS = 10 };

typedef struct {
    LabeledPath path;
    uint64_t seed;
    double *gains;   /* of each state */
    bool *in_second; /* of each row */
} Splits;

static LabeledPath sample_path(SearchRun *run, const Fit *fit, double local_steps)
{
    const double rows = (double)store_row_count(run->store);
    run->cost += local_steps * estimate_local_step_cost(get_problem_size(run->config, fit->model), rows);
    Model *model = model_copy(fit->model);
    regularize_emissions(model, fit->occupancy, run->config);
    const LabeledPath path = labeled_path_sample(model, run->store, run->config, &run->random);
    model_free(model);
    return path;
}

static void propose_state_split(void *context, size_t state, size_t)
{
    const Splits *splits = context;
    Random random = random_new(splits->seed, state);
    splits->gains[state] = propose_split(&splits->path, (State)state, &random, splits->in_second);
}

static Splits propose_splits(SearchRun *run, const Fit *fit)
{
    Splits splits = {.path = sample_path(run, fit, SPLIT_STEPS)};
    splits.seed = random_below(&run->random, UINT64_MAX);
    splits.gains = allocate(fit->model->states, sizeof(double));
    splits.in_second = allocate(splits.path.rows.count, sizeof(bool));
    pool_run(fit->model->states, propose_state_split, nullptr, &splits);
    return splits;
}

static void splits_free(Splits *splits)
{
    labeled_path_free(&splits->path);
    free(splits->gains);
    free(splits->in_second);
}

/* The states in descending order of their gains, each multiplied by a log-normal factor of this `noise`. */
static size_t *rank_splits(const Splits *splits, double noise, Random *random)
{
    const size_t states = splits->path.emissions->states;
    double *keys = allocate(states, sizeof *keys);
    for (size_t state = 0; state < states; state++)
        keys[state] = -splits->gains[state] * exp(noise * random_normal(random));
    size_t *order = sort_indexes(keys, states, 1);
    free(keys);
    return order;
}

/* Splits the first `count` states of `order`.  Each new state follows its source, as left-right requires. */
static Fit apply_splits(SearchRun *run, Splits *splits, const size_t *order, size_t count)
{
    const LabeledPath *path = &splits->path;
    const size_t states = path->emissions->states;
    bool *is_split = allocate(states, sizeof *is_split);
    for (size_t rank = 0; rank < count; rank++)
        is_split[order[rank]] = true;
    State *sources = allocate(states + count, sizeof *sources), target = 0;
    for (State state = 0; state < states; state++) {
        for (const size_t *row = path->sorted_rows + path->ends[state];
             row < path->sorted_rows + path->ends[state + 1]; row++)
            path->labels[*row] = (Symbol)target + (is_split[state] && splits->in_second[*row]);
        for (size_t copy = 0; copy <= is_split[state]; copy++)
            sources[target++] = state;
    }
    const Fit fit = estimate_initial_fit(run, path->emissions, sources, target, path->labels);
    free(sources);
    free(is_split);
    return fit;
}

void grow_by_splitting(SearchRun *run, Fit *fit, size_t states)
{
    while (fit->model->states < states) {
        search_run_train(run, fit, PRECISION_COARSE);
        Splits splits = propose_splits(run, fit);
        size_t *order = rank_splits(&splits, 0.3, &run->random);
        const size_t current = fit->model->states, max_count = MIN(current, states - current);
        size_t count = MIN(max_count, 1 + current / 3);
        while (count < max_count && splits.gains[order[count]] > splits.gains[order[0]] / 10)
            count++;
        fit_free(fit);
        *fit = apply_splits(run, &splits, order, count);
        free(order);
        splits_free(&splits);
    }
}

/* Merges at least one of the `excess` cheapest pairs.  The others wait for new estimates of their losses. */
static void merge_cheapest(SearchRun *run, Fit *fit, size_t excess)
{
    LabeledPath path = sample_path(run, fit, MERGE_STEPS);
    const size_t states = fit->model->states;
    size_t count, merged_count = 0;
    Merge *merges = propose_merges(&path, fit->model, &count);
    State *targets = allocate(2 * states, sizeof *targets), *sources = targets + states, kept_count = 0;
    enum { UNCHANGED, KEPT, REMOVED };
    unsigned char *roles = allocate(states, 1);
    for (const Merge *merge = merges;
         merge < merges + MIN(count, excess) && merged_count < (2 * excess + 2) / 3; merge++)
        if (roles[merge->kept] == UNCHANGED && roles[merge->removed] == UNCHANGED) {
            roles[merge->kept] = KEPT;
            roles[merge->removed] = REMOVED;
            targets[merge->removed] = merge->kept;
            merged_count++;
        }
    for (State state = 0; state < states; state++)
        if (roles[state] != REMOVED)
            sources[targets[state] = kept_count++] = state;
    for (State state = 0; state < states; state++)
        if (roles[state] == REMOVED)
            targets[state] = targets[targets[state]];
    for (size_t row = 0; row < path.rows.count; row++)
        path.labels[row] = (Symbol)targets[path.labels[row]];
    fit_free(fit);
    *fit = estimate_initial_fit(run, path.emissions, sources, kept_count, path.labels);
    free(roles);
    free(targets);
    free(merges);
    labeled_path_free(&path);
}

/* The number of splits whose gain may exceed the loss of a merge.  Also sets run->is_supported. */
static size_t count_promising_splits(SearchRun *run, const Splits *splits)
{
    size_t merge_count, count = 0, *order = rank_splits(splits, 0, &run->random);
    Merge *merges = propose_merges(&splits->path, run->fit.model, &merge_count);
    const size_t max_count = MIN(merge_count, run->fit.model->states);
    while (count < max_count && splits->gains[order[count]] > MIN_GAIN_RATIO * merges[count].loss)
        count++;
    const UpdateRules rules = {.fix_start = true, .fix_transitions = true};
    const size_t parameters = model_count_free_parameters(run->fit.model, &rules) / run->fit.model->states;
    run->is_supported = merges[0].loss > MIN_SUPPORT + 4 * (double)parameters;
    free(merges);
    free(order);
    return count;
}

void improve_by_split_merge(SearchRun *run, size_t max_failures, double max_cost)
{
    const size_t states = run->fit.model->states;
    run->is_certain = false;
    for (size_t failures = 0; failures < max_failures && run->cost < max_cost && isfinite(run->score);) {
        Splits splits = propose_splits(run, &run->fit);
        size_t count = count_promising_splits(run, &splits);
        run->is_certain = count == 0;
        if (run->is_certain) {
            splits_free(&splits);
            return;
        }
        count = MIN(count + 1, 2 + states / 3);
        count = failures ? 1 + (size_t)random_below(&run->random, count) : count;
        size_t *order = rank_splits(&splits, failures ? 0.7 : 0, &run->random);
        Fit fit = apply_splits(run, &splits, order, MIN(count, states));
        free(order);
        splits_free(&splits);
        for (Precision precision = PRECISION_MEDIUM; fit.model->states > states;
             precision = PRECISION_COARSE) {
            search_run_train(run, &fit, precision);
            merge_cheapest(run, &fit, fit.model->states - states);
        }
        failures = search_run_offer(run, fit) ? 0 : failures + 1;
    }
}
