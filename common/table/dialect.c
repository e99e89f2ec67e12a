/* The scalar record parser.  It handles every record that the vector kernels of scan.h decline. */
#include "table/dialect.h"

#include "base/input.h"
#include "base/limits.h"
#include "base/memory.h"

#include <ctype.h>

/* The longest quoted cell.  The limit is small where the quote is as likely to be data. */
enum { MAX_QUOTED_BYTES = 1 << 20, MAX_AMBIGUOUS_QUOTED_BYTES = 256 };

typedef unsigned char ByteVector __attribute__((vector_size(16)));
typedef uint64_t WordPair __attribute__((vector_size(16)));

typedef struct {
    const Dialect *dialect;
    RawLines raw;
    ParsedRecord result;
} RecordParser;

typedef struct {
    StringView text;
    const char *end; /* its delimiter or newline */
    bool is_quoted, needs_escapes, has_inner_quotes, has_backslash_escapes;
} RawCell;

typedef enum { QUOTE_LITERAL, QUOTE_CLOSED, QUOTE_OPEN, QUOTE_NEEDS_INPUT } QuoteStatus;

#define HOT [[gnu::always_inline]] static inline

/* The first byte that is `target` or a control character, such as the newline. */
HOT const char *find_stop(const char *at, char target)
{
    for (;; at += sizeof(ByteVector)) {
        ByteVector bytes;
        memcpy(&bytes, at, sizeof bytes);
        const WordPair stops = (WordPair)((bytes == (unsigned char)target) | (bytes < ' '));
        if (stops[0] | stops[1]) {
            const unsigned in_second = stops[0] == 0;
            return at + 8 * in_second +
                   (unsigned)__builtin_ctzll(stops[0] | (stops[1] & -(uint64_t)in_second)) / 8;
        }
    }
}

HOT bool is_padding(char byte, char delimiter)
{
    return byte == ' ' || byte == '\r' || (byte == '\t' && delimiter != '\t');
}

HOT const char *skip_padding(const char *at, char delimiter)
{
    while (is_padding(*at, delimiter))
        at++;
    return at;
}

HOT bool ends_cell(char byte, char delimiter)
{
    return byte == delimiter || byte == '\n' || (byte == '\t' && delimiter == ' ');
}

/* The end of the cell if only padding precedes it, or else null. */
HOT const char *find_cell_end(const char *at, char delimiter)
{
    while (!ends_cell(*at, delimiter))
        if (!is_padding(*at++, delimiter))
            return nullptr;
    return at;
}

HOT RawCell scan_plain_cell(const char *start, char delimiter)
{
    RawCell cell = {.end = find_stop(start, delimiter)};
    while (!ends_cell(*cell.end, delimiter)) {
        cell.needs_escapes |= cell.end[0] != '\r' || cell.end[1] != '\n';
        cell.end = find_stop(cell.end + 1, delimiter);
    }
    const char *stop = cell.end;
    while (stop > start && is_padding(stop[-1], delimiter))
        stop--;
    cell.text = (StringView){start, (size_t)(stop - start)};
    return cell;
}

/* An inner quote is doubled, as RFC 4180 has it.  With `has_backslash_escapes` it may instead follow a
 * backslash, as R writes it. */
HOT QuoteStatus scan_quoted_cell(const char *open, const char *limit, char delimiter,
                                 bool has_backslash_escapes, RawCell *cell)
{
    bool needs_escapes = false, has_inner_quotes = false;
    for (const char *at = open + 1; at < limit && (at = find_stop(at, '"')) < limit; at++) {
        if (*at == '"' && !(has_backslash_escapes && at[-1] == '\\')) {
            const char *end = find_cell_end(at + 1, delimiter);
            if (end) {
                *cell = (RawCell){{open + 1, (size_t)(at - open - 1)},
                                  end,
                                  true,
                                  needs_escapes,
                                  has_inner_quotes,
                                  has_backslash_escapes};
                return QUOTE_CLOSED;
            }
            if (*++at != '"')
                return QUOTE_LITERAL;
        }
        has_inner_quotes |= *at == '"';
        needs_escapes = true;
    }
    return QUOTE_OPEN;
}

static size_t count_tabbed_cells(const char *line)
{
    size_t cell_count = 1;
    for (; *line != '\n'; line++)
        cell_count += *line == '\t';
    return cell_count;
}

