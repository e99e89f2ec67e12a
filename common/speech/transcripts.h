/* Reads the transcripts of a corpus from a table with columns `utt` and `text`. */
#ifndef SPEECH_TRANSCRIPTS_H
#define SPEECH_TRANSCRIPTS_H

#include "speech/corpus.h"

typedef struct {
    Transcript *items;         /* per utterance; its words are null if the table has no row for it */
    NameList without_features; /* the rows that match no utterance */
} TranscriptTable;

/* Adds the words that `lexicon` lacks to it, as WORD_UNKNOWN.  The caller frees `items` and their words. */
TranscriptTable transcripts_read(const char *path, const Corpus *corpus, Lexicon *lexicon);

/* Gives each utterance of a normalized corpus its transcript and one chunk.  Skips utterances that have no
 * transcript, and lists the unknown words. */
void corpus_read_transcripts(Corpus *corpus, const char *path, Lexicon *lexicon);

#endif
