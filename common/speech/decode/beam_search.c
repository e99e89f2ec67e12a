#include "speech/decode/beam_search.h"

#include <math.h>

enum { NO_INDEX = -1, MAX_ATTEMPTS = 3, BEAM_GROWTH = 3, HISTOGRAM_BINS = 64, MIN_COLLECTION_SIZE = 1 << 16 };

/* Histogram pruning keeps at most this many tokens per nat of beam width. */
static constexpr double TOKENS_PER_NAT = 50.0;

/* A word enters the lattice if it ends within this fraction of the beam. */
static constexpr double LATTICE_BEAM_FACTOR = 0.8;

/* The best partial path to a state.  `word` moves into a WordLink when the word ends. */
typedef struct {
    double score;
    int32_t word_link;
    Symbol word;
} Path;

/* A completed word, or a silence if `word` is NO_SYMBOL. */
typedef struct {
    int32_t previous;
    Symbol word;
    size_t end_frame;
    double score;
} WordLink;

/* A network node paired with a language model state.  A junction uses only `incoming`. */
typedef struct {
    Path incoming, states[PHONE_STATES];
    double best;
    uint32_t node;
    LmState history;
    int32_t next; /* the next token at the same node */
} Token;

typedef struct {
    Token *items;
    size_t count, capacity;
} Tokens;

struct BeamSearch {
    const Network *network;
    const LanguageModel *lm;
    SearchConfig config;
    Scorer scorer;
    Tokens phones, junctions;
    int32_t *heads; /* per node: its first token */
    size_t elapsed_frames;
    double lattice_threshold;
    WordLink *word_links;
    size_t word_link_count, word_link_capacity, next_collection;
};

static const Path no_path = {-INFINITY, NO_INDEX, NO_SYMBOL};

BeamSearch *beam_search_new(const ScoreTables *tables, const Network *network, const LanguageModel *lm)
{
    BeamSearch *search = allocate(1, sizeof *search);
    *search = (BeamSearch){.network = network, .lm = lm, .scorer = scorer_new(tables)};
    search->heads = allocate(network->count, sizeof *search->heads);
    memset(search->heads, 0xff, network->count * sizeof *search->heads);
    return search;
}

void beam_search_free(BeamSearch *search)
{
    scorer_free(&search->scorer);
    free(search->phones.items);
    free(search->junctions.items);
    free(search->heads);
    free(search->word_links);
    free(search);
}

static inline void add_token(BeamSearch *search, Tokens *tokens, uint32_t node, LmState history, Path path)
{
    int32_t index = search->heads[node];
    while (index != NO_INDEX && tokens->items[index].history != history)
        index = tokens->items[index].next;
    if (index != NO_INDEX) {
        if (path.score > tokens->items[index].incoming.score)
            tokens->items[index].incoming = path;
        return;
    }
    if (tokens->count == tokens->capacity)
        tokens->items = reserve(tokens->items, &tokens->capacity, tokens->count + 1, sizeof(Token));
    tokens->items[tokens->count] =
        (Token){path, {no_path, no_path, no_path}, 0, node, history, search->heads[node]};
    search->heads[node] = (int32_t)tokens->count++;
}

static void clear_tokens(BeamSearch *search, Tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        search->heads[tokens->items[i].node] = NO_INDEX;
    tokens->count = 0;
}

static void exit_phone(BeamSearch *search, uint32_t node, LmState history, Path path)
{
    const Network *network = search->network;
    if (path.word != NO_SYMBOL || network->nodes[node].is_silence) {
        if (search->config.lattice && path.word_link != NO_INDEX && path.score > search->lattice_threshold) {
            const WordLink *previous = &search->word_links[path.word_link];
            lattice_add(search->config.lattice,
                        (LatticeArc){path.word, (uint32_t)previous->end_frame,
                                     (uint32_t)search->elapsed_frames, path.score - previous->score});
        }
        search->word_links = reserve(search->word_links, &search->word_link_capacity,
                                     search->word_link_count + 1, sizeof(WordLink));
        search->word_links[search->word_link_count] =
            (WordLink){path.word_link, path.word, search->elapsed_frames, path.score};
        path = (Path){path.score, (int32_t)search->word_link_count++, NO_SYMBOL};
    }
    for (int32_t index = network->nodes[node].links; index != NO_LINK; index = network->links[index].next)
        for (uint32_t i = 0; i < network->links[index].count; i++)
            add_token(search, &search->junctions, network->links[index].first + i, history, path);
}

/* The language model lookahead included in the scores at `node`.  It makes paths inside a word comparable
 * with paths that have completed one. */
static inline double get_lookahead_score(const BeamSearch *search, const NetworkNode *node)
{
    return node->has_lookahead ? search->config.lm_weight * node->lookahead - search->config.word_penalty : 0;
}

/* Under a constraint, the history is the number of words so far, and the language model is applied at the
 * end. */
