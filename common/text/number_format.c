/* Double to text, by a product with a 128-bit power of ten. */
#include "text/number.h"

#include "base/memory.h"
#include "text/decimal.h"

#include <math.h>
#include <stdio.h>

enum { MAX_DIGITS = 17, EIGHT_DIGITS = 100000000 };

/* significand * 2^exponent, or digits * 10^exponent. */
typedef struct {
    uint64_t significand;
    int exponent;
} Scaled;

/* clang-format off */
static const uint64_t powers_of_ten[MAX_DIGITS + 1] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000,
    1000000000000, 10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000};
/* clang-format on */

/* The eight digits of a number below 10^8, one per byte, the leading one lowest. */
static inline uint64_t unpack_digits(uint64_t number)
{
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t leading = twos * 103 >> 10 & 0x000f000f000f000f;
    return leading | (twos - 10 * leading) << 8;
}

static inline void put_digits(char *out, uint64_t unpacked)
{
    unpacked |= ZERO_DIGITS;
    memcpy(out, &unpacked, sizeof unpacked);
}

char *format_count(char *out, uint64_t value)
{
    const uint64_t unpacked = unpack_digits(value % EIGHT_DIGITS);
    int zeros = 0;
    if (value >= EIGHT_DIGITS)
        out = format_count(out, value / EIGHT_DIGITS);
    else
        zeros = __builtin_ctzll(unpacked | UINT64_C(1) << 56) / 8;
    put_digits(out, unpacked >> 8 * zeros);
    return out + 8 - zeros;
}

char *format_exponent(char *out, int exponent)
{
    const int size = abs(exponent);
    out[0] = 'e';
    out[1] = exponent < 0 ? '-' : '+';
    out[2] = (char)('0' + size / 100);
    out += size < 100 ? 2 : 3;
    out[0] = (char)('0' + size / 10 % 10);
    out[1] = (char)('0' + size % 10);
    return out + 2;
}

/* Writes a positive decimal of at most 17 digits as "%g" of this precision would format it. */
static char *format_decimal(char *out, Scaled decimal, int precision)
{
    int length = get_decimal_exponent(63 - __builtin_clzll(decimal.significand)) + 1;
    length += decimal.significand >= powers_of_ten[length];
    const int exponent = decimal.exponent + length - 1;
    const uint64_t padded = decimal.significand * powers_of_ten[MAX_DIGITS - length];
    const uint64_t middle = unpack_digits(padded / EIGHT_DIGITS % EIGHT_DIGITS);
    const uint64_t last = unpack_digits(padded % EIGHT_DIGITS);
    const int count = last ? 17 - __builtin_clzll(last) / 8 : middle ? 9 - __builtin_clzll(middle) / 8 : 1;

    const bool scientific = exponent < -4 || exponent >= precision;
    if (!scientific && exponent < 0) {
        memcpy(out, "0.00000", 8);
        out += 1 - exponent;
    }
    out[0] = (char)('0' + padded / powers_of_ten[MAX_DIGITS - 1]);
    put_digits(out + 1, middle);
    put_digits(out + 9, last);
    const int integer_digits = scientific ? 1 : exponent + 1;
    if (integer_digits > 0 && integer_digits < count) {
        const Uint128 fraction = ((Uint128)last << 64 | middle) >> 8 * (integer_digits - 1);
        *(out++ + integer_digits) = '.';
        put_digits(out + integer_digits, (uint64_t)fraction);
        if (integer_digits <= 8)
            put_digits(out + integer_digits + 8, (uint64_t)(fraction >> 64));
    }
    out += MAX(integer_digits, count);
    return scientific ? format_exponent(out, exponent) : out;
}

static Scaled decompose_double(double value)
{
    const uint64_t bits = get_double_bits(fabs(value)), hidden = UINT64_C(1) << FRACTION_BITS;
    const int field = (int)(bits >> FRACTION_BITS);
    return (Scaled){field ? bits % hidden + hidden : bits, MAX(field, 1) - EXPONENT_BIAS - FRACTION_BITS};
}

