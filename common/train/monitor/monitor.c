/* The state of a sequence is its detector, its filter state, its statistics, and then the packed rows of the
 * incomplete block of online EM. */
#include "train/monitor/monitor.h"

#include "emission/row_completion.h"
#include "infer/filter_state.h"
#include "model/duration_expansion.h"
#include "model/simulator.h"
#include "train/monitor/detector.h"
#include "train/monitor/online_em.h"
#include "train/prior.h"

enum {
    MAX_EM_BLOCK_ROWS = 256,
    MIN_EM_BLOCK_ROWS = 16,
    SIMULATED_SEQUENCE_ROWS = 2048,
    SIMULATED_WARMUP_ROWS = 4096,
    OBSERVED_WARMUP_ROWS = 512, /* for a model that cannot be simulated */
    MIN_SIMULATED_ROWS = 1 << 15,
    MAX_SIMULATED_ROWS = 1 << 19,
    MIN_SIMULATED_ALARMS = 24,
    CALIBRATION_SEED = 0x6d6f6e,
};

/* The calibrated rate as a share of the requested one, which leaves room for sampling error. */
static constexpr double RATE_MARGIN = 0.7;

struct Monitor {
    Model *base;
    ResumableFilter *filter;
    OnlineEm *em; /* null for durations, whose statistics are too large to keep for each sequence */
    DetectorConfig config;
    Detector *initial_detector;
    size_t filter_offset, statistics_offset, rows_offset, block_rows;
    Scratch filtered, rows;
};

/* Monitoring begins and ends at arbitrary rows, so every state can start a sequence and none must stop it. */
static Model *make_base_model(const Model *model)
{
    Model *const base = model_copy(model);
    free(base->stop);
    base->stop = nullptr;
    base->start_kind = START_UNSPECIFIED;
    for (size_t state = 0; model_has_transitions(base) && state < base->states; state++)
        base->start[state] = 0.9 * base->start[state] + 0.1 / (double)base->states;
    model_prepare(base);
    return model_compile_durations(base, EXPAND_FOR_SUMS);
}

typedef struct {
    Simulator *simulator;
    Random random;
    double *numbers; /* the next row, whose derived cells continue across sequences */
    Symbol *symbols;
} Simulation;

/* Simulates one sequence of up to `count` rows, and returns its length. */
static size_t simulate_scores(Monitor *monitor, Simulation *simulation, size_t count, double *scores)
{
    const Model *const model = monitor->base;
    const size_t row_size = get_packed_row_size(model);
    double *const packed = allocate(count, row_size * sizeof *packed);
    const Simulator *const simulator = simulation->simulator;
    Random *const random = &simulation->random;
    size_t length = 0;
    for (State state = simulator_draw_state(simulator, 0, 0, (Rows){}, nullptr, random);
         length < count && state < model->states;
         state = simulator_draw_state(simulator, state, model->design->order + length, (Rows){}, nullptr,
                                      random)) {
        simulator_draw_row(simulator, state, random, simulation->numbers, simulation->symbols);
        pack_row((Rows){1, model->number_width, model->symbol_width, simulation->numbers, simulation->symbols,
                        nullptr},
                 0, packed + length++ * row_size);
        advance_derived_cells(model->design, simulation->numbers, simulation->symbols);
    }
    double *const filter_state = allocate(filter_state_get_size(monitor->filter), sizeof *filter_state);
    double *const filtered =
        scratch_reserve(&monitor->filtered, length * (model->states + 1), sizeof(double));
    filter_state_advance(monitor->filter, filter_state, unpack_rows(model, packed, length, &monitor->rows),
                         filtered);
    for (size_t row = 0; row < length; row++)
        scores[row] =
            detector_score_row(monitor->initial_detector, &monitor->config,
                               filtered[(row + 1) * (model->states + 1) - 1], packed + row * row_size);
    free(packed);
    free(filter_state);
    return length;
}

