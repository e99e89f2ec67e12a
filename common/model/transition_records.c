/* Reads and writes the records of a model's start distribution and transitions. */
#include "model/transition_records.h"

#include "emission/probability_vector.h"
#include "model/continuous_transitions.h"
#include "model/covariate_transitions.h"
#include "model/durations.h"

typedef struct {
    double start, stop;
    SourceLocation location; /* of the state's last `trans` or `stop` record, or else of its first mention */
} ParsedState;

struct TransitionParser {
    Model *model;
    StateLookup *look_up_state;
    void *context;
    ParsedState *states;
    Arc *arcs; /* of the `trans` or the `intensity` records */
    size_t state_capacity, arc_count, arc_capacity;
    /* Of the last such record; zero if there is none. */
    SourceLocation start_location, stationary_location, trans_location, stop_location;
    const TransitionKind *kind; /* null until a record selects one */
    const char *kind_keyword;
    SourceLocation kind_location;
    RecordList deferred; /* the records that the kind reads once the arcs are known */
};

TransitionParser *transition_parser_new(Model *model, StateLookup *look_up_state, void *context)
{
    return duplicate(&(TransitionParser){.model = model, .look_up_state = look_up_state, .context = context},
                     1, sizeof(TransitionParser));
}

void transition_parser_add_state(TransitionParser *parser, SourceLocation location)
{
    const size_t count = parser->model->states;
    parser->states = reserve(parser->states, &parser->state_capacity, count, sizeof *parser->states);
    parser->states[count - 1] = (ParsedState){.location = location};
}

static void read_start(TransitionParser *parser, const Record *record)
{
    const State state = parser->look_up_state(parser->context, record, 1);
    if (!store_once(&parser->states[state].start, record_parse_probability(record, 2)))
        reject_duplicate_record(record->location, record->fields[0]);
    parser->start_location = record->location;
}

static void read_stationary(TransitionParser *parser, const Record *record)
{
    parser->stationary_location = record->location;
}

static void read_stop(TransitionParser *parser, const Record *record)
{
    const State state = parser->look_up_state(parser->context, record, 1);
    if (!store_once(&parser->states[state].stop, record_parse_probability(record, 2)))
        reject_duplicate_record(record->location, record->fields[0]);
    parser->states[state].location = record->location;
    parser->stop_location = record->location;
}

static void add_arc(TransitionParser *parser, const Record *record, double value)
{
    const State from = parser->look_up_state(parser->context, record, 1);
    const State to = parser->look_up_state(parser->context, record, 2);
    parser->arcs = reserve(parser->arcs, &parser->arc_capacity, parser->arc_count + 1, sizeof *parser->arcs);
    parser->arcs[parser->arc_count++] = (Arc){from, to, value, record->location.line};
    parser->states[from].location = record->location;
}

static void read_trans(TransitionParser *parser, const Record *record)
{
    add_arc(parser, record, record_parse_probability(record, 3));
    parser->trans_location = record->location;
}

static void read_intensity(TransitionParser *parser, const Record *record)
{
    add_arc(parser, record, record_parse_number(record, 3));
    const Arc arc = parser->arcs[parser->arc_count - 1];
    if (arc.from == arc.to)
        die_at(record->location,
               "an 'intensity' joins two different states; the diagonal follows from the others");
    if (!(arc.probability >= 0 && arc.probability <= 1e150))
        die_at(record->location, "an 'intensity' must be from 0 to 1e150");
}

static const struct {
    const char *keyword, *usage;
    size_t field_count, state_count;
    const TransitionKind *kind;
    void (*read)(TransitionParser *parser, const Record *record); /* null for a deferred record */
} record_types[] = {
    {"trans", "FROM TO P", 3, .read = read_trans},
    {"start", "STATE P", 2, .read = read_start},
    {"stop", "STATE P", 2, .read = read_stop},
    {"stationary", "", 0, .read = read_stationary},
    {"intensity", "FROM TO RATE", 3, 0, &continuous_transitions, read_intensity},
    {"time", "COLUMN", 1, 0, &continuous_transitions, nullptr},
    {"trans-coefficient", "FROM TO TERM VALUE", 4, 2, &covariate_transitions, nullptr},
    {"trans-term", "TERM MEAN SD", 3, 0, &covariate_transitions, nullptr},
    {"trans-origin", "TERM VALUE", 2, 0, &covariate_transitions, nullptr},
    {"duration", "STATE FAMILY VALUE...", 3, 1, &duration_transitions, nullptr},
    {"duration-tail", "STATE P", 2, 1, &duration_transitions, nullptr},
};

[[noreturn]] static void reject_combination(const TransitionParser *parser, SourceLocation location,
                                            const char *keyword)
{
    die_at(location, "'%s' records do not combine with '%s' records; remove one kind", keyword,
           parser->kind_keyword);
}

