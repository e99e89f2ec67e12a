#include "speech/train/affine.h"

#include "math/matrix.h"
#include "speech/kernels.h"

#include <math.h>

enum { STATE_BLOCK_SIZE = 32 };

void frame_matrix_set_identity(FrameMatrix square)
{
    memset(square, 0, sizeof(FrameMatrix));
    for (size_t i = 0; i < FRAME_WIDTH; i++)
        square[i][i] = 1;
}

bool is_silence_state(const SpeechModel *speech, State state)
{
    for (int position = 0; position < PHONE_STATES; position++)
        if (speech->forest.nodes[speech->forest.roots[SILENCE][position]].state == state)
            return true;
    return state == get_garbage_state(speech);
}

void add_scatters(const SpeechModel *speech, const Alignment *alignment, Frames frames, FrameMatrix *scatters)
{
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    StateRun run;
    for (size_t cursor = 0; alignment_next_run(alignment, &cursor, &run);) {
        const double *rows = frames.numbers + run.first * FRAME_WIDTH;
        if (!is_silence_state(speech, run.state))
            kernels->multiply((double *)scatters[run.state],
                              matrix_view_transposed(rows, run.count, FRAME_WIDTH), rows, FRAME_WIDTH, true);
    }
}

void affine_add(AffineProblem *problem, size_t states, const FrameMatrix *scatters,
                const double (*means)[FRAME_WIDTH], const double (*precisions)[FRAME_WIDTH])
{
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    /* Blocking by states keeps their scatter matrices in the cache across all features. */
    for (size_t first = 0; first < states; first += STATE_BLOCK_SIZE) {
        MatrixView weights =
            matrix_view_transposed(precisions[first], MIN(STATE_BLOCK_SIZE, states - first), FRAME_WIDTH);
        weights.rows = FEATURE_COUNT;
        kernels->multiply((double *)problem->quadratic, weights, (const double *)scatters[first],
                          (size_t)FRAME_WIDTH * FRAME_WIDTH, true);
    }
    for (size_t state = 0; state < states; state++) {
        const double *sum = scatters[state][FEATURE_COUNT];
        problem->count += sum[FEATURE_COUNT];
        if (!means || sum[FEATURE_COUNT] == 0)
            continue;
        double natural_means[FEATURE_COUNT];
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            natural_means[i] = means[state][i] * precisions[state][i];
        kernels->multiply((double *)problem->linear, matrix_view_of(natural_means, FEATURE_COUNT, 1), sum,
                          FRAME_WIDTH, true);
    }
}

static void multiply_row(const double *row, const double *square, double *product)
{
    SIMD_PICK(speech_kernels)
        ->multiply(product, matrix_view_of(row, 1, FRAME_WIDTH), square, FRAME_WIDTH, false);
}

static double compute_dot_product(const double *a, const double *b)
{
    double even = 0, odd = 0;
    for (size_t i = 0; i < FRAME_WIDTH; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    return even + odd;
}

/* Replaces each quadratic term by its inverse, and multiplies each linear term by that inverse. */
static bool invert_terms(AffineProblem *problem)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        double *matrix = (double *)problem->quadratic[i], whitener[FRAME_WIDTH * FRAME_WIDTH],
               linear[FRAME_WIDTH];
        memcpy(whitener, matrix, sizeof whitener);
        if (!cholesky(whitener, FRAME_WIDTH))
            return false;
        invert_lower(whitener, FRAME_WIDTH);
        SIMD_PICK(speech_kernels)
            ->multiply(matrix, matrix_view_transposed(whitener, FRAME_WIDTH, FRAME_WIDTH), whitener,
                       FRAME_WIDTH, false);
        memcpy(linear, problem->linear[i], sizeof linear);
        multiply_row(linear, matrix, problem->linear[i]);
    }
    return true;
}

/* Optimizes column i given the others (Gales 1998), and returns the ratio of new to old determinant.
 * `inverse`, the inverse of the transposed transform, gets a Sherman-Morrison update. */
static double update_column(const AffineProblem *problem, size_t i, FrameMatrix map, FrameMatrix inverse)
{
    double cofactors[FRAME_WIDTH], direction[FRAME_WIDTH], change[FRAME_WIDTH], inverse_change[FRAME_WIDTH];
    for (size_t j = 0; j < FRAME_WIDTH; j++)
        cofactors[j] = inverse[j][i];
    multiply_row(cofactors, (const double *)problem->quadratic[i], direction);
    const double a = compute_dot_product(cofactors, direction),
                 b = compute_dot_product(cofactors, problem->linear[i]);
    const double step = (sqrt(b * b + 4 * a * problem->count) - b) / (2 * a), factor = step * a + b;
    for (size_t j = 0; j < FRAME_WIDTH; j++) {
        const double weight = step * direction[j] + problem->linear[i][j];
        change[j] = (map[j][i] - weight) / factor;
        map[j][i] = weight;
    }
    multiply_row(change, (const double *)inverse, inverse_change);
    SIMD_PICK(speech_kernels)
        ->multiply((double *)inverse, matrix_view_of(cofactors, FRAME_WIDTH, 1), inverse_change, FRAME_WIDTH,
                   true);
    return factor;
}

double affine_solve(AffineProblem *problem, int sweeps, FrameMatrix map)
{
    FrameMatrix inverse;
    frame_matrix_set_identity(map);
    frame_matrix_set_identity(inverse);
    if (!invert_terms(problem))
        return 0;
    double log_determinant = 0;
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            log_determinant += log(update_column(problem, i, map, inverse));
    if (isfinite(log_determinant))
        return log_determinant;
    frame_matrix_set_identity(map);
    return 0;
}
