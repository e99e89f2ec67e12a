/* The list of utterances to extract features from: a corpus table, or file operands. */
#ifndef SPEECH_FRONTEND_AUDIO_LIST_H
#define SPEECH_FRONTEND_AUDIO_LIST_H

#include "speech/frontend/feature_writer.h"
#include "speech/keyed_array.h"

typedef struct {
    char *path;
    Symbol speaker, recording; /* NO_SYMBOL if the table has no such column */
    double start, end;         /* in seconds; 0 and infinity select the whole file */
} AudioSource;

typedef struct {
    const char *corpus_path; /* null for operands */
    KeyedArray sources;      /* of AudioSource, keyed by utterance name */
    SymbolTable *speakers;
    SymbolTable *recording_paths, *recording_names; /* with the same indexes */
} AudioList;

/* Reads the table `corpus_path` or, if that is null, lists `files` (stdin if there are none). */
AudioList audio_list_read(const char *corpus_path, StringList files);
void audio_list_free(AudioList *list);

UtteranceLabels audio_list_get_labels(const AudioList *list, size_t index, uint32_t bandwidth);

/* Opens an utterance's audio.  `requested_bandwidth` is 0 for the default, and `*mfcc` is null or a previous
 * result, which is replaced unless it matches.  Check the reader's `error`. */
WavReader audio_list_open(const AudioList *list, size_t index, uint32_t requested_bandwidth, Mfcc **mfcc);

#endif
