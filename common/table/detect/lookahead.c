/* Reads and splits the first lines of a file for format detection. */
#include "table/detect/lookahead.h"

#include "base/limits.h"
#include "base/memory.h"

enum {
    MAX_LINES = 64,
    MIN_LINES = 3,
    MAX_BYTES = 16 << 20,
    MAX_COMMENTS = 1 << 20,
    MAX_ROW_LIKE_COMMENTS = 1000
};

static bool is_track_line(StringView text)
{
    return (view_starts_with(text, "track ") && memchr(text.bytes, '=', text.length)) ||
           (view_starts_with(text, "browser ") && !memchr(text.bytes, '\t', text.length) &&
            !memchr(text.bytes, ',', text.length) && !memchr(text.bytes, ';', text.length));
}

[[noreturn]] static void reject_column_count(const Lookahead *lookahead, size_t line)
{
    die_at(lookahead_locate(lookahead, line),
           "the line has more than the limit of %d columns; if they are rows, put each on its own line",
           MAX_COLUMNS);
}

/* Counts the likeliest delimiter, so that an oversized line is rejected before it is copied. */
static bool has_too_many_columns(StringView line)
{
    size_t count = 0;
    for (const char *delimiter = "\t;, "; line.length > MAX_COLUMNS && *delimiter && count == 0; delimiter++)
        for (size_t i = 1; i < line.length && count < MAX_COLUMNS; i++)
            count += line.bytes[i] == *delimiter && (*delimiter != ' ' || line.bytes[i - 1] != ' ');
    return count >= MAX_COLUMNS;
}

/* Many consecutive lines such as "#12,3.5", or several at the end of the file, are rows. */
static bool reclassify_comments(Lookahead *lookahead, size_t min_count)
{
    size_t first = lookahead->count;
    while (first > 0 && lookahead->count == lookahead->comment_count &&
           !lookahead_is_prose(lookahead, first - 1))
        first--;
    if (lookahead->count - first < min_count)
        return false;
    lookahead->comment_count = first;
    lookahead->count = MIN(lookahead->count, first + MAX_LINES);
    return true;
}

bool lookahead_await(Lookahead *lookahead, size_t line)
{
    const TableOptions *options = lookahead->options;
    for (bool follows_blank = false; lookahead->count <= line;) {
        const size_t start = lookahead->offset, count = lookahead->count - lookahead->comment_count;
        StringView text;
        if (count >= (start > MAX_BYTES ? MIN_LINES : MAX_LINES))
            return false;
        if (!input_peek(lookahead->input, &lookahead->offset, &text)) {
            reclassify_comments(lookahead, 2);
            return false;
        }
        if (lookahead->count % MAX_ROW_LIKE_COMMENTS == 0 &&
            reclassify_comments(lookahead, MAX_ROW_LIKE_COMMENTS))
            return false;
        if (start > 2 * (size_t)MAX_LINE_BYTES + 2 || lookahead->comment_count > MAX_COMMENTS)
            die_at((SourceLocation){input_location(lookahead->input).file, 0},
                   "the first rows follow more than %d MB of blank lines or %d comments; give --skip",
                   2 * (MAX_LINE_BYTES >> 20), MAX_COMMENTS);
        lookahead->lines_seen++;
        if (options->comment && view_starts_with(text, options->comment))
            continue;
        if ((options->is_passthrough ? text : view_trim(text)).length == 0) {
            follows_blank = true;
            continue;
        }
        lookahead->lines =
            reserve(lookahead->lines, &lookahead->capacity, lookahead->count + 1, sizeof *lookahead->lines);
        lookahead->lines[lookahead->count++] =
            (LookaheadLine){start, lookahead->offset, lookahead->lines_seen - 1, follows_blank};
        follows_blank = false;
        if (count == 0 && !options->is_passthrough &&
            (view_trim(text).bytes[0] == '#' || is_track_line(text)))
            lookahead->comment_count++;
        else if (has_too_many_columns(text))
            reject_column_count(lookahead, lookahead->count - 1);
    }
    return true;
}

StringView lookahead_get_text(const Lookahead *lookahead, size_t line)
{
    size_t offset = lookahead->lines[line].start;
    StringView text;
    input_peek(lookahead->input, &offset, &text);
    return view_trim(text);
}

SourceLocation lookahead_locate(const Lookahead *lookahead, size_t line)
{
    SourceLocation location = input_location(lookahead->input);
    location.line += lookahead->lines[line].lines_before + 1;
    return location;
}

bool lookahead_is_prose(const Lookahead *lookahead, size_t line)
{
    const StringView text = lookahead_get_text(lookahead, line);
    return line < lookahead->comment_count &&
           (text.bytes[0] != '#' || (text.length > 1 && (text.bytes[1] == ' ' || text.bytes[1] == '#')));
}

/* Leaves capacity for one more cell. */
static void index_cells(SplitLine *split, size_t count)
{
    split->count = count;
    split->cells = reserve(split->cells, &split->capacity, count + 1, sizeof *split->cells);
    char *cell = split->text.bytes;
    for (size_t i = 0; i < count; i++) {
        split->cells[i] = cell;
        while (*cell != '\t' && *cell != '\n')
            cell++;
        *cell++ = '\0';
    }
}

void lookahead_split(Lookahead *lookahead, size_t line, Dialect dialect, SplitLine *split)
{
    enum { MAX_CONTINUATION_BYTES = 5 << 10 };
    const StringView text = lookahead_get_text(lookahead, line);
    const size_t start = line < lookahead->comment_count && view_starts_with(text, "# ")
                             ? (size_t)(text.bytes + 1 - input_unread(lookahead->input).bytes)
                             : lookahead->lines[line].start;
    split->starts_quoted = view_starts_with(text, "\"");
    /* Outside CSV a quote may be data, and a live stream may never close it, so it is followed to the next
     * line only if the dialect's width is known. */
    const bool may_continue = dialect.delimiter == ',' || dialect.delimiter == ';' || dialect.width > 1;
    for (size_t end = lookahead->lines[line].end, next_end = end;; end = MAX(end, next_end)) {
        const char *bytes = input_unread(lookahead->input).bytes;
        split->text.length = 0;
        const RawLines raw = {bytes + start, bytes + end, !may_continue || next_end == 0};
        const ParsedRecord record = canonicalize_record(&dialect, raw, &split->text);
        if (record.cell_count > MAX_COLUMNS)
            reject_column_count(lookahead, line);
        if (record.next) {
            split->end = (size_t)(record.next - bytes);
            split->line_count = record.line_count;
            split->is_empty = record.is_empty;
            index_cells(split, record.cell_count);
            return;
        }
        next_end =
            end - start < MAX_CONTINUATION_BYTES + text.length ? input_await_line(lookahead->input, end) : 0;
    }
}

void split_line_free(SplitLine *split)
{
    free(split->cells);
    free(split->text.bytes);
}
