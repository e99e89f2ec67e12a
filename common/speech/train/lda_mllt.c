#include "speech/train/lda_mllt.h"

#include "base/thread_pool.h"
#include "math/matrix.h"
#include "math/vector.h"
#include "speech/kernels.h"
#include "speech/train/affine.h"

#include <math.h>

enum { SPLICE_RADIUS = 3 }; /* frames spliced on each side */
enum { PRODUCT_BLOCK_FRAMES = 32, MIN_FRAMES_PER_INPUT = 100, MLLT_ITERATIONS = 15, SWEEP_COUNT = 3 };

/* The relative increase of each within-class variance, which keeps that matrix positive definite. */
static constexpr double RIDGE = 1e-4;
static constexpr double SCATTER_PRIOR_FRAMES = FEATURE_COUNT / 4.0;

/* Per-worker arrays of sums, which are merged into `total` in task order. */
typedef struct {
    const SpeechModel *speech;
    const Corpus *corpus;
    const Projection *splice;
    size_t stride; /* of a spliced frame */
    size_t size;
    double *total, **parts;

} ParallelSums;

static void merge_worker_sums(void *context, size_t worker)
{
    ParallelSums *sums = context;
    SIMD_PICK(vector_kernels)->add(sums->total, sums->parts[worker], sums->size);
    memset(sums->parts[worker], 0, sums->size * sizeof(double));
}

static double *accumulate_sums(ParallelSums sums, Corpus *corpus, PassVisitor *visit)
{
    sums.corpus = corpus;
    sums.total = allocate(sums.size, sizeof(double));
    sums.parts = allocate(pool_worker_count(), sizeof(double *));

    for (size_t worker = 0; worker < pool_worker_count(); worker++)
        sums.parts[worker] = allocate(sums.size, sizeof(double));
    corpus_run_pass(sums.speech, corpus,
                    (CorpusPass){.visit = visit, .merge = merge_worker_sums, .context = &sums});
    for (size_t worker = 0; worker < pool_worker_count(); worker++)
        free(sums.parts[worker]);
    free(sums.parts);

    return sums.total;
}

/* Accumulates the lower triangle of the spliced frames' scatter matrix, [stride][stride], followed by each
 * state's sum, [stride]. */
static void add_spliced(void *context, const AlignedChunk *aligned)
{
    const ParallelSums *sums = context;
    const size_t worker = aligned->worker;
    const size_t stride = sums->stride;

    const Rows rows = corpus_get_rows(sums->corpus, &sums->corpus->chunks.items[aligned->index], worker);
    double *scatter = sums->parts[worker], *spliced = scratch_reserve(&sums->corpus->scratch[worker].spliced,
                                                                      rows.count * stride, sizeof(double));
    size_t count = 0;
    StateRun run;
    memset(spliced, 0, rows.count * stride * sizeof(double));
    for (size_t cursor = 0; alignment_next_run(aligned->alignment, &cursor, &run);)
        for (size_t i = 0; i < run.count && !is_silence_state(sums->speech, run.state); i++, count++) {
            splice_frame(sums->splice, rows, run.first + i, spliced + count * stride);
            SIMD_PICK(vector_kernels)
                ->add(scatter + (stride + run.state) * stride, spliced + count * stride, stride);
        }
    for (size_t first = 0; first < count; first += PRODUCT_BLOCK_FRAMES)
        SIMD_PICK(vector_kernels)
            ->add_lower_products(scatter, spliced + first * stride, MIN(PRODUCT_BLOCK_FRAMES, count - first),
                                 stride, stride);
}

/* Computes the within-class and between-class covariances, [n][n], from the sums of add_spliced(). */
static void split_covariance(const double *sums, size_t n, size_t stride, size_t states, double *within,
                             double *between)
{
    const double *total = sums + n * stride, count = total[n];
    for (const double *sum = sums + stride * stride; sum < sums + (stride + states) * stride; sum += stride)
        for (size_t i = 0; i < n && sum[n] > 0; i++) {
            const double weight = sum[i] / sum[n] / count;
            for (size_t j = 0; j < n; j++)
                between[i * n + j] += weight * sum[j];
        }
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            within[i * n + j] = sums[i * stride + j] / count - between[i * n + j];
            between[i * n + j] -= total[i] / count * total[j] / count;
        }
        within[i * n + i] *= 1 + RIDGE;
    }
}

/* product = a bᵀ, for the first `rows` of a. */
static void multiply_by_transpose(const double *a, const double *b, size_t rows, size_t n, double *product)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < n; j++) {
            double sum = 0;
            for (size_t k = 0; k < n; k++)
                sum += a[i * n + k] * b[j * n + k];
            product[i * n + j] = sum;
        }
}

/* Sets the projection to the leading discriminant directions, with zero mean and unit within-class variance.
 */
