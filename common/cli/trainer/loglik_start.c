/* Builds the starting model for a table with loglik columns. */
#include "cli/trainer/loglik_start.h"

#include "train/init/initial_model.h"

static StringView get_state_name(const Emission *emission, size_t column)
{
    return view_of(emission->columns[column]->name + strlen(emission->details->group) + 1);
}

/* Each row gets the state of its largest log-likelihood. */
static void label_by_maximum(const void *context, uint64_t, Rows rows, Symbol *states)
{
    const Emission *const emission = context;
    for (size_t row = 0; row < rows.count; row++) {
        const double *const numbers = rows.numbers + row * rows.number_width;
        size_t best = 0;
        for (size_t d = 1; d < emission->width; d++)
            best =
                numbers[emission->storage_indexes[d]] > numbers[emission->storage_indexes[best]] ? d : best;
        states[row] = isnan(numbers[emission->storage_indexes[best]]) ? NO_SYMBOL : (Symbol)best;
    }
}

/* Points each pdf of every loglik emission at the column that has its state's name. */
static void assign_columns(Model *model)
{
    for (Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++)
        for (size_t d = 0; emission->family == &loglik_family && d < emission->width; d++) {
            const Symbol state = symbol_table_find(model->names, get_state_name(emission, d));
            if (state == NO_SYMBOL || emission->width != model->states)
                die("the columns %s_STATE name other states than the first loglik columns; give all the same "
                    "suffixes",
                    emission->details->group);
            *emission_get_block(emission, (size_t)state) = (double)d;
        }
}

Model *create_loglik_model(const Training *training)
{
    const TrainingConfig *config = &training->config;
    const size_t last = config->column_count - 1; /* loglik columns follow the other observations */
    if (config->columns[last].type != CELL_LOG)
        return nullptr;
    Model *const pooled = fit_pooled_model(config, training->store);
    const Emission *const emission = &pooled->emissions[pooled->bindings[last].emission];
    const Range states = training->options->states;
    if (states.low != UNSET && (states.low != (long)emission->width || states.high != states.low))
        die_usage("the table has %zu columns %s_STATE, one for each state; give -k %zu", emission->width,
                  emission->details->group, emission->width);
    Fit fit = {.model = replicate_state(pooled, emission->width)};
    SymbolTable *const names = symbol_table_new();
    for (size_t d = 0; d < emission->width; d++)
        if ((size_t)symbol_table_add(names, get_state_name(emission, d)) < d)
            die("several columns are named '%s'; rename one", emission->columns[d]->name);
    model_rename(fit.model, names);
    assign_columns(fit.model);
    UpdateRules rules = config->rules;
    rules.total_pseudocount = 1; /* so that the labels rule nothing out */
    estimate_from_labels(&fit,
                         &(LabeledRows){training->store, .label = label_by_maximum, .context = emission},
                         &rules, config->covariance);
    model_free(pooled);
    free(fit.occupancy);
    return fit.model;
}
