#include "speech/model/tokenizer.h"

#include <ctype.h>

/* Upper-case code points of the Latin, Greek, Cyrillic and Armenian alphabets.  With an offset of 1, upper
 * and lower case alternate. */
static const struct {
    uint32_t first, last;
    int offset;
} upper_case_ranges[] = {
    {'A', 'Z', 32},
    {0xc0, 0xd6, 32},
    {0xd8, 0xde, 32},
    {0x100, 0x12e, 1},
    {0x130, 0x130, 'i' - 0x130},
    {0x132, 0x136, 1},
    {0x139, 0x147, 1},
    {0x14a, 0x176, 1},
    {0x178, 0x178, 0xff - 0x178},
    {0x179, 0x17d, 1},
    {0x1a0, 0x1a4, 1},
    {0x1af, 0x1af, 1},
    {0x1cd, 0x1db, 1},
    {0x1f8, 0x21e, 1},
    {0x386, 0x386, 38},
    {0x388, 0x38a, 37},
    {0x38c, 0x38c, 64},
    {0x38e, 0x38f, 63},
    {0x391, 0x3ab, 32},
    {0x3c2, 0x3c2, 1},
    {0x400, 0x40f, 80},
    {0x410, 0x42f, 32},
    {0x460, 0x480, 1},
    {0x48a, 0x4be, 1},
    {0x4d0, 0x52e, 1},
    {0x531, 0x556, 48},
    {0x1e00, 0x1e94, 1},
    {0x1ea0, 0x1efe, 1},
};

typedef struct {
    uint32_t code;
    size_t length;
} Character;

/* A byte that starts no printable UTF-8 character stands for itself, outside the range of Unicode. */
static Character decode_character(StringView text, size_t offset)
{
    Character character;
    character.length =
        utf8_decode_printable((StringView){text.bytes + offset, text.length - offset}, &character.code);
    return character.length ? character : (Character){0x200000u + (unsigned char)text.bytes[offset], 1};
}

static bool is_apostrophe(uint32_t code)
{
    return code == '\'' || code == 0x2018 || code == 0x2019 || code == 0x2bc;
}

/* Symbols that are read aloud, such as & and %, are not punctuation. */
static bool is_punctuation(uint32_t code)
{
    if (code < 0x80)
        return ispunct((int)code) && !strchr("&%$#@+=", (int)code);
    return code == 0xa1 || code == 0xab || code == 0xbb || code == 0xbf || code == 0x60c || code == 0x61f ||
           code == 0x964 || (code >= 0x2000 && code <= 0x202f) || (code >= 0x3000 && code <= 0x3002) ||
           (code >= 0x3008 && code <= 0x3011) || code == 0xff01 || code == 0xff0c || code == 0xff1f;
}

static uint32_t fold_character(uint32_t code)
{
    for (size_t i = 0; i < LENGTH(upper_case_ranges) && code >= upper_case_ranges[i].first; i++)
        if (code <= upper_case_ranges[i].last &&
            (upper_case_ranges[i].offset != 1 || (code - upper_case_ranges[i].first) % 2 == 0))
            return code + (uint32_t)upper_case_ranges[i].offset;
    return is_apostrophe(code) ? '\'' : code;
}

/* Returns a key that is equal for names that differ only in case and in the form of their apostrophes. */
static StringView fold_name(StringView name, Buffer *folded)
{
    folded->length = 0;
    for (size_t offset = 0; offset < name.length;) {
        const Character character = decode_character(name, offset);
        const uint32_t code = fold_character(character.code);
        buffer_add(folded, OBJECT_KEY(code));
        offset += character.length;
    }
    return buffer_view(folded);
}

static Symbol find_word(Tokenizer *tokenizer, StringView name)
{
    const Lexicon *lexicon = tokenizer->lexicon;
    const Symbol exact = symbol_table_find(lexicon->words, name);
    if (!name.length || (exact != NO_SYMBOL && lexicon->types[exact] != WORD_UNKNOWN))
        return name.length ? exact : NO_SYMBOL;
    /* In reverse order, the first of the words with one key is stored last. */
    for (Symbol word = tokenizer->folded_words.count ? 0 : (Symbol)symbol_table_count(lexicon->words);
         word--;)
        if (lexicon->types[word] != WORD_UNKNOWN)
            *(Symbol *)keyed_array_insert(
                &tokenizer->folded_words,
                fold_name(symbol_table_name(lexicon->words, word), &tokenizer->folded), sizeof word) = word;
    const Symbol index = keyed_array_find(&tokenizer->folded_words, fold_name(name, &tokenizer->folded));
    return index == NO_SYMBOL ? NO_SYMBOL : ((const Symbol *)tokenizer->folded_words.items)[index];
}

