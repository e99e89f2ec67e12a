/* The EM and mixture splitting steps that the training schedules combine. */
#ifndef SPEECH_TRAIN_TRAINER_H
#define SPEECH_TRAIN_TRAINER_H

#include "speech/corpus_pass.h"
#include "speech/model/moments.h"

typedef struct {
    double beam;
    size_t mixtures;    /* the target number of Gaussians per state; 0 for the default */
    size_t final_steps; /* Baum-Welch steps at the model's final size */
    bool verbose;
} SpeechTrainingConfig;

typedef struct {
    SpeechTrainingConfig config;
    SpeechModel *speech;
    Corpus *corpus;

    double floors[FEATURE_COUNT];
    double *occupancy; /* per pdf, from the most recent step */
    size_t steps;
} SpeechTrainer;

/* Sets the variance floors from a sample of the model-space frames, and returns the sample's moments. */
Moments trainer_estimate_floors(SpeechTrainer *trainer);

/* Resets every state to the single Gaussian given by `moments`. */
void trainer_flatten(SpeechTrainer *trainer, const Moments *moments);

/* One step of EM on all the utterances. */
void trainer_run_step(SpeechTrainer *trainer, AlignmentMode alignment);
/* One Baum-Welch step on a sample of about `frames` frames.  Transitions stay fixed: estimated under broad
 * Gaussians, they would permanently shrink some states to one frame. */
void trainer_run_sampled_step(SpeechTrainer *trainer, size_t frames);

/* Splits Gaussians up to the given count per state, as far as its occupancy allows.  Returns false if none
 * was split. */
bool trainer_split_gaussians(SpeechTrainer *trainer, size_t mixtures, size_t silence_mixtures);

#endif
