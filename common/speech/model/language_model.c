#include "speech/model/language_model.h"

#include "base/memory.h"
#include "speech/keyed_array.h"
#include "speech/skip_report.h"
#include "text/number.h"

#include <math.h>

/* An LmState is an n-gram index or NO_NGRAM.  The other two constants are word identifiers. */
enum { NO_NGRAM = -1, START_OF_SENTENCE = -3, UNKNOWN_WORD = -4 };

/* Back-off weights may be positive, but not so large that sums of them overflow. */
static constexpr double MAX_LOG10 = 1000;
/* Some toolkits write probability 1 as a logarithm slightly above 0. */
static constexpr double LOG_PROBABILITY_TOLERANCE = 0.01;
static constexpr double MAX_NGRAM_COUNT = 1e15;
/* A 1-gram below this natural log, such as -99, is a placeholder for a word that occurs only in longer
 * n-grams. */
static constexpr double MIN_REAL_UNIGRAM = -25.0;

/* The order and back-off weight of lm_new_biased(). */
enum { BIASED_ORDER = 3 };
static constexpr double BIASED_LOG_BACKOFF = -1.5;

typedef struct {
    LmState prefix;
    Symbol word;
} NgramKey;

typedef struct {
    double logprob, backoff;
    LmState suffix; /* the longest proper suffix that is also an n-gram */
    bool is_listed; /* false if it occurs only as a prefix of others */
    bool is_prefix;
} Ngram;

struct LanguageModel {
    KeyedArray table; /* of Ngram, keyed by NgramKey */
    Ngram *ngrams;    /* table.items */
    size_t order;
    LmState *unigrams; /* per lexicon word: its 1-gram, that of <unk>, or NO_NGRAM */
    size_t words;
};

static NgramKey get_key(const LanguageModel *lm, LmState ngram)
{
    NgramKey key;
    memcpy(&key, symbol_table_name(lm->table.keys, ngram).bytes, sizeof key);
    return key;
}

static LmState find_ngram(const LanguageModel *lm, LmState prefix, Symbol word)
{
    const NgramKey key = {prefix, word};
    return keyed_array_find(&lm->table, OBJECT_KEY(key));
}

static LmState add_ngram(LanguageModel *lm, LmState prefix, Symbol word)
{
    const NgramKey key = {prefix, word};
    const Ngram *ngram = keyed_array_insert(&lm->table, OBJECT_KEY(key), sizeof *ngram);
    lm->ngrams = lm->table.items;
    if (prefix != NO_NGRAM)
        lm->ngrams[prefix].is_prefix = true;
    return (LmState)(ngram - lm->ngrams);
}

static LmState find_longest_suffix(const LanguageModel *lm, LmState ngram)
{
    Symbol words[MAX_NGRAM_ORDER];
    size_t length = 0;
    for (LmState ancestor = ngram; ancestor != NO_NGRAM; ancestor = get_key(lm, ancestor).prefix)
        words[length++] = get_key(lm, ancestor).word;
    while (--length) {
        LmState suffix = find_ngram(lm, NO_NGRAM, words[length - 1]);
        for (size_t i = length - 1; i-- && suffix != NO_NGRAM;)
            suffix = find_ngram(lm, suffix, words[i]);
        if (suffix != NO_NGRAM)
            return suffix;
    }
    return NO_NGRAM;
}

static LanguageModel *lm_new(const Lexicon *lexicon)
{
    LanguageModel *lm = allocate(1, sizeof *lm);

    lm->words = symbol_table_count(lexicon->words);
    lm->unigrams = allocate(lm->words, sizeof(LmState));
    return lm;
}

static LanguageModel *link_ngrams(LanguageModel *lm)
{
    for (LmState ngram = 0; ngram < (LmState)lm->table.count; ngram++)
        lm->ngrams[ngram].suffix = find_longest_suffix(lm, ngram);
    for (size_t word = 0; word < lm->words; word++) {
        const LmState unigram = find_ngram(lm, NO_NGRAM, (Symbol)word);
        lm->unigrams[word] = unigram != NO_NGRAM ? unigram : find_ngram(lm, NO_NGRAM, UNKNOWN_WORD);
    }
    return lm;
}

LanguageModel *lm_new_uniform(const Lexicon *lexicon)
{
    LanguageModel *lm = lm_new(lexicon);
    const LmState unknown_word = add_ngram(lm, NO_NGRAM, UNKNOWN_WORD);
    lm->ngrams[unknown_word] = (Ngram){.logprob = -log((double)lm->words), .is_listed = true};
    return link_ngrams(lm);
}

/* Adds to an n-gram's count, which `logprob` holds until the model is normalized. */
static LmState count_ngram(LanguageModel *lm, LmState prefix, Symbol word)
{
    const LmState ngram = add_ngram(lm, prefix, word);
    lm->ngrams[ngram].logprob++;
    return ngram;
}

