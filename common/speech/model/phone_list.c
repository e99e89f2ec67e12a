#include "speech/model/phone_list.h"

#include "base/memory.h"
#include "text/number.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_TITLE_LINES = 20 };

#define PHONES_COLUMN "phones"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The byte length of the separator at `offset`, or 0. */
static size_t get_space_length(StringView text, size_t offset, bool is_ascii_only)
{
    if (text.bytes[offset] == ' ' || text.bytes[offset] == '\t')
        return 1;
    const size_t length = strlen(NO_BREAK_SPACE);
    return !is_ascii_only && offset + length <= text.length &&
                   memcmp(text.bytes + offset, NO_BREAK_SPACE, length) == 0
               ? length
               : 0;
}

static bool split_at_space(StringView *rest, StringView *word, bool is_ascii_only)
{
    size_t start = 0;
    while (start < rest->length && get_space_length(*rest, start, is_ascii_only))
        start += get_space_length(*rest, start, is_ascii_only);
    size_t end = start;
    while (end < rest->length && !get_space_length(*rest, end, is_ascii_only))
        end++;
    if (end == start)
        return false;
    *word = (StringView){rest->bytes + start, end - start};
    *rest = (StringView){rest->bytes + end, rest->length - end};
    return true;
}

bool split_next_word(StringView *rest, StringView *word)
{
    return split_at_space(rest, word, false);
}

bool split_next_field(StringView *rest, StringView *field)
{
    return split_at_space(rest, field, true);
}

bool view_equals_ignoring_case(StringView text, const char *string)
{
    return text.length == strlen(string) && strncasecmp(text.bytes, string, text.length) == 0;
}

typedef struct {
    const char *key;
    CellVisitor *visit;
    void *context;
} PhoneListReader;

/* Returns the text before the first word that is exactly #. */
static StringView strip_comment(StringView text)
{
    for (StringView rest = text, word; split_next_word(&rest, &word);)
        if (view_is(word, "#"))
            return (StringView){text.bytes, (size_t)(word.bytes - text.bytes)};
    return text;
}

/* Removes what may precede the phones: HTK's [output] symbol, and up to four probabilities.  Integers can be
 * phones, so a probability is a number with a point or an exponent, or an integer among four numbers. */
static StringView strip_annotations(StringView text)
{
    enum { MAX_PROBABILITIES = 4 };
    StringView rest = text, word;
    if (split_next_word(&rest, &word) && word.bytes[0] == '[' && word.bytes[word.length - 1] == ']')
        text = rest;
    rest = text;
    bool has_fraction = false;
    double value;
    for (int count = 1; count <= MAX_PROBABILITIES && split_next_word(&rest, &word) &&
                        isdigit((unsigned char)word.bytes[word.length - 1]) && parse_number(word, &value);
         count++) {
        const bool is_fraction = memchr(word.bytes, '.', word.length) || memchr(word.bytes, '-', word.length);
        has_fraction |= is_fraction;
        if (is_fraction || (has_fraction && count == MAX_PROBABILITIES))
            text = rest;
    }
    return text;
}

static void check_row(void *context, const StringView *cells, SourceLocation location)
{
    const PhoneListReader *reader = context;
    StringView checked[2] = {{}, strip_annotations(strip_comment(cells[1]))}, rest = cells[0], other;
    if (!split_next_word(&rest, &checked[0]) || split_next_word(&rest, &other))
        die_at(location, "'%.*s' is not one word; join its parts with - or _", VIEW_ARGS(cells[0]));
    rest = checked[1];
    if (!split_next_word(&rest, &other))
        die_at(location, "'%.*s' has no phones; write a %s, a tab, then phones with spaces between",
               VIEW_ARGS(checked[0]), reader->key);
    reader->visit(reader->context, checked, location);
}

/* Splits a line at the tab before its phones, or else after its first word.  Returns false for a comment or a
 * blank line. */
static bool split_entry(StringView line, StringView cells[2])
{
    static const char cmudict_comment[] = ";;;";
    cells[1] = line;
    if (!split_next_word(&cells[1], &cells[0]) || view_is(cells[0], "#") ||
        view_is((StringView){cells[0].bytes, MIN(cells[0].length, strlen(cmudict_comment))}, cmudict_comment))
        return false;
    StringView rest = strip_comment(cells[1]), word;
    const char *tab = memchr(rest.bytes, '\t', rest.length);
    if (!tab || strip_annotations(rest).bytes != rest.bytes)
        return true;
    rest = (StringView){tab, rest.length - (size_t)(tab - rest.bytes)};
    if (split_next_word(&rest, &word))
        cells[0].length = (size_t)(tab - cells[0].bytes);
    return true;
}

bool contains_column_name(StringView line, const char *name)
{
    for (size_t start = 0, end = 0; end <= line.length; end++)
        if (end == line.length || !(isalnum((unsigned char)line.bytes[end]) || line.bytes[end] == '_')) {
            if (view_equals_ignoring_case((StringView){line.bytes + start, end - start}, name))
                return true;
            start = end + 1;
        }
    return false;
}

static bool is_plain_header(StringView line, const char *key)
{
    StringView word;
    return split_next_word(&line, &word) && view_equals_ignoring_case(word, key) &&
           split_next_word(&line, &word) && view_equals_ignoring_case(word, PHONES_COLUMN) &&
           !split_next_word(&line, &word);
}

/* Skips a plain header and any title lines above it.  Returns true if the header needs the table reader. */
static bool detect_table_header(Input *input, const char *key)
{
    StringView line, cells[2];
    size_t offset = 0;
    for (uint64_t lines = 1; lines <= MAX_TITLE_LINES && input_peek(input, &offset, &line); lines++) {
        if (!split_entry(line, cells) || !contains_column_name(line, key) ||
            !contains_column_name(line, PHONES_COLUMN))
            continue;
        if (!is_plain_header(line, key))
            return true;
        input_skip(input, offset, lines);
        break;
    }
    return false;
}

/* Plain lines bypass the table reader, because their field count varies and words may contain quotes. */
void phone_list_visit(const char *path, const char *key, CellVisitor *visit, void *context)
{
    PhoneListReader reader = {key, visit, context};
    Input *input = input_open_protected(path, "list of phones");
    if (detect_table_header(input, key))
        table_visit(input, (StringList){(const char *[]){key, PHONES_COLUMN}, 2}, 2, check_row, &reader);
    else
        for (StringView line, cells[2]; input_read_line(input, &line);)
            if (split_entry(line, cells))
                check_row(&reader, cells, input_location(input));
    input_close(input);
}
