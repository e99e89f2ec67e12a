/* Decides which columns a trainer takes as observations, and writes the notice that lists them. */
#include "table/detect/schema.h"

enum { MIN_STEPS = 10, MIN_UNIT_STEPS = 3, MIN_ROWS_PER_GROUP = 4 };

/* In increasing order of certainty that a column is no observation. */
typedef enum { ROLE_OBSERVATION, ROLE_AMBIGUOUS, ROLE_LABEL, ROLE_INDEX, ROLE_UNUSABLE } Role;

typedef struct {
    Role role;
    const char *reason;
} Verdict;

static bool is_monotonic(const ColumnProfile *profile)
{
    return (profile->rise_count == 0) != (profile->fall_count == 0);
}

static bool is_timestamp(const Candidate *candidate)
{
    return candidate->name_class == NAME_TIMESTAMP ||
           (is_time_name(candidate->name_class) && candidate->profile.has_unix_times);
}

/* A counter has even steps.  A time needs only a trend, because its name or magnitude is evidence too, and a
 * calendar field such as the month may wrap around. */
static bool is_counter_or_time(const Candidate *candidate, bool allows_fractions)
{
    const ColumnProfile *profile = &candidate->profile;
    const uint64_t steps = profile->step_count, trend = MAX(profile->rise_count, profile->fall_count);
    const bool is_named = is_time_name(candidate->name_class);
    if (trend == steps && steps >= MIN_UNIT_STEPS && (profile->unit_count == steps || is_named))
        return steps >= MIN_STEPS || !candidate->has_fractions;
    if (steps < MIN_STEPS || trend == 0)
        return false;
    return (trend == steps && 2 * profile->even_count > steps &&
            (allows_fractions || !candidate->has_fractions)) ||
           (is_named && is_monotonic(profile)) ||
           (candidate->name_class == NAME_CALENDAR &&
            10 * MIN(trend, profile->unit_count) >= 7 * profile->change_count) ||
           ((is_named || profile->has_unix_times) && trend >= 2 * MIN_STEPS &&
            5 * trend >= 4 * profile->change_count);
}

/* The ends of intervals that overlap have no trend, but they follow the starts. */
static bool is_interval_end(const SchemaInference *inference, const Candidate *candidate)
{
    return candidate->name_class == NAME_END && candidate > inference->candidates &&
           is_counter_or_time(candidate - 1, true) && candidate->profile.sum > candidate[-1].profile.sum;
}

/* Rows that are sorted or grouped by a column say nothing about it to a mixture, unless the groups have equal
 * sizes or the steps are as regular as arrival times, whose coefficient of variation is 1. */
static Verdict judge_row_order(const SchemaInference *inference, const Candidate *candidate)
{
    const ColumnProfile *profile = &candidate->profile;
    const bool is_ordered = inference->table->request.is_ordered;
    const bool is_sorted = is_monotonic(profile) && !profile->is_text;
    if (profile->step_count < MIN_STEPS)
        return (Verdict){};
    /* A column of zeros is a count of events that have not occurred yet, or a blank pixel. */
    if (profile->change_count == 0 && (profile->run_count > 1 || profile->sum != 0))
        return (Verdict){ROLE_LABEL, "constant within each sequence"};
    if (profile->change_count * MIN_ROWS_PER_GROUP <= profile->step_count) {
        const bool is_grouped =
            profile->run_count > 1 && (profile->run_count == profile->distinct_count ||
                                       (is_sorted && store_sequence_count(inference->store) == 1));
        if (is_grouped && (is_ordered || !profile->has_unequal_runs))
            return (Verdict){ROLE_AMBIGUOUS,
                             "has one run of rows for each value, as a subject or group does"};
    } else if (is_sorted && profile->change_count >= MIN_STEPS &&
               (is_ordered || profile->squared_step_sum * (double)profile->step_count <
                                  3 * profile->step_sum * profile->step_sum)) {
        return (Verdict){ROLE_AMBIGUOUS, "is sorted, as a time or position is"};
    }
    return (Verdict){};
}

static bool is_last_column(const SchemaInference *inference, const Candidate *candidate)
{
    while (++candidate < inference->end && candidate->name_class <= NAME_LABEL)
        continue;
    return candidate == inference->end;
}

/* The filters append either p between state and loglik, or probabilities that sum to 1. */
static bool is_appended_probability(const SchemaInference *inference, const Candidate *candidate,
                                    uint64_t row_count)
{
    const Candidate *last = candidate;
    while (last + 1 < inference->end && last[1].name_class == NAME_PROBABILITY)
        last++;
    double sum = last->profile.sum;
    for (const Candidate *first = last;
         first > inference->candidates && (--first)->name_class == NAME_PROBABILITY;) {
        sum += first->profile.sum;
        if (first <= candidate && fabs(sum / (double)row_count - 1) < 1e-4)
            return true;
    }
    return last == candidate && last + 1 < inference->end && last[1].name_class == NAME_RESULT &&
           candidate > inference->candidates && candidate[-1].name_class <= NAME_LABEL;
}

