/* CPU feature detection and the monotonic clock. */
#include "base/cpu.h"

#include "base/diagnostic.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static SimdLevel detect_supported_level(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return SIMD_BASELINE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512cd"))
        return SIMD_AVX512;
    return SIMD_AVX2;
#else
    return SIMD_BASELINE;
#endif
}

static SimdLevel parse_allowed_level(void)
{
    const char *name = getenv("HMM_SIMD");
    if (!name || !*name || strcmp(name, "avx512") == 0)
        return SIMD_AVX512;
    if (strcmp(name, "avx2") == 0)
        return SIMD_AVX2;
    if (strcmp(name, "baseline") != 0)
        die_usage("HMM_SIMD is '%s'; set it to baseline, avx2 or avx512", name);
    return SIMD_BASELINE;
}

atomic_int simd_selected_level = -1;

SimdLevel simd_select_level(void)
{
    const SimdLevel supported = detect_supported_level(), allowed = parse_allowed_level();
    const SimdLevel level = supported < allowed ? supported : allowed;
    atomic_store_explicit(&simd_selected_level, (int)level, memory_order_relaxed);
    return level;
}

int64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
