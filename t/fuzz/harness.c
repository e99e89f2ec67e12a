/* The readers end the program on bad input, and a fuzzer must continue.  So the linker sends their messages
 * and allocations here (see INTERCEPTED in the Makefile): a fatal message jumps back out of fuzz(), and
 * whatever the input left allocated or open is then released. */
#include "harness.h"

#include "base/memory.h"
#include "base/thread_pool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define WRAP(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

/* NOLINTBEGIN(misc-use-internal-linkage): the linker finds these by name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
[[gnu::format(printf, 1, 2)]] void fake_die(const char *format, ...) WRAP(die);
[[gnu::format(printf, 1, 2)]] void fake_die_usage(const char *format, ...) WRAP(die_usage);
[[gnu::format(printf, 2, 3)]] void fake_die_at(SourceLocation location, const char *format, ...) WRAP(die_at);
[[gnu::format(printf, 3, 4)]] void fake_reject_at(bool keep_going, SourceLocation location,
                                                  const char *format, ...) WRAP(reject_at);
[[gnu::format(printf, 1, 2)]] void fake_warning(const char *format, ...) WRAP(warning);
[[gnu::format(printf, 1, 2)]] void fake_notice(const char *format, ...) WRAP(notice);
int tracked_memalign(void **block, size_t alignment, size_t size) WRAP(posix_memalign);
int real_memalign(void **block, size_t alignment, size_t size) REAL(posix_memalign);
void *tracked_realloc(void *block, size_t size) WRAP(realloc);
void *real_realloc(void *block, size_t size) REAL(realloc);
void tracked_free(void *block) WRAP(free);
void real_free(void *block) REAL(free);
bool lenient_view_is(StringView text, const char *string) WRAP(view_is);
bool real_view_is(StringView text, const char *string) REAL(view_is);
/* NOLINTEND(misc-use-internal-linkage) */

enum { MAX_BLOCKS = 1 << 20, MAX_FILES = 16, HASH_DIGITS = 16 };

static jmp_buf fatal_jump;
static thread_local bool fuzzing; /* libFuzzer's own calls come here too */
static bool may_fail;
static void *blocks[MAX_BLOCKS];
static size_t block_count, file_count;

/* A message is formatted so that the sanitizers check its arguments, and shown if HMM_FUZZ_VERBOSE is set. */
#define FORMAT_AND_DELIVER(location, format, fatal)        \
    char message[1024];                                    \
    va_list arguments;                                     \
    va_start(arguments, format);                           \
    vsnprintf(message, sizeof message, format, arguments); \
    va_end(arguments);                                     \
    deliver_message(location, message, fatal)

static void deliver_message(SourceLocation location, const char *message, bool fatal)
{
    char line[2048];
    snprintf(line, sizeof line, "%s: %s", location.file ? location.file : "", message);
    if (getenv("HMM_FUZZ_VERBOSE") || !may_fail)
        fprintf(stderr, "%s\n", line);
    assert(may_fail || !fatal);
    if (fatal)
        longjmp(fatal_jump, 1);
}

void fake_die(const char *format, ...)
{
    FORMAT_AND_DELIVER((SourceLocation){}, format, true);
}

void fake_die_usage(const char *format, ...)
{
    FORMAT_AND_DELIVER((SourceLocation){}, format, true);
}

void fake_die_at(SourceLocation location, const char *format, ...)
{
    FORMAT_AND_DELIVER(location, format, true);
}

void fake_reject_at(bool keep_going, SourceLocation location, const char *format, ...)
{
    FORMAT_AND_DELIVER(location, format, !keep_going);
}

void fake_warning(const char *format, ...)
{
    FORMAT_AND_DELIVER((SourceLocation){}, format, false);
}

void fake_notice(const char *format, ...)
{
    FORMAT_AND_DELIVER((SourceLocation){}, format, false);
}

static void *track_block(void *block)
{
    if (fuzzing && block) {
        assert(block_count < MAX_BLOCKS);
        blocks[block_count++] = block;
    }
    return block;
}

static void untrack_block(const void *block)
{
    for (size_t i = fuzzing && block ? block_count : 0; i-- > 0;)
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
}

int tracked_memalign(void **block, size_t alignment, size_t size)
{
    const int error = real_memalign(block, alignment, size);
    if (!error)
        track_block(*block);
    return error;
}

void *tracked_realloc(void *block, size_t size)
{
    untrack_block(block);
    return track_block(real_realloc(block, size));
}

void tracked_free(void *block)
{
    untrack_block(block);
    real_free(block);
}

/* A fuzzer cannot guess a hash, so here `*` matches any hash. */
bool lenient_view_is(StringView text, const char *string)
{
    return real_view_is(text, string) ||
           (real_view_is(text, "*") && strspn(string, "0123456789abcdef") == HASH_DIGITS);
}

void forbid_failure(void)
{
    may_fail = false;
}

const char *make_input_file(StringView bytes)
{
    static char paths[MAX_FILES][32];
    const int file = memfd_create("input", 0);
    const ssize_t written = write(file, bytes.bytes, bytes.length);
    assert(written == (ssize_t)bytes.length);
    char *path = paths[file_count++ % MAX_FILES];
    snprintf(path, sizeof *paths, "/dev/fd/%d", file);
    return path;
}

unsigned take_byte(StringView *bytes)
{
    if (!bytes->length)
        return 0;
    bytes->length--;
    return (unsigned char)*bytes->bytes++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int first_file = dup(STDERR_FILENO);
    pool_set_threads(1);
    fuzzing = may_fail = true;
    if (!setjmp(fatal_jump))
        fuzz((StringView){(const char *)data, size});
    fuzzing = false;
    while (block_count)
        real_free(blocks[--block_count]);
    for (int file = first_file; file < first_file + MAX_FILES; file++)
        close(file);
    return 0;
}
