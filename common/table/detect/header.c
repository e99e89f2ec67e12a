/* Separates titles, the header and annotations from the rows, by comparing each line with the classes of the
 * cells below it. */
#include "table/detect/detector.h"

void classify_columns(Detector *detector)
{
    TableFormat *format = detector->format;
    Lookahead *lookahead = &detector->lookahead;
    /* The first line of the table's width may be the header, so it counts only if it is the last. */
    size_t line = MIN(lookahead->comment_count, lookahead->count - 1);
    while (line + 1 < lookahead->count) {
        lookahead_split(lookahead, line++, format->dialect, &detector->line);
        if (detector->line.count == format->dialect.width)
            break;
    }
    ColumnSample *samples = sample_columns(detector, line);
    format->column_classes = resize(format->column_classes, format->dialect.width, sizeof(CellClass));
    for (size_t i = 0; i < format->dialect.width; i++)
        format->column_classes[i] = get_column_class(&samples[i]);
    free(samples);
}

LineShape measure_line(Detector *detector, size_t line)
{
    const TableFormat *format = detector->format;
    const SplitLine *split = &detector->line;
    lookahead_split(&detector->lookahead, line, format->dialect, &detector->line);
    if (split->count + 1 == format->dialect.width && line + 1 < detector->lookahead.count)
        split_as_header(detector, line, format->dialect);
    LineShape shape = {.has_table_width = split->count == format->dialect.width};
    bool has_later_cell = false, expects_later_cell = false;
    for (size_t i = 0; shape.has_table_width && i < split->count; i++) {
        const CellClass class = classify_cell(detector->syntax, view_of(split->cells[i]));
        const CellClass expected = format->column_classes[i];
        const bool is_label = expected != CLASS_MISSING && class > expected;
        shape.label_count += is_label;
        shape.value_count += !is_label && (class == CLASS_NUMBER || class == CLASS_DATE);
        has_later_cell |= i > 0 && *split->cells[i];
        expects_later_cell |= i > 0 && expected != CLASS_MISSING;
    }
    shape.is_title = !shape.has_table_width || split->is_empty || (split->count == 1 && !*split->cells[0]) ||
                     (expects_later_cell && !has_later_cell && !shape.value_count);
    return shape;
}

static bool is_unit(const char *cell)
{
    static const char units[] =
        "s|ms|us|ns|sec|min|h|hr|mm|cm|m|km|ft|in|mg|g|kg|lb|ml|l|hz|khz|v|mv|ma|w|kw|kwh|k|c|f|degc|degf|"
        "deg|"
        "rad|pa|hpa|kpa|bar|mbar|psi|db|ppm|ppb|bpm|rpm|mph|usd|eur|gbp|seconds|meters|metres|celsius|kelvin|"
        "degrees|knots|volts|percent|double|float|int|string|unit|units|ticker|-|";
    const size_t digit_count = strspn(cell, "0123456789"); /* USGS files give formats such as 14n */
    return !*cell || (digit_count && is_listed_word("d|n|s|", view_of(cell + digit_count))) ||
           strchr("([", *cell) || strstr(cell, "\u00b0") || (strlen(cell) <= 8 && strpbrk(cell, "/%^$")) ||
           is_listed_word(units, view_of(cell));
}

/* Unlike names, annotations may be empty, equal to their neighbours, or units.  The first cell is empty in
 * the header of an index. */
static bool has_annotation_cell(const SplitLine *split)
{
    for (size_t i = !*split->cells[0]; i < split->count; i++)
        if (is_unit(split->cells[i]) || (i > 0 && strcmp(split->cells[i], split->cells[i - 1]) == 0))
            return true;
    return false;
}

bool is_rule(StringView text)
{
    bool has_dashes = false;
    for (size_t i = 0; i < text.length; i++) {
        if (!strchr("-=+|:,; \t", text.bytes[i]))
            return false;
        const StringView rest = {text.bytes + i, text.length - i};
        has_dashes |= view_starts_with(rest, "---") || view_starts_with(rest, "===");
    }
    return has_dashes;
}

/* Whether a cell above numbers is a failed reading, such as 30.1C or ERR, rather than a name or a unit. */
static bool has_invalid_value(const Detector *detector)
{
    for (size_t i = 0; i < detector->line.count; i++) {
        const char *cell = detector->line.cells[i];
        if (detector->format->column_classes[i] == CLASS_NUMBER && !is_unit(cell) &&
            ((*cell >= '0' && *cell <= '9') ||
             is_listed_word("err|error|fail|failed|inf|infinity|", view_of(cell))))
            return true;
    }
    return false;
}

