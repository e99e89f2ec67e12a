/* hmm-viterbi: the most probable path, as an appended column or as segments. */
#include "cli/filter/report.h"
#include "cli/filter/segment_writer.h"
#include "infer/viterbi_decoder.h"

enum { ROWS_PER_TASK = 8192 };

typedef struct {
    Filter filter;
    ViterbiDecoder *decoder;
} PathFilter;

typedef struct {
    Labels labels;
    const Symbol *state_labels;
    const State *path;
} PathBlock;

static inline char *write_state(const void *context, size_t row, char *out)
{
    const PathBlock *const block = context;
    return put_label(out, &block->labels, (size_t)block->state_labels[block->path[row]]);
}

static void format_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const PathFilter *const self = context;
    const PathBlock block = {self->filter.labels, self->filter.model->label,
                             viterbi_decoder_get_path(self->decoder, first, count, &worker->scratch)};
    filter_echo(&self->filter, first, count, write_state, &block, block.labels.max_bytes, worker);
}

void report_path(const Model *model, Input *input, const Options *options)
{
    const FilterMode mode = {.is_summary = options->segments, .needs_lines = segments_need_lines(options)};
    PathFilter self = {.filter = filter_open(model, input, options, mode, nullptr)};
    Filter *const filter = &self.filter;
    self.decoder = viterbi_decoder_new(model, filter->store, options->lag);
    SegmentWriter *const segments = options->segments ? segment_writer_new(filter) : nullptr;
    if (!segments)
        filter_write_header(filter, view_of(options->nbest == 1 ? "\tstate_1" : "\tstate"));
    for (uint64_t first = 0, end; filter_read(filter); first = end) {
        end = viterbi_decoder_advance(self.decoder);
        if (!segments)
            filter_write(filter, first, end, ROWS_PER_TASK, format_rows, &self);
        for (uint64_t row = first; segments && row < end; row += ROWS_PER_TASK) {
            const size_t count = MIN(end - row, ROWS_PER_TASK);
            segment_writer_add(segments, row, count,
                               viterbi_decoder_get_path(self.decoder, row, count, &filter->workers->scratch));
        }
        if (segments)
            segment_writer_add(segments, end, 0, nullptr);
        filter_release(filter, viterbi_decoder_release(self.decoder));
    }
    segment_writer_free(segments);
    viterbi_decoder_free(self.decoder);
    filter_close(filter);
}
