/* Detects sequence names that recur, and sequences whose times are out of order or shared by several series.
 */
#include "table/sequence_order.h"

#include "table/date_key.h"
#include "table/detect/column_name.h"
#include "text/number.h"

enum {
    BUCKET_COUNT = 1 << 15,
    BUCKET_SIZE = 8,
    PREFETCH_ROWS = 16,
    MAX_FIELDS = 32, /* that are examined */
    /* After the first DENSE_ROWS rows, times are read only at the start of a sequence and at a stride. */
    DENSE_ROWS = 4096,
    LEADING_ROWS = 4,
    ROW_STRIDE = 64,
    DECISIVE_COUNT = 48, /* with this much evidence, an error does not wait for the end of the sequence */
};

/* In increasing order of evidence for the order of the rows.  Only dates never wrap around.  The bounds of
 * intervals count as clocks, because a list of intervals need not be sorted. */
typedef enum { AXIS_NONE, AXIS_CLOCK, AXIS_COUNTER, AXIS_DATE } AxisType;

typedef enum { ORDER_ASCENDING, ORDER_UNKNOWN, ORDER_UNSORTED, ORDER_DESCENDING, ORDER_INVALID } Order;

/* The times of the current sequence, under one interpretation of its dates. */
typedef struct {
    double first, previous,
        ceiling; /* the latest time that two consecutive rows reached, so no typing error */
    uint64_t forward_count, backward_count, overlap_count; /* the last counts the rows below the ceiling */
    bool has_started, has_restarted, is_invalid;
} Trend;

typedef struct {
    size_t field;
    AxisType axis;
    Trend trends[2];
    SourceLocation first_backward_step;
    /* A group is a run of rows with equal times.  The sum of its cells' hashes identifies a set of names. */
    uint64_t hash, group_sum, previous_group_sum, matched_row_count;
    bool may_name_series, has_repeat;
} FieldState;

struct OrderCheck {
    const TableOptions *options;
    const StringList *header;
    const Fields *fields;
    size_t field_count;
    uint64_t next_sequence, sequence_start, previous_row;

    uint64_t (*buckets)[BUCKET_SIZE]; /* hashes of the names in this table; 0 is an empty entry */
    uint64_t latest_hash, table_index, inserted_count;

    FieldState states[MAX_FIELDS], *end; /* the axes precede the other fields */
    size_t axis_count;
    uint64_t group_size, grouped_row_count;
    SourceLocation first_tie;
};

OrderCheck *order_check_new(const TableOptions *options, const StringList *header, size_t field_count,
                            const Fields *fields)
{
    OrderCheck *check =
        duplicate(&(OrderCheck){options, header, fields, .field_count = field_count}, 1, sizeof *check);
    check->end = check->states;
    if (fields->sequence != NO_FIELD && !options->split_repeats && !options->interleaved)
        check->buckets = allocate(BUCKET_COUNT, sizeof *check->buckets);
    return check;
}

void order_check_free(OrderCheck *check)
{
    if (check)
        free(check->buckets);
    free(check);
}

static StringView get_cell(const char *text, const uint32_t *row_starts, size_t field)
{
    return (StringView){text + row_starts[field], row_starts[field + 1] - row_starts[field] - 1};
}

/* Returns false if the name was present.  A full bucket evicts only from its second half, so the set keeps
 * both early and recent names of a table that has more than it can hold. */
static bool insert_name(OrderCheck *check, StringView name)
{
    const uint64_t hash = hash_view(name, check->table_index) | 1;
    if (hash == check->latest_hash)
        return true; /* a blank line split the sequence */
    check->latest_hash = hash;
    uint64_t *bucket = check->buckets[(hash >> 32) % BUCKET_COUNT];
    size_t index = 0;
    for (; index < BUCKET_SIZE && bucket[index]; index++)
        if (bucket[index] == hash)
            return false;
    bucket[index < BUCKET_SIZE ? index : BUCKET_SIZE - 1 - check->inserted_count % (BUCKET_SIZE / 2)] = hash;
    check->inserted_count++;
    return true;
}

static AxisType classify_axis(const char *name, StringView cell)
{
    const NameClass name_class = classify_column_name(name);
    double keys[2];
    if (!parse_number(cell, keys) && parse_date_keys(cell, keys))
        return fmax(keys[0], keys[1]) >= MIN_YEAR_KEY && !match_column_name(name, "start,end") ? AXIS_DATE
                                                                                               : AXIS_CLOCK;
    if (parse_number(cell, keys) &&
        (name_class == NAME_TIMESTAMP || (is_time_name(name_class) && keys[0] >= MIN_UNIX_TIME) ||
         (keys[0] >= 1000 && match_column_name(name, "year,yr"))))
        return AXIS_DATE;
    return name_class == NAME_CALENDAR || name_class == NAME_TIMESTAMP ? AXIS_COUNTER : AXIS_NONE;
}

