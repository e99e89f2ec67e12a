/* Copies the rows of the forward driver's trellises to a spill buffer, and indexes the arcs by target. */
#include "infer/forward_lattice.h"

#include "base/thread_pool.h"

enum { BLOCK_BYTES = 1 << 18 };

static size_t get_row_bytes(const ForwardLattice *lattice)
{
    return (lattice->model->states + 1) * sizeof(double);
}

static double round_log(double probability)
{
    return log(probability) + LOG_GRID - LOG_GRID;
}

/* Without transitions, the scores include the mixture weights, and every state shares the end state's slots.
 */
static void index_slots(ForwardLattice *lattice)
{
    const Model *const model = lattice->model;
    const Arcs *const arcs = &model->arcs;
    const size_t states = model->states;
    SlotRange *const incoming = lattice->incoming = allocate(states + 1, sizeof *incoming);
    lattice->slot_count = arcs->count + states;
    lattice->sources = allocate(lattice->slot_count, sizeof *lattice->sources);
    lattice->arcs = allocate(arcs->count, sizeof *lattice->arcs);
    lattice->slot_logs = allocate(lattice->slot_count, sizeof *lattice->slot_logs);
    for (size_t arc = 0; arc < arcs->count; arc++)
        incoming[arcs->to[arc] + 1].first++;
    for (size_t state = 0; state < states; state++)
        incoming[state + 1].first += incoming[state].first;
    incoming[states].count = states;
    for (State state = 0; state < states; state++) {
        lattice->sources[arcs->count + state] = state;
        lattice->slot_logs[arcs->count + state] = model->stop ? round_log(model->stop[state]) : 0;
        if (!model_has_transitions(model)) {
            incoming[state] = incoming[states];
            continue;
        }
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++) {
            const size_t slot = incoming[arcs->to[arc]].first + incoming[arcs->to[arc]].count++;
            lattice->sources[slot] = state;
            lattice->arcs[slot] = arc;
            lattice->slot_logs[slot] = round_log(arcs->probability[arc]);
        }
    }
}

ForwardLattice *forward_lattice_new(const Model *model, const RowStore *store, Semiring semiring)
{
    ForwardLattice *const lattice = allocate(1, sizeof *lattice);
    lattice->model = model;
    lattice->driver = forward_driver_new(model, store, semiring, TAKE_EVERY_ROW);
    lattice->budget.available_bytes = (int64_t)(memory_get_limit() / 4);
    lattice->scores = spill_new(&lattice->budget);
    index_slots(lattice);
    return lattice;
}

void forward_lattice_free(ForwardLattice *lattice)
{
    forward_driver_free(&lattice->driver);
    spill_free(lattice->scores);
    free(lattice->incoming);
    free(lattice->sources);
    free(lattice->arcs);
    free(lattice->slot_logs);
    free(lattice);
}

static void start_batch(void *context, size_t batch, size_t worker)
{
    const ForwardDriver *const driver = &((ForwardLattice *)context)->driver;
    forward_driver_start(driver, batch, &driver->trellises[worker]);
}

static void copy_row(const Trellis *trellis, size_t row, double *scores)
{
    const TransitionGraph *const graph = trellis->compiled->graph;
    scores[graph->state_count] = trellis->buffers.offsets[row];
    if (graph->semiring == MAX_PRODUCT) {
        memcpy(scores, trellis_get_emitted(trellis, row), graph->state_count * sizeof *scores);
        return;
    }
    trellis->compiled->kernels->compute_logs(graph, trellis_get_predicted(trellis, row),
                                             trellis->scratch_row);
    memcpy(scores, trellis->scratch_row, graph->state_count * sizeof *scores);
    trellis->compiled->kernels->compute_logs(graph, trellis_get_emitted(trellis, row), trellis->scratch_row);
    for (size_t state = 0; state < graph->state_count; state++)
        scores[state] += trellis->scratch_row[state];
}

static void store_batch(void *context, size_t, size_t worker)
{
    ForwardLattice *const lattice = context;
    Trellis *const trellis = &lattice->driver.trellises[worker];
    FOR_EACH_SEGMENT (segment, trellis) {
        forward_driver_join(&lattice->driver, trellis, segment);
        double *const scores =
            segment->count ? spill_extend(lattice->scores, segment->count * get_row_bytes(lattice)) : nullptr;
        for (size_t i = 0; i < segment->count; i++)
            copy_row(trellis, segment->trellis_row + i, scores + i * (lattice->model->states + 1));
    }
}

void forward_lattice_advance(ForwardLattice *lattice)
{
    batch_plan_advance(&lattice->driver.plan, lattice->driver.store);
    pool_run(lattice->driver.plan.count, start_batch, store_batch, lattice);
}

void forward_lattice_release(ForwardLattice *lattice, uint64_t end)
{
    spill_release(lattice->scores, end * get_row_bytes(lattice));
}

void lattice_cursor_free(LatticeCursor *cursor)
{
    free(cursor->block_storage.bytes);
    free(cursor->slot_storage.bytes);
    store_scratch_free(&cursor->fetched);
    step_buffer_free(&cursor->step);
}

void lattice_cursor_seek(LatticeCursor *cursor, uint64_t first, uint64_t end, uint64_t row)
{
    const ForwardLattice *const lattice = cursor->lattice;
    const size_t row_bytes = get_row_bytes(lattice);
    if (row + 1 == end || row < cursor->block_start) {
        const size_t count = (size_t)MIN(row + 1 - first, BLOCK_BYTES / row_bytes + 1);
        cursor->block_start = row + 1 - count;
        cursor->block = spill_view(lattice->scores, cursor->block_start * row_bytes, count * row_bytes,
                                   &cursor->block_storage);
        cursor->slot_scores = scratch_reserve(&cursor->slot_storage, lattice->slot_count, sizeof(double));
    }
    const Model *const model = lattice->model;

    cursor->step_probabilities =
        transitions_vary_by_row(model) && row + 1 < end
            ? transitions_get_step(model, store_rows(lattice->driver.store, row, 2, &cursor->fetched), 1,
                                   &cursor->step)
            : nullptr;
    cursor->row = row;
    cursor->scores = cursor->block + (row - cursor->block_start) * (lattice->model->states + 1);
}

double *lattice_cursor_score_slots(LatticeCursor *cursor, State next)
{
    const ForwardLattice *const lattice = cursor->lattice;
    const SlotRange slots = lattice->incoming[next];
    for (size_t slot = slots.first; slot < slots.first + slots.count; slot++)
        cursor->slot_scores[slot] =
            cursor->scores[lattice->sources[slot]] +
            (cursor->step_probabilities ? round_log(cursor->step_probabilities[lattice->arcs[slot]])
                                        : lattice->slot_logs[slot]);
    return cursor->slot_scores + slots.first;
}

uint64_t lattice_find_impossible_row(const ForwardLattice *lattice, uint64_t first, uint64_t end)
{
    Scratch scratch = {};
    uint64_t row = first;
    for (bool is_reached = true; is_reached && row + 1 < end; row += is_reached) {
        const double *const scores =
            spill_view(lattice->scores, row * get_row_bytes(lattice), get_row_bytes(lattice), &scratch);
        is_reached = false;
        for (size_t state = 0; state < lattice->model->states; state++)
            is_reached |= scores[state] > -INFINITY;
    }
    free(scratch.bytes);
    return row;
}
