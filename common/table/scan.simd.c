/* The kernels of scan.h.  They process text in blocks of 64 bytes, with a bit mask for each class of bytes.
 */
#include "table/scan.h"

#include "base/simd.h"

#include <stdckdint.h>

enum { BLOCK = 64 };

#define CLASS(name, parameters, test)                                      \
    KERNEL uint64_t name parameters                                        \
    {                                                                      \
        uint64_t bits = 0;                                                 \
        UNROLLED                                                           \
        for (size_t at = 0; at < BLOCK; at += sizeof(Bytes)) {             \
            const UnsignedBytes bytes = (UnsignedBytes)vbytes(block + at); \
            bits |= vbyte_bits((Bytes)(test)) << at;                       \
        }                                                                  \
        return bits;                                                       \
    }

CLASS(match_byte, (const char *block, char byte), bytes == (unsigned char)byte)
CLASS(match_range, (const char *block, char low, char high),
      (UnsignedBytes)(bytes - (unsigned char)low) <= (unsigned char)(high - low))

KERNEL uint64_t mask_text_bytes(StringView text, size_t block)
{
    return text.length - block < BLOCK ? (1ULL << (text.length - block)) - 1 : ~0ULL;
}

/* The bytes that directly follow one of `bits`.  `carry` links one block to the next. */
KERNEL uint64_t shift_mask(uint64_t bits, uint64_t *carry)
{
    const uint64_t next = bits << 1 | *carry;
    *carry = bits >> 63;
    return next;
}

/* For each of `starts`, the first byte at or after it that is not in `run`. */
KERNEL uint64_t skip_runs(uint64_t starts, uint64_t run, uint64_t *carry)
{
    uint64_t sum;
    const bool overflows = ckd_add(&sum, starts | *carry, run);
    *carry = overflows;
    return sum & ~run;
}

/* Writes eight offsets at a time, so that the trip count is the same for most blocks.  The stores are
 * volatile because compilers would otherwise gather them into a vector, at twice the cost. */
KERNEL uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *list)
{
    uint32_t *const end = list + __builtin_popcountll(bits);
    if (bits == 0xaaaaaaaaaaaaaaaa) {
        for (uint32_t i = 0; i < BLOCK / 2; i++)
            list[i] = base + 2 * i + 1;
        return end;
    }
    volatile uint32_t *next = list;
    do {
        UNROLLED
        for (int i = 0; i < 8; i++) {
            *next++ = base + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
            bits &= bits - 1;
        }
    } while (bits);
    return end;
}

static ScanResult find_cells(StringView text, const Dialect *dialect, uint32_t *starts)
{
    const char delimiter = dialect->delimiter;
    const bool has_decimal_commas = dialect->has_decimal_commas;
    uint64_t after_newline = 1, after_end = 1, after_edge_byte = 0;
    uint32_t *next = starts + 1;
    size_t line_count = 0;
    starts[0] = 0;
    for (size_t at = 0; at < text.length; at += BLOCK) {
        const char *block = text.bytes + at;
        const uint64_t inside = mask_text_bytes(text, at);
        const uint64_t newlines = match_byte(block, '\n'), ends = newlines | match_byte(block, delimiter);
        const uint64_t forbidden = match_range(block, 0, ' ' - 1) |
                                   (has_decimal_commas ? match_byte(block, ',') | match_byte(block, '.') : 0);
        /* These matter only at the edge of a cell.  0xef starts a byte order mark. */
        const uint64_t edge_bytes =
            match_byte(block, ' ') | match_byte(block, '"') | match_byte(block, '\xef');
        const uint64_t irregular = (forbidden & ~ends) | (ends & shift_mask(newlines, &after_newline)) |
                                   (ends & shift_mask(edge_bytes, &after_edge_byte)) |
                                   (edge_bytes & shift_mask(ends, &after_end));
        if (irregular & inside)
            return (ScanResult){};
        next = list_bits(ends & inside, (uint32_t)at + 1, next);
        line_count += (size_t)__builtin_popcountll(newlines & inside);
    }
    return (ScanResult){(size_t)(next - starts) - 1, line_count, true};
}

static void index_cells(StringView canonical, uint32_t *starts)
{
    *starts++ = 0;
    for (size_t at = 0; at < canonical.length; at += BLOCK)
        starts = list_bits(match_range(canonical.bytes + at, '\t', '\n') & mask_text_bytes(canonical, at),
                           (uint32_t)at + 1, starts);
}

typedef struct {
    uint64_t after_newline, after_end, after_blank_return, in_padding;
    uint64_t in_quotes, after_closing;
    uint64_t in_integer, after_comma, in_fraction;
} Carries;

typedef struct {
    uint64_t ends, first_bytes; /* of cells, without their padding */
    uint64_t newlines, blanks, dropped, irregular;
} BlockMasks;

