/* Beam-pruned forward-backward or Viterbi alignment of frames with a transcript. */
#ifndef SPEECH_DECODE_ALIGNER_H
#define SPEECH_DECODE_ALIGNER_H

#include "speech/decode/alignment_graph.h"
#include "speech/model/scorer.h"

/* The posterior probability of a graph node at a frame.  A node is unit * PHONE_STATES + position. */
typedef struct {
    uint32_t frame, node;
    State state;
    float weight;
    float self_loop_weight; /* the part of `weight` that entered through the self-loop */
} FramePosterior;

typedef struct {
    FramePosterior *items; /* sorted by frame; the caller frees them */
    size_t count;          /* 0 if no path was found */
    double loglik;

} Alignment;

/* The forward scores of one frame, for the units in [first, end). */
typedef struct {
    size_t first, end;
    size_t offset; /* index in Aligner.forward of the first score */
} ForwardSlice;

/* Per-thread workspace.  Initialize `scorer` and zero the other members. */
typedef struct {
    Scorer scorer;
    AlignmentGraph graph; /* of the latest transcript */
    bool is_viterbi;
    bool is_open_ended; /* the frames may end before the transcript does */
    Scratch slices;
    double *forward;
    FramePosterior *posteriors;
    size_t forward_capacity, posterior_count, posterior_capacity;
} Aligner;

void aligner_free(Aligner *aligner);

/* `beam` is in nats.  If no path reaches a final unit, the alignment is retried with a wider beam. */
Alignment aligner_align(Aligner *aligner, const SpeechModel *speech, Transcript transcript, Frames frames,
                        double beam);

/* One phone of a Viterbi path. */
typedef struct {
    Triphone triphone;
    Symbol word;
    bool is_garbage;
    size_t starts[PHONE_STATES + 1]; /* the first frame of each state, then the frame after the last */
} PhoneSegment;

/* Returns the phone that starts at `frame` of a Viterbi alignment. */
PhoneSegment alignment_get_segment(const Alignment *alignment, const AlignmentGraph *graph, size_t frame);

#endif
