/* A language model that is accepted must score any words without a NaN. */
#include "harness.h"

#include "speech/model/language_model.h"

#include <math.h>

void fuzz(StringView bytes)
{
    const Lexicon *lexicon =
        lexicon_read(make_input_file(view_of("a AH\nb B IY\nc S IY\n")), symbol_table_new());
    LanguageModel *lm = lm_read_arpa(make_input_file(bytes), lexicon);
    LmState history = lm_get_start_state(lm);
    for (size_t i = 0; i < bytes.length && i < 100; i++) {
        const Symbol word = (unsigned char)bytes.bytes[i] % 3;
        if (!lm_has_word(lm, word))
            continue;
        const double lookahead = lm_get_lookahead(lm, word), score = lm_score_word(lm, &history, word);
        assert(isfinite(lookahead) && !isnan(score));
    }
    const double ending = lm_score_word(lm, &history, END_OF_SENTENCE);
    assert(!isnan(ending));
    lm_free(lm);
}
