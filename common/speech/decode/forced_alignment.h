/* Forced alignment of a corpus: verifies the transcripts, adapts to the speakers and computes the times. */
#ifndef SPEECH_DECODE_FORCED_ALIGNMENT_H
#define SPEECH_DECODE_FORCED_ALIGNMENT_H

#include "speech/decode/timeline.h"

/* The word of speech that the transcript lacks. */
#define UNTRANSCRIBED_LABEL "<speech>"

typedef struct {
    double beam;
    double min_score;    /* an utterance that scores less fails to align; NaN for the default */
    bool keeps_failures; /* such an utterance gets a warning, but is not skipped */
} ForcedAlignmentConfig;

/* Returns a timeline per utterance, which is empty for a skipped one.  The score of an interval is the mean
 * log-likelihood ratio of its frames against the garbage model. */
Timeline *align_corpus(const SpeechModel *speech, Corpus *corpus, ForcedAlignmentConfig config);

#endif