static double count_alarms(const DetectorConfig *config, const double *scores, size_t count)
{
    AlarmState alarm = {};
    double alarm_count = 0;
    for (size_t row = 0; row < count; row++)
        if (scores[row] > config->threshold || alarm.held_excess > 0 || alarm.incident_rows > 0) {
            alarm_count += alarm_update(&alarm, config, scores[row]) == ROW_ALARM;
            alarm.debt = 0;
        }
    return alarm_count;
}

/* The threshold whose alarm count is nearest in ratio to `target`.  The count is not monotonic, since
 * incidents merge at a low threshold, so the search descends from the highest score and refines its first
 * crossing. */
static double find_threshold(DetectorConfig config, const double *scores, size_t count, double target)
{
    double best = 0, best_error = INFINITY;
    config.threshold = -1;
    for (size_t row = 0; row < count; row++)
        config.threshold = MAX(config.threshold, scores[row]);
    for (double step = 0.04; step > 1e-5 && config.threshold > -1;
         config.threshold -= step * MAX(1, config.threshold)) {
        const double ratio = count_alarms(&config, scores, count) / target, error = fabs(log(ratio));
        if (error < best_error) {
            best = config.threshold;
            best_error = error;
        }
        if (ratio >= 1) {
            config.threshold += step * MAX(1, config.threshold);
            step /= 4;
        }
    }
    return best;
}

/* Leaves the mean envelopes of the simulation in the initial detector.  Where the simulation is too short for
 * the requested rate, the rate is extrapolated as an exponential function of the threshold. */
static void calibrate(Monitor *monitor, const Model *model)
{
    DetectorConfig *const config = &monitor->config;
    const double rate = RATE_MARGIN * config->false_alarm_rate;
    const double affordable_rows = 2e9 / (double)(model->arcs.count + model->states * model->column_count);
    const size_t count = (size_t)MAX(
        MIN_SIMULATED_ROWS, MIN(MIN(2 * MIN_SIMULATED_ALARMS / rate, affordable_rows), MAX_SIMULATED_ROWS));
    const size_t size = detector_get_size(config);
    double *const scores = allocate(SIMULATED_WARMUP_ROWS + count, sizeof *scores), *const mean = allocate(
                                                                                        size, sizeof *mean);
    Simulation simulation = {simulator_new(model), random_new(CALIBRATION_SEED, 0),
                             allocate(model->number_width, sizeof(double)),
                             allocate(model->symbol_width, sizeof(Symbol))};
    for (size_t row = 0, end = SIMULATED_WARMUP_ROWS + count, sample_count = 0; row < end;) {
        row += simulate_scores(monitor, &simulation, MIN(end - row, (size_t)SIMULATED_SEQUENCE_ROWS),
                               scores + row);
        sample_count += row >= SIMULATED_WARMUP_ROWS;
        for (size_t i = 0; sample_count && i < size; i++)
            mean[i] += (((double *)monitor->initial_detector)[i] - mean[i]) / (double)sample_count;
    }
    memcpy(monitor->initial_detector, mean, size * sizeof *mean);
    for (size_t i = 0; i < config->signal_count; i++) {
        Signal *const signal = &monitor->initial_detector->signals[i];
        signal->count = SIMULATED_WARMUP_ROWS;
        for (Envelope *envelope = signal->envelopes; envelope < signal->envelopes + FEATURE_COUNT_PER_SIGNAL;
             envelope++)
            *envelope = make_envelope(envelope->low, envelope->high, envelope->margin);
    }
    const double alarm_count = MAX(rate * (double)count, MIN_SIMULATED_ALARMS);
    config->threshold = find_threshold(*config, scores + SIMULATED_WARMUP_ROWS, count, alarm_count);
    if (alarm_count > rate * (double)count) {
        const double lower = find_threshold(*config, scores + SIMULATED_WARMUP_ROWS, count, 4 * alarm_count);
        config->threshold += (config->threshold - lower) * log(alarm_count / (rate * (double)count)) / log(4);
    }
    simulator_free(simulation.simulator);
    free(simulation.numbers);
    free(simulation.symbols);
    free(scores);
    free(mean);
}

