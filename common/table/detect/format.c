/* Finds the header and the first row.  Requested names identify the header if possible, and otherwise its
 * cells do.  With a model the search ends at the first line that the model can read, so that a filter does
 * not delay a live stream. */
#include "table/detect/detector.h"

static Fields find_named_fields(const Detector *detector, const SplitLine *header)
{
    return fields_find(detector->request, &(StringList){header->cells, header->count}, header->count);
}

/* Whether detector->line has any of the requested names, or else all of them. */
static bool has_names(const Detector *detector, bool needs_all)
{
    Fields fields = find_named_fields(detector, &detector->line);
    const bool has = needs_all
                         ? fields.matched_name_count > fields.has_default_sequence && !fields.error.length
                         : fields.matched_name_count > 0;
    fields_free(&fields);
    return has;
}

/* Whether the model can read `row`, with the columns of the format's header or else by position. */
static bool fits_model(const Detector *detector, const SplitLine *row, bool needs_known_symbols)
{
    const TableRequest *request = detector->request;
    const SplitLine *header = &detector->format->header;
    Fields fields =
        header->count ? find_named_fields(detector, header) : fields_find(request, nullptr, row->count);
    bool fits = request->column_count > 0 && fields.error.length == 0 && !row->is_empty;
    for (size_t i = 0; fits && i < request->column_count; i++) {
        const Column *column = &request->columns[i];
        const StringView cell = view_of(row->cells[fields.observed.items[i]]);
        fits = is_known_symbol(column, cell) || (!needs_known_symbols && accepts_any_text(column)) ||
               classify_cell(detector->syntax, cell) <= CLASS_NUMBER;
    }
    fields_free(&fields);
    return fits;
}

/* Whether the model can read `line`; if so, sets the dialect. */
static bool match_row(Detector *detector, size_t line)
{
    const TableRequest *request = detector->request;
    const Lookahead *lookahead = &detector->lookahead;
    if (request->column_count == 0 || lookahead_is_prose(lookahead, line) ||
        (line > lookahead->comment_count && view_is(lookahead_get_text(lookahead, line), "\"\"")))
        return false;
    Dialect dialects[MAX_DIALECTS], dialect = choose_dialect(detector, line);
    if (!fits_model(detector, &detector->line, line < lookahead->comment_count)) {
        /* The delimiter may be part of a symbol. */
        dialect = dialects[list_dialects(request->options, dialects) - 1];
        if (dialect.width != 1 || !is_known_symbol(request->columns, lookahead_get_text(lookahead, line)))
            return false;
    }
    detector->format->dialect = dialect;
    return true;
}

/* The width of `line` in `dialect` if the next record has the same width, or else 0. */
static size_t get_shared_width(Detector *detector, size_t line, Dialect dialect)
{
    const bool agrees =
        split_as_header(detector, line, dialect) && detector->line.count == detector->next_line.count;
    return agrees ? detector->line.count : 0;
}

typedef enum { NO_MATCH, NAMES_MATCH, NAMES_AND_WIDTH_MATCH } HeaderMatch;

/* Tests whether `line` has the requested names and the width of the next record. */
static HeaderMatch match_header(Detector *detector, size_t line, Dialect *matched)
{
    Dialect dialects[MAX_DIALECTS];
    const size_t count = list_dialects(detector->request->options, dialects);
    HeaderMatch match = NO_MATCH;
    for (size_t i = 0; i < count; i++) {
        lookahead_split(&detector->lookahead, line, dialects[i], &detector->line);
        dialects[i].width = detector->line.count;
        if ((dialects[i].width == 1 && i + 1 < count) || !has_names(detector, true))
            continue;
        /* If a likelier delimiter splits both lines, spaces are part of the names. */
        const size_t width = get_shared_width(detector, line, dialects[i]);
        bool is_inside_names = false;
        for (size_t j = 0; j < i && dialects[i].width > 1 && (width == 0 || dialects[i].delimiter == ' ');
             j++)
            is_inside_names |= dialects[j].width > 1 && get_shared_width(detector, line, dialects[j]) > 1;
        if (is_inside_names)
            continue;
        if (width > 0) {
            *matched = dialects[i];
            matched->width = width;
            return NAMES_AND_WIDTH_MATCH;
        }
        if (match == NO_MATCH) {
            *matched = dialects[i];
            match = NAMES_MATCH;
        }
    }
    return match;
}

