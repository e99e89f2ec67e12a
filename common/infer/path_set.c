/* Walks backwards through each sequence's lattice with all paths at once.  Sampled paths come from forward
 * filtering and backward sampling (Chib 1996), with one random stream for each sequence. */
#include "infer/path_set.h"

#include "base/thread_pool.h"
#include "infer/nbest.h"

enum { ROWS_PER_TASK = 4096, BLOCK_STATES = 1 << 16, EXTENSION_BYTES = 1 << 20 };

typedef struct {
    alignas(CACHE_LINE) LatticeCursor cursor;
    NBestSearch *search;
    uint64_t *cdf_rows; /* for each state, 1 + the row at which its slot scores were made cumulative */
    State *states;      /* a block of rows, and then the row after the block */
    double *scores;
    uint64_t failed_row;
} PathWorker;

struct PathSet {
    PathSetOptions options;
    ForwardLattice *lattice;
    PathBatch batch;
    size_t block_rows;
    SpillBuffer *states, *scores;
    PathWorker *workers;
};

PathSet *path_set_new(const Model *model, const RowStore *store, PathSetOptions options)
{
    ForwardLattice *const lattice = forward_lattice_new(model, store, options.semiring);
    const PathSet set = {options,
                         lattice,
                         {},
                         BLOCK_STATES / options.path_count + 1,
                         spill_new(&lattice->budget),
                         spill_new(&lattice->budget),
                         allocate(pool_worker_count(), sizeof(PathWorker))};
    for (size_t i = 0; i < pool_worker_count(); i++)
        set.workers[i] = (PathWorker){{.lattice = lattice},
                                      nbest_new(lattice, options.path_count),
                                      allocate(model->states + 1, sizeof(uint64_t)),
                                      allocate(set.block_rows + 1, options.path_count * sizeof(State)),
                                      allocate(options.path_count, sizeof(double)),
                                      NO_ROW};
    return duplicate(&set, 1, sizeof set);
}

void path_set_free(PathSet *set)
{
    if (!set)
        return;
    for (PathWorker *worker = set->workers; worker < set->workers + pool_worker_count(); worker++) {
        lattice_cursor_free(&worker->cursor);
        nbest_free(worker->search);
        free(worker->cdf_rows);
        free(worker->states);
        free(worker->scores);
    }
    free(set->workers);
    spill_free(set->states);
    spill_free(set->scores);
    forward_lattice_free(set->lattice);
    free(set);
}

/* Replaces each of the states by a draw of its predecessor.  Returns false if a state has no predecessor. */
static bool sample_predecessors(PathWorker *worker, Random *random, State *states, size_t count)
{
    LatticeCursor *const cursor = &worker->cursor;
    const ForwardLattice *const lattice = cursor->lattice;
    for (size_t i = 0; i < count; i++) {
        const State next = model_has_transitions(lattice->model) ? states[i] : (State)lattice->model->states;
        const SlotRange slots = lattice->incoming[next];
        if (worker->cdf_rows[next] != cursor->row + 1) {
            double *const weights = lattice_cursor_score_slots(cursor, next), maximum = -INFINITY, total = 0;
            for (size_t j = 0; j < slots.count; j++)
                maximum = weights[j] > maximum ? weights[j] : maximum;
            if (maximum == -INFINITY)
                return false;
            for (size_t j = 0; j < slots.count; j++)
                weights[j] = total += weights[j] == maximum ? 1 : exp(weights[j] - maximum);
            worker->cdf_rows[next] = cursor->row + 1;
        }
        states[i] =
            lattice
                ->sources[slots.first + random_pick(random, cursor->slot_scores + slots.first, slots.count)];
    }
    return true;
}

/* The paths begin at the first scored row, and the rows before it repeat its states. */
static uint64_t get_first_scored_row(const PathSet *set, uint64_t first, uint64_t end)
{
    return MIN(first + set->lattice->model->design->order, end - 1);
}

