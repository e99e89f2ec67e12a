/* Reads a model file.  Records may come in any order, so emissions are built at `end`. */
#include "base/limits.h"
#include "base/output.h"
#include "model/build.h"
#include "model/column_records.h"
#include "model/file.h"

#include "model/transition_records.h"

enum { MAX_INFO = 1000 };

typedef struct {
    SourceLocation first_location, tie_location;
    Symbol tie, label; /* NO_SYMBOL until given */
} ParsedState;

typedef struct {
    Model *model;
    ColumnParser columns;
    SymbolTable *label_names;
    ParsedState *states;
    size_t state_capacity;
    TransitionParser *transitions;
    Covariance covariance;

    State latest; /* the state in the first field of the latest record */
    Scratch fields;
} ModelParser;

static State intern_state(void *context, const Record *record, size_t field)
{
    ModelParser *const parser = context;
    Model *const model = parser->model;
    const State state =
        (State)symbol_table_add_hinted(model->names, record->fields[field], (Symbol)parser->latest);
    if (field == 1)
        parser->latest = state;
    if (state == model->states) {
        if (++model->states > MAX_STATES)
            die_at(record->location, "the model has more than the limit of %d states", MAX_STATES);
        parser->states =
            reserve(parser->states, &parser->state_capacity, model->states, sizeof *parser->states);
        transition_parser_add_state(parser->transitions, record->location);
        parser->states[state] =
            (ParsedState){.first_location = record->location, .tie = NO_SYMBOL, .label = NO_SYMBOL};
    }
    return state;
}

/* The state in the first field; the pointer is valid until another state is named. */
static ParsedState *get_first_state(ModelParser *parser, const Record *record)
{
    const State state = intern_state(parser, record, 1);
    return &parser->states[state];
}

static void read_sequence(ModelParser *parser, const Record *record)
{
    if (parser->model->sequence)
        reject_duplicate_record(record->location, record->fields[0]);
    parser->model->sequence = keep_until_exit(view_copy(record->fields[1]));
}

static void read_covariance(ModelParser *parser, const Record *record)
{
    if (parser->covariance != COVARIANCE_UNSET)
        reject_duplicate_record(record->location, record->fields[0]);
    parser->covariance = find_covariance(record->fields[1]);
    if (parser->covariance == COVARIANCE_UNSET)
        die_at(record->location, "'%.*s' is not a covariance type; use full, diag, tied or spherical",
               VIEW_ARGS(record->fields[1]));
}

static void read_tie(ModelParser *parser, const Record *record)
{
    const State state = intern_state(parser, record, 1), other = intern_state(parser, record, 2);
    if (parser->states[state].tie != NO_SYMBOL)
        reject_duplicate_record(record->location, record->fields[0]);
    parser->states[state].tie = (Symbol)other;
    parser->states[state].tie_location = record->location;
}

static void read_label(ModelParser *parser, const Record *record)
{
    ParsedState *const state = get_first_state(parser, record);
    if (state->label != NO_SYMBOL)
        reject_duplicate_record(record->location, record->fields[0]);
    state->label = symbol_table_add(parser->label_names, record->fields[2]);
}

static void read_info(ModelParser *parser, const Record *record)
{
    if (parser->model->info_count == MAX_INFO)
        die_at(record->location, "the model has more than the limit of %d 'info' records", MAX_INFO);
    const StringView value = record->fields[2], last = record->fields[record->count - 1];
    char *const key = view_copy(record->fields[1]);
    model_set_info(parser->model, key, "%.*s", (int)(last.bytes + last.length - value.bytes), value.bytes);
    free(key);
}

static const struct {
    const char *keyword, *usage;
    size_t fields;
    void (*read)(ModelParser *parser, const Record *record);
} general_records[] = {
    {"sequence", "NAME", 1, read_sequence}, {"covariance", "TYPE", 1, read_covariance},
    {"tie", "STATE OTHER", 2, read_tie},    {"label", "STATE NAME", 2, read_label},
    {"info", "KEY VALUE", 2, read_info},
};

static void read_record(ModelParser *parser, const Record *record, StringView line)
{
    const StringView keyword = record->fields[0];
    RecordEntry *const entry = record_groups_add(&parser->columns.own, &parser->columns.dependent, record);
    if (entry) {
        entry->pdf_id = intern_state(parser, record, 1);
        return;
    }
    if (transition_parser_add(parser->transitions, record, line) ||
        column_parser_add(&parser->columns, record))
        return;
    for (size_t i = 0; i < LENGTH(general_records); i++)
        if (view_is(keyword, general_records[i].keyword)) {
            if (general_records[i].read != read_info || record->count < 3) /* a value may have spaces */
                record_require_fields(record, general_records[i].fields, general_records[i].usage);
            general_records[i].read(parser, record);
            return;
        }
    if (!parser->model->speech.count && !view_is(keyword, "speech"))
        die_at(record->location, "'%.*s' is not a model record; %s", VIEW_ARGS(keyword),
               memchr(keyword.bytes, ' ', keyword.length)
                   ? "use only tabs or only spaces in a line"
                   : "correct it, or add 'end' above this line if the model ends here");
    record_list_add(&parser->model->speech, line, record->location);
}

static void finish_labels(ModelParser *parser)
{
    Model *const model = parser->model;
    model->label = allocate(model->states, sizeof *model->label);
    if (symbol_table_count(parser->label_names) > 0)
        model->labels = symbol_table_new();
    for (Symbol state = 0; (size_t)state < model->states; state++) {
        const Symbol label = parser->states[state].label;
        model->label[state] =
            model->labels == model->names
                ? state
                : symbol_table_add(model->labels, label == NO_SYMBOL
                                                      ? symbol_table_name(model->names, state)
                                                      : symbol_table_name(parser->label_names, label));
    }
}