Monitor *monitor_new(const Model *model, double false_alarm_rate, double half_life)
{
    Monitor *const monitor = allocate(1, sizeof *monitor);
    const bool can_simulate = model_is_generative(model);
    monitor->base = make_base_model(model);
    monitor->filter = resumable_filter_new(monitor->base);
    monitor->em = model_has_durations(model) ? nullptr : online_em_new(monitor->base, half_life);
    /* The threshold without a simulation approximates the calibrated one of small Gaussian models. */
    monitor->config =
        (DetectorConfig){.signal_count = 1,
                         .warmup_rows = can_simulate ? SIMULATED_WARMUP_ROWS : OBSERVED_WARMUP_ROWS,
                         .half_life = half_life,
                         .false_alarm_rate = false_alarm_rate,
                         .threshold = 0.025 * log(0.01 / false_alarm_rate)};
    for (size_t column = 0; column < model->column_count; column++)
        monitor->config.signal_count +=
            model->columns[column].type == CELL_NUMBER || model->columns[column].type == CELL_COUNT;
    monitor->filter_offset = detector_get_size(&monitor->config);
    monitor->statistics_offset = monitor->filter_offset + filter_state_get_size(monitor->filter);
    monitor->rows_offset = monitor->statistics_offset + (monitor->em ? online_em_get_size(monitor->em) : 0);
    monitor->block_rows = (size_t)MAX(MIN_EM_BLOCK_ROWS, MIN(half_life / 4, MAX_EM_BLOCK_ROWS));
    monitor->initial_detector = allocate(monitor->filter_offset, sizeof(double));
    if (can_simulate)
        calibrate(monitor, model_has_durations(model) ? monitor->base : model);
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    resumable_filter_free(monitor->filter);
    if (monitor->em)
        online_em_free(monitor->em);
    model_free(monitor->base);
    free(monitor->initial_detector);
    free(monitor->filtered.bytes);
    free(monitor->rows.bytes);
    free(monitor);
}

/* Appends doubles to a state, and returns them. */
static double *extend_state(Buffer *state, size_t count)
{
    double *const values = memset(buffer_reserve(state, count * sizeof(double)), 0, count * sizeof(double));
    state->length += count * sizeof(double);
    return values;
}

static size_t count_pending_rows(const Monitor *monitor, const Buffer *state)
{
    return (state->length / sizeof(double) - monitor->rows_offset) / get_packed_row_size(monitor->base);
}

static size_t find_likeliest_label(const Model *model, const double *probabilities, double *sums)
{
    const size_t label_count = symbol_table_count(model->labels);
    memset(sums, 0, label_count * sizeof *sums);
    for (size_t state = 0; state < model->states; state++)
        sums[model->label[state]] += probabilities[state];
    size_t best = 0;
    for (size_t label = 1; label < label_count; label++)
        best = sums[label] > sums[best] ? label : best;
    return best;
}

static bool has_observation(const Model *model, const double *packed)
{
    const double *symbols = packed + model->number_width;
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        if (column->type == CELL_SYMBOL ? *symbols++ != NO_SYMBOL : !isnan(*packed++))
            return true;
    return false;
}

/* The rows must fit the current block.  Online EM takes the rows of an incident as missing. */
static void advance_in_block(Monitor *monitor, Buffer *state, Rows rows, double *results)
{
    const Model *const base = monitor->base;
    const size_t row_size = get_packed_row_size(base), width = base->states + 1;
    double *const packed = extend_state(state, rows.count * row_size), *const values = (double *)state->bytes;
    Detector *const detector = (Detector *)values;
    bool is_new = false;
    const Model *const model =
        monitor->em ? online_em_get_model(monitor->em, values + monitor->statistics_offset, &is_new) : base;
    if (is_new)
        resumable_filter_set_model(monitor->filter, model);
    double *const filtered = scratch_reserve(&monitor->filtered, (rows.count + 1) * width, sizeof(double));
    filter_state_advance(monitor->filter, values + monitor->filter_offset, rows, filtered);
    for (size_t row = 0; row < rows.count; row++, results += MONITOR_RESULT_COUNT) {
        const double loglik = filtered[(row + 1) * width - 1];
        pack_row(rows, row, packed + row * row_size);
        const bool is_missing = !has_observation(base, packed + row * row_size);
        const double score = is_missing ? NAN
                                        : detector_score_row(detector, &monitor->config, loglik,
                                                             rows.numbers + row * rows.number_width);
        const RowStatus status =
            is_missing ? ROW_NORMAL : alarm_update(&detector->alarm, &monitor->config, score);
        results[MONITOR_LABEL] =
            (double)find_likeliest_label(base, filtered + row * width, filtered + rows.count * width);
        results[MONITOR_SCORE] = score;
        results[MONITOR_ALARM] = status == ROW_ALARM;
        if (status != ROW_NORMAL || loglik == -INFINITY)
            erase_packed_observations(base, packed + row * row_size);
    }
}

