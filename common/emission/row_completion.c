/* Validates rows against a design, and fills their derived cells. */
#include "emission/row_completion.h"

#include "emission/context_model.h"
#include "emission/univariate.h"

enum { CELLS_PER_BLOCK = 8192 };

void advance_derived_cells(const Design *design, double *numbers, Symbol *symbols)
{
    for (const ColumnDesign *details = design->details; details < design->details + design->observation_count;
         details++) {
        if (details->derived_count == 0)
            continue;
        const size_t index = design->details[details->first_derived].storage_index;
        if (details->contexts) {
            context_model_advance(details->contexts, symbols[details->storage_index], symbols + index);
            continue;
        }
        for (size_t lag = details->derived_count - 1; lag > 0; lag--)
            numbers[index + lag] = numbers[index + lag - 1];
        numbers[index] = numbers[details->storage_index];
    }
}

void clear_derived_cells(const Design *design, double *numbers, Symbol *symbols)
{
    for (size_t i = design->observation_count; i < design->column_count; i++)
        if (design->details[i].roles == INPUT_DERIVED && design->columns[i].type == CELL_SYMBOL)
            symbols[design->details[i].storage_index] = 0;
        else if (design->details[i].roles == INPUT_DERIVED)
            numbers[design->details[i].storage_index] = NAN;
}

/* The requirement that `value` violates, or null. */
static const char *check_support(const Column *column, Support support, double value)
{
    if (support_contains(support, value) || isnan(value))
        return nullptr;
    if (value != 0)
        return support == SUPPORT_UNIT_INTERVAL
                   ? "takes values from 0 to below 1; correct the cell, list it in --na, or rescale the "
                     "column"
                   : "takes no negative values; correct the cell, list it in --na, or use another family";
    return column->unseen == UNSEEN_REJECT ? "takes 0 only with a point mass; add 'param STATE COLUMN zero "
                                             "P' to the model, or train it on zeros"
                                           : nullptr;
}

/* One design's pass over a block of rows. */
typedef struct {
    const Design *design;
    const RowStore *store;
    bool keep_going;
    const size_t *checked; /* the observations whose values are restricted */
    const Support *supports;
    size_t checked_count;
    uint64_t row, position; /* in the store, and in its sequence */
    double *numbers;        /* the cells of that row */
    Symbol *symbols;
} RowPass;

static bool is_missing(const RowPass *pass, size_t column)
{
    const size_t index = pass->design->details[column].storage_index;
    return pass->design->columns[column].type == CELL_SYMBOL ? pass->symbols[index] == NO_SYMBOL
                                                             : isnan(pass->numbers[index]);
}

static void clear_observations(const RowPass *pass)
{
    for (size_t i = 0; i < pass->design->observation_count; i++)
        if (pass->design->columns[i].type == CELL_SYMBOL)
            pass->symbols[pass->design->details[i].storage_index] = NO_SYMBOL;
        else
            pass->numbers[pass->design->details[i].storage_index] = NAN;
}

#define REJECT_ROW(pass, ...) \
    (reject_at((pass)->keep_going, store_locate_row((pass)->store, (pass)->row), __VA_ARGS__), false)

static bool validate_values(const RowPass *pass)
{
    const Design *const design = pass->design;
    for (size_t i = 0; i < pass->checked_count; i++) {
        const Column *const column = &design->columns[pass->checked[i]];
        const ColumnDesign *const details = &design->details[pass->checked[i]];
        const double value = pass->numbers[details->storage_index];
        if (column->type == CELL_LOG && details->group == details[-1].group &&
            isnan(value) != is_missing(pass, pass->checked[i] - 1))
            return REJECT_ROW(pass,
                              "only some of the columns %s_STATE are missing; give a log-likelihood for "
                              "every state, or for none",
                              details->group);
        const char *const requirement = check_support(column, pass->supports[i], value);
        if (requirement)
            return REJECT_ROW(pass, "column %s has the value %.15g, but %s %s", column->name, value,
                              column->family_name, requirement);
        if (pass->supports[i] != SUPPORT_COUNT || isnan(value))
            continue;
        const double trials = details->trials_column
                                  ? pass->numbers[design->details[details->trials_column].storage_index]
                                  : details->trial_count;
        if (isnan(trials))
            return REJECT_ROW(pass, "column %s has %.15g successes, but its trials in column %s are missing",
                              column->name, value, design->columns[details->trials_column].name);
        if (value > trials)
            return REJECT_ROW(pass,
                              "column %s has %.15g successes in %.15g trials; correct the row, or --trials",
                              column->name, value, trials);
    }
    return true;
}

