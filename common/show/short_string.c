/* Escaping and truncation of names, and rounding of numbers, for display. */
#include "show/short_string.h"

#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    size_t length, width; /* in bytes, and in terminal cells */
    bool is_escaped;
} Glyph;

static Glyph decode_glyph(StringView text, size_t offset)
{
    /* East Asian scripts and emoji take two cells. */
    static const uint32_t wide_ranges[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                              {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                              {0x20000, 0x3fffd}};
    uint32_t code_point;
    const size_t length =
        utf8_decode_printable((StringView){text.bytes + offset, text.length - offset}, &code_point);
    if (!length)
        return (Glyph){.length = 1, .width = 4, .is_escaped = true};
    bool is_wide = false;
    for (size_t i = 0; i < LENGTH(wide_ranges); i++)
        is_wide |= code_point >= wide_ranges[i][0] && code_point <= wide_ranges[i][1];
    return (Glyph){length, is_wide ? 2 : 1, false};
}

size_t measure_display_width(StringView text)
{
    size_t width = 0;
    for (size_t offset = 0; offset < text.length;) {
        const Glyph glyph = decode_glyph(text, offset);
        width += glyph.width;
        offset += glyph.length;
    }
    return width;
}

/* Writes at most four bytes and a NUL.  Returns the end of the glyph. */
static char *write_glyph(char *out, const char *bytes, Glyph glyph)
{
    if (glyph.is_escaped)
        return out + snprintf(out, 5, "\\x%02x", (unsigned char)*bytes);
    return (char *)memcpy(out, bytes, glyph.length) + glyph.length;
}

void append_escaped_lines(Buffer *out, StringView lines)
{
    for (size_t offset = 0; offset < lines.length;) {
        const Glyph glyph = lines.bytes[offset] == '\n' ? (Glyph){.length = 1} : decode_glyph(lines, offset);
        buffer_commit(out, write_glyph(buffer_reserve(out, 5), lines.bytes + offset, glyph));
        offset += glyph.length;
    }
}

ShortString escape_name(StringView name, size_t max_width)
{
    if (view_is(name, " "))
        return format_text("(space)");
    max_width = MAX(5, MIN(max_width, MAX_NAME_WIDTH));
    const size_t width = measure_display_width(name);
    const size_t prefix_width = width <= max_width ? width : (max_width - 2) / 2;
    const size_t suffix_width = width <= max_width ? 0 : max_width - 3 - prefix_width;
    ShortString result = {};
    char *end = result.text;
    bool has_ellipsis = false;
    for (size_t offset = 0, column = 0; offset < name.length;) {
        const Glyph glyph = decode_glyph(name, offset);
        if (column + glyph.width > prefix_width && width - column > suffix_width) {
            end = has_ellipsis ? end : stpcpy(end, "...");
            has_ellipsis = true;
        } else {
            end = write_glyph(end, name.bytes + offset, glyph);
        }
        column += glyph.width;
        offset += glyph.length;
    }
    return result;
}

ShortString escape_symbol(const SymbolTable *symbols, size_t index, size_t max_width)
{
    return index < symbol_table_count(symbols)
               ? escape_name(symbol_table_name(symbols, (Symbol)index), max_width)
               : format_text("(other)");
}

ShortString format_text(const char *format, ...)
{
    char text[4 * sizeof(ShortString)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    ShortString result = {};
    size_t length = MIN(strlen(text), sizeof result.text - 1);
    while ((text[length] & 0xc0) == 0x80 && length > 0)
        length--; /* truncate at a character boundary */
    memcpy(result.text, text, length);
    return result;
}

static int get_decimal_exponent(double value)
{
    return value != 0 && isfinite(value) ? (int)floor(log10(fabs(value))) : 0;
}

ShortString format_significant(double value, int digits)
{
    if (isnan(value))
        return format_text("NA");
    const int integer_digits = get_decimal_exponent(fabs(value) + 0.5) + 1;
    return format_text("%.*g", integer_digits <= 12 ? MAX(digits, integer_digits) : digits, value + 0.0);
}

ShortString format_to_scale(double value, double scale)
{
    const int digits = 3 + get_decimal_exponent(value) - get_decimal_exponent(scale);
    return digits < 1 ? format_text("0") : format_significant(value, MIN(digits, 17));
}

ShortString format_probability(double probability)
{
    if (probability > 0 && probability < NEGLIGIBLE_PROBABILITY)
        return format_text("~0");
    return format_significant(probability,
                              probability > 0.99 ? MIN(1 - get_decimal_exponent(1 - probability), 7) : 3);
}

ShortString format_percent(double fraction)
{
    return isnan(fraction) ? format_text("NA") : format_text("%.1f%%", 100 * fraction);
}

ShortString format_plural(uint64_t count, const char *noun)
{
    return format_text("%ju %s%s", (uintmax_t)count, noun, count == 1 ? "" : "s");
}
