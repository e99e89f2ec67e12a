/* Operating system services: the Linux implementation, then the POSIX one. */
#include "base/platform.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static double get_physical_memory_bytes(void)
{
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

#ifdef __linux__

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { TEXT_BYTES = 8192 };

/* Leaves `text` empty if the file cannot be read. */
static void read_text_file(const char *directory, const char *name, char text[TEXT_BYTES])
{
    char path[2 * TEXT_BYTES];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    const int descriptor = open(path, O_RDONLY);
    const ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, TEXT_BYTES - 1);
    text[length > 0 ? length : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

/* The number after `key` in a file, divided by the next number if one follows, as in cpu.max.  An absent
 * file or key, "max" and -1 give infinity. */
static double read_limit(const char *directory, const char *name, const char *key)
{
    char text[TEXT_BYTES], *rest;
    read_text_file(directory, name, text);
    const char *match = strstr(text, key);
    const double limit = strtod(match ? match + strlen(key) : "", &rest), period = strtod(rest, nullptr);
    return limit > 0 ? limit / fmax(period, 1) : INFINITY;
}

static double read_cpu_limit(const char *directory)
{
    const double quota = read_limit(directory, "cpu.cfs_quota_us", "");
    return isinf(quota) ? read_limit(directory, "cpu.max", "")
                        : quota / read_limit(directory, "cpu.cfs_period_us", "");
}

/* Version 1's hierarchical_memory_limit includes ancestors that a container cannot see. */
static double read_memory_limit(const char *directory)
{
    const double limit = read_limit(directory, "memory.limit_in_bytes", "");
    return isinf(limit)
               ? fmin(read_limit(directory, "memory.max", ""), read_limit(directory, "memory.high", ""))
               : fmin(limit, read_limit(directory, "memory.stat", "hierarchical_memory_limit "));
}

/* The minimum limit over this process's cgroups and their ancestors.  Each line of /proc/self/cgroup is
 * `id:controller,...:path`, and version 2 has an empty controller list; see cgroups(7). */
static double find_cgroup_limit(const char *root, const char *controller, double (*read_one)(const char *))
{
    char text[TEXT_BYTES], directory[TEXT_BYTES];
    read_text_file(root, "proc/self/cgroup", text);
    double limit = INFINITY;
    for (char *lines = text, *path; (path = strsep(&lines, "\n"));) {
        strsep(&path, ":");
        char *names = strsep(&path, ":");
        for (const char *name; path && (name = strsep(&names, ","));) {
            if (*name && strcmp(name, controller) != 0)
                continue;
            for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
                *end = '\0';
                snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root, name, path);
                limit = fmin(limit, read_one(directory));
            }
        }
    }
    return limit;
}

size_t platform_count_cpus(const char *root)
{
    cpu_set_t allowed[8]; /* 8192 CPUs */
    const int count =
        sched_getaffinity(0, sizeof allowed, allowed) ? 1 : CPU_COUNT_S(sizeof allowed, allowed);
    return count > 1 ? (size_t)fmin(count, ceil(find_cgroup_limit(root, "cpu", read_cpu_limit))) : 1;
}

double platform_get_memory_bytes(const char *root)
{
    return fmin(get_physical_memory_bytes(), find_cgroup_limit(root, "memory", read_memory_limit));
}

/* Private pages read as zeros after MADV_DONTNEED.  A sentinel byte detects emulators that ignore it. */
void platform_zero_lazily(char *block, size_t size)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    const size_t head = -(uintptr_t)block % page_size, body = (size - head) / page_size * page_size;
    block[head] = 1;
    if (madvise(block + head, body, MADV_DONTNEED) != 0 || block[head])
        memset(block + head, 0, body);
    memset(block, 0, head);
    memset(block + head + body, 0, size - head - body);
}

void platform_prefault_pages(char *block, size_t size)
{
    enum { POPULATE_WRITE = 23 }; /* MADV_POPULATE_WRITE, which musl's headers lack */
    const size_t page_offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise(block - page_offset, size + page_offset, POPULATE_WRITE);
}

void platform_set_pipe_size(int descriptor, int size)
{
    fcntl(descriptor, F_SETPIPE_SZ, size);
}

void platform_use_one_malloc_arena(void)
{
#ifdef M_ARENA_MAX /* glibc only */
    mallopt(M_ARENA_MAX, 1);
#endif
}

#else

size_t platform_count_cpus(const char *)
{
    return (size_t)fmax(1, (double)sysconf(_SC_NPROCESSORS_ONLN));
}

double platform_get_memory_bytes(const char *)
{
    return get_physical_memory_bytes();
}

void platform_zero_lazily(char *block, size_t size)
{
    memset(block, 0, size);
}

void platform_prefault_pages(char *, size_t)
{
}
void platform_set_pipe_size(int, int)
{
}
void platform_use_one_malloc_arena(void)
{
}

#endif
