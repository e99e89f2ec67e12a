/* "%.6g" for the bulk of the output: one number per lane, with no table and no branch.  Text is built in
 * 64-bit words, and its lengths are counted in bits. */
#include "base/memory.h"
#include "base/simd.h"
#include "text/decimal.h"

#include <math.h>

enum { BATCH = 8 }; /* vectors that pass each stage together, so that their dependency chains overlap */

static constexpr double ROUNDING_BIAS =
    0x1.8p52; /* adding this rounds to an integer, and leaves it in the low bits */
static constexpr double TIE_MARGIN = 1e-4; /* of the sixth digit; the digits are found to within 1e-5 */
#define LANE_ZIP(lane, half) ((lane) % 2 * LANES + (half) * LANES / 2 + (lane) / 2)

typedef uint16_t Shorts __attribute__((vector_size(8 * LANES)));

/* digits * 10^(exponent - 5), with digits from 100000 to 999999, or both 0. */
typedef struct {
    Vec digits, exponent;
} Rounded;

KERNEL Vec round_to_integer(Vec v)
{
    return v + ROUNDING_BIAS - ROUNDING_BIAS;
}

KERNEL Bits to_bits(Vec integer)
{
    return (Bits)(integer + ROUNDING_BIAS) - (Bits)vall(ROUNDING_BIAS);
}

KERNEL Vec to_vec(Bits small)
{
    return (Vec)(small + (Bits)vall(ROUNDING_BIAS)) - ROUNDING_BIAS;
}

KERNEL Vec absolute_value(Vec v)
{
    return (Vec)((Bits)v & INT64_MAX);
}

KERNEL Bits select_bits(Mask mask, Bits yes, Bits no)
{
    return (Bits)vselect(mask, (Vec)yes, (Vec)no);
}

KERNEL Bits keep_low_bits(Bits word, Bits length)
{
    return word & ~(~(Bits){} << length);
}

/* floor(integer / divisor), for integers below a million. */
KERNEL Vec divide_small(Vec integer, double divisor)
{
    return round_to_integer(vfma(integer, vall(1 / divisor), vall(0.5 / divisor - 0.5)));
}

/* 10^power for |power| <= 1/2, to 1e-11: the fourth power of a Taylor series. */
KERNEL Vec exp10_fraction(Vec power)
{
    static const double terms[] = {1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1};
    const Vec x = power * (M_LN10 / 4);
    Vec sum = vall(1. / 362880);
    UNROLLED
    for (size_t i = 0; i < LENGTH(terms); i++)
        sum = vfma(sum, x, vall(terms[i]));
    sum *= sum;
    return sum * sum;
}

/* Sets a bit of `fallback_lanes` for each lane that is near a tie, subnormal or not finite. */
KERNEL Rounded round_to_six_digits(Vec values, unsigned *fallback_lanes)
{
    const Bits bits = (Bits)absolute_value(values);
    const Mask nonzero = (Mask)(values != 0);
    const Vec binary = (Vec)((Mask)(to_vec(bits >> FRACTION_BITS) - EXPONENT_BIAS) & nonzero);
    const Vec significand = (Vec)(bits << 12 >> 12 | (Bits)vall(1));
    const Vec logarithm = binary * (M_LN2 / M_LN10), exponent = round_to_integer(logarithm);
    const Vec scaled = significand * 1e6 * exp10_fraction(logarithm - exponent);
    const Mask lower = (Mask)(scaled < 999999.5 + TIE_MARGIN / 2);
    const Vec exact = vselect(lower, scaled, scaled * 0.1), digits = round_to_integer(exact);
    *fallback_lanes = vbelow(vall(0.5 - TIE_MARGIN), absolute_value(exact - digits)) |
                      vbelow(vall(EXPONENT_BIAS - 1), absolute_value(binary));
    return (Rounded){(Vec)((Mask)digits & nonzero), vselect(lower, exponent - 1, exponent)};
}

/* The six digits and then the last two of `tail`, one per byte. */
KERNEL Bits unpack_digits(Vec digits, Vec tail)
{
    const Vec first = divide_small(digits, 10000), both = divide_small(digits, 100);
    const Bits pairs = to_bits(first) | to_bits(vfma(first, vall(-100), both)) << 16 |
                       to_bits(vfma(both, vall(-100), digits)) << 32 | to_bits(tail) << 48;
    const Shorts powers_of_ten = (Shorts)pairs * 103 >> 10;
    return (Bits)(powers_of_ten | ((Shorts)pairs - powers_of_ten * 10) << 8);
}

