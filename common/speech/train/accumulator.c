#include "speech/train/accumulator.h"

#include "math/vector.h"

/* The buffered frames of one state.  Entries past `count` are stale and have weight 0. */
typedef struct {
    double frames[TILE_STEP][FRAME_WIDTH];
    double weights[TILE_STEP];
    size_t count;
} FrameBatch;

struct FrameAccumulator {
    const Model *model;
    Statistics *statistics;
    FrameBatch **batches; /* per state, allocated on first use */
    Tile tile;
};

FrameAccumulator *accumulator_new(const Model *model)
{
    FrameAccumulator *accumulator = allocate(1, sizeof *accumulator);
    accumulator->model = model;
    accumulator->statistics = statistics_new(model);
    accumulator->batches = allocate(model->states, sizeof(FrameBatch *));
    return accumulator;
}

void accumulator_free(FrameAccumulator *accumulator)
{
    for (State state = 0; state < accumulator->model->states; state++)
        free(accumulator->batches[state]);
    free(accumulator->batches);
    statistics_free(accumulator->statistics);
    tile_free(&accumulator->tile);
    free(accumulator);
}

static void add_batch(FrameAccumulator *accumulator, State state)
{
    static const Symbol no_symbols[1];
    FrameBatch *batch = accumulator->batches[state];
    const Rows rows = {TILE_STEP, FRAME_WIDTH, .numbers = (double *)batch->frames, .symbols = no_symbols};
    tile_load(&accumulator->tile, rows);
    statistics_add(accumulator->statistics, accumulator->model, accumulator->model->pdf_ids[state],
                   &accumulator->tile, batch->weights);
    memset(batch->weights, 0, sizeof batch->weights);
    batch->count = 0;
}

Statistics *accumulator_flush(FrameAccumulator *accumulator)
{
    for (State state = 0; state < accumulator->model->states; state++)
        if (accumulator->batches[state] && accumulator->batches[state]->count)
            add_batch(accumulator, state);
    return accumulator->statistics;
}

void accumulator_add(FrameAccumulator *accumulator, const Alignment *alignment, Frames frames)
{
    const VectorKernels *vector = SIMD_PICK(vector_kernels);
    Statistics *statistics = accumulator->statistics;
    for (const FramePosterior *posterior = alignment->items; posterior < alignment->items + alignment->count;
         posterior++) {
        if (posterior->state == accumulator->model->states) /* the garbage state */
            continue;
        if (!accumulator->batches[posterior->state])
            accumulator->batches[posterior->state] = allocate(1, sizeof(FrameBatch));
        FrameBatch *batch = accumulator->batches[posterior->state];
        vector->pad_rows(batch->frames[batch->count], FRAME_WIDTH,
                         frames.numbers + (size_t)posterior->frame * FRAME_WIDTH, FRAME_WIDTH, 1);
        batch->weights[batch->count++] = posterior->weight;
        if (batch->count == TILE_STEP)
            add_batch(accumulator, posterior->state);
        statistics->arcs[posterior->state] += posterior->self_loop_weight;
        statistics->stop[posterior->state] += posterior->weight - posterior->self_loop_weight;
    }
    *statistics->loglik += alignment->loglik;
    *statistics->rows += (double)frames.count;
}
