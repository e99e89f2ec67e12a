/* Adaptation from very little speech.  A speaker's fMLLR transform is restricted to the mean transform of the
 * training speakers plus a few directions, whose weights have a standard normal prior (eigen-fMLLR). */
#ifndef SPEECH_TRAIN_TRANSFORM_BASIS_H
#define SPEECH_TRAIN_TRANSFORM_BASIS_H

#include "speech/corpus.h"
#include "speech/train/affine.h"

/* Sets speech->basis from the corpus's unconstrained speaker transforms, unless there are too few. */
void learn_transform_basis(SpeechModel *speech, const Corpus *corpus);

/* The normal equations for the weights of the directions.  Zero-initialize it. */
typedef struct {
    double hessian[MAX_BASIS_SIZE * MAX_BASIS_SIZE], gradient[MAX_BASIS_SIZE];
} BasisProblem;

/* Adds frames[count][FRAME_WIDTH] whose target Gaussian has these means and precisions. */
void basis_add_frames(const TransformBasis *basis, const double *frames, size_t count, const double *means,
                      const double *precisions, BasisProblem *problem);

/* Returns the MAP weights of the directions; the caller frees them.  Overwrites `problem`. */
double *basis_solve(const TransformBasis *basis, BasisProblem *problem);

#endif
