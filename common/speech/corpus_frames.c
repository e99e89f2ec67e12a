#include "speech/corpus_frames.h"

#include "speech/kernels.h"
#include "speech/normalization.h"

enum { SPLICE_BLOCK_FRAMES = 8, MAX_CACHE_BYTES = 1 << 30 };

static Rows normalize_rows(const Corpus *corpus, const Chunk *chunk, const double *mean, size_t worker)
{
    const Utterance *utterance = &corpus->utterances[chunk->utterance];
    double *rows = corpus_copy_rows(corpus, utterance, chunk->first_frame, chunk->frames, worker);
    bool has_stale_deltas = utterance->active.end - utterance->active.first < utterance->frames;
    for (double *row = rows; row < rows + chunk->frames * FEATURE_COUNT; row += FEATURE_COUNT) {
        has_stale_deltas |= row[0] < utterance->min_energy;
        row[0] = MAX(row[0], utterance->min_energy);
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            row[i] -= mean[i];
    }
    if (has_stale_deltas)
        mfcc_add_deltas(rows, chunk->frames);
    return (Rows){.count = chunk->frames, .number_width = FEATURE_COUNT, .numbers = rows};
}

Rows corpus_get_rows(const Corpus *corpus, const Chunk *chunk, size_t worker)
{
    return normalize_rows(corpus, chunk, corpus->speakers[corpus->utterances[chunk->utterance].speaker].mean,
                          worker);
}

void splice_frame(const Projection *projection, Rows rows, size_t frame, double *out)
{
    for (size_t tap = 0; tap < projection->offset_count; tap++, out += projection->width) {
        const ptrdiff_t row =
            MIN(MAX((ptrdiff_t)frame + projection->offsets[tap], 0), (ptrdiff_t)rows.count - 1);
        /* A constant size for the usual width lets the compiler inline the copy. */
        if (projection->width == CEPSTRUM_SIZE)
            memcpy(out, rows.numbers + row * FEATURE_COUNT, CEPSTRUM_SIZE * sizeof *out);
        else
            memcpy(out, rows.numbers + row * FEATURE_COUNT, projection->width * sizeof *out);
    }
    *out = 1;
}

/* Writes the frames to `frames`, or to the worker's scratch if that is null. */
static Frames transform_rows(Rows rows, const Projection *projection, const double *adaptation,
                             FrameScratch *scratch, double *frames)
{
    if (!frames)
        frames = scratch_reserve(&scratch->projected, rows.count * FRAME_WIDTH + MAX_LANES, sizeof *frames);
    static const Projection identity = {.width = FEATURE_COUNT, .offset_count = 1};
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    projection = projection->offset_count ? projection : &identity;
    const size_t inputs = projection_count_inputs(projection);
    const double *matrix = projection->matrix ? projection->matrix : adaptation;
    if (projection->matrix && adaptation) {
        double *product = scratch_reserve(&scratch->matrix, inputs * FRAME_WIDTH, sizeof *product);
        kernels->multiply(product, matrix_view_of(matrix, inputs, FRAME_WIDTH), adaptation, FRAME_WIDTH,
                          false);
        matrix = product;
    }
    double *spliced = scratch_reserve(&scratch->spliced, SPLICE_BLOCK_FRAMES * inputs, sizeof *spliced);
    for (size_t first = 0; first < rows.count; first += SPLICE_BLOCK_FRAMES) {
        const size_t count = MIN(SPLICE_BLOCK_FRAMES, rows.count - first);
        double *const out = frames + first * FRAME_WIDTH;
        for (size_t i = 0; i < count; i++)
            splice_frame(projection, rows, first + i, (matrix ? spliced : out) + i * inputs);
        if (matrix)
            kernels->multiply(out, matrix_view_of(spliced, count, inputs), matrix, FRAME_WIDTH, false);
    }
    return (Frames){.numbers = frames, .count = rows.count};
}

Frames corpus_get_transformed_frames(const Corpus *corpus, const Chunk *chunk, const SpeechModel *speech,
                                     const double *transform, size_t worker)
{
    return transform_rows(corpus_get_rows(corpus, chunk, worker), &speech->projection, transform,
                          &corpus->scratch[worker], nullptr);
}

Frames corpus_get_frames(const Corpus *corpus, Chunk *chunk, const SpeechModel *speech, size_t worker)
{
    const Utterance *utterance = &corpus->utterances[chunk->utterance];
    const Speaker *speaker = &corpus->speakers[utterance->speaker];
    Frames frames = {chunk->cached_frames, chunk->frames,
                     speech->unadapted && !speaker->adaptation && !speaker->basis_weights};
    if (chunk->is_cached)
        return frames;
    chunk->is_cached = chunk->cached_frames != nullptr;
    const Rows rows =
        normalize_rows(corpus, chunk, frames.is_unadapted ? utterance->mean : speaker->mean, worker);
    const double *transform = (const double *)speaker->adaptation;
    BasisElement combined;
    if (!transform && speaker->basis_weights) {
        combined = basis_combine(&speech->basis, speaker->basis_weights);
        transform = (const double *)combined.matrix;
    }
    frames.numbers =
        transform_rows(rows, &speech->projection, transform, &corpus->scratch[worker], chunk->cached_frames)
            .numbers;
    return frames;
}

void corpus_enable_frame_cache(Corpus *corpus)
{
    const size_t budget = MIN(get_frame_memory() / 4, MAX_CACHE_BYTES) / sizeof(double);
    const size_t capacity =
        (size_t)MIN(store_row_count(corpus->store) * FRAME_WIDTH + corpus->chunks.count * MAX_LANES, budget);
    if (corpus->cached_frames)
        return;
    corpus->cached_frames = allocate(capacity, sizeof(double));
    for (size_t index = 0, used = 0; index < corpus->chunks.count; index++) {
        const size_t size = corpus->chunks.items[index].frames * FRAME_WIDTH + MAX_LANES;
        if (size <= capacity - used) {
            corpus->chunks.items[index].cached_frames = corpus->cached_frames + used;
            used += size;
        }
    }
}

void corpus_invalidate_frames(Corpus *corpus)
{
    for (size_t index = 0; index < corpus->chunks.count; index++)
        corpus->chunks.items[index].is_cached = false;
}
