/* Construction of initial models. */
#include "train/init/initial_model.h"

#include "emission/gaussian.h"
#include "train/regularization.h"

Model *fit_pooled_model(const TrainingConfig *config, const RowStore *store)
{
    Fit pooled = {.model = model_new(config->columns, config->column_count, 1, COVARIANCE_DIAG)};
    UpdateRules rules = config->rules;
    rules.min_probability = MIN_PROBABILITY;
    rules.initializes = true;
    count_once(&pooled, &(LabeledRows){.store = store}, &rules);
    free(pooled.occupancy);
    return pooled.model;
}

Model *replicate_state(const Model *pooled, size_t states)
{
    State *sources = allocate(states, sizeof *sources);
    Model *model = model_select_states(pooled, sources, states);
    free(sources);
    return model;
}

void set_model_covariance(Model *model, Covariance covariance)
{
    if (model_get_gaussian(model)) {
        gaussian_set_covariance(model_get_gaussian(model), covariance);
        model_prepare(model);
    }
}

void estimate_from_labels(Fit *fit, LabeledRows *labeled, const UpdateRules *rules, Covariance covariance)
{
    UpdateRules initial_rules = *rules;
    initial_rules.initializes = true;
    count_once(fit, labeled, &initial_rules);
    if (model_get_gaussian(fit->model) && covariance != COVARIANCE_DIAG &&
        labeled->failed_row == NO_FAILURE) {
        set_model_covariance(fit->model, covariance);
        count_once(fit, labeled, rules);
    }
}

Fit count_smoothed_fit(Model *model, bool is_pooled, LabeledRows *labeled, const TrainingConfig *config)
{
    Fit fit = {.model = model};
    for (size_t state = 0; state < model->states; state++)
        model->start[state] = 1 / (double)model->states;
    model_set_topology(model, config->topology);
    /* EM raises a probability slowly from near 0, so every event gets a pseudocount. */
    UpdateRules rules = config->rules;
    rules.total_pseudocount = 1;
    if (is_pooled)
        estimate_from_labels(&fit, labeled, &rules, config->covariance);
    else
        count_once(&fit, labeled, &rules);
    regularize_emissions(model, fit.occupancy, config);
    return fit;
}

void blend_symbol_frequencies(Model *model, const Model *pooled)
{
    for (size_t index = 0; index < model->emission_count; index++) {
        const Emission *emission = model->emissions + index;
        const size_t size = emission_get_block_size(emission, 0);
        for (size_t state = 0; emission->columns[0]->type == CELL_SYMBOL && state < model->states; state++) {
            double *probabilities = emission->parameters + state * size;
            const double weight = MAX(probabilities[size - 1], 1e-4);
            for (size_t i = 0; i < size; i++)
                probabilities[i] += weight * (pooled->emissions[index].parameters[i] - probabilities[i]);
        }
    }
    model_prepare(model);
}

void add_transitions(Model *model, Topology topology, const RowStore *store)
{
    model_set_topology(model, topology);
    if (topology != TOPOLOGY_LEFT_RIGHT)
        return;
    /* The expected durations divide an average sequence equally. */
    const double length = (double)store_row_count(store) / (double)store_sequence_count(store);
    const double exit_probability = MIN(0.5, (double)model->states / length);
    for (size_t state = 0; state + 1 < model->states; state++)
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            model->arcs.probability[arc] =
                model->arcs.to[arc] == state ? 1 - exit_probability : exit_probability;
}

void split_components(Model *model, size_t count, const bool *fixed)
{
    size_t *components = allocate(model->pdf_count, sizeof *components);
    for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++)
        components[pdf_id] = count;
    for (size_t state = 0; fixed && state < model->states; state++)
        if (fixed[state])
            components[model->pdf_ids[state]] = 0;
    gaussian_split(model_get_gaussian(model), components, 0.5);
    model_prepare(model);
    free(components);
}