bool transition_parser_add(TransitionParser *parser, const Record *record, StringView line)
{
    size_t i = 0;
    while (i < LENGTH(record_types) && !view_is(record->fields[0], record_types[i].keyword))
        i++;
    if (i == LENGTH(record_types))
        return false;
    if (!strstr(record_types[i].usage, "...") || record->count <= record_types[i].field_count)
        record_require_fields(record, record_types[i].field_count, record_types[i].usage);
    if (record_types[i].kind) {
        if (parser->kind && parser->kind != record_types[i].kind)
            reject_combination(parser, record->location, record_types[i].keyword);
        parser->kind = record_types[i].kind;
        parser->kind_keyword = record_types[i].keyword;
        parser->kind_location = record->location;
    }
    for (size_t field = 1; field <= record_types[i].state_count; field++)
        parser->look_up_state(parser->context, record, field);
    if (record_types[i].read)
        record_types[i].read(parser, record);
    else
        record_list_add(&parser->deferred, line, record->location);
    return true;
}

/* Also sorts the parser's arcs. */
static void set_arcs(TransitionParser *parser, const char *file, const char *keyword)
{
    model_set_arcs(parser->model, parser->arcs, parser->arc_count);
    for (size_t i = 1; i < parser->arc_count; i++)
        if (parser->arcs[i].from == parser->arcs[i - 1].from && parser->arcs[i].to == parser->arcs[i - 1].to)
            reject_duplicate_record((SourceLocation){file, parser->arcs[i].line}, view_of(keyword));
}

static void finish_continuous(TransitionParser *parser)
{
    if (parser->trans_location.line)
        reject_combination(parser, parser->trans_location, "trans");
    if (parser->deferred.count == 0)
        die_at(parser->kind_location, "'intensity' needs a 'time COLUMN' record");
    Scratch fields = {};
    const Record record = record_list_get_record(&parser->deferred, parser->deferred.count - 1, &fields);
    if (parser->deferred.count > 1)
        reject_duplicate_record(record.location, record.fields[0]);
    design_add_input((Design *)parser->model->design, record.fields[1], INPUT_TIME, CELL_TIME,
                     record.location);
    free(fields.bytes);
    set_arcs(parser, record.location.file, "intensity");
    continuous_transitions_set(parser->model, parser->arcs, parser->arc_count);
}

static void finish_arcs(TransitionParser *parser, const char *file)
{
    Model *const model = parser->model;
    set_arcs(parser, file, "trans");
    model->stop = parser->stop_location.line ? allocate(model->states, sizeof *model->stop) : nullptr;
    double *const outgoing = allocate(model->states + 1, sizeof *outgoing);
    for (State state = 0; state < model->states; state++) {
        if (model->stop)
            model->stop[state] = parser->states[state].stop;
        const size_t count =
            get_outgoing_probabilities(model, state, model->arcs.probability, model->stop, outgoing);
        probabilities_validate(outgoing, count, parser->states[state].location,
                               model->stop ? "'trans' and 'stop' probabilities" : "'trans' probabilities",
                               symbol_table_name(model->names, (Symbol)state));
        set_outgoing_probabilities(model, state, outgoing);
    }
    free(outgoing);
}

void transition_parser_finish(TransitionParser *parser, SourceLocation end)
{
    Model *const model = parser->model;
    const bool is_stationary = parser->stationary_location.line > 0;
    model->start = allocate(model->states, sizeof *model->start);
    for (State state = 0; state < model->states; state++)
        model->start[state] = parser->states[state].start;
    if (!is_stationary)
        probabilities_validate(model->start, model->states,
                               parser->start_location.line ? parser->start_location : end,
                               "'start' probabilities", view_of(""));
    if (parser->kind && parser->stop_location.line)
        reject_combination(parser, parser->stop_location, "stop");
    if (parser->kind == &continuous_transitions)
        finish_continuous(parser);
    else if (parser->arc_count > 0 || parser->stop_location.line)
        finish_arcs(parser, end.file);
    if (parser->kind == &covariate_transitions)
        covariate_transitions_read(model, &parser->deferred);
    if (parser->kind == &duration_transitions)
        durations_read(model, &parser->deferred);
    const char *const start_info = model_get_info(model, "start");
    if (model_has_transitions(model) && start_info && strcmp(start_info, "smoothed") == 0)
        model->start_kind = START_SMOOTHED;
    if (is_stationary) {
        const char *const cause = model_has_transitions(model) ? transitions_check_stationary(model)
                                                               : "the model has no transitions";
        if (cause)
            die_at(parser->stationary_location, "'stationary' is not possible, because %s; remove the record",
                   cause);
        model->start_kind = START_STATIONARY;
        ((Design *)model->design)->needs_first_transition_terms = true;
    }
    record_list_free(&parser->deferred);
    free(parser->states);
    free(parser->arcs);
    free(parser);
}

void transitions_format(const Model *model, Buffer *out)
{
    if (model->start_kind == START_STATIONARY)
        buffer_add(out, view_of("stationary\n"));
    /* A start of zero is written too, because states are numbered in the order of their first records. */
    for (State state = 0; state < model->states; state++)
        record_add_line(out, "start", (StringView[]){symbol_table_name(model->names, (Symbol)state)}, 1,
                        model->start + state, 1);
    if (model_has_transitions(model))
        model->transition_kind->format(model, out);
}
