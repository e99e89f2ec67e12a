/* A SpillBuffer keeps its newest bytes in one memory block, and older bytes in a file. */
#include "base/spill_buffer.h"

#include "base/platform.h"
#include "base/string.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MIN_BLOCK_BYTES = 1 << 16, /* allowed whatever the budget, so that writes are never small */
    ALIGNMENT = 64,            /* block_start is a multiple of this */
    PAGE_BYTES = 4 << 10,
    CACHED_PAGES = 16,
};

struct SpillBuffer {
    MemoryBudget *budget;
    char *block;                      /* holds block_start up to end */
    size_t capacity, high_water_mark; /* high_water_mark: the bytes of the block ever used */
    int descriptor;                   /* holds file_start up to block_start; -1 until needed */
    uint64_t released, file_start, block_start, end;
    uint64_t id;                  /* unique in the process, from 1 */
    atomic_uint_fast64_t version; /* counts the overwrites of spilled bytes */
};

/* Spilled bytes [start, end) of one version of a buffer. */
typedef struct {
    uint64_t id, version, start, end;
    char bytes[PAGE_BYTES];
} CachedPage;

static const char *get_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

[[noreturn]] static void die_file_error(void)
{
    die_at((SourceLocation){get_temporary_directory(), 0},
           "cannot use a temporary file: %s; set TMPDIR to a directory with free space, or raise --memory",
           strerror(errno));
}

static int create_unlinked_file(void)
{
    Buffer path = {};
    buffer_printf(&path, "%s/hmm-XXXXXX", get_temporary_directory());
    const int descriptor = mkstemp(path.bytes);
    if (descriptor < 0 || unlink(path.bytes) != 0)
        die_file_error();
    free(path.bytes);
    return descriptor;
}

/* Reads or writes the part of a range that is in the file, and returns its size. */
static size_t transfer_spilled(const SpillBuffer *buffer, uint64_t offset, size_t size, char *bytes,
                               bool writes)
{
    size = offset < buffer->block_start ? (size_t)MIN(size, buffer->block_start - offset) : 0;
    for (size_t done = 0; done < size;) {
        const off_t position = (off_t)(offset + done - buffer->file_start);
        const ssize_t step = writes ? pwrite(buffer->descriptor, bytes + done, size - done, position)
                                    : pread(buffer->descriptor, bytes + done, size - done, position);
        if (step <= 0)
            die_file_error();
        done += (size_t)step;
    }
    return size;
}

static uint64_t align_down(uint64_t offset)
{
    return offset - offset % ALIGNMENT;
}

static size_t get_resident_size(const SpillBuffer *buffer)
{
    return (size_t)(buffer->end - buffer->block_start);
}

/* Removes the bytes before `start` from the block, and writes them to the file if `spills`. */
static void advance_block(SpillBuffer *buffer, uint64_t start, bool spills)
{
    const uint64_t old_start = buffer->block_start;
    buffer->block_start = start;
    if (spills && buffer->descriptor < 0)
        buffer->descriptor = create_unlinked_file();
    if (spills && buffer->released >= old_start)
        buffer->file_start = old_start;
    if (spills)
        transfer_spilled(buffer, old_start, (size_t)(start - old_start), buffer->block, true);
    memmove(buffer->block, buffer->block + (start - old_start), (size_t)(buffer->end - start));
}

static void set_capacity(SpillBuffer *buffer, size_t capacity)
{
    buffer->block = resize(buffer->block, capacity + STRING_PADDING, 1);
    buffer->budget->available_bytes -= (int64_t)capacity - (int64_t)buffer->capacity;
    buffer->capacity = capacity;
}

/* Drops released bytes if they are half of the block, which bounds the copying; then grows if the budget
 * allows, and otherwise spills. */
static void ensure_capacity(SpillBuffer *buffer, size_t size)
{
    const uint64_t live = align_down(buffer->released);
    if (live > buffer->block_start && live - buffer->block_start >= buffer->end - live)
        advance_block(buffer, live, false);
    const size_t allowed =
        MAX(buffer->capacity + (size_t)MAX(buffer->budget->available_bytes, 0), MIN_BLOCK_BYTES);
    if (get_resident_size(buffer) + size > allowed && get_resident_size(buffer) >= ALIGNMENT)
        advance_block(buffer, align_down(buffer->end), true);
    const size_t needed = get_resident_size(buffer) + size;
    if (needed > buffer->capacity)
        set_capacity(buffer, MAX(needed, MIN(needed + needed / 2, allowed)));
}

