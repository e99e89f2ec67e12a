/* A byte queue that may exceed memory.  Bytes are appended at the end, read or overwritten anywhere, and
 * released from the front.  Offsets count from the first byte ever appended.  Bytes that exceed the budget
 * go to an unlinked file in $TMPDIR. */
#ifndef BASE_SPILL_BUFFER_H
#define BASE_SPILL_BUFFER_H

#include "base/memory.h"

#include <stdint.h>

typedef struct SpillBuffer SpillBuffer;

/* The bytes of memory that buffers may still allocate.  Several buffers may share a budget. */
typedef struct {
    int64_t available_bytes;
} MemoryBudget;

SpillBuffer *spill_new(MemoryBudget *budget);
void spill_free(SpillBuffer *buffer);
uint64_t spill_end(const SpillBuffer *buffer);

/* Appends `size` bytes, not zeroed, and returns them.  They stay in memory until the next extension. */
void *spill_extend(SpillBuffer *buffer, size_t size);
void spill_append_zeros(SpillBuffer *buffer, uint64_t size);
void spill_release(SpillBuffer *buffer, uint64_t before);

/* The bytes in place or, if they spilled, in `scratch`, with STRING_PADDING readable bytes after them.
 * Threads may concurrently view, and overwrite disjoint ranges. */
const void *spill_view(const SpillBuffer *buffer, uint64_t offset, size_t size, Scratch *scratch);
void spill_read(const SpillBuffer *buffer, uint64_t offset, size_t size, void *to);
uint64_t spill_read_word(const SpillBuffer *buffer, uint64_t offset);
void spill_overwrite(SpillBuffer *buffer, uint64_t offset, size_t size, const void *from);

#endif
