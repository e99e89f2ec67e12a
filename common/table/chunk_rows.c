/* Splits a chunk into canonical rows: with the vector kernels if possible, and otherwise record by record. */
#include "table/chunk.h"

#include "base/input.h"
#include "table/scan.h"

#include <ctype.h>

/* Empties the canonical text, and returns a buffer of `size` bytes for it. */
static char *reserve_text(Chunk *chunk, size_t size)
{
    chunk->canonical.length = 0;
    char *text =
        (char *)memset(buffer_reserve(&chunk->canonical, size + 2 * STRING_PADDING), 0, STRING_PADDING) +
        STRING_PADDING;
    chunk->canonical.length = STRING_PADDING;
    chunk->text = text;
    return text;
}

static uint32_t *reserve_starts(Chunk *chunk, size_t cell_count)
{
    uint32_t *starts = scratch_reserve(&chunk->start_scratch, cell_count + 1 + SCAN_PADDING, sizeof *starts);
    chunk->starts = starts;
    return starts;
}

/* For a table of one column, whose lines are mostly numbers or single letters. */
static bool may_contain_header(StringView header, StringView text, size_t line_count)
{
    if (header.length == 0 || (header.length > 1 && text.length == 2 * line_count))
        return false;
    return memchr(text.bytes, tolower((unsigned char)*header.bytes), text.length) ||
           memchr(text.bytes, toupper((unsigned char)*header.bytes), text.length);
}

/* Whether each line has the table's width and is a row. */
static bool has_only_rows(const Chunk *chunk, const Layout *layout, ScanResult scan)
{
    const size_t width = layout->dialect->width;
    const LineFilter filter = layout->line_filter;
    const char *const text = chunk->text;
    if (scan.cell_count != scan.line_count * width)
        return false;
    if (width == 1 && filter.preamble.length == 0 &&
        !may_contain_header(filter.header, (StringView){text, chunk->starts[scan.cell_count]},
                            scan.cell_count))
        return true;
    for (const uint32_t *row = chunk->starts, *end = row + scan.cell_count; row < end; row += width)
        if (text[row[width] - 1] != '\n' ||
            (may_be_other_line(&filter, text, row) &&
             classify_line(&layout->line_filter, (StringView){text + row[0], row[width] - row[0] - 1}) !=
                 LINE_ROW))
            return false;
    return true;
}

static void add_skip(Chunk *chunk, size_t row, SkipReason reason, size_t line_count)
{
    SkippedLines *last = chunk->skip_count ? &chunk->skips[chunk->skip_count - 1] : nullptr;
    if (last && last->row == row && last->reason == reason) {
        last->line_count += (uint32_t)line_count;
        return;
    }
    if (chunk->skip_count == chunk->skip_capacity)
        chunk->skips =
            reserve(chunk->skips, &chunk->skip_capacity, chunk->skip_count + 1, sizeof *chunk->skips);
    chunk->skips[chunk->skip_count++] = (SkippedLines){(uint32_t)row, (uint32_t)line_count, reason};
}

static bool has_comma(StringView cell)
{
    const uint64_t ones = UINT64_MAX / 0xff, unparsed = load_prefix(cell) ^ ones * ',';
    return cell.length > sizeof unparsed ? memchr(cell.bytes, ',', cell.length) != nullptr
                                         : ((unparsed - ones) & ~unparsed & ones << 7) != 0;
}

static bool has_commas_in_text(const Chunk *chunk, const Dialect *dialect, size_t cells)
{
    for (size_t field = 0; field < dialect->width; field++)
        for (size_t cell = field; dialect->text_fields[field] && cell < cells; cell += dialect->width)
            if (has_comma(chunk_get_cell(chunk, cell)))
                return true;
    return false;
}

static ScanResult scan_compacted_text(Chunk *chunk, const Layout *layout, StringView raw, uint32_t *starts)
{
    const ScanKernels *kernels = SIMD_PICK(scan_kernels);
    const Dialect *dialect = layout->dialect;
    char *out = reserve_text(chunk, raw.length);
    const CompactResult compacted = kernels->compact(raw, dialect, out, starts);
    if (!compacted.end || (compacted.blank_count && layout->has_empty_rows && dialect->width == 1))
        return (ScanResult){};
    for (size_t i = 0; i < compacted.blank_count; i++)
        add_skip(chunk, starts[i], SKIP_BLANK, 1);
    const StringView text = {out, (size_t)(compacted.end - out)};
    /* The kernel converts every comma, so text fields must first be checked for commas. */
    Dialect first_pass = *dialect;
    first_pass.has_decimal_commas &= !dialect->text_fields;
    if (first_pass.delimiter != '\t' || first_pass.has_decimal_commas)
        kernels->convert_delimiters(text, &first_pass, out);
    const ScanResult scan = kernels->find_cells(text, &(Dialect){.delimiter = '\t'}, starts);
    if (!dialect->text_fields)
        return scan;
    if (has_commas_in_text(chunk, dialect, scan.cell_count))
        return (ScanResult){};
    kernels->convert_delimiters(text, dialect, out);
    return scan;
}

