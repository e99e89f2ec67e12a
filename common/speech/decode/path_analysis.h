/* Measures a Viterbi alignment: how well it matches, and where its boundaries most probably are. */
#ifndef SPEECH_DECODE_PATH_ANALYSIS_H
#define SPEECH_DECODE_PATH_ANALYSIS_H

#include "speech/decode/aligner.h"

/* Returns each frame's log-likelihood in its aligned state minus that in the garbage state.  The caller frees
 * the array. */
double *compute_likelihood_ratios(Scorer *scorer, Frames frames, const Alignment *alignment);

/* Returns an array that maps each frame at which the path enters a state, and the frame count, to the
 * posterior mean of that boundary, in frames.  The caller frees the array. */
double *refine_boundaries(Scorer *scorer, Frames frames, const Alignment *alignment);

/* Moves the inner ones of boundaries[segment_count + 1] toward the point where the cepstra in `rows` change
 * from one segment's typical value to the next one's.  HMM states share a transition arbitrarily; this does
 * not. */
void center_boundaries(Rows rows, double *boundaries, size_t segment_count);

#endif
