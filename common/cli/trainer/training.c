/* Reading and validation of a trainer's input, and writing of its model. */
#include "cli/trainer/training.h"

#include "cli/trainer/design_options.h"
#include "cli/trainer/emission_option.h"
#include "cli/trainer/loglik_start.h"
#include "cli/trainer/retraining.h"
#include "cli/trainer/row_weights.h"
#include "emission/design_measure.h"
#include "emission/gaussian.h"
#include "model/durations.h"
#include "model/file.h"
#include "table/interleaving.h"
#include "table/row_blocks.h"
#include "train/init/initial_model.h"
#include "train/outlier.h"

#include <inttypes.h>
#include <math.h>

static void check_starting_model(const Model *start, const Options *options)
{
    const Range states = options->states;
    if (!start && options->stats)
        die_usage("--stats needs the model that all shards share; give it with -m");
    if (!start && !options->table.labels && states.low == UNSET)
        die_usage("give the number of states with -k, or give a starting model with -m");
    if (!start)
        return;
    if (states.low != UNSET && (states.low != (long)start->states || states.high != states.low))
        die_usage("the starting model has %zu states; drop -k, or the model", start->states);
    if (options->restarts > 1 || options->folds != UNSET)
        die_usage("a starting model disables the search; drop --%s, or the model",
                  options->folds != UNSET ? "folds" : "restarts");
    if (options->stats && (options->mixtures != UNSET || options->topology))
        die_usage("--stats takes the model as it is; apply -M and --topology first, with -i 0");
    check_emission_option(options, start);
    check_design_options(options, start);
}

static Design *infer_design(Training *training, TableRequest *request, TrainerTraits traits)
{
    const Options *options = training->options;
    ColumnRules rules = {.numbers_only = traits.numbers_only && !options->table.emission};
    request->options = apply_emission_option(options, &rules);
    request->is_ordered |= options->order > 0;
    request_design_inputs(options, &rules);
    ChosenColumns chosen;
    training->table = table_infer_schema(training->input, request, rules, training->store, &chosen);
    renumber_symbols(training->store, chosen, &training->labels);
    request->labels = training->labels;
    /* An unlabeled row still supplies the lags of the rows after it. */
    clear_excluded_rows(training->store, chosen.columns, chosen.count, traits.labeled && options->order <= 0);
    Design *const design = create_design(options, chosen, request, training->store);
    free(chosen.input_requests);
    free(rules.inputs);
    return design;
}

static void check_order(const RowStore *store, size_t order)
{
    for (uint64_t sequence = 0; sequence < store_sequence_count(store); sequence++)
        if (store_sequence_start(store, sequence + 1) - store_sequence_start(store, sequence) > order)
            return;
    die("no sequence has more than the %zu rows that only supply lags; lower the order", order);
}

static void read_table(Training *training, TrainerTraits traits)
{
    const Options *options = training->options;
    const Model *start = training->start;
    TableRequest request =
        start ? model_make_table_request(start, &options->table) : (TableRequest){.options = &options->table};
    request.keep_lines = options->pass;
    request.takes_weights = true;
    request.is_ordered = traits.has_transitions || (start && start->design->order > 0);
    request.labels = training->labels;
    const Design *design;
    if (start) {
        design = start->design;
        if (options->start)
            ((Design *)design)->needs_first_transition_terms = strcmp(options->start, "stationary") == 0;
        if (!traits.labeled)
            accept_new_symbols(&request, start, options);
        training->table = table_open(training->input, &request);
        while (table_read(training->table, training->store))
            progress_report("reading", store_row_count(training->store), 0, NAN);
        add_new_symbols(training->start);
    } else {
        design = infer_design(training, &request, traits);
    }
    if (!options->stats && design->order > 0)
        check_order(training->store, design->order);
    if (!options->stats) /* all shards must use the same centers */
        design_measure_terms((Design *)design, training->store, start != nullptr);
    training->config.columns = design->columns;
    training->config.column_count = design->observation_count;
}

static void check_row_count(const RowStore *store, uint64_t min_rows, bool labeled)
{
    const uint64_t rows = count_observed_rows(store, labeled).rows;
    if (rows < min_rows)
        die("the table has %" PRIu64 " rows%s, and at least %" PRIu64
            " are required; check its source, or --min-rows",
            rows, rows < store_row_count(store) ? " with data" : "", min_rows);
}

