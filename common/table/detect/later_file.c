/* Finds the first row of a later file, and rejects a header that differs from the first file's. */
#include "table/detect/detector.h"

#include <strings.h>

/* The first field in which detector->line differs from the header, or else the table's width.  R omits the
 * empty name of its row names. */
static size_t find_header_difference(const Detector *detector)
{
    const SplitLine *header = &detector->format->header, *line = &detector->line;
    const size_t shift = header->count == line->count + 1 && !*header->cells[0];
    size_t field = shift;
    while (field < header->count && line->count + shift == header->count &&
           strcasecmp(header->cells[field], line->cells[field - shift]) == 0)
        field++;
    return field;
}

/* Whether some dialect gives `line` the table's width; if so, sets that dialect. */
static bool match_width(Detector *detector, size_t line)
{
    TableFormat *format = detector->format;
    Dialect dialects[MAX_DIALECTS];
    const size_t count = list_dialects(detector->request->options, dialects), width = format->dialect.width;
    for (size_t i = width == 1 ? count - 1 : 0; i < count; i++) {
        dialects[i].width = width;
        lookahead_split(&detector->lookahead, line, dialects[i], &detector->line);
        if (detector->line.count == width || find_header_difference(detector) == width) {
            format->dialect = dialects[i];
            return true;
        }
    }
    return false;
}

/* Whether detector->line, at the top of a later file, is evidently data rather than another header: it must
 * have a number or a known symbol, and either no unknown text or no column name. */
static bool is_evidently_row(const Detector *detector, const Layout *layout)
{
    const SplitLine *header = &detector->format->header, *line = &detector->line;
    size_t known_count = 0, unknown_count = 0;
    bool has_name = false;
    for (size_t i = 0; i < layout->number_width + layout->symbol_width; i++) {
        const size_t symbol = i - layout->number_width;
        const size_t field =
            i < layout->number_width ? layout->number_fields[i] : layout->symbol_fields[symbol];
        const StringView cell = view_of(line->cells[field]);
        const CellClass class = classify_cell(detector->syntax, cell);
        if (class == CLASS_NUMBER && has_digit(view_of(header->cells[field])) &&
            detector->format->has_unique_header &&
            classify_cell(detector->syntax, view_of(header->cells[field])) == CLASS_NUMBER)
            return false;
        const bool is_known =
            class == CLASS_NUMBER ||
            (i >= layout->number_width && is_known_symbol(&layout->symbols[symbol].column, cell));
        known_count += is_known;
        unknown_count += !is_known && class != CLASS_MISSING;
        has_name |= *cell.bytes && strcasecmp(cell.bytes, header->cells[field]) == 0;
    }
    return unknown_count == 0 || (known_count > 0 && !has_name);
}

bool detect_later_file(Detector *detector, const Layout *layout)
{
    Lookahead *lookahead = &detector->lookahead;
    const TableFormat *format = detector->format;
    size_t other_header = NO_LINE;
    for (size_t line = 0; lookahead_await(lookahead, line); line++) {
        if (!match_width(detector, line))
            continue;
        if (find_header_difference(detector) == format->dialect.width) {
            const size_t header_end = find_header_end(detector, line);
            start_rows(detector, line, header_end, header_end + 1);
            return true;
        }
        if (line < lookahead->comment_count || measure_line(detector, line).is_title)
            continue;
        if (format->header.count == 0 || is_evidently_row(detector, layout))
            break;
        other_header = MIN(other_header, line);
    }
    if (other_header != NO_LINE) {
        match_width(detector, other_header);
        const size_t field = find_header_difference(detector);
        die_at(lookahead_locate(lookahead, other_header),
               "this header differs from that of %s, with '%.*s' for '%.*s' in field %zu; give all files the "
               "same header",
               format->location.file, VIEW_ARGS(view_of(detector->line.cells[field])),
               VIEW_ARGS(view_of(format->header.cells[field])), field + 1);
    }
    if (lookahead->count == lookahead->comment_count)
        return false;
    start_rows(detector, NO_LINE, NO_LINE, find_first_row(detector));
    return true;
}
