/* hmm-forward --rows --checkpoint: filtered probabilities that continue from an earlier run. */
#include "cli/filter/report.h"
#include "cli/filter/stateful_filter.h"
#include "infer/e_step.h"
#include "infer/filter_state.h"

typedef struct {
    const Model *model;
    ResumableFilter *filter;
    const Labels *labels;
    const double *results;
    double *label_sums;
} ResumedRows;

static void advance_sequence(void *context, Buffer *state, Rows rows, double *results)
{
    const ResumedRows *const self = context;
    const size_t size = filter_state_get_size(self->filter) * sizeof(double), width = self->model->states + 1;
    if (state->length == 0)
        memset(buffer_reserve(state, size), 0, size);
    state->length = size;
    filter_state_advance(self->filter, (double *)state->bytes, rows, results);
    for (size_t row = 0; row < rows.count; row++)
        results[(row + 1) * width - 1] = mask_missing_row(rows, row, results[(row + 1) * width - 1]);
}

static bool restore_state(void *context, Buffer *state, bool is_same_model)
{
    const ResumedRows *const self = context;
    state->length = is_same_model ? state->length : 0;
    return !is_same_model || (state->length == filter_state_get_size(self->filter) * sizeof(double) &&
                              filter_state_is_valid(self->filter, (const double *)state->bytes));
}

static char *write_cells(const void *context, size_t row, char *out)
{
    const ResumedRows *const self = context;
    const size_t width = self->model->states + 1;
    const double *const results = self->results + row * width;
    out = format_g6_cells(out, sum_by_label(self->labels, results, width, 1, self->label_sums),
                          self->labels->count);
    return put_scores(out, results + width - 1, 1);
}

static void write_rows(void *context, Filter *filter, uint64_t first, size_t count, double *results)
{
    ResumedRows *const self = context;
    const size_t width = self->model->states + 1;
    if (first == 0) {
        Buffer header = {};
        append_names(&header, "p_", self->model->labels);
        buffer_add(&header, view_of("\tloglik"));
        filter_write_header(filter, buffer_view(&header));
        free(header.bytes);
    }
    size_t row = 0;
    for (; row < count; row++) {
        double *const loglik = &results[(row + 1) * width - 1];
        if (*loglik != -INFINITY)
            continue;
        if (!filter->options->table.keep_going)
            break;
        reject_at(true, store_locate_row(filter->store, first + row),
                  "the model cannot produce this row here");
        *loglik = NAN;
    }
    self->labels = &filter->labels;
    self->results = results;
    filter_echo(filter, first, row, write_cells, self, (filter->labels.count + 1) * CELL_CAPACITY,
                filter->workers);
    filter_flush_worker(filter, filter->workers);
    if (row < count)
        die_impossible(filter->store, first + row, self->model);
}

int report_resumed(const Model *model, Input *input, const Options *options)
{
    ResumedRows self = {.model = model,
                        .filter = resumable_filter_new(model),
                        .label_sums = allocate(model->states + MAX_LANES, sizeof(double))};
    const StatefulFilter stateful = {.program = "hmm-forward",
                                     .context = &self,
                                     .result_width = model->states + 1,
                                     .advance = advance_sequence,
                                     .restore = restore_state,
                                     .write = write_rows};
    const int status = run_stateful_filter(&stateful, model, input, options);
    resumable_filter_free(self.filter);
    free(self.label_sums);
    return status;
}
