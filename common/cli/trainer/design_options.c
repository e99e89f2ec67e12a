/* Builds a design from a trainer's options. */
#include "cli/trainer/design_options.h"

#include "emission/context_model.h"
#include "emission/design_measure.h"
#include "emission/row_completion.h"
#include "emission/univariate.h"
#include "table/row_blocks.h"
#include "text/number.h"

/* Whether --trials is a number, and not the name of a column. */
static bool parse_trial_count(const Options *options, double *count)
{
    if (!options->trials || !parse_number(view_of(options->trials), count))
        return false;
    if (!(*count >= 1 && *count <= MAX_TRIALS && *count == floor(*count)))
        die_usage("--trials must be a column name, or an integer from 1 to %d", MAX_TRIALS);
    return true;
}

static bool list_has_item(const char *list, const char *name)
{
    for (StringView item; list_next_item(&list, &item);)
        if (view_is(item, name))
            return true;
    return false;
}

static void request_input(ColumnRules *rules, StringView name, InputRole role, CellType type)
{
    for (InputRequest *input = rules->inputs; input < rules->inputs + rules->input_count; input++)
        if (view_is(name, input->name)) {
            input->roles |= role;
            input->type = type == CELL_SYMBOL ? input->type : type;
            return;
        }
    rules->inputs = resize(rules->inputs, rules->input_count + 1, sizeof *rules->inputs);
    rules->inputs[rules->input_count++] = (InputRequest){keep_until_exit(view_copy(name)), type, role};
}

void request_design_inputs(const Options *options, ColumnRules *rules)
{

    const char *const lists[] = {options->covariates, options->transition_covariates};
    for (size_t i = 0; i < LENGTH(lists); i++) {
        const char *list = lists[i];
        for (StringView item; list_next_item(&list, &item);)
            request_input(rules, item, i == 0 ? INPUT_COVARIATE : INPUT_TRANSITION_COVARIATE, CELL_SYMBOL);
    }
    if (options->time)
        request_input(rules, view_of(options->time), INPUT_TIME, CELL_TIME);
    if (options->trials && !parse_trial_count(options, &(double){0}))
        request_input(rules, view_of(options->trials), INPUT_TRIALS, CELL_COUNT);
}

/* Where a cell of the design's layout comes from in the store. */
typedef struct {
    size_t storage_index;
    Symbol *new_symbols; /* of each stored symbol, or null if they are unchanged */
} CellSource;

typedef struct {
    Design *design;
    CellSource *sources; /* of each column that is not derived */
    size_t source_count;
    bool has_labels;
} DesignLayout;

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The baseline of a text covariate is its first level in byte order, whatever the order of the rows. */
static Symbol *sort_levels(Column *column)
{
    const SymbolTable *const stored = keep_until_exit(column->symbols);
    const size_t count = symbol_table_count(stored);
    const char **const names = allocate(count, sizeof *names);
    for (size_t level = 0; level < count; level++)
        names[level] = symbol_table_name(stored, (Symbol)level).bytes;
    qsort(names, count, sizeof *names, compare_strings);
    Symbol *const new_symbols = allocate(count, sizeof *new_symbols);
    column->symbols = symbol_table_new();
    column->unseen = UNSEEN_REJECT;
    for (size_t level = 0; level < count; level++)
        new_symbols[symbol_table_find(stored, view_of(names[level]))] =
            symbol_table_add(column->symbols, view_of(names[level]));
    free(names);
    return new_symbols;
}

/* Adds the observations, among which are the loglik columns, in a first pass, and the inputs in a second. */
static void add_chosen_columns(DesignLayout *layout, ChosenColumns chosen, bool adds_inputs)
{
    size_t widths[2] = {};
    for (size_t i = 0; i < chosen.count + chosen.input_count; i++) {
        Column column = chosen.columns[i];
        const InputRequest *const input =
            i < chosen.count ? nullptr : chosen.input_requests[i - chosen.count];
        CellSource source = {widths[column.type == CELL_SYMBOL]++, nullptr};
        if ((input && input->roles) != adds_inputs)
            continue;
        if (adds_inputs && strchr(column.name, '=') &&
            (input->roles & (INPUT_COVARIATE | INPUT_TRANSITION_COVARIATE)))
            die_usage("the covariate '%s' has '=' in its name, which a model file uses for levels; rename "
                      "the column",
                      column.name);
        if (adds_inputs && column.type == CELL_SYMBOL)
            source.new_symbols = sort_levels(&column);
        if (!adds_inputs) {
            column.position = layout->design->column_count;
            column.family_name = input ? loglik_family.name : column.family_name;
            column.unseen = column.type == CELL_SYMBOL ? column.unseen : UNSEEN_OTHER;
        }
        const size_t index = design_add_column(layout->design, column, input ? input->roles : 0);
        layout->design->details[index].group = input && !adds_inputs ? input->name : nullptr;
        layout->sources[layout->source_count++] = source;
    }
}

