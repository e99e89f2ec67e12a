/* The reader's vector kernels, against strtod() and against canonicalize_record(). */
#include "check.h"

#include "base/memory.h"
#include "table/parse_digits.h"

static size_t draw_integer(size_t bound)
{
    return (size_t)lrand48() % bound;
}

static void add_random(Buffer *out, const char *alphabet, size_t length)
{
    while (length--)
        buffer_add(out, (StringView){alphabet + draw_integer(strlen(alphabet)), 1});
}

static Buffer make_padded_buffer(void)
{
    Buffer buffer = {};
    add_random(&buffer, "0123456789.-e", STRING_PADDING);
    return buffer;
}

static StringView finish_padded_text(Buffer *buffer)
{
    memset(buffer_reserve(buffer, 2 * STRING_PADDING), '"', 2 * STRING_PADDING);
    return (StringView){buffer->bytes + STRING_PADDING, buffer->length - STRING_PADDING};
}

enum { SHORT, LONG, EXPONENT, HALFWAY, DIGITS, MALFORMED, STYLES };

static void add_number(Buffer *out, int style)
{
    const double value = (drand48() - 0.5) * pow(10, (double)draw_integer(7) - 1);
    if (style == SHORT) {
        buffer_printf(out, "%.*f", (int)draw_integer(9), value);
    } else if (style == LONG) {
        buffer_printf(out, "%.17g", value);
    } else if (style == EXPONENT) {
        buffer_printf(out, "%.*e", 12 + (int)draw_integer(7), value);
    } else if (style == HALFWAY) {
        /* Between 2^52 and 2^53 a half lies exactly between two doubles. */
        static const char *const endings[] = {"5", "50", "4999", "5001", "500001"};
        buffer_printf(out, "%.0f.%s", floor(0x1p52 * (1 + drand48())),
                      endings[draw_integer(LENGTH(endings))]);
    } else if (style == DIGITS) {
        add_random(out, "0123456789", draw_integer(14));
        add_random(out, ".", draw_integer(2));
        add_random(out, "0099123456789", draw_integer(14));
    } else {
        add_random(out, "0123456789012345678901234567890123456789..-+eE/:,\x80\xb0", draw_integer(26));
    }
}

/* Returns the fraction of cells that the kernel converted. */
static double check_decimals(int style)
{
    enum { CELLS = 60001 };
    Buffer buffer = make_padded_buffer();
    for (size_t i = 0; i < CELLS; i++) {
        add_number(&buffer, style);
        buffer_add(&buffer, view_of("\n"));
    }
    const StringView text = finish_padded_text(&buffer);
    static uint32_t starts[CELLS + 1 + SCAN_PADDING], unparsed[CELLS + SCAN_PADDING];
    static double numbers[CELLS + SCAN_PADDING];
    SIMD_PICK(scan_kernels)->index_cells(text, starts);
    const CellGrid grid = {text.bytes, starts, CELLS, 1, &(uint32_t){}, 1};
    const size_t unparsed_count = SIMD_PICK(digit_kernels)->read_decimals(&grid, numbers, unparsed);
    for (size_t i = 0, unparsed_index = 0; i < CELLS; i++) {
        if (unparsed_index < unparsed_count && unparsed[unparsed_index] == i) {
            unparsed_index++;
            continue;
        }
        char *cell = view_copy((StringView){text.bytes + starts[i], starts[i + 1] - starts[i] - 1}), *end;
        const double expected = strtod(cell, &end);
        CHECK(end > cell && *end == '\0');
        CHECK(numbers[i] == expected && signbit(numbers[i]) == signbit(expected));
        free(cell);
    }
    free(buffer.bytes);
    return 1 - (double)unparsed_count / CELLS;
}