size_t find_header_candidate(Detector *detector)
{
    const Lookahead *lookahead = &detector->lookahead;
    size_t candidate = NO_LINE;
    bool has_labels = false;
    for (size_t line = lookahead->comment_count; line < lookahead->count; line++) {
        const LineShape shape = measure_line(detector, line);
        if (shape.is_title || is_rule(lookahead_get_text(lookahead, line)))
            continue;
        if (candidate != NO_LINE) {
            /* A title of the table's width is a phrase, is set apart, or has names below it. */
            const StringView text = lookahead_get_text(lookahead, candidate);
            const bool is_phrase =
                memchr(text.bytes, ' ', text.length) && !memchr(text.bytes, '\t', text.length);
            const bool is_apart = line > candidate + 1 || lookahead->lines[line].follows_blank;
            if (shape.label_count == 0)
                break;
            if (shape.value_count || (has_labels && !is_phrase && !is_apart && has_invalid_value(detector)) ||
                (has_annotation_cell(&detector->line) && !lookahead->lines[line].follows_blank) ||
                !(is_phrase || is_apart || (has_labels && shape.label_count > 1)))
                continue;
        }
        candidate = line;
        has_labels = shape.label_count > 0;
    }
    return candidate;
}

size_t find_header_end(Detector *detector, size_t header)
{
    Lookahead *lookahead = &detector->lookahead;
    size_t last = header;
    for (; last - header < MAX_ANNOTATIONS && lookahead_await(lookahead, last + 1); last++) {
        const LineShape shape = measure_line(detector, last + 1);
        const char *first = detector->line.cells[0];
        /* pandas puts the name of the index on a line of its own, below several header lines. */
        const bool is_index_name = last > header && shape.is_title && *first && !has_digit(view_of(first));
        /* Dashes are missing cells in a row, which would have had a date or a name in its first cell. */
        const bool lacks_key = !*first && !detector->line.is_empty &&
                               detector->format->column_classes[0] >= CLASS_DATE &&
                               view_is(view_of(detector->line.cells[detector->line.count - 1]), "-");
        const bool has_annotations =
            lacks_key || shape.label_count > 1 ||
            (shape.label_count && (*first == '#' || has_annotation_cell(&detector->line)));
        const bool is_annotation =
            shape.has_table_width &&
            ((strcmp(first, "Ticker") == 0 && shape.label_count) ||
             (!shape.value_count && (has_annotations || is_index_name) && !has_invalid_value(detector)));
        if (detector->request->options->is_passthrough ||
            (!is_annotation && !lookahead_is_prose(lookahead, last + 1) &&
             !is_rule(lookahead_get_text(lookahead, last + 1))))
            break;
    }
    return last;
}

size_t find_first_row(Detector *detector)
{
    const Lookahead *lookahead = &detector->lookahead;
    const TableFormat *format = detector->format;
    size_t line = lookahead->comment_count;
    while (line > 0 && !lookahead_is_prose(lookahead, line - 1)) {
        const LineShape shape = measure_line(detector, line - 1);
        if (detector->line.count != format->dialect.width || shape.label_count ||
            (format->dialect.width == 1 && strchr(detector->line.cells[0], ' ')))
            break;
        line--;
    }
    if (line > 0 && format->dialect.width > 1 && format->dialect.delimiter != ' ' &&
        format->column_classes[0] == CLASS_TEXT) {
        const LineShape shape = measure_line(detector, line - 1);
        if (shape.has_table_width && shape.value_count && !shape.label_count)
            die_at(
                lookahead_locate(lookahead, line - 1),
                "cannot tell whether this line is a comment or a row; give --comment '# ', or add a header");
    }
    for (bool has_title = false; line + 1 < lookahead->count && !detector->request->options->is_passthrough;
         line++) {
        const LineShape shape = measure_line(detector, line);
        const bool is_single_text =
            !shape.has_table_width && detector->line.count == 1 && has_numeric_column(format) &&
            classify_cell(detector->syntax, view_of(detector->line.cells[0])) == CLASS_TEXT;
        has_title =
            is_single_text || (shape.is_title && shape.label_count) || (has_title && detector->line.is_empty);
        if (!has_title)
            break;
    }
    return line;
}

size_t find_commented_header(Detector *detector)
{
    const Lookahead *lookahead = &detector->lookahead;
    const Dialect dialect = detector->format->dialect;
    /* Prose may have the table's width by chance.  It must not hide the columns from a model. */
    if (detector->request->column_count && (dialect.width == 1 || dialect.delimiter == ' '))
        return NO_LINE;
    size_t header = NO_LINE;
    for (size_t line = lookahead->comment_count; line-- > 0;) {
        const LineShape shape = measure_line(detector, line);
        const char *first = detector->line.cells[0];
        if (shape.is_title || shape.value_count || !shape.label_count ||
            lookahead_get_text(lookahead, line).bytes[0] != '#' ||
            (dialect.width == 1 && (strchr(first, ' ') || !first[strspn(first, "#-=*")])))
            break;
        size_t phrase_count = 0;
        for (size_t i = 0; i < detector->line.count; i++)
            phrase_count += strchr(detector->line.cells[i], ' ') && !strpbrk(detector->line.cells[i], "([");
        if (phrase_count == dialect.width && dialect.delimiter != '\t')
            break;
        header = line;
        if (!has_annotation_cell(&detector->line))
            break;
    }
    return header;
}

