/* Stores backpointers compactly, and traces paths back through them. */
#include "infer/traceback_buffer.h"

#include "infer/trellis.h"

enum { WINDOW_BYTES = 1 << 16, PATH_BLOCK = 4096, MAX_MEMORY = 8 << 20 };

TracebackBuffer *traceback_new(const Model *model, const RowStore *store)
{
    const size_t states = model->states;
    TracebackBuffer *const buffer = allocate(1, sizeof *buffer);
    *buffer = (TracebackBuffer){.model = model,
                                .store = store,
                                .backpointer_size = states <= 1 << 8    ? 1
                                                    : states <= 1 << 16 ? 2
                                                                        : sizeof(State),
                                .origins = allocate(3 * states, sizeof(State)),
                                .budget = {(int64_t)MIN(memory_get_limit() / 4, MAX_MEMORY)},
                                .origins_row = NO_ROW,
                                .ring_row = NO_ROW,
                                .forced_state = NO_STATE};
    buffer->path = spill_new(&buffer->budget);
    buffer->backpointers = spill_new(&buffer->budget);
    return buffer;
}

void traceback_free(TracebackBuffer *buffer)
{
    spill_free(buffer->path);
    spill_free(buffer->backpointers);
    free(buffer->window_storage.bytes);
    free(buffer->origins);
    free(buffer->ring);
    step_buffer_free(&buffer->step);
    store_scratch_free(&buffer->fetched);
    free(buffer);
}

static uint64_t get_offset(const TracebackBuffer *buffer, uint64_t row)
{
    return buffer->base_offset + (row - buffer->base_row) * buffer->model->states * buffer->backpointer_size;
}

static void move_window(TracebackBuffer *buffer, uint64_t row)
{
    const size_t size = buffer->model->states * buffer->backpointer_size, radius = WINDOW_BYTES / size / 2;
    buffer->window_first = row - MIN(row - buffer->decided, radius);
    buffer->window_end = MIN(row + radius + 1, buffer->end);
    buffer->window =
        spill_view(buffer->backpointers, get_offset(buffer, buffer->window_first),
                   (size_t)(buffer->window_end - buffer->window_first) * size, &buffer->window_storage);
}

static inline const void *get_backpointers(TracebackBuffer *buffer, uint64_t row)
{
    if (row < buffer->window_first || row >= buffer->window_end)
        move_window(buffer, row);
    return buffer->window +
           (size_t)(row - buffer->window_first) * buffer->model->states * buffer->backpointer_size;
}

static inline State read_backpointer(const void *backpointers, size_t size, State state)
{
    return size == 1   ? ((const uint8_t *)backpointers)[state]
           : size == 2 ? ((const uint16_t *)backpointers)[state]
                       : ((const State *)backpointers)[state];
}

static inline State get_predecessor(TracebackBuffer *buffer, uint64_t row, State state)
{
    return read_backpointer(get_backpointers(buffer, row), buffer->backpointer_size, state);
}

void traceback_add_path(TracebackBuffer *buffer, const State *path, size_t count)
{
    if (count == 0)
        return;
    memcpy(spill_extend(buffer->path, count * sizeof *path), path, count * sizeof *path);
    buffer->decided = buffer->end += count;
}

void traceback_add_backpointers(TracebackBuffer *buffer, const State *backpointers, size_t count)
{
    if (count == 0)
        return;
    if (buffer->decided == buffer->end) {
        buffer->base_row = buffer->end;
        buffer->base_offset = spill_end(buffer->backpointers);
    }
    spill_release(buffer->backpointers, get_offset(buffer, buffer->decided));
    const size_t cells = count * buffer->model->states;
    void *const to = spill_extend(buffer->backpointers, cells * buffer->backpointer_size);
    if (buffer->backpointer_size == 1)
        for (size_t i = 0; i < cells; i++)
            ((uint8_t *)to)[i] = (uint8_t)backpointers[i];
    else if (buffer->backpointer_size == 2)
        for (size_t i = 0; i < cells; i++)
            ((uint16_t *)to)[i] = (uint16_t)backpointers[i];
    else
        memcpy(to, backpointers, cells * sizeof *backpointers);
    buffer->end += count;
    buffer->window_end = 0;
}

/* Whether `state` at the first undecided row can follow the forced state.  If not, discards the undecided
 * rows. */
static bool check_continuation(TracebackBuffer *buffer, State state)
{
    if (buffer->forced_state == NO_STATE)
        return true;
    const Model *const model = buffer->model;
    const size_t arc = arcs_find(&model->arcs, buffer->forced_state, state);
    if (arc < model->arcs.count &&
        (state == buffer->forced_state || !transitions_vary_by_row(model) ||
         transitions_get_step(model, store_rows(buffer->store, buffer->decided - 1, 2, &buffer->fetched), 1,
                              &buffer->step)[arc] > 0))
        return true;
    buffer->end = buffer->decided;
    buffer->origins_row = buffer->ring_row = NO_ROW;
    return false;
}