/* Between tabs a quote is often data, so it extends past its cell only if the rows would be ragged. */
static QuoteStatus resolve_quote_between_tabs(const RecordParser *parser, const RawCell *plain)
{
    const Dialect *dialect = parser->dialect;
    const bool is_alone = plain->text.length == 1;
    if (dialect->has_strict_quotes)
        return QUOTE_OPEN;
    if (is_alone && dialect->width <= 1)
        return QUOTE_LITERAL;
    if (dialect->has_unknown_delimiter ||
        parser->result.cell_count + count_tabbed_cells(plain->end) != dialect->width)
        return QUOTE_OPEN;
    /* The line has the table's width, so only a ragged next line shows that the record continues. */
    const char *line_end = memchr(plain->end, '\n', (size_t)(parser->raw.end - plain->end)),
               *next_line = line_end + 1;
    const bool is_last = plain->end == line_end;
    if (dialect->width == 1 || (!is_last && scan_quoted_cell(plain->text.bytes, line_end, '\t', false,
                                                             &(RawCell){}) != QUOTE_CLOSED))
        return QUOTE_LITERAL;
    if (next_line == parser->raw.end)
        return parser->raw.is_final ? QUOTE_LITERAL : QUOTE_NEEDS_INPUT;
    const bool ends_sentence =
        (is_alone || !is_last) && (*next_line == '#' || *skip_padding(next_line, '\t') == '\n');
    return ends_sentence || count_tabbed_cells(next_line) == dialect->width ? QUOTE_LITERAL : QUOTE_OPEN;
}

/* For a quote that RFC 4180 does not close before the next delimiter.  False if it needs more input. */
static bool read_irregular_quote(RecordParser *parser, const char *open, QuoteStatus status, RawCell *cell)
{
    const Dialect *dialect = parser->dialect;
    const size_t max_length = dialect->has_unknown_delimiter ? MAX_AMBIGUOUS_QUOTED_BYTES : MAX_QUOTED_BYTES;
    const size_t available = (size_t)(parser->raw.end - open);
    const char *limit = open + MIN(max_length, available);
    bool is_truncated = available < max_length && !parser->raw.is_final;
    if (dialect->delimiter == '\t') {
        status = status == QUOTE_OPEN ? resolve_quote_between_tabs(parser, cell) : status;
        if (status == QUOTE_NEEDS_INPUT)
            return false;
        limit = status == QUOTE_OPEN ? limit : cell->end;
        is_truncated &= status == QUOTE_OPEN;
    }
    for (int has_backslash_escapes = 0; has_backslash_escapes < 2 && status != QUOTE_CLOSED;
         has_backslash_escapes++) {
        status = scan_quoted_cell(open, limit, dialect->delimiter, has_backslash_escapes, cell);
        if (status == QUOTE_OPEN && is_truncated)
            return false;
    }
    if (status == QUOTE_OPEN && dialect->delimiter != '\t' && dialect->delimiter != ' ')
        parser->result.error = "a quote opens a cell and is never closed; close it, or quote and double it";
    if (status == QUOTE_CLOSED && dialect->has_unknown_delimiter &&
        memchr(cell->text.bytes, '\n', cell->text.length))
        parser->result.error = "a quote here closes on a later line; give -d , if they make one cell, or -d "
                               "tab if the quotes are data";
    return true;
}

HOT bool read_cell(RecordParser *parser, const char *at, RawCell *cell)
{
    const char delimiter = parser->dialect->delimiter;
    const char *start = skip_padding(at, delimiter);
    *cell = scan_plain_cell(start, delimiter);
    if (*start == '"' && !parser->dialect->has_literal_quotes &&
        !(parser->dialect->has_literal_empty_quotes && cell->text.length == 2 && start[1] == '"')) {
        const QuoteStatus status = scan_quoted_cell(start, cell->end, delimiter, false, cell);
        if (status != QUOTE_CLOSED && !read_irregular_quote(parser, start, status, cell))
            return false;
        const char *const end = cell->text.bytes + cell->text.length;
        const bool has_padding = cell->text.bytes[0] == ' ' || end[-1] == ' ';
        if (has_padding && view_trim(cell->text).length)
            cell->text = view_trim(cell->text);
    }
    parser->result.is_empty &= cell->text.length == 0 && !cell->is_quoted;
    if (cell->text.length == 0 && !cell->is_quoted && delimiter == '\t' && *at == ' ')
        cell->text = (StringView){at, 1};
    return true;
}

static char *write_escaped(RecordParser *parser, const RawCell *cell, char *out)
{
    const char *const end = cell->text.bytes + cell->text.length;
    if (cell->has_inner_quotes)
        *out++ = '"';
    for (const char *at = cell->text.bytes; at < end; at++) {
        if (cell->has_inner_quotes && at + 1 < end && at[1] == '"' &&
            (*at == '"' || (*at == '\\' && cell->has_backslash_escapes)))
            *out++ = *++at;
        at += at + 1 < end && *at == '\r' && at[1] == '\n';
        parser->result.line_count += *at == '\n';
        if (*at == '\0')
            parser->result.error =
                "the input has NUL bytes, so it is not text; if it is UTF-16, convert it with iconv";
        const char letter = *at == '\t' ? 't' : *at == '\n' ? 'n' : *at == '\r' ? 'r' : *at == '\0' ? '0' : 0;
        if (letter)
            *out++ = '\\';
        *out++ = letter ? letter : *at;
    }
    if (cell->has_inner_quotes)
        *out++ = '"';
    return out;
}

HOT const char *skip_numeric(const char *at, const char *end)
{
    while (at < end && (isdigit((unsigned char)*at) || *at == '-' || *at == '+' || *at == 'e' || *at == 'E'))
        at++;
    return at;
}

