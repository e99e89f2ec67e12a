/* "%.6g" for one number at a time.  One multiplication finds the digits, and a table by decimal exponent
 * gives the layout, so no branch depends on whether a probability is 0, 1, 0.03 or 3e-87. */
#include "text/number.h"

#include "base/memory.h"
#include "text/decimal.h"

#include <math.h>

enum { DIGITS = 6, MAX_EXPONENT = 296, DECADES = 2 * MAX_EXPONENT + 1 };

/* Digits are found with this many bits after the point.  The tables' rounding errors, below 2e-13 of
 * the value, are less than the last of those bits. */
enum { GUARD_BITS = 20, GUARD_UNIT = 1 << GUARD_BITS };

/* The layout of the numbers with one decimal exponent. */
typedef struct {
    double scale;                /* scales them to 6 digits and the guard bits */
    char suffix[8];              /* the exponent, if it is written */
    uint8_t prefix_length;       /* how much of "0.000" comes first */
    uint8_t point;               /* the digits before the point; all, if the prefix has it */
    uint8_t lengths[DIGITS + 1]; /* up to the suffix, by the number of significant digits */
    uint8_t suffix_length;
} Decade;

static Decade decades[DECADES];
static double ceilings[DECADES]; /* from here up, a number certainly rounds into the next decade */
static uint32_t triples[1000];   /* three digits, one per byte */

static void initialize_decade(Decade *decade, int exponent)
{
    const bool scientific = exponent < -4 || exponent >= DIGITS;
    const int integer_digits = scientific ? 1 : exponent + 1;
    if (scientific)
        decade->suffix_length = (uint8_t)(format_exponent(decade->suffix, exponent) - decade->suffix);
    decade->prefix_length = (uint8_t)(integer_digits > 0 ? 0 : 2 - integer_digits);
    decade->point = (uint8_t)(integer_digits > 0 ? integer_digits : DIGITS);
    for (int count = 1; count <= DIGITS; count++)
        decade->lengths[count] = (uint8_t)(integer_digits <= 0      ? count
                                           : count > integer_digits ? count + 1
                                                                    : integer_digits);
}

static void fill_tables(void)
{
    double power = 1;
    for (int exponent = 0; exponent <= MAX_EXPONENT; exponent++) {
        decades[MAX_EXPONENT + exponent].scale = 1e5 * GUARD_UNIT / power;
        decades[MAX_EXPONENT - exponent].scale = 1e5 * GUARD_UNIT * power;
        ceilings[MAX_EXPONENT + exponent] = 9.99999501 * power;
        ceilings[MAX_EXPONENT - exponent] = 9.99999501 / power;
        power *= 10;
    }
    for (int i = 0; i < DECADES; i++)
        initialize_decade(&decades[i], i - MAX_EXPONENT);
    for (uint32_t i = 0; i < LENGTH(triples); i++)
        triples[i] = i / 100 | i / 10 % 10 << 8 | i % 10 << 16;
}

static inline void put_word(char *out, uint64_t word)
{
    memcpy(out, &word, sizeof word);
}

char *format_g6(char *out, double value)
{
    static LazyTable tables = {.once = PTHREAD_ONCE_INIT};
    ensure_filled(&tables, fill_tables);
    enum { MAX_BINARY = 979 }; /* keeps the decade, and the one above it, within the tables */
    const uint64_t bits = get_double_bits(value), unsigned_bits = bits << 1;
    const int binary = ((int)(unsigned_bits >> (FRACTION_BITS + 1)) - EXPONENT_BIAS) & -(unsigned_bits != 0);
    if (__builtin_expect(binary < -MAX_BINARY || binary > MAX_BINARY, 0))
        return format_rounded(out, value, DIGITS);
    const size_t lower = (size_t)get_decimal_exponent(binary) + MAX_EXPONENT;
    const Decade *decade = &decades[lower + (fabs(value) >= ceilings[lower])];
    const uint64_t scaled = (uint64_t)(int64_t)(fabs(value) * decade->scale) + GUARD_UNIT / 2 + 1;
    const uint32_t number = (uint32_t)(scaled >> GUARD_BITS);
    if (__builtin_expect(scaled % GUARD_UNIT < 2 || number > 999999, 0)) /* near a tie */
        return format_rounded(out, value, DIGITS);

    const uint64_t digits = triples[number / 1000] | (uint64_t)triples[number % 1000] << 24;
    const size_t count = (size_t)(63 ^ __builtin_clzll(digits | 1)) / 8 + 1;
    const size_t point = decade->point, prefix_length = decade->prefix_length;
    const size_t length = decade->lengths[count], suffix_length = decade->suffix_length;
    *out = '-';
    out += bits >> 63;
    memcpy(out, "0.00000", 8);
    out += prefix_length;
    put_word(out, digits | ZERO_DIGITS);
    put_word(out + point, (digits | ZERO_DIGITS) >> 8 * point << 8 | '.');
    memcpy(out + length, decade->suffix, sizeof decade->suffix);
    return out + length + suffix_length;
}

G6Cell make_g6_cell(double value)
{
    char text[1 + NUMBER_CAPACITY] = "\t";
    G6Cell cell;
    cell.length = (uint8_t)(format_g6(text + 1, value) - text);
    memcpy(cell.text, text, sizeof cell.text);
    return cell;
}

/* With two lanes the kernel is slower than the tables. */
static bool should_use_kernel(size_t count)
{
    return count >= MAX_LANES && simd_level() != SIMD_BASELINE;
}

void prepare_g6_cells(const double *values, size_t count, G6Cell *cells)
{
    if (should_use_kernel(count))
        SIMD_PICK(g6_kernels)->prepare_cells(values, count, cells);
    else
        for (size_t i = 0; i < count; i++)
            cells[i] = make_g6_cell(values[i]);
}

char *format_g6_cells(char *out, const double *values, size_t count)
{
    enum { BATCH = 128 };
    size_t done = 0;
    while (should_use_kernel(count - done)) {
        G6Cell cells[BATCH];
        const size_t batch = MIN(count - done, BATCH);
        prepare_g6_cells(values + done, batch, cells);
        for (size_t i = 0; i < batch; i++)
            out = put_g6_cell(out, &cells[i]);
        done += batch;
    }
    for (; done < count; done++) {
        *out = '\t';
        out = format_g6(out + 1, values[done]);
    }
    return out;
}
