/* Back-off scores checked against sums computed from the ARPA file's definition. */
#include "speech/model/language_model.h"
#include "text_file.h"

static const char arpa[] =
    "any preamble\n\\data\\\nngram 1=6\nngram 2=5\nngram 3=3\n\n"
    "\\1-grams:\n-99 <s> -0.5\n-1.0 </s>\n-0.6 a -0.3\n-0.7 b -0.2\n-0.9 c -0.15\n-2 <unk>\n\n"
    "\\2-grams:\n-0.25 <s> a -0.11\n-0.35 a b -0.13\n-0.45 b a\n-0.55 b </s>\n-0.65 b c -0.17\n\n"
    "\\3-grams:\n-0.01 <s> a b\n-0.02 a b </s>\n-0.03 c a a\n\n\\end\\\n";

static double score_sentence_log10(const LanguageModel *lm, const Lexicon *lexicon, const char *sentence)
{
    LmState history = lm_get_start_state(lm);
    double logprob = 0;
    for (StringView rest = view_of(sentence), word; split_next_word(&rest, &word);)
        logprob += lm_score_word(lm, &history, symbol_table_find(lexicon->words, word));
    return (logprob + lm_score_word(lm, &history, END_OF_SENTENCE)) / log(10);
}

static void test_arpa_sentence_scores(void)
{
    diag_setup("language_model_test", true, false);
    Lexicon *lexicon = lexicon_new();
    for (StringView rest = view_of("c b a d"), word; split_next_word(&rest, &word);)
        lexicon_add(lexicon, word, &(Phone){1}, 1, (SourceLocation){});
    const TextFile file = text_file(view_of(arpa));
    LanguageModel *lm = lm_read_arpa(file.path, lexicon);
    const struct {
        const char *sentence;
        double expected;
    } cases[] = {
        {"", -0.5 - 1.0},
        {"a b", -0.25 - 0.01 - 0.02},
        {"a", -0.25 + (-0.11 - 0.3 - 1.0)},
        {"b", (-0.5 - 0.7) - 0.55},
        {"a b a", -0.25 - 0.01 + (-0.13 - 0.45) + (-0.3 - 1.0)},
        /* `b c` has a back-off weight though no trigram starts with it. */
        {"b c b", (-0.5 - 0.7) - 0.65 + (-0.17 - 0.15 - 0.7) - 0.55},
        /* `c a a` is listed though `c a` is not. */
        {"c a a", (-0.5 - 0.9) + (-0.15 - 0.6) - 0.03 + (-0.3 - 1.0)},
        {"c a b", (-0.5 - 0.9) + (-0.15 - 0.6) - 0.35 - 0.02},
        {"a d b", -0.25 + (-0.11 - 0.3 - 2) - 0.7 - 0.55},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_NEAR(score_sentence_log10(lm, lexicon, cases[i].sentence), cases[i].expected, 1e-12);
    lm_free(lm);
    lm = lm_new_uniform(lexicon);
    CHECK_NEAR(score_sentence_log10(lm, lexicon, "a d d"), 3 * log10(0.25), 1e-12);
    lm_free(lm);
    lexicon_free(lexicon);
    fclose(file.stream);
}

int main(void)
{
    RUN_TEST(test_arpa_sentence_scores());
    return 0;
}
