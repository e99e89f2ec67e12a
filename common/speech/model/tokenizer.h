/* Splits typed text into lexicon words, ignoring case and punctuation where the lexicon has no exact match.
 */
#ifndef SPEECH_MODEL_TOKENIZER_H
#define SPEECH_MODEL_TOKENIZER_H

#include "speech/keyed_array.h"
#include "speech/model/lexicon.h"

/* Set `lexicon` and zero the rest. */
typedef struct {
    Lexicon *lexicon;
    KeyedArray folded_words; /* of Symbol, keyed by case-folded name; built at the first inexact match */
    Buffer folded;
} Tokenizer;

void tokenizer_free(Tokenizer *tokenizer);

/* Returns the words of `text` without sentence marks and silence words; the caller frees them.  A word that
 * the lexicon lacks is added to it as WORD_UNKNOWN. */
Transcript tokenize_text(Tokenizer *tokenizer, StringView text);

#endif