/* The state whose emission this state uses, with path compression. */
static Symbol find_tie_root(ModelParser *parser, Symbol state)
{
    Symbol root = state;
    for (size_t steps = 0; parser->states[root].tie != NO_SYMBOL; root = parser->states[root].tie)
        if (++steps > parser->model->states)
            die_at(parser->states[root].tie_location,
                   "the 'tie' records form a cycle; one of the states needs its own emission");
    while (state != root) {
        const Symbol next = parser->states[state].tie;
        parser->states[state].tie = root;
        state = next;
    }
    return root;
}

static void assign_pdf_ids(ModelParser *parser, StringView *names, SourceLocation *locations)
{
    Model *const model = parser->model;
    uint32_t *const numbers = allocate(model->states, sizeof *numbers); /* from 1 */
    model->pdf_ids = allocate(model->states, sizeof *model->pdf_ids);
    for (Symbol state = 0; (size_t)state < model->states; state++) {
        const Symbol root = find_tie_root(parser, state);
        if (numbers[root] == 0) {
            names[model->pdf_count] = symbol_table_name(model->names, root);
            locations[model->pdf_count] = parser->states[root].first_location;
            numbers[root] = (uint32_t)++model->pdf_count;
        }
        model->pdf_ids[state] = numbers[root] - 1;
    }
    free(numbers);
}

/* Replaces the state of each entry by its pdf id. */
static void resolve_ties(const ModelParser *parser, RecordGroups *groups, const StringView *names,
                         const SourceLocation *locations)
{
    groups->state_names = names;
    groups->state_locations = locations;
    for (size_t group = 0; group < record_groups_count(groups); group++)
        for (size_t i = 0; i < groups->groups[group].count; i++) {
            uint32_t *const id = &groups->groups[group].entries[i].pdf_id;
            if (parser->states[*id].tie != NO_SYMBOL)
                die_at(records_locate(&groups->groups[group], i),
                       "state '%.*s' is tied, so it cannot have an emission of its own; remove this or its "
                       "'tie'",
                       VIEW_ARGS(symbol_table_name(parser->model->names, (Symbol)*id)));
            *id = parser->model->pdf_ids[*id];
        }
}

/* The design has its observations before the transitions add inputs to it, and is complete before the
 * emissions point into it. */
static void finish_model(ModelParser *parser, SourceLocation end)
{
    Model *const model = parser->model;
    Design *const design = parser->columns.design;
    StringView *const names = allocate(model->states, sizeof *names);
    SourceLocation *const locations = allocate(model->states, sizeof *locations);
    assign_pdf_ids(parser, names, locations);
    resolve_ties(parser, &parser->columns.own, names, locations);
    resolve_ties(parser, &parser->columns.dependent, names, locations);
    column_parser_add_observations(&parser->columns, names, model->pdf_count);
    transition_parser_finish(parser->transitions, end);
    finish_labels(parser);
    column_parser_add_inputs(&parser->columns);
    model_set_columns(model, design->columns, design->observation_count, parser->covariance);
    for (Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++) {
        emission->origin = locations[model->pdf_count - 1];
        column_parser_read_emission(&parser->columns, emission);
        emission->origin = (SourceLocation){};
    }
    free(locations);
    free(names);
}

static void read_version(const Record *record)
{
    if (!view_is(record->fields[0], "model"))
        die_at(record->location, "this is not a model, which starts with 'model %d'; see hmm-model(5)",
               MODEL_FORMAT);
    record_require_fields(record, 1, "1");
    if (record_parse_index(record, 1, 1, INT32_MAX) > MODEL_FORMAT)
        die_at(record->location, "the model is of format %.*s, and this release reads up to %d; upgrade it",
               VIEW_ARGS(record->fields[1]), MODEL_FORMAT);
}

/* Returns the location of `end`. */
static SourceLocation read_records(ModelParser *parser, Input *input)
{
    bool has_started = false;
    for (StringView line; input_read_line(input, &line);) {
        const Record record = record_split(line, input_location(input), &parser->fields);
        if (record.count == 0)
            continue;
        if (!has_started)
            read_version(&record);
        else if (view_is(record.fields[0], "end") && record.count == 1)
            return record.location;
        else
            read_record(parser, &record, line);
        has_started = true;
    }
    die_at(input_location(input), "%s",
           has_started ? "the model is truncated: it has no 'end' line; write it again"
                       : "there is no model here: the input is empty");
}

Model *model_read(Input *input)
{
    Model *const model = allocate(1, sizeof *model);
    ModelParser parser = {.model = model, .columns.design = design_new(), .label_names = symbol_table_new()};
    model->names = model->labels = symbol_table_new();
    model->design = parser.columns.design;
    parser.transitions = transition_parser_new(model, intern_state, &parser);
    const SourceLocation end = read_records(&parser, input);
    if (input_mark_used(input))
        output_require_model(true);
    if (parser.columns.column_count == 0 || model->states == 0)
        die_at(end, "the model has no %s",
               model->states ? "columns; add 'column NAME FAMILY'" : "states; add 'start STATE P'");
    finish_model(&parser, end);
    column_parser_free(&parser.columns);
    model_prepare(model);

    symbol_table_free(parser.label_names);
    free(parser.fields.bytes);
    free(parser.states);
    return model;
}