static double score_word(const BeamSearch *search, LmState *history, Symbol word)
{
    const Transcript *constraint = search->config.constraint;
    if (constraint) {
        const size_t index = (size_t)(*history)++;
        return word == (index < constraint->count ? constraint->words[index] : END_OF_SENTENCE) ? 0
                                                                                                : -INFINITY;
    }
    const double logprob = lm_score_word(search->lm, history, word);
    return logprob == -INFINITY ? logprob : search->config.lm_weight * logprob;
}

static void expand_junctions(BeamSearch *search, double threshold)
{
    const Network *network = search->network;
    for (size_t i = 0; i < search->junctions.count; i++) {
        const Token *token = &search->junctions.items[i];
        const NetworkNode *node = &network->nodes[token->node];
        const double score = token->incoming.score - get_lookahead_score(search, node);
        for (int32_t index = node->links; index != NO_LINK; index = network->links[index].next) {
            const Link *link = &network->links[index];
            LmState history = token->history;
            double word_score = score;
            if (link->word != NO_SYMBOL)
                word_score += score_word(search, &history, link->word) - search->config.word_penalty;
            for (uint32_t to = link->first; to < link->first + link->count; to++) {
                const Path path = {word_score + get_lookahead_score(search, &network->nodes[to]),
                                   token->incoming.word_link, link->word};
                if (path.score > threshold)
                    add_token(search, &search->phones, to, history, path);
            }
        }
    }
    clear_tokens(search, &search->junctions);
}

/* Advances every phone token by one frame, and returns the best score. */
static double advance_tokens(BeamSearch *search, double threshold)
{
    Scorer *scorer = &search->scorer;
    double best = -INFINITY;
    for (size_t i = 0; i < search->phones.count; i++) {
        Token *token = &search->phones.items[i];
        const State *states = search->network->nodes[token->node].states;
        Path incoming = token->incoming;
        token->incoming = no_path;
        token->best = -INFINITY;
        for (int position = 0; position < PHONE_STATES; position++) {
            const State state = states[position];
            const Path old = token->states[position];
            Path *path = &token->states[position];
            path->score += scorer->log_self_loop[state];
            if (incoming.score > path->score)
                *path = incoming;
            path->score = path->score > threshold ? path->score + scorer_score(scorer, state) : -INFINITY;
            token->best = MAX(token->best, path->score);
            incoming = (Path){old.score + scorer->log_exit[state], old.word_link, old.word};
        }
        best = MAX(best, token->best);
    }
    return best;
}

static double compute_threshold(const BeamSearch *search, double best)
{
    const double beam = search->config.beam, max_tokens = beam * TOKENS_PER_NAT;
    if ((double)search->phones.count <= max_tokens)
        return best - beam;
    size_t counts[HISTOGRAM_BINS] = {}, kept = 0, step = 0;
    for (size_t i = 0; i < search->phones.count; i++) {
        const double relative_gap = (best - search->phones.items[i].best) / beam;
        if (relative_gap < 1)
            counts[(size_t)(relative_gap * HISTOGRAM_BINS)]++;
    }
    while (step < HISTOGRAM_BINS && (double)kept <= max_tokens)
        kept += counts[step++];
    return best - beam * (double)step / HISTOGRAM_BINS;
}

/* Removes the tokens below `threshold`, and propagates the exits of the others to the junctions. */
static void prune_and_exit(BeamSearch *search, double threshold)
{
    Tokens *phones = &search->phones;
    const size_t count = phones->count;
    clear_tokens(search, phones);
    for (size_t i = 0; i < count; i++) {
        if (!(phones->items[i].best > threshold))
            continue;
        Token *token = &phones->items[phones->count];
        *token = phones->items[i];
        token->next = search->heads[token->node];
        search->heads[token->node] = (int32_t)phones->count++;
        Path path = token->states[PHONE_STATES - 1];
        path.score += search->scorer.log_exit[search->network->nodes[token->node].states[PHONE_STATES - 1]];
        if (path.score > threshold)
            exit_phone(search, token->node, token->history, path);
    }
}

/* Mark-and-compact garbage collection of the word links.  There must be no junction tokens. */
static void collect_word_links(BeamSearch *search)
{
    int32_t *const index_storage = allocate(search->word_link_count + 1, sizeof *index_storage),
                   *const new_index = index_storage + 1;
    Token *const tokens = search->phones.items, *const end = tokens + search->phones.count;
    for (const Token *token = tokens; token < end; token++) {
        new_index[token->incoming.word_link] = true;
        for (int position = 0; position < PHONE_STATES; position++)
            new_index[token->states[position].word_link] = true;
    }
    for (size_t step = search->word_link_count; step--;)
        new_index[search->word_links[step].previous] |= new_index[step];
    int32_t kept = 0;
    new_index[NO_INDEX] = NO_INDEX;
    for (size_t step = 0; step < search->word_link_count; step++)
        if (new_index[step]) {
            search->word_links[kept] = search->word_links[step];
            search->word_links[kept].previous = new_index[search->word_links[kept].previous];
            new_index[step] = kept++;
        }
    for (Token *token = tokens; token < end; token++) {
        token->incoming.word_link = new_index[token->incoming.word_link];
        for (int position = 0; position < PHONE_STATES; position++)
            token->states[position].word_link = new_index[token->states[position].word_link];
    }
    search->word_link_count = (size_t)kept;
    search->next_collection = MIN_COLLECTION_SIZE + 2 * search->word_link_count;
    free(index_storage);
}

