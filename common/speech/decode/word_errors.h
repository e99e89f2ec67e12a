/* Word error rate. */
#ifndef SPEECH_DECODE_WORD_ERRORS_H
#define SPEECH_DECODE_WORD_ERRORS_H

#include "speech/decode/decoder.h"
#include "speech/transcripts.h"

/* The Levenshtein distance in words. */
size_t compute_edit_distance(Transcript a, Transcript b);

/* Compares each utterance's best hypothesis with its reference, less noise words, and prints the word error
 * rate on stderr.  Modifies the references. */
void report_word_errors(const Corpus *corpus, const HypothesisList *lists, const TranscriptTable *references,
                        const Lexicon *lexicon);

#endif
