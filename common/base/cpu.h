/* Run-time selection of the SIMD level.  HMM_SIMD=baseline|avx2|avx512 caps it.
 *
 * A header declares a table of kernels with SIMD_DECLARE(Type, name), a *.simd.c file defines it as
 * `const Type SIMD_NAME(name) = {...}`, and callers obtain it with SIMD_PICK(name). */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include <stdatomic.h>
#include <stdint.h>

typedef enum { SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512 } SimdLevel;

enum { MAX_LANES = 8 }; /* doubles in the widest vector */
enum { CACHE_LINE = 64 };

__extension__ typedef unsigned __int128 Uint128;

extern atomic_int simd_selected_level; /* negative until simd_select_level() */
SimdLevel simd_select_level(void);

static inline SimdLevel simd_level(void)
{
    const int level = atomic_load_explicit(&simd_selected_level, memory_order_relaxed);
    return level < 0 ? simd_select_level() : (SimdLevel)level;
}

int64_t clock_nanoseconds(void); /* monotonic */

#ifdef __x86_64__
#define SIMD_DECLARE(Type, name) extern const Type name##_baseline, name##_avx2, name##_avx512
#define SIMD_PICK_AT(name, level) \
    ((level) == SIMD_AVX512 ? &name##_avx512 : (level) == SIMD_AVX2 ? &name##_avx2 : &name##_baseline)
#else
#define SIMD_DECLARE(Type, name) extern const Type name##_baseline
#define SIMD_PICK_AT(name, level) ((void)(level), &name##_baseline)
#endif
#define SIMD_PICK(name) SIMD_PICK_AT(name, simd_level())

/* Subnormal results cost a hundred cycles on some processors.  Code whose error bound allows it
 * flushes them to zero between these two calls. */
static inline unsigned subnormals_disable(void)
{
#ifdef __x86_64__
    const unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | 0x8000); /* flush to zero */
    return mode;
#else
    return 0;
#endif
}

static inline void subnormals_restore([[maybe_unused]] unsigned mode)
{
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#endif
}

#endif