static void add_irregular_line(Buffer *out, char delimiter, size_t cell_variety)
{
    static const char *const cells[] = {"1",      "-2.5", "word",       "12345678901234567890",
                                        "\"a\"",  "3,25", "1,5e-07",    "\"\"",
                                        "",       " b",   "  ",         "c ",
                                        "d e",    "\"",   "\"f,g\"",    "x,1",
                                        "\" h\"", "5\"",  "\"i\"\"j\"", "\t",
                                        "\r",     "1,",   "1,2,3",      "\xef\xbb\xbfk",
                                        "\"3,5\""};
    for (size_t count = draw_integer(4); count > 0; count--) {
        buffer_add(
            out,
            view_of(
                cells[draw_integer(draw_integer(20) ? MIN(cell_variety, LENGTH(cells)) : LENGTH(cells))]));
        buffer_add(out, (StringView){&delimiter, count > 1});
    }
    buffer_add(out, view_of(draw_integer(3) ? "\n" : "\r\n"));
}

static void check_against_records(const Dialect *dialect, StringView raw, StringView compacted,
                                  const uint32_t *blanks, size_t blank_count)
{
    Buffer expected = {};
    size_t rows = 0, blank = 0;
    for (RawLines lines = {raw.bytes, raw.bytes + raw.length, true}; lines.start < lines.end;) {
        const size_t before = expected.length;
        const ParsedRecord record = canonicalize_record(dialect, lines, &expected);
        CHECK(!record.error && record.line_count == 1);
        if (record.is_empty) {
            CHECK(blank < blank_count && blanks[blank++] == rows);
            expected.length = before;
        }
        rows += !record.is_empty;
        lines.start = record.next;
    }
    CHECK(blank == blank_count && expected.length == compacted.length);
    CHECK(!expected.bytes || memcmp(expected.bytes, compacted.bytes, expected.length) == 0);
    free(expected.bytes);
}

/* Returns whether the kernels accepted the text. */
static bool check_compaction(void)
{
    enum { CAPACITY = 4096 };
    static char out[CAPACITY];
    static uint32_t starts[CAPACITY], blanks[CAPACITY];
    const ScanKernels *kernels = SIMD_PICK(scan_kernels);
    const Dialect dialect = {.delimiter = "\t,; "[draw_integer(4)],
                             .has_decimal_commas = draw_integer(2),
                             .has_literal_quotes = !draw_integer(8),
                             .has_literal_empty_quotes = !draw_integer(4)};
    Buffer buffer = make_padded_buffer();
    for (size_t lines = 1 + draw_integer(16), cell_variety = 4 + draw_integer(8); lines > 0; lines--)
        add_irregular_line(&buffer, dialect.delimiter, cell_variety);
    const StringView raw = finish_padded_text(&buffer);
    if (kernels->find_cells(raw, &dialect, starts).is_simple) {
        kernels->convert_delimiters(raw, &dialect, out);
        check_against_records(&dialect, raw, (StringView){out, raw.length}, blanks, 0);
    }
    const CompactResult compacted = kernels->compact(raw, &dialect, out, blanks);
    const StringView text = {out, compacted.end ? (size_t)(compacted.end - out) : 0};
    kernels->convert_delimiters(text, &dialect, out);
    const bool is_accepted =
        compacted.end && kernels->find_cells(text, &(Dialect){.delimiter = '\t'}, starts).is_simple;
    if (is_accepted)
        check_against_records(&dialect, raw, text, blanks, compacted.blank_count);
    free(buffer.bytes);
    return is_accepted;
}

static void test_vector_scanners(void)
{
    enum { TEXTS = 30000 };
    srand48(1);
    double converted_fractions[STYLES];
    for (int style = 0; style < STYLES; style++)
        converted_fractions[style] = check_decimals(style);
    CHECK(converted_fractions[SHORT] == 1);
    CHECK(simd_level() == SIMD_BASELINE ||
          (converted_fractions[LONG] > 0.95 && converted_fractions[EXPONENT] > 0.95));
    size_t accepted_count = 0;
    for (size_t i = 0; i < TEXTS; i++)
        accepted_count += check_compaction();
    CHECK(accepted_count > TEXTS / 4);
}

int main(void)
{
    RUN_TEST(test_vector_scanners());
    return 0;
}
