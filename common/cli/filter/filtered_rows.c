/* hmm-forward --rows: each row's state probabilities and log-likelihood, given the rows up to that row. */
#include "base/thread_pool.h"
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "infer/forecast_residuals.h"
#include "infer/forward_driver.h"

typedef struct {
    Filter filter;
    ForwardDriver driver;
    size_t first_batch; /* task i processes batch first_batch + i in trellis i */
} ForwardFilter;

static void start_batch(void *context, size_t task, size_t)
{
    const ForwardFilter *const self = context;
    forward_driver_start(&self->driver, self->first_batch + task, &self->driver.trellises[task]);
}

static void join_batch(void *context, size_t task, size_t)
{
    ForwardFilter *const self = context;
    Trellis *const trellis = &self->driver.trellises[task];
    for (size_t i = 0; i < trellis->segments.count; i++)
        forward_driver_join(&self->driver, trellis, &trellis->segments.items[i]);
}

/* Consecutive rows of a segment. */
typedef struct {
    size_t label_count, residual_count;
    double *probabilities, *label_sums, *logliks, *residuals;
    G6Cell *cells;
    RescaleReader rescale_events;
    ExtendedFloat previous_total; /* the sum of the forward variables at the preceding row */
} FilteredBlock;

/* A row's likelihood is the ratio of consecutive sums of the forward variables.  Returns the number of rows
 * before the first impossible row. */
static size_t normalize_rows(const Trellis *trellis, size_t first, Rows rows, FilteredBlock *block)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    for (size_t i = 0; i < rows.count; i++) {
        const ExtendedFloat total = trellis->compiled->kernels->sum_forward_row(
            graph, &trellis->buffers, first + i, graph->ones, block->probabilities + i * graph->stride);
        if (total.fraction == 0)
            return i;
        const ExtendedFloat ratio = {total.fraction / block->previous_total.fraction,
                                     total.exponent - block->previous_total.exponent +
                                         sum_rescale_exponents(&block->rescale_events, first + i)};
        block->logliks[i] =
            mask_missing_row(rows, i, trellis->buffers.offsets[first + i] + extended_log(ratio));
        block->previous_total = total;
    }
    return rows.count;
}

static inline char *write_cells(const void *context, size_t row, char *out)
{
    const FilteredBlock *const block = context;
    out = put_g6_cells(out, block->cells + row * block->label_count, block->label_count);
    out = put_scores(out, block->logliks + row, 1);
    return block->residual_count
               ? format_g6_cells(out, block->residuals + row * block->residual_count, block->residual_count)
               : out;
}

static void format_segment(const Filter *filter, const Trellis *trellis, const TrellisSegment *segment,
                           FilterWorker *worker)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    const size_t labels = filter->labels.count, block_rows = CELL_BATCH_SIZE / graph->stride + 1;
    const size_t row_bytes =
        (graph->stride + labels + 1 + filter->residual_count) * sizeof(double) + labels * sizeof(G6Cell);
    FilteredBlock block = {.label_count = labels,
                           .residual_count = filter->residual_count,
                           .probabilities = scratch_reserve(&worker->scratch, block_rows, row_bytes),
                           .rescale_events = trellis_open_rescale_reader(trellis, segment),
                           .previous_total = {1, 0}};
    block.label_sums = block.probabilities + block_rows * graph->stride;
    block.logliks = block.label_sums + block_rows * labels;
    block.residuals = block.logliks + block_rows;
    block.cells = (G6Cell *)(block.residuals + block_rows * block.residual_count);
    if (segment->warmup_before > 0)
        block.previous_total = trellis->compiled->kernels->sum_forward_row(
            graph, &trellis->buffers, segment->trellis_row - 1, graph->ones, nullptr);
    for (size_t first = 0; first < segment->count && !worker->has_failed; first += block_rows) {
        const uint64_t row = segment->first + first;
        const Rows rows =
            store_rows(filter->store, row, MIN(segment->count - first, block_rows), &worker->fetched);
        const size_t count = normalize_rows(trellis, segment->trellis_row + first, rows, &block);
        prepare_g6_cells(
            sum_by_label(&filter->labels, block.probabilities, graph->stride, count, block.label_sums),
            count * labels, block.cells);
        if (block.residual_count)
            compute_forecast_residuals(&worker->residuals, trellis, segment->trellis_row + first,
                                       rows_slice(rows, 0, count), block.residuals);
        filter_echo(filter, row, count, write_cells, &block, filter->new_column_count * CELL_CAPACITY,
                    worker);
        worker->has_failed = count < rows.count;
        worker->failed_row = row + count;
    }
}

static void format_batch(void *context, size_t task, size_t worker)
{
    const ForwardFilter *const self = context;
    const Trellis *const trellis = &self->driver.trellises[task];
    for (size_t i = 0; i < trellis->segments.count; i++)
        format_segment(&self->filter, trellis, &trellis->segments.items[i], &self->filter.workers[worker]);
}

static void flush_batch(void *context, size_t, size_t worker)
{
    const Filter *const filter = &((ForwardFilter *)context)->filter;
    filter_flush_worker(filter, &filter->workers[worker]);
}

void report_filtered(const Model *model, Input *input, const Options *options)
{
    ForwardFilter self = {
        .filter = filter_open(model, input, options, (FilterMode){.validation = VALIDATE_PREFIXES}, nullptr)};
    self.driver = forward_driver_new(model, self.filter.store, SUM_PRODUCT, TAKE_EVERY_ROW);
    BatchPlan *const plan = &self.driver.plan;
    Buffer header = {};
    append_names(&header, "p_", model->labels);
    buffer_add(&header, view_of("\tloglik"));
    if (options->residuals)
        append_residual_names(&header, model);
    filter_write_header(&self.filter, buffer_view(&header));
    while (filter_read(&self.filter)) {
        batch_plan_advance(plan, self.filter.store);
        for (self.first_batch = 0; self.first_batch < plan->count; self.first_batch += pool_worker_count()) {
            const size_t batch_count = MIN(plan->count - self.first_batch, pool_worker_count());
            pool_run(batch_count, start_batch, join_batch, &self);
            pool_run(batch_count, format_batch, flush_batch, &self);
        }
        filter_release(&self.filter, forward_driver_get_first_needed_row(&self.driver));
    }
    free(header.bytes);
    forward_driver_free(&self.driver);
    filter_close(&self.filter);
}