static void convert_rows(void *context, Rows rows, double *numbers, Symbol *symbols)
{
    const DesignLayout *const layout = context;
    const Design *const design = layout->design;
    const size_t symbol_width = design->symbol_width + layout->has_labels;
    for (size_t row = 0; row < rows.count; row++, numbers += design->number_width, symbols += symbol_width) {
        for (size_t i = 0; i < layout->source_count; i++) {
            const CellSource source = layout->sources[i];
            if (design->columns[i].type != CELL_SYMBOL) {
                numbers[design->details[i].storage_index] =
                    rows.numbers[row * rows.number_width + source.storage_index];
                continue;
            }
            const Symbol symbol = rows.symbols[row * rows.symbol_width + source.storage_index];
            symbols[design->details[i].storage_index] =
                source.new_symbols && symbol != NO_SYMBOL ? source.new_symbols[symbol] : symbol;
        }
        if (layout->has_labels)
            symbols[symbol_width - 1] = rows.symbols[(row + 1) * rows.symbol_width - 1];
    }
}

static void apply_column_options(const Options *options, Design *design)
{
    bool has_trials = false, has_angles = false;
    for (size_t i = 0; i < design->observation_count; i++) {
        const Distribution *const distribution = column_get_distribution(&design->columns[i]);
        ColumnDesign *const details = &design->details[i];
        if (!distribution)
            continue;
        has_angles |= distribution->support == SUPPORT_ANGLE;
        details->is_in_degrees = options->degrees && distribution->support == SUPPORT_ANGLE;
        has_trials |= distribution->has_trials;
        if (distribution->has_trials && !options->trials)
            die_usage(
                "the binomial column '%s' needs its number of trials; give --trials a column or a number",
                design->columns[i].name);
        for (size_t input = design->observation_count;
             distribution->has_trials && input < design->column_count; input++)
            details->trials_column =
                design->details[input].roles & INPUT_TRIALS ? input : details->trials_column;
        if (distribution->has_trials)
            parse_trial_count(options, &details->trial_count);
    }
    if ((options->trials && !has_trials) || (options->degrees && !has_angles))
        die_usage("%s", options->trials && !has_trials
                            ? "--trials needs a binomial column; give one with -e"
                            : "--degrees needs a vonmises or wrappedcauchy column; give one with -e");
    const char *list = options->zero_inflated;
    for (StringView item; list_next_item(&list, &item);) {
        const size_t index = design_find_column(design, item);
        if (index >= design->observation_count || design->columns[index].type != CELL_COUNT)
            die_usage("--zero-inflated names '%.*s', which is not a column of counts; give it a family such "
                      "as poisson with -e",
                      VIEW_ARGS(item));
        design->details[index].has_zero_mass = true;
    }
}

static void add_covariates(Design *design, InputRole role, TermList *terms)
{
    for (size_t i = design->observation_count; i < design->column_count; i++) {
        const size_t count = terms->count;
        if (design->details[i].roles & role)
            design_add_covariate_terms(design, i, terms);
        if ((design->details[i].roles & role) && terms->count == count)
            die("the covariate '%s' is collinear: it is constant or missing in all rows; remove it",
                design->columns[i].name);
    }
}

/* Returns whether the observation depends on its earlier rows. */
static bool add_emission_terms(Design *design, size_t column)
{
    const bool is_gaussian = column_is_gaussian(&design->columns[column]);
    const Distribution *const distribution = column_get_distribution(&design->columns[column]);
    TermList terms = {};
    for (size_t i = column; i < design->observation_count; i++)
        if (is_gaussian ? column_is_gaussian(&design->columns[i])
                        : i == column && distribution->is_autoregressive)
            design_add_lag_terms(design, i, design->order, &terms);
    const bool has_lags = terms.count > 0;
    add_covariates(design, INPUT_COVARIATE, &terms);
    design->details[column].terms = terms;
    return has_lags;
}

static void add_terms(const Options *options, Design *design)
{
    bool has_gaussian = false, has_regression = false, has_lags = false;
    for (size_t i = 0; i < design->observation_count; i++) {
        const Column column = design->columns[i];
        if (column.type == CELL_SYMBOL && design->order > 0) {
            design_add_contexts(design, i);
            has_lags = true;
        } else if (column_get_distribution(&column) || (column_is_gaussian(&column) && !has_gaussian)) {
            has_lags |= add_emission_terms(design, i);
            has_gaussian |= column_is_gaussian(&column);
            has_regression |= design->details[i].terms.count > 0;
            if (column_is_gaussian(&column) && design->details[i].terms.count > 0 && options->mixtures > 1)
                die_usage("-M cannot be combined with -x or --order; use more states instead");
        }
    }
    add_covariates(design, INPUT_TRANSITION_COVARIATE, &design->transition_terms);
    if (design->order > 0 && !has_lags)
        die_usage("--order needs a gaussian, student or categorical column; give one with -e");
    if (!has_regression && (options->covariates || options->shared_coefficients))
        die_usage(
            "%s",
            options->covariates
                ? "-x needs a numeric observation, and there is none; give its family with -e"
                : "--shared-coefficients needs coefficients; give -x, or --order with a numeric column");
}

