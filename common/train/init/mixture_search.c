/* Gaussian mixtures within states: a nested search on each state's rows, and the grouping of states. */
#include "train/init/mixture_search.h"

#include "base/thread_pool.h"
#include "cluster/subsample.h"
#include "emission/gaussian.h"
#include "table/row_blocks.h"
#include "train/init/initial_model.h"
#include "train/init/path_sampler.h"
#include "train/init/search.h"

enum { MAX_COMPONENT_ROUNDS = 3 };

typedef struct {
    Emission *gaussian;
    TrainingConfig config; /* of a mixture over the Gaussian columns alone */
    size_t component_count;
    double effort;
    RowStore **stores; /* of each state */
} ComponentSearch;

/* Appends a sample of about `max_rows` of each state's rows to that state's store. */
static void partition_rows(const ComponentSearch *search, const Fit *fit, const LabeledRows *labeled,
                           double max_rows)
{
    const RowBlocks blocks = row_blocks_partition(labeled->store);
    const size_t width = search->gaussian->width;
    const double mean_weight = fit->rows / (double)store_row_count(labeled->store);
    Symbol *states = allocate(blocks.rows, sizeof *states);
    double *cells = allocate(width, sizeof *cells);
    StoreScratch scratch = {};
    Random random = random_new(random_derive_seed(search->config.seed, RANDOM_SUBSAMPLE), 0);
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        labeled->label(labeled->context, (uint64_t)block * blocks.rows, rows, states);
        for (size_t row = 0; row < rows.count; row++) {
            const double weight = rows_get_weight(rows, row) / mean_weight;
            if (states[row] == NO_SYMBOL || weight == 0 ||
                random_uniform(&random) * fit->occupancy[states[row]] > max_rows * mean_weight)
                continue;
            for (size_t column = 0; column < width; column++)
                cells[column] =
                    rows.numbers[row * rows.number_width + search->gaussian->storage_indexes[column]];
            store_append(search->stores[states[row]], (Rows){1, width, 0, cells, nullptr, &weight}, false);
        }
    }
    store_scratch_free(&scratch);
    free(cells);
    free(states);
}

/* A state with too few rows keeps the components from split_components(). */
static void search_state(void *context, size_t state, size_t)
{
    const ComponentSearch *search = context;
    if (store_row_count(search->stores[state]) >= 2 * search->component_count) {
        Model *mixture =
            search_optimum(&search->config, search->stores[state], search->component_count, search->effort)
                .model;
        for (size_t index = 0; index < search->component_count; index++) {
            const GaussianComponent from = gaussian_get_component(model_get_gaussian(mixture), index, 0);
            const GaussianComponent to = gaussian_get_component(search->gaussian, state, index);
            *to.weight = mixture->start[index];
            memcpy(to.mean, from.mean, search->gaussian->width * sizeof(double));
            memcpy(to.covariance, from.covariance,
                   gaussian_get_covariance_size(search->gaussian) * sizeof(double));
        }
        model_free(mixture);
    }
    store_free(search->stores[state]);
}

void search_components(Fit *fit, const LabeledRows *labeled, const TrainingConfig *config, double effort)
{
    Model *model = fit->model;
    split_components(model, config->mixtures, nullptr);
    Emission *gaussian = model_get_gaussian(model);
    const size_t width = gaussian->width;
    Column *columns = allocate(width, sizeof *columns);
    ColumnResolution *resolutions = allocate(width, sizeof *resolutions);
    double *floors = allocate(width, sizeof *floors);
    for (size_t column = 0; column < width; column++) {
        columns[column] = *gaussian->columns[column];
        resolutions[column] = config->resolutions[gaussian->storage_indexes[column]];
        floors[column] = config->rules.floors[gaussian->storage_indexes[column]];
    }
    ComponentSearch search = {gaussian,
                              {.columns = columns,
                               .column_count = width,
                               .covariance = config->covariance,
                               .mixtures = 1,
                               .rules = {.floors = floors},
                               .resolutions = resolutions,
                               .seed = config->seed},
                              config->mixtures,
                              effort / (double)model->states,
                              allocate(model->states, sizeof(RowStore *))};
    for (size_t state = 0; state < model->states; state++)
        search.stores[state] = store_new_in_memory();
    partition_rows(&search, fit, labeled,
                   1000 +
                       (double)config->mixtures * (100 + (gaussian->has_matrices ? 12 : 1) * (double)width));
    pool_run(model->states, search_state, nullptr, &search);
    model_prepare(model);
    free(search.stores);
    free(floors);
    free(resolutions);
    free(columns);
}

