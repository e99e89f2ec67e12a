#include "speech/model/lexicon.h"

#include "speech/model/arpabet.h"
#include "speech/skip_report.h"

Lexicon *lexicon_new(void)
{
    Lexicon *lexicon = allocate(1, sizeof *lexicon);
    lexicon->words = symbol_table_new();
    lexicon->entries = symbol_table_new();
    return lexicon;
}

void lexicon_free(Lexicon *lexicon)
{
    symbol_table_free(lexicon->words);
    symbol_table_free(lexicon->entries);
    free(lexicon->types);
    free(lexicon->first);
    free(lexicon->next);
    free(lexicon);
}

Symbol lexicon_add_word(Lexicon *lexicon, StringView name, WordType type)
{
    const size_t words = symbol_table_count(lexicon->words);
    const Symbol word = symbol_table_add(lexicon->words, name);
    if ((size_t)word == words) {
        lexicon->types = reserve(lexicon->types, &lexicon->type_capacity, words + 1, sizeof type);
        lexicon->first = reserve(lexicon->first, &lexicon->first_capacity, words + 1, sizeof(Symbol));
        lexicon->types[word] = type;
        lexicon->first[word] = NO_SYMBOL;
    }
    lexicon->types[word] = MAX(lexicon->types[word], type);
    return word;
}

void lexicon_add(Lexicon *lexicon, StringView name, const Phone *phones, size_t length,
                 SourceLocation location)
{
    const size_t entries = symbol_table_count(lexicon->entries);
    const Symbol word = lexicon_add_word(lexicon, name, WORD_SILENT);
    Phone key[sizeof word + MAX_WORD_PHONES];
    size_t size = sizeof word;
    memcpy(key, &word, sizeof word);
    for (size_t i = 0; i < length; i++)
        if (phones[i] != SILENCE)
            key[size++] = phones[i];
    if (size == sizeof word ||
        (size_t)symbol_table_add(lexicon->entries, (StringView){(const char *)key, size}) < entries)
        return;
    lexicon->next = reserve(lexicon->next, &lexicon->next_capacity, entries + 1, sizeof(Symbol));
    lexicon->next[entries] = NO_SYMBOL;
    lexicon->types[word] = WORD_SPOKEN;
    Symbol *link = &lexicon->first[word];
    for (int variant_count = 1; *link != NO_SYMBOL; link = &lexicon->next[*link])
        if (variant_count++ == MAX_PRONUNCIATIONS)
            die_at(location, "'%.*s' has more than the limit of %d pronunciations", VIEW_ARGS(name),
                   MAX_PRONUNCIATIONS);
    *link = (Symbol)entries;
}

Pronunciation lexicon_get_entry(const Lexicon *lexicon, Symbol entry)
{
    const StringView key = symbol_table_name(lexicon->entries, entry);
    Pronunciation pronunciation = {0, (const Phone *)key.bytes + sizeof(Symbol),
                                   (unsigned)(key.length - sizeof(Symbol))};
    memcpy(&pronunciation.word, key.bytes, sizeof(Symbol));
    return pronunciation;
}

/* A lexicon over the file's own phone names, before they are mapped to the model's phones. */
typedef struct {
    Lexicon *lexicon;
    SymbolTable *phones;
    const SymbolTable *model_phones;
    bool is_one_a_phone; /* "1" occurs after a phone, so it is not a probability (it is a vowel in X-SAMPA) */
} LexiconParser;

/* CMUdict writes alternative pronunciations as WORD(2). */
static StringView strip_variant_suffix(StringView word)
{
    if (word.length < strlen("A(2)") || word.bytes[word.length - 1] != ')')
        return word;
    size_t open = word.length - 2;
    while (open > 1 && word.bytes[open] >= '0' && word.bytes[open] <= '9')
        open--;
    return word.bytes[open] == '(' && open < word.length - 2 ? (StringView){word.bytes, open} : word;
}

/* HTK escapes a leading quote with a backslash. */
static StringView strip_escape(StringView word)
{
    const bool is_escaped =
        word.length > 1 && word.bytes[0] == '\\' && (word.bytes[1] == '\'' || word.bytes[1] == '"');
    return (StringView){word.bytes + is_escaped, word.length - is_escaped};
}

/* Kaldi's spoken and non-spoken noise, and HTK's short pause, are special unless the model has such a phone.
 */
static bool is_special_phone(const LexiconParser *parser, StringView name, const char *special_name)
{
    return view_equals_ignoring_case(name, special_name) &&
           symbol_table_find(parser->model_phones, name) == NO_SYMBOL;
}

