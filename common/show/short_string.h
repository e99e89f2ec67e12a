/* Names and numbers formatted for display.  A name may contain any bytes.  Every result is valid UTF-8
 * without control characters or bidirectional formatting characters. */
#ifndef SHOW_SHORT_STRING_H
#define SHOW_SHORT_STRING_H

#include "base/string.h"

enum { MAX_NAME_WIDTH = 60 };

/* Training keeps probabilities above 0 with a floor.  A probability below this value is at that floor. */
static constexpr double NEGLIGIBLE_PROBABILITY = 1e-9;

/* Passed by value. */
typedef struct {
    char text[4 * MAX_NAME_WIDTH + 1];
} ShortString;

/* Writes unprintable bytes as \xNN, and replaces the middle of a name wider than `max_width` by "...". */
ShortString escape_name(StringView name, size_t max_width);
ShortString escape_symbol(const SymbolTable *symbols, size_t index, size_t max_width);
void append_escaped_lines(Buffer *out, StringView lines); /* preserves newlines, and does not truncate */
size_t measure_display_width(StringView text);            /* in terminal cells, after escaping */

[[gnu::format(printf, 1, 2)]] ShortString format_text(const char *format, ...);
ShortString format_significant(double value, int digits); /* significant digits; keeps all integer digits */
ShortString format_to_scale(double value, double scale);  /* rounded at the third digit of `scale` */
ShortString format_probability(double probability);       /* distinguishes 0.9996 from 1 */
ShortString format_percent(double fraction);
ShortString format_plural(uint64_t count, const char *noun); /* "1 row", "2 rows" */

#endif