/* The offset of the decimal comma, or else the length of the cell. */
HOT size_t find_decimal_comma(StringView cell)
{
    const char *const end = cell.bytes + cell.length, *const comma = skip_numeric(cell.bytes, end);
    const bool is_decimal = end - comma > 1 && *comma == ',' && isdigit((unsigned char)comma[1]) &&
                            skip_numeric(comma + 1, end) == end;
    return is_decimal ? (size_t)(comma - cell.bytes) : cell.length;
}

bool has_decimal_comma(StringView cell)
{
    return find_decimal_comma(cell) < cell.length;
}

bool may_group_thousands(StringView cell, char mark)
{
    if (cell.length < 5 || cell.length > 8 || cell.bytes[cell.length - 4] != mark)
        return false;
    const size_t sign = cell.bytes[0] == '-' || cell.bytes[0] == '+';
    for (size_t i = sign; i < cell.length; i++)
        if (i != cell.length - 4 && !isdigit((unsigned char)cell.bytes[i]))
            return false;
    return cell.length - sign >= 5 && cell.length - sign <= 7 && cell.bytes[sign] != '0';
}

/* Rewrites `out`, a copy of `cell`, if the cell is an integer such as 1.234.567.  Returns the end of the
 * copy. */
static char *remove_thousands_points(StringView cell, char *out)
{
    size_t length = cell.length;
    while (length > 8 && cell.bytes[length - 4] == '.')
        length -= 4;
    if (!may_group_thousands((StringView){cell.bytes, length}, '.'))
        return out + cell.length;
    for (size_t i = 0; i < cell.length; i++)
        if (cell.bytes[i] != '.')
            *out++ = cell.bytes[i];
    return out;
}

HOT void write_cell(RecordParser *parser, const RawCell *cell, Buffer *out)
{
    enum { SHORT = 32 };
    const size_t length = cell->text.length, capacity = (cell->needs_escapes ? 2 * length + 2 : length) + 1;
    char *start = out->length + capacity + STRING_PADDING <= out->capacity ? out->bytes + out->length
                                                                           : buffer_reserve(out, capacity);
    char *end = start + length;
    if (cell->needs_escapes)
        end = write_escaped(parser, cell, start);
    else if (length <= SHORT)
        memcpy(start, cell->text.bytes, SHORT);
    else
        memcpy(start, cell->text.bytes, length);
    const Dialect *dialect = parser->dialect;
    const size_t field = parser->result.cell_count;
    const bool is_text = dialect->text_fields && (field >= dialect->width || dialect->text_fields[field]);
    if (dialect->has_decimal_commas && !is_text)
        start[cell->needs_escapes ? (size_t)(end - start) : find_decimal_comma(cell->text)] = '.';
    if (dialect->removes_points && !is_text && !cell->needs_escapes)
        end = remove_thousands_points(cell->text, start);
    else if (dialect->rejects_ambiguous_points && !is_text && may_group_thousands(cell->text, '.'))
        parser->result.error =
            "a point here may mark thousands; give --decimal comma if it does, or else --decimal point";
    *end = '\t';
    buffer_commit(out, end + 1);
}

ParsedRecord canonicalize_record(const Dialect *dialect, RawLines raw, Buffer *out)
{
    RecordParser parser = {dialect, raw, {.line_count = 1, .is_empty = true}};
    const size_t length_before = out->length;
    const char *at = raw.start + (memcmp(raw.start, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    for (;; at++) {
        RawCell cell;
        if (!read_cell(&parser, at, &cell)) {
            out->length = length_before;
            return (ParsedRecord){};
        }
        write_cell(&parser, &cell, out);
        parser.result.cell_count++;
        at = cell.end;
        if (parser.result.cell_count > MAX_COLUMNS) {
            parser.result.error = "the line has more than the limit of columns; put each row on its own line";
            at = memchr(at, '\n', (size_t)(raw.end - at));
        }
        if (dialect->delimiter == ' ' && *at != '\n') {
            const char *next = skip_padding(at, ' ');
            at = *next == '\n' ? next : next - 1;
        }
        if (*at == '\n')
            break;
    }
    out->bytes[out->length - 1] = '\n';
    parser.result.next = at + 1;
    return parser.result;
}

StringView unquote_cell(StringView cell, Buffer *scratch)
{
    if (cell.length < 4 || cell.bytes[0] != '"' || cell.bytes[cell.length - 1] != '"')
        return cell;
    char *const start = buffer_reserve(scratch, cell.length), *out = start;
    for (size_t i = 1; i + 1 < cell.length; i++) {
        if (cell.bytes[i] == '"' && (++i + 1 == cell.length || cell.bytes[i] != '"'))
            return cell;
        *out++ = cell.bytes[i];
    }
    return (StringView){start, (size_t)(out - start)};
}

StringView take_cell(StringView *line)
{
    const char *tab = memchr(line->bytes, '\t', line->length);
    const StringView cell = {line->bytes, tab ? (size_t)(tab - line->bytes) : line->length};
    const size_t taken = cell.length + (tab != nullptr);
    *line = (StringView){line->bytes + taken, line->length - taken};
    return cell;
}
