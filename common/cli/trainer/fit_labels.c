/* Training on labeled rows: all of them for hmm-count, or some for hmm-bw and gmm-em with -l. */
#include "cli/trainer/fit.h"

#include "cli/trainer/fit_summary.h"
#include "emission/gaussian.h"
#include "model/transitions.h"
#include "table/row_blocks.h"
#include "train/init/initial_model.h"
#include "train/init/mixture_search.h"
#include "train/partial_labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    Symbol *states; /* of each label */
    uint64_t unlabeled_count;
    bool has_missing_numbers; /* in a labeled row */
} LabelSummary;

/* Finds each label among the states of `start`, or numbers the labels if `start` is null. */
static LabelSummary summarize_labels(const Training *training, const Model *start)
{
    const size_t label_count = symbol_table_count(training->labels);
    if (label_count == 0 && !start)
        die("the label column is all missing; name another with -l");
    LabelSummary summary = {.states = allocate(label_count, sizeof(Symbol))};
    for (Symbol label = 0; (size_t)label < label_count; label++)
        summary.states[label] =
            start ? symbol_table_find(start->names, symbol_table_name(training->labels, label)) : label;
    const RowBlocks blocks = row_blocks_partition(training->store);
    StoreScratch scratch = {};
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++) {
            const Symbol label = rows.symbols[(row + 1) * rows.symbol_width - 1];
            summary.unlabeled_count += label == NO_SYMBOL;
            if (label != NO_SYMBOL && summary.states[label] == NO_SYMBOL)
                die_at(store_locate_row(training->store, (uint64_t)block * blocks.rows + row),
                       "the starting model has no state '%.*s'; add it, or correct the label",
                       VIEW_ARGS(symbol_table_name(training->labels, label)));
            for (size_t slot = 0; label != NO_SYMBOL && slot < rows.number_width; slot++)
                summary.has_missing_numbers |= isnan(rows.numbers[row * rows.number_width + slot]);
        }
    }
    store_scratch_free(&scratch);
    return summary;
}

/* Names the first states after the labels, and any others s1, s2, ... */
static void name_states(Model *model, const SymbolTable *labels)
{
    SymbolTable *names = symbol_table_new();
    for (Symbol label = 0; (size_t)label < symbol_table_count(labels); label++)
        symbol_table_add(names, symbol_table_name(labels, label));
    for (size_t number = 1; symbol_table_count(names) < model->states; number++) {
        char name[32];
        symbol_table_add(names, (StringView){name, (size_t)snprintf(name, sizeof name, "s%zu", number)});
    }
    model_rename(model, names);
}

static bool requests_transition_kind(const Options *options)
{
    return options->duration || options->time || options->transition_covariates;
}

/* One state per label, in order of first appearance, each initialized to the estimate from all rows. */
static Model *create_label_states(const Training *training)
{
    const TrainingConfig *config = &training->config;
    const size_t states = symbol_table_count(training->labels);
    Model *pooled = fit_pooled_model(config, training->store), *model = replicate_state(pooled, states);
    name_states(model, training->labels);
    add_transitions(model, config->topology, training->store);
    if (!requests_transition_kind(training->options))
        transitions_configure(model, config->transitions);
    model_free(pooled);
    return model;
}

/* Whether the maximum-likelihood estimate needs more than one EM step. */
static bool needs_iteration(const Model *model, bool has_missing_numbers)
{
    const Emission *gaussian = model_get_gaussian(model);
    for (size_t pdf_id = 0; gaussian && pdf_id < model->pdf_count; pdf_id++)
        if (gaussian_count_components(gaussian, pdf_id) > 1)
            return true;
    return !model_has_exact_update(model) || (gaussian && has_missing_numbers && gaussian->has_matrices);
}

static void reject_failed_row(const Training *training, const LabeledRows *labeled)
{
    if (labeled->failed_row != NO_FAILURE)
        die_at(store_locate_row(training->store, labeled->failed_row),
               "the model does not allow this row: its label, transition or observation has probability 0; "
               "correct the row, the model or --topology");
}

/* Sets fit->loglik to that of the observations without their labels. */
static void score_observations(Fit *fit, const RowStore *store)
{
    EStepWorkspace *workspace = e_step_workspace_new(store);
    fit->loglik = run_e_step(workspace, fit->model, nullptr);
    e_step_workspace_free(workspace);
}

/* Counts do not determine transitions that are not constant, so those take EM steps with the labels held. */
static void fit_transition_kind(const Training *training, Fit *fit, const Symbol *label_states)
{
    UpdateRules rules = training->config.rules;
    rules.fix_emissions = true;
    transitions_configure(fit->model, training->config.transitions);
    const StopCriteria criteria = get_em_stop_criteria(training, fit->model);
    Fit trained = {.model = fit->model};
    train_partially_labeled(&trained, (PartialLabels){training->store, label_states, 1}, &rules, &criteria);
    fit->model = trained.model;
    fit->iterations = trained.iterations;
    fit->converged &= trained.converged;
    free(trained.occupancy);
}