size_t count_unique_words(Detector *detector, size_t line, bool ignores_copies)
{
    Lookahead *lookahead = &detector->lookahead;
    const SplitLine *words = &detector->line, *row = &detector->next_line;
    measure_line(detector, line);
    bool *recurs = allocate(words->count, sizeof *recurs);
    for (size_t other = line + 1, end = lookahead->count; other < end; other++) {
        if (ignores_copies &&
            view_equals(lookahead_get_text(lookahead, other), lookahead_get_text(lookahead, line)))
            continue;
        lookahead_split(lookahead, other, detector->format->dialect, &detector->next_line);
        for (size_t i = 0; row->count == words->count && i < row->count; i++)
            recurs[i] |= strcmp(row->cells[i], words->cells[i]) == 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++)
        count += !recurs[i] && classify_cell(detector->syntax, view_of(words->cells[i])) == CLASS_TEXT;
    free(recurs);
    return count;
}

/* The numbers of one line, from left to right. */
typedef struct {
    size_t count, outlier_count;
    size_t odd_integer_count; /* integers above columns that have none */
    double first, step;
    bool is_monotone, is_arithmetic;
} NumberSeries;

static NumberSeries measure_series(Detector *detector, size_t line, const ColumnSample *below)
{
    enum { MIN_ROWS_FOR_OUTLIER = 8 };
    NumberSeries series = {.is_monotone = true, .is_arithmetic = true};
    const bool has_table_width = measure_line(detector, line).has_table_width;
    double previous = 0;
    for (size_t i = 0; has_table_width && i < detector->line.count; i++) {
        const double value = estimate_number(detector->syntax, detector->line.cells[i]);
        if (isnan(value))
            continue;
        const size_t row_count = below[i].class_counts[CLASS_NUMBER];
        const double range = below[i].max - below[i].min, step = value - previous;
        const double distance = fmax(value - below[i].max, below[i].min - value);
        series.outlier_count +=
            row_count >= MIN_ROWS_FOR_OUTLIER ? distance > range : range > 0 && distance > 100 * range;
        series.odd_integer_count +=
            row_count > 1 && below[i].integer_count == 0 && !strpbrk(detector->line.cells[i], ".,");
        series.first = series.count == 0 ? value : series.first;
        series.step = series.count == 1 ? step : series.step;
        series.is_monotone &= series.count == 0 || step * series.step > 0;
        series.is_arithmetic &= series.count == 0 || fabs(step - series.step) < 1e-6 * fabs(step);
        series.count++;
        previous = value;
    }
    return series;
}

/* Numeric names, such as years, wavelengths or pandas' 0,1,2, are in order and are unlike the values below.
 * One kind of evidence makes the line ambiguous, and two make it a header. */
static size_t count_numeric_name_evidence(Detector *detector, size_t line, size_t label_count)
{
    ColumnSample *below = sample_columns(detector, line + 1);
    const NumberSeries next =
        line + 1 < detector->lookahead.count ? measure_series(detector, line + 1, below) : (NumberSeries){};
    const NumberSeries top = measure_series(detector, line, below);
    const bool has_index_name =
        label_count || (!*detector->line.cells[0] && next.count && !below[0].class_counts[CLASS_MISSING]);
    free(below);
    const bool is_year = top.first >= 1800 && top.first <= 2100 && top.first == floor(top.first);
    const bool is_numbering = top.first == 0 && (top.count == 1 || top.step == 1);
    const bool are_outliers =
        top.is_monotone && top.outlier_count == top.count && (top.count > 1 || is_year || is_numbering);
    const bool are_odd = top.odd_integer_count == top.count;
    const bool next_is_alike =
        next.is_arithmetic && (next.count > 2 || next.step == top.step) && !are_odd && !are_outliers;
    const bool is_regular =
        top.is_arithmetic && next.count &&
        ((is_numbering && has_index_name && (top.count == 1 || !next_is_alike)) ||
         (top.count > 1 && !next_is_alike &&
          ((are_odd && (top.count > 2 || is_numbering)) || (is_year && (top.count > 2 || top.step == 1)) ||
           top.count > (top.outlier_count ? 3 : 4))));
    return are_outliers || is_regular ? (size_t)are_outliers + is_regular + has_index_name : 0;
}

HeaderVerdict judge_header(Detector *detector, size_t line)
{
    const LineShape shape = measure_line(detector, line);
    if (shape.value_count) {
        const size_t evidence = count_numeric_name_evidence(detector, line, shape.label_count);
        return evidence > 1                    ? LINE_IS_HEADER
               : evidence || shape.label_count ? LINE_IS_AMBIGUOUS
                                               : LINE_IS_ROW;
    }
    if (shape.label_count)
        return LINE_IS_HEADER;
    /* With no row of the same width below, the reader reports the malformed line in either case. */
    bool has_rows = false;
    for (size_t i = 0; line + 1 < detector->lookahead.count && i < detector->format->dialect.width; i++)
        has_rows |= detector->format->column_classes[i] != CLASS_MISSING;
    return has_rows && count_unique_words(detector, line, false) ? LINE_IS_AMBIGUOUS : LINE_IS_ROW;
}
