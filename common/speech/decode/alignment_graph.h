/* The alignment graph of a transcript: every pronunciation of every word, with optional silence around the
 * words, and one unit for each context-dependent variant of a phone.  A word without pronunciations uses the
 * garbage state. */
#ifndef SPEECH_DECODE_ALIGNMENT_GRAPH_H
#define SPEECH_DECODE_ALIGNMENT_GRAPH_H

#include "speech/model/speech_model.h"

/* The three states of one phone.  Units are in topological order. */
typedef struct {
    State states[PHONE_STATES];
    Phone phone;
    uint8_t word_position; /* a WordPosition */
    bool is_initial, is_final;
    bool is_garbage;                   /* its phone is SILENCE, as the context of its neighbors */
    uint32_t word_index;               /* in the transcript; for silence, that of the next word */
    Symbol word;                       /* NO_SYMBOL for silence */
    uint32_t first_source, end_source; /* range in AlignmentGraph.sources */
    uint32_t successor_end;            /* one past the last of this unit and its successors */
} PhoneUnit;

/* Zero-initialize it.  alignment_graph_build() reuses its storage. */
typedef struct {
    PhoneUnit *units;
    uint32_t *sources;
    size_t count, capacity, source_count, source_capacity;
    PhoneVariants variants; /* of each unit */
} AlignmentGraph;

void alignment_graph_build(AlignmentGraph *graph, const SpeechModel *speech, Transcript transcript);
void alignment_graph_free(AlignmentGraph *graph);

/* The minimum number of frames of any path through the transcript. */
size_t transcript_count_min_frames(const Lexicon *lexicon, Transcript transcript);

#endif