static void check_sequences(const Training *training, TrainerTraits traits)
{
    const Options *options = training->options;
    const uint64_t rows = store_row_count(training->store);
    const bool has_one_state = training->start ? training->start->states == 1 : options->states.high == 1;
    if (has_one_state || training->config.rules.fix_transitions || rows == 1)
        return;
    const char *column = table_get_sequence_column(training->table);
    const char *alternative = traits.labeled ? "give --independent" : "use gmm-em";
    /* One shard of a valid table may contain only one-row sequences. */
    void (*const report)(const char *, ...) = options->stats ? warning : die;
    if (store_sequence_count(training->store) == rows && column)
        report(
            "column '%s' changes at every row, so each is a sequence and there are no transitions to learn; "
            "if it counts rows, rename it or name another with -s; "
            "if rows are independent, %s",
            column, alternative);
    else if (store_sequence_count(training->store) == rows)
        report("each row is a sequence, so there are no transitions to learn; %s, or %s",
               options->table.blank_lines ? "drop -b" : "join the rows in one table", alternative);
}

static void check_columns(const Training *training)
{
    const TrainingConfig *config = &training->config;
    const ColumnResolution *resolution = config->resolutions;
    bool has_gaussians = false;
    const Column *first_constant = nullptr;
    size_t constants = 0;
    for (const Column *column = config->columns; column < config->columns + config->column_count; column++) {
        const bool is_number = column->type != CELL_SYMBOL;
        const bool missing =
            is_number ? isnan(resolution->example) : symbol_table_count(column->symbols) == 0;
        if (missing && !training->start)
            die("column '%s' is all missing; exclude it with -f", column->name);
        if (missing && !training->options->stats)
            warning("column '%s' is all missing, so its parameters keep their starting values", column->name);
        else if (column_is_gaussian(column) && resolution->resolution == 0 && constants++ == 0)
            first_constant = column;
        has_gaussians |= column_is_gaussian(column);
        resolution += is_number;
    }
    constants *= !is_retraining(training->start, training->options); /* the states keep their variances */
    if (constants == 1 && !training->options->stats)
        warning("column '%s' is constant, so its variance is only the floor; exclude it with -f",
                first_constant->name);
    if (constants > 1 && !training->options->stats)
        warning("column '%s' and %zu more are constant, so their variance is only the floor; choose with -f",
                first_constant->name, constants - 1);
    if (config->mixtures > 1 && !has_gaussians)
        die_usage("-M counts Gaussians, and no column is Gaussian; drop it, or give -e gaussian");
}

static Topology get_topology_option(const Options *options, TrainerTraits traits)
{
    if (!traits.has_transitions)
        return TOPOLOGY_NONE;
    return options->topology && strcmp(options->topology, "left-right") == 0 ? TOPOLOGY_LEFT_RIGHT
                                                                             : TOPOLOGY_FULL;
}

static TransitionConfig get_transition_config(const Training *training)
{
    const Options *options = training->options;
    const UpdateRules *rules = &training->config.rules;
    const bool converts_start = training->start && !training->start->transitions.values &&
                                (options->duration || options->time || options->transition_covariates);
    if (converts_start && (options->stats || rules->fix_transitions || rules->fixed_states))
        die_usage("%s would change the transitions that %s; apply it first, with -i 0",
                  options->duration ? "--duration"
                  : options->time   ? "--time"
                                    : "--transition-covariates",
                  options->stats ? "all shards share" : "--fix freezes");
    return (TransitionConfig){get_start_option(options, training->start, rules),
                              options->duration ? find_duration_family(view_of(options->duration))
                                                : DURATION_NONE,
                              measure_mean_interval(training->config.columns->design, training->store)};
}

