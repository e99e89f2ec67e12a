/* Finds the parts of a transcript that were spoken, when it omits or adds passages. */
#ifndef SPEECH_DECODE_GAP_SEARCH_H
#define SPEECH_DECODE_GAP_SEARCH_H

#include "speech/decode/alignment_graph.h"
#include "speech/model/scorer.h"

/* Words that match frames.  The ends are exclusive. */
typedef struct {
    uint32_t first_frame, end_frame, first_word, end_word;
} MatchedSpan;

typedef struct {
    MatchedSpan *items; /* in order; the caller frees them */
    size_t count;
} MatchedSpans;

/* What a gap costs, in nats.  A transcript that scores better than the garbage model by less keeps its words.
 */
static constexpr double GAP_PENALTY = 200.0;

/* An unpruned Viterbi search of the transcript's graph.  At a word boundary a path may pay GAP_PENALTY, stay
 * in the garbage state for any number of frames, and resume at the same or any later word. */
MatchedSpans find_matched_spans(Scorer *scorer, const AlignmentGraph *graph, Frames frames);

#endif