/* `cells` holds a word and its phones. */
static void add_row(void *context, const StringView *cells, SourceLocation location)
{
    LexiconParser *parser = context;
    Phone phones[MAX_WORD_PHONES];
    const StringView word = strip_escape(strip_variant_suffix(cells[0]));
    size_t length = 0;
    for (StringView rest = cells[1], name; split_next_word(&rest, &name);) {
        if (is_special_phone(parser, name, GARBAGE_NAME) || is_special_phone(parser, name, "NSN")) {
            lexicon_add_word(parser->lexicon, word, WORD_NOISE);
            continue;
        }
        const bool is_silence =
            view_equals_ignoring_case(name, SILENCE_NAME) || is_special_phone(parser, name, "sp");
        const Symbol phone = is_silence ? SILENCE : symbol_table_add(parser->phones, name);
        parser->is_one_a_phone |= length && view_is(name, "1");
        if (phone == MAX_PHONES)
            die_at(location, "more than the limit of %d different phones; put spaces between a word's phones",
                   MAX_PHONES - 1);
        if (length == MAX_WORD_PHONES)
            die_at(location, "'%.*s' has more than the limit of %d phones", VIEW_ARGS(cells[0]),
                   MAX_WORD_PHONES);
        phones[length++] = (Phone)phone;
    }
    lexicon_add(parser->lexicon, word, phones, length, location);
}

/* Whether a file's phone is really the pronunciation probability 1, written without a decimal point. */
static bool is_probability_one(const LexiconParser *parser, StringView name)
{
    return !parser->is_one_a_phone && view_is(name, "1") &&
           symbol_table_find(parser->model_phones, name) == NO_SYMBOL &&
           symbol_table_find(parser->phones, view_of("2")) == NO_SYMBOL;
}

/* A new ARPAbet model drops stress digits, which would split each vowel's training data three ways. */
static void define_model_phones(const LexiconParser *parser, SymbolTable *phones)
{
    SymbolTable *names = symbol_table_new();
    for (Symbol phone = 0; phone < (Symbol)symbol_table_count(parser->phones); phone++)
        if (!is_probability_one(parser, symbol_table_name(parser->phones, phone)))
            symbol_table_add(names, symbol_table_name(parser->phones, phone));
    const bool is_arpabet = arpabet_contains_all(names);
    for (Symbol phone = 0; phone < (Symbol)symbol_table_count(names); phone++) {
        const StringView name = symbol_table_name(names, phone);
        symbol_table_add(phones, is_arpabet ? arpabet_strip_stress(name) : name);
    }
    symbol_table_free(names);
}

static Lexicon *map_phones(const LexiconParser *parser, const SymbolTable *phones, const char *path)
{
    Symbol matches[MAX_PHONES] = {SILENCE};
    NameList unknown = {}, skipped = {};
    for (Symbol phone = 1; phone < (Symbol)symbol_table_count(parser->phones); phone++) {
        const StringView name = symbol_table_name(parser->phones, phone);
        if (!is_probability_one(parser, name) && (matches[phone] = find_phone(phones, name)) == NO_SYMBOL)
            name_list_add(&unknown, name);
    }
    Lexicon *lexicon = lexicon_new();
    for (Symbol word = 0; word < (Symbol)symbol_table_count(parser->lexicon->words); word++) {
        const StringView name = symbol_table_name(parser->lexicon->words, word);
        if (parser->lexicon->first[word] == NO_SYMBOL)
            lexicon_add_word(lexicon, name, parser->lexicon->types[word]);
        for (Symbol entry = parser->lexicon->first[word]; entry != NO_SYMBOL;
             entry = parser->lexicon->next[entry]) {
            const Pronunciation pronunciation = lexicon_get_entry(parser->lexicon, entry);
            Phone matched[MAX_WORD_PHONES];
            size_t length = 0;
            for (; length < pronunciation.length && matches[pronunciation.phones[length]] != NO_SYMBOL;
                 length++)
                matched[length] = (Phone)matches[pronunciation.phones[length]];
            if (length == pronunciation.length)
                lexicon_add(lexicon, name, matched, length, (SourceLocation){path, 0});
            else
                name_list_add(&skipped, name);
        }
    }
    if (skipped.count)
        warning("%s: %zu pronunciation%s left out (%s) for %zu phone%s that the model lacks: %s", path,
                skipped.count, get_plural_suffix(skipped.count), skipped.shown, unknown.count,
                get_plural_suffix(unknown.count), unknown.shown);
    return lexicon;
}

Lexicon *lexicon_read(const char *path, SymbolTable *phones)
{
    LexiconParser parser = {lexicon_new(), symbol_table_new(), phones, false};
    symbol_table_add(parser.phones, view_of(SILENCE_NAME));
    phone_list_visit(path, "word", add_row, &parser);
    if (!symbol_table_count(phones))
        define_model_phones(&parser, phones);
    Lexicon *lexicon = map_phones(&parser, phones, path);
    lexicon_free(parser.lexicon);
    symbol_table_free(parser.phones);
    if (!symbol_table_count(lexicon->entries))
        die_at((SourceLocation){path, 0},
               "the lexicon has no usable words; write a word and its phones on each line");
    return lexicon;
}