SpillBuffer *spill_new(MemoryBudget *budget)
{
    SpillBuffer *buffer = allocate(1, sizeof *buffer);
    static atomic_uint_fast64_t buffer_count;
    buffer->id = ++buffer_count;
    buffer->budget = budget;
    buffer->descriptor = -1;
    set_capacity(buffer, 0);
    return buffer;
}

void spill_free(SpillBuffer *buffer)
{
    if (!buffer)
        return;
    if (buffer->descriptor >= 0)
        close(buffer->descriptor);
    buffer->budget->available_bytes += (int64_t)buffer->capacity;
    free(buffer->block);
    free(buffer);
}

uint64_t spill_end(const SpillBuffer *buffer)
{
    return buffer->end;
}

void *spill_extend(SpillBuffer *buffer, size_t size)
{
    if (get_resident_size(buffer) + size > buffer->capacity || buffer->released >= buffer->end)
        ensure_capacity(buffer, size);
    char *added = buffer->block + get_resident_size(buffer);
    buffer->end += size;
    /* Prefaulting many pages at once costs a quarter less than a page fault for each. */
    if (get_resident_size(buffer) >= buffer->high_water_mark + MIN_BLOCK_BYTES / 2)
        platform_prefault_pages(buffer->block + buffer->high_water_mark,
                                get_resident_size(buffer) - buffer->high_water_mark);
    buffer->high_water_mark = MAX(buffer->high_water_mark, get_resident_size(buffer));
    return added;
}

void spill_append_zeros(SpillBuffer *buffer, uint64_t size)
{
    for (size_t step; (step = (size_t)MIN(size, MIN_BLOCK_BYTES / 2)) > 0; size -= step)
        memset(spill_extend(buffer, step), 0, step);
}

/* Small reads, such as those of sequence starts and of short sequences, are mostly consecutive.  So each
 * thread caches its most recently used pages, and makes one system call per page. */
static const char *read_through_cache(const SpillBuffer *buffer, uint64_t offset, size_t size)
{
    static thread_local CachedPage pages[CACHED_PAGES];
    static thread_local uint64_t last_uses[CACHED_PAGES], use_count;
    const uint64_t version = buffer->version;
    size_t index = 0, oldest = 0;
    for (; index < CACHED_PAGES; index++) {
        const CachedPage *page = &pages[index];
        if (page->id == buffer->id && page->version == version && page->start <= offset &&
            offset + size <= page->end)
            break;
        oldest = last_uses[index] < last_uses[oldest] ? index : oldest;
    }
    if (index == CACHED_PAGES) {
        CachedPage *page = &pages[index = oldest];
        page->id = buffer->id;
        page->version = version;
        page->start = MAX(offset - offset % (PAGE_BYTES / 8), buffer->file_start);
        page->end = page->start + transfer_spilled(buffer, page->start, PAGE_BYTES, page->bytes, false);
    }
    last_uses[index] = ++use_count;
    return pages[index].bytes + (offset - pages[index].start);
}

void spill_release(SpillBuffer *buffer, uint64_t before)
{
    buffer->released = MAX(buffer->released, MIN(before, buffer->end));
}

const void *spill_view(const SpillBuffer *buffer, uint64_t offset, size_t size, Scratch *scratch)
{
    if (offset >= buffer->block_start)
        return buffer->block + (offset - buffer->block_start);
    void *copy = scratch_reserve(scratch, size + STRING_PADDING, 1);
    spill_read(buffer, offset, size, copy);
    return copy;
}

void spill_read(const SpillBuffer *buffer, uint64_t offset, size_t size, void *to)
{
    if (offset + size <= buffer->block_start && size <= PAGE_BYTES / 4) {
        memcpy(to, read_through_cache(buffer, offset, size), size);
        return;
    }
    const size_t spilled = transfer_spilled(buffer, offset, size, to, false);
    if (spilled < size)
        memcpy((char *)to + spilled, buffer->block + (offset + spilled - buffer->block_start),
               size - spilled);
}

uint64_t spill_read_word(const SpillBuffer *buffer, uint64_t offset)
{
    uint64_t word;
    if (offset >= buffer->block_start)
        memcpy(&word, buffer->block + (offset - buffer->block_start), sizeof word);
    else
        spill_read(buffer, offset, sizeof word, &word);
    return word;
}

void spill_overwrite(SpillBuffer *buffer, uint64_t offset, size_t size, const void *from)
{
    const size_t spilled = transfer_spilled(buffer, offset, size, (char *)from, true);
    if (spilled)
        buffer->version++;
    if (spilled < size)
        memcpy(buffer->block + (offset + spilled - buffer->block_start), (const char *)from + spilled,
               size - spilled);
}