/* The entropy, in nats, that adding two counts removes. */
static double get_split_entropy(double a, double b)
{
    return a > 0 && b > 0 ? a * log1p(b / a) + b * log1p(a / b) : 0;
}

/* The mutual information between adjacent labels that is lost by grouping two states.  `counts` is
 * [states][states] transition counts. */
static double get_grouping_loss(const double *counts, size_t states, size_t a, size_t b)
{
    double loss = 0, a_total = 0, b_total = 0;
    for (size_t other = 0; other < states; other++) {
        a_total += counts[a * states + other];
        b_total += counts[b * states + other];
        loss -= get_split_entropy(counts[a * states + other], counts[b * states + other]) +
                get_split_entropy(counts[other * states + a], counts[other * states + b]);
    }
    return a_total > 0 && b_total > 0 ? loss + 2 * get_split_entropy(a_total, b_total) : INFINITY;
}

/* Relabels the rows with `group_count` groups of states, by Brown clustering of a fully connected fit. */
static void group_states(const Fit *fit, size_t group_count, Symbol *labels, size_t row_count)
{
    const size_t states = fit->model->states;
    double *counts = duplicate(fit->model->arcs.probability, states * states, sizeof *counts);
    size_t *groups = allocate(states, sizeof *groups);
    for (size_t i = 0; i < states * states; i++) {
        counts[i] *= fit->occupancy[i / states] + 1e-9;
        groups[i / states] = i / states;
    }
    for (size_t remaining = states; remaining > group_count; remaining--) {
        size_t kept = 0, removed = 0;
        double min_loss = INFINITY;
        for (size_t a = 0; a < states; a++)
            for (size_t b = a + 1; b < states; b++) {
                const double loss = get_grouping_loss(counts, states, a, b);
                if (loss < min_loss)
                    min_loss = loss, kept = a, removed = b;
            }
        for (size_t other = 0; other < states; other++) {
            counts[kept * states + other] += counts[removed * states + other];
            counts[removed * states + other] = 0;
        }
        for (size_t other = 0; other < states; other++) {
            counts[other * states + kept] += counts[other * states + removed];
            counts[other * states + removed] = 0;
            groups[other] = groups[other] == removed ? kept : groups[other];
        }
    }
    for (size_t state = 0, group = 0; state < states; state++)
        groups[state] = groups[state] == state ? group++ : groups[groups[state]];
    for (size_t row = 0; row < row_count; row++)
        labels[row] = (Symbol)groups[labels[row]];
    free(groups);
    free(counts);
}

void convert_to_mixtures(SearchRun *run, size_t states)
{
    Model *single = model_copy(run->fit.model);
    bool is_improved = true;
    for (size_t round = 0; is_improved && round < MAX_COMPONENT_ROUNDS; round++) {
        Symbol *labels = sample_state_labels(run->fit.model, run->store, &run->random);
        if (run->fit.model->states > states)
            group_states(&run->fit, states, labels, (size_t)store_row_count(run->store));
        Fit fit = estimate_initial_fit(run, single, nullptr, states, labels);
        TrainingConfig config = *run->config;
        config.seed = random_below(&run->random, UINT64_MAX);
        search_components(&fit, &(LabeledRows){run->store, label_from_array, labels, false, NO_FAILURE},
                          &config, 0.05);
        if (round == 0)
            fit_free(&run->fit);
        is_improved = search_run_offer(run, fit);
        free(labels);
    }
    run->is_certain = false;
    model_free(single);
}
