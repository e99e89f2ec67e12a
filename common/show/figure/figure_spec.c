/* Selects the state groups, columns and symbols of a figure, and evaluates each group's distributions. */
#include "show/figure/figure_spec.h"

#include "emission/regression.h"
#include "emission/univariate.h"

#include <math.h>

/* Assigns groups to the labels in order.  With more than MAX_GROUPS labels, all but the largest share the
 * last group.  Fills `labels` with the label of each unshared group, and returns the number of those groups.
 */
static size_t select_labels(const double *sizes, size_t count, uint8_t *groups, size_t *labels)
{
    const size_t selected =
        select_top_k(sizes, count, labels, count > MAX_GROUPS ? MAX_GROUPS - 1 : MAX_GROUPS);
    memset(groups, (int)selected, count);
    for (size_t i = 0; i < selected; i++)
        groups[labels[i]] = 0;
    for (size_t label = 0, next = 0; next < selected; label++)
        if (groups[label] == 0) {
            groups[label] = (uint8_t)next;
            labels[next++] = label;
        }
    return selected;
}

static void assign_groups(FigureSpec *spec)
{
    const Model *model = spec->model;
    const size_t label_count = symbol_table_count(model->labels);
    double *shares = compute_stationary_distribution(model), *sizes = allocate(label_count, sizeof *sizes);
    for (size_t state = 0; state < model->states; state++)
        sizes[model->label[state]] += fmax(shares[state], 1e-300);
    uint8_t *label_groups = allocate(label_count, sizeof *label_groups);
    size_t labels[MAX_GROUPS], member_counts[MAX_GROUPS] = {};
    const size_t named_count = select_labels(sizes, label_count, label_groups, labels);
    spec->has_merged_group = label_count > MAX_GROUPS;
    spec->group_count = named_count + spec->has_merged_group;
    for (size_t i = 0; i < spec->group_count; i++) {
        spec->names[i] =
            i < named_count ? escape_symbol(model->labels, labels[i], 32) : format_text("(rest)");
        spec->colours[i] = i < named_count ? svg_get_colour(i) : "#999999";
    }
    for (size_t state = 0; state < model->states; state++) {
        const uint8_t group = spec->state_groups[state] = label_groups[model->label[state]];
        spec->shares[group] += shares[state];
        member_counts[group]++;
    }
    for (size_t state = 0; state < model->states; state++)
        spec->weights[state] = model_has_transitions(model)
                                   ? 1 / (double)member_counts[spec->state_groups[state]]
                                   : model->start[state];
    free(label_groups);
    free(sizes);
    free(shares);
}

static void assign_levels(const Model *model, Variable *variable)
{
    const SymbolTable *symbols = model->columns[variable->column].symbols;
    const size_t count = symbol_table_count(symbols);
    bool has_other = false;
    for (size_t state = 0; state < model->states; state++)
        has_other |= get_symbol_probabilities(model, variable->column, state)[count] > 0;
    variable->level_count = count + has_other;
    for (size_t i = 0; i < variable->level_count; i++)
        variable->level_names[i] = escape_symbol(symbols, i, 16);
}

static Interval compute_model_range(const Model *model, const Variable *variable)
{
    Interval range = {INFINITY, -INFINITY};
    for (size_t state = 0; state < model->states; state++) {
        double mean, variance;
        model_get_moments(model, (State)state, variable->column, &mean, &variance);
        range.low = fmin(range.low, mean - 3.5 * sqrt(variance));
        range.high = fmax(range.high, mean + 3.5 * sqrt(variance));
    }
    const Distribution *distribution = column_get_distribution(&model->columns[variable->column]);
    if (distribution && !support_contains(distribution->support, 0))
        range = (Interval){fmax(range.low, 0),
                           fmin(range.high, distribution->support == SUPPORT_UNIT_INTERVAL ? 1 : INFINITY)};
    return variable->type == CELL_COUNT ? (Interval){floor(fmax(range.low, 0)), ceil(range.high) + 1} : range;
}

