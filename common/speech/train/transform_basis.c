#include "speech/train/transform_basis.h"

#include "math/matrix.h"
#include "speech/kernels.h"

#include <math.h>

enum { MIN_BASIS_SPEAKERS = 8, MAX_BASIS_SPEAKERS = 200, SPEAKER_DIRECTIONS = 20 };

/* Frames are correlated, so each counts as this fraction of an observation against the prior. */
static constexpr double FRAME_WEIGHT = 0.5;

/* Principal components through the speakers' Gram matrix, scaled to their standard deviations.  The
 * log-determinant is treated as one more coordinate, which linearizes it. */
static void add_speaker_directions(TransformBasis *basis, const BasisElement *deviations, size_t count)
{
    double *const gram = allocate(count * count, sizeof *gram), *const eigenvalues =
                                                                    allocate(count, sizeof *eigenvalues);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            for (size_t i = 0; i < FRAME_WIDTH; i++)
                for (size_t j = 0; j < FEATURE_COUNT; j++)
                    gram[a * count + b] += deviations[a].matrix[i][j] * deviations[b].matrix[i][j];
    symmetric_eigen(gram, count, eigenvalues);
    for (size_t direction = 0; direction < MIN(SPEAKER_DIRECTIONS, count - 1); direction++, basis->count++)
        for (size_t speaker = 0; speaker < count; speaker++)
            basis_element_add(&basis->elements[basis->count],
                              gram[direction * count + speaker] / sqrt((double)count), &deviations[speaker]);
    free(gram);
    free(eigenvalues);
}

/* The cepstral mean of a short utterance depends on its words.  One direction per cepstrum, scaled to the
 * deviation of utterance means from speaker means, can undo that. */
static void add_offset_directions(TransformBasis *basis, const Projection *projection, const Corpus *corpus)
{
    for (size_t cepstrum = 0; cepstrum < CEPSTRUM_SIZE; cepstrum++) {
        double variance = 0, offset[FRAME_WIDTH] = {};
        for (const Utterance *utterance = corpus->utterances; utterance < corpus->utterances + corpus->count;
             utterance++)
            variance +=
                pow(utterance->mean[cepstrum] - corpus->speakers[utterance->speaker].mean[cepstrum], 2) /
                (double)corpus->count;
        offset[cepstrum] = projection->offset_count ? 0 : sqrt(variance);
        for (size_t frame = 0; frame < projection->offset_count && cepstrum < projection->width; frame++)
            for (size_t i = 0; i < FEATURE_COUNT; i++)
                offset[i] += sqrt(variance) *
                             projection->matrix[(frame * projection->width + cepstrum) * FRAME_WIDTH + i];
        SIMD_PICK(speech_kernels)
            ->multiply(basis->elements[basis->count++].matrix[FEATURE_COUNT],
                       matrix_view_of(offset, 1, FRAME_WIDTH), (double *)basis->elements[0].matrix,
                       FRAME_WIDTH, false);
    }
}

void learn_transform_basis(SpeechModel *speech, const Corpus *corpus)
{
    BasisElement *transforms = allocate(MIN(corpus->speaker_count, MAX_BASIS_SPEAKERS), sizeof *transforms);
    size_t count = 0;
    for (size_t i = 0; i < corpus->speaker_count && count < MAX_BASIS_SPEAKERS; i++)
        if (corpus->speakers[i].adaptation) {
            memcpy(transforms[count].matrix, corpus->speakers[i].adaptation, sizeof(FrameMatrix));
            transforms[count++].log_determinant = corpus->speakers[i].log_determinant;
        }
    TransformBasis *basis = &speech->basis;
    if (count >= MIN_BASIS_SPEAKERS) {
        free(basis->elements);
        *basis = (TransformBasis){allocate(MAX_BASIS_SIZE, sizeof(BasisElement)), 1};
        for (size_t i = 0; i < count; i++)
            basis_element_add(&basis->elements[0], 1 / (double)count, &transforms[i]);
        for (size_t i = 0; i < count; i++)
            basis_element_add(&transforms[i], -1, &basis->elements[0]);
        add_speaker_directions(basis, transforms, count);
        add_offset_directions(basis, &speech->projection, corpus);
    }
    free(transforms);
}

void basis_add_frames(const TransformBasis *basis, const double *frames, size_t count, const double *means,
                      const double *precisions, BasisProblem *problem)
{
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    const size_t size = basis->count - 1;
    for (const double *frame = frames; frame < frames + count * FRAME_WIDTH; frame += FRAME_WIDTH) {
        /* images[k] is the frame times element k, and `weighted` is the transpose of the directions' images.
         */
        double images[MAX_BASIS_SIZE][FRAME_WIDTH], weighted[FEATURE_COUNT][MAX_BASIS_SIZE] = {};
        for (size_t k = 0; k <= size; k++)
            kernels->multiply(images[k], matrix_view_of(frame, 1, FRAME_WIDTH),
                              (const double *)basis->elements[k].matrix, FRAME_WIDTH, false);
        for (size_t k = 0; k < size; k++) {
            problem->gradient[k] += basis->elements[k + 1].log_determinant;
            for (size_t i = 0; i < FEATURE_COUNT; i++) {
                weighted[i][k] = precisions[i] * images[k + 1][i];
                problem->gradient[k] += weighted[i][k] * (means[i] - images[0][i]);
            }
        }
        kernels->multiply(problem->hessian, (MatrixView){images[1], size, FEATURE_COUNT, FRAME_WIDTH, 1},
                          (double *)weighted, MAX_BASIS_SIZE, true);
    }
}

double *basis_solve(const TransformBasis *basis, BasisProblem *problem)
{
    const size_t size = basis->count - 1;
    for (size_t k = 0; k < size; k++)
        for (size_t l = 0; l < size; l++)
            problem->hessian[k * size + l] =
                problem->hessian[k * MAX_BASIS_SIZE + l] + (k == l) / FRAME_WEIGHT;
    if (!cholesky(problem->hessian, size))
        return allocate(size, sizeof(double));
    invert_lower(problem->hessian, size);
    solve_by_whitener(problem->hessian, size, problem->gradient);
    return duplicate(problem->gradient, size, sizeof(double));
}