static Verdict judge_column(const SchemaInference *inference, const Candidate *candidate, uint64_t row_count)
{
    const ColumnProfile *profile = &candidate->profile;
    const bool is_discrete = profile->frequencies && (profile->is_text || !candidate->has_fractions);
    const bool is_ordered = inference->table->request.is_ordered,
               is_calendar = candidate->name_class == NAME_CALENDAR;
    const bool is_identifier =
        is_discrete && candidate->name_class == NAME_IDENTIFIER && profile->cell_count > 2;
    const bool is_code = is_discrete && candidate->name_class == NAME_CODE;
    const uint64_t repeat_count = profile->cell_count - profile->distinct_count;
    if (profile->frequencies && profile->cell_count == 0)
        return (Verdict){ROLE_UNUSABLE, "all missing"};
    if (profile->has_units && candidate->name_class == NAME_OTHER &&
        (inference->needs_numbers || !inference->rules.family_count))
        die_at(inference->table->format.location,
               "column %s has numbers with a prefix or suffix, such as '%.*s'; remove that text, or choose "
               "the columns with -f",
               candidate->column.name, VIEW_ARGS(symbol_table_name(candidate->column.symbols, 0)));
    if (profile->is_text && inference->needs_numbers)
        return (Verdict){ROLE_UNUSABLE, "text"};
    if (profile->has_dates && profile->has_durations && !is_calendar && !is_timestamp(candidate))
        return (Verdict){ROLE_AMBIGUOUS,
                         "has times in no order, which may be durations to convert to seconds"};
    if (profile->has_dates || (profile->is_text && is_calendar))
        return (Verdict){ROLE_INDEX, "dates or times"};
    /* In a mixture, a named column with even fractional steps may be a dose or a grid. */
    if (!profile->is_text &&
        (is_timestamp(candidate) || is_interval_end(inference, candidate) ||
         is_counter_or_time(candidate, is_ordered || !table_get_header(inference->table))))
        return (Verdict){ROLE_INDEX, "a counter or time"};
    if ((profile->is_text || is_identifier || is_code ||
         (is_discrete && candidate->name_class == NAME_KEY)) &&
        profile->cell_count > 2 && repeat_count <= (profile->cell_count < 100 ? 0 : profile->cell_count / 10))
        return (Verdict){ROLE_LABEL, "an identifier"};
    if (candidate->name_class == NAME_PROBABILITY && is_appended_probability(inference, candidate, row_count))
        return (Verdict){ROLE_LABEL, "a result"};
    const Verdict by_order = judge_row_order(inference, candidate);
    if (by_order.role == ROLE_LABEL)
        return by_order;
    if (is_identifier)
        return is_ordered && profile->distinct_count > 1
                   ? (Verdict){ROLE_AMBIGUOUS, "is named as an identifier, and its values repeat"}
                   : (Verdict){ROLE_LABEL, "an identifier"};
    if (is_discrete && candidate->name_class == NAME_LABEL &&
        (profile->is_text || profile->distinct_count * MIN_ROWS_PER_GROUP <= profile->cell_count))
        return is_last_column(inference, candidate) ? (Verdict){ROLE_LABEL, "a label"}
                                                    : (Verdict){ROLE_AMBIGUOUS, "is named as a label"};
    if (is_code && inference->needs_numbers)
        return (Verdict){ROLE_LABEL, "codes"};
    if (candidate->field == 0 && !profile->is_text && has_serial_numbers(inference, candidate, row_count))
        return (Verdict){ROLE_AMBIGUOUS, "has whole numbers that never repeat, as an identifier does"};
    return by_order;
}

/* With labels, a second column of text is often the label under another name. */
static void reject_several_text_columns(const SchemaInference *inference)
{
    const char *first = nullptr;
    for (const Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        if (candidate->exclusion || !candidate->profile.is_text)
            continue;
        if (first)
            die_at(inference->table->format.location,
                   "there are several columns of text, such as %s and %s, and one may reveal the label; "
                   "choose with -f",
                   first, candidate->column.name);
        first = candidate->column.name;
    }
}