static bool find_discriminants(const double *sums, size_t stride, size_t states, Projection *projection)
{
    const size_t n = projection_count_inputs(projection) - 1;
    const double *total = sums + n * stride;
    if (total[n] < (double)(MIN_FRAMES_PER_INPUT * n))
        return false;
    double *const whitener = allocate(3 * n * n, sizeof(double)), *const between = whitener + n * n,
                  *const work = between + n * n;
    split_covariance(sums, n, stride, states, whitener, between);
    const bool found = cholesky(whitener, n);
    if (found) {
        invert_lower(whitener, n);
        multiply_by_transpose(whitener, between, n, n, work);
        multiply_by_transpose(work, whitener, n, n, between);
        symmetric_eigen(between, n, work);
        double (*matrix)[FRAME_WIDTH] = allocate(n + 1, sizeof *matrix);
        for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
            for (size_t input = 0; input < n; input++) {
                for (size_t k = input; k < n; k++)
                    matrix[input][feature] += between[feature * n + k] * whitener[k * n + input];
                matrix[n][feature] -= matrix[input][feature] * total[input] / total[n];
            }
        matrix[n][FEATURE_COUNT] = 1;
        projection->matrix = (double *)matrix;
    }
    free(whitener);
    return found;
}

static void add_state_scatters(void *context, const AlignedChunk *aligned)
{
    const ParallelSums *sums = context;
    add_scatters(sums->speech, aligned->alignment, aligned->frames,
                 (FrameMatrix *)sums->parts[aligned->worker]);
}

/* Centers a scatter matrix, keeping its count.  SCATTER_PRIOR_FRAMES frames of the average covariance, the
 * identity, regularize states with few frames. */
static void center_scatter(FrameMatrix scatter)
{
    const double count = scatter[FEATURE_COUNT][FEATURE_COUNT], added = count > 0 ? SCATTER_PRIOR_FRAMES : 0;
    for (size_t i = 0; i < FEATURE_COUNT && count > 0; i++) {
        for (size_t j = 0; j < FEATURE_COUNT; j++)
            scatter[i][j] -= scatter[FEATURE_COUNT][i] * scatter[FEATURE_COUNT][j] / count;
        scatter[i][i] += added;
    }
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        scatter[i][FEATURE_COUNT] = scatter[FEATURE_COUNT][i] = 0;
    scatter[FEATURE_COUNT][FEATURE_COUNT] += added;
}

/* Estimates the transform for the current variances, and applies it to the scatter matrices and the
 * projection. */
static void run_mllt_iteration(FrameMatrix *scatters, size_t states, Projection *projection)
{
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    double (*precisions)[FRAME_WIDTH] = allocate(states, sizeof *precisions);
    AffineProblem *problem = allocate(1, sizeof *problem);
    FrameMatrix rotation, half_product;
    for (size_t state = 0; state < states; state++)
        for (size_t i = 0; i < FEATURE_COUNT && scatters[state][FEATURE_COUNT][FEATURE_COUNT] > 0; i++)
            precisions[state][i] = scatters[state][FEATURE_COUNT][FEATURE_COUNT] / scatters[state][i][i];
    affine_add(problem, states, scatters, nullptr, precisions);
    affine_solve(problem, SWEEP_COUNT, rotation);
    for (size_t state = 0; state < states; state++) {
        double *scatter = (double *)scatters[state];
        kernels->multiply((double *)half_product, matrix_view_of(scatter, FRAME_WIDTH, FRAME_WIDTH),
                          (double *)rotation, FRAME_WIDTH, false);
        kernels->multiply(scatter, matrix_view_transposed((double *)rotation, FRAME_WIDTH, FRAME_WIDTH),
                          (double *)half_product, FRAME_WIDTH, false);
    }
    double *matrix = allocate(projection_count_inputs(projection) * FRAME_WIDTH, sizeof *matrix);
    kernels->multiply(matrix,
                      matrix_view_of(projection->matrix, projection_count_inputs(projection), FRAME_WIDTH),
                      (double *)rotation, FRAME_WIDTH, false);
    free(projection->matrix);
    projection->matrix = matrix;
    free(problem);
    free(precisions);
}

bool learn_projection(SpeechModel *speech, Corpus *corpus)
{
    const size_t states = speech->model->states;
    Projection projection = {.width = CEPSTRUM_SIZE, .offset_count = 2 * SPLICE_RADIUS + 1};
    for (int tap = 0; tap < (int)projection.offset_count; tap++)
        projection.offsets[tap] = tap - SPLICE_RADIUS;
    const size_t stride = round_up(projection_count_inputs(&projection), MAX_LANES);
    double *sums = accumulate_sums(
        (ParallelSums){
            .speech = speech, .splice = &projection, .stride = stride, .size = (stride + states) * stride},
        corpus, add_spliced);
    mirror_lower(sums, stride);
    const bool found = find_discriminants(sums, stride, states, &projection);
    free(sums);
    if (!found)
        return false;
    speech->projection = projection;
    corpus_invalidate_frames(corpus);
    FrameMatrix *scatters = (FrameMatrix *)accumulate_sums(
        (ParallelSums){.speech = speech, .size = states * FRAME_WIDTH * FRAME_WIDTH}, corpus,
        add_state_scatters);
    for (size_t state = 0; state < states; state++)
        center_scatter(scatters[state]);
    for (int round = 0; round < MLLT_ITERATIONS; round++)
        run_mllt_iteration(scatters, states, &speech->projection);
    free(scatters);
    corpus_invalidate_frames(corpus);
    return true;
}