void monitor_advance(Monitor *monitor, Buffer *state, Rows rows, double *results)
{
    if (state->length == 0)
        memcpy(extend_state(state, monitor->rows_offset), monitor->initial_detector,
               monitor->filter_offset * sizeof(double));
    for (size_t first = 0, count; first < rows.count; first += count) {
        const size_t pending_count = count_pending_rows(monitor, state);
        count = pending_count < monitor->block_rows
                    ? MIN(rows.count - first, monitor->block_rows - pending_count)
                    : 0;
        if (count > 0) {
            advance_in_block(monitor, state, rows_slice(rows, first, count),
                             results + first * MONITOR_RESULT_COUNT);
            continue;
        }
        double *const values = (double *)state->bytes;
        if (monitor->em && isfinite(monitor->config.half_life))
            online_em_add_rows(
                monitor->em, values + monitor->statistics_offset,
                unpack_rows(monitor->base, values + monitor->rows_offset, pending_count, &monitor->rows));
        state->length = monitor->rows_offset * sizeof(double);
    }
}

/* The envelopes grow to include the new model's, so that what it has learned is normal at once. */
static void adopt_detector(const Monitor *monitor, Detector *detector)
{
    const Detector *const initial = monitor->initial_detector;
    detector->mean_surprise = initial->row_count > 0 ? initial->mean_surprise : detector->mean_surprise;
    for (size_t i = 0; initial->row_count > 0 && i < monitor->config.signal_count; i++) {
        Signal *const signal = &detector->signals[i];
        signal->count = MAX(signal->count, initial->signals[i].count);
        for (size_t j = 0; j < FEATURE_COUNT_PER_SIGNAL; j++) {
            signal->envelopes[j].low = MIN(signal->envelopes[j].low, initial->signals[i].envelopes[j].low);
            signal->envelopes[j].high = MAX(signal->envelopes[j].high, initial->signals[i].envelopes[j].high);
        }
    }
}

bool monitor_restore_state(const Monitor *monitor, Buffer *state, bool is_same_model)
{
    const size_t size = state->length / sizeof(double), row_size = get_packed_row_size(monitor->base);
    const double *const values = (const double *)state->bytes;
    bool is_valid = size >= (is_same_model ? monitor->rows_offset : monitor->filter_offset);
    for (size_t i = 0; is_valid && i < monitor->filter_offset; i++)
        is_valid = isfinite(values[i]);
    for (size_t i = 0; is_valid && i < monitor->config.signal_count; i++) {
        const double count = ((const Detector *)values)->signals[i].count;
        is_valid = count >= 0 && count < 0x1p60;
    }
    if (is_valid && !is_same_model) {
        adopt_detector(monitor, (Detector *)state->bytes);
        state->length = monitor->filter_offset * sizeof(double);
        extend_state(state, monitor->rows_offset - monitor->filter_offset);
        return true;
    }
    is_valid = is_valid && (size - monitor->rows_offset) % row_size == 0 &&
               filter_state_is_valid(monitor->filter, values + monitor->filter_offset);
    for (size_t i = monitor->statistics_offset; is_valid && i < monitor->rows_offset; i++)
        is_valid = isfinite(values[i]);
    for (size_t i = monitor->rows_offset; is_valid && i < size; i += row_size)
        is_valid = is_valid_packed_row(monitor->base, values + i);
    return is_valid;
}
