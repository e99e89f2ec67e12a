/* Maximum-likelihood affine feature transforms under diagonal Gaussians.  Both speaker adaptation (fMLLR) and
 * decorrelation (MLLT) reduce to this problem. */
#ifndef SPEECH_TRAIN_AFFINE_H
#define SPEECH_TRAIN_AFFINE_H

#include "speech/corpus_pass.h"

/* A transform multiplies a frame, as a row vector, from the right. */
typedef double FrameMatrix[FRAME_WIDTH][FRAME_WIDTH];

/* With w column i of the transform, the log-likelihood is, up to a constant, count log|det| + Σ over i of
 * (w·linear[i] - w quadratic[i] w / 2). */
typedef struct {
    FrameMatrix quadratic[FEATURE_COUNT];
    double linear[FEATURE_COUNT][FRAME_WIDTH];
    double count;
} AffineProblem;

void frame_matrix_set_identity(FrameMatrix square);

/* True for the garbage state too.  Such frames carry no speaker or phone information, so all transform
 * estimates exclude them. */
bool is_silence_state(const SpeechModel *speech, State state);

/* Adds xᵀx of each non-silence frame x to the scatter matrix of its most probable state.  Frames end in a
 * constant 1, so the last row of a scatter matrix holds the sum of the frames and then their count. */
void add_scatters(const SpeechModel *speech, const Alignment *alignment, Frames frames,
                  FrameMatrix *scatters);

/* Adds per-state scatter matrices, with their target means (null for zero) and precisions. */
void affine_add(AffineProblem *problem, size_t states, const FrameMatrix *scatters,
                const double (*means)[FRAME_WIDTH], const double (*precisions)[FRAME_WIDTH]);

/* Solves by `sweeps` passes of column updates from the identity, and returns the log-determinant.  Overwrites
 * `problem`.  A singular problem yields the identity. */
double affine_solve(AffineProblem *problem, int sweeps, FrameMatrix map);

#endif
