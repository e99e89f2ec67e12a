/* Splits a cell into a calendar part and a time of day, and orders the calendar's fields. */
#include "table/date_key.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

typedef struct {
    double numbers[3]; /* of the calendar part, in the order written */
    size_t digit_counts[3], count;
    int named_month; /* from 1; 0 if the month is not a word */
    double seconds;  /* since midnight; NaN if there is no time of day */
    char separator;  /* the last character before the second number, such as W in 2027-W05 */
} DateParts;

/* The index from 1 of the name in `list` that `word` abbreviates, or 0. */
static int find_abbreviation(const char *list, StringView word)
{
    StringView name;
    for (int index = 1; word.length >= 3 && list_next_item(&list, &name); index++)
        if (word.length <= name.length && strncasecmp(name.bytes, word.bytes, word.length) == 0)
            return index;
    return 0;
}

static double read_digits(const char **cursor, const char *end)
{
    double value = 0;
    while (*cursor < end && isdigit((unsigned char)**cursor))
        value = 10 * value + (*(*cursor)++ - '0');
    return value;
}

static bool add_word(DateParts *parts, StringView word)
{
    const int month = find_abbreviation(
        "january,february,march,april,may,june,july,august,september,october,november,december", word);
    if (word.length == 2 && tolower(word.bytes[1]) == 'm' && parts->seconds < 13 * 3600)
        parts->seconds = fmod(parts->seconds, 12 * 3600) + (tolower(word.bytes[0]) == 'p') * 12 * 3600;
    parts->named_month = month ? month : parts->named_month;
    return month || !isnan(parts->seconds) || (word.length == 1 && strchr("TQMW", word.bytes[0])) ||
           find_abbreviation("monday,tuesday,wednesday,thursday,friday,saturday,sunday,\u5e74,\u6708,\u65e5",
                             word);
}

static bool split_date(StringView cell, DateParts *parts)
{
    for (const char *cursor = cell.bytes, *end = cursor + cell.length; cursor < end;) {
        const char *start = cursor;
        while (cursor < end && (isalpha((unsigned char)*cursor) || *cursor & 0x80))
            cursor++;
        if (cursor > start && !add_word(parts, (StringView){start, (size_t)(cursor - start)}))
            return false;
        if (cursor > start)
            continue;
        const double number = read_digits(&cursor, end);
        if (cursor == start) {
            if (!strchr("-/:.,+ []", *cursor++))
                return false;
        } else if (isnan(parts->seconds) && cursor - start <= 2 && end - cursor > 2 && *cursor == ':') {
            parts->seconds = number * 3600;
            for (double unit = 60; unit >= 1 && cursor < end && *cursor == ':'; unit /= 60) {
                cursor++;
                parts->seconds += unit * read_digits(&cursor, end);
            }
        } else if (isnan(parts->seconds) || (parts->named_month && parts->count == 1 && start[-1] == ' ')) {
            if (parts->count == 3)
                return false;
            parts->separator = parts->count == 1 ? start[-1] : parts->separator;
            parts->digit_counts[parts->count] = (size_t)(cursor - start);
            parts->numbers[parts->count++] = number;
        }
    }
    return true;
}

static double make_key(double year, double month, double day)
{
    if (month < 1 || month > 12 || day < 1 || day > 31)
        return NAN;
    year += year < 69 ? 2000 : year < 100 ? 1900 : 0; /* as strptime() reads %y */
    return year * YEAR_KEY + (month * 31 + day) * DAY_KEY;
}

/* The key of the calendar part, or NaN.  1.2.10 is a version, and +0123,1 is a number. */
static double get_calendar_key(const DateParts *parts, bool is_day_first)
{
    enum { NO_YEAR = 100 };
    const double *numbers = parts->numbers;
    const size_t *digits = parts->digit_counts, count = parts->count;
    const bool is_year_first = digits[0] == 4 && numbers[0] >= 1000;
    if (parts->named_month && count == 1)
        return numbers[0] > 31 ? make_key(numbers[0], parts->named_month, 1)
                               : make_key(NO_YEAR, parts->named_month, numbers[0]);
    if (parts->named_month && count == 2)
        return make_key(numbers[!is_year_first], parts->named_month, numbers[is_year_first]);
    if (count < 2 || parts->separator == ',')
        return count == 0 && !isnan(parts->seconds) ? 0 : NAN;
    if (is_year_first && (parts->separator == 'W' || (count == 2 && digits[1] == 3))) {
        const double day = parts->separator == 'W' ? 7 * (numbers[1] - 1) + numbers[2] : numbers[1];
        return day <= 371 && numbers[0] < 2200 ? make_key(numbers[0], 1, 1) + day * DAY_KEY : NAN;
    }
    if (is_year_first)
        return make_key(numbers[0], numbers[1], count == 3 ? numbers[2] : 1);
    if (count == 3 &&
        (digits[2] == 4 || (digits[2] == 2 && (parts->separator != '.' || digits[0] + digits[1] == 4))))
        return make_key(numbers[2], numbers[is_day_first], numbers[!is_day_first]);
    return NAN;
}

bool parse_date_keys(StringView cell, double keys[2])
{
    DateParts parts = {.seconds = NAN};
    const bool is_split = split_date(cell, &parts);
    for (size_t i = 0; i < 2; i++)
        keys[i] = is_split ? get_calendar_key(&parts, i) + fmax(parts.seconds, 0) : NAN;
    return !isnan(keys[0]) || !isnan(keys[1]);
}