/* Part of each lane's text, padded with zero bits. */
typedef struct {
    Bits text, length;
} TextFragment;

/* The digits without trailing zeros, with a point after `integer` bits of them if any follow. */
KERNEL TextFragment format_significand(Bits digits, Bits integer, Mask omits_point)
{
    const Bits top_bit = ((Bits)to_vec(digits | 1) >> FRACTION_BITS) - EXPONENT_BIAS,
               count = (top_bit | 7) + 1;
    const Bits point = select_bits(omits_point, count, integer), text = digits | ZERO_DIGITS;
    const Bits length = select_bits((Mask)count > (Mask)point, count + 8, point);
    return (TextFragment){
        keep_low_bits(keep_low_bits(text, point) | (text >> point << 8 | '.') << point, length), length};
}

KERNEL void write_cells(Vec values, Rounded rounded, G6Cell *cells)
{
    const Vec size = absolute_value(rounded.exponent), hundreds = divide_small(size, 100);
    const Bits unpacked = unpack_digits(rounded.digits, vfma(hundreds, vall(-100), size));
    const Mask scientific = (Mask)(absolute_value(rounded.exponent - 0.5) > 5),
               below_one = (Mask)(rounded.exponent < 0);
    const Bits fixed_exponent = to_bits(rounded.exponent) << 3 & (Bits)~scientific;
    const Mask has_zeros = below_one & ~scientific;
    const TextFragment body = format_significand(unpacked << 16 >> 16, fixed_exponent + 8, has_zeros);

    const Bits sign = (Bits)values >> 63 << 3, none = {};
    const Bits head_length = 8 + sign + ((8 - fixed_exponent) & (Bits)has_zeros);
    const Bits head =
        keep_low_bits((none + 0x3030302e302d /* -0.000 */) >> (8 - sign) << 8 | '\t', head_length);

    const Mask three = (Mask)(size > 99);
    const Bits power =
        select_bits(three, to_bits(hundreds) | unpacked >> 48 << 8 | 0x303030, unpacked >> 48 | 0x3030);
    const Bits suffix =
        (power << 16 | (('e' | '+' << 8) + ((Bits)below_one & ('-' - '+') << 8))) & (Bits)scientific;
    const Bits before_suffix = head_length + body.length;
    const Bits length = before_suffix + ((32 + ((Bits)three & 8)) & (Bits)scientific);

    /* A suffix starts 16 to 72 bits in; its shifts are split to stay below 64. */
    const Bits low = head | body.text << head_length | suffix << 16 << ((before_suffix - 16) & 63);
    const Bits high =
        body.text >> (64 - head_length) | suffix << 8 >> ((72 - before_suffix) & 63) | length << 53;
    const Bits first = SHUFFLE(low, high, LANE_ZIP, 0), second = SHUFFLE(low, high, LANE_ZIP, 1);
    memcpy(cells, &first, sizeof first);
    memcpy(cells + LANES / 2, &second, sizeof second);
}

/* The last vector overlaps the one before it. */
static void prepare_cells(const double *values, size_t count, G6Cell *cells)
{
    for (size_t start = 0; start < count; start += BATCH * LANES) {
        const size_t vectors = MIN(BATCH, (count - start + LANES - 1) / LANES);
        Rounded rounded[BATCH];
        unsigned fallback_lanes[BATCH];
        for (size_t i = 0; i < vectors; i++)
            rounded[i] = round_to_six_digits(vload(values + MIN(start + i * LANES, count - LANES)),
                                             &fallback_lanes[i]);
        for (size_t i = 0; i < vectors; i++) {
            const size_t at = MIN(start + i * LANES, count - LANES);
            write_cells(vload(values + at), rounded[i], cells + at);
        }
        for (size_t i = 0; i < vectors; i++)
            for (unsigned lanes = fallback_lanes[i]; lanes; lanes &= lanes - 1) {
                const size_t at = MIN(start + i * LANES, count - LANES) + (size_t)__builtin_ctz(lanes);
                cells[at] = make_g6_cell(values[at]);
            }
    }
}

const G6Kernels SIMD_NAME(g6_kernels) = {.prepare_cells = prepare_cells};
