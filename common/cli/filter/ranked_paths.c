/* hmm-viterbi --nbest: the most probable paths as appended columns, or a table of their log probabilities. */
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "infer/e_step.h"
#include "infer/path_set.h"

enum { CELLS_PER_TASK = 16384 };

typedef struct {
    Filter filter;
    PathSet *paths;
    size_t path_count;
} RankedPathFilter;

typedef struct {
    Labels labels;
    size_t path_count;
    const State *states;
} RankedBlock;

static inline char *write_states(const void *context, size_t row, char *out)
{
    const RankedBlock *const block = context;
    return put_state_labels(out, &block->labels, block->states + row * block->path_count, block->path_count);
}

static void format_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const RankedPathFilter *const self = context;
    const RankedBlock block = {self->filter.labels, self->path_count,
                               path_set_get_states(self->paths, first, count, &worker->scratch)};
    filter_echo(&self->filter, first, count, write_states, &block,
                block.path_count * MAX(block.labels.max_bytes, sizeof "\tNA"), worker);
}

/* An impossible sequence has one row, with the score -inf. */
static void format_scores(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const RankedPathFilter *const self = context;
    const RowStore *const store = self->filter.store;
    for (uint64_t sequence = first; sequence < first + count; sequence++) {
        const double *const scores = path_set_get_scores(self->paths, sequence, &worker->scratch);
        const uint64_t start = store_sequence_start(store, sequence);
        for (size_t rank = 0; rank < self->path_count && (rank == 0 || scores[rank] > -INFINITY); rank++) {
            store_add_sequence_name(store, sequence, &worker->text);
            char *end = buffer_reserve(&worker->text, (size_t)3 * CELL_CAPACITY);
            end = format_count(stpcpy(end, "\t"), rank + 1);
            end = format_count(stpcpy(end, "\t"), store_sequence_start(store, sequence + 1) - start);
            buffer_commit(&worker->text, put_scores(end, &scores[rank], 1));
            filter_append_kept_cells(&self->filter, start, worker, &worker->text);
        }
    }
}

void report_ranked_paths(const Model *model, Input *input, const Options *options)
{
    if (options->nbest == 1 && !options->score) {
        report_path(model, input, options); /* needs no stored lattice */
        return;
    }
    const FilterMode mode = {.is_summary = options->score,
                             .buffers_sequence = true,
                             .validation = options->score ? VALIDATE_ROWS : VALIDATE_SEQUENCES};
    RankedPathFilter self = {filter_open(model, input, options, mode, nullptr),
                             .path_count = (size_t)options->nbest};
    Filter *const filter = &self.filter;
    self.paths = path_set_new(model, filter->store,
                              (PathSetOptions){MAX_PRODUCT, self.path_count, .skips_states = options->score});
    Buffer header = {};
    append_numbered_names(&header, "state_", self.path_count);
    if (options->score)
        filter_write_summary_header(filter, view_of("\trank\trows\tlogprob"));
    else
        filter_write_header(filter, buffer_view(&header));
    const size_t block_size = CELLS_PER_TASK / self.path_count + 1;
    while (filter_read(filter)) {
        const PathBatch batch = path_set_advance(self.paths);
        if (options->score) {
            filter_write(filter, batch.first_sequence, batch.end_sequence, block_size, format_scores, &self);
        } else if (batch.failed_row == UINT64_MAX) {
            filter_write(filter, batch.first_row, batch.end_row, block_size, format_rows, &self);
        } else {
            const uint64_t end =
                store_sequence_start(filter->store, store_find_sequence(filter->store, batch.failed_row));
            filter_write(filter, batch.first_row, end, block_size, format_rows, &self);
            die_impossible(filter->store, batch.failed_row, model);
        }
        filter_release(filter, batch.end_row);
    }
    free(header.bytes);
    path_set_free(self.paths);
    filter_close(filter);
}
