/* hmm-forward --ahead: the predicted states and observations in the rows after each sequence. */
#include "base/output.h"
#include "cli/filter/report.h"
#include "cli/filter/sequence_table.h"
#include "cli/filter/template.h"

#include "emission/forecast.h"
#include "emission/probability_vector.h"
#include "emission/row_completion.h"

#include "model/transitions.h"

/* For a larger vocabulary, the output has only the most probable symbol. */
enum { MAX_LISTED_SYMBOLS = 32 };
enum { LINES_PER_TASK = 1024 };
/* Longer forecasts run as a single task, which can then write its output directly. */
enum { MAX_BUFFERED_LINES = 16384 };

typedef struct {
    const Model *model;
    size_t step_count;

    Template *template;          /* or null */
    SymbolTable *template_names; /* of its sequences; null if it has no sequence column */
} Forecast;

/* The rows after one sequence. */
typedef struct {
    const Model *model;
    double *numbers; /* the cells of the row before the forecast row, and then of that row */
    Symbol *symbols;
    uint64_t position;           /* of the forecast row in its sequence */
    const double *probabilities; /* of the arcs into it, or of the states if it starts the chain */
    bool starts_chain;
    double scale; /* which conditions the step on the sequence not stopping */
    double *work; /* a vector of states */
    StepBuffer step;
    StoreScratch fetched;
} FutureRows;

static void append_column_names(const Model *model, Buffer *out)
{
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++) {
        if (column->type == CELL_LOG)
            continue;
        if (column->type != CELL_SYMBOL) {
            buffer_printf(out, "\tmean_%s\tsd_%s", column->name, column->name);
            continue;
        }
        buffer_printf(out, "\tmode_%s", column->name);
        const size_t count = symbol_table_count(column->symbols);
        for (size_t symbol = 0; count <= MAX_LISTED_SYMBOLS && symbol < count; symbol++)
            buffer_printf(out, "\tp_%s_%s", column->name,
                          symbol_table_name(column->symbols, (Symbol)symbol).bytes);
    }
}

/* Starts from the last row of a sequence, with the derived cells of the row after it. */
static FutureRows future_rows_new(const Model *model, const RowStore *store, uint64_t sequence)
{
    const uint64_t end = store_sequence_start(store, sequence + 1);
    FutureRows future = {model, allocate(2 * model->number_width + MAX_LANES, sizeof(double)),
                         allocate(2 * model->symbol_width, sizeof(Symbol)),
                         end - 1 - store_sequence_start(store, sequence),
                         .work = allocate(model->states, sizeof(double))};
    const Rows last = store_rows(store, end - 1, 1, &future.fetched);
    memcpy(future.numbers + model->number_width, last.numbers, model->number_width * sizeof(double));
    memcpy(future.symbols + model->symbol_width, last.symbols, model->symbol_width * sizeof(Symbol));
    advance_derived_cells(model->design, future.numbers + model->number_width,
                          future.symbols + model->symbol_width);
    return future;
}

static void future_rows_free(FutureRows *future)
{
    free(future->numbers);
    free(future->symbols);
    free(future->work);
    step_buffer_free(&future->step);
    store_scratch_free(&future->fetched);
}

/* Moves to the next row, whose inputs are those of `template_row` if there is a template. */
static void advance_row(FutureRows *future, const Template *template, uint64_t template_row)
{
    const Model *const model = future->model;
    const Rows rows = {2,      model->number_width, model->symbol_width, future->numbers, future->symbols,
                       nullptr};
    memcpy(future->numbers, future->numbers + rows.number_width, rows.number_width * sizeof(double));
    memcpy(future->symbols, future->symbols + rows.symbol_width, rows.symbol_width * sizeof(Symbol));
    if (template)
        template_copy_inputs(template, template_row, &future->fetched, future->numbers + rows.number_width,
                             future->symbols + rows.symbol_width);
    future->scale = 1;
    future->starts_chain = ++future->position <= model->design->order || !model_has_transitions(model);
    future->probabilities =
        (future->starts_chain ? transitions_get_start : transitions_get_step)(model, rows, 1, &future->step);
}