/* The first term of a covariate that is missing, or null if there is none or a lag is missing too. */
static const Term *find_missing_covariate(const RowPass *pass, TermList terms)
{
    const Term *missing = nullptr;
    for (const Term *term = terms.items + terms.count; term-- > terms.items;)
        if (is_missing(pass, term->column)) {
            if (pass->design->details[term->column].roles == INPUT_DERIVED)
                return nullptr;
            missing = term;
        }
    return missing;
}

static bool validate_covariates(const RowPass *pass)
{
    const Design *const design = pass->design;
    bool has_missing_input = false;
    for (size_t i = design->observation_count; i < design->column_count; i++)
        has_missing_input |= (design->details[i].roles & (INPUT_COVARIATE | INPUT_TRANSITION_COVARIATE)) &&
                             is_missing(pass, i);
    if (!has_missing_input || pass->position < design->order)
        return true;
    const Term *missing = nullptr;
    if (design->transition_terms.count > 0 &&
        (pass->position > design->order || design->needs_first_transition_terms))
        missing = find_missing_covariate(pass, design->transition_terms);
    for (size_t i = 0; !missing && i < design->observation_count; i++)
        if (design->details[i].terms.count > 0 && !is_missing(pass, i))
            missing = find_missing_covariate(pass, design->details[i].terms);
    return !missing ||
           REJECT_ROW(pass,
                      "the covariate %s is missing, and this row needs it; fill the cell, or remove the row",
                      design->columns[missing->column].name);
}

/* A transition must have terms even in a rejected row, so it gets their baseline. */
static void fill_transition_terms(const RowPass *pass)
{
    for (size_t t = 0; t < pass->design->transition_terms.count; t++) {
        const Term *const term = &pass->design->transition_terms.items[t];
        if (is_missing(pass, term->column) && term->level == NO_SYMBOL)
            pass->numbers[term->storage_index] = 0;
        else if (is_missing(pass, term->column))
            pass->symbols[term->storage_index] = 0;
    }
}

/* A rejected row gets the time of the row before it, which `history` holds. */
static bool validate_time(const RowPass *pass, double *history)
{
    const Design *const design = pass->design;
    const size_t column = design_find_time(design);
    if (column == design->column_count)
        return true;
    double *const time = &pass->numbers[design->details[column].storage_index];
    double *const previous = &history[design->details[column].storage_index];
    *previous = pass->position > 0 ? *previous : NAN;
    const bool is_valid =
        isnan(*time) ? REJECT_ROW(pass, "the time in column %s is missing; fill the cell, or remove the row",
                                  design->columns[column].name)
        : *time < *previous ? REJECT_ROW(pass,
                                         "the time in column %s goes backwards, by %.6g; sort each sequence "
                                         "by time, or name the sequence column with -s",
                                         design->columns[column].name, *previous - *time)
                            : true;
    *previous = *time = is_valid ? *time : *previous;
    return is_valid;
}

