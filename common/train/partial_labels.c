/* Semi-supervised EM with a weight w for the unlabeled rows (Nigam et al. 2000).  The objective is w times
 * the log-likelihood of all rows and labels, plus 1 - w times that of the labeled rows alone.  If the model
 * is misspecified, EM moves the states away from their labels (Merialdo 1994).  A lower weight and early
 * stopping prevent that. */
#include "train/partial_labels.h"

#include "math/sort.h"
#include "table/row_blocks.h"
#include "train/count.h"
#include "train/init/initial_model.h"
#include "train/init/path_sampler.h"
#include "train/init/search.h"
#include "train/regularization.h"

enum { MIN_VALIDATED_LABELS = 30, MAX_HELD_OUT_RUN = 32, SUFFICIENT_ROWS_PER_COLUMN = 10 };

static constexpr double MIN_HELD_OUT_GAIN = 3; /* nats by which a schedule must beat full EM */
static const StopCriteria trial_criteria = {.iterations = 12, .tolerance = 1e-5};

typedef struct {
    PartialLabels labels;
    EStepWorkspace *workspace;
} WeightedEStep;

static double run_weighted_e_step(void *context, const Model *model, Statistics *statistics)
{
    const WeightedEStep *step = context;
    const double weight = step->labels.unlabeled_weight;
    Model masked = *model;
    masked.label_states = step->labels.label_states;
    const double loglik = run_e_step(step->workspace, &masked, statistics);
    if (weight == 1 || !isfinite(loglik))
        return loglik;
    LabeledRows labeled = {step->labels.store, label_from_column, step->labels.label_states, true,
                           NO_FAILURE};
    const double rows = statistics ? *statistics->rows : 0; /* stays unweighted, for BIC and the tolerance */
    Statistics *counts = statistics_new(model);
    const double labeled_loglik = e_step_from_labels(&labeled).run(&labeled, model, counts);
    for (size_t i = 0; statistics && i < statistics->size; i++)
        statistics->values[i] = weight * statistics->values[i] + (1 - weight) * counts->values[i];
    if (statistics)
        *statistics->rows = rows;
    statistics_free(counts);
    return weight * loglik + (1 - weight) * labeled_loglik;
}

void train_partially_labeled(Fit *fit, PartialLabels labels, const UpdateRules *rules,
                             const StopCriteria *criteria)
{
    WeightedEStep step = {labels, e_step_workspace_new(labels.store)};
    em_run(fit, (EStep){run_weighted_e_step, &step}, rules, criteria);
    if (!isfinite(fit->loglik))
        die_impossible(labels.store, e_step_failed_row(step.workspace), fit->model);
    e_step_workspace_free(step.workspace);
}

/* The state of each row's label, or NO_SYMBOL; free() the array.  *labeled_count receives the count. */
static Symbol *read_labels(const RowStore *store, const Symbol *label_states, size_t *labeled_count)
{
    const RowBlocks blocks = row_blocks_partition(store);
    Symbol *states = allocate((size_t)store_row_count(store), sizeof *states);
    StoreScratch scratch = {};
    for (size_t block = 0; block < blocks.count; block++)
        label_from_column(label_states, 0, row_blocks_read(&blocks, block, &scratch),
                          states + block * blocks.rows);
    store_scratch_free(&scratch);
    *labeled_count = 0;
    for (size_t row = 0; row < store_row_count(store); row++)
        *labeled_count += states[row] != NO_SYMBOL;
    return states;
}

/* Fills the missing `labels` from an unsupervised fit, whose states are matched greedily to the labels. */
static void impute_labels(const TrainingConfig *config, const RowStore *store, size_t states, Symbol *labels)
{
    Model *model = search_optimum(config, store, states, 1).model;
    Random random = random_new(random_derive_seed(config->seed, RANDOM_SEARCH), UINT32_MAX);
    Symbol *path = sample_state_labels(model, store, &random), *targets = allocate(states, sizeof *targets);
    const size_t count = (size_t)store_row_count(store);
    double *keys = allocate(states, states * sizeof *keys);
    for (size_t row = 0; row < count; row++)
        if (labels[row] != NO_SYMBOL)
            keys[(size_t)path[row] * states + (size_t)labels[row]]--;
    size_t *order = sort_indexes(keys, states * states, 1);
    bool *is_matched = allocate(2 * states, sizeof *is_matched); /* of the fit's states, then of the labels */
    for (size_t rank = 0; rank < states * states; rank++) {
        const size_t state = order[rank] / states, label = order[rank] % states;
        if (!is_matched[state] && !is_matched[states + label]) {
            is_matched[state] = is_matched[states + label] = true;
            targets[state] = (Symbol)label;
        }
    }
    for (size_t row = 0; row < count; row++)
        labels[row] = labels[row] == NO_SYMBOL ? targets[path[row]] : labels[row];
    free(is_matched);
    free(order);
    free(keys);
    free(targets);
    free(path);
    model_free(model);
}

static Fit count_initial_fit(const TrainingConfig *config, const RowStore *store, const Model *pooled,
                             size_t states, const Symbol *labels)
{
    LabeledRows labeled = {store, label_from_array, labels, false, NO_FAILURE};
    Fit fit = count_smoothed_fit(replicate_state(pooled, states), true, &labeled, config);
    blend_symbol_frequencies(fit.model, pooled);
    if (config->mixtures > 1)
        split_components(fit.model, config->mixtures, nullptr);
    return fit;
}

static double score_trial(Fit *fit, PartialLabels labels, const TrainingConfig *config)
{
    train_partially_labeled(fit, labels, &config->rules, &trial_criteria);
    regularize_emissions(fit->model, fit->occupancy, config);
    train_partially_labeled(fit, labels, &config->rules, &(StopCriteria){});
    return fit->loglik;
}

