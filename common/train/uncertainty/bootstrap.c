/* Each replicate has its own random stream, and starts EM from the generating model, which keeps the states
 * in their order (Efron and Tibshirani 1993; Zucchini, MacDonald and Langrock 2016). */
#include "train/uncertainty/bootstrap.h"

#include "base/cpu.h"
#include "base/thread_pool.h"
#include "emission/row_completion.h"
#include "model/duration_expansion.h"
#include "model/simulator.h"
#include "train/em.h"

#include <math.h>

enum { MAX_ITERATIONS = 1000 };

/* The gain in total log-likelihood at which a refit stops.  Sampling error is of the order of 1. */
static constexpr double MIN_GAIN = 1e-4;

typedef struct {
    const Model *model;
    const UpdateRules *rules;
    const ParameterList *list;
    const RowStore *store;
    const Simulator *simulator;
    size_t replicate_count, memory;
    uint64_t seed;
    double *values;
} Bootstrap;

/* Replaces the previous row in `numbers` and `symbols` by a new draw.  The new row has the inputs and the
 * missing cells of `original`.  It keeps the lags of `original` at the start of a sequence, and after missing
 * cells. */
static void draw_row_like(const Bootstrap *bootstrap, State state, Rows original, uint64_t position,
                          Random *random, double *numbers, Symbol *symbols)
{
    const Design *const design = bootstrap->model->design;
    if (position > design->order)
        advance_derived_cells(design, numbers, symbols);
    bool has_observation = false;
    for (size_t column = 0; column < design->column_count; column++) {
        const size_t i = design->details[column].storage_index;
        const bool is_symbol = design->columns[column].type == CELL_SYMBOL;
        if (design->details[column].roles == INPUT_DERIVED && position > design->order &&
            (is_symbol || !isnan(numbers[i])))
            continue;
        if (is_symbol)
            symbols[i] = original.symbols[i];
        else
            numbers[i] = original.numbers[i];
        has_observation |=
            column < design->observation_count && (is_symbol ? symbols[i] != NO_SYMBOL : !isnan(numbers[i]));
    }
    if (has_observation)
        simulator_draw_row(bootstrap->simulator, state, random, numbers, symbols);
    for (size_t column = 0; column < design->observation_count; column++) {
        const size_t i = design->details[column].storage_index;
        if (design->columns[column].type == CELL_SYMBOL)
            symbols[i] = original.symbols[i] == NO_SYMBOL ? NO_SYMBOL : symbols[i];
        else
            numbers[i] = isnan(original.numbers[i]) ? NAN : numbers[i];
    }
}

static RowStore *simulate_table(const Bootstrap *bootstrap, Random *random)
{
    const Model *const model = bootstrap->model;
    RowStore *const table = store_new(bootstrap->memory);
    double *const numbers = allocate(model->number_width + MAX_LANES, sizeof *numbers);
    Symbol *const symbols = allocate(model->symbol_width, sizeof *symbols);
    StoreScratch scratch = {};
    StepBuffer buffer = {};
    for (uint64_t sequence = 0; sequence < store_sequence_count(bootstrap->store); sequence++) {
        const uint64_t first = store_sequence_start(bootstrap->store, sequence);
        const uint64_t length = store_sequence_start(bootstrap->store, sequence + 1) - first;
        State state = 0;
        for (uint64_t row = 0; model->stop || row < length; row++) {
            const size_t has_previous = row % length > 0;
            const Rows step =
                store_rows(bootstrap->store, first + row % length - has_previous, 1 + has_previous, &scratch);
            state = simulator_draw_state(bootstrap->simulator, state, row, step, &buffer, random);
            if (model->stop && state == model->states)
                break;
            draw_row_like(bootstrap, state, rows_slice(step, has_previous, 1), row, random, numbers, symbols);
            store_append(table,
                         (Rows){1, model->number_width, model->symbol_width, numbers, symbols, nullptr},
                         row == 0);
        }
    }
    store_scratch_free(&scratch);
    step_buffer_free(&buffer);
    free(symbols);
    free(numbers);
    return table;
}

/* A refit can remove a parameter, such as a point mass that the replicate does not contain.  Its value is 0.
 */
static void record_replicate(const Bootstrap *bootstrap, const Model *model, size_t replicate)
{
    Statistics *const unused = statistics_new(model);
    ParameterList list = model_describe_parameters(model, bootstrap->rules, unused);
    for (size_t i = 0, next = 0; i < bootstrap->list->count && next < list.count; i++)
        if (strcmp(bootstrap->list->names[i], list.names[next]) == 0)
            bootstrap->values[i * bootstrap->replicate_count + replicate] = list.values[next++];
    parameter_list_free(&list);
    statistics_free(unused);
}

static void fit_replicate(void *context, size_t replicate, size_t)
{
    const Bootstrap *const bootstrap = context;
    Random random = random_new(bootstrap->seed, replicate);
    RowStore *const table = simulate_table(bootstrap, &random);
    EStepWorkspace *const workspace = e_step_workspace_new(table);
    Fit fit = {.model = model_copy(bootstrap->model)};
    const StopCriteria criteria = {.iterations = MAX_ITERATIONS,
                                   .tolerance = MIN_GAIN / (double)store_row_count(table)};
    em_run(&fit, e_step_from_workspace(workspace), bootstrap->rules, &criteria);
    if (!isfinite(fit.loglik))
        die("bootstrap replicate %zu has probability 0 under the model that generated it", replicate + 1);
    record_replicate(bootstrap, fit.model, replicate);
    fit_free(&fit);
    e_step_workspace_free(workspace);
    store_free(table);
}

static void report_progress(void *context, size_t replicate, size_t)
{
    progress_report("bootstrap", replicate + 1, ((Bootstrap *)context)->replicate_count, NAN);
}

double *run_bootstrap(const Model *model, const UpdateRules *rules, const ParameterList *list,
                      const RowStore *store, size_t replicate_count, uint64_t seed)
{
    for (size_t i = 0; i < model->emission_count; i++) {
        if (model->emissions[i].details->contexts)
            die_usage("--bootstrap does not combine with --order on a categorical column");
        if (!model->emissions[i].family->sample)
            die_usage("--bootstrap cannot simulate a column of the family %s",
                      model->emissions[i].family->name);
    }
    if (model->stop && design_has_inputs(model->design))
        die_usage("--bootstrap cannot combine stop records with covariates, lags, trials or times");
    Model *const compiled = model_compile_durations(model_copy(model), EXPAND_FOR_SUMS);
    Simulator *const simulator = simulator_new(compiled);
    Bootstrap bootstrap = {model,
                           rules,
                           list,
                           store,
                           simulator,
                           replicate_count,
                           memory_get_limit() / 4 / pool_worker_count(),
                           random_derive_seed(seed, RANDOM_BOOTSTRAP),
                           allocate(list->count, replicate_count * sizeof(double))};
    pool_run(replicate_count, fit_replicate, report_progress, &bootstrap);
    simulator_free(simulator);
    model_free(compiled);
    return bootstrap.values;
}
