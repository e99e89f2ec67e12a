/* The schedule of the search.  A large table is searched in stages, on subsamples that grow fourfold, up to
 * the first stage at which the rows clearly determine every state, or the budget is exhausted.  Each run
 * passes through all of those stages, and runs are compared at the last. */
#include "train/init/search.h"

#include "base/thread_pool.h"
#include "cluster/subsample.h"
#include "model/transitions.h"
#include "table/row_blocks.h"
#include "train/cost_model.h"
#include "train/init/first_fit.h"
#include "train/init/initial_model.h"
#include "train/init/mixture_search.h"
#include "train/init/split_merge.h"

/* The budget, in estimated nanoseconds, is BUDGET_STEPS steps on the whole store within these bounds, but
 * always at least MIN_BUDGET_STEPS steps.  Runs continue at least until MIN_COST, or until many agree. */
static constexpr double MIN_BUDGET = 1.5e8;
static constexpr double MAX_BUDGET = 4e9;
static constexpr double MIN_COST = 3e7;
static constexpr double MIN_PARALLEL_STEP_COST = 2e6; /* a cheaper step is parallel across runs instead */

enum {
    BUDGET_STEPS = 3000,
    MIN_BUDGET_STEPS = 40,
    STEPS_PER_STAGE = 100, /* the least that a further stage must be able to afford */
    MAX_STAGES = 8,
    MAX_STAGE_BYTES = 64 << 20,
    BATCH_SIZE = 2,
    MAX_RUNS = 100,
    MAX_GROUPED_STATES = 48
};

typedef struct {
    TrainingConfig config;
    const RowStore *store;
    RowStore *subsample; /* the same as `store` if the stage owns it, else null */
} Stage;

typedef struct {
    const RowStore *store;
    size_t states;
    ProblemSize size;
    size_t max_stage_rows;
    double budget, cost;
    Model *pooled;
    Stage stages[MAX_STAGES];
    size_t stage_count;

    /* The current batch of runs. */
    SearchRun runs[BATCH_SIZE];
    size_t first_run, batch_size, first_stage;
    double max_run_cost;
} Search;

static const Stage *get_last_stage(const Search *search)
{
    return search->stages + search->stage_count - 1;
}

static void add_stage(Search *search, const TrainingConfig *config, size_t rows)
{
    Stage *stage = search->stages + search->stage_count;
    const size_t window = search->size.arcs > 0 ? BLOCK_ROW_MULTIPLE : 1;
    const uint64_t seed = random_derive_seed(config->seed, RANDOM_SUBSAMPLE) + search->stage_count++;
    if (config->topology != TOPOLOGY_LEFT_RIGHT)
        stage->subsample = draw_subsample(
            search->store, (SubsampleRequest){rows, window, search->states * config->mixtures, seed});
    stage->store = stage->subsample ? stage->subsample : search->store;
    stage->config = *config;
    stage->config.rules.min_probability = MIN_PROBABILITY; /* keeps the arcs of the topology */
    /* An event that is absent from a subsample must remain within reach of EM on more rows. */
    if (stage->subsample)
        stage->config.rules.total_pseudocount = MAX(config->rules.total_pseudocount, 0.5);
}

static void enter_stage(SearchRun *run, const Stage *stage)
{
    run->config = &stage->config;
    run->store = stage->store;
    e_step_workspace_free(run->workspace);
    run->workspace = e_step_workspace_new(stage->store);
}

/* With mixtures, every other run fits a state for each Gaussian; convert_to_mixtures() groups them. */
static size_t get_run_state_count(const Search *search, size_t run_index)
{
    const Stage *stage = search->stages;
    const size_t limit = (size_t)MIN(MAX_GROUPED_STATES, store_row_count(stage->store) / 10);
    const bool is_grouped = run_index % 2 && stage->config.topology == TOPOLOGY_FULL;
    return is_grouped ? MAX(search->states, MIN(search->states * stage->config.mixtures, limit))
                      : search->states;
}

static void advance_run(void *context, size_t task, size_t)
{
    Search *search = context;
    SearchRun *run = search->runs + task;
    const size_t run_index = search->first_run + task;
    for (size_t stage = search->first_stage; stage < search->stage_count; stage++) {
        enter_stage(run, search->stages + stage);
        const Fit fit = stage > 0 ? run->fit
                                  : create_first_fit(run, search->pooled,
                                                     get_run_state_count(search, run_index), run_index);
        if (stage > 0)
            blend_symbol_frequencies(fit.model, search->pooled);
        run->fit = (Fit){};
        search_run_offer(run, fit);
        if (run->fit.model->states > 1 && store_row_count(run->store) <= 2 * search->max_stage_rows)
            improve_by_split_merge(run, 2, search->max_run_cost);
    }
    if (run->config->mixtures > 1)
        convert_to_mixtures(run, search->states);
    /* Runs on the whole store compete under the requested kinds of transition and start. */
    if (!get_last_stage(search)->subsample && run->config->topology != TOPOLOGY_NONE)
        search_run_configure_transitions(run);
}

static double get_stage_step_cost(const Search *search, double row_factor)
{
    const double rows = row_factor * (double)store_row_count(get_last_stage(search)->store);
    return estimate_step_cost(search->size, MIN(rows, (double)store_row_count(search->store)));
}

