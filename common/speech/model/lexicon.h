/* The lexicon: each word's pronunciations.  See hmm-speech(5). */
#ifndef SPEECH_MODEL_LEXICON_H
#define SPEECH_MODEL_LEXICON_H

#include "speech/model/phone.h"
#include "speech/model/phone_list.h"

enum { MAX_WORD_PHONES = 255, MAX_PRONUNCIATIONS = 100 };

#define GARBAGE_NAME "SPN"

/* A word with pronunciations is spoken.  The garbage model aligns a noise word, such as `<unk> SPN`, and an
 * unknown word, which occurs only in transcripts. */
typedef enum : uint8_t { WORD_SILENT, WORD_NOISE, WORD_UNKNOWN, WORD_SPOKEN } WordType;

typedef struct {
    SymbolTable *words;
    WordType *types; /* per word */
    SymbolTable
        *entries;  /* distinct pronunciations, as the bytes of the word's Symbol followed by the phones */
    Symbol *first; /* per word: its first entry, or NO_SYMBOL unless it is WORD_SPOKEN */
    Symbol *next;  /* per entry: the word's next entry, or NO_SYMBOL */
    size_t type_capacity, first_capacity, next_capacity;
} Lexicon;

typedef struct {
    Symbol word;
    const Phone *phones;
    unsigned length;
} Pronunciation;

/* A sequence of lexicon words, without silence words. */
typedef struct {
    Symbol *words;
    size_t count;
} Transcript;

Lexicon *lexicon_new(void);
void lexicon_free(Lexicon *lexicon);

/* Adds the word if it is new, and raises its type to at least `type`. */
Symbol lexicon_add_word(Lexicon *lexicon, StringView name, WordType type);

/* Adds a pronunciation, without its silence phones, unless it is a duplicate. */
void lexicon_add(Lexicon *lexicon, StringView word, const Phone *phones, size_t length,
                 SourceLocation location);
Pronunciation lexicon_get_entry(const Lexicon *lexicon, Symbol entry);

/* Reads a table with columns `word` and `phones`, or a file in the format of CMUdict, Kaldi, HTK or MFA.  If
 * `phones` is empty, adds silence and the file's phones to it; otherwise skips pronunciations that use other
 * phones. */
Lexicon *lexicon_read(const char *path, SymbolTable *phones);

#endif
