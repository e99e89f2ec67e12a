/* Checks the decoder and the aligner against exhaustive enumeration of sentences, pronunciations, silences
 * and timings. */
#include "model/file.h"
#include "speech/decode/aligner.h"
#include "speech/decode/beam_search.h"
#include "text_file.h"

enum { PHONES = 3, STATES = 4 * PHONES * PHONE_STATES, WORDS = 4, MAX_FRAMES = 16, LONGEST = MAX_FRAMES / 3 };
enum { START = WORDS, END = WORDS };

static const char phone_names[] = "_ab";
static const struct {
    int word;
    const char *phones;
} entries[] = {{0, "a"}, {1, "ba"}, {1, "bb"}, {2, "bab"}, {3, "b"}, {3, "abba"}};

typedef struct {
    double means[STATES], stays[STATES], trigrams[WORDS + 1][WORDS + 1][WORDS + 1];
    double frames[MAX_FRAMES][FRAME_WIDTH];
    int count;
    SearchConfig config;
} DecodingProblem;

/* The reference for the trees below: the first state depends on the left phone, the middle state on the word
 * position, and the last state on the right phone. */
static int get_reference_state(char left, char phone, char right, bool is_initial, bool is_final,
                               int position)
{
    const int neighbour = (int)(strchr(phone_names, position ? right : left) - phone_names);
    const int leaf = phone == '_' ? 0 : position == 1 ? 2 * is_initial + is_final : neighbour;
    return ((int)(strchr(phone_names, phone) - phone_names) * PHONE_STATES + position) * 4 + leaf;
}

static void add_speech_records(Buffer *text)
{
    buffer_printf(text,
                  "speech 1\nphones _ a b\nclass A a\nclass B b\ntree _ 1 s0\ntree _ 2 s4\ntree _ 3 s8\n");
    for (int phone = 1; phone < PHONES; phone++) {
        const int s = phone * 12, name = (unsigned char)phone_names[phone];
        buffer_printf(text, "tree %c 1 left A s%d left B s%d s%d\n", name, s + 1, s + 2, s);
        buffer_printf(text, "tree %c 2 place opening place alone s%d s%d place last s%d s%d\n", name, s + 7,
                      s + 6, s + 5, s + 4);
        buffer_printf(text, "tree %c 3 right A s%d right B s%d s%d\n", name, s + 9, s + 10, s + 8);
    }
    for (size_t i = 0; i < LENGTH(entries); i++) {
        buffer_printf(text, "word w%d", entries[i].word);
        for (const char *phone = entries[i].phones; *phone; phone++)
            buffer_printf(text, " %c", *phone);
        buffer_printf(text, "\n");
    }
}

static SpeechModel *make_model(DecodingProblem *problem, Random *random)
{
    Buffer text = {};
    buffer_printf(&text, "model 1\n");
    for (int i = 0; i < FEATURE_COUNT; i++)
        buffer_printf(&text, "column %s gaussian\n", feature_columns[i].name);
    for (int s = 0; s < STATES; s++) {
        const int tenths = 1 + (int)random_below(random, 9);
        problem->stays[s] = tenths / 10.0;
        problem->means[s] = 2 * random_normal(random);
        buffer_printf(&text, "start s%d 1/%d\ntrans s%d s%d %d/10\nstop s%d %d/10\n", s, STATES, s, s, tenths,
                      s, 10 - tenths);
        buffer_printf(&text, "mean s%d 1 %.17g", s, problem->means[s]);
        for (int i = 1; i < FEATURE_COUNT; i++)
            buffer_printf(&text, " 0");
        buffer_printf(&text, "\nvar s%d 1", s);
        for (int i = 0; i < FEATURE_COUNT; i++)
            buffer_printf(&text, " 1");
        buffer_printf(&text, "\n");
    }
    add_speech_records(&text);
    buffer_printf(&text, "end\n");
    const TextFile file = text_file((StringView){text.bytes, text.length});
    SpeechModel *speech = speech_open(model_read_file(file.path));
    fclose(file.stream);
    free(text.bytes);
    return speech;
}

/* Every trigram is listed, so its score involves no back-off. */
static LanguageModel *make_grammar(DecodingProblem *problem, const Lexicon *lexicon, Random *random)
{
    static const char *const names[] = {"w0", "w1", "w2", "w3", "<s>"};
    Buffer text = {};
    buffer_printf(&text, "\\data\\\nngram 1=6\nngram 2=5\nngram 3=100\n\\1-grams:\n-1 w0\n-2 w1\n-.5 w2\n-1 "
                         "w3\n-9 <s>\n-1 </s>\n");
    for (int before = START; before >= 0; before--) {
        if (before == START)
            buffer_printf(&text, "\\2-grams:\n");
        for (int last = before == START ? START : WORDS - 1; last >= 0; last--) {
            for (int word = 0; word <= END; word++) {
                const double logprob = -2 * random_uniform(random);
                problem->trigrams[before][last][word] = logprob * log(10);
                buffer_printf(&text, "%.17g %s %s %s\n", logprob, last == START ? "" : names[before],
                              names[last], word == END ? "</s>" : names[word]);
            }
            if (last == START)
                buffer_printf(&text, "\\3-grams:\n");
        }
    }
    buffer_printf(&text, "\\end\\\n");
    const TextFile file = text_file((StringView){text.bytes, text.length});
    LanguageModel *lm = lm_read_arpa(file.path, lexicon);
    fclose(file.stream);
    free(text.bytes);
    return lm;
}