/* Applies the step into the forecast row to a vector of state weights, in place. */
static void advance_weights(void *context, double *weights)
{
    const FutureRows *const future = context;
    const Model *const model = future->model;
    double total = 0;
    for (size_t state = 0; state < model->states; state++) {
        total += future->work[state] = weights[state] * future->scale;
        weights[state] = 0;
    }
    for (size_t state = 0; state < model->states; state++) {
        if (future->starts_chain) {
            weights[state] = total * future->probabilities[state];
            continue;
        }
        for (size_t arc = model->arcs.first[state]; arc < model->arcs.first[state + 1]; arc++)
            weights[model->arcs.to[arc]] += future->work[state] * future->probabilities[arc];
    }
}

static void append_probabilities(Buffer *out, const double *values, size_t count)
{
    buffer_commit(out, format_g6_cells(buffer_reserve(out, count * CELL_CAPACITY), values, count));
}

/* `result` is that of emission_forecast_step() for the emission of which this is column `index`. */
static void append_column(const Column *column, const double *result, size_t index, Buffer *out)
{
    if (column->type == CELL_LOG)
        return;
    if (column->type != CELL_SYMBOL) {
        buffer_commit(out, put_scores(buffer_reserve(out, (size_t)2 * CELL_CAPACITY), result + 2 * index, 2));
        return;
    }
    const size_t count = symbol_table_count(column->symbols);
    record_add_text(out, count > 0 ? symbol_table_name(column->symbols, (Symbol)find_argmax(result, count))
                                   : view_of("NA"));
    append_probabilities(out, result, count <= MAX_LISTED_SYMBOLS ? count : 0);
}

/* Returns the reason why a sequence has no forecast, or null. */
static const char *find_forecast_error(const Model *model, const double *final_probabilities)
{
    if (!(final_probabilities[find_argmax(final_probabilities, model->states)] > 0))
        return "it has probability 0";
    for (size_t state = 0; state < model->states; state++)
        if (!model->stop ||
            (final_probabilities[state] > 0 && model->arcs.first[state] < model->arcs.first[state + 1]))
            return nullptr;
    return "every path stops at its last row";
}

/* The first row of the template's sequence of this name, or of its only sequence if it has no names. */
static uint64_t find_template_row(const Forecast *forecast, StringView name)
{
    const RowStore *const store = forecast->template->store;
    const Symbol sequence = forecast->template_names ? symbol_table_find(forecast->template_names, name) : 0;
    const uint64_t first = sequence == NO_SYMBOL ? 0 : store_sequence_start(store, (uint64_t)sequence);
    const uint64_t count =
        sequence == NO_SYMBOL ? 0 : store_sequence_start(store, (uint64_t)sequence + 1) - first;
    if (count < forecast->step_count)
        die_at((SourceLocation){store_locate_row(store, 0).file, 0},
               "the template has %ju rows for sequence '%.*s', and --ahead needs %zu; add rows",
               (uintmax_t)count, VIEW_ARGS(name), forecast->step_count);
    return first;
}

static void check_template(const Forecast *forecast, const RowStore *store, uint64_t sequence,
                           StringView name)
{
    const Design *const design = forecast->model->design;
    const uint64_t row = find_template_row(forecast, name);
    const size_t column = design_find_time(design);
    if (column == design->column_count)
        return;
    StoreScratch scratch = {};
    const size_t index = design->details[column].storage_index;
    const double last_time =
        store_rows(store, store_sequence_start(store, sequence + 1) - 1, 1, &scratch).numbers[index];
    if (store_rows(forecast->template->store, row, 1, &scratch).numbers[index] < last_time)
        die_at(store_locate_row(forecast->template->store, row),
               "the time in column %s goes backwards from the last row of sequence '%.*s'",
               design->columns[column].name, VIEW_ARGS(name));
    store_scratch_free(&scratch);
}

static void check_forecasts(const SequenceTable *table)
{
    const Forecast *const forecast = table->context;
    const SequenceScorer *const scorer = table->scorers;
    Buffer name = {};
    for (size_t index = 0; index < scorer->count; index++) {
        const char *const cause = find_forecast_error(forecast->model, scorer->final_probabilities +
                                                                           index * forecast->model->states);
        if (!cause && !forecast->template)
            continue;
        name.length = 0;
        store_add_sequence_name(table->filter.store, scorer->first + index, &name);
        if (forecast->template)
            check_template(forecast, table->filter.store, scorer->first + index, buffer_view(&name));
        if (cause)
            warning("sequence '%.*s' has no forecast, because %s", VIEW_ARGS(buffer_view(&name)), cause);
    }
    free(name.bytes);
}

