/* vq-encode: the state whose mean is nearest to each row, and the distance. */
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "cluster/quantizer.h"

enum { ROWS_PER_TASK = 4 * MAX_CODES };

typedef struct {
    Quantizer *quantizer;
    Filter filter;
} Encoder;

typedef struct {
    const Labels *labels;
    Codes codes;
} EncodedBlock;

static char *write_cells(const void *context, size_t row, char *out)
{
    const EncodedBlock *block = context;
    const Symbol state = block->codes.state[row];
    out = state == NO_SYMBOL ? stpcpy(out, "\tNA")
                             : put_label(out, block->labels, (size_t)block->labels->model->label[state]);
    return format_g6_cells(out, block->codes.distance + row, 1);
}

static void encode_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const Encoder *encoder = context;
    const Filter *filter = &encoder->filter;
    const size_t max_bytes = MAX(filter->labels.max_bytes, sizeof "\tNA") + CELL_CAPACITY;
    EncodedBlock block;
    block.labels = &filter->labels;
    for (uint64_t row = first; row < first + count; row += MAX_CODES) {
        const Rows rows =
            store_rows(filter->store, row, MIN(first + count - row, MAX_CODES), &worker->fetched);
        quantize(encoder->quantizer, rows, (size_t)(worker - filter->workers), &block.codes);
        filter_echo(filter, row, rows.count, write_cells, &block, max_bytes, worker);
    }
}

void report_codes(const Model *model, Input *input, const Options *options)
{
    const FilterMode mode = {.marks_sequences = true, .ignores_order = true, .validation = VALIDATE_NOTHING};
    Encoder encoder = {.quantizer = quantizer_new(model, options->mahalanobis)};
    encoder.filter = filter_open(model, input, options, mode, nullptr);
    filter_write_header(&encoder.filter, view_of("\tcode\tdistance"));
    filter_map_rows(&encoder.filter, ROWS_PER_TASK, encode_rows, &encoder);
    filter_close(&encoder.filter);
    quantizer_free(encoder.quantizer);
}