/* Returns the line that has the requested names, and sets `row` to a line that the model can read if the
 * search ends there.  Either result sets the dialect.  A comment yields to an uncommented header. */
static size_t find_named_header(Detector *detector, size_t *row)
{
    enum { MAX_COMMENTED_HEADER_LINES = 4 };
    const TableOptions *options = detector->request->options;
    Lookahead *lookahead = &detector->lookahead;
    size_t line = 0, header = NO_LINE;
    for (; lookahead_await(lookahead, line) && line < lookahead->comment_count; line++)
        if (!options->header && match_row(detector, line)) {
            *row = line;
            return NO_LINE;
        }
    line = MIN(line, lookahead->comment_count);
    Dialect dialect = {}, matched = {};
    for (line -= MIN(line, MAX_COMMENTED_HEADER_LINES); *row == NO_LINE && lookahead_await(lookahead, line);
         line++) {
        const bool is_comment = line < lookahead->comment_count;
        const HeaderMatch match = options->no_header ? NO_MATCH : match_header(detector, line, &matched);
        if (match == NAMES_AND_WIDTH_MATCH || (match == NAMES_MATCH && !is_comment && header == NO_LINE)) {
            header = line;
            dialect = matched;
        } else if (!is_comment && !(options->header && line == lookahead->comment_count) &&
                   match_row(detector, line)) {
            *row = line;
        }
        if (!is_comment && (match == NAMES_AND_WIDTH_MATCH || header < lookahead->comment_count))
            break;
    }
    if (header != NO_LINE)
        detector->format->dialect = dialect;
    return header;
}

static size_t find_unnamed_header(Detector *detector, size_t row)
{
    const TableOptions *options = detector->request->options;
    const Lookahead *lookahead = &detector->lookahead;
    if (options->no_header || options->is_passthrough)
        return options->no_header ? NO_LINE : 0;
    size_t line = find_header_candidate(detector);
    if (line == NO_LINE)
        return NO_LINE;
    HeaderVerdict verdict = line == row ? LINE_IS_ROW : judge_header(detector, line);
    const size_t commented = line == lookahead->comment_count &&
                                     (verdict == LINE_IS_ROW || (verdict == LINE_IS_AMBIGUOUS &&
                                                                 measure_line(detector, line).value_count))
                                 ? find_commented_header(detector)
                                 : NO_LINE;
    if (commented != NO_LINE) {
        const SourceLocation location = lookahead_locate(lookahead, commented);
        notice("%s:%ju: took this comment as the header; give --no-header if it is not one", location.file,
               (uintmax_t)location.line);
        return commented;
    }
    const bool is_underlined = verdict != LINE_IS_ROW && line + 1 < lookahead->count &&
                               is_rule(lookahead_get_text(lookahead, line + 1));
    measure_line(detector, line);
    if (options->header || is_underlined || verdict == LINE_IS_HEADER ||
        (line != row && has_names(detector, false)))
        return line;
    const size_t first_row = find_first_row(detector);
    if (verdict == LINE_IS_ROW && first_row < lookahead->comment_count)
        verdict = judge_header(detector, line = first_row);
    if (verdict != LINE_IS_ROW && detector->request->column_count == 0 &&
        !view_starts_with(lookahead_get_text(lookahead, line), ">"))
        die_at(lookahead_locate(lookahead, line),
               "cannot tell whether this line is a header or a row; give -H or --no-header");
    return NO_LINE;
}

