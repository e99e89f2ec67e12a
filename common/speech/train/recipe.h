/* The training schedules of phone-train and phone-tie. */
#ifndef SPEECH_TRAIN_RECIPE_H
#define SPEECH_TRAIN_RECIPE_H

#include "speech/train/trainer.h"

typedef struct {
    double beam, min_frames;
    size_t leaf_count;          /* 0 derives it from the frame count */
    const char *questions_path; /* null for the default classes */
} TyingConfig;

/* `is_untrained` asks for a flat start. */
void train_phones(SpeechModel *speech, Corpus *corpus, SpeechTrainingConfig config, bool is_untrained);
void tie_states(SpeechModel *speech, Corpus *corpus, TyingConfig config);

#endif
