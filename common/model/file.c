/* Locates a program's model, and formats models. */
#include "model/file.h"

#include "base/output.h"
#include "base/thread_pool.h"

#include "emission/regression.h"
#include "emission/row_completion.h"
#include "model/column_records.h"
#include "model/transition_records.h"

Model *model_read_file(const char *path)
{
    Input *const input = input_open_file(path);
    if (strcmp(path, "-") == 0 && !input_starts_with(input, "model") && !input_is_exhausted(input))
        die_at(input_location(input),
               "-m - reads the model from standard input, which does not start with one; pipe in the model "
               "and name the table, or give -m the model's file");
    Model *const model = model_read(input);
    input_close(input);
    return model;
}

Model *model_check_purpose(Model *model, bool allows_speech)
{
    if (model && model->speech.count > 0 && !allows_speech)
        die_at((SourceLocation){model->speech.file, model->speech.lines[0].line},
               "this is a speech model; use it with phone-decode, phone-align or hmm-show");
    return model;
}

Model *model_load(StringList paths, Input *stream, bool allows_speech)
{
    Model *const given = paths.count > 0 ? model_read_file(paths.items[0]) : nullptr;
    Model *const streamed = input_starts_with(stream, "model") ? model_read(stream) : nullptr;
    if (given)
        model_free(streamed);
    return model_check_purpose(given ? given : streamed, allows_speech);
}

Model *model_require(StringList paths, Input *stream)
{
    Model *const model = model_load(paths, stream, false);
    StringView line;
    if (!model && !input_read_line(stream, &line))
        die("the input is empty, with no model and no table");
    if (!model)
        die_usage("there is no model; name one with -m, or put one before the table");
    return model;
}

TableRequest model_make_table_request(const Model *model, const TableOptions *options)
{
    return (TableRequest){.options = options,
                          .columns = model->columns,
                          .column_count = MAX(model->column_count, model->design->column_count),
                          .sequence = model->sequence,
                          .after_model = true,
                          .finish_rows = complete_rows,
                          .is_ordered = model_has_transitions(model) || model->design->order > 0};
}

static StringView get_state_name(const Model *model, size_t state)
{
    return symbol_table_name(model->names, (Symbol)state);
}

static void format_header(const Model *model, Buffer *out)
{
    buffer_printf(out, "model\t%d\n", MODEL_FORMAT);
    for (size_t i = 0; i < model->info_count; i++)
        buffer_printf(out, "info\t%s\t%s\n", model->info[i].key, model->info[i].value);
    columns_format(model, out);
    if (model->sequence)
        buffer_printf(out, "sequence\t%s\n", model->sequence);
    if (model_get_gaussian(model))
        buffer_printf(out, "covariance\t%s\n", covariance_get_name(model_get_gaussian(model)->covariance));
}

static void format_labels(const Model *model, Buffer *out)
{
    for (size_t state = 0; model->labels != model->names && state < model->states; state++)
        record_add_line(out, "label",
                        (StringView[]){get_state_name(model, state),
                                       symbol_table_name(model->labels, model->label[state])},
                        2, nullptr, 0);
}

/* Emissions are most of a large model's text, so states are formatted in parallel. */
enum { NUMBERS_PER_TASK = 8192 };

typedef struct {
    const Model *model;
    size_t states_per_task;
    State *owners; /* each pdf's first state */
    Buffer *parts;
    TextSink *sink;
    void *context;
} EmissionFormatter;

static void format_states(void *context, size_t task, size_t worker)
{
    const EmissionFormatter *const formatter = context;
    const Model *const model = formatter->model;
    for (size_t state = task * formatter->states_per_task;
         state < MIN((task + 1) * formatter->states_per_task, model->states); state++) {
        const StringView names[] = {get_state_name(model, state),
                                    get_state_name(model, formatter->owners[model->pdf_ids[state]])};
        if (formatter->owners[model->pdf_ids[state]] != state)
            record_add_line(&formatter->parts[worker], "tie", names, 2, nullptr, 0);
        else
            for (size_t i = 0; i < model->emission_count; i++) {
                model->emissions[i].family->write(&model->emissions[i], model->pdf_ids[state], names[0],
                                                  &formatter->parts[worker]);
                regression_write(&model->emissions[i], model->pdf_ids[state], names[0],
                                 &formatter->parts[worker]);
            }
    }
}

static void write_worker_part(void *context, size_t, size_t worker)
{
    const EmissionFormatter *const formatter = context;
    formatter->sink(formatter->context, &formatter->parts[worker]);
    formatter->parts[worker].length = 0;
}

static void format_emissions(const Model *model, TextSink *sink, void *context)
{
    EmissionFormatter formatter = {
        .model = model,
        .states_per_task = NUMBERS_PER_TASK * model->states / model_count_emission_values(model) + 1,
        .owners = allocate(model->pdf_count, sizeof(State)),
        .parts = allocate(pool_worker_count(), sizeof(Buffer)),
        .sink = sink,
        .context = context};
    for (State state = (State)model->states; state-- > 0;)
        formatter.owners[model->pdf_ids[state]] = state;
    pool_run(divide_up(model->states, formatter.states_per_task), format_states, write_worker_part,
             &formatter);
    for (size_t worker = 0; worker < pool_worker_count(); worker++)
        free(formatter.parts[worker].bytes);
    free(formatter.parts);
    free(formatter.owners);
}

void model_format(const Model *model, TextSink *sink, void *context)
{
    Buffer text = {};
    format_header(model, &text);
    transitions_format(model, &text);
    format_labels(model, &text);
    sink(context, &text);
    format_emissions(model, sink, context);
    text.length = 0;
    for (size_t i = 0; i < model->speech.count; i++) {
        buffer_add(&text, record_list_get_line(&model->speech, i));
        buffer_add(&text, view_of("\n"));
    }
    buffer_add(&text, view_of("end\n"));
    sink(context, &text);
    free(text.bytes);
}

static void write_part(void *, Buffer *part)
{
    output_drain(part);
}

void model_write(const Model *model)
{
    model_format(model, write_part, nullptr);
    output_require_model(false);
}
