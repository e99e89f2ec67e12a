/* Wald intervals on a scale that respects each parameter's range, and bootstrap percentile intervals. */
#include "cli/trainer/interval_table.h"

#include "base/output.h"
#include "cli/trainer/row_weights.h"
#include "cli/trainer/settings.h"
#include "emission/design_measure.h"
#include "math/sort.h"
#include "math/special.h"
#include "model/file.h"
#include "table/row_blocks.h"

#include "train/init/initial_model.h"
#include "train/uncertainty/bootstrap.h"
#include "train/uncertainty/information.h"

typedef struct {
    double estimate, standard_error, lower, upper;
} IntervalRow;

/* The interval is symmetric in the logarithm of a positive value, and in the logit of a probability. */
static IntervalRow compute_wald_interval(double estimate, double error, Constraint constraint, double level)
{
    const double derivative = constraint == CONSTRAINT_POSITIVE        ? estimate
                              : constraint == CONSTRAINT_UNIT_INTERVAL ? estimate * (1 - estimate)
                                                                       : 1;
    const double centre = constraint_pack(constraint, estimate);
    double radius = -normal_quantile((1 - level) / 2) * error / derivative;
    radius = constraint == CONSTRAINT_ANGLE ? fmin(radius, M_PI) : radius;
    return (IntervalRow){estimate, error, constraint_unpack(constraint, centre - radius),
                         constraint_unpack(constraint, centre + radius)};
}

/* The value of rank probability × (count + 1), interpolated linearly. */
static double get_quantile(const double *sorted, size_t count, double probability)
{
    const double index = fmin(fmax(probability * (double)(count + 1) - 1, 0), (double)(count - 1));
    const size_t below = (size_t)index, above = MIN(below + 1, count - 1);
    return sorted[below] + (index - (double)below) * (sorted[above] - sorted[below]);
}

