/* hmm-sample: simulation.  The path is drawn sequentially from one random stream.  The observations are drawn
 * in parallel, with a separate stream for each block of rows, unless they depend on earlier rows. */
#include "base/output.h"
#include "base/thread_pool.h"
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "cli/filter/template.h"
#include "emission/row_completion.h"
#include "model/simulator.h"

enum { DEFAULT_MAX_ROWS = 1000000, BLOCK_CELLS = 16384, BLOCKS_PER_BATCH = 32 };

typedef struct {
    uint64_t sequence; /* from 1 */
    uint64_t position; /* in its sequence, from 0 */
    State state;
} PathStep;

typedef struct {
    const Model *model;
    Labels labels;
    uint64_t seed, length, sequences;
    Simulator *simulator;
    Template *template; /* or null */

    Random random;
    PathStep next;
    uint64_t next_row; /* over all sequences */
    StepBuffer step_buffer;
    bool has_truncated;

    PathStep *steps;
    size_t count, block_rows;
    uint64_t first_block;
    FilterWorker *workers;
    double *numbers; /* the cells of the latest row, if rows depend on earlier ones */
    Symbol *symbols;
} Sampler;

static State draw_state(Sampler *sampler)
{
    const PathStep step = sampler->next;
    if (step.sequence > sampler->sequences)
        return 0;
    const size_t has_previous = step.position > 0;
    const Rows rows = transitions_vary_by_row(sampler->model)
                          ? store_rows(sampler->template->store, sampler->next_row - has_previous,
                                       1 + has_previous, &sampler->workers->fetched)
                          : (Rows){};
    return simulator_draw_state(sampler->simulator, step.state, step.position, rows, &sampler->step_buffer,
                                &sampler->random);
}

static void advance_path(Sampler *sampler)
{
    const Model *const model = sampler->model;
    PathStep *const step = &sampler->next;
    sampler->next_row++;
    bool ends_sequence =
        sampler->template
            ? sampler->next_row == store_sequence_start(sampler->template->store, step->sequence)
            : step->position + 1 == sampler->length;
    sampler->has_truncated |= ends_sequence && model->stop && model->stop[step->state] == 0;
    if (!ends_sequence) {
        step->position++;
        step->state = draw_state(sampler);
    }
    if (ends_sequence || step->state == model->states) {
        *step = (PathStep){.sequence = step->sequence + 1};
        step->state = draw_state(sampler);
    }
}

static void append_observations(const Sampler *sampler, State state, const double *numbers,
                                const Symbol *symbols, Buffer *out)
{
    const Model *const model = sampler->model;
    const size_t max_bytes = (model->number_width + 1) * CELL_CAPACITY + sampler->labels.max_bytes + 1;
    char *end = buffer_reserve(out, max_bytes);
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++) {
        *end++ = '\t';
        if (column->type != CELL_SYMBOL) {
            end = format_exact(end, *numbers++);
            continue;
        }
        const Symbol symbol = *symbols++;
        const StringView name = (size_t)symbol < symbol_table_count(column->symbols)
                                    ? symbol_table_name(column->symbols, symbol)
                                    : view_of("<other>");
        buffer_commit(out, end);
        end = (char *)memcpy(buffer_reserve(out, name.length + max_bytes), name.bytes, name.length) +
              name.length;
    }
    end = put_label(end, &sampler->labels, (size_t)model->label[state]);
    *end++ = '\n';
    buffer_commit(out, end);
}

/* Appends the sequence and any input cells of a row, and loads those cells. */
static void append_inputs(const Sampler *sampler, PathStep step, double *numbers, Symbol *symbols,
                          FilterWorker *worker)
{
    const Template *const template = sampler->template;
    if (!template) {
        buffer_commit(&worker->text,
                      format_count(buffer_reserve(&worker->text, CELL_CAPACITY), step.sequence));
        return;
    }
    const uint64_t row = store_sequence_start(template->store, step.sequence - 1) + step.position;
    template_copy_inputs(template, row, &worker->fetched, numbers, symbols);
    store_add_sequence_name(template->store, step.sequence - 1, &worker->text);
    table_add_kept_cells(template->table, lines_at(store_lines(template->store, row, 1, &worker->fetched), 0),
                         &worker->text);
}

