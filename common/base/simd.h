/* Vectors for *.simd.c files, which are written once and compiled for each level.  The few operations
 * that C's vector operators lack are defined here, so kernels name no instruction set. */
#ifndef BASE_SIMD_H
#define BASE_SIMD_H

#include "base/cpu.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef SIMD_LEVEL
#define SIMD_LEVEL baseline
#endif
#define SIMD_JOIN(name, level) name##_##level
#define SIMD_EXPAND(name, level) SIMD_JOIN(name, level)
#define SIMD_NAME(name) SIMD_EXPAND(name, SIMD_LEVEL)

#if defined(__AVX512DQ__) && defined(__AVX512BW__)
#define LANES 8
#define X86(operation) _mm512_##operation
#define EACH_LANE(f, argument)                                                                      \
    f(0, argument), f(1, argument), f(2, argument), f(3, argument), f(4, argument), f(5, argument), \
        f(6, argument), f(7, argument)
#elif defined(__AVX2__)
#define LANES 4
#define X86(operation) _mm256_##operation
#define EACH_LANE(f, argument) f(0, argument), f(1, argument), f(2, argument), f(3, argument)
#else
#define LANES 2
#define X86(operation) _mm_##operation
#define EACH_LANE(f, argument) f(0, argument), f(1, argument)
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* A KERNEL is inlined so that constant arguments specialise it; UNROLLED loops keep arrays in registers. */
#define KERNEL [[gnu::always_inline, maybe_unused]] static inline
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

typedef double Vec __attribute__((vector_size(8 * LANES)));
typedef int64_t Mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));
typedef double UnalignedVec __attribute__((vector_size(8 * LANES), aligned(8)));

#ifdef __clang__
#define SHUFFLE(a, b, f, argument) __builtin_shufflevector(a, b, EACH_LANE(f, argument))
#else
#define SHUFFLE(a, b, f, argument) __builtin_shuffle(a, b, (Mask){EACH_LANE(f, argument)})
#endif
#define LANE_SAME(lane, value) (value)
#define LANE_PLUS(lane, offset) ((lane) + (offset))
#define LANE_ACROSS(lane, bit) (((lane) ^ (bit)) % LANES)
#define LANE_LOW(lane, bit) ((lane) & (bit) ? LANES + (lane) - (bit) : (lane))
#define LANE_HIGH(lane, bit) (((lane) & (bit) ? LANES + (lane) : (lane) + (bit)) % (2 * LANES))

KERNEL Vec vload(const double *from)
{
    return *(const UnalignedVec *)from;
}

KERNEL void vstore(double *to, Vec value)
{
    *(UnalignedVec *)to = value;
}

KERNEL Vec vall(double value)
{
    return (Vec){EACH_LANE(LANE_SAME, value)};
}

#define LANE_GATHER(lane, from) (from)[indexes[lane]]

KERNEL Vec vgather(const double *from, const uint32_t *indexes)
{
    return (Vec){EACH_LANE(LANE_GATHER, from)};
}

/* 0, 1, 2, ... */
KERNEL Vec vindex(void)
{
    return (Vec){EACH_LANE(LANE_PLUS, 0.0)};
}

#if defined(__FMA__) || defined(__aarch64__)
#define VFMA_IS_FUSED 1
#else
#define VFMA_IS_FUSED 0
#endif

/* a * b + c, fused if the level has FMA. */
KERNEL Vec vfma(Vec a, Vec b, Vec c)
{
#if defined(__FMA__)
    return X86(fmadd_pd)(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

KERNEL Vec vsqrt(Vec v)
{
#ifdef __x86_64__
    return X86(sqrt_pd)(v);
#else
    return (Vec){__builtin_sqrt(v[0]), __builtin_sqrt(v[1])};
#endif
}

KERNEL Vec vselect(Mask mask, Vec if_true, Vec if_false)
{
    return (Vec)((mask & (Mask)if_true) | (~mask & (Mask)if_false));
}

/* vselect() by a < b, which gcc would do in two steps with AVX-512. */
KERNEL Vec vif_below(Vec a, Vec b, Vec if_true, Vec if_false)
{
#if LANES == 8
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), if_false, if_true);
#else
    return vselect((Mask)(a < b), if_true, if_false);
#endif
}

/* vmax and vmin give b where a is NaN. */
KERNEL Vec vmax(Vec a, Vec b)
{
#if defined(__x86_64__)
    return X86(max_pd)(a, b);
#elif defined(__aarch64__)
    return vmaxnmq_f64(a, b);
#else
    return vselect((Mask)(a > b), a, b);
#endif
}

KERNEL Vec vmin(Vec a, Vec b)
{
#if defined(__x86_64__)
    return X86(min_pd)(a, b);
#elif defined(__aarch64__)
    return vminnmq_f64(a, b);
#else
    return vselect((Mask)(a < b), a, b);
#endif
}

/* A bit for each lane in which a < b. */
KERNEL unsigned vbelow(Vec a, Vec b)
{
#if LANES == 8
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(__x86_64__)
    return (unsigned)X86(movemask_pd)((Vec)(a < b));
#else
    return (unsigned)(a[0] < b[0]) | (unsigned)(a[1] < b[1]) << 1;
#endif
}