KERNEL BlockMasks find_padding(const char *block, char delimiter, Carries *carries)
{
    const uint64_t newlines = match_byte(block, '\n'), returns = match_byte(block, '\r');
    const uint64_t delimiters = match_byte(block, delimiter),
                   spaces = delimiter == '\t' ? 0 : match_byte(block, ' ');
    const uint64_t line_starts = shift_mask(newlines, &carries->after_newline);
    const uint64_t cell_starts = shift_mask(newlines | delimiters, &carries->after_end);
    const uint64_t before_newline = match_byte(block + 1, '\n');
    BlockMasks masks = {.ends = newlines | returns | delimiters, .newlines = newlines};
    masks.blanks = newlines & (line_starts | shift_mask(returns & line_starts, &carries->after_blank_return));
    masks.irregular = (returns & ~before_newline) | (match_range(block, 0, ' ' - 1) & ~masks.ends);

    const uint64_t starts = delimiter == ' ' ? line_starts : cell_starts, carry = carries->in_padding;
    const uint64_t content_starts = skip_runs(starts, spaces, &carries->in_padding);
    uint64_t padding = spaces & ~((starts | carry) + spaces);
    if (delimiter == ' ')
        padding |= spaces & (match_byte(block + 1, ' ') | match_byte(block + 1, '\r') | before_newline);
    masks.first_bytes = delimiter == ' ' ? cell_starts & ~spaces : content_starts;
    masks.dropped = returns | masks.blanks | padding;
    return masks;
}

KERNEL void find_quotes(const char *block, Carries *carries, BlockMasks *masks)
{
    const uint64_t quotes = match_byte(block, '"');
    uint64_t inside = quotes ^ carries->in_quotes; /* from an opening quote up to its closing one */
    UNROLLED
    for (int shift = 0; shift < 6; shift++)
        inside ^= inside << (1 << shift);
    carries->in_quotes = inside >> 63;
    masks->irregular |= (inside & masks->ends) | (quotes & inside & ~masks->first_bytes) |
                        (shift_mask(quotes & ~inside, &carries->after_closing) & ~masks->ends);
    masks->dropped |= quotes;
}

/* Every comma must be one that has_decimal_comma() would find. */
KERNEL void check_commas(const char *block, Carries *carries, BlockMasks *masks)
{
    const uint64_t commas = match_byte(block, ',') & ~masks->ends, digits = match_range(block, '0', '9');
    const uint64_t numeric = digits | match_byte(block, '-') | match_byte(block, '+') |
                             match_byte(block, 'e') | match_byte(block, 'E');
    const uint64_t fractions = shift_mask(commas, &carries->after_comma);
    masks->irregular |= (commas & ~skip_runs(masks->first_bytes, numeric, &carries->in_integer)) |
                        (fractions & ~digits) |
                        (skip_runs(fractions, numeric, &carries->in_fraction) & ~masks->ends);
}

/* Copies a whole block for each run of kept bytes; the next run overwrites the excess. */
KERNEL char *copy_kept(const char *block, uint64_t kept, char *out)
{
    for (uint64_t runs = kept & ~(kept << 1); runs; runs &= runs - 1) {
        const int start = __builtin_ctzll(runs);
        memcpy(out + __builtin_popcountll(kept & ((1ULL << start) - 1)), block + start, BLOCK);
    }
    return out + __builtin_popcountll(kept);
}

static CompactResult compact(StringView text, const Dialect *given, char *out, uint32_t *blanks)
{
    const Dialect dialect = *given;
    Carries carries = {.after_newline = 1, .after_end = 1};
    size_t line_count = 0, blank_count = 0;
    for (size_t at = 0; at < text.length; at += BLOCK) {
        const char *block = text.bytes + at;
        const uint64_t inside = mask_text_bytes(text, at);
        BlockMasks masks = find_padding(block, dialect.delimiter, &carries);
        if (!dialect.has_literal_quotes)
            find_quotes(block, &carries, &masks);
        if (dialect.has_literal_empty_quotes)
            masks.irregular |= match_byte(block, '"') & match_byte(block + 1, '"');
        if (dialect.has_decimal_commas)
            check_commas(block, &carries, &masks);
        if (dialect.rejects_ambiguous_points)
            masks.irregular |=
                match_byte(block, '.') & match_range(block + 3, '0', '9') & ~match_range(block + 4, '0', '9');
        if (masks.irregular & inside)
            return (CompactResult){};
        const uint64_t rows = masks.newlines & ~masks.blanks & inside;
        for (uint64_t blank = masks.blanks & inside; blank; blank &= blank - 1)
            blanks[blank_count++] =
                (uint32_t)(line_count + (size_t)__builtin_popcountll(rows & (blank ^ (blank - 1))));
        line_count += (size_t)__builtin_popcountll(rows);
        out = copy_kept(block, ~masks.dropped & inside, out);
    }
    return (CompactResult){out, blank_count};
}

static void convert_delimiters(StringView text, const Dialect *dialect, char *out)
{
    const signed char delimiter = (signed char)dialect->delimiter;
    const signed char to_point = dialect->has_decimal_commas ? ',' ^ '.' : 0;
    for (size_t at = 0; at < text.length; at += sizeof(Bytes)) {
        Bytes bytes = vbytes(text.bytes + at);
        bytes ^= (bytes == delimiter) & (signed char)(delimiter ^ '\t');
        bytes ^= (bytes == ',') & to_point;
        memcpy(out + at, &bytes, sizeof bytes);
    }
}

const ScanKernels SIMD_NAME(scan_kernels) = {
    .find_cells = find_cells,
    .index_cells = index_cells,
    .compact = compact,
    .convert_delimiters = convert_delimiters,
};