/* Sorts `replicates`. */
static IntervalRow compute_percentile_interval(double estimate, double *replicates, size_t count,
                                               double level)
{
    double mean = 0, scatter = 0;
    for (size_t i = 0; i < count; i++)
        mean += replicates[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        scatter += (replicates[i] - mean) * (replicates[i] - mean);
    sort_numbers(replicates, count);
    return (IntervalRow){estimate, sqrt(scatter / (double)(count - 1)),
                         get_quantile(replicates, count, (1 - level) / 2),
                         get_quantile(replicates, count, (1 + level) / 2)};
}

static void write_row(const char *keyword, StringView name, IntervalRow row)
{
    Buffer line = {};
    buffer_add(&line, view_of(keyword));
    buffer_add(&line, name);
    const double cells[] = {row.estimate, row.standard_error, row.lower, row.upper};
    for (size_t i = 0; i < LENGTH(cells); i++) {
        /* At least 6 digits, and enough to resolve a hundredth of the standard error. */
        const double digits = fmin(fmax(log10(fabs(cells[i]) / row.standard_error) + 4, 6), 17);
        buffer_printf(&line, isnan(cells[i]) ? "\tNA" : "\t%.*g", (int)digits, cells[i]);
    }
    buffer_add(&line, view_of("\n"));
    output_drain(&line);
    free(line.bytes);
}

/* The name of a variance without its keyword, and without the repeated column of a diagonal entry. */
static StringView get_variance_subject(const char *name, bool is_matrix_entry)
{
    const char *const subject = strchr(name, ' '), *const end = name + strlen(name);
    for (size_t length = 2; is_matrix_entry && 2 * length <= (size_t)(end - subject); length++)
        if (*(end - length) == ' ' && memcmp(end - length, end - 2 * length, length) == 0)
            return (StringView){subject, (size_t)(end - subject) - length};
    return view_of(subject);
}

typedef struct {
    Estimates estimates;
    double level;
    double *replicates; /* null without --bootstrap */
    size_t replicate_count;
} IntervalTable;

/* With `is_sd`, the row is for the square root of the parameter. */
static IntervalRow compute_row(const IntervalTable *table, size_t index, Constraint constraint, bool is_sd)
{
    double estimate = table->estimates.parameters.values[index],
           error = table->estimates.standard_errors[index];
    if (is_sd) {
        estimate = sqrt(estimate);
        error /= 2 * estimate;
    }
    if (isnan(error))
        return (IntervalRow){estimate, NAN, NAN, NAN};
    if (!table->replicates)
        return compute_wald_interval(estimate, error, constraint, table->level);
    double *const replicates = table->replicates + index * table->replicate_count;
    for (size_t i = 0; i < table->replicate_count; i++)
        if (is_sd)
            replicates[i] = sqrt(replicates[i]);
        else if (constraint == CONSTRAINT_ANGLE)
            replicates[i] = estimate + remainder(replicates[i] - estimate, 2 * M_PI);
    return compute_percentile_interval(estimate, replicates, table->replicate_count, table->level);
}

static void write_block(const IntervalTable *table, ParameterBlock block)
{
    const ParameterList *const list = &table->estimates.parameters;
    for (size_t i = 0, diagonal = 0, matrix_row = 0; i < block.count; i++) {
        const char *const name = list->names[block.first + i];
        bool is_variance = strncmp(name, "var ", 4) == 0;
        Constraint constraint =
            block.constraint == CONSTRAINT_SIMPLEX ? CONSTRAINT_UNIT_INTERVAL : block.constraint;
        if (constraint == CONSTRAINT_COVARIANCE) {
            is_variance = i == diagonal;
            diagonal += is_variance ? ++matrix_row + 1 : 0;
            constraint = is_variance ? CONSTRAINT_POSITIVE : CONSTRAINT_REAL;
        }
        if (list->values[block.first + i] == 0 && strncmp(name, "other ", 6) == 0)
            continue;
        write_row("", view_of(name), compute_row(table, block.first + i, constraint, false));
        if (is_variance)
            write_row("sd", get_variance_subject(name, block.count > 1),
                      compute_row(table, block.first + i, constraint, true));
    }
}

static void write_table(const Model *model, const IntervalTable *table)
{
    output_write(view_of("parameter\testimate\tse\tlower\tupper\n"));
    for (size_t state = 0; model->start_kind == START_SMOOTHED && state < model->states; state++)
        write_row("start ", symbol_table_name(model->names, (Symbol)state),
                  (IntervalRow){model->start[state], NAN, NAN, NAN});
    for (size_t i = 0; i < table->estimates.parameters.block_count; i++)
        write_block(table, table->estimates.parameters.blocks[i]);
}

/* A model that was trained with a lower --var-floor is below the default floors, which then must not apply.
 */
static void drop_violated_floors(const Model *model, UpdateRules *rules)
{
    Model *const copy = model_copy(model);
    ParameterList list = model_list_parameters(model, rules);
    model_set_parameters(copy, list.values, rules);
    ParameterList floored = model_list_parameters(copy, rules);
    for (size_t i = 0; i < list.count; i++)
        if (fabs(floored.values[i] - list.values[i]) > 1e-6 * fabs(list.values[i]) &&
            list.values[i] > 2 * MIN_PROBABILITY)
            memset((double *)rules->floors, 0, model->number_width * sizeof *rules->floors);
    parameter_list_free(&floored);
    parameter_list_free(&list);
    model_free(copy);
}

/* The scale of a term sets the step by which its coefficient is differenced.  The intercept does not
 * compensate for that step, so the scale must be the term's magnitude, and not only its spread. */
static void scale_terms_by_magnitude(Design *design)
{
    for (size_t i = 0; i <= design->observation_count; i++) {
        const TermList terms =
            i < design->observation_count ? design->details[i].terms : design->transition_terms;
        for (Term *term = terms.items; term < terms.items + terms.count; term++)
            term->scale = fmax(term->scale, fabs(term->center));
    }
}

/* The state of each label.  The caller frees the array. */
static Symbol *find_label_states(const Model *model, const SymbolTable *labels)
{
    Symbol *const states = allocate(symbol_table_count(labels), sizeof *states);
    for (Symbol label = 0; (size_t)label < symbol_table_count(labels); label++)
        if ((states[label] = symbol_table_find(model->names, symbol_table_name(labels, label))) == NO_SYMBOL)
            die("the label '%.*s' names no state of the model", VIEW_ARGS(symbol_table_name(labels, label)));
    return states;
}

void report_intervals(Model *model, Input *input, const Options *options)
{
    TableRequest request = model_make_table_request(model, &options->table);
    request.takes_weights = true;
    request.labels = options->table.labels ? symbol_table_new() : nullptr;
    if (request.labels && options->bootstrap != UNSET)
        die_usage("--bootstrap and --labels are mutually exclusive");
    Table *const reader = table_open(input, &request);
    RowStore *const store = store_new(memory_get_limit() / 2);
    while (table_read(reader, store))
        progress_report("reading", store_row_count(store), 0, NAN);
    const bool is_weighted = row_blocks_partition(store).is_weighted;
    if (is_weighted && options->bootstrap != UNSET)
        die_usage("--bootstrap and --weights are mutually exclusive");
    if (is_weighted)
        validate_weights(store, model_has_transitions(model), true);
    ColumnResolution *const resolutions = measure_resolutions(store);
    UpdateRules rules = update_rules_new(options, model, resolutions, model->number_width, 0);
    set_model_covariance(model, get_covariance_option(options, model));
    design_measure_terms(model->columns->design, store, true);
    scale_terms_by_magnitude(model->columns->design);
    model_prepare(model);
    drop_violated_floors(model, &rules);
    Symbol *const label_states = request.labels ? find_label_states(model, request.labels) : nullptr;
    model->label_states = label_states;

    IntervalTable table = {estimate_standard_errors(model, &rules, store),
                           .level = isnan(options->level) ? DEFAULT_LEVEL : options->level};
    if (table.estimates.refinement > 0)
        notice("training stopped up to %.2g standard errors short of the maximum; the estimates are those of "
               "the maximum",
               table.estimates.refinement);
    if (options->bootstrap != UNSET) {
        design_measure_terms(model->columns->design, store, true);
        table.replicate_count = (size_t)options->bootstrap;
        table.replicates =
            run_bootstrap(model, &rules, &table.estimates.parameters, store, table.replicate_count,
                          options->seed == UNSET ? DEFAULT_SEED : (uint64_t)options->seed);
    }
    write_table(model, &table);
    free(table.replicates);
    estimates_free(&table.estimates);
    update_rules_free(&rules);
    free(resolutions);
    store_free(store);
    table_close(reader);
    model->label_states = nullptr;
    free(label_states);
    if (request.labels)
        symbol_table_free(request.labels);
}