/* Classifies the fields by the first row.  An observation is neither a time nor the name of a series. */
static void list_fields(OrderCheck *check, const char *text, const uint32_t *row_starts)
{
    const FieldList observed = check->fields->observed;
    for (size_t field = 0; field < check->field_count && check->end < check->states + MAX_FIELDS; field++) {
        const char *name = check->header ? check->header->items[field] : "";
        const StringView cell = get_cell(text, row_starts, field);
        bool has_role = fields_has_role(check->fields, field);
        for (size_t i = 0; i < observed.count && !has_role; i++)
            has_role = observed.items[i] == field;
        if (has_role)
            continue;
        const FieldState state = {field, .axis = classify_axis(name, cell),
                                  .may_name_series = !is_time_name(classify_column_name(name)) &&
                                                     !match_column_name(name, "hr,min,slot,interval")};
        *check->end = state;
        if (state.axis) {
            *check->end = check->states[check->axis_count];
            check->states[check->axis_count++] = state;
        }
        check->end++;
    }
}

/* One backward step is a clock change, unless it returns to about the first time and many rows follow. */
static Order judge_trend(const Trend *trend, AxisType axis, uint64_t row_count, uint64_t min_count)
{
    const uint64_t forward = trend->forward_count, backward = trend->backward_count;
    if (trend->is_invalid)
        return ORDER_INVALID;
    if (backward >= MAX(min_count, axis == AXIS_COUNTER ? 10u : 2u) && backward >= 8 * forward)
        return ORDER_DESCENDING;
    const bool overlaps = trend->overlap_count >= MAX(MAX(min_count, 8u), row_count / 8) &&
                          (backward > 1 || trend->has_restarted);
    if (axis == AXIS_DATE && (overlaps || (backward >= MAX(min_count, 8u) && 2 * backward >= forward)))
        return ORDER_UNSORTED;
    return forward > 0 && backward <= (axis == AXIS_DATE && !trend->has_restarted ? forward / 8 : 0)
               ? ORDER_ASCENDING
               : ORDER_UNKNOWN;
}

/* An axis that ascends explains the order of the rows, so the others may be birth dates or sunrise times. */
static void reject_disorder(const OrderCheck *check, uint64_t min_count)
{
    Order orders[MAX_FIELDS];
    AxisType ascending = AXIS_NONE;
    for (size_t i = 0; i < check->axis_count; i++) {
        const FieldState *state = &check->states[i];
        const uint64_t row_count = check->previous_row - check->sequence_start;
        orders[i] = MIN(judge_trend(&state->trends[0], state->axis, row_count, min_count),
                        judge_trend(&state->trends[1], state->axis, row_count, min_count));
        ascending = orders[i] == ORDER_ASCENDING ? MAX(ascending, state->axis) : ascending;
    }
    for (size_t i = 0; i < check->axis_count; i++)
        if (orders[i] == ORDER_DESCENDING
                ? ascending < check->states[i].axis
                : orders[i] == ORDER_UNSORTED && ascending < AXIS_COUNTER && !check->options->interleaved)
            die_at(check->states[i].first_backward_step,
                   "the dates in column %s %s; sort the rows oldest first, or give --any-order",
                   (char *)keep_until_exit(copy_field_name(check->header, check->states[i].field)),
                   orders[i] == ORDER_DESCENDING
                       ? "descend, so the sequence would be modelled backwards"
                       : "are out of order; if the rows are several series, name them with -s");
}

/* `row_count` rows have passed since the previous key.  Dates as text may go back two hours at a clock
 * change, and a century when the year has two digits. */
static void update_trend(Trend *trend, double key, bool is_text, uint64_t row_count)
{
    if (!trend->has_started)
        *trend = (Trend){key, key, key, .has_started = true};
    const double lag = trend->ceiling - key;
    trend->is_invalid |= isnan(key);
    trend->forward_count += key > trend->previous;
    trend->backward_count += key < trend->previous;
    trend->has_restarted |=
        key < trend->previous && 8 * (key - trend->first) <= trend->previous - trend->first;
    trend->overlap_count += (is_text ? lag > 7200 && lag < 30 * YEAR_KEY : lag > 0) ? row_count : 0;
    trend->ceiling = MAX(trend->ceiling, MIN(key, trend->previous));
    trend->previous = key;
}

static void update_trends(OrderCheck *check, const RowStore *store, uint64_t row, const char *text,
                          const uint32_t *row_starts)
{
    bool has_backward_step = false;
    for (FieldState *state = check->states; state < check->states + check->axis_count; state++) {
        const StringView cell = get_cell(text, row_starts, state->field);
        double keys[2];
        const bool is_text = !parse_number(cell, keys);
        if (is_text && !parse_date_keys(cell, keys))
            continue;
        for (size_t i = 0; i < 2; i++) {
            update_trend(&state->trends[i], keys[is_text ? i : 0], is_text, row - check->previous_row);
            has_backward_step |= state->trends[i].backward_count > 0;
            if (state->trends[i].backward_count && !state->first_backward_step.line)
                state->first_backward_step = store_locate_row(store, row);
        }
    }
    check->previous_row = row;
    if (has_backward_step)
        reject_disorder(check, DECISIVE_COUNT);
}

