#include "speech/decode/gap_search.h"

#include <math.h>

enum { NO_SPAN = -1 };

/* Per frame in a gap, so that poorly pronounced words are preferred to a gap. */
static constexpr double GAP_FRAME_PENALTY = 2.0;

/* The best path to a state, with the span that it is in.  In a gap only `score` and `previous` are used. */
typedef struct {
    double score;
    int32_t previous; /* the last completed span, in GapSearch.spans */
    uint32_t first_frame, first_word;
} SpanToken;

typedef struct {
    MatchedSpan span;
    int32_t previous;
} SpanLink;

typedef struct {
    Scorer *scorer;
    const AlignmentGraph *graph;
    size_t word_count;
    SpanToken (*tokens)[PHONE_STATES]; /* per unit */
    SpanToken *gaps, *exits;           /* per word boundary */
    SpanLink *spans;
    size_t span_count, span_capacity;
} GapSearch;

static SpanToken get_exit(const GapSearch *search, size_t unit)
{
    SpanToken token = search->tokens[unit][PHONE_STATES - 1];
    token.score += search->scorer->log_exit[search->graph->units[unit].states[PHONE_STATES - 1]];
    return token;
}

static void keep_better(SpanToken *best, SpanToken candidate)
{
    if (candidate.score > best->score)
        *best = candidate;
}

/* Completes the token's span at `frame`, before the word `end_word`, and returns the span's index. */
static int32_t close_span(GapSearch *search, SpanToken token, size_t frame, size_t end_word)
{
    search->spans = reserve(search->spans, &search->span_capacity, search->span_count + 1, sizeof(SpanLink));
    search->spans[search->span_count] = (SpanLink){
        {token.first_frame, (uint32_t)frame, token.first_word, (uint32_t)end_word}, token.previous};
    return (int32_t)search->span_count++;
}

/* Advances the units in reverse order, so that their sources still hold the previous frame.  Collects the
 * previous frame's exits by word boundary. */
static void advance_units(GapSearch *search, size_t frame)
{
    const AlignmentGraph *graph = search->graph;
    for (size_t boundary = 0; boundary <= search->word_count; boundary++)
        search->exits[boundary].score = -INFINITY;
    for (size_t index = graph->count; index--;) {
        const PhoneUnit *unit = &graph->units[index];
        if (is_word_end(unit->word_position))
            keep_better(&search->exits[unit->word_index + (unit->word != NO_SYMBOL)],
                        get_exit(search, index));
        SpanToken incoming = {.score = !frame && unit->is_initial ? 0 : -INFINITY, .previous = NO_SPAN};
        for (size_t source = unit->first_source; source < unit->end_source; source++)
            keep_better(&incoming, get_exit(search, graph->sources[source]));
        const SpanToken *gap = &search->gaps[unit->word_index];
        if (is_word_start(unit->word_position))
            keep_better(&incoming, (SpanToken){gap->score, gap->previous, (uint32_t)frame, unit->word_index});
        for (int position = 0; position < PHONE_STATES; position++) {
            const State state = unit->states[position];
            SpanToken *token = &search->tokens[index][position], next = *token;
            next.score += search->scorer->log_exit[state];
            token->score += search->scorer->log_self_loop[state];
            keep_better(token, incoming);
            if (token->score > -INFINITY)
                token->score += scorer_score(search->scorer, state);
            incoming = next;
        }
    }
}

/* A gap at a boundary can skip to any later boundary, so the gap scores are a running maximum. */
static void advance_gaps(GapSearch *search, size_t frame)
{
    const double emission =
        scorer_score(search->scorer, (State)search->scorer->tables->state_count - 1) - GAP_FRAME_PENALTY;
    SpanToken best = {.score = -INFINITY};
    for (size_t boundary = 0; boundary <= search->word_count; boundary++) {
        const SpanToken exit = search->exits[boundary];
        keep_better(&best, search->gaps[boundary]);
        if (exit.score - GAP_PENALTY > best.score)
            best = (SpanToken){.score = exit.score - GAP_PENALTY,
                               .previous = close_span(search, exit, frame, boundary)};
        search->gaps[boundary] = best;
        search->gaps[boundary].score += emission;
    }
}

static MatchedSpans trace_spans(GapSearch *search, size_t frame_count)
{
    SpanToken best = {.score = -INFINITY};
    for (size_t unit = 0; unit < search->graph->count; unit++)
        if (search->graph->units[unit].is_final)
            keep_better(&best, get_exit(search, unit));
    const SpanToken *gap = &search->gaps[search->word_count];
    const int32_t last =
        best.score > gap->score ? close_span(search, best, frame_count, search->word_count) : gap->previous;
    MatchedSpans spans = {};
    for (int32_t link = last; link != NO_SPAN; link = search->spans[link].previous)
        spans.count++;
    spans.items = allocate(spans.count, sizeof(MatchedSpan));
    size_t index = spans.count;
    for (int32_t link = last; link != NO_SPAN; link = search->spans[link].previous)
        spans.items[--index] = search->spans[link].span;
    return spans;
}

MatchedSpans find_matched_spans(Scorer *scorer, const AlignmentGraph *graph, Frames frames)
{
    const size_t word_count = graph->units[graph->count - 1].word_index;
    GapSearch search = {scorer,
                        graph,
                        word_count,
                        allocate(graph->count, sizeof *search.tokens),
                        allocate(word_count + 1, sizeof(SpanToken)),
                        .exits = allocate(word_count + 1, sizeof(SpanToken))};
    for (size_t i = 0; i < graph->count * PHONE_STATES; i++)
        search.tokens[i / PHONE_STATES][i % PHONE_STATES].score = -INFINITY;
    for (size_t boundary = 0; boundary <= word_count; boundary++)
        search.gaps[boundary] = (SpanToken){.score = -GAP_PENALTY, .previous = NO_SPAN};
    for (size_t frame = 0; frame < frames.count; frame++) {
        scorer_select_frame(scorer, frames, frame);
        advance_units(&search, frame);
        advance_gaps(&search, frame);
    }
    const MatchedSpans spans = trace_spans(&search, frames.count);
    free(search.tokens);
    free(search.gaps);
    free(search.exits);
    free(search.spans);
    return spans;
}