/* The sum, or the maximum, of the lanes, in every lane. */
KERNEL Vec vsum_across(Vec v)
{
    if (LANES > 4)
        v += SHUFFLE(v, v, LANE_ACROSS, 4);
    if (LANES > 2)
        v += SHUFFLE(v, v, LANE_ACROSS, 2);
    return v + SHUFFLE(v, v, LANE_ACROSS, 1);
}

KERNEL Vec vmax_across(Vec v)
{
    if (LANES > 4)
        v = vmax(v, SHUFFLE(v, v, LANE_ACROSS, 4));
    if (LANES > 2)
        v = vmax(v, SHUFFLE(v, v, LANE_ACROSS, 2));
    return vmax(v, SHUFFLE(v, v, LANE_ACROSS, 1));
}

KERNEL double vsum(Vec v)
{
    return vsum_across(v)[0];
}

#define TRANSPOSE_STAGE(square, bit)                                            \
    UNROLLED                                                                    \
    for (int i = 0; i < LANES; i++)                                             \
        if ((bit) < LANES && !(i & (bit))) {                                    \
            const Vec low = (square)[i], high = (square)[(i + (bit)) % LANES];  \
            (square)[i] = SHUFFLE(low, high, LANE_LOW, bit);                    \
            (square)[(i + (bit)) % LANES] = SHUFFLE(low, high, LANE_HIGH, bit); \
        }

KERNEL void vtranspose(Vec square[LANES])
{
    TRANSPOSE_STAGE(square, 1);
    TRANSPOSE_STAGE(square, 2);
    TRANSPOSE_STAGE(square, 4);
}

/* square[i] gets cell `column + i` of each row, one row in each lane. */
KERNEL void vload_columns(Vec square[LANES], const double *const rows[LANES], size_t column)
{
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        square[lane] = vload(rows[lane] + column);
    vtranspose(square);
}

/* Single precision, for screening passes whose error is bounded.  fvmin and fvmax are undefined for NaN. */
typedef float Floats __attribute__((vector_size(8 * LANES)));
typedef int32_t FloatMask __attribute__((vector_size(8 * LANES)));
typedef float HalfFloats __attribute__((vector_size(4 * LANES)));

KERNEL Floats fvall(float value)
{
    return (Floats){EACH_LANE(LANE_SAME, value), EACH_LANE(LANE_SAME, value)};
}

KERNEL Floats fvfma(Floats a, Floats b, Floats c)
{
#if defined(__FMA__)
    return X86(fmadd_ps)(a, b, c);
#else
    return a * b + c;
#endif
}

KERNEL Floats fvselect(FloatMask mask, Floats if_true, Floats if_false)
{
    return (Floats)((mask & (FloatMask)if_true) | (~mask & (FloatMask)if_false));
}

KERNEL Floats fvmin(Floats a, Floats b)
{
#if defined(__x86_64__)
    return X86(min_ps)(a, b);
#else
    return fvselect(a < b, a, b);
#endif
}

KERNEL Floats fvmax(Floats a, Floats b)
{
#if defined(__x86_64__)
    return X86(max_ps)(a, b);
#else
    return fvselect(a > b, a, b);
#endif
}

KERNEL Floats fvsqrt(Floats v)
{
#ifdef __x86_64__
    return X86(sqrt_ps)(v);
#else
    return (Floats){__builtin_sqrtf(v[0]), __builtin_sqrtf(v[1]), __builtin_sqrtf(v[2]),
                    __builtin_sqrtf(v[3])};
#endif
}

KERNEL float fvmin_across(Floats v)
{
    /* Pairs of floats move as doubles. */
    if (LANES > 4)
        v = fvmin(v, (Floats)SHUFFLE((Vec)v, (Vec)v, LANE_ACROSS, 4));
    if (LANES > 2)
        v = fvmin(v, (Floats)SHUFFLE((Vec)v, (Vec)v, LANE_ACROSS, 2));
    v = fvmin(v, (Floats)SHUFFLE((Vec)v, (Vec)v, LANE_ACROSS, 1));
    return v[0] < v[1] ? v[0] : v[1];
}

/* Each 32-bit lane holds two 16-bit integers.  Returns each lane's sum of two products. */
KERNEL FloatMask vdot_pairs(FloatMask a, FloatMask b)
{
#if defined(__x86_64__)
    typedef long long Integers __attribute__((vector_size(8 * LANES)));
    return (FloatMask)X86(madd_epi16)((Integers)a, (Integers)b);
#elif defined(__aarch64__)
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

/* Byte vectors, for scanning text. */
typedef signed char Bytes __attribute__((vector_size(8 * LANES)));
typedef unsigned char UnsignedBytes __attribute__((vector_size(8 * LANES)));

KERNEL Bytes vbytes(const void *from)
{
    Bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* A bit for each byte of a comparison's result. */
KERNEL uint64_t vbyte_bits(Bytes mask)
{
#if LANES == 8
    return _mm512_movepi8_mask((__m512i)mask);
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)mask);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_epi8((__m128i)mask);
#else
    const Bits bits = (Bits)mask & 0x8040201008040201;
    return (bits[0] * 0x0101010101010101) >> 56 | (bits[1] * 0x0101010101010101) >> 56 << 8;
#endif
}

#endif
