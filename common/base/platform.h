/* Operating system services that POSIX lacks.  platform.c holds all of the Linux-specific code. */
#ifndef BASE_PLATFORM_H
#define BASE_PLATFORM_H

#include <stddef.h>

/* The CPUs that this process may use, at least 1, and the bytes of memory.  Both honour cgroup limits.
 * `root` is prefixed to the paths under /proc and /sys, and is "" outside tests. */
size_t platform_count_cpus(const char *root);
double platform_get_memory_bytes(const char *root);

/* Like memset() to 0 on private memory, but pages that are never used afterwards may cost no memory.
 * `size` is at least two pages. */
void platform_zero_lazily(char *block, size_t size);

/* Performance hints, which may do nothing. */
void platform_prefault_pages(char *block, size_t size);
void platform_set_pipe_size(int descriptor, int size);
void platform_use_one_malloc_arena(void);

#endif
