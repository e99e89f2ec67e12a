/* Computes the statistics from which columns are selected and their types are inferred. */
#include "table/detect/schema.h"

#include <ctype.h>

enum { SCAN_ROWS = 512 };

typedef struct {
    double value, step; /* of the previous cell that was not missing */
    Symbol symbol;
    uint64_t run_length;
    bool is_in_sequence; /* that cell is in the current sequence */
    bool has_stopped;
} ScanState;

static void add_cell(ColumnProfile *profile, ScanState *state, double value, Symbol symbol)
{
    const bool is_first = profile->run_count == 0;
    const bool has_changed = is_first || value != state->value || (isinf(value) && symbol != state->symbol);
    const double step = isfinite(value - state->value) ? value - state->value : 0;
    if (state->is_in_sequence) {
        profile->step_count++;
        profile->change_count += has_changed;
        profile->rise_count += step > 0;
        profile->fall_count += step < 0;
        profile->even_count += fabs(step - state->step) < 1e-6 * fabs(step);
        profile->unit_count += fabs(step) == 1;
        profile->step_sum += step;
        profile->squared_step_sum += step * step;
        state->step = step;
    }
    profile->has_unequal_runs |= has_changed && state->run_length != profile->first_run_length;
    profile->run_count += has_changed;
    profile->first_run_length += profile->run_count == 1;
    state->run_length = has_changed ? 1 : state->run_length + 1;
    profile->has_unix_times |= is_first && isfinite(value) && value >= MIN_UNIX_TIME;
    profile->sum += value;
    state->value = value;
    state->symbol = symbol;
    state->is_in_sequence = true;
}

/* Whether the cells so far show that the column is neither monotonic nor grouped, whatever follows. */
static bool is_unordered(const Candidate *candidate)
{
    const ColumnProfile *profile = &candidate->profile;
    const bool has_recurrences = !profile->frequencies || profile->run_count > candidate->value_count;
    const bool is_mixed = (profile->rise_count && profile->fall_count) || candidate->has_non_numbers;
    return candidate->name_class == NAME_OTHER && !profile->has_unix_times && profile->change_count &&
           is_mixed && has_recurrences;
}

static void scan_rows(Candidate *candidate, ScanState *state, Rows rows, const bool *starts_sequence)
{
    uint64_t *frequencies = candidate->profile.frequencies;
    for (size_t row = 0; frequencies && row < rows.count; row++)
        frequencies[rows.symbols[row * rows.symbol_width + candidate->storage_index] + 1]++;
    for (size_t row = 0; !state->has_stopped && row < rows.count; row++) {
        Symbol symbol = NO_SYMBOL;
        const double value = candidate_get_value(candidate, rows, row, &symbol);
        state->is_in_sequence &= !starts_sequence[row];
        if (!isnan(value))
            add_cell(&candidate->profile, state, value, symbol);
    }
    state->has_stopped |= is_unordered(candidate);
}

/* Whether `cell` is one decimal number with affixes, of which the prefix is that of `first`. */
static bool has_affixed_number(const char *cell, const char *first)
{
    const char *point = strrchr(cell, '.'), *start = point;
    if (!point || !isdigit((unsigned char)point[1]))
        return false;
    while (start > cell && strchr("0123456789-", start[-1]))
        start--;
    return start < point && (start == cell || start[-1] != '.') &&
           strncmp(cell, first, (size_t)(start - cell)) == 0 &&
           !strpbrk(point + 1 + strspn(point + 1, "0123456789"), "0123456789");
}

/* A column is numeric if half of its cells are numbers, or if it has many distinct numbers and they outnumber
 * its distinct words, as when one unlisted token marks the missing cells. */
