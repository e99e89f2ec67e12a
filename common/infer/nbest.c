/* A path is described by its deviations from the Viterbi backpointers, and each deviation has a known cost in
 * log probability (Eppstein 1998; Soong and Huang 1991).  One backward pass keeps the N cheapest paths found
 * so far.  A path is never cheaper than its parent, which lacks its earliest deviation, so evicting the most
 * costly path loses nothing and leaves no orphan.  The time is O(N) per row beyond the Viterbi pass. */
#include "infer/nbest.h"

typedef struct Path Path;

struct Path {
    const Path *parent;           /* null for the Viterbi path */
    uint64_t row;                 /* of the deviation; NO_ROW for the Viterbi path */
    State deviation, backpointer; /* the state at `row`, and the parent's state there */
    State state;                  /* during the search, the state at the row after the cursor */
    double cost;
    size_t rank;
};

/* The best predecessor of a state, cached for one position of the cursor. */
typedef struct {
    const double *slot_scores;
    uint64_t stamp;
    State source;
    double score, gap; /* `gap` is the cost of the cheapest deviation */
} Backpointer;

struct NBestSearch {
    size_t capacity, count;
    Path *paths;
    Path **heap; /* the most costly path is first; after the search, in ascending order of cost */
    Backpointer *backpointers;
    uint64_t stamp;
};

NBestSearch *nbest_new(const ForwardLattice *lattice, size_t path_count)
{
    const NBestSearch search = {.capacity = path_count,
                                .paths = allocate(path_count, sizeof(Path)),
                                .heap = allocate(path_count, sizeof(Path *)),
                                .backpointers = allocate(lattice->model->states + 1, sizeof(Backpointer))};
    return duplicate(&search, 1, sizeof search);
}

void nbest_free(NBestSearch *search)
{
    free(search->paths);
    free(search->heap);
    free(search->backpointers);
    free(search);
}

static inline const Backpointer *get_backpointer(NBestSearch *search, LatticeCursor *cursor, State next)
{
    Backpointer *const entry = &search->backpointers[next];
    if (entry->stamp == search->stamp)
        return entry;
    const SlotRange slots = cursor->lattice->incoming[next];
    const double *const scores = lattice_cursor_score_slots(cursor, next);
    double best = -INFINITY, second = -INFINITY;
    size_t best_slot = 0;
    for (size_t i = 0; i < slots.count; i++) {
        second = MAX(second, MIN(scores[i], best));
        best_slot = scores[i] > best ? i : best_slot;
        best = scores[i] > best ? scores[i] : best;
    }
    *entry = (Backpointer){scores, search->stamp, cursor->lattice->sources[slots.first + best_slot], best,
                           best - second};
    return entry;
}

/* Whether `a` ranks before `b`.  The walk to the common ancestor meets the latest difference last. */
static bool ranks_before(const Path *a, const Path *b)
{
    if (a->cost != b->cost)
        return a->cost < b->cost;
    bool is_before = false;
    while (a != b) {
        const uint64_t row = MIN(a->row, b->row);
        const State a_state = a->row == row ? a->deviation : b->backpointer;
        const State b_state = b->row == row ? b->deviation : a->backpointer;
        is_before = a_state == b_state ? is_before : a_state < b_state;
        a = a->row == row ? a->parent : a;
        b = b->row == row ? b->parent : b;
    }
    return is_before;
}

static void sift_down(Path **heap, size_t count)
{
    Path *const path = heap[0];
    size_t index = 0;
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && ranks_before(heap[child], heap[child + 1]);
        if (!ranks_before(path, heap[child]))
            break;
        heap[index] = heap[child];
    }
    heap[index] = path;
}

static void offer_path(NBestSearch *search, const Path *candidate)
{
    if (search->count < search->capacity) {
        Path *const path = &search->paths[search->count];
        *path = *candidate;
        size_t index = search->count++;
        for (; index > 0 && ranks_before(search->heap[(index - 1) / 2], path); index = (index - 1) / 2)
            search->heap[index] = search->heap[(index - 1) / 2];
        search->heap[index] = path;
    } else if (ranks_before(candidate, search->heap[0])) {
        *search->heap[0] = *candidate;
        sift_down(search->heap, search->count);
    }
}

/* Moves a path to the cursor's row, and offers its deviations at that row. */
static void extend_path(NBestSearch *search, LatticeCursor *cursor, Path *path)
{
    const Backpointer *const best = get_backpointer(search, cursor, path->state);
    const SlotRange slots = cursor->lattice->incoming[path->state];
    path->state = best->source;
    if (search->count == search->capacity && !(path->cost + best->gap <= search->heap[0]->cost))
        return;
    for (size_t i = 0; i < slots.count; i++) {
        const State source = cursor->lattice->sources[slots.first + i];
        const double gap = best->score - best->slot_scores[i], cost = path->cost + gap;
        if (source == best->source || !(gap < INFINITY))
            continue;
        /* Rounding must not turn a worse path into a tie, which could rank it before its parent. */
        offer_path(search, &(Path){path, cursor->row, source, best->source, source,
                                   .cost = gap > 0 && cost == path->cost ? nextafter(cost, INFINITY) : cost});
    }
}

void nbest_search(NBestSearch *search, LatticeCursor *cursor, uint64_t first, uint64_t end,
                  double *log_probabilities)
{
    const size_t states = cursor->lattice->model->states;
    search->count = 0;
    offer_path(search, &(Path){.row = NO_ROW, .state = (State)states});
    CompensatedSum best_score = {};
    for (uint64_t row = end; row-- > first;) {
        lattice_cursor_seek(cursor, first, end, row);
        search->stamp++;
        const double score = get_backpointer(search, cursor, search->paths->state)->score;
        if (!(score > -INFINITY)) {
            search->count = 0;
            break;
        }
        sum_add(&best_score, cursor->scores[states] + (row + 1 == end ? score : 0));
        for (Path *path = search->paths; path < search->paths + search->count; path++)
            if (path->row != row)
                extend_path(search, cursor, path);
    }
    for (size_t rank = search->capacity; rank-- > 0;) {
        log_probabilities[rank] = -INFINITY;
        if (rank >= search->count)
            continue;
        Path *const last = search->heap[0];
        search->heap[0] = search->heap[rank];
        sift_down(search->heap, rank);
        search->heap[rank] = last;
        last->rank = rank;
        log_probabilities[rank] = sum_get_value(best_score) - last->cost;
    }
}

void nbest_step_back(NBestSearch *search, LatticeCursor *cursor, State *states)
{
    search->stamp++;
    for (size_t rank = 0; rank < search->count; rank++) {
        const Path *const path = search->heap[rank];
        states[rank] = cursor->row < path->row    ? get_backpointer(search, cursor, states[rank])->source
                       : cursor->row == path->row ? path->deviation
                                                  : states[path->parent->rank];
    }
}