/* `text` starts at a line.  Databases end their output with "(12 rows)", and DOS with Ctrl-Z. */
static bool starts_with_comment(const Layout *layout, StringView text)
{
    if (layout->comment && view_starts_with(text, layout->comment))
        return true;
    if (text.bytes[0] != '(')
        return view_starts_with(text, "\x1a\n");
    size_t end = 1;
    while (isdigit((unsigned char)text.bytes[end]))
        end++;
    const StringView rest = {text.bytes + end, text.length - end};
    return end > 1 && !layout->dialect->has_literal_quotes &&
           (view_starts_with(rest, " rows)") || view_starts_with(rest, " row)") ||
            view_starts_with(rest, " rows affected)"));
}

static bool starts_with_marker(StringView text)
{
    return view_starts_with(text, INCOMPLETE_MARKER "\n") || view_starts_with(text, INCOMPLETE_MARKER "\r\n");
}

/* Whether a comment or the incomplete marker starts with `initial`. */
static bool has_special_line(const Layout *layout, StringView raw, char initial)
{
    for (const char *at = raw.bytes, *end = at + raw.length; (at = memchr(at, initial, (size_t)(end - at)));
         at++) {
        const StringView rest = {at, (size_t)(end - at)};
        if ((at == raw.bytes || at[-1] == '\n') &&
            (starts_with_comment(layout, rest) || starts_with_marker(rest)))
            return true;
    }
    return false;
}

static bool find_rows_with_kernels(Chunk *chunk, const Layout *layout, StringView raw)
{
    /* In a wider table, the marker and the row count have the wrong width. */
    if ((layout->comment && has_special_line(layout, raw, *layout->comment)) ||
        (layout->dialect->width == 1 &&
         (has_special_line(layout, raw, '#') || has_special_line(layout, raw, '('))))
        return false;
    const ScanKernels *kernels = SIMD_PICK(scan_kernels);
    uint32_t *starts = reserve_starts(chunk, raw.length);
    ScanResult scan = kernels->find_cells(raw, layout->dialect, starts);
    chunk->text = raw.bytes;
    if (!scan.is_simple)
        scan = scan_compacted_text(chunk, layout, raw, starts);
    else if (layout->dialect->delimiter != '\t')
        kernels->convert_delimiters(raw, layout->dialect, reserve_text(chunk, raw.length));
    chunk->row_count = scan.line_count;
    return scan.is_simple && has_only_rows(chunk, layout, scan);
}

static void describe_width_error(Chunk *chunk, const Dialect *dialect, StringView line, size_t cell_count)
{
    const char *advice = line.bytes[0] == '#' ? "give --comment '#' to skip comments below the header"
                         : cell_count == 1    ? "if the line is not a row, remove it or give --comment"
                         : cell_count < dialect->width ? "write NA for a missing cell"
                         : dialect->width == 1         ? ONE_ROW_PER_LINE
                         : dialect->delimiter == ' '   ? "quote a cell that contains a space, or give -d"
                         : dialect->delimiter == ','
                             ? "quote a cell that contains a comma, and write decimals with a point"
                             : "quote a cell that contains the delimiter";
    buffer_printf(&chunk->error, "%zu field%s where the table has %zu; %s", cell_count,
                  cell_count == 1 ? "" : "s", dialect->width, advice);
}

/* Pads an invalid line to `width` with empty cells, or merges its extra cells into the last. */
static void resize_line(Buffer *text, size_t start, size_t cell_count, size_t width)
{
    for (size_t at = start, cell = 1; at < text->length; at++)
        if (text->bytes[at] == '\t' && cell++ >= width)
            text->bytes[at] = ' ';
    text->length--;
    for (; cell_count < width; cell_count++)
        buffer_add(text, view_of("\t"));
    buffer_add(text, view_of("\n"));
}

typedef enum { RECORD_KEPT, RECORD_SKIPPED, RECORD_DEFERRED } RecordOutcome;

/* Spreadsheets leave empty rows below a table, so an empty record is a row only if other text follows it.
 * `*text_start` caches the position of that text. */
static RecordOutcome resolve_empty_record(Chunk *chunk, const Layout *layout, RawLines raw,
                                          ParsedRecord record, StringView line, const char **text_start)
{
    const Dialect *dialect = layout->dialect;
    const bool may_be_row = layout->has_empty_rows && record.cell_count == dialect->width;
    if ((layout->has_space_symbol && view_is(line, " ")) || (may_be_row && dialect->has_literal_quotes))
        return RECORD_KEPT;
    const char *at = MAX(*text_start, raw.start);
    while (may_be_row && at < raw.end &&
           (*at == dialect->delimiter || *at == '\n' || *at == '\r' || *at == ' '))
        at++;
    *text_start = at;
    if (may_be_row && at < raw.end) {
        if (dialect->width == 1)
            add_skip(chunk, chunk->row_count, SKIP_NOTHING, 0);
        return RECORD_KEPT;
    }
    if (may_be_row && !raw.is_final)
        return RECORD_DEFERRED;
    add_skip(chunk, chunk->row_count, may_be_row && dialect->width > 1 ? SKIP_EMPTY_END : SKIP_BLANK, 1);
    return RECORD_SKIPPED;
}