static void summarize_symbols(Candidate *candidate)
{
    enum { MAX_NON_DATES = 16 };
    ColumnProfile *profile = &candidate->profile;
    uint64_t text_cell_count = 0, word_count = 0, date_count = 0, unit_count = 0, clock_step_counts[2] = {};
    double previous_key = NAN;
    for (size_t symbol = 0; symbol < candidate->value_count; symbol++) {
        const uint64_t frequency = profile->frequencies[symbol + 1];
        const double value = candidate->values[symbol];
        if (frequency == 0 || isnan(value))
            continue;
        profile->cell_count += frequency;
        profile->distinct_count++;
        double keys[2];
        const bool is_date =
            isinf(value) && word_count - date_count < MAX_NON_DATES &&
            parse_date_keys(symbol_table_name(candidate->column.symbols, (Symbol)symbol), keys);
        if (is_date && keys[0] < DAY_KEY) { /* symbols are numbered in order of appearance */
            clock_step_counts[keys[0] > previous_key]++;
            previous_key = keys[0];
        }
        unit_count += value == TEXT_VALUE && !is_date &&
                      has_affixed_number(symbol_table_name(candidate->column.symbols, (Symbol)symbol).bytes,
                                         symbol_table_name(candidate->column.symbols, 0).bytes);
        date_count += is_date;
        word_count += is_date || value == TEXT_VALUE;
        text_cell_count += is_date || value == TEXT_VALUE ? frequency : 0;
    }
    profile->has_dates = 10 * date_count > 9 * profile->distinct_count;
    profile->has_units = unit_count > MAX_CATEGORIES && 10 * unit_count > 9 * profile->distinct_count;
    profile->has_durations = 4 * MIN(clock_step_counts[0], clock_step_counts[1]) > date_count + 8;
    profile->is_text = !candidate->is_numeric && 2 * text_cell_count > profile->cell_count &&
                       profile->distinct_count - word_count <= MAX(word_count, (uint64_t)MAX_CATEGORIES);
}

void profile_columns(SchemaInference *inference, uint64_t row_count)
{
    const RowStore *store = inference->store;
    ScanState *states = allocate((size_t)(inference->end - inference->candidates), sizeof *states);
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        free(candidate->profile.frequencies);
        candidate->profile = (ColumnProfile){};
        if (!candidate->exclusion && candidate->column.type == CELL_SYMBOL)
            candidate->profile.frequencies = allocate(candidate->value_count + 1, sizeof(uint64_t));
        states[candidate - inference->candidates].has_stopped = !inference->selects_columns;
    }
    /* If every row is a sequence, steps are taken across sequences. */
    const bool has_sequences = store_sequence_start(store, row_count - 1) != row_count - 1;
    StoreScratch scratch = {};
    bool needs_rows = true;
    for (uint64_t first = 0, sequence = 0; first < row_count && needs_rows; first += SCAN_ROWS) {
        const Rows rows = store_rows(store, first, (size_t)MIN(SCAN_ROWS, row_count - first), &scratch);
        bool starts_sequence[SCAN_ROWS] = {};
        for (uint64_t start; (start = store_sequence_start(store, sequence)) < first + rows.count; sequence++)
            starts_sequence[start - first] = has_sequences;
        needs_rows = false;
        for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
            ScanState *state = &states[candidate - inference->candidates];
            if (candidate->exclusion)
                continue;
            scan_rows(candidate, state, rows, starts_sequence);
            needs_rows |= candidate->profile.frequencies || !state->has_stopped;
        }
    }
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        candidate->profile.has_unequal_runs |=
            states[candidate - inference->candidates].run_length != candidate->profile.first_run_length;
        if (candidate->profile.frequencies)
            summarize_symbols(candidate);
    }
    store_scratch_free(&scratch);
    free(states);
}

/* Among n values drawn from a range of width w, about n^2 / 2w pairs are equal (the birthday problem). */
bool has_serial_numbers(const SchemaInference *inference, const Candidate *candidate, uint64_t row_count)
{
    enum { MIN_EXPECTED_PAIRS = 20 };
    SymbolTable *seen = symbol_table_new();
    StoreScratch scratch = {};
    double min = INFINITY, max = -INFINITY;
    uint64_t row = 0;
    for (Symbol symbol; row < row_count; row++) {
        const double value =
            candidate_get_value(candidate, store_rows(inference->store, row, 1, &scratch), 0, &symbol);
        if (!is_count(value) ||
            (uint64_t)symbol_table_add(seen, (StringView){(char *)&value, sizeof value}) < row)
            break;
        min = fmin(min, value);
        max = fmax(max, value);
    }
    symbol_table_free(seen);
    store_scratch_free(&scratch);
    return row == row_count && (double)row * (double)row > 2 * MIN_EXPECTED_PAIRS * (max - min + 1);
}