static char *put_sign(char *out, double value)
{
    *out = '-';
    return out + (get_double_bits(value) >> 63);
}

static bool has_no_digits(double value)
{
    return value == 0 || !isfinite(value);
}

static char *format_special(char *out, double value)
{
    return isnan(value) ? stpcpy(out, "NA") : stpcpy(put_sign(out, value), value == 0 ? "0" : "inf");
}

/* binary * 10^power with 64 bits after the point, at most 3 units in the last place too low.  The significand
 * has its top bit set, and the result must lie between 1 and 2^60. */
static inline Uint128 scale_to_fixed_point(Scaled binary, int power)
{
    return multiply_high(binary.significand, get_power_of_ten(power)) >>
           (-1 - binary.exponent - get_binary_exponent(power));
}

char *format_rounded(char *out, double value, int digits)
{
    if (has_no_digits(value))
        return format_special(out, value);
    Scaled binary = decompose_double(value);
    const int zeros = __builtin_clzll(binary.significand);
    binary = (Scaled){binary.significand << zeros, binary.exponent - zeros};
    int power = digits - 1 - get_decimal_exponent(binary.exponent + 63);
    Uint128 scaled = scale_to_fixed_point(binary, power);
    if (scaled >> 64 >= powers_of_ten[digits])
        scaled = scale_to_fixed_point(binary, --power);
    const uint64_t half = UINT64_C(1) << 63, fraction = (uint64_t)scaled;
    if (half - fraction <= 3) /* a tie, or within the rounding error of one */
        return out + snprintf(out, NUMBER_CAPACITY, "%.*g", digits, value);
    return format_decimal(put_sign(out, value),
                          (Scaled){(uint64_t)(scaled >> 64) + (fraction > half), -power}, digits);
}

char *format_score(char *out, double value)
{
    return format_rounded(out, value, 15);
}

/* The integer part of a product, made odd if there is a fraction, so that it compares with even numbers as
 * the exact product would. */
static inline uint64_t multiply_round_to_odd(uint64_t a, Uint128 b)
{
    const Uint128 product = multiply_high(a, b);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Giulietti's Schubfach method.  Scaled by 10^power, the numbers that read back as `binary` span from 1
 * to 10 units, so they include at most one multiple of 10 and at least one integer.  The ends and
 * the value itself are held in quarter units. */
static Scaled find_shortest_decimal(Scaled binary)
{
    const uint64_t quarters = 4 * binary.significand, open = binary.significand & 1;
    const bool is_asymmetric = binary.significand == UINT64_C(1) << FRACTION_BITS &&
                               binary.exponent > 1 - EXPONENT_BIAS - FRACTION_BITS;
    const int power = -(is_asymmetric ? (binary.exponent * 1262611 - 524031) >> 22 /* of 3/4 as much */
                                      : get_decimal_exponent(binary.exponent));
    const int shift = binary.exponent + get_binary_exponent(power) + 1;
    const Uint128 rounded_up = get_power_of_ten(power) + (power < 0 || power > 55);
    const uint64_t low = multiply_round_to_odd((quarters - 2 + is_asymmetric) << shift, rounded_up) + open;
    const uint64_t high = multiply_round_to_odd((quarters + 2) << shift, rounded_up) - open;
    const uint64_t value = multiply_round_to_odd(quarters << shift, rounded_up);

    const uint64_t below = value / 4, round = high / 40 * 10;
    const bool nearer_above = value % 4 + below % 2 > 2;
    const bool rounds_up = (4 * below < low) | ((4 * below + 4 <= high) & nearer_above);
    return (Scaled){4 * round >= low ? round : below + rounds_up, -power};
}

char *format_exact(char *out, double value)
{
    if (has_no_digits(value))
        return format_special(out, value);
    return format_decimal(put_sign(out, value), find_shortest_decimal(decompose_double(value)), MAX_DIGITS);
}
