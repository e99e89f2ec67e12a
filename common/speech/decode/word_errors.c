#include "speech/decode/word_errors.h"

#include <stdio.h>

size_t compute_edit_distance(Transcript a, Transcript b)
{
    size_t *row = allocate(b.count + 1, sizeof *row);
    for (size_t j = 0; j <= b.count; j++)
        row[j] = j;
    for (size_t i = 0; i < a.count; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.count; j++) {
            const size_t substitution_cost = diagonal + (a.words[i] != b.words[j]);
            diagonal = row[j + 1];
            row[j + 1] = MIN(substitution_cost, MIN(row[j], row[j + 1]) + 1);
        }
    }
    const size_t distance = row[b.count];
    free(row);
    return distance;
}

void report_word_errors(const Corpus *corpus, const HypothesisList *lists, const TranscriptTable *references,
                        const Lexicon *lexicon)
{
    NameList unscored = {};
    size_t errors = 0, words = 0;
    for (size_t index = 0; index < corpus->count; index++) {
        if (!references->items[index].words) {
            name_list_add(&unscored, corpus_get_name(corpus, index));
            continue;
        }
        Transcript reference = {references->items[index].words, 0};
        for (size_t i = 0; i < references->items[index].count; i++)
            if (lexicon->types[reference.words[i]] != WORD_NOISE)
                reference.words[reference.count++] = reference.words[i];
        errors += compute_edit_distance(reference, lists[index].items[0].transcript);
        words += reference.count;
    }
    if (unscored.count)
        warning("%zu utterance%s with no reference, and so not scored: %s", unscored.count,
                get_plural_suffix(unscored.count), unscored.shown);
    if (references->without_features.count)
        warning("%zu reference%s with no features, and so not scored: %s", references->without_features.count,
                get_plural_suffix(references->without_features.count), references->without_features.shown);
    progress_clear();
    fprintf(stderr, "WER %.2f%% (%zu/%zu)\n", 100.0 * (double)errors / (double)MAX(words, 1), errors, words);
}