void start_rows(Detector *detector, size_t header, size_t last_header_line, size_t first_row)
{
    Lookahead *lookahead = &detector->lookahead;
    Dialect *dialect = &detector->format->dialect;
    const size_t top = MIN(header, first_row);
    const StringView text = lookahead_get_text(lookahead, top);
    dialect->has_literal_empty_quotes =
        dialect->delimiter == '\t' && dialect->width > 1 && !memchr(text.bytes, '"', text.length);
    dialect->has_strict_quotes = header != NO_LINE && dialect->width > 1 && view_starts_with(text, "\"") &&
                                 text.bytes[text.length - 1] == '"';
    dialect->has_literal_quotes &= dialect->width > 1;
    if (!detector->request->options->is_passthrough)
        detect_decimal_mark(detector, first_row);
    const SourceLocation location = lookahead_locate(lookahead, top);
    if (top > lookahead->comment_count)
        notice("%s:%ju: the table starts here; skipped %zu title line%s", location.file,
               (uintmax_t)location.line, top - lookahead->comment_count,
               top - lookahead->comment_count == 1 ? "" : "s");
    if (header == NO_LINE) {
        input_skip(lookahead->input, lookahead->lines[top].start, lookahead->lines[top].lines_before);
        return;
    }
    if (last_header_line > header)
        notice("%s:%ju: skipped %zu line%s of units or annotations below the header", location.file,
               (uintmax_t)location.line + 1, last_header_line - header,
               last_header_line - header == 1 ? "" : "s");
    lookahead_split(lookahead, last_header_line, *dialect, &detector->line);
    input_skip(lookahead->input, detector->line.end,
               lookahead->lines[last_header_line].lines_before + detector->line.line_count);
}

/* Rows above a header would be lost as a title. */
static void reject_rows_above(Detector *detector, size_t header)
{
    size_t count = 0;
    for (size_t line = detector->lookahead.comment_count; line < header; line++) {
        const LineShape shape = measure_line(detector, line);
        count += !shape.is_title && shape.label_count == 0;
    }
    const SourceLocation location = lookahead_locate(&detector->lookahead, header);
    if (count > (has_numeric_column(detector->format) ? 1 : 4))
        die_at(location,
               "this line has the column names, but %zu lines above it look like rows; move the header to "
               "the top, or give --skip %ju",
               count, (uintmax_t)detector->lookahead.lines[header].lines_before);
}

/* With a model only one row has been seen, which may be an annotation, so the model gives the classes. */
static void classify_model_columns(Detector *detector)
{
    const TableRequest *request = detector->request;
    Fields fields = find_named_fields(detector, &detector->format->header);
    for (size_t i = 0; !fields.error.length && i < request->column_count; i++) {
        const Column *column = &request->columns[i];
        const bool is_numeric = column->type != CELL_SYMBOL ||
                                (column->unseen == UNSEEN_REJECT && make_symbol_column(*column).is_integer);
        detector->format->column_classes[fields.observed.items[i]] = is_numeric ? CLASS_NUMBER : CLASS_TEXT;
    }
    fields_free(&fields);
}

/* A filter has seen one line below the header.  If that line has no digit or starts with a label, only
 * further rows show the classes of the columns that the model does not read. */
static void await_typical_row(Detector *detector, size_t header)
{
    const TableRequest *request = detector->request;
    Lookahead *lookahead = &detector->lookahead;
    if (request->column_count == 0 || request->columns[0].type == CELL_SYMBOL ||
        detector->format->header.count <= request->column_count)
        return;
    /* Each atypical line needs one more row to outvote it. */
    for (size_t line = header + 1, last = line;
         line <= MIN(last, header + 2 * MAX_ANNOTATIONS) && lookahead_await(lookahead, line); line++) {
        lookahead_split(lookahead, line, detector->format->dialect, &detector->line);
        const StringView first = view_of(detector->line.cells[0]);
        if (!has_digit(lookahead_get_text(lookahead, line)) || classify_summary_label(first) ||
            view_is(first, "Ticker"))
            last += line == header + 1 ? 1 : 2;
    }
}

static void find_key_column(Detector *detector, size_t first_row)
{
    TableFormat *format = detector->format;
    ColumnSample *samples = sample_columns(detector, first_row);
    const size_t *counts = samples[0].class_counts;
    const bool has_digits =
        counts[CLASS_NUMBER] + counts[CLASS_DATE] || has_digit(view_of(format->first_row.cells[0]));
    format->key_field = has_digits && samples[0].word_count == 0 ? 0 : NO_FIELD;
    for (size_t field = 0; field < format->dialect.width && !format->has_date_key; field++) {
        format->has_date_key = samples[field].date_count > 4 * samples[field].word_count &&
                               samples[field].date_count >= samples[field].class_counts[CLASS_TEXT];
        format->key_field = format->has_date_key ? field : format->key_field;
    }
    free(samples);
}

