/* The backpointers of the rows whose states Viterbi has not yet decided, and the path of the decided rows.
 * Both spill to disk when they grow. */
#ifndef INFER_TRACEBACK_BUFFER_H
#define INFER_TRACEBACK_BUFFER_H

#include "base/spill_buffer.h"
#include "model/transitions.h"

static constexpr State NO_STATE = UINT32_MAX;

typedef struct {
    const Model *model;
    const RowStore *store;
    size_t backpointer_size; /* 1, 2 or 4 bytes */
    uint64_t decided, end; /* rows before `decided` are in `path`; the rest, up to `end`, have backpointers */
    MemoryBudget budget;
    SpillBuffer *path, *backpointers;
    uint64_t base_row, base_offset; /* a row, and the offset of its backpointers */
    /* The backpointers that are in memory. */
    const unsigned char *window;
    uint64_t window_first, window_end;
    Scratch window_storage;
    /* For each surviving state at row `origins_row`, its ancestor at the first undecided row. */
    State *origins;
    uint64_t origins_row;
    /* For a fixed lag: the best path back from row `ring_row`, as a ring buffer. */
    State *ring;
    uint64_t ring_row;
    State forced_state; /* of the last decided row if the lag forced it, else NO_STATE */
    StepBuffer step;
    StoreScratch fetched;
} TracebackBuffer;

TracebackBuffer *traceback_new(const Model *model, const RowStore *store);
void traceback_free(TracebackBuffer *buffer);

/* Adds rows whose states are known.  No earlier row may be undecided. */
void traceback_add_path(TracebackBuffer *buffer, const State *path, size_t count);
/* Adds undecided rows with backpointers[count][states].  Those that no surviving path uses may be any state.
 */
void traceback_add_backpointers(TracebackBuffer *buffer, const State *backpointers, size_t count);

/* The rest decide rows.  If the model cannot step from `forced_state` to the first of those rows, they
 * instead discard all the undecided rows and return false. */

/* Decides the rows up to `row`, given its state. */
bool traceback_resolve(TracebackBuffer *buffer, uint64_t row, State state);
/* Decides the rows on which the paths to `survivors`, the possible states of the last row, all agree. */
bool traceback_resolve_merged(TracebackBuffer *buffer, const State *survivors, size_t count);
/* Decides row `row - lag`, unless it is already decided, by the path to `state` at `row`. */
bool traceback_force(TracebackBuffer *buffer, uint64_t row, State state, uint64_t lag);

#endif