enum { KEEP_APOSTROPHES = 1, KEEP_PERIODS = 2 };

/* Removes leading and trailing punctuation, except the characters that `kept` selects. */
static StringView strip_punctuation(StringView token, int kept)
{
    size_t first = token.length, end = token.length;
    for (size_t offset = 0; offset < token.length;) {
        const Character character = decode_character(token, offset);
        if (!is_punctuation(character.code) || (kept & KEEP_APOSTROPHES && is_apostrophe(character.code)) ||
            (kept & KEEP_PERIODS && character.code == '.')) {
            first = MIN(first, offset);
            end = offset + character.length;
        }
        offset += character.length;
    }
    return (StringView){token.bytes + first, end - first};
}

/* Tries the token as it is, and then with more and more of its outer punctuation removed. */
static Symbol find_token(Tokenizer *tokenizer, StringView token)
{
    Symbol word = find_word(tokenizer, token);
    for (int kept = KEEP_APOSTROPHES | KEEP_PERIODS; kept >= 0 && word == NO_SYMBOL; kept--)
        word = find_word(tokenizer, strip_punctuation(token, kept));
    return word;
}

/* Removes the text up to the next punctuation other than an apostrophe from `rest`, and returns it. */
static StringView split_next_part(StringView *rest)
{
    size_t end = 0, separator_length = 0;
    while (end < rest->length && !separator_length) {
        const Character character = decode_character(*rest, end);
        if (is_punctuation(character.code) && !is_apostrophe(character.code))
            separator_length = character.length;
        else
            end += character.length;
    }
    const StringView part = {rest->bytes, end};
    *rest = (StringView){rest->bytes + end + separator_length, rest->length - end - separator_length};
    return part;
}

/* Appends `word` or, if that is NO_SYMBOL, the unknown word `name` unless it is empty. */
static void append_word(Lexicon *lexicon, Symbol word, StringView name, Transcript *transcript)
{
    if (word == NO_SYMBOL && name.length)
        word = lexicon_add_word(lexicon, name, WORD_UNKNOWN);
    if (word != NO_SYMBOL && lexicon->types[word] != WORD_SILENT)
        transcript->words[transcript->count++] = word;
}

/* A tag such as [laughter] or <unk> names a sound, not the word inside it. */
static bool is_tag(StringView token)
{
    const char first = token.bytes[0], last = token.bytes[token.length - 1];
    return (first == '[' && last == ']') || (first == '<' && last == '>') || (first == '{' && last == '}');
}

/* A token that is not a word is split at its inner punctuation, if the lexicon has any of the parts. */
static void append_token(Tokenizer *tokenizer, StringView token, Transcript *transcript)
{
    if (is_tag(token)) {
        append_word(tokenizer->lexicon, find_word(tokenizer, token), token, transcript);
        return;
    }
    const Symbol word = find_token(tokenizer, token);
    bool has_known_part = false;
    for (StringView rest = token; word == NO_SYMBOL && rest.length && !has_known_part;)
        has_known_part = find_token(tokenizer, split_next_part(&rest)) != NO_SYMBOL;
    if (!has_known_part)
        append_word(tokenizer->lexicon, word, strip_punctuation(token, 0), transcript);
    for (StringView rest = token; has_known_part && rest.length;) {
        const StringView part = split_next_part(&rest);
        append_word(tokenizer->lexicon, find_token(tokenizer, part), strip_punctuation(part, 0), transcript);
    }
}

Transcript tokenize_text(Tokenizer *tokenizer, StringView text)
{
    Transcript transcript = {allocate(text.length / 2 + 1, sizeof(Symbol)), 0};
    for (StringView token; split_next_word(&text, &token);)
        if (symbol_table_find(tokenizer->lexicon->words, token) != NO_SYMBOL ||
            !(view_is(token, "<s>") || view_is(token, "</s>") || view_is(token, "<sil>")))
            append_token(tokenizer, token, &transcript);
    return transcript;
}

void tokenizer_free(Tokenizer *tokenizer)
{
    keyed_array_clear(&tokenizer->folded_words);
    free(tokenizer->folded.bytes);
}