LanguageModel *lm_new_biased(const Lexicon *lexicon, Transcript text)
{
    LanguageModel *lm = lm_new(lexicon);
    for (size_t first = 0; first < text.count; first++) {
        LmState ngram = NO_NGRAM;
        for (size_t i = first; i < MIN(first + BIASED_ORDER, text.count); i++)
            ngram = count_ngram(lm, ngram, text.words[i]);
    }
    /* An n-gram follows its prefix in the table, so in reverse order the prefix still holds a count. */
    for (LmState index = (LmState)lm->table.count; index--;) {
        Ngram *ngram = &lm->ngrams[index];
        const LmState prefix = get_key(lm, index).prefix;
        ngram->logprob =
            log(ngram->logprob / (prefix == NO_NGRAM ? (double)text.count : lm->ngrams[prefix].logprob));
        ngram->backoff = ngram->is_prefix ? BIASED_LOG_BACKOFF : 0;
        ngram->is_listed = true;
    }
    return link_ngrams(lm);
}

void lm_free(LanguageModel *lm)
{
    keyed_array_clear(&lm->table);
    free(lm->unigrams);
    free(lm);
}

LmState lm_get_start_state(const LanguageModel *lm)
{
    return find_ngram(lm, NO_NGRAM, START_OF_SENTENCE);
}

double lm_score_word(const LanguageModel *lm, LmState *history, Symbol word)
{
    const LmState unigram = word >= 0 ? lm->unigrams[word] : find_ngram(lm, NO_NGRAM, word);
    if (unigram == NO_NGRAM)
        return word == END_OF_SENTENCE ? 0 : -INFINITY;
    LmState next = NO_NGRAM;
    double logprob = 0;
    for (LmState prefix = *history;; prefix = lm->ngrams[prefix].suffix) {
        const LmState ngram =
            prefix == NO_NGRAM ? unigram : find_ngram(lm, prefix, get_key(lm, unigram).word);
        if (next == NO_NGRAM)
            next = ngram;
        if (ngram != NO_NGRAM && lm->ngrams[ngram].is_listed) {
            logprob += lm->ngrams[ngram].logprob;
            break;
        }
        logprob += lm->ngrams[prefix].backoff;
    }
    /* Every successor of an n-gram that is not a prefix must back off.  Applying that weight now lets
     * otherwise identical hypotheses recombine. */
    for (; next != NO_NGRAM && !lm->ngrams[next].is_prefix; next = lm->ngrams[next].suffix)
        logprob += word == END_OF_SENTENCE ? 0 : lm->ngrams[next].backoff;
    *history = next;
    return logprob;
}

bool lm_has_word(const LanguageModel *lm, Symbol word)
{
    return lm->unigrams[word] != NO_NGRAM;
}

double lm_get_lookahead(const LanguageModel *lm, Symbol word)
{
    const double logprob = lm->ngrams[lm->unigrams[word]].logprob;
    return logprob > MIN_REAL_UNIGRAM ? logprob : -log((double)lm->words);
}

typedef struct {
    LanguageModel *lm;
    const Lexicon *lexicon;
    Input *input;
    size_t declared_counts[MAX_NGRAM_ORDER + 1], actual_counts[MAX_NGRAM_ORDER + 1];
    size_t section; /* the n-gram order being read; 0 in the \data\ section */
    NameList missing_words;
} ArpaParser;

static Symbol parse_word(const ArpaParser *parser, StringView name)
{
    if (view_is(name, "<s>"))
        return START_OF_SENTENCE;
    if (view_is(name, "</s>"))
        return END_OF_SENTENCE;
    if (view_equals_ignoring_case(name, "<unk>"))
        return UNKNOWN_WORD;
    return symbol_table_find(parser->lexicon->words, name);
}

static double parse_log10(const ArpaParser *parser, StringView field)
{
    double value;
    if (view_is(field, "-inf"))
        return -INFINITY;
    if (!parse_number(field, &value) || value > MAX_LOG10)
        die_at(input_location(parser->input),
               "'%.*s' is not a log probability; a %zu-gram is one, %zu word%s, "
               "and an optional back-off weight",
               VIEW_ARGS(field), parser->section, parser->section, get_plural_suffix(parser->section));
    return value * M_LN10;
}

/* Discards n-grams that contain a word missing from the lexicon, because they can never match. */
static void read_ngram(ArpaParser *parser, StringView first, StringView rest)
{
    const SourceLocation location = input_location(parser->input);
    const double logprob = parse_log10(parser, first);
    if (logprob > LOG_PROBABILITY_TOLERANCE)
        die_at(location, "'%.*s' is above 0; write the log of the probability, to base 10", VIEW_ARGS(first));
    Symbol words[MAX_NGRAM_ORDER];
    bool usable = true;
    StringView field;
    for (size_t i = 0; i < parser->section; i++) {
        if (!split_next_field(&rest, &field))
            die_at(location, "a %zu-gram needs %zu word%s", parser->section, parser->section,
                   get_plural_suffix(parser->section));
        words[i] = parse_word(parser, field);
        if (words[i] == NO_SYMBOL && parser->section == 1)
            name_list_add(&parser->missing_words, field);
        usable = usable && words[i] != NO_SYMBOL;
        if (usable && parser->section > 1 && find_ngram(parser->lm, NO_NGRAM, words[i]) == NO_NGRAM)
            die_at(location, "'%.*s' is not among the 1-grams; add it there", VIEW_ARGS(field));
    }
    const double backoff = split_next_field(&rest, &field) ? parse_log10(parser, field) : 0;
    if (split_next_field(&rest, &field))
        die_at(location, "'%.*s' follows the back-off weight of a %zu-gram", VIEW_ARGS(field),
               parser->section);
    parser->actual_counts[parser->section]++;
    if (!usable)
        return;
    LmState ngram = NO_NGRAM;
    for (size_t i = 0; i < parser->section; i++)
        ngram = add_ngram(parser->lm, ngram, words[i]);
    parser->lm->ngrams[ngram].is_listed = true;
    parser->lm->ngrams[ngram].logprob = logprob;
    parser->lm->ngrams[ngram].backoff = parser->section < parser->lm->order ? backoff : 0;
}