/* The message has the -f list of the certain observations, if the list is short. */
[[noreturn]] static void reject_ambiguous_column(const SchemaInference *inference, const Verdict *verdicts,
                                                 size_t index)
{
    const Candidate *candidate = &inference->candidates[index];
    const char *name = candidate->column.name;
    const bool has_repeats =
        candidate->name_class == NAME_IDENTIFIER ||
        MIN_ROWS_PER_GROUP * candidate->profile.change_count <= candidate->profile.step_count;
    Buffer list = {};
    for (const Candidate *other = inference->candidates; other < inference->end; other++)
        if (!other->exclusion && verdicts[other - inference->candidates].role == ROLE_OBSERVATION)
            buffer_printf(&list, "%s%s", list.length ? "," : "", other->column.name);
    const char *others = list.length && list.length < 80 ? list.bytes : "LIST";
    die_at(inference->table->format.location,
           "column %s %s; give %s-f '%s' to omit it, or -f '%s,%s' to fit it", name, verdicts[index].reason,
           has_repeats && inference->table->request.is_ordered ? "it to -s if it names the sequences, " : "",
           others, name, others);
}

/* The columns of the lowest role are the observations, so a table of only an index can still be modelled. */
void select_columns(SchemaInference *inference, uint64_t row_count, bool is_final)
{
    const size_t count = (size_t)(inference->end - inference->candidates);
    Verdict *verdicts = allocate(count, sizeof *verdicts);
    size_t role_counts[ROLE_UNUSABLE + 1] = {};
    for (size_t i = 0; i < count; i++)
        if (!inference->candidates[i].exclusion) {
            verdicts[i] = judge_column(inference, &inference->candidates[i], row_count);
            role_counts[verdicts[i].role]++;
        }
    Role lowest = ROLE_OBSERVATION;
    while (lowest < ROLE_INDEX && role_counts[lowest] == 0)
        lowest++;
    for (size_t i = 0; i < count; i++) {
        Candidate *candidate = &inference->candidates[i];
        const Verdict verdict = verdicts[i];
        if (is_final && verdict.role == ROLE_AMBIGUOUS &&
            role_counts[ROLE_OBSERVATION] + role_counts[ROLE_AMBIGUOUS] > 1)
            reject_ambiguous_column(inference, verdicts, i);
        /* Times and unique text are costly to keep until the end. */
        const bool is_conclusive = verdict.role >= ROLE_LABEL &&
                                   (candidate->profile.has_dates || is_timestamp(candidate) ||
                                    (row_count >= MIN_CONCLUSIVE_ROWS &&
                                     (candidate->profile.distinct_count > row_count / 2 ||
                                      (verdict.role == ROLE_INDEX && is_time_name(candidate->name_class)))));
        if (verdict.role > lowest && (is_final || is_conclusive))
            candidate->exclusion = verdict.reason;
    }
    free(verdicts);
    if (is_final && inference->table->request.labels)
        reject_several_text_columns(inference);
}

static const char *get_description(const Candidate *candidate)
{
    return candidate->exclusion ? candidate->exclusion : candidate->column.family_name;
}

/* Adjacent columns with the same description share it, and a long run of them is abbreviated. */
static void list_columns(const SchemaInference *inference, bool excluded, Buffer *out)
{
    enum { MAX_LISTED_RUN = 6, MAX_LIST_BYTES = 500 };
    const size_t start = out->length;
    for (const Candidate *first = inference->candidates, *end; first < inference->end; first = end) {
        for (end = first + 1; end < inference->end && get_description(end) == get_description(first);)
            end++;
        if ((first->exclusion != nullptr) != excluded)
            continue;
        buffer_printf(out, "%s", out->length > start ? ", " : excluded ? "; left out " : "took ");
        if (out->length - start > MAX_LIST_BYTES) {
            buffer_printf(out, "and more");
            return;
        }
        if (end - first > MAX_LISTED_RUN) {
            buffer_printf(out, "%s to %s (%td, %s)", first->column.name, end[-1].column.name, end - first,
                          get_description(first));
            continue;
        }
        for (const Candidate *candidate = first; candidate < end; candidate++)
            buffer_printf(out, "%s%s", candidate > first ? ", " : "", candidate->column.name);
        buffer_printf(out, " (%s)", get_description(first));
    }
}

void report_columns(const SchemaInference *inference)
{
    Buffer message = {};
    list_columns(inference, false, &message);
    list_columns(inference, true, &message);
    for (const Candidate *candidate = inference->candidates; candidate < inference->end; candidate++)
        if (!candidate->exclusion && candidate->is_numeric && !candidate->has_fractions &&
            !candidate->has_negatives && !inference->needs_numbers && !inference->rules.family_count) {
            buffer_printf(&message, "; if %s holds counts, try -e poisson", candidate->column.name);
            break;
        }
    notice("%s", message.bytes);
    free(message.bytes);
}
