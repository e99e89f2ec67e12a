#include "speech/decode/lattice.h"

#include "speech/keyed_array.h"

#include <math.h>

void lattice_add(Lattice *lattice, LatticeArc arc)
{
    for (size_t i = lattice->count; i-- && lattice->arcs[i].end == arc.end;)
        if (lattice->arcs[i].word == arc.word && lattice->arcs[i].start == arc.start) {
            lattice->arcs[i].score = MAX(lattice->arcs[i].score, arc.score);
            return;
        }
    lattice->arcs = reserve(lattice->arcs, &lattice->capacity, lattice->count + 1, sizeof arc);
    lattice->arcs[lattice->count++] = arc;
}

/* Returns the best score from the first frame to each frame or, if `is_backward`, from each frame to the end.
 */
static double *compute_best_scores(const Lattice *lattice, size_t frame_count, bool is_backward)
{
    double *scores = allocate(frame_count + 1, sizeof *scores);
    for (size_t frame = 0; frame <= frame_count; frame++)
        scores[frame] = frame == (is_backward ? frame_count : 0) ? 0 : -INFINITY;
    for (size_t i = 0; i < lattice->count; i++) {
        const LatticeArc arc = lattice->arcs[is_backward ? lattice->count - 1 - i : i];
        const uint32_t from = is_backward ? arc.end : arc.start, to = is_backward ? arc.start : arc.end;
        scores[to] = MAX(scores[to], scores[from] + arc.score);
    }
    return scores;
}

void lattice_compute_confidences(const Lattice *lattice, size_t frame_count, double scale, Transcript words,
                                 const size_t *frames, double *confidences)
{
    double *const forward = compute_best_scores(lattice, frame_count, false), *const backward =
                                                                                  compute_best_scores(
                                                                                      lattice, frame_count,
                                                                                      true);
    for (size_t index = 0; index < words.count; index++) {
        KeyedArray weights = {}; /* of double, keyed by word */
        for (const LatticeArc *arc = lattice->arcs; arc < lattice->arcs + lattice->count; arc++) {
            const double score = forward[arc->start] + arc->score + backward[arc->end];
            if (arc->start > frames[index] || arc->end <= frames[index] || score == -INFINITY)
                continue;
            double *weight = keyed_array_insert(&weights, OBJECT_KEY(arc->word), sizeof *weight);
            *weight = fmax(*weight, exp(scale * (score - backward[0])));
        }
        double total = 0;
        for (size_t i = 0; i < weights.count; i++)
            total += ((const double *)weights.items)[i];
        const Symbol own = keyed_array_find(&weights, OBJECT_KEY(words.words[index]));
        confidences[index] = own == NO_SYMBOL ? 0 : ((const double *)weights.items)[own] / total;
        keyed_array_clear(&weights);
    }
    free(forward);
    free(backward);
}

/* A word sequence that ends the utterance, as a node of a trie. */
typedef struct {
    Symbol first_word, rest; /* `rest` is NO_SYMBOL for the empty sequence */
} Suffix;

typedef struct {
    uint32_t frame;
    Symbol suffix;
} SearchState;

typedef struct {
    SearchState state;
    double score;    /* from the frame to the end */
    double priority; /* plus the best score up to the frame */
} QueueEntry;

/* A binary max-heap by priority. */
typedef struct {
    QueueEntry *items;
    size_t count, capacity;
} PriorityQueue;

static void push_entry(PriorityQueue *queue, QueueEntry entry)
{
    queue->items = reserve(queue->items, &queue->capacity, queue->count + 1, sizeof entry);
    size_t index = queue->count++;
    for (; index && queue->items[(index - 1) / 2].priority < entry.priority; index = (index - 1) / 2)
        queue->items[index] = queue->items[(index - 1) / 2];
    queue->items[index] = entry;
}

static QueueEntry pop_entry(PriorityQueue *queue)
{
    const QueueEntry top = queue->items[0], last = queue->items[--queue->count];
    size_t index = 0;
    for (size_t child; (child = 2 * index + 1) < queue->count; index = child) {
        child += child + 1 < queue->count && queue->items[child + 1].priority > queue->items[child].priority;
        if (queue->items[child].priority <= last.priority)
            break;
        queue->items[index] = queue->items[child];
    }
    queue->items[index] = last;
    return top;
}

static Transcript expand_suffix(const SymbolTable *suffixes, Symbol index)
{
    Transcript transcript = {allocate(0, sizeof(Symbol)), 0};
    size_t capacity = 0;
    for (Suffix suffix; index != NO_SYMBOL; index = suffix.rest) {
        memcpy(&suffix, symbol_table_name(suffixes, index).bytes, sizeof suffix);
        transcript.words = reserve(transcript.words, &capacity, transcript.count + 1, sizeof(Symbol));
        transcript.words[transcript.count++] = suffix.first_word;
    }
    return transcript;
}

/* A* search from the end, with the forward scores as an exact heuristic.  Each pair of a frame and a suffix
 * is expanded once, so a sequence is listed once however many segmentations it has. */
size_t lattice_list_sequences(const Lattice *lattice, size_t frame_count, size_t max_count,
                              Transcript *sequences)
{
    double *forward = compute_best_scores(lattice, frame_count, false);
    size_t *first_arc = allocate(frame_count + 2, sizeof *first_arc), count = 0;
    for (size_t frame = 0, arc = 0; frame <= frame_count + 1; first_arc[frame++] = arc)
        while (arc < lattice->count && lattice->arcs[arc].end < frame)
            arc++;
    SymbolTable *const suffixes = symbol_table_new(), *const expanded = symbol_table_new();
    PriorityQueue queue = {};
    push_entry(&queue, (QueueEntry){.state = {(uint32_t)frame_count, NO_SYMBOL}});
    while (queue.count && count < max_count) {
        const QueueEntry entry = pop_entry(&queue);
        const size_t expanded_count = symbol_table_count(expanded), frame = entry.state.frame;
        if ((size_t)symbol_table_add(expanded, OBJECT_KEY(entry.state)) < expanded_count)
            continue;
        if (!frame)
            sequences[count++] = expand_suffix(suffixes, entry.state.suffix);
        for (const LatticeArc *arc = lattice->arcs + first_arc[frame];
             arc < lattice->arcs + first_arc[frame + 1]; arc++) {
            const Suffix longer = {arc->word, entry.state.suffix};
            const double score = entry.score + arc->score;
            if (forward[arc->start] > -INFINITY)
                push_entry(&queue,
                           (QueueEntry){{arc->start, arc->word == NO_SYMBOL
                                                         ? longer.rest
                                                         : symbol_table_add(suffixes, OBJECT_KEY(longer))},
                                        score,
                                        score + forward[arc->start]});
        }
    }
    symbol_table_free(suffixes);
    symbol_table_free(expanded);
    free(queue.items);
    free(first_arc);
    free(forward);
    return count;
}
