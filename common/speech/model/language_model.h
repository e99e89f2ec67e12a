/* A back-off n-gram language model over the words of a lexicon. */
#ifndef SPEECH_MODEL_LANGUAGE_MODEL_H
#define SPEECH_MODEL_LANGUAGE_MODEL_H

#include "speech/model/lexicon.h"

enum { MAX_NGRAM_ORDER = 9, END_OF_SENTENCE = -2 };

/* The longest suffix of the word history that affects later probabilities. */
typedef int32_t LmState;
typedef struct LanguageModel LanguageModel;

LanguageModel *lm_new_uniform(const Lexicon *lexicon);
/* A trigram model of one text, which allows only its words and strongly prefers its word order. */
LanguageModel *lm_new_biased(const Lexicon *lexicon, Transcript text);
LanguageModel *lm_read_arpa(const char *path, const Lexicon *lexicon);
void lm_free(LanguageModel *lm);

LmState lm_get_start_state(const LanguageModel *lm);

/* Returns the natural log probability of a word or of END_OF_SENTENCE, and advances `history`. */
double lm_score_word(const LanguageModel *lm, LmState *history, Symbol word);

bool lm_has_word(const LanguageModel *lm, Symbol word);

/* Returns a finite, history-independent estimate of the log probability of a word in the model. */
double lm_get_lookahead(const LanguageModel *lm, Symbol word);

#endif