static Path find_best_final_path(const BeamSearch *search)
{
    Path best = no_path;
    for (size_t i = 0; i < search->junctions.count; i++) {
        Token token = search->junctions.items[i];
        if (!search->network->nodes[token.node].is_final)
            continue;
        token.incoming.score += score_word(search, &token.history, END_OF_SENTENCE);
        if (token.incoming.score > best.score)
            best = token.incoming;
    }
    return best;
}

static Path find_best_partial_path(const BeamSearch *search)
{
    Path best = no_path;
    for (size_t i = 0; i < search->phones.count; i++)
        for (int position = 0; position < PHONE_STATES; position++)
            if (search->phones.items[i].states[position].score > best.score)
                best = search->phones.items[i].states[position];
    return best;
}

static Hypothesis trace_words(const BeamSearch *search, Path path)
{
    const WordLink *links = search->word_links;
    size_t count = path.word != NO_SYMBOL;
    for (int32_t step = path.word_link; step != NO_INDEX; step = links[step].previous)
        count += links[step].word != NO_SYMBOL;
    const Hypothesis hypothesis = {
        {allocate(count, sizeof(Symbol)), count}, allocate(count, sizeof(WordTiming)), .score = path.score};
    for (WordLink link = {path.word_link, path.word, .end_frame = search->elapsed_frames}; count;
         link = links[link.previous])
        if (link.word != NO_SYMBOL) {
            hypothesis.transcript.words[--count] = link.word;
            hypothesis.timings[count] =
                (WordTiming){.start = links[link.previous].end_frame, .end = link.end_frame};
        }
    return hypothesis;
}

Hypothesis hypothesis_concatenate(const Hypothesis *first, const Hypothesis *second, size_t offset)
{
    const size_t count = first->transcript.count + second->transcript.count;
    const Hypothesis joined = {{allocate(count, sizeof(Symbol)), count},
                               allocate(count, sizeof(WordTiming)),
                               first->score + second->score,
                               first->is_complete && second->is_complete};
    for (size_t i = 0; i < count; i++) {
        const bool is_first = i < first->transcript.count;
        const size_t source = is_first ? i : i - first->transcript.count;
        joined.transcript.words[i] = (is_first ? first : second)->transcript.words[source];
        joined.timings[i] = (is_first ? first : second)->timings[source];
        joined.timings[i].start += is_first ? 0 : offset;
        joined.timings[i].end += is_first ? 0 : offset;
    }
    return joined;
}

void hypothesis_free(Hypothesis *hypothesis)
{
    free(hypothesis->transcript.words);
    free(hypothesis->timings);
}

static void run_frames(BeamSearch *search, Frames frames)
{
    clear_tokens(search, &search->phones);
    clear_tokens(search, &search->junctions);
    search->word_link_count = search->elapsed_frames = 0;
    if (search->config.lattice)
        search->config.lattice->count = 0;
    search->next_collection = MIN_COLLECTION_SIZE;
    exit_phone(search, search->network->start, search->config.constraint ? 0 : lm_get_start_state(search->lm),
               (Path){0, NO_INDEX, NO_SYMBOL});
    double threshold = -INFINITY;
    for (size_t frame = 0; frame < frames.count; frame++) {
        expand_junctions(search, threshold);
        if (search->word_link_count > search->next_collection)
            collect_word_links(search);
        scorer_select_frame(&search->scorer, frames, frame);
        const double best = advance_tokens(search, threshold);
        threshold = compute_threshold(search, best);
        search->elapsed_frames = frame + 1;
        search->lattice_threshold = best - LATTICE_BEAM_FACTOR * search->config.beam;
        prune_and_exit(search, frame + 1 < frames.count ? threshold : -INFINITY);
    }
}

Hypothesis beam_search_run(BeamSearch *search, Frames frames, SearchConfig config)
{
    Path path = no_path;
    search->config = config;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && path.score == -INFINITY;
         attempt++, search->config.beam *= BEAM_GROWTH) {
        run_frames(search, frames);
        path = find_best_final_path(search);
    }
    const bool is_complete = path.score > -INFINITY;
    if (!is_complete)
        path = find_best_partial_path(search);
    Hypothesis hypothesis = trace_words(search, path);
    hypothesis.is_complete = is_complete;
    if (config.constraint) {
        search->config.constraint = nullptr;
        LmState history = lm_get_start_state(search->lm);
        for (size_t i = 0; i <= config.constraint->count; i++)
            hypothesis.score +=
                score_word(search, &history,
                           i < config.constraint->count ? config.constraint->words[i] : END_OF_SENTENCE);
    }
    return hypothesis;
}