/* In long format, most groups have the same set of names in some field.  Call at the end of a group. */
static void end_group(OrderCheck *check, uint64_t min_count)
{
    check->grouped_row_count += check->group_size;
    for (FieldState *state = check->states + check->axis_count; state < check->end; state++) {
        if (check->group_size > 1 && state->may_name_series && !state->has_repeat &&
            state->group_sum == state->previous_group_sum)
            state->matched_row_count +=
                check->group_size * (state->matched_row_count ? 1 : 2); /* the first pair */
        if (state->matched_row_count >= min_count &&
            4 * state->matched_row_count >= 3 * check->grouped_row_count) {
            const char *name = keep_until_exit(copy_field_name(check->header, state->field));
            die_at(check->first_tie,
                   "each time repeats for each value in column %s; give -s '%s' --interleaved if the values "
                   "name separate series, or else --any-order",
                   name, name);
        }
        state->previous_group_sum = state->group_sum;
        state->group_sum = state->has_repeat = false;
    }
    check->group_size = 0;
}

static void update_groups(OrderCheck *check, const RowStore *store, uint64_t row, const char *text,
                          const uint32_t *row_starts)
{
    for (FieldState *state = check->states; state < check->end; state++) {
        const uint64_t hash = hash_view(get_cell(text, row_starts, state->field), 0);
        if (state->axis && hash != state->hash && check->group_size)
            end_group(check, DECISIVE_COUNT);
        state->has_repeat |= check->group_size && hash == state->hash;
        state->group_sum += hash;
        state->hash = hash;
    }
    if (check->group_size++ && !check->first_tie.line)
        check->first_tie = store_locate_row(store, row);
}

static void end_sequence(OrderCheck *check, uint64_t min_group_rows)
{
    reject_disorder(check, 0);
    if (check->group_size)
        end_group(check, min_group_rows);
    for (FieldState *state = check->states; state < check->states + check->axis_count; state++)
        *state = (FieldState){state->field, .axis = state->axis};
}

void order_check_rows(OrderCheck *check, const RowStore *store, uint64_t first_row, uint64_t end_row,
                      const char *text, const uint32_t *starts)
{
    if (first_row == 0 && end_row > 0 && !check->options->any_order)
        list_fields(check, text, starts);
    for (uint64_t row = first_row; row < end_row && (check->buckets || check->axis_count);) {
        const uint32_t *row_starts = starts + (row - first_row) * check->field_count;
        if (row == store_sequence_start(store, check->next_sequence)) {
            if (check->axis_count)
                end_sequence(check, DECISIVE_COUNT);
            check->next_sequence++;
            check->sequence_start = row;
            /* With short sequences, cache misses in the buckets would dominate reading. */
            if (check->buckets && row + PREFETCH_ROWS < end_row) {
                const StringView name =
                    get_cell(text, row_starts + PREFETCH_ROWS * check->field_count, check->fields->sequence);
                __builtin_prefetch(
                    check->buckets[(hash_view(name, check->table_index) >> 32) % BUCKET_COUNT]);
            }
            if (check->buckets && !insert_name(check, get_cell(text, row_starts, check->fields->sequence)))
                die_at(store_locate_row(store, row),
                       "sequence '%.*s' continues after rows of another sequence; give --interleaved if rows "
                       "with the "
                       "same name form one sequence, or --split-repeats if this row starts a new one",
                       VIEW_ARGS(get_cell(text, row_starts, check->fields->sequence)));
        }
        const uint64_t index = row - check->sequence_start;
        const bool is_dense =
            check->axis_count &&
            (row < DENSE_ROWS || (index < LEADING_ROWS && check->states->axis != AXIS_COUNTER));
        if (check->axis_count && row < DENSE_ROWS && !check->options->interleaved)
            update_groups(check, store, row, text, row_starts);
        if (is_dense || (check->axis_count && index && index % ROW_STRIDE == 0))
            update_trends(check, store, row, text, row_starts);
        row = MIN(row + (is_dense ? 1 : ROW_STRIDE - index % ROW_STRIDE),
                  store_sequence_start(store, check->next_sequence));
    }
}

/* The table index seeds the hashes, so the buckets need clearing only when stale entries accumulate. */
void order_check_end_table(OrderCheck *check)
{
    end_sequence(check, DECISIVE_COUNT / 4);
    check->table_index++;
    if (check->inserted_count > BUCKET_COUNT) {
        memset(check->buckets, 0, BUCKET_COUNT * sizeof *check->buckets);
        check->inserted_count = 0;
    }
}