Design *create_design(const Options *options, ChosenColumns chosen, const TableRequest *request,
                      RowStore *store)
{
    Design *const design = design_new();
    DesignLayout layout = {design, allocate(chosen.count + chosen.input_count, sizeof(CellSource)),
                           .has_labels = request->labels != nullptr};
    design->order = (size_t)MAX(options->order, 0);
    design->shares_coefficients = options->shared_coefficients;
    design->needs_first_transition_terms = options->start && strcmp(options->start, "stationary") == 0;
    add_chosen_columns(&layout, chosen, false);
    add_chosen_columns(&layout, chosen, true);
    apply_column_options(options, design);
    add_terms(options, design);
    if (design->column_count > chosen.count)
        store_convert(store, design->number_width, design->symbol_width + layout.has_labels, convert_rows,
                      &layout);
    for (size_t i = 0; i < layout.source_count; i++)
        free(layout.sources[i].new_symbols);
    free(layout.sources);
    Scratch state = {};
    complete_rows(&(TableRequest){request->options, design->columns, .column_count = design->column_count},
                  store, 0, &state);
    free(state.bytes);
    for (size_t i = 0; i < design->observation_count; i++)
        if (design->details[i].contexts)
            context_model_close(design->details[i].contexts);
    design_measure_columns(design, store);
    return design;
}

static void require_match(bool matches, const char *option, const char *records)
{
    if (!matches)
        die_usage("%s differs from the starting model; drop the option, or edit the model's %s", option,
                  records);
}

static bool has_inputs(const Design *design, const char *list, InputRole role)
{
    size_t count = 0, expected = 0;
    for (size_t i = design->observation_count; i < design->column_count; i++)
        if (design->details[i].roles & role)
            count += list_has_item(list, design->columns[i].name) ? 1 : design->column_count;
    for (StringView item; list_next_item(&list, &item);)
        expected++;
    return expected == 0 || count == expected;
}

Model *add_transition_inputs(const Options *options, Model *start)
{
    if ((!options->time && !options->transition_covariates) || start->transitions.values)
        return start;
    Design *const design = (Design *)start->design;
    if (options->time)
        design_add_input(design, view_of(options->time), INPUT_TIME, CELL_TIME, (SourceLocation){});
    const char *list = options->transition_covariates;
    for (StringView item; list_next_item(&list, &item);)
        design_parse_term(design, item, INPUT_TRANSITION_COVARIATE, (SourceLocation){},
                          &design->transition_terms);
    /* The design's arrays may have moved, and a copy binds to them again. */
    start->columns = design->columns;
    Model *const copy = model_copy(start);
    model_free(start);
    return copy;
}

void check_design_options(const Options *options, const Model *start)
{
    const Design *const design = start->design;
    require_match(has_inputs(design, options->covariates, INPUT_COVARIATE), "-x", "'coefficient' records");
    require_match(has_inputs(design, options->transition_covariates, INPUT_TRANSITION_COVARIATE),
                  "--transition-covariates", "'trans-coefficient' records");
    require_match(has_inputs(design, options->time, INPUT_TIME), "--time", "'time' record");
    require_match(options->order == UNSET || (size_t)options->order == design->order, "--order",
                  "'order' record");
    require_match(!options->shared_coefficients || design->shares_coefficients, "--shared-coefficients",
                  "'shared-coefficients' record");
    double count;
    const bool is_constant = parse_trial_count(options, &count);
    bool has_trials = !is_constant && has_inputs(design, options->trials, INPUT_TRIALS),
         has_degrees = !options->degrees;
    for (size_t i = 0; i < design->observation_count; i++) {
        const ColumnDesign *const details = &design->details[i];
        has_trials |= is_constant && !details->trials_column && details->trial_count == count;
        has_degrees |= details->is_in_degrees;
        if (details->terms.count > 0 && column_is_gaussian(&design->columns[i]) && options->mixtures > 1)
            die_usage(
                "-M cannot be combined with the starting model's coefficients; use more states instead");
    }
    require_match(has_trials, "--trials", "'trials' record");
    require_match(has_degrees, "--degrees", "'degrees' records");
    const char *list = options->zero_inflated;
    for (StringView item; list_next_item(&list, &item);) {
        const size_t index = design_find_column(design, item);
        require_match(index < design->observation_count && design->details[index].has_zero_mass,
                      "--zero-inflated", "'zero' parameters");
    }
}
