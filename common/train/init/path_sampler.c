/* Forward filtering and backward sampling, with two approximations that are harmless in an initialization:
 * states of negligible probability are pruned, and each chunk of rows ignores the rows after it. */
#include "train/init/path_sampler.h"

#include "math/vector.h"

enum { CHUNK_ROWS = 4096 };

static constexpr double PRUNING_THRESHOLD = 1e-7;

typedef struct {
    const Model *model;
    const RowStore *store;
    double *matrix;    /* [states][states] transition probabilities; null for a mixture */
    double *filtered;  /* [CHUNK_ROWS][states] */
    double *predicted; /* [states], for the next row */
    bool *is_start;    /* [CHUNK_ROWS]: the row is independent of the row before it */
    uint64_t sequence, sequence_end;
} PathSampler;

/* `likelihoods` has the row's likelihood under each state, `pitch` doubles apart. */
static void filter_row(PathSampler *sampler, const double *likelihoods, size_t pitch, size_t row)
{
    const size_t states = sampler->model->states;
    double *restrict filtered = sampler->filtered + row * states, *restrict predicted = sampler->predicted;
    const double *prior = sampler->is_start[row] ? sampler->model->start : predicted;
    double total = 0;
    for (size_t state = 0; state < states; state++)
        total += filtered[state] = prior[state] * (likelihoods[state * pitch] + 1e-200);
    if (!sampler->matrix)
        return;
    memset(predicted, 0, states * sizeof *predicted);
    for (size_t from = 0; from < states; from++) {
        if (!(filtered[from] > PRUNING_THRESHOLD * total))
            continue;
        const double probability = filtered[from] / total, *restrict outgoing =
                                                               sampler->matrix + from * states;
        for (size_t to = 0; to < states; to++)
            predicted[to] += probability * outgoing[to];
    }
}

static void filter_chunk(PathSampler *sampler, uint64_t first, Rows rows, Tile *tile)
{
    const Model *model = sampler->model;
    const size_t tile_rows = tile_choose_row_count(rows.number_width, model->states);
    double *scores = allocate(model->states + 1, tile_rows * sizeof *scores);
    for (size_t done = 0; done < rows.count; done += tile_rows) {
        tile_load(tile, rows_slice(rows, done, MIN(tile_rows, rows.count - done)));
        model_score_states(model, tile, scores);
        SIMD_PICK(vector_kernels)
            ->softmax(scores, model->states, tile->pitch, tile->pitch, scores + model->states * tile_rows);
        for (size_t row = done; row < done + tile->rows.count; row++) {
            sampler->is_start[row] = !sampler->matrix || first + row == sampler->sequence_end;
            if (sampler->matrix && sampler->is_start[row])
                sampler->sequence_end = store_sequence_start(sampler->store, ++sampler->sequence);
            filter_row(sampler, scores + row - done, tile->pitch, row);
        }
    }
    free(scores);
}

static void sample_chunk(const PathSampler *sampler, size_t count, Symbol *labels, Random *random)
{
    const size_t states = sampler->model->states;
    for (size_t row = count; row-- > 0;) {
        double *weights = sampler->filtered + row * states;
        if (row + 1 < count && !sampler->is_start[row + 1])
            for (size_t state = 0; state < states; state++)
                weights[state] *= sampler->matrix[state * states + (size_t)labels[row + 1]];
        make_cumulative(weights, states);
        labels[row] = (Symbol)random_pick(random, weights, states);
    }
}

Symbol *sample_state_labels(const Model *model, const RowStore *store, Random *random)
{
    const size_t states = model->states, count = (size_t)store_row_count(store);
    PathSampler sampler = {
        model, store, .filtered = allocate(MIN(count, CHUNK_ROWS), states * sizeof(double)),
        .predicted = allocate(states, sizeof(double)), .is_start = allocate(CHUNK_ROWS, sizeof(bool))};
    if (model_has_transitions(model))
        sampler.matrix = allocate(states, states * sizeof(double));
    for (size_t from = 0; sampler.matrix && from < states; from++)
        for (size_t arc = model->arcs.first[from]; arc < model->arcs.first[from + 1]; arc++)
            sampler.matrix[from * states + model->arcs.to[arc]] = model->arcs.probability[arc];
    Symbol *labels = allocate(count, sizeof *labels);
    StoreScratch scratch = {};
    Tile tile = {};
    for (size_t first = 0; first < count; first += CHUNK_ROWS) {
        const Rows rows = store_rows(store, first, MIN(CHUNK_ROWS, count - first), &scratch);
        filter_chunk(&sampler, first, rows, &tile);
        sample_chunk(&sampler, rows.count, labels + first, random);
    }
    tile_free(&tile);
    store_scratch_free(&scratch);
    free(sampler.matrix);
    free(sampler.filtered);
    free(sampler.predicted);
    free(sampler.is_start);
    return labels;
}
