/* Converts a record, as users and programs save it, to a canonical line.  A canonical line has tabs between
 * cells, decimal points, and \t, \n or \r for those characters.  A cell is quoted only if it arrived quoted
 * and contains a quote. */
#ifndef TABLE_DIALECT_H
#define TABLE_DIALECT_H

#include "base/string.h"

typedef struct {
    char delimiter; /* a space stands for any run of spaces and tabs */
    size_t width;   /* cells per row, or 0 while that is unknown */
    bool has_decimal_commas;
    bool rejects_ambiguous_points; /* 1.234 may mean 1234 */
    bool removes_points;           /* 1.234 does mean 1234 */
    const bool *text_fields;       /* null, or for each field whether the three flags above do not apply */
    bool has_literal_quotes;       /* the input is already canonical */
    bool has_literal_empty_quotes; /* "" is a word, as it is in tab-separated text with a bare header */
    bool has_strict_quotes; /* the header is quoted, so even between tabs every leading quote opens a cell */
    bool has_unknown_delimiter; /* there is one column, which may or may not be CSV */
} Dialect;

/* Complete lines, followed by STRING_PADDING readable bytes. */
typedef struct {
    const char *start, *end;
    bool is_final; /* no lines will follow */
} RawLines;

typedef struct {
    const char *next; /* null, with nothing written, if the record may continue past the last line */
    size_t cell_count, line_count;
    bool is_empty;     /* it has only delimiters and spaces */
    const char *error; /* or null */
} ParsedRecord;

/* Appends the first record of `raw` to `out`, with a newline. */
ParsedRecord canonicalize_record(const Dialect *dialect, RawLines raw, Buffer *out);

/* The value of a canonical cell: `cell` itself, or its unquoted text in `scratch`. */
StringView unquote_cell(StringView cell, Buffer *scratch);

/* Whether `cell` has one comma, before a digit, and otherwise only the characters of a number. */
bool has_decimal_comma(StringView cell);

/* Whether `cell` is like 1,234 or 1.234, with the given mark. */
bool may_group_thousands(StringView cell, char mark);

/* Removes the first cell and its tab from a canonical line, and returns the cell. */
StringView take_cell(StringView *line);

#endif
