/* hmm-posterior: each row's state probabilities given its whole sequence, with optional log forward and
 * backward variables, residuals and sampled paths. */
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "infer/path_set.h"
#include "infer/smoother.h"

typedef struct {
    Filter filter;
    PathSet *samples; /* null without --samples */
    size_t sample_count;
} PosteriorFilter;

/* Consecutive rows of a SmoothedRows, from index `first`. */
typedef struct {
    Labels labels;
    const PosteriorFilter *self;
    const SmoothedRows *rows;
    size_t first;
    const double *posteriors; /* [rows][labels] */
    G6Cell *cells;            /* the same, as text */
    double *residuals;
    const State *samples;
} PosteriorBlock;

static inline char *write_cells(const void *context, size_t row, char *out)
{
    const PosteriorBlock *const block = context;
    const size_t labels = block->labels.count;
    out = put_label(out, &block->labels, find_argmax(block->posteriors + row * labels, labels));
    return put_g6_cells(out, block->cells + row * labels, labels);
}

static char *write_trellis_cells(const PosteriorBlock *block, size_t row, char *out)
{
    const size_t labels = block->labels.count, states = block->labels.model->states;
    const size_t offset = (block->first + row) * block->rows->stride;
    out = put_label(out, &block->labels, find_argmax(block->posteriors + row * labels, labels));
    out = put_scores(out, block->posteriors + row * labels, labels);
    out = put_scores(out, block->rows->log_forward + offset, states);
    return put_scores(out, block->rows->log_backward + offset, states);
}

static char *write_all_cells(const void *context, size_t row, char *out)
{
    const PosteriorBlock *const block = context;
    const size_t residual_count = block->self->filter.residual_count,
                 sample_count = block->self->sample_count;
    out = block->self->filter.options->trellis ? write_trellis_cells(block, row, out)
                                               : write_cells(block, row, out);
    if (residual_count)
        out = format_g6_cells(out, block->residuals + row * residual_count, residual_count);
    return sample_count
               ? put_state_labels(out, &block->labels, block->samples + row * sample_count, sample_count)
               : out;
}

/* Given all other rows, a state's weight is its predicted probability times its backward variable. */
static void compute_block_residuals(const PosteriorBlock *block, size_t count, FilterWorker *worker)
{
    const Filter *const filter = &block->self->filter;
    const SmoothedRows *const rows = block->rows;
    const size_t offset = block->first * rows->stride;
    const StateLogWeights weights =
        rows->log_predicted
            ? (StateLogWeights){rows->log_predicted + offset, rows->log_backward + offset, rows->stride}
            : (StateLogWeights){};
    compute_residuals(&worker->residuals, filter->model,
                      store_rows(filter->store, rows->first + block->first, count, &worker->fetched), weights,
                      block->residuals);
}

static void format_rows(void *context, const SmoothedRows *rows, size_t worker_index)
{
    const PosteriorFilter *const self = context;
    const Filter *const filter = &self->filter;
    FilterWorker *const worker = &filter->workers[worker_index];
    const size_t labels = filter->labels.count, block_rows = CELL_BATCH_SIZE / labels + 1;
    const size_t max_bytes =
        (1 + self->sample_count) * filter->labels.max_bytes + filter->new_column_count * CELL_CAPACITY;
    double *const sums =
        scratch_reserve(&worker->scratch, block_rows,
                        (labels + filter->residual_count) * sizeof(double) + labels * sizeof(G6Cell));
    PosteriorBlock block = {filter->labels, self, rows, .residuals = sums + block_rows * labels};
    block.cells = (G6Cell *)(block.residuals + block_rows * filter->residual_count);
    for (; block.first < rows->count; block.first += block_rows) {
        const size_t count = MIN(rows->count - block.first, block_rows);
        const uint64_t first = rows->first + block.first;
        block.posteriors = sum_by_label(&filter->labels, rows->posteriors + block.first * rows->stride,
                                        rows->stride, count, sums);
        prepare_g6_cells(block.posteriors, count * labels, block.cells);
        if (filter->residual_count)
            compute_block_residuals(&block, count, worker);
        if (self->samples)
            block.samples = path_set_get_states(self->samples, first, count, &worker->path_scratch);
        if (filter->new_column_count == 1 + labels)
            filter_echo(filter, first, count, write_cells, &block, max_bytes, worker);
        else
            filter_echo(filter, first, count, write_all_cells, &block, max_bytes, worker);
    }
}

static void flush_rows(void *context, size_t worker)
{
    const Filter *const filter = &((PosteriorFilter *)context)->filter;
    filter_flush_worker(filter, &filter->workers[worker]);
}

void report_smoothed(const Model *model, Input *input, const Options *options)
{
    PosteriorFilter self = {
        filter_open(model, input, options, (FilterMode){.buffers_sequence = true}, nullptr),
        .sample_count = (size_t)MAX(options->samples, 0)};
    Filter *const filter = &self.filter;
    Buffer header = {};
    buffer_add(&header, view_of("\tstate"));
    append_names(&header, "p_", model->labels);
    if (options->trellis) {
        append_names(&header, "log_forward_", model->names);
        append_names(&header, "log_backward_", model->names);
    }
    if (options->residuals)
        append_residual_names(&header, model);
    append_numbered_names(&header, "sample_", self.sample_count);
    filter_write_header(filter, buffer_view(&header));
    const uint64_t seed = options->seed == UNSET ? DEFAULT_SEED : (uint64_t)options->seed;
    if (self.sample_count)
        self.samples = path_set_new(model, filter->store,
                                    (PathSetOptions){SUM_PRODUCT, self.sample_count, .seed = seed});
    const bool keeps_logs = options->trellis || (options->residuals && model_has_transitions(model));
    Smoother *const smoother = smoother_new(model, filter->store, keeps_logs, format_rows, flush_rows, &self);
    while (filter_read(filter)) {
        if (self.samples)
            path_set_advance(self.samples);
        filter_release(filter, smoother_advance(smoother));
    }
    smoother_free(smoother);
    path_set_free(self.samples);
    free(header.bytes);
    filter_close(filter);
}
