/* Converts decimal cells in parallel.  A lane holds eight bytes of one cell; words count from its end. */
#include "table/parse_digits.h"

#include "base/memory.h"
#include "base/simd.h"

enum {
    BATCH = 64,
    SHORT_WORDS = 2,
    LONG_WORDS = 3,
    MAX_EXACT_POWER = 22,   /* of ten, in a double */
    MAX_MISSING_LENGTH = 4, /* of tokens such as NA and null */
    MAX_FAILURES = 4,       /* in a batch, after which the long conversion is used */
};

typedef uint16_t Pairs __attribute__((vector_size(8 * LANES)));
typedef uint32_t Quads __attribute__((vector_size(8 * LANES)));

/* Cells without their sign and exponent. */
typedef struct {
    alignas(CACHE_LINE) int64_t words[LONG_WORDS][BATCH], length[BATCH], sign[BATCH], exponent[BATCH];
} Batch;

KERNEL Mask load_words(const int64_t *from)
{
    return (Mask)vbytes(from);
}

/* Removes a two-digit exponent from the end of a cell. */
KERNEL int64_t strip_exponent(const char *start, const char **end)
{
    const char *at = *end - 4;
    if ((at[0] | ' ') != 'e' || at <= start)
        return 0;
    const unsigned tens = (unsigned)(at[2] - '0'), units = (unsigned)(at[3] - '0');
    if (tens > 9 || units > 9 || ((at[1] - '+') & ~('-' - '+')))
        return 0;
    *end = at;
    return (int64_t)(10 * tens + units) * (',' - at[1]);
}

KERNEL void load_cell(Batch *batch, size_t at, const char *start, const char *end, int words)
{
    const int64_t is_negative = *start == '-';
    if (words == LONG_WORDS)
        batch->exponent[at] = strip_exponent(start, &end);
    UNROLLED
    for (int word = 0; word < words; word++)
        memcpy(&batch->words[word][at], end - 8 * (word + 1), 8);
    batch->length[at] = end - start - is_negative;
    batch->sign[at] = is_negative;
}

/* The value of eight digits, the first in the lowest byte. */
KERNEL Vec combine_digits(Bits digits)
{
    const Pairs pairs = ((Pairs)digits * (10 << 8 | 1)) >> 8;
    const Quads quads = ((Quads)pairs * (100 << 16 | 1)) >> 16;
    const Bits integer = (Bits)(quads * (Quads)((Bits){} + 10000)) + ((Bits)quads >> 32);
    return (Vec)(integer | (Bits)vall(0x1p52)) - 0x1p52;
}

typedef struct {
    Vec values[LONG_WORDS]; /* of each word's digits, after the point is removed */
    Mask fraction_lengths, failed;
} Digits;

KERNEL Digits read_digits(const Batch *batch, size_t at, int words)
{
    const Mask length = load_words(batch->length + at);
    const Bytes lengths = (Bytes)((Quads)(length | length << 32) * 0x01010101);
    Bits text[LONG_WORDS + 1] = {{}}, from_end[LONG_WORDS];
    UNROLLED
    for (int word = 0; word < words; word++) {
        from_end[word] = (Bits){} + 0x0001020304050607 + 0x0808080808080808 * (uint64_t)word;
        text[word] = ((Bits)load_words(batch->words[word] + at) ^ 0x3030303030303030) &
                     (Bits)(lengths > (Bytes)from_end[word]);
    }
    Digits digits;
    Bits after_point = {}, fraction_lengths = {}, non_digits = {};
    UNROLLED
    for (int word = 0; word < words; word++) {
        const Bits points = (Bits)((Bytes)text[word] == ('.' ^ '0')), has_point = (Bits)(points != 0);
        const Bits shifted = after_point | (has_point & (((points & -points) << 8) - 1));
        const Bits contiguous =
            (text[word] & ~shifted) | ((text[word] << 8 | text[word + 1] >> 56) & shifted);
        fraction_lengths |= points & from_end[word];
        after_point |= has_point;
        non_digits |= (Bits)((UnsignedBytes)contiguous > 9);
        digits.values[word] = combine_digits(contiguous);
    }
    fraction_lengths |= fraction_lengths >> 32;
    fraction_lengths |= fraction_lengths >> 16;
    digits.fraction_lengths = (Mask)((fraction_lengths | fraction_lengths >> 8) & 0xff);
    digits.failed = (Mask)(non_digits != 0) | (length + (Mask)after_point < 1) | (length > 8 * words);
    return digits;
}