static bool parse_count(StringView text, size_t *count_out)
{
    double value;
    if (!parse_number(view_trim(text), &value) || value < 0 || value > MAX_NGRAM_COUNT ||
        value != floor(value))
        return false;
    *count_out = (size_t)value;
    return true;
}

static void read_count(ArpaParser *parser, StringView first, StringView rest)
{
    const char *equals = memchr(rest.bytes, '=', rest.length);
    const size_t before = equals ? (size_t)(equals - rest.bytes) : 0;
    size_t order, count;
    if (!view_is(first, "ngram") || !equals || !parse_count((StringView){rest.bytes, before}, &order) ||
        !parse_count((StringView){equals + 1, rest.length - before - 1}, &count) ||
        order != parser->lm->order + 1)
        die_at(input_location(parser->input), "expected 'ngram %zu=COUNT' or '\\1-grams:'",
               parser->lm->order + 1);
    if (order > MAX_NGRAM_ORDER)
        die_at(input_location(parser->input), "n-grams longer than the limit of %d words", MAX_NGRAM_ORDER);
    parser->declared_counts[++parser->lm->order] = count;
}

static void read_heading(ArpaParser *parser, StringView heading)
{
    char expected[] = "\\0-grams:";
    size_t order = parser->section;
    do
        expected[1] = (char)('0' + ++order);
    while (order <= parser->lm->order && !view_is(heading, expected));
    if (order > parser->lm->order)
        die_at(input_location(parser->input), "'%.*s' is out of order, or has no count under \\data\\",
               VIEW_ARGS(heading));
    parser->section = order;
}

static void read_sections(ArpaParser *parser, const char *path)
{
    bool started = false;
    for (StringView rest, first; input_read_line(parser->input, &rest);) {
        if (!split_next_field(&rest, &first))
            continue;
        if (!started)
            started = view_is(first, "\\data\\");
        else if (view_is(first, "\\end\\"))
            return;
        else if (first.bytes[0] == '\\')
            read_heading(parser, first);
        else if (parser->section)
            read_ngram(parser, first, rest);
        else
            read_count(parser, first, rest);
    }
    die_at((SourceLocation){path, 0},
           started ? "there is no \\end\\ line; the language model is truncated"
                   : "there is no \\data\\ line; --lm takes a language model in ARPA format");
}

static void report_vocabulary(const ArpaParser *parser, const char *path)
{
    const Lexicon *lexicon = parser->lexicon;
    NameList unlisted = {};
    size_t shared = 0;
    for (Symbol word = 0; word < (Symbol)symbol_table_count(lexicon->words); word++) {
        if (lexicon->first[word] == NO_SYMBOL)
            continue;
        if (find_ngram(parser->lm, NO_NGRAM, word) == NO_NGRAM)
            name_list_add(&unlisted, symbol_table_name(lexicon->words, word));
        else
            shared++;
    }
    if (!shared)
        die_at((SourceLocation){path, 0}, "none of its words is in the lexicon; check their letter case");
    if (parser->missing_words.count)
        notice("%s: %zu word%s not in the lexicon, and so never recognised: %s", path,
               parser->missing_words.count, get_plural_suffix(parser->missing_words.count),
               parser->missing_words.shown);
    if (unlisted.count)
        notice("%s: the language model lacks %zu word%s of the lexicon, %s: %s", path, unlisted.count,
               get_plural_suffix(unlisted.count),
               find_ngram(parser->lm, NO_NGRAM, UNKNOWN_WORD) == NO_NGRAM ? "never recognised"
                                                                          : "scored as <unk>",
               unlisted.shown);
}

LanguageModel *lm_read_arpa(const char *path, const Lexicon *lexicon)
{
    ArpaParser parser = {
        .lm = lm_new(lexicon), .lexicon = lexicon, .input = input_open_protected(path, "language model")};
    read_sections(&parser, path);
    input_close(parser.input);
    for (size_t order = 1; order <= parser.lm->order; order++)
        if (parser.actual_counts[order] != parser.declared_counts[order])
            warning("%s: the header declares %zu %zu-grams but the file has %zu", path,
                    parser.declared_counts[order], order, parser.actual_counts[order]);
    report_vocabulary(&parser, path);
    return link_ngrams(parser.lm);
}
