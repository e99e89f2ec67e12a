/* Powers of ten and helpers that the implementations of number.h share. */
#ifndef TEXT_DECIMAL_H
#define TEXT_DECIMAL_H

#include "base/cpu.h"
#include "text/number.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text is handled as words, first byte lowest");

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, MAX_POWER = 342 };

static constexpr uint64_t ZERO_DIGITS = 0x3030303030303030;

/* The leading 128 bits of 10^power, rounded down; exact for powers 0 to 55.  |power| <= MAX_POWER. */
Uint128 get_power_of_ten(int power);

/* As "%.*g" with 1 to 15 digits. */
char *format_rounded(char *out, double value, int digits);

/* Writes e+05, e-123 and the like. */
char *format_exponent(char *out, int exponent);

G6Cell make_g6_cell(double value);

/* As prepare_g6_cells(), for at least MAX_LANES values. */
typedef struct {
    void (*prepare_cells)(const double *values, size_t count, G6Cell *cells);
} G6Kernels;

SIMD_DECLARE(G6Kernels, g6_kernels);

/* floor(log2(10^power)) and floor(log10(2^power)), over the range of doubles. */
static inline int get_binary_exponent(int power)
{
    return power * 1741647 >> 19;
}

static inline int get_decimal_exponent(int power)
{
    return power * 1262611 >> 22;
}

/* The leading 128 bits of a 192-bit product. */
static inline Uint128 multiply_high(uint64_t a, Uint128 b)
{
    return a * (b >> 64) + ((Uint128)a * (uint64_t)b >> 64);
}

static inline uint64_t get_double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A table that is initialized on first use; later checks cost one load and no call. */
typedef struct {
    pthread_once_t once;
    atomic_bool filled;
} LazyTable;

static inline void ensure_filled(LazyTable *table, void (*fill)(void))
{
    if (__builtin_expect(atomic_load_explicit(&table->filled, memory_order_acquire), 1))
        return;
    pthread_once(&table->once, fill);
    table->filled = true;
}

#endif