/* Takes the runs of the batch from `first_stage` through the last stage, and returns their total cost. */
static double advance_batch(Search *search, size_t first_stage)
{
    search->first_stage = first_stage;
    if (get_stage_step_cost(search, 1) < MIN_PARALLEL_STEP_COST)
        pool_run(search->batch_size, advance_run, nullptr, search);
    else
        for (size_t task = 0; task < search->batch_size; task++)
            advance_run(search, task, 0);
    double cost = 0;
    for (size_t task = 0; task < search->batch_size; task++)
        cost += search->runs[task].cost;
    return cost;
}

static bool needs_larger_stage(const Search *search, double cost)
{
    const Stage *stage = get_last_stage(search);
    const SearchRun *first = search->runs, *last = first + search->batch_size - 1;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a batch is never empty. */
    const bool do_agree = fabs(first->score - last->score) <= get_score_tolerance(first);
    const bool is_resolved =
        (first->is_certain && do_agree) || (last->score > first->score ? last : first)->is_supported;
    return search->first_run == 0 && !is_resolved && stage->subsample && stage->config.mixtures == 1 &&
           search->stage_count < MAX_STAGES && 4 * store_row_count(stage->store) <= search->max_stage_rows &&
           cost + BATCH_SIZE * STEPS_PER_STAGE * get_stage_step_cost(search, 4) < search->budget;
}

static void run_batch(Search *search, const TrainingConfig *config)
{
    const uint64_t seed = random_derive_seed(config->seed, RANDOM_SEARCH);
    search->batch_size = config->starts ? MIN(BATCH_SIZE, config->starts - search->first_run) : BATCH_SIZE;
    search->max_run_cost = (search->budget - (config->starts ? 0 : search->cost)) / BATCH_SIZE;
    for (size_t task = 0; task < search->batch_size; task++)
        search->runs[task] = (SearchRun){.random = random_new(seed, search->first_run + task)};
    double cost = advance_batch(search, 0);
    while (needs_larger_stage(search, cost)) {
        add_stage(search, config, 4 * (size_t)store_row_count(get_last_stage(search)->store));
        cost = advance_batch(search, search->stage_count - 1);
    }
    search->cost += cost;
    search->first_run += search->batch_size;
}

static bool is_search_finished(const Search *search, const SearchRun *best, size_t agreeing_count,
                               double effort)
{
    const size_t run_count = search->first_run, requested_count = search->stages->config.starts;
    if (requested_count)
        return run_count == requested_count;
    /* The less the runs have cost, the more of them must agree. */
    const bool is_cheap = search->cost < search->budget / (best->is_certain ? 16 : 4);
    const size_t required_count = search->cost < effort * MIN_COST ? 8 : is_cheap ? 5 : 2;
    const double batch_cost = search->cost / (double)run_count * BATCH_SIZE;
    return agreeing_count >= required_count || run_count >= MAX_RUNS ||
           search->cost + batch_cost / 2 > search->budget;
}

static SearchResult run_until_agreement(Search *search, const TrainingConfig *config, double effort)
{
    SearchRun best = {};
    size_t agreeing_count = 0;
    do {
        run_batch(search, config);
        for (SearchRun *run = search->runs; run < search->runs + search->batch_size; run++) {
            const double gain = best.fit.model ? run->score - best.score : INFINITY,
                         tolerance = get_score_tolerance(run);
            agreeing_count = gain > tolerance ? 1 : agreeing_count + (gain >= -tolerance);
            e_step_workspace_free(run->workspace);
            fit_free(gain > 0 ? &best.fit : &run->fit);
            best = gain > 0 ? *run : best;
        }
    } while (!is_search_finished(search, &best, agreeing_count, effort));
    free(best.fit.occupancy);
    return (SearchResult){best.fit.model, best.iterations, search->first_run, agreeing_count};
}

SearchResult search_optimum(const TrainingConfig *config, const RowStore *store, size_t states, double effort)
{
    const RowBlocks blocks = row_blocks_partition(store);
    Search search = {store, states, .size = get_configured_size(config, states)};
    const double step_cost = estimate_step_cost(search.size, (double)store_row_count(store));
    search.budget = MAX(effort * MIN(MAX(BUDGET_STEPS * step_cost, MIN_BUDGET), MAX_BUDGET),
                        MIN_BUDGET_STEPS * step_cost);
    const size_t min_rows = get_min_search_rows(search.size);
    search.max_stage_rows =
        MAX(min_rows, MAX_STAGE_BYTES / (100 + 24 * (blocks.number_width + blocks.symbol_width)));
    add_stage(&search, config, min_rows);
    search.pooled = fit_pooled_model(config, store);
    SearchResult result = {};
    if (config->skips_search || states * config->mixtures == 1) {
        SearchRun run = {.random = random_new(random_derive_seed(config->seed, RANDOM_SEARCH), 0)};
        enter_stage(&run, search.stages);
        const Fit fit = create_first_fit(&run, search.pooled, states, 0);
        e_step_workspace_free(run.workspace);
        free(fit.occupancy);
        result.model = fit.model;
        if (config->mixtures > 1)
            split_components(result.model, config->mixtures, nullptr);
    } else {
        result = run_until_agreement(&search, config, effort);
    }
    if (result.run_count == 0 || get_last_stage(&search)->subsample) {
        if (get_last_stage(&search)->subsample)
            blend_symbol_frequencies(result.model, search.pooled);
        transitions_configure(result.model, config->transitions);
    }
    for (size_t stage = 0; stage < search.stage_count; stage++)
        store_free(search.stages[stage].subsample);
    model_free(search.pooled);
    return result;
}
