/* A lexicon that is accepted must hold only phones that exist, read again with them fixed, and tokenize any
 * text. */
#include "harness.h"

#include "speech/model/tokenizer.h"

void fuzz(StringView bytes)
{
    SymbolTable *phones = symbol_table_new();
    Lexicon *lexicon = lexicon_read(make_input_file(bytes), phones);
    for (size_t entry = 0; entry < symbol_table_count(lexicon->entries); entry++) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, (Symbol)entry);
        assert((size_t)pronunciation.word < symbol_table_count(lexicon->words));
        for (size_t i = 0; i < pronunciation.length; i++)
            assert(pronunciation.phones[i] < symbol_table_count(phones));
    }
    Tokenizer tokenizer = {.lexicon = lexicon};
    const Transcript transcript = tokenize_text(&tokenizer, bytes);
    for (size_t i = 0; i < transcript.count; i++)
        assert(lexicon->types[transcript.words[i]] != WORD_SILENT);
    lexicon_free(lexicon);
    forbid_failure();
    lexicon_free(lexicon_read(make_input_file(bytes), phones));
}