/* The phones and words of a sentence, including silences. */
typedef struct {
    char phones[LONGEST + 2]; /* from index 1, with silence on either side */
    bool is_initial[LONGEST + 2], is_final[LONGEST + 2];
    Symbol words[LONGEST];
    int length, word_count;
    bool repeats_silence;
} Sentence;

typedef struct {
    double best, total;                      /* the best log-likelihood, and the sum of likelihoods */
    double occupancy[STATES], stays[STATES]; /* weighted by likelihood */
} PathSums;

static void enumerate_timings(const DecodingProblem *problem, const int *states, int length, int *path,
                              int frame, double loglik, PathSums *paths)
{
    const int index = path[frame], state = states[index];
    /* The Gaussians' constant is left out. */
    loglik -= pow(problem->frames[frame][0] - problem->means[state], 2) / 2;
    if (frame + 1 < problem->count) {
        for (int move = length - index > problem->count - frame - 1; move <= (index + 1 < length); move++) {
            path[frame + 1] = index + move;
            enumerate_timings(problem, states, length, path, frame + 1,
                              loglik + log(move ? 1 - problem->stays[state] : problem->stays[state]), paths);
        }
        return;
    }
    loglik += log(1 - problem->stays[state]);
    paths->best = fmax(paths->best, loglik);
    paths->total += exp(loglik);
    for (int t = 0; t < problem->count; t++) {
        paths->occupancy[states[path[t]]] += exp(loglik);
        paths->stays[states[path[t]]] += t && path[t] == path[t - 1] ? exp(loglik) : 0;
    }
}

static void add_paths(const DecodingProblem *problem, Sentence sentence, PathSums *paths)
{
    int states[MAX_FRAMES], path[MAX_FRAMES] = {}, length = 0;
    sentence.phones[0] = sentence.phones[sentence.length + 1] = '_';
    for (int i = 1; i <= sentence.length; i++)
        for (int position = 0; position < PHONE_STATES; position++)
            states[length++] =
                get_reference_state(sentence.phones[i - 1], sentence.phones[i], sentence.phones[i + 1],
                                    sentence.is_initial[i], sentence.is_final[i], position);
    if (length)
        enumerate_timings(problem, states, length, path, 0, 0, paths);
}

typedef struct {
    Sentence best;
    double score, isolated_score;
    Transcript transcript;
    PathSums of_transcript;
} Reference;

static bool has_transcript(const Sentence *sentence, Transcript transcript)
{
    return (size_t)sentence->word_count == transcript.count &&
           memcmp(sentence->words, transcript.words, transcript.count * sizeof(Symbol)) == 0;
}

static void score_sentence(const DecodingProblem *problem, Sentence sentence, Reference *reference)
{
    PathSums paths = {.best = -INFINITY};
    add_paths(problem, sentence, &paths);
    double score = paths.best - sentence.word_count * problem->config.word_penalty;
    if (sentence.word_count == 1)
        reference->isolated_score =
            fmax(reference->isolated_score, score - problem->config.lm_weight * log(WORDS));
    for (int i = 0; i <= sentence.word_count; i++)
        score += problem->config.lm_weight *
                 problem->trigrams[i > 1 ? sentence.words[i - 2] : START][i ? sentence.words[i - 1] : START]
                                  [i < sentence.word_count ? sentence.words[i] : END];
    if (score > reference->score) {
        reference->score = score;
        reference->best = sentence;
    }
    if (has_transcript(&sentence, reference->transcript) && !sentence.repeats_silence)
        add_paths(problem, sentence, &reference->of_transcript);
}

static void enumerate_sentences(const DecodingProblem *problem, Sentence sentence, Reference *reference)
{
    score_sentence(problem, sentence, reference);
    for (size_t i = 0; i <= LENGTH(entries); i++) {
        const char *phones = i < LENGTH(entries) ? entries[i].phones : "_";
        if ((sentence.length + (int)strlen(phones)) * PHONE_STATES > problem->count)
            continue;
        Sentence longer = sentence;
        if (i < LENGTH(entries))
            longer.words[longer.word_count++] = entries[i].word;
        else
            longer.repeats_silence |= sentence.phones[sentence.length] == '_';
        for (const char *phone = phones; *phone; phone++) {
            longer.phones[++longer.length] = *phone;
            longer.is_initial[longer.length] = phone == phones;
            longer.is_final[longer.length] = !phone[1];
        }
        enumerate_sentences(problem, longer, reference);
    }
}