/* Counts from the labels suffice unless a state has no label or the labeled rows are few. */
Fit initialize_from_partial_labels(const TrainingConfig *config, PartialLabels labels, size_t label_count,
                                   size_t states)
{
    size_t labeled_count;
    Symbol *row_states = read_labels(labels.store, labels.label_states, &labeled_count);
    Model *pooled = fit_pooled_model(config, labels.store);
    Fit fit = count_initial_fit(config, labels.store, pooled, states, row_states);
    const bool has_few_labels = labeled_count < SUFFICIENT_ROWS_PER_COLUMN * states * config->column_count;
    if (states > label_count ||
        (has_few_labels && !config->skips_search && config->topology != TOPOLOGY_LEFT_RIGHT)) {
        impute_labels(config, labels.store, states, row_states);
        Fit imputed = count_initial_fit(config, labels.store, pooled, states, row_states);
        const bool is_better =
            config->skips_search || score_trial(&imputed, labels, config) > score_trial(&fit, labels, config);
        fit_free(is_better ? &fit : &imputed);
        fit = is_better ? imputed : fit;
    }
    model_free(pooled);
    free(row_states);
    return fit;
}

/* Adds label_count to each held-out label, or removes that offset again. */
typedef struct {
    size_t label_count, run_length, labeled_count;
    bool is_restoring;
} HoldOut;

static void mark_held_out(void *context, Rows rows, double *numbers, Symbol *symbols)
{
    HoldOut *hold_out = context;
    memcpy(numbers, rows.numbers, rows.count * rows.number_width * sizeof *numbers);
    memcpy(symbols, rows.symbols, rows.count * rows.symbol_width * sizeof *symbols);
    for (size_t row = 1; row <= rows.count; row++) {
        Symbol *label = symbols + row * rows.symbol_width - 1;
        if (*label != NO_SYMBOL && hold_out->labeled_count++ / hold_out->run_length % 3 == 2)
            *label += hold_out->is_restoring ? -(Symbol)hold_out->label_count : (Symbol)hold_out->label_count;
    }
}

/* The log probability of the held-out labels, given the rows and the visible labels. */
static double score_held_out(const Model *model, PartialLabels visible, const Symbol *all_states)
{
    EStepWorkspace *workspace = e_step_workspace_new(visible.store);
    Model masked = *model;
    masked.label_states = all_states;
    double score = run_e_step(workspace, &masked, nullptr);
    masked.label_states = visible.label_states;
    score -= run_e_step(workspace, &masked, nullptr);
    e_step_workspace_free(workspace);
    return score;
}

/* At `balanced_weight` the unlabeled rows total the labeled rows.  The longest trial at weight 1 represents
 * convergence. */
static LabelSchedule compare_schedules(const TrainingConfig *config, const Model *initial,
                                       PartialLabels visible, const Symbol *all_states,
                                       double balanced_weight)
{
    static const size_t iteration_counts[] = {1, 3, 12};
    const double weights[] = {1, balanced_weight, balanced_weight / 10};
    LabelSchedule best = {1, 0};
    double best_score = -INFINITY;
    for (size_t i = 0; i < LENGTH(weights); i++) {
        Fit fit = {.model = model_copy(initial)};
        visible.unlabeled_weight = weights[i];
        for (size_t j = 0; j < LENGTH(iteration_counts); j++) {
            const StopCriteria criteria = {.iterations =
                                               iteration_counts[j] - (j ? iteration_counts[j - 1] : 0)};
            train_partially_labeled(&fit, visible, &config->rules, &criteria);
            const bool is_full_em = i == 0 && j + 1 == LENGTH(iteration_counts);
            const double score =
                score_held_out(fit.model, visible, all_states) + is_full_em * MIN_HELD_OUT_GAIN;
            if (score > best_score) {
                best_score = score;
                best = (LabelSchedule){weights[i], is_full_em ? 0 : iteration_counts[j]};
            }
        }
        fit_free(&fit);
    }
    return best;
}

LabelSchedule select_label_schedule(const TrainingConfig *config, RowStore *store, const Symbol *label_states,
                                    size_t label_count, const Model *start)
{
    size_t labeled_count;
    free(read_labels(store, label_states, &labeled_count));
    const size_t unlabeled_count = (size_t)store_row_count(store) - labeled_count;
    if (labeled_count < MIN_VALIDATED_LABELS || unlabeled_count == 0)
        return (LabelSchedule){1, 0};
    const RowBlocks blocks = row_blocks_partition(store);
    const size_t run_length = MIN(labeled_count / MIN_VALIDATED_LABELS, MAX_HELD_OUT_RUN);
    store_convert(store, blocks.number_width, blocks.symbol_width, mark_held_out,
                  &(HoldOut){label_count, run_length, 0, false});
    Symbol *all_states = allocate(4 * label_count, sizeof *all_states),
           *visible_states = all_states + 2 * label_count;
    for (size_t label = 0; label < 2 * label_count; label++) {
        all_states[label] = label_states[label % label_count];
        visible_states[label] = label < label_count ? label_states[label] : NO_SYMBOL;
    }
    PartialLabels visible = {store, visible_states, 1};
    Fit initial = start ? (Fit){.model = model_copy(start)}
                        : initialize_from_partial_labels(config, visible, label_count, label_count);
    const LabelSchedule schedule =
        compare_schedules(config, initial.model, visible, all_states,
                          MIN(0.3, (double)labeled_count / (double)unlabeled_count));
    store_convert(store, blocks.number_width, blocks.symbol_width, mark_held_out,
                  &(HoldOut){label_count, run_length, 0, true});
    fit_free(&initial);
    free(all_states);
    return schedule;
}
