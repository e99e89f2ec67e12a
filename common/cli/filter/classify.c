/* gmm-classify: the most probable class of each row, for a model without transitions. */
#include "base/thread_pool.h"
#include "cli/filter/filter.h"
#include "cli/filter/report.h"
#include "infer/emission_workspace.h"
#include "math/vector.h"

enum { TILES_PER_TASK = 4 };

typedef struct {
    Filter filter;
    EmissionWorkspace *workspaces; /* one per worker */
} Classifier;

typedef struct {
    const Labels *labels;
    Rows rows;
    const double *logliks;
    double best_labels[MAX_TILE_ROWS], posteriors[MAX_TILE_ROWS];
    G6Cell cells[MAX_TILE_ROWS];
} ClassifiedTile;

static char *write_cells(const void *context, size_t row, char *out)
{
    const ClassifiedTile *const tile = context;
    const double loglik = mask_missing_row(tile->rows, row, tile->logliks[row]);
    out = put_label(out, tile->labels, (size_t)tile->best_labels[row]);
    return put_scores(put_g6_cell(out, &tile->cells[row]), &loglik, 1);
}

static void classify_rows(void *context, uint64_t first, size_t count, FilterWorker *worker)
{
    const Classifier *const classifier = context;
    const Filter *const filter = &classifier->filter;
    const Model *const model = filter->model;
    EmissionWorkspace *const workspace = &classifier->workspaces[worker - filter->workers];
    const Rows rows = store_rows(filter->store, first, count, &worker->fetched);
    for (size_t done = 0; done < count && !worker->has_failed;) {
        const Responsibilities states = compute_responsibilities(workspace, model, rows, done);
        ClassifiedTile tile;
        tile.labels = &filter->labels;
        tile.rows = rows_slice(rows, done, count_possible_rows(states));
        tile.logliks = states.logliks;
        sum_state_groups(states.values, states.pitch, (const uint32_t *)model->label, model->states);
        SIMD_PICK(vector_kernels)
            ->largest(states.values, filter->labels.count, states.pitch, tile.posteriors, tile.best_labels);
        prepare_g6_cells(tile.posteriors, tile.rows.count, tile.cells);
        filter_echo(filter, first + done, tile.rows.count, write_cells, &tile,
                    filter->labels.max_bytes + (size_t)2 * CELL_CAPACITY, worker);
        done += tile.rows.count;
        worker->has_failed = tile.rows.count < states.count;
        worker->failed_row = first + done;
    }
}

void report_classes(const Model *model, Input *input, const Options *options)
{
    Classifier classifier = {filter_open(model, input, options, (FilterMode){}, nullptr),
                             allocate(pool_worker_count(), sizeof(EmissionWorkspace))};
    filter_write_header(&classifier.filter, view_of("\tstate\tp\tloglik"));
    const size_t tile_rows = tile_choose_row_count(model->number_width, model->states);
    filter_map_rows(&classifier.filter, TILES_PER_TASK * tile_rows, classify_rows, &classifier);
    for (size_t i = 0; i < pool_worker_count(); i++)
        emission_workspace_free(&classifier.workspaces[i]);
    free(classifier.workspaces);
    filter_close(&classifier.filter);
}