/* Keeps the few lines around the header that would recur with it in concatenated files. */
static void keep_preamble(Detector *detector, size_t header, size_t header_end)
{
    Buffer *preamble = &detector->format->preamble;
    for (size_t line = MAX(header - MIN(header, MAX_ANNOTATIONS), detector->lookahead.comment_count);
         line <= header_end; line++) {
        const LineShape shape = measure_line(detector, line);
        if (line == header || detector->line.text.length == detector->line.count ||
            !(shape.is_title || shape.label_count || line > header))
            continue;
        for (size_t i = 0; i < detector->line.count; i++)
            buffer_printf(preamble, "%s%c", detector->line.cells[i],
                          i + 1 < detector->line.count ? '\t' : '\n');
    }
}

static bool is_header_unique(Detector *detector, size_t header)
{
    const TableFormat *format = detector->format;
    const LineShape shape = measure_line(detector, header);
    if (shape.label_count || detector->request->options->is_passthrough)
        return shape.label_count && !fits_model(detector, &format->header, true);
    if (shape.value_count) /* A data row may well equal short numeric names, such as 0,1,2. */
        return !*format->header.cells[0] || format->header.text.length > 3 * format->header.count;
    if (detector->request->column_count)
        return !fits_model(detector, &format->header, format->dialect.width > 1);
    return format->dialect.width > 1 && count_unique_words(detector, header, true) > 0;
}

/* Moves detector->line to `split`. */
static void keep_line(Detector *detector, SplitLine *split)
{
    const SplitLine unused = *split;
    *split = detector->line;
    detector->line = unused;
}

static bool detect_format(Detector *detector)
{
    TableFormat *format = detector->format;
    Lookahead *lookahead = &detector->lookahead;
    size_t row = NO_LINE, header = find_named_header(detector, &row);
    if (row == NO_LINE && lookahead->count == lookahead->comment_count)
        return false;
    if (detector->request->column_count == 0) {
        lookahead_await(lookahead, NO_LINE);
        format->is_one_line =
            lookahead->count == 1 || (header == NO_LINE && lookahead->count == lookahead->comment_count + 1);
    }
    if (header == NO_LINE && row == NO_LINE)
        format->dialect = vote_on_dialect(detector);
    classify_columns(detector);
    header = header == NO_LINE ? find_unnamed_header(detector, row) : header;
    size_t header_end = NO_LINE, first_row;
    if (header == NO_LINE) {
        first_row = MIN(row, find_first_row(detector));
    } else {
        const bool has_rows = split_as_header(detector, header, format->dialect);
        keep_line(detector, &format->header);
        format->location = lookahead_locate(lookahead, header);
        format->dialect.width = format->header.count;
        await_typical_row(detector, header);
        classify_columns(detector);
        classify_model_columns(detector);
        reject_rows_above(detector, header);
        format->has_unique_header = is_header_unique(detector, header);
        header_end = find_header_end(detector, header);
        if (!has_rows || !lookahead_await(lookahead, first_row = header_end + 1))
            return false;
        keep_preamble(detector, header, header_end);
    }
    lookahead_split(lookahead, first_row, format->dialect, &format->first_row);
    format->location = lookahead_locate(lookahead, MIN(header, first_row));
    find_key_column(detector, first_row);
    if (header == NO_LINE && !detector->request->options->no_header &&
        fits_model(detector, &format->first_row, false) && !fits_model(detector, &format->first_row, true))
        notice("%s:%ju: read this line as a row with an unknown symbol; give -H if it is a header or a "
               "title, or else --no-header",
               format->location.file, (uintmax_t)format->location.line);
    start_rows(detector, header, header_end, first_row);
    return true;
}

bool detect_table_format(Input *input, const TableRequest *request, CellSyntax *syntax, const Layout *layout,
                         TableFormat *format)
{
    Detector detector = {{.input = input, .options = request->options}, request, syntax, format, {}, {}};
    if (!layout)
        format->header.count = 0;
    const bool has_rows = layout ? detect_later_file(&detector, layout) : detect_format(&detector);
    free(detector.lookahead.lines);
    split_line_free(&detector.line);
    split_line_free(&detector.next_line);
    return has_rows;
}

bool has_numeric_column(const TableFormat *format)
{
    for (size_t field = 0; field < format->dialect.width; field++)
        if (format->column_classes[field] == CLASS_NUMBER)
            return true;
    return false;
}

void table_format_free(TableFormat *format)
{
    free(format->text_fields);
    free(format->preamble.bytes);
    free(format->column_classes);
    split_line_free(&format->header);
    split_line_free(&format->first_row);
}