static void write_forecast(const SequenceTable *table, size_t index, StringView name, StringView kept,
                           Buffer *out)
{
    const Forecast *const forecast = table->context;
    const Model *const model = forecast->model;
    FutureRows future = future_rows_new(model, table->filter.store, table->scorers->first + index);
    const uint64_t template_row = forecast->template ? find_template_row(forecast, name) : 0;
    double *const weights =
        duplicate(table->scorers->final_probabilities + index * model->states, model->states, sizeof(double));
    const bool is_possible = probabilities_normalize(weights, model->states) > 0;
    double *const numbers = future.numbers + model->number_width;
    const Symbol *const symbols = future.symbols + model->symbol_width;
    EmissionForecast **const emissions = allocate(model->emission_count, sizeof *emissions);
    const double **const results = allocate(model->emission_count, sizeof *results);
    for (size_t i = 0; i < model->emission_count; i++)
        emissions[i] = emission_forecast_new(&model->emissions[i], model->states, weights, numbers, symbols);
    for (size_t step = 1; is_possible && step <= forecast->step_count; step++) {
        advance_row(&future, forecast->template, template_row + step - 1);
        advance_weights(&future, weights);
        future.scale = 1 / probabilities_normalize(weights, model->states);
        if (isinf(future.scale))
            break;
        for (size_t i = 0; i < model->emission_count; i++)
            results[i] = emission_forecast_step(
                emissions[i], (ForecastStep){model->pdf_ids, weights, advance_weights, &future}, numbers,
                symbols);
        buffer_add(out, name);
        buffer_printf(out, "\t%zu", step);
        append_probabilities(out, sum_by_label(&table->filter.labels, weights, model->states, 1, future.work),
                             table->filter.labels.count);
        for (size_t column = 0; column < model->column_count; column++)
            append_column(&model->columns[column], results[model->bindings[column].emission],
                          model->bindings[column].index, out);
        buffer_add(out, kept);
        if (step % MAX_BUFFERED_LINES == 0 && forecast->step_count > MAX_BUFFERED_LINES)
            output_drain(out);
    }
    for (size_t i = 0; i < model->emission_count; i++)
        emission_forecast_free(emissions[i]);
    free(emissions);
    free(results);
    free(weights);
    future_rows_free(&future);
}

static SymbolTable *index_template_names(const Template *template)
{
    if (!template ||
        (!table_get_sequence_column(template->table) && store_sequence_count(template->store) == 1))
        return nullptr;
    SymbolTable *const names = symbol_table_new();
    Buffer name = {};
    for (uint64_t sequence = 0; sequence < store_sequence_count(template->store);
         sequence++, name.length = 0) {
        store_add_sequence_name(template->store, sequence, &name);
        if ((uint64_t)symbol_table_add(names, buffer_view(&name)) != sequence)
            die_at(store_locate_row(template->store, store_sequence_start(template->store, sequence)),
                   "the template has sequence '%.*s' twice; put its rows together",
                   VIEW_ARGS(buffer_view(&name)));
    }
    free(name.bytes);
    return names;
}

void report_forecasts(const Model *model, Input *input, const Options *options)
{
    Forecast forecast = {model, (size_t)options->ahead, .template = template_read(model, options, false)};
    forecast.template_names = index_template_names(forecast.template);
    const FilterMode mode = {.is_summary = true, .validation = VALIDATE_ROWS};
    SequenceTable table = {.filter = filter_open(model, input, options, mode, nullptr),
                           .scorer_count = 1,
                           .write = write_forecast,
                           .context = &forecast,
                           .check = check_forecasts,
                           .sequences_per_task = forecast.step_count > MAX_BUFFERED_LINES
                                                     ? UINT32_MAX
                                                     : LINES_PER_TASK / (forecast.step_count + 1) + 1};
    SequenceScorer scorer = sequence_scorer_new(model, table.filter.store, SUM_PRODUCT, true);
    table.scorers = &scorer;
    Buffer header = {};
    buffer_add(&header, view_of("\tahead"));
    append_names(&header, "p_", model->labels);
    append_column_names(model, &header);
    sequence_table_run(&table, buffer_view(&header));
    free(header.bytes);
    template_free(forecast.template);
    symbol_table_free(forecast.template_names);
}