static void format_block(void *context, size_t block, size_t worker)
{
    const Sampler *const sampler = context;
    const Model *const model = sampler->model;
    const bool has_lags = model->design->order > 0;
    Random random = random_new(sampler->seed, 1 + sampler->first_block + block);
    double *const numbers = has_lags ? sampler->numbers : allocate(model->number_width, sizeof *numbers);
    Symbol *const symbols = has_lags ? sampler->symbols : allocate(model->symbol_width, sizeof *symbols);
    for (size_t row = block * sampler->block_rows;
         row < MIN((block + 1) * sampler->block_rows, sampler->count); row++) {
        const PathStep step = sampler->steps[row];
        if (has_lags)
            (step.position == 0 ? clear_derived_cells : advance_derived_cells)(model->design, numbers,
                                                                               symbols);
        append_inputs(sampler, step, numbers, symbols, &sampler->workers[worker]);
        simulator_draw_row(sampler->simulator, step.state, &random, numbers, symbols);
        append_observations(sampler, step.state, numbers, symbols, &sampler->workers[worker].text);
    }
    if (has_lags)
        return;
    free(numbers);
    free(symbols);
}

static void write_block(void *context, size_t, size_t worker)
{
    output_drain(&((Sampler *)context)->workers[worker].text);
}

/* Readers find the model's columns by name, so a model column named seq keeps that name. */
static void write_sample_header(const Model *model, const Template *template)
{
    bool observes_seq = false;
    for (size_t i = 0; i < model->column_count; i++)
        observes_seq |= strcmp(model->columns[i].name, "seq") == 0;
    Buffer names = {};
    buffer_add(&names, view_of(observes_seq ? "\tseq_2" : "\tseq"));
    if (template)
        table_add_kept_names(template->table, &names);
    for (size_t i = 0; i < model->column_count; i++)
        record_add_text(&names, view_of(model->columns[i].name));
    buffer_add(&names, view_of("\ttrue_state"));
    write_header(nullptr, buffer_view(&names));
    free(names.bytes);
}

void report_sample(const Model *model, const Options *options)
{
    for (size_t i = 0; i < model->column_count; i++)
        if (model->columns[i].type == CELL_LOG)
            die("column %s holds an outside model's log-likelihoods, so it cannot be sampled",
                model->columns[i].name);
    if (options->template && model->stop)
        die_usage("--template sets the length of each sequence, so it does not combine with 'stop' records");
    Sampler sampler = {.model = model,
                       .template = template_read(model, options, true),
                       .next.sequence = 1,
                       .numbers = allocate(model->number_width, sizeof(double)),
                       .symbols = allocate(model->symbol_width, sizeof(Symbol)),
                       .labels = labels_new(model),
                       .block_rows = BLOCK_CELLS / (model->column_count + 2) + 1,
                       .seed = options->seed == UNSET ? DEFAULT_SEED : (uint64_t)options->seed,
                       .length = options->length != UNSET ? (uint64_t)options->length
                                 : model->stop            ? DEFAULT_MAX_ROWS
                                                          : DEFAULT_LENGTH,
                       .sequences = options->sequences == UNSET ? 1 : (uint64_t)options->sequences,
                       .workers = allocate(pool_worker_count(), sizeof(FilterWorker))};
    if (sampler.template)
        sampler.sequences = store_sequence_count(sampler.template->store);
    const size_t capacity = BLOCKS_PER_BATCH * sampler.block_rows;
    sampler.random = random_new(sampler.seed, 0);
    sampler.steps = allocate(capacity, sizeof *sampler.steps);
    sampler.simulator = simulator_new(model);
    write_sample_header(model, sampler.template);
    for (sampler.next.state = draw_state(&sampler); sampler.next.sequence <= sampler.sequences;
         sampler.first_block += BLOCKS_PER_BATCH) {
        for (sampler.count = 0; sampler.count < capacity && sampler.next.sequence <= sampler.sequences;
             advance_path(&sampler))
            sampler.steps[sampler.count++] = sampler.next;
        const size_t block_count = divide_up(sampler.count, sampler.block_rows);
        if (model->design->order == 0)
            pool_run(block_count, format_block, write_block, &sampler);
        for (size_t block = 0; model->design->order > 0 && block < block_count; block++) {
            format_block(&sampler, block, 0);
            write_block(&sampler, block, 0);
        }
    }
    if (sampler.has_truncated)
        notice("some sequences were truncated at %ju rows, in a state that cannot stop; increase -n",
               (uintmax_t)sampler.length);
    simulator_free(sampler.simulator);
    template_free(sampler.template);
    step_buffer_free(&sampler.step_buffer);
    for (size_t i = 0; i < pool_worker_count(); i++) {
        free(sampler.workers[i].text.bytes);
        store_scratch_free(&sampler.workers[i].fetched);
    }
    free(sampler.numbers);
    free(sampler.symbols);
    free(sampler.workers);
    free(sampler.steps);
    free(sampler.labels.names);
}
