/* The labelled time intervals of one utterance. */
#ifndef SPEECH_DECODE_TIMELINE_H
#define SPEECH_DECODE_TIMELINE_H

#include "speech/corpus.h"

typedef struct {
    double start, end; /* in seconds from the start of the recording */
    StringView label;  /* empty for silence */
    double score;
} Interval;

/* Intervals in order.  Zero-initialize it. */
typedef struct {
    Interval *items;
    size_t count, capacity;
} Tier;

/* Every word of an alignment spans whole phones.  A decoding has no phones. */
typedef struct {
    Tier words, phones;
} Timeline;

/* The time of the boundary before a frame, rounded to 0.1 ms.  The first and last boundaries of an utterance
 * are the outer edges of its frames. */
double get_boundary_time(const Utterance *utterance, double frame);

/* Appends an interval, merging adjacent silences. */
void tier_add(Tier *tier, Interval interval);
void timelines_free(Timeline *timelines, size_t count);

#endif
