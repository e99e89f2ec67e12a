/* The first non-blank lines of a file, read on demand and split in any dialect, but not consumed. */
#ifndef TABLE_DETECT_LOOKAHEAD_H
#define TABLE_DETECT_LOOKAHEAD_H

#include "base/input.h"
#include "table/dialect.h"
#include "table/options.h"

typedef struct {
    size_t start, end; /* offsets in the unread bytes */
    uint64_t lines_before;
    bool follows_blank;
} LookaheadLine;

/* Initialize `input` and `options`, and free() `lines`.  Lines that match --comment are omitted. */
typedef struct {
    Input *input;
    const TableOptions *options;
    LookaheadLine *lines;
    size_t count, capacity;
    size_t comment_count; /* the leading lines that start with # */
    size_t offset;
    uint64_t lines_seen;
} Lookahead;

/* The canonical cells of one record.  Zero-initialize it; it is reusable. */
typedef struct {
    const char **cells;
    size_t count, capacity;
    Buffer text;
    size_t end, line_count; /* of the record, which may span several lines */
    bool is_empty, starts_quoted;
} SplitLine;

/* Blocks until the line arrives.  False past the end of the file or past the lookahead limit. */
bool lookahead_await(Lookahead *lookahead, size_t line);
StringView lookahead_get_text(const Lookahead *lookahead, size_t line);
SourceLocation lookahead_locate(const Lookahead *lookahead, size_t line);

/* Whether the line is a comment that cannot be a row: "# text", "##text", or a genome browser's "track". */
bool lookahead_is_prose(const Lookahead *lookahead, size_t line);

/* A leading "# " is not part of the first cell. */
void lookahead_split(Lookahead *lookahead, size_t line, Dialect dialect, SplitLine *split);
void split_line_free(SplitLine *split);

#endif
