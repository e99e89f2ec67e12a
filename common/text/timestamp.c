/* Parses ISO 8601 timestamps from left to right. */
#include "text/timestamp.h"

#include <ctype.h>

/* Consumes `prefix` if the text starts with it. */
static bool skip_prefix(StringView *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    const bool matches = text->length >= length && memcmp(text->bytes, prefix, length) == 0;
    if (matches)
        *text = (StringView){text->bytes + length, text->length - length};
    return matches;
}

static bool starts_with_digit(StringView text)
{
    return text.length > 0 && isdigit((unsigned char)text.bytes[0]);
}

/* Consumes exactly `count` digits, and returns their value, or -1 if there are fewer. */
static int read_digits(StringView *text, size_t count)
{
    int value = 0;
    for (; count > 0; count--, text->bytes++, text->length--) {
        if (!starts_with_digit(*text))
            return -1;
        value = 10 * value + (text->bytes[0] - '0');
    }
    return value;
}

/* The days since 1970.  A year that starts in March has its leap day last; 400 years keep it positive. */
static int count_days(int year, int month, int day)
{
    const int shifted_year = year + 400 - (month <= 2),
              day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return 365 * shifted_year + shifted_year / 4 - shifted_year / 100 + shifted_year / 400 + day_of_year -
           865565;
}

/* Consumes hh, hh:mm or hh:mm:ss, with or without colons, and a fraction of the last unit.  Returns the
 * seconds, or -1. */
static double read_time(StringView *text)
{
    double seconds = 0, unit = 3600 * 60;
    do {
        const int value = read_digits(text, 2);
        unit /= 60;
        if (value < 0 || value > (unit == 3600 ? 24 : unit == 60 ? 59 : 60))
            return -1;
        seconds += value * unit;
    } while (unit > 1 && (skip_prefix(text, ":") || starts_with_digit(*text)));
    if (skip_prefix(text, ".") || skip_prefix(text, ","))
        while (starts_with_digit(*text))
            seconds += read_digits(text, 1) * (unit /= 10);
    return seconds < 24 * 3600 + 1 ? seconds : -1;
}

bool parse_timestamp(StringView text, double *days)
{
    const int year = read_digits(&text, 4);
    const bool has_hyphens = skip_prefix(&text, "-");
    const int month = read_digits(&text, 2);
    const int day = has_hyphens && text.length == 0          ? 1
                    : has_hyphens == skip_prefix(&text, "-") ? read_digits(&text, 2)
                                                             : -1;
    if (year < 0 || month < 1 || month > 12 || day < 1 ||
        count_days(year, month, day) >= count_days(year + month / 12, month % 12 + 1, 1))
        return false;
    double seconds = 0, offset = 0;
    if (skip_prefix(&text, "T") || skip_prefix(&text, " ")) {
        seconds = read_time(&text);
        skip_prefix(&text, " ");
        const bool is_west = skip_prefix(&text, "-");
        if (is_west || skip_prefix(&text, "+"))
            offset = read_time(&text);
        else if (!skip_prefix(&text, "Z"))
            skip_prefix(&text, "UTC");
        if (seconds < 0 || offset < 0)
            return false;
        seconds += is_west ? offset : -offset;
    }
    *days = count_days(year, month, day) + seconds / (24 * 3600);
    return text.length == 0;
}