static void add_variable(FigureSpec *spec, size_t column)
{
    const Model *model = spec->model;
    const ColumnBinding binding = model->bindings[column];
    Variable *variable = &spec->variables[spec->variable_count++];
    *variable = (Variable){.column = column,
                           .type = model->columns[column].type,
                           .storage_index = model->emissions[binding.emission].storage_indexes[binding.index],
                           .period = emission_get_period(&model->emissions[binding.emission]),
                           .name = escape_name(view_of(model->columns[column].name), 32)};
    if (variable->type == CELL_SYMBOL)
        assign_levels(model, variable);
    else
        variable->model_range = compute_model_range(model, variable);
}

static size_t find_column(const Model *model, StringView name)
{
    for (size_t column = 0; column < model->column_count; column++)
        if (view_is(name, model->columns[column].name))
            return column;
    die_usage("--draw: the model has no column '%.*s'; hmm-show without --svg lists the columns",
              VIEW_ARGS(name));
}

static size_t count_symbols(const Column *column)
{
    return column->type == CELL_SYMBOL ? symbol_table_count(column->symbols) : 0;
}

static bool fits_profile(const Column *column)
{
    return (column->type != CELL_SYMBOL && column->type != CELL_LOG) || count_symbols(column) == 2;
}

/* Returns whether the column gets a panel or a list of typical symbols. */
static bool add_column(FigureSpec *spec, size_t column)
{
    if (spec->model->columns[column].type == CELL_LOG)
        return true; /* it has no distribution */
    if (spec->variable_count + spec->vocabulary_count == MAX_PLOTTED_COLUMNS)
        return false;
    if (count_symbols(&spec->model->columns[column]) < MAX_LEVELS)
        add_variable(spec, column);
    else
        spec->vocabulary_columns[spec->vocabulary_count++] = column;
    return true;
}

/* With at least MIN_PROFILE_COLUMNS numeric or binary columns, those columns form a heat map, and the binary
 * ones get no panel. */
static void add_default_columns(FigureSpec *spec)
{
    enum { MIN_PROFILE_COLUMNS = 5 };
    const Model *model = spec->model;
    size_t candidate_count = 0;
    for (size_t column = 0; column < model->column_count; column++)
        candidate_count += fits_profile(&model->columns[column]);
    for (size_t index = 0; index < model->column_count; index++) {
        const Column *column = &model->columns[index];
        const bool is_in_profile = candidate_count >= MIN_PROFILE_COLUMNS && fits_profile(column) &&
                                   spec->profile_count < MAX_PROFILE_COLUMNS;
        if (is_in_profile)
            spec->profile_columns[spec->profile_count++] = index;
        const bool needs_panel = candidate_count < MIN_PROFILE_COLUMNS || count_symbols(column) != 2;
        spec->shown_count += (needs_panel && add_column(spec, index)) || is_in_profile;
    }
}

FigureSpec *figure_spec_new(const Model *model, const char *columns)
{
    FigureSpec *spec = allocate(1, sizeof *spec);
    spec->model = model;
    spec->state_groups = allocate(model->states, sizeof *spec->state_groups);
    spec->weights = allocate(model->states, sizeof *spec->weights);
    spec->is_weighted = !model_has_transitions(model);
    spec->input_numbers = allocate(MAX_INPUT_ROWS, model->number_width * sizeof(double));
    spec->input_symbols = allocate(MAX_INPUT_ROWS, model->symbol_width * sizeof(Symbol));
    spec->input_row_count = 1;
    for (size_t i = model->column_count; i < model->design->column_count; i++)
        if (model->columns[i].type == CELL_SYMBOL)
            spec->input_symbols[model->design->details[i].storage_index] =
                model->columns[i].unseen == UNSEEN_OTHER
                    ? (Symbol)symbol_table_count(model->columns[i].symbols)
                    : 0;
        else
            spec->input_numbers[model->design->details[i].storage_index] =
                (model->design->details[i].roles & INPUT_TRIALS) != 0;
    assign_groups(spec);
    if (!columns)
        add_default_columns(spec);
    for (StringView name; list_next_item(&columns, &name); spec->shown_count++)
        if (!add_column(spec, find_column(model, name)))
            die_usage("--draw: a figure holds at most %d columns", MAX_PLOTTED_COLUMNS);
    return spec;
}

void figure_spec_free(FigureSpec *spec)
{
    free(spec->weights);
    free(spec->input_numbers);
    free(spec->input_symbols);
    free(spec->state_groups);
    free(spec);
}