/* Stores the states of the sequence [first, end).  Returns false if sampling finds it to be impossible. */
static bool trace_paths(const PathSet *set, PathWorker *worker, Random random, uint64_t first, uint64_t end)
{
    const size_t width = set->options.path_count, row_bytes = width * sizeof(State);
    State *const following = worker->states + set->block_rows * width;
    for (size_t i = 0; i < width; i++)
        following[i] = (State)set->lattice->model->states;
    for (uint64_t block_end = end, row = end; row > first; block_end = row) {
        State *states = following;
        for (; row > first && states > worker->states; row--) {
            states = memcpy(states - width, states, row_bytes);
            if (row <= get_first_scored_row(set, first, end))
                continue;
            lattice_cursor_seek(&worker->cursor, first, end, row - 1);
            if (set->options.semiring == MAX_PRODUCT)
                nbest_step_back(worker->search, &worker->cursor, states);
            else if (!sample_predecessors(worker, &random, states, width))
                return false;
        }
        spill_overwrite(set->states, row * row_bytes, (size_t)(block_end - row) * row_bytes, states);
        memcpy(following, states, row_bytes);
    }
    return true;
}

/* A task takes the sequences that start in its range of rows. */
static void find_paths(void *context, size_t task, size_t worker_index)
{
    const PathSet *const set = context;
    const RowStore *const store = set->lattice->driver.store;
    PathWorker *const worker = &set->workers[worker_index];
    const uint64_t task_start = set->batch.first_row + task * ROWS_PER_TASK,
                   seed = random_derive_seed(set->options.seed, RANDOM_POSTERIOR_PATHS);
    const size_t score_bytes = set->options.path_count * sizeof(double);
    uint64_t sequence = store_find_sequence(store, task_start);
    sequence += store_sequence_start(store, sequence) < task_start;
    for (; sequence < set->batch.end_sequence; sequence++) {
        const uint64_t first = store_sequence_start(store, sequence),
                       end = store_sequence_start(store, sequence + 1);
        if (first >= task_start + ROWS_PER_TASK)
            break;
        bool is_possible = true;
        if (set->options.semiring == MAX_PRODUCT) {
            nbest_search(worker->search, &worker->cursor, get_first_scored_row(set, first, end), end,
                         worker->scores);
            spill_overwrite(set->scores, sequence * score_bytes, score_bytes, worker->scores);
            is_possible = worker->scores[0] > -INFINITY;
        }
        if (is_possible && !set->options.skips_states)
            is_possible = trace_paths(set, worker, random_new(seed, sequence), first, end);
        if (!is_possible && worker->failed_row == NO_ROW)
            worker->failed_row = lattice_find_impossible_row(set->lattice, first, end);
    }
}

static void collect_failure(void *context, size_t, size_t worker)
{
    PathSet *const set = context;
    set->batch.failed_row = MIN(set->batch.failed_row, set->workers[worker].failed_row);
    set->workers[worker].failed_row = NO_ROW;
}

/* Releases the buffer's content, and extends the buffer to `end` in blocks that can spill. */
static void renew_buffer(SpillBuffer *buffer, uint64_t end)
{
    spill_release(buffer, spill_end(buffer));
    while (spill_end(buffer) < end) {
        const size_t size = (size_t)MIN(end - spill_end(buffer), EXTENSION_BYTES);
        memset(spill_extend(buffer, size), 0, size);
    }
}

PathBatch path_set_advance(PathSet *set)
{
    const RowStore *const store = set->lattice->driver.store;
    const uint64_t end_sequence = store_sequence_count(store) - store_is_open(store);
    forward_lattice_advance(set->lattice);
    set->batch = (PathBatch){set->batch.end_sequence, end_sequence, set->batch.end_row,
                             store_sequence_start(store, end_sequence), NO_ROW};
    if (!set->options.skips_states)
        renew_buffer(set->states, set->batch.end_row * set->options.path_count * sizeof(State));
    if (set->options.semiring == MAX_PRODUCT)
        renew_buffer(set->scores, end_sequence * set->options.path_count * sizeof(double));
    pool_run(divide_up((size_t)(set->batch.end_row - set->batch.first_row), ROWS_PER_TASK), find_paths,
             collect_failure, set);
    forward_lattice_release(set->lattice, set->batch.end_row);
    return set->batch;
}

const State *path_set_get_states(const PathSet *set, uint64_t first, size_t count, Scratch *scratch)
{
    const size_t row_bytes = set->options.path_count * sizeof(State);
    return spill_view(set->states, first * row_bytes, count * row_bytes, scratch);
}

const double *path_set_get_scores(const PathSet *set, uint64_t sequence, Scratch *scratch)
{
    const size_t bytes = set->options.path_count * sizeof(double);
    return spill_view(set->scores, sequence * bytes, bytes, scratch);
}