Model *fit_by_labels(Training *training)
{
    TrainingConfig counting = training->config;
    const TrainingConfig *config = &counting;
    const bool has_starting_model = training->start != nullptr;
    const LabelSummary summary = summarize_labels(training, training->start);
    if (summary.unlabeled_count)
        warning("%" PRIu64
                " row%s no label, and only the others are counted; hmm-bw -l and gmm-em -l use all "
                "rows; if NA is a label, give --na ''",
                summary.unlabeled_count, summary.unlabeled_count == 1 ? " has" : "s have");
    Fit fit = {.model = has_starting_model ? training_take_start(training) : create_label_states(training),
               .iterations = 1,
               .converged = true};
    LabeledRows labeled = {training->store, label_from_column, summary.states, has_starting_model,
                           NO_FAILURE};
    counting.rules.fix_transitions |= fit.model->transitions.values != nullptr;

    if (!has_starting_model)
        estimate_from_labels(&fit, &labeled, &config->rules, config->covariance);
    else if (!needs_iteration(fit.model, summary.has_missing_numbers))
        count_once(&fit, &labeled, &config->rules);
    reject_failed_row(training, &labeled);
    if (!has_starting_model && config->mixtures > 1 && config->skips_search)
        split_components(fit.model, config->mixtures, nullptr);
    else if (!has_starting_model && config->mixtures > 1)
        search_components(&fit, &labeled, config, 1);
    if (needs_iteration(fit.model, summary.has_missing_numbers)) {
        const StopCriteria criteria = get_em_stop_criteria(training, fit.model);
        labeled.scores = true;
        em_run(&fit, e_step_from_labels(&labeled), &config->rules, &criteria);
        reject_failed_row(training, &labeled);
        report_divergence(&fit, e_step_from_labels(&labeled), &config->rules);
    }
    if (fit.model->transitions.values || requests_transition_kind(training->options))
        fit_transition_kind(training, &fit, summary.states);
    free(summary.states);
    score_observations(&fit, training->store);
    record_fit_summary(&fit, training);
    free(fit.occupancy);
    return fit.model;
}

static LabelSchedule get_label_schedule(const Training *training, LabelSummary summary, size_t states)
{
    const Options *options = training->options;
    const size_t label_count = symbol_table_count(training->labels);
    const bool is_constant =
        training->start ? !training->start->transitions.values : !requests_transition_kind(options);
    if (!is_constant && options->unlabeled_weight < 1)
        die_usage("--unlabeled-weight cannot be combined with --duration, --time or --transition-covariates");
    if (!isnan(options->unlabeled_weight))
        return (LabelSchedule){options->unlabeled_weight, 0};
    /* Only unlabeled rows show a state that has no label, so they keep their full weight. */
    if (is_plain_em(options) || states != label_count || !is_constant)
        return (LabelSchedule){1, 0};
    const LabelSchedule schedule = select_label_schedule(&training->config, training->store, summary.states,
                                                         label_count, training->start);
    if (schedule.iterations)
        notice("held-out labels are best predicted with a weight of %.3g for the %" PRIu64
               " unlabeled rows, after %zu EM step%s",
               schedule.unlabeled_weight, summary.unlabeled_count, schedule.iterations,
               schedule.iterations > 1 ? "s" : "");
    return schedule;
}

/* Fits `states` states, or trains training->start in place if there is one. */
static Fit fit_partially_labeled(const Training *training, size_t states)
{
    const TrainingConfig *config = &training->config;
    const size_t label_count = symbol_table_count(training->labels);
    if (!training->start && states < label_count)
        die_usage("column '%s' has %zu labels, which is more than %zu states; raise -k, or drop it",
                  training->options->table.labels, label_count, states);
    const LabelSummary summary = summarize_labels(training, training->start);
    const LabelSchedule schedule = get_label_schedule(training, summary, states);
    const PartialLabels labels = {training->store, summary.states, schedule.unlabeled_weight};
    Fit fit = {.model = training->start};
    if (!training->start) {
        fit = initialize_from_partial_labels(config, labels, label_count, states);
        name_states(fit.model, training->labels);
        transitions_configure(fit.model, config->transitions);
    }
    StopCriteria criteria = get_em_stop_criteria(training, fit.model);
    if (schedule.iterations && training->options->iterations == UNSET)
        criteria.iterations = schedule.iterations;
    train_partially_labeled(&fit, labels, &config->rules, &criteria);
    free(summary.states);
    score_observations(&fit, training->store);
    return fit;
}

Model *fit_by_partial_labels(Training *training)
{
    if (training->start)
        training->start = training_take_start(training);
    const Fit fit =
        training->start || training->options->states.low == UNSET
            ? fit_partially_labeled(training, training->start ? training->start->states
                                                              : symbol_table_count(training->labels))
            : select_state_count(training, fit_partially_labeled);
    record_fit_summary(&fit, training);
    free(fit.occupancy);
    return fit.model;
}
