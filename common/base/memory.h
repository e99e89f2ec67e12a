/* Allocation that exits with a message on failure or overflow.  Release with free(). */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { UNSET = -1 }; /* an integer setting that was not given */

static inline size_t divide_up(size_t count, size_t divisor)
{
    return (count + divisor - 1) / divisor;
}

static inline size_t round_up(size_t count, size_t multiple)
{
    return divide_up(count, multiple) * multiple;
}

/* Zeroed and aligned to a cache line; never null, even for a count of 0. */
[[nodiscard, gnu::returns_nonnull]] void *allocate(size_t count, size_t size);
[[nodiscard, gnu::returns_nonnull]] void *duplicate(const void *items, size_t count, size_t size);

/* As realloc(). */
[[nodiscard, gnu::returns_nonnull]] void *resize(void *items, size_t count, size_t size);

/* Grows an array geometrically to hold `count` items.  New items are neither zeroed nor aligned. */
[[nodiscard, gnu::returns_nonnull]] void *reserve(void *items, size_t *capacity, size_t count, size_t size);

/* Keeps a block reachable until exit, so that leak checkers do not report it.  Returns the block. */
void *keep_until_exit(void *block);

/* A workspace that is reused across calls.  Zero-initialise it, and free() its bytes. */
typedef struct {
    void *bytes;
    size_t size;
} Scratch;

/* Reserves `count` items, aligned to a cache line.  Growth discards the contents. */
[[nodiscard, gnu::returns_nonnull]] void *scratch_reserve(Scratch *scratch, size_t count, size_t size);

/* The memory budget in bytes: --memory, else from cgroup, rlimits and physical memory. */
size_t memory_get_limit(void);
void memory_set_limit(size_t bytes);

/* The rlimit on mapped bytes, whether resident or not; infinite if there is none. */
double memory_get_mapping_limit(void);

#endif