typedef struct {
    double value, frequency;
} Bin;

static int compare_bins(const void *a, const void *b)
{
    const Bin *left = a, *right = b;
    return (left->value > right->value) - (left->value < right->value);
}

/* Whether one Poisson count is both significantly and several times larger than another. */
static bool is_much_larger(double count, double other)
{
    return count > 3 * other && count - other > 2.5 * sqrt(count + other);
}

/* Counts the significant local maxima of a sorted histogram.  A gap counts as an empty bin if it exceeds
 * twice the smallest spacing of frequent values, so a rounded or scaled measurement has no empty bins. */
static size_t count_modes(const Bin *bins, size_t bin_count)
{
    double spacing = INFINITY, previous = -INFINITY, peak = 0, trough = 0;
    for (size_t i = 0; i < bin_count; i++)
        if (is_much_larger(bins[i].frequency, 0)) {
            spacing = fmin(spacing, bins[i].value - previous);
            previous = bins[i].value;
        }
    size_t mode_count = 0;
    for (size_t i = 0; i < bin_count; i++) {
        const double frequency = bins[i].frequency;
        const bool follows_gap = i > 0 && bins[i].value - bins[i - 1].value > 2 * spacing;
        trough = follows_gap ? 0 : fmin(trough, frequency);
        if (is_much_larger(frequency, trough) && (mode_count == 0 || is_much_larger(peak, trough))) {
            mode_count++;
            peak = trough = frequency;
        } else if (frequency > peak) {
            peak = trough = frequency;
        }
    }
    return mode_count;
}

IntegerClass classify_integers(const Candidate *candidate)
{
    enum { MIN_ROWS_PER_CATEGORY = 10, MIN_CODE_MODES = 5, MAX_VALUES_PER_MODE = 6, TAIL_RARITY = 50 };
    Bin *bins = allocate(candidate->value_count, sizeof *bins);
    size_t count = 0, bin_count = 0;
    for (size_t symbol = 0; symbol < candidate->value_count; symbol++)
        if (isfinite(candidate->values[symbol]))
            bins[count++] =
                (Bin){candidate->values[symbol], (double)candidate->profile.frequencies[symbol + 1]};
    qsort(bins, count, sizeof *bins, compare_bins);
    bool has_singleton = false;
    for (size_t i = 0; i < count; bin_count++) {
        for (bins[bin_count] = bins[i++]; i < count && bins[i].value == bins[bin_count].value; i++)
            bins[bin_count].frequency += bins[i].frequency;
        has_singleton |= bins[bin_count].frequency == 1;
    }
    const Bin low = bins[0], high = bins[bin_count - 1];
    const double cell_count = (double)candidate->profile.cell_count, distinct = (double)bin_count;
    const size_t mode_count = count_modes(bins, bin_count);
    free(bins);
    if (bin_count > MAX_CATEGORIES)
        return mode_count >= MIN_CODE_MODES && mode_count * MAX_VALUES_PER_MODE >= bin_count
                   ? INTEGERS_IRREGULAR
                   : INTEGERS_MEASURED;
    /* Counts have rare large values, so new rows will bring values that a vocabulary lacks.  Dice and ratings
     * run from 1 to a bound, and status codes are large and far apart. */
    const bool is_bounded = low.value == 1 && high.value == distinct;
    const bool has_tail = is_bounded
                              ? high.frequency == 1
                              : has_singleton || (bin_count > 3 && high.frequency * TAIL_RARITY < cell_count);
    const bool may_be_counts = low.value < 10 || high.value - low.value <= 3 * distinct;
    return cell_count < MIN_ROWS_PER_CATEGORY * distinct || (has_tail && may_be_counts)
               ? INTEGERS_MEASURED
               : INTEGERS_CATEGORICAL;
}
