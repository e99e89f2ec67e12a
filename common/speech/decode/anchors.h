/* Finds anchors: runs of words on which a transcript and a recognized word sequence agree (Moreno et al.
 * 1998). */
#ifndef SPEECH_DECODE_ANCHORS_H
#define SPEECH_DECODE_ANCHORS_H

#include "speech/model/lexicon.h"

enum { MIN_ANCHOR_WORDS = 6 };

typedef struct {
    size_t text_index, hypothesis_index, length;
} Anchor;

typedef struct {
    Anchor *items; /* ascending and disjoint in both sequences; the caller frees them */
    size_t count, capacity;
} AnchorList;

/* Returns the chain of anchors with the most words, less a penalty for each omitted or added passage. */
AnchorList find_anchors(Transcript text, Transcript hypothesis);

#endif
