/* Converts constant transitions to durations, from a model file or as a starting point for training. */
#include "model/durations.h"

#include "emission/probability_vector.h"

enum { MAX_INITIAL_TABLE_LENGTH = 1000 };

/* Takes over `durations`, whose families and sizes are set.  A state with a duration keeps an arc to itself
 * for the representative matrix, but that arc has probability 0 at the end of a stay. */
static void set_durations(Model *model, Duration *durations)
{
    const Arcs old = model->arcs;
    Arc *const arcs = allocate(old.count + model->states, sizeof *arcs);
    size_t count = 0;
    for (State from = 0; from < model->states; from++) {
        const bool has_duration = durations[from].family != DURATION_NONE;
        for (size_t arc = old.first[from]; arc < old.first[from + 1]; arc++)
            if (old.to[arc] != from || !has_duration)
                arcs[count++] = (Arc){from, old.to[arc], old.probability[arc], 0};
        if (has_duration)
            arcs[count++] = (Arc){from, from, 1, 0};
    }
    model_set_arcs(model, arcs, count);
    size_t value_count = model->arcs.count;
    for (State state = 0; state < model->states; value_count += durations[state++].size)
        durations[state].offset = value_count;
    transitions_set_kind(model, &duration_transitions, value_count);
    model->transitions.arc_width = 1;
    model->transitions.durations = durations;
    double *const values =
        memcpy(model->transitions.values, model->arcs.probability, model->arcs.count * sizeof *values);
    for (State state = 0; state < model->states; state++)
        if (durations[state].family != DURATION_NONE)
            values[arcs_find(&model->arcs, state, state)] = 0;
    free(arcs);
}

void durations_initialize(Model *model, DurationFamily family)
{
    Duration *const durations = allocate(model->states, sizeof *durations);
    double *const means = allocate(model->states, sizeof *means);
    for (State state = 0; state < model->states; state++) {
        const double mean = transitions_get_mean_duration(model, state);
        means[state] = MIN(MAX(mean, 1.1), (double)MAX_MEAN_DURATION / 2);
        /* A table reaches the 99th percentile of the geometric distribution. */
        const size_t length = (size_t)MIN(log(0.01) / log1p(-1 / means[state]) + 2, MAX_INITIAL_TABLE_LENGTH);
        if (isfinite(mean))
            durations[state] = (Duration){family, .size = family == DURATION_EMPIRICAL ? length + 1
                                                          : family == DURATION_POISSON ? 1
                                                                                       : 2};
    }
    set_durations(model, durations);
    for (State state = 0; state < model->states; state++) {
        const size_t first = model->arcs.first[state], size = durations[state].size;
        double *const values = model->transitions.values + durations[state].offset;
        const double continuation = 1 - 1 / means[state];
        probabilities_normalize(model->transitions.values + first, model->arcs.first[state + 1] - first);
        for (size_t i = 0; i < size; i++)
            values[i] = family != DURATION_EMPIRICAL ? (i == 0 ? means[state] - 1 : 1)
                        : i + 1 == size ? continuation
                                        : pow(continuation, (double)i) / (i + 2 < size ? means[state] : 1);
    }
    free(means);
}

static Duration parse_family(const Model *model, const Record *record, State state)
{
    const DurationFamily family = find_duration_family(record->fields[2]);
    if (family == DURATION_NONE)
        die_at(record->location, "'%.*s' is not a duration family; use poisson, negbinomial or empirical",
               VIEW_ARGS(record->fields[2]));
    if (family != DURATION_EMPIRICAL)
        record_require_fields(record, family == DURATION_POISSON ? 3 : 4,
                              family == DURATION_POISSON ? "STATE poisson MEAN"
                                                         : "STATE negbinomial MEAN SIZE");
    if (record->count - 3 > MAX_DURATION)
        die_at(record->location, "the table exceeds the limit of %d durations", MAX_DURATION);
    if (!model_has_transitions(model) || arcs_find(&model->arcs, state, state) < model->arcs.count)
        die_at(record->location,
               "a state with a 'duration' needs 'trans' records to other states, and none to itself");
    return (Duration){family, .size = record->count - 3 + (family == DURATION_EMPIRICAL)};
}

static void parse_values(const Record *record, Duration duration, double *values)
{
    if (view_is(record->fields[0], "duration-tail")) {
        if (duration.family != DURATION_EMPIRICAL)
            die_at(record->location,
                   "'duration-tail' needs an empirical 'duration' record for the same state");
        if (!store_once(&values[duration.size - 1], record_parse_probability(record, 2)))
            reject_duplicate_record(record->location, record->fields[0]);
        if (values[duration.size - 1] == 1)
            die_at(record->location, "the 'duration-tail' probability must be below 1");
        return;
    }
    for (size_t i = 3; i < record->count; i++)
        values[i - 3] = duration.family == DURATION_EMPIRICAL ? record_parse_probability(record, i)
                                                              : record_parse_number(record, i);
    if (duration.family == DURATION_EMPIRICAL)
        probabilities_validate(values, duration.size - 1, record->location, "'duration' probabilities",
                               record->fields[1]);
    else if (values[0] < 0 || values[0] > MAX_MEAN_DURATION)
        die_at(record->location, "the mean of duration - 1 must be from 0 to the limit of %d",
               MAX_MEAN_DURATION);
    else if (duration.family == DURATION_NEGBINOMIAL && !(values[1] >= 1e-6))
        die_at(record->location, "the size of a negbinomial duration must be at least 1e-6");
}

void durations_read(Model *model, const RecordList *records)
{
    Duration *const durations = allocate(model->states, sizeof *durations);
    Scratch fields = {};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < records->count; i++) {
            const Record record = record_list_get_record(records, i, &fields);
            const State state = (State)symbol_table_find(model->names, record.fields[1]);
            if (pass == 1)
                parse_values(&record, durations[state], model->transitions.values + durations[state].offset);
            else if (view_is(record.fields[0], "duration") && durations[state].family != DURATION_NONE)
                reject_duplicate_record(record.location, record.fields[0]);
            else if (view_is(record.fields[0], "duration"))
                durations[state] = parse_family(model, &record, state);
        }
        if (pass == 0)
            set_durations(model, durations);
    }
    free(fields.bytes);
}