static Hypothesis decode(const DecodingProblem *problem, const SpeechModel *speech, LanguageModel *lm,
                         bool isolated)
{
    Network *network = network_new(speech, lm, isolated);
    ScoreTables tables = score_tables_new(speech, 1);
    BeamSearch *search = beam_search_new(&tables, network, lm);
    const Hypothesis found = beam_search_run(
        search, (Frames){(const double *)problem->frames, (size_t)problem->count, false}, problem->config);
    /* A search that is constrained to the best words must give the same score. */
    SearchConfig config = problem->config;
    config.constraint = &found.transcript;
    Hypothesis rescored = beam_search_run(
        search, (Frames){(const double *)problem->frames, (size_t)problem->count, false}, config);
    CHECK_NEAR(rescored.score, found.score, 1e-9);
    hypothesis_free(&rescored);
    beam_search_free(search);
    score_tables_free(&tables);
    network_free(network);
    lm_free(lm);
    return found;
}

static void check_alignments(const DecodingProblem *problem, const SpeechModel *speech,
                             const Reference *reference, double constant)
{
    const PathSums *expected = &reference->of_transcript;
    ScoreTables tables = score_tables_new(speech, 1);
    Aligner aligner = {.scorer = scorer_new(&tables)};
    for (int is_viterbi = 0; is_viterbi < 2; is_viterbi++) {
        aligner.is_viterbi = is_viterbi;
        const Alignment actual =
            aligner_align(&aligner, speech, reference->transcript,
                          (Frames){(const double *)problem->frames, (size_t)problem->count, false}, 1e9);
        CHECK((actual.count > 0) == (expected->total > 0));
        CHECK(!actual.count ||
              fabs(actual.loglik - constant - (is_viterbi ? expected->best : log(expected->total))) < 1e-4);
        for (State state = 0; state < STATES && actual.count && !is_viterbi; state++) {
            double weight = 0, self_loop_weight = 0;
            for (size_t i = 0; i < actual.count; i++) {
                weight += actual.items[i].state == state ? actual.items[i].weight : 0;
                self_loop_weight += actual.items[i].state == state ? actual.items[i].self_loop_weight : 0;
            }
            CHECK_NEAR(weight, expected->occupancy[state] / expected->total, 0.02);
            CHECK_NEAR(self_loop_weight, expected->stays[state] / expected->total, 0.02);
        }
        free(actual.items);
    }
    aligner_free(&aligner);
    score_tables_free(&tables);
}

static void check_problem(uint64_t seed)
{
    Random random = random_new(seed, 0);
    DecodingProblem problem = {
        .count = MAX_FRAMES - (int)(seed % 12),
        .config = {2 * random_uniform(&random), 2 * random_normal(&random), .beam = 1e9}};
    SpeechModel *speech = make_model(&problem, &random);
    LanguageModel *lm = make_grammar(&problem, speech->lexicon, &random);
    for (int t = 0; t < problem.count; t++)
        problem.frames[t][0] = 2 * random_normal(&random);
    Symbol words[3];
    for (size_t i = 0; i < LENGTH(words); i++)
        words[i] = (Symbol)random_below(&random, WORDS);
    Reference reference = {.score = -INFINITY,
                           .isolated_score = -INFINITY,
                           .transcript = {words, random_below(&random, 4)},
                           .of_transcript.best = -INFINITY};
    enumerate_sentences(&problem, (Sentence){}, &reference);

    const double constant = -problem.count * FEATURE_COUNT * log(2 * M_PI) / 2;
    Hypothesis word_loop = decode(&problem, speech, lm, false);
    CHECK(word_loop.is_complete && has_transcript(&reference.best, word_loop.transcript));
    CHECK_NEAR(word_loop.score - constant, reference.score, 1e-5);
    Hypothesis one_word = decode(&problem, speech, lm_new_uniform(speech->lexicon), true);
    CHECK(one_word.is_complete && one_word.transcript.count == 1);
    CHECK_NEAR(one_word.score - constant, reference.isolated_score, 1e-5);
    check_alignments(&problem, speech, &reference, constant);
    hypothesis_free(&word_loop);
    hypothesis_free(&one_word);
    speech_free(speech);
}

static void test_beam_search_matches_enumeration(void)
{
    for (uint64_t seed = 0; seed < 36; seed++)
        check_problem(seed);
}

int main(void)
{
    RUN_TEST(test_beam_search_matches_enumeration());
    return 0;
}
