/* Divides utterances into chunks that are short enough to align, and isolates passages that do not match. */
#ifndef SPEECH_DECODE_SEGMENTATION_H
#define SPEECH_DECODE_SEGMENTATION_H

#include "speech/corpus.h"

enum { MAX_CHUNK_FRAMES = 4000 };

/* A chunk with the active frames and all the words of an utterance. */
Chunk make_whole_chunk(const Corpus *corpus, size_t utterance);

static inline bool is_long_utterance(const Utterance *utterance)
{
    return utterance->active.end - utterance->active.first > MAX_CHUNK_FRAMES;
}

/* Appends at least one chunk without words.  Each has at most `max_frames` and ends at a quiet point. */
void split_at_pauses(const Corpus *corpus, size_t utterance, size_t max_frames, ChunkList *chunks);

/* Replaces the chunks of each long utterance.  It is decoded with a language model of its transcript, and
 * split inside the anchors.  Passages that do not match then become CHUNK_GAP.  Returns whether any was long.
 */
bool segment_long_utterances(const SpeechModel *speech, Corpus *corpus, double beam);

/* Replaces each chunk of a short utterance that aligns badly by its matched parts and gaps. */
void isolate_gaps_in_short_utterances(const SpeechModel *speech, Corpus *corpus, double beam);

#endif