void figure_spec_use_table(FigureSpec *spec, const RowStore *store, const double *shares)
{
    const Model *model = spec->model;
    for (size_t i = 0; !spec->is_weighted && i < spec->variable_count; i++) {
        const size_t emission = model->bindings[spec->variables[i].column].emission;
        if (!has_parameter_table(&model->emissions[emission]))
            continue;
        for (size_t state = 0; state < model->states; state++)
            spec->weights[state] *= shares[spec->state_groups[state]];
        spec->is_weighted = true;
    }
    StoreScratch scratch = {};
    size_t count = 0;
    const uint64_t row_count = store_row_count(store), attempts = MIN(row_count, MAX_INPUT_ROWS);
    for (uint64_t i = 0; design_has_inputs(model->design) && i < attempts; i++) {
        const Rows row = store_rows(store, row_count * i / attempts, 1, &scratch);
        bool is_complete = true;
        for (const Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
             emission++)
            is_complete =
                is_complete && !isnan(regression_get_offset(emission, 0, 0, row.numbers, row.symbols));
        if (!is_complete)
            continue;
        memcpy(spec->input_numbers + count * model->number_width, row.numbers,
               model->number_width * sizeof(double));
        memcpy(spec->input_symbols + count * model->symbol_width, row.symbols,
               model->symbol_width * sizeof(Symbol));
        spec->input_row_count = ++count;
    }
    store_scratch_free(&scratch);
}

/* In every emission family, the score of a row with one observed cell is that column's marginal density. */
static void add_group_densities(const FigureSpec *spec, const Variable *variable, size_t input_row,
                                const double *values, size_t count, double *densities)
{
    const Model *model = spec->model;
    const Emission *emission = &model->emissions[model->bindings[variable->column].emission];
    const size_t number_width = model->number_width, symbol_width = model->symbol_width;
    double *numbers = allocate(count * number_width + MAX_LANES, sizeof *numbers);
    Symbol *symbols = allocate(count * symbol_width, sizeof *symbols);
    for (size_t row = 0; row < count; row++) {
        memcpy(numbers + row * number_width, spec->input_numbers + input_row * number_width,
               number_width * sizeof *numbers);
        memcpy(symbols + row * symbol_width, spec->input_symbols + input_row * symbol_width,
               symbol_width * sizeof *symbols);
        for (size_t d = 0; d < emission->width; d++)
            numbers[row * number_width + emission->storage_indexes[d]] = NAN;
        numbers[row * number_width + variable->storage_index] = values[row];
    }
    Tile tile = {};
    for (size_t first = 0; first < count; first += MAX_TILE_ROWS) {
        tile_load(&tile, rows_slice((Rows){count, number_width, symbol_width, numbers, symbols, nullptr},
                                    first, MIN(count - first, MAX_TILE_ROWS)));
        for (size_t state = 0; state < model->states; state++) {
            alignas(CACHE_LINE) double scores[MAX_TILE_ROWS] = {};
            emission->family->score(emission, model->pdf_ids[state], &tile, scores);
            for (size_t row = 0; row < tile.rows.count; row++)
                densities[spec->state_groups[state] * count + first + row] +=
                    spec->weights[state] * exp(scores[row]) / (double)spec->input_row_count;
        }
    }
    tile_free(&tile);
    free(symbols);
    free(numbers);
}

double *compute_group_densities(const FigureSpec *spec, const Variable *variable, const double *values,
                                size_t count)
{
    double *densities = allocate(spec->group_count * count, sizeof *densities);
    for (size_t row = 0; row < spec->input_row_count; row++)
        add_group_densities(spec, variable, row, values, count, densities);
    return densities;
}

double *compute_level_probabilities(const FigureSpec *spec, const Variable *variable)
{
    double *sums = allocate(spec->group_count * variable->level_count, sizeof *sums);
    for (size_t state = 0; state < spec->model->states; state++) {
        const double *probabilities = get_symbol_probabilities(spec->model, variable->column, state);
        double *group_sums = sums + spec->state_groups[state] * variable->level_count;
        for (size_t level = 0; level < variable->level_count; level++)
            group_sums[level] += spec->weights[state] * probabilities[level];
    }
    return sums;
}
