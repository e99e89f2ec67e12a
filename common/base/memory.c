/* Checked allocation and the memory budget. */
#include "base/memory.h"

#include "base/cpu.h"
#include "base/diagnostic.h"
#include "base/platform.h"

#include <math.h>
#include <stdatomic.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/resource.h>

enum { MIN_LAZY_BYTES = 1 << 20 };

static atomic_size_t limit;

[[noreturn]] static void die_out_of_memory(double bytes)
{
    die("out of memory allocating %.3g MB; raise the memory limit of the process, or lower --memory",
        bytes / (1 << 20));
}

static size_t multiply_checked(size_t count, size_t size)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, size) || bytes > PTRDIFF_MAX / 2)
        die_out_of_memory((double)count * (double)size);
    return bytes;
}

static void *allocate_aligned(size_t bytes)
{
    void *block;
    if (posix_memalign(&block, CACHE_LINE, MAX(bytes, 1)) != 0)
        die_out_of_memory((double)bytes);
    return block;
}

void *allocate(size_t count, size_t size)
{
    const size_t bytes = multiply_checked(count, size);
    char *block = allocate_aligned(bytes);
    if (bytes >= MIN_LAZY_BYTES)
        platform_zero_lazily(block, bytes);
    else
        memset(block, 0, bytes);
    return block;
}

void *duplicate(const void *items, size_t count, size_t size)
{
    const size_t bytes = multiply_checked(count, size);
    void *copy = allocate_aligned(bytes);
    return bytes ? memcpy(copy, items, bytes) : copy;
}

void *resize(void *items, size_t count, size_t size)
{
    const size_t bytes = multiply_checked(count, size);
    void *resized = realloc(items, MAX(bytes, 1));
    if (!resized)
        die_out_of_memory((double)bytes);
    return resized;
}

void *reserve(void *items, size_t *capacity, size_t count, size_t size)
{
    if (items && count <= *capacity)
        return items;
    *capacity = MAX(count, *capacity + *capacity / 2 + 8);
    return resize(items, *capacity, size);
}

void *keep_until_exit(void *block)
{
    static void *volatile list; /* each node is a block and the next node */
    list = duplicate((void *[]){block, list}, 2, sizeof(void *));
    return block;
}

void *scratch_reserve(Scratch *scratch, size_t count, size_t size)
{
    const size_t bytes = multiply_checked(count, size);
    if (!scratch->bytes || bytes > scratch->size) {
        const size_t new_size = MAX(bytes, scratch->size + scratch->size / 4);
        free(scratch->bytes);
        *scratch = (Scratch){allocate(new_size, 1), new_size};
    }
    return scratch->bytes;
}

static double get_resource_limit(int resource)
{
    struct rlimit bounds;
    const bool limited = getrlimit(resource, &bounds) == 0 && bounds.rlim_cur != RLIM_INFINITY;
    return limited ? (double)bounds.rlim_cur : INFINITY;
}

double memory_get_mapping_limit(void)
{
    return fmin(get_resource_limit(RLIMIT_AS), get_resource_limit(RLIMIT_DATA));
}

/* The default is half of the available memory.  The rest is for code, stacks and other processes. */
size_t memory_get_limit(void)
{
    if (!limit)
        limit = (size_t)(fmin(platform_get_memory_bytes(""), memory_get_mapping_limit()) / 2);
    return limit;
}

void memory_set_limit(size_t bytes)
{
    limit = bytes;
}
