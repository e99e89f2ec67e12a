/* Token-passing Viterbi beam search for the best word sequence.  It is exact for a sufficiently wide beam. */
#ifndef SPEECH_DECODE_BEAM_SEARCH_H
#define SPEECH_DECODE_BEAM_SEARCH_H

#include "speech/decode/alignment_graph.h"
#include "speech/decode/lattice.h"
#include "speech/decode/network.h"
#include "speech/model/scorer.h"

/* The score of a path is its log-likelihood, plus lm_weight times the language model log probability, minus
 * word_penalty per word. */
typedef struct {
    double lm_weight, word_penalty, beam;
    Lattice *lattice;             /* if not null, receives the words that ended near the best path */
    const Transcript *constraint; /* if not null, the only word sequence allowed */
} SearchConfig;

typedef struct {
    size_t start, end; /* in frames */
    double confidence; /* the search leaves it 0 */
} WordTiming;

typedef struct {
    Transcript transcript;
    WordTiming *timings; /* per word */
    double score;
    bool is_complete; /* if false, no path reached a final node and this is the best partial path */
} Hypothesis;

/* Returns a new hypothesis, in which the timings of `second` are `offset` frames later. */
Hypothesis hypothesis_concatenate(const Hypothesis *first, const Hypothesis *second, size_t offset);
void hypothesis_free(Hypothesis *hypothesis);

/* Per-thread workspace. */
typedef struct BeamSearch BeamSearch;

BeamSearch *beam_search_new(const ScoreTables *tables, const Network *network, const LanguageModel *lm);
void beam_search_free(BeamSearch *search);
Hypothesis beam_search_run(BeamSearch *search, Frames frames, SearchConfig config);

#endif
