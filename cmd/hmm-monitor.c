/* Appends a state, an anomaly score and an alarm flag to each row as it arrives. */
#include "cli/filter/stateful_filter.h"
#include "model/file.h"
#include "train/monitor/monitor.h"

enum { ALARM_EXIT_STATUS = 3 };

static const Program program = {
    .name = "hmm-monitor",
    .operands = "[FILE...]",
    .purpose = "Score each row as it arrives, and raise one alarm for each incident.",
    .options = FILTER_OPTIONS "false-alarm-rate half-life checkpoint alarms-only fail-on-alarm bare",
    .example = "hmm-monitor -m normal.model --checkpoint state --alarms-only last-hour.tsv",
};

typedef struct {
    Monitor *monitor;
    const Labels *labels;
    const double *results;
    bool has_header, has_alarm;
} MonitorRun;

static void advance_sequence(void *context, Buffer *state, Rows rows, double *results)
{
    monitor_advance(((MonitorRun *)context)->monitor, state, rows, results);
}

static bool restore_state(void *context, Buffer *state, bool is_same_model)
{
    return monitor_restore_state(((MonitorRun *)context)->monitor, state, is_same_model);
}

static char *write_cells(const void *context, size_t row, char *out)
{
    const MonitorRun *const run = context;
    const double *const results = run->results + row * MONITOR_RESULT_COUNT;
    out = put_label(out, run->labels, (size_t)results[MONITOR_LABEL]);
    return stpcpy(format_g6_cells(out, &results[MONITOR_SCORE], 1),
                  results[MONITOR_ALARM] != 0 ? "\t1" : "\t0");
}

static void write_rows(void *context, Filter *filter, uint64_t first, size_t count, double *results)
{
    MonitorRun *const run = context;
    const bool alarms_only = filter->options->alarms_only;
    const size_t max_bytes = filter->labels.max_bytes + 2 * CELL_CAPACITY;
    run->labels = &filter->labels;
    run->results = results;
    for (size_t row = 0; row < count; row++) {
        const bool is_alarm = results[row * MONITOR_RESULT_COUNT + MONITOR_ALARM] != 0;
        if (!run->has_header && (is_alarm || !alarms_only))
            filter_write_header(filter, view_of("\tstate\tscore\talarm"));
        run->has_header |= is_alarm || !alarms_only;
        run->has_alarm |= is_alarm;
        if (is_alarm && alarms_only)
            filter_echo_range(filter, first, row, row + 1, write_cells, run, max_bytes, filter->workers);
    }
    if (!alarms_only)
        filter_echo(filter, first, count, write_cells, run, max_bytes, filter->workers);
    filter_flush_worker(filter, filter->workers);
}

int main(int argc, char **argv)
{
    const Options *const options = program_start(&program, argc, argv);
    Input *const input = input_open(options->files);
    Model *const model = model_require(options->model, input);
    MonitorRun run = {
        .monitor = monitor_new(
            model, isnan(options->false_alarm_rate) ? DEFAULT_FALSE_ALARM_RATE : options->false_alarm_rate,
            isnan(options->half_life) ? DEFAULT_HALF_LIFE : options->half_life)};
    const StatefulFilter stateful = {.program = program.name,
                                     .context = &run,
                                     .result_width = MONITOR_RESULT_COUNT,
                                     .accepts_new_symbols = true,
                                     .needs_order = true,
                                     .advance = advance_sequence,
                                     .restore = restore_state,
                                     .write = write_rows};
    const int status = run_stateful_filter(&stateful, model, input, options);
    monitor_free(run.monitor);
    model_free(model);
    input_close(input);
    return status == 0 && run.has_alarm && options->fail_on_alarm ? ALARM_EXIT_STATUS : status;
}
