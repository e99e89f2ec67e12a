/* Disambiguates homophones of equal language model probability by bigram counts from the training
 * transcripts. */
#ifndef SPEECH_MODEL_HOMOPHONES_H
#define SPEECH_MODEL_HOMOPHONES_H

#include "speech/keyed_array.h"
#include "speech/model/language_model.h"

/* Bigram counts (double), keyed by "BEFORE\tAFTER".  Names as keys let the lexicon be replaced. */
typedef KeyedArray WordPairs;

void word_pairs_add(WordPairs *pairs, StringView before, StringView after, double count);

/* Returns circular lists: for each word, the next word with the same set of pronunciations.  The caller frees
 * the array. */
Symbol *link_homophones(const Lexicon *lexicon);

/* Counts the bigrams, including those with <s> and </s>, in which either word has a homophone. */
void count_homophone_pairs(WordPairs *pairs, const Lexicon *lexicon, const Symbol *next_homophone,
                           Transcript transcript);

/* From left to right, replaces each word by the homophone of equal language model probability that has the
 * highest bigram count with its neighbors. */
void choose_homophones(const WordPairs *pairs, const Lexicon *lexicon, const Symbol *next_homophone,
                       const LanguageModel *lm, Transcript transcript);

#endif
