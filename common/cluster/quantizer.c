/* Vector quantisation by Euclidean or Mahalanobis distance. */
#include "cluster/quantizer.h"

#include "base/thread_pool.h"
#include "cluster/codebook.h"
#include "emission/gaussian.h"

#include <math.h>

static_assert(+MAX_CODES <= +MAX_MATCHES && +MAX_CODES <= +MAX_TILE_ROWS, "one call matches all the rows");

typedef struct {
    Tile tile;
    Scratch screen;
} Worker;

typedef struct {
    State state;
    size_t component;
} CenterSource;

struct Quantizer {
    const Model *model;
    bool mahalanobis;
    Codebook codebook;
    CenterSource *sources; /* of each of its centres */
    Worker *workers;
    size_t worker_count;
};

Quantizer *quantizer_new(const Model *model, bool mahalanobis)
{
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        if (!column_is_gaussian(column))
            die("the model's column '%s' is not Gaussian, so it has no distance; use gmm-classify",
                column->name);
    if (design_has_inputs(model->design))
        die("the model depends on covariates or earlier rows, so it has no fixed centers; use gmm-classify");
    const Emission *gaussian = model_get_gaussian(model);
    const size_t width = gaussian->width;
    size_t count = 0;
    for (size_t emitter = 0; emitter < model->pdf_count; emitter++)
        count += gaussian_count_components(gaussian, emitter);
    Quantizer *quantizer = allocate(1, sizeof *quantizer);
    *quantizer = (Quantizer){model,
                             mahalanobis,
                             codebook_new(count, width),
                             allocate(count, sizeof(CenterSource)),
                             allocate(pool_worker_count(), sizeof(Worker)),
                             pool_worker_count()};
    double *means = allocate(count, width * sizeof *means);
    size_t center = 0;
    for (State state = 0, emitter = 0; state < model->states; state++) {
        if (model->pdf_ids[state] < emitter)
            continue;
        for (size_t component = 0; component < gaussian_count_components(gaussian, emitter);
             component++, center++) {
            quantizer->sources[center] = (CenterSource){state, component};
            memcpy(means + center * width, gaussian_get_component(gaussian, emitter, component).mean,
                   width * sizeof *means);
        }
        emitter++;
    }
    codebook_set(&quantizer->codebook, means);
    free(means);
    return quantizer;
}

void quantizer_free(Quantizer *quantizer)
{
    for (size_t worker = 0; worker < quantizer->worker_count; worker++) {
        tile_free(&quantizer->workers[worker].tile);
        free(quantizer->workers[worker].screen.bytes);
    }
    free(quantizer->workers);
    free(quantizer->sources);
    codebook_free(&quantizer->codebook);
    free(quantizer);
}

static void quantize_euclidean(const Quantizer *quantizer, Rows rows, Worker *worker, Codes *codes)
{
    const Codebook *codebook = &quantizer->codebook;
    const CodebookKernels *kernels = SIMD_PICK(codebook_kernels);
    Matches matches;
    codebook_match(codebook, rows, &matches, &worker->screen);
    for (size_t row = 0; row < rows.count; row++) {
        const size_t center = matches.center[row] < codebook->count ? matches.center[row] : 0;
        codes->state[row] = (Symbol)quantizer->sources[center].state;
        codes->distance[row] =
            kernels->squared_distance(rows.numbers + row * rows.number_width,
                                      codebook->centers + center * codebook->pitch, codebook->width);
    }
}

static void quantize_mahalanobis(const Quantizer *quantizer, Rows rows, Worker *worker, Codes *codes)
{
    const Model *model = quantizer->model;
    alignas(64) double distances[MAX_CODES], minimum[MAX_CODES], states[MAX_CODES];
    tile_load(&worker->tile, rows);
    for (size_t row = 0; row < worker->tile.pitch; row++) {
        minimum[row] = INFINITY;
        states[row] = 0;
    }
    for (const CenterSource *source = quantizer->sources;
         source < quantizer->sources + quantizer->codebook.count; source++) {
        gaussian_compute_distances(model_get_gaussian(model), model->pdf_ids[source->state],
                                   source->component, &worker->tile, distances);
        SIMD_PICK(codebook_kernels)
            ->keep_minimum(minimum, states, distances, source->state, worker->tile.pitch);
    }
    for (size_t row = 0; row < rows.count; row++) {
        codes->state[row] = (Symbol)states[row];
        codes->distance[row] = minimum[row];
    }
}

void quantize(const Quantizer *quantizer, Rows rows, size_t worker, Codes *codes)
{
    (quantizer->mahalanobis ? quantize_mahalanobis : quantize_euclidean)(quantizer, rows,
                                                                         quantizer->workers + worker, codes);
    for (size_t row = 0; row < rows.count; row++) {
        const bool is_missing = rows_all_missing(rows, row, 0);
        codes->state[row] = is_missing ? NO_SYMBOL : codes->state[row];
        codes->distance[row] = is_missing ? NAN : sqrt(codes->distance[row]);
    }
}
