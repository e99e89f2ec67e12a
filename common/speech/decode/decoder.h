/* Decodes a corpus, with unsupervised speaker adaptation between the passes. */
#ifndef SPEECH_DECODE_DECODER_H
#define SPEECH_DECODE_DECODER_H

#include "speech/corpus.h"
#include "speech/decode/beam_search.h"

static constexpr double DECODING_BEAM = 160.0;
/* Overlapping frames are scored as independent, which overweights the emissions relative to transitions. */
static constexpr double TRANSITION_WEIGHT = 3.0;

typedef struct {
    SearchConfig search;
    bool is_isolated;      /* each utterance is exactly one word */
    bool has_confidences;  /* compute WordTiming.confidence */
    size_t max_hypotheses; /* per utterance; at least 1 */
} DecoderConfig;

/* Distinct word sequences, best first.  Frames count from the start of the utterance. */
typedef struct {
    Hypothesis *items;
    size_t count;
} HypothesisList;

typedef struct Decoder Decoder;

Decoder *decoder_new(const SpeechModel *speech, const LanguageModel *lm, DecoderConfig config);
void decoder_free(Decoder *decoder);

/* Returns a nonempty list for each utterance of a normalized corpus. */
HypothesisList *decoder_run(Decoder *decoder, Corpus *corpus);
void hypothesis_lists_free(HypothesisList *lists, size_t count);

#endif
