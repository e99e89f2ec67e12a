#include "speech/model/homophones.h"

#include "text/record.h"

#include <math.h>

/* Log probabilities closer than this differ only by rounding error. */
static constexpr double LOGPROB_TOLERANCE = 1e-9;

static StringView format_pair_key(StringView before, StringView after, Buffer *name)
{
    name->length = 0;
    buffer_add(name, before);
    record_add_text(name, after);
    return buffer_view(name);
}

void word_pairs_add(WordPairs *pairs, StringView before, StringView after, double count)
{
    Buffer name = {};
    *(double *)keyed_array_insert(pairs, format_pair_key(before, after, &name), sizeof count) += count;
    free(name.bytes);
}

/* Returns a key that is equal for words with the same set of pronunciations.  `phone_sequences` interns
 * those. */
static StringView get_pronunciation_key(const Lexicon *lexicon, Symbol word, SymbolTable *phone_sequences,
                                        Symbol sorted[MAX_PRONUNCIATIONS])
{
    size_t count = 0;
    for (Symbol entry = lexicon->first[word]; entry != NO_SYMBOL; entry = lexicon->next[entry]) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
        const Symbol sequence = symbol_table_add(
            phone_sequences, (StringView){(const char *)pronunciation.phones, pronunciation.length});
        size_t position = count++;
        for (; position > 0 && sorted[position - 1] > sequence; position--)
            sorted[position] = sorted[position - 1];
        sorted[position] = sequence;
    }
    return (StringView){(const char *)sorted, count * sizeof *sorted};
}

Symbol *link_homophones(const Lexicon *lexicon)
{
    const size_t words = symbol_table_count(lexicon->words);
    Symbol *const next_homophone = allocate(words, sizeof *next_homophone), *const latest = allocate(
                                                                                words, sizeof *latest);
    SymbolTable *const phone_sequences = symbol_table_new(), *const groups = symbol_table_new();
    for (Symbol word = 0, sorted[MAX_PRONUNCIATIONS]; (size_t)word < words; word++) {
        const size_t old_count = symbol_table_count(groups);
        const size_t group =
            (size_t)symbol_table_add(groups, get_pronunciation_key(lexicon, word, phone_sequences, sorted));
        next_homophone[word] = word;
        if (group < old_count && lexicon->types[word] == WORD_SPOKEN) {
            next_homophone[word] = next_homophone[latest[group]];
            next_homophone[latest[group]] = word;
        }
        latest[group] = word;
    }
    symbol_table_free(phone_sequences);
    symbol_table_free(groups);
    free(latest);
    return next_homophone;
}

static StringView get_word_before(const Lexicon *lexicon, Transcript transcript, size_t boundary)
{
    return boundary > 0 ? symbol_table_name(lexicon->words, transcript.words[boundary - 1]) : view_of("<s>");
}

static StringView get_word_after(const Lexicon *lexicon, Transcript transcript, size_t boundary)
{
    return boundary < transcript.count ? symbol_table_name(lexicon->words, transcript.words[boundary])
                                       : view_of("</s>");
}

void count_homophone_pairs(WordPairs *pairs, const Lexicon *lexicon, const Symbol *next_homophone,
                           Transcript transcript)
{
    const Symbol *words = transcript.words;
    for (size_t boundary = 0; boundary <= transcript.count; boundary++)
        if ((boundary > 0 && next_homophone[words[boundary - 1]] != words[boundary - 1]) ||
            (boundary < transcript.count && next_homophone[words[boundary]] != words[boundary]))
            word_pairs_add(pairs, get_word_before(lexicon, transcript, boundary),
                           get_word_after(lexicon, transcript, boundary), 1);
}

static double count_neighbor_pairs(const WordPairs *pairs, const Lexicon *lexicon, Transcript transcript,
                                   size_t index)
{
    Buffer name = {};
    double pair_count = 0;
    for (size_t boundary = index; boundary <= index + 1; boundary++) {
        const Symbol pair =
            keyed_array_find(pairs, format_pair_key(get_word_before(lexicon, transcript, boundary),
                                                    get_word_after(lexicon, transcript, boundary), &name));
        pair_count += pair == NO_SYMBOL ? 0 : ((const double *)pairs->items)[pair];
    }
    free(name.bytes);
    return pair_count;
}

/* The log probability of the word at `index` and of the later words whose history can include it. */
static double score_from_index(const LanguageModel *lm, LmState history, Transcript transcript, size_t index)
{
    double sum = 0;
    for (size_t i = index; i < index + MAX_NGRAM_ORDER && i <= transcript.count; i++)
        sum += lm_score_word(lm, &history, i < transcript.count ? transcript.words[i] : END_OF_SENTENCE);
    return sum;
}

void choose_homophones(const WordPairs *pairs, const Lexicon *lexicon, const Symbol *next_homophone,
                       const LanguageModel *lm, Transcript transcript)
{
    LmState history = lm_get_start_state(lm);
    for (size_t index = 0; pairs->count && index < transcript.count; index++) {
        Symbol *const word = &transcript.words[index], decoded = *word, best = decoded;
        const double likelihood = score_from_index(lm, history, transcript, index);
        double best_count = count_neighbor_pairs(pairs, lexicon, transcript, index);
        for (*word = next_homophone[decoded]; *word != decoded; *word = next_homophone[*word]) {
            const double pair_count = count_neighbor_pairs(pairs, lexicon, transcript, index);
            if (pair_count > best_count &&
                fabs(score_from_index(lm, history, transcript, index) - likelihood) < LOGPROB_TOLERANCE) {
                best_count = pair_count;
                best = *word;
            }
        }
        *word = best;
        lm_score_word(lm, &history, best);
    }
}