/* `history` holds the derived cells of this row, and gets those of the next. */
static void complete_row(const RowPass *pass, double *history_numbers, Symbol *history_symbols)
{
    const Design *const design = pass->design;
    if (pass->position == 0)
        clear_derived_cells(design, history_numbers, history_symbols);
    for (size_t i = design->observation_count; design->order > 0 && i < design->column_count; i++) {
        const size_t index = design->details[i].storage_index;
        if (design->details[i].roles == INPUT_DERIVED && design->columns[i].type == CELL_SYMBOL)
            pass->symbols[index] = history_symbols[index];
        else if (design->details[i].roles == INPUT_DERIVED)
            pass->numbers[index] = history_numbers[index];
    }
    if (!validate_time(pass, history_numbers) || !validate_values(pass) || !validate_covariates(pass))
        clear_observations(pass);
    fill_transition_terms(pass);
    if (design->order == 0)
        return;
    for (size_t i = 0; i < design->observation_count; i++) {
        const ColumnDesign *const details = &design->details[i];
        const size_t index = details->storage_index;
        if (details->contexts) {
            history_symbols[index] = pass->symbols[index];
            const size_t first = design->details[details->first_derived].storage_index;
            context_model_resolve(details->contexts, pass->symbols + index, pass->symbols + first);
            memcpy(history_symbols + first, pass->symbols + first,
                   details->derived_count * sizeof *history_symbols);
        } else if (details->derived_count > 0) {
            history_numbers[index] = pass->numbers[index];
        }
    }
    advance_derived_cells(design, history_numbers, history_symbols);
    if (pass->position < design->order)
        clear_observations(pass);
}

static void complete_blocks(RowPass pass, RowStore *store, Scratch *state)
{
    StoreScratch scratch = {};
    const Rows shape = store_rows(store, pass.row, 0, &scratch);
    const size_t number_width = shape.number_width, symbol_width = shape.symbol_width;
    const size_t block_rows = CELLS_PER_BLOCK / (number_width + symbol_width) + 1;
    double *const history = scratch_reserve(state, number_width + symbol_width, sizeof *history);
    double *const numbers = allocate(block_rows, number_width * sizeof *numbers);
    Symbol *const symbols = allocate(block_rows, symbol_width * sizeof *symbols);
    uint64_t sequence = store_find_sequence(store, pass.row),
             next_start = store_sequence_start(store, sequence + 1);
    pass.position = pass.row - store_sequence_start(store, sequence);
    while (pass.row < store_row_count(store)) {
        Rows rows =
            store_rows(store, pass.row, (size_t)MIN(store_row_count(store) - pass.row, block_rows), &scratch);
        rows.numbers = pass.numbers =
            memcpy(numbers, rows.numbers, rows.count * number_width * sizeof *numbers);
        rows.symbols = pass.symbols =
            memcpy(symbols, rows.symbols, rows.count * symbol_width * sizeof *symbols);
        for (size_t i = 0; i < rows.count; i++, pass.row++, pass.position++) {
            if (pass.row == next_start) {
                next_start = store_sequence_start(store, ++sequence + 1);
                pass.position = 0;
            }
            complete_row(&pass, history, (Symbol *)(history + number_width));
            pass.numbers += number_width;
            pass.symbols += symbol_width;
        }
        store_overwrite(store, pass.row - rows.count, rows);
    }
    free(numbers);
    free(symbols);
    store_scratch_free(&scratch);
}

static void complete_design(const Design *design, const TableRequest *request, RowStore *store,
                            uint64_t first_row, Scratch *state)
{
    size_t *const checked = allocate(design->observation_count, sizeof *checked), count = 0;
    Support *const supports = allocate(design->observation_count, sizeof *supports);
    for (size_t i = 0; i < design->observation_count; i++) {
        const Distribution *const distribution = column_get_distribution(&design->columns[i]);
        if (distribution ? distribution->has_trials || !support_contains(distribution->support, 0)
                         : i > 0 && design->details[i].group) {
            supports[count] = distribution ? distribution->support : SUPPORT_REAL;
            checked[count++] = i;
        }
    }
    if (count > 0 || design_has_inputs(design) || design->order > 0)
        complete_blocks((RowPass){design, store, request->options->keep_going, checked, supports, count,
                                  .row = first_row},
                        store, state);
    free(checked);
    free(supports);
}

/* The columns of one design are consecutive. */
void complete_rows(const TableRequest *request, RowStore *store, uint64_t first_row, Scratch *state)
{
    for (size_t i = 0; i < request->column_count; i++) {
        const Design *const design = request->columns[i].design;
        if (design && (i == 0 || design != request->columns[i - 1].design))
            complete_design(design, request, store, first_row, state);
    }
}