/* An invalid record is deferred with an error message, unless it `is_reported` already. */
static RecordOutcome resolve_record(Chunk *chunk, const Layout *layout, ParsedRecord record, StringView line,
                                    bool is_reported)
{
    const LineType type = classify_line(&layout->line_filter, line);
    if (type == LINE_HEADER || type == LINE_SUMMARY || type == LINE_PREAMBLE) {
        const SkipReason reason = type == LINE_HEADER    ? SKIP_HEADER
                                  : type == LINE_SUMMARY ? SKIP_SUMMARY
                                                         : SKIP_SILENT;
        add_skip(chunk, chunk->row_count, reason, record.line_count);
        return RECORD_SKIPPED;
    }
    if (is_reported)
        return RECORD_KEPT;
    if (record.error)
        buffer_printf(&chunk->error, "%s", record.error);
    else if (type == LINE_OTHER_HEADER)
        buffer_printf(&chunk->error,
                      "this header differs from the first; give all parts of the table the same header");
    else if (record.cell_count != layout->dialect->width)
        describe_width_error(chunk, layout->dialect, line, record.cell_count);
    else if (type == LINE_WITHOUT_DATE)
        buffer_printf(
            &chunk->error,
            "field %zu has a word among dates, so this line is a note or a header; remove it, skip it with "
            "--comment, or list the word in --na if the date is missing",
            layout->line_filter.key_field + 1);
    return chunk->error.length ? RECORD_DEFERRED : RECORD_KEPT;
}

static void find_rows_by_record(Chunk *chunk, const Layout *layout, ChunkRange range)
{
    const size_t width = layout->dialect->width;
    Buffer *text = &chunk->canonical;
    RawLines raw = range.raw;
    reserve_text(chunk, 0);
    chunk->row_count = chunk->skip_count = 0;
    for (const char *text_start = raw.start; raw.start < range.stop && chunk->row_count < range.max_rows;) {
        const StringView rest = {raw.start, (size_t)(raw.end - raw.start)};
        if (starts_with_marker(rest)) {
            buffer_printf(&chunk->error, INCOMPLETE_MARKER); /* input_peek() reports it */
            break;
        }
        if (starts_with_comment(layout, rest)) {
            add_skip(chunk, chunk->row_count, SKIP_SILENT, 1);
            raw.start = (const char *)memchr(rest.bytes, '\n', rest.length) + 1;
            continue;
        }
        const size_t start = text->length;
        const ParsedRecord record = canonicalize_record(layout->dialect, raw, text);
        const StringView line = {text->bytes + start, text->length - start - 1};
        const RecordOutcome outcome =
            !record.next      ? RECORD_DEFERRED
            : record.is_empty ? resolve_empty_record(chunk, layout, raw, record, line, &text_start)
                              : resolve_record(chunk, layout, record, line, range.is_invalid);
        text->length = outcome == RECORD_KEPT ? text->length : start;
        chunk->needs_input = outcome == RECORD_DEFERRED && !chunk->error.length;
        if (outcome == RECORD_DEFERRED)
            break;
        raw.start = record.next;
        if (outcome == RECORD_SKIPPED)
            continue;
        chunk->is_ragged = record.cell_count != width;
        if (chunk->is_ragged)
            resize_line(text, start, record.cell_count, width);
        chunk->row_count++;
        if (record.line_count > 1)
            add_skip(chunk, chunk->row_count, SKIP_SILENT, record.line_count - 1);
    }
    chunk->next = raw.start;
    chunk->text = text->bytes + STRING_PADDING;
    SIMD_PICK(scan_kernels)
        ->index_cells((StringView){chunk->text, text->length - STRING_PADDING},
                      reserve_starts(chunk, chunk->row_count * width));
}

void chunk_find_rows(Chunk *chunk, const Layout *layout, ChunkRange range)
{
    enum { MAX_SCAN_BYTES = 4 << 20 }; /* bounds chunk->starts, which needs capacity for one cell per byte */
    const StringView raw = {range.raw.start, (size_t)(range.stop - range.raw.start)};
    chunk->next = range.stop;
    if (raw.length > MAX_SCAN_BYTES || range.is_invalid || !find_rows_with_kernels(chunk, layout, raw) ||
        chunk->row_count > range.max_rows)
        find_rows_by_record(chunk, layout, range);
}