bool traceback_resolve(TracebackBuffer *buffer, uint64_t row, State state)
{
    if (row < buffer->decided)
        return true;
    State first_state = state;
    for (uint64_t earlier_row = row; buffer->forced_state != NO_STATE && earlier_row > buffer->decided;
         earlier_row--)
        first_state = get_predecessor(buffer, earlier_row, first_state);
    if (!check_continuation(buffer, first_state))
        return false;
    for (uint64_t first = buffer->decided; first <= row; first += PATH_BLOCK) {
        const size_t size = (size_t)MIN(row + 1 - first, PATH_BLOCK) * sizeof state;
        memset(spill_extend(buffer->path, size), 0, size);
    }
    State block[PATH_BLOCK];
    for (uint64_t end = row + 1; end > buffer->decided;) {
        const size_t count = (size_t)MIN(end - buffer->decided, PATH_BLOCK);
        end -= count;
        for (size_t i = count; i-- > 0;) {
            block[i] = state;
            state = get_predecessor(buffer, end + i, state);
        }
        spill_overwrite(buffer->path, end * sizeof state, count * sizeof state, block);
    }
    buffer->decided = row + 1;
    buffer->origins_row = NO_ROW;
    buffer->forced_state = NO_STATE;
    return true;
}

static bool are_all_equal(const State *states, size_t count)
{
    size_t i = 1;
    while (i < count && states[i] == states[0])
        i++;
    return i == count;
}

/* Traces `ancestors` back from `row` until they are equal or reach `limit`, and returns the row reached. */
static uint64_t trace_until_merged(TracebackBuffer *buffer, State *ancestors, size_t count, uint64_t row,
                                   uint64_t limit)
{
    for (; row > limit && !are_all_equal(ancestors, count); row--) {
        const void *const backpointers = get_backpointers(buffer, row);
        const size_t size = buffer->backpointer_size;
        for (size_t i = 0; i < count; i++)
            ancestors[i] = read_backpointer(backpointers, size, ancestors[i]);
    }
    return row;
}

/* With the origins, paths that do not merge cost only their new rows at each call. */
bool traceback_resolve_merged(TracebackBuffer *buffer, const State *survivors, size_t count)
{
    State *const ancestors = buffer->origins + buffer->model->states, *const origins =
                                                                          ancestors + buffer->model->states;
    while (buffer->decided < buffer->end) {
        memcpy(ancestors, survivors, count * sizeof *survivors);
        const bool has_origins = buffer->origins_row != NO_ROW;
        uint64_t row = trace_until_merged(buffer, ancestors, count, buffer->end - 1,
                                          has_origins ? buffer->origins_row : buffer->decided);
        for (size_t i = 0; i < count; i++)
            origins[i] = has_origins ? buffer->origins[ancestors[i]] : ancestors[i];
        if (!are_all_equal(origins, count)) {
            for (size_t i = 0; i < count; i++)
                buffer->origins[survivors[i]] = origins[i];
            buffer->origins_row = buffer->end - 1;
            return true;
        }
        row = trace_until_merged(buffer, ancestors, count, row, buffer->decided);
        if (!traceback_resolve(buffer, row, ancestors[0]))
            return false;
    }
    return true;
}

bool traceback_force(TracebackBuffer *buffer, uint64_t row, State state, uint64_t lag)
{
    if (row < buffer->decided + lag)
        return true;
    if (!buffer->ring)
        buffer->ring = allocate((size_t)lag + 1, sizeof *buffer->ring);
    /* Once the path meets the path that was traced from the previous row, the rest of the ring is valid. */
    const bool follows_ring = buffer->ring_row != NO_ROW && buffer->ring_row + 1 == row;
    size_t index = (size_t)(row % (lag + 1));
    const size_t oldest = index == lag ? 0 : index + 1;
    buffer->ring[index] = state;
    for (uint64_t earlier_row = row; index != oldest; earlier_row--) {
        state = get_predecessor(buffer, earlier_row, state);
        index = index == 0 ? (size_t)lag : index - 1;
        if (follows_ring && buffer->ring[index] == state)
            break;
        buffer->ring[index] = state;
    }
    buffer->ring_row = row;
    if (!check_continuation(buffer, buffer->ring[oldest]))
        return false;
    buffer->forced_state = buffer->ring[oldest];
    memcpy(spill_extend(buffer->path, sizeof state), &buffer->forced_state, sizeof state);
    buffer->decided++;
    buffer->origins_row = NO_ROW;
    return true;
}