Training training_open(const Options *options, TrainerTraits traits)
{
    Training training = {.options = options,
                         .input = input_open(options->files),
                         .store = store_new(memory_get_limit() / 2),
                         .labels = options->table.labels ? symbol_table_new() : nullptr};
    Model *const loaded = model_load(options->model, training.input, false);
    const Model *start = training.start = loaded ? add_transition_inputs(options, loaded) : nullptr;
    /* Empty input would otherwise be reported as a missing -k.  With -k, lines that start with # may be rows.
     */
    if (!start && !traits.labeled && options->states.low == UNSET && input_is_exhausted(training.input))
        die_at((SourceLocation){input_location(training.input).file, 0}, "the input has no rows");
    check_starting_model(start, options);
    traits.has_transitions &= !options->stats || model_has_transitions(start);
    read_table(&training, traits);

    if (options->min_rows > 0)
        check_row_count(training.store, (uint64_t)options->min_rows, training.labels != nullptr);
    if (row_blocks_partition(training.store).is_weighted)
        validate_weights(training.store, traits.has_transitions,
                         !options->stats &&
                             (!is_plain_em(options) || options->states.low < options->states.high));
    TrainingConfig *config = &training.config;
    config->covariance = get_covariance_option(options, start);
    config->topology = get_topology_option(options, traits);
    config->mixtures = (size_t)MAX(options->mixtures, 1);
    config->starts = options->restarts == UNSET ? 0 : (size_t)MAX(options->restarts, 1);
    config->skips_search = is_plain_em(options) && config->starts <= 1;
    config->seed = options->seed == UNSET ? DEFAULT_SEED : (uint64_t)options->seed;
    config->resolutions = measure_resolutions(training.store);
    config->rules =
        update_rules_new(options, start, config->resolutions,
                         row_blocks_partition(training.store).number_width, training.labels ? 1 : 0);
    config->transitions = get_transition_config(&training);
    if (traits.has_transitions)
        check_sequences(&training, traits);
    check_columns(&training);
    if (!start)
        training.start = create_loglik_model(&training);
    if (!training.start && !traits.labeled && !is_plain_em(options))
        report_outlier(training.store, config);
    return training;
}

static bool has_topology(const Model *model, Topology topology)
{
    if (topology == TOPOLOGY_FULL)
        return model->arcs.count == model->states * model->states;
    for (size_t state = 0; state < model->states; state++)
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            if (model->arcs.to[arc] < state)
                return false;
    return true;
}

static void apply_topology(const Training *training, Model *model)
{
    const Topology topology = training->config.topology;
    const UpdateRules *rules = &training->config.rules;
    if (!model_has_transitions(model)) {
        if (rules->fix_start && topology == TOPOLOGY_LEFT_RIGHT && model->start[0] < 1)
            die_usage("--fix freezes the start, which --topology left-right would change; drop one of them");
        add_transitions(model, topology, training->store);
    } else if (topology == TOPOLOGY_NONE) {
        if (rules->fix_start || rules->fix_transitions)
            die_usage("--fix freezes the start or transitions, which a mixture would drop; leave them out of "
                      "--fix, or train with transitions");
        notice("the starting model's transitions are dropped, and its states start with even weights");
        model_set_topology(model, TOPOLOGY_NONE);
        for (size_t state = 0; state < model->states; state++)
            model->start[state] = 1 / (double)model->states;
    } else if (training->options->topology && !has_topology(model, topology)) {
        die_usage("the starting model's transitions are not %s; drop --topology, or its 'trans' records",
                  training->options->topology);
    }
}

Model *training_take_start(Training *training)
{
    Model *model = training->start;
    const TrainingConfig *config = &training->config;
    training->start = nullptr;
    apply_topology(training, model);
    transitions_configure(model, config->transitions);
    if (model_get_gaussian(model))
        check_frozen_covariance(&config->rules, model->states, model_get_gaussian(model), config->covariance);
    set_model_covariance(model, config->covariance);
    if (training->options->mixtures == UNSET || !model_get_gaussian(model))
        return model;
    for (size_t emitter = 0; emitter < model->pdf_count; emitter++) {
        const size_t components = gaussian_count_components(model_get_gaussian(model), emitter);
        if (components > config->mixtures)
            die_usage("the starting model has more than %zu Gaussians in a state; raise -M, or drop it",
                      config->mixtures);
        if (components < config->mixtures && config->rules.fix_emissions)
            die_usage("--fix freezes the Gaussians that -M would split; drop one of them");
    }
    split_components(model, config->mixtures, config->rules.fixed_states);
    return model;
}

int training_finish(Training *training, Model *model)
{
    if (model) {
        const char *sequence = table_get_sequence_column(training->table);
        model->sequence = sequence ? sequence : model->sequence;
        model_write(model);
        model_free(model);
    }
    if (training->options->pass)
        table_write_passthrough(training->table, training->store);
    update_rules_free(&training->config.rules);
    free((void *)training->config.resolutions);
    if (training->labels)
        symbol_table_free(training->labels);
    store_free(training->store);
    table_close(training->table);
    input_close(training->input);
    return program_finish();
}