KERNEL Vec compute_power_of_ten(Mask power, int bits)
{
    static const double squares[] = {1e1, 1e2, 1e4, 1e8, 1e16};
    Vec product = vall(1);
    UNROLLED
    for (int bit = 0; bit < bits; bit++)
        product *= vselect((power & (1 << bit)) != 0, vall(squares[bit]), vall(1));
    return product;
}

/* With a point there are at most 15 digits, so the sum is exact and one division rounds it.  Without one,
 * the sum is the only rounding. */
KERNEL Vec convert_short(const Digits *digits)
{
    return (digits->values[1] * 1e8 + digits->values[0]) / compute_power_of_ten(digits->fraction_lengths, 4);
}

/* The digits are held exactly in two doubles, and the remainder of their quotient corrects it.  A lane
 * fails if the correction's own rounding could change the result. */
KERNEL Vec convert_long(Digits *digits, Mask exponent)
{
    const Mask power = digits->fraction_lengths - exponent;
    const Vec scale = compute_power_of_ten(power, 5),
              leading_digits = digits->values[2] * 1e8 + digits->values[1];
    const Vec product = leading_digits * 1e8,
              rest = vfma(leading_digits, vall(1e8), -product) + digits->values[0];
    const Vec high = product + rest, low = rest - (high - product);
    const Vec quotient = high / scale, correction = (vfma(-quotient, scale, high) + low) / scale;
    const Vec value = quotient + correction * (1 + 0x1p-49);
    digits->failed |= (Mask)((Bits)power > MAX_EXACT_POWER) | (Mask)(leading_digits >= 0x1p52) |
                      (Mask)(value != quotient + correction * (1 - 0x1p-49));
    return value;
}

typedef struct {
    const uint32_t *row;
    size_t column;
} Cursor;

/* Returns a bit for each cell that failed. */
KERNEL uint64_t read_batch(const CellGrid *grid, Cursor *cursor, size_t count, int words, Batch *batch,
                           double *numbers)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t *cell = cursor->row + grid->fields[cursor->column];
        load_cell(batch, i, grid->text + cell[0], grid->text + cell[1] - 1, words);
        if (++cursor->column == grid->field_count)
            *cursor = (Cursor){cursor->row + grid->width, 0};
    }
    uint64_t failed = 0;
    for (size_t i = 0; i < count; i += LANES) {
        Digits digits = read_digits(batch, i, words);
        const Vec value = words == LONG_WORDS ? convert_long(&digits, load_words(batch->exponent + i))
                                              : convert_short(&digits);
        vstore(numbers + i, (Vec)((Bits)value | (Bits)load_words(batch->sign + i) << 63));
        failed |= (uint64_t)vbelow((Vec)(digits.failed & (Mask)vall(-1)), vall(0)) << i;
    }
    return failed & ~0ULL >> (BATCH - count);
}

static size_t read_decimals(const CellGrid *source_grid, double *numbers, uint32_t *unparsed)
{
    const CellGrid grid = *source_grid;
    const size_t total = grid.rows * grid.field_count;
    Cursor cursor = {grid.starts, 0};
    Batch batch = {};
    size_t unparsed_count = 0;
    bool is_long = false;
    for (size_t first = 0; first < total; first += BATCH) {
        const size_t count = MIN((size_t)BATCH, total - first);
        uint64_t failed = is_long ? read_batch(&grid, &cursor, count, LONG_WORDS, &batch, numbers + first)
                                  : read_batch(&grid, &cursor, count, SHORT_WORDS, &batch, numbers + first);
        for (size_t long_failures = 0; failed; failed &= failed - 1) {
            const int at = __builtin_ctzll(failed);
            unparsed[unparsed_count++] = (uint32_t)first + (uint32_t)at;
            long_failures += batch.length[at] > MAX_MISSING_LENGTH;
            is_long |= VFMA_IS_FUSED && long_failures >= MAX_FAILURES;
        }
    }
    return unparsed_count;
}

const DigitKernels SIMD_NAME(digit_kernels) = {.read_decimals = read_decimals};
