/* Emission scores, computed on demand per state for blocks of frames.  Single precision suffices for
 * comparing paths; statistics are accumulated in double precision by the model's emissions. */
#ifndef SPEECH_MODEL_SCORER_H
#define SPEECH_MODEL_SCORER_H

#include "speech/kernels.h"
#include "speech/model/speech_model.h"

typedef struct {
    const double *numbers; /* [count][FRAME_WIDTH] */
    size_t count;
    bool is_unadapted; /* to be scored by SpeechModel.unadapted */
} Frames;

/* The model parameters in search form, shared by all threads.  The model must not change while they are in
 * use. */
typedef struct {
    size_t state_count;               /* including the garbage state */
    double *log_self_loop, *log_exit; /* per state, multiplied by the transition weight */
    double origin[FRAME_WIDTH];       /* subtracted from frames and means before rounding to float */
    FloatGaussian *gaussians;
    /* The index of each state's first Gaussian, then the same for the unadapted model, then the total count.
     */
    size_t *first;
    size_t gaussian_count, gaussian_capacity, max_gaussians;
} ScoreTables;

ScoreTables score_tables_new(const SpeechModel *speech, double transition_weight);
void score_tables_free(ScoreTables *tables);

/* Per-thread workspace. */
typedef struct {
    const ScoreTables *tables;
    const double *log_self_loop, *log_exit; /* copied from `tables` */
    const size_t *first;                    /* the part of tables->first for the current frames */
    float (*columns)[SCORE_BLOCK_FRAMES];
    double (*terms)[SCORE_BLOCK_FRAMES]; /* of one state's Gaussians */
    double (*scores)[SCORE_BLOCK_FRAMES];
    uint64_t *scored_block, block_id; /* scores[state] is valid if scored_block[state] == block_id */
    size_t row;
} Scorer;

Scorer scorer_new(const ScoreTables *tables);
void scorer_free(Scorer *scorer);

/* Selects the frame that scorer_score() scores.  Frames must be selected in order, from 0. */
void scorer_select_frame(Scorer *scorer, Frames frames, size_t frame);

void scorer_compute_block(Scorer *scorer, State state); /* for scorer_score() */

static inline double scorer_score(Scorer *scorer, State state)
{
    if (scorer->scored_block[state] != scorer->block_id)
        scorer_compute_block(scorer, state);
    return scorer->scores[state][scorer->row];
}

#endif
