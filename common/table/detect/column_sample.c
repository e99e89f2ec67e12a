/* Summarizes each column over the lines of the lookahead. */
#include "table/detect/detector.h"

#include "table/date_key.h"

static unsigned find_marks(StringView cell)
{
    if (may_group_thousands(cell, ','))
        return MARK_AMBIGUOUS_COMMA;
    if (may_group_thousands(cell, '.'))
        return MARK_AMBIGUOUS_POINT;
    if (has_decimal_comma(cell))
        return MARK_COMMA;
    /* The last mark of 1,234.5 or 1.234,5 is decimal, and 1,234,567 implies a decimal point. */
    const char *point = strrchr(cell.bytes, '.'), *comma = strrchr(cell.bytes, ',');
    if (comma && (!point || comma > point))
        return comma != strchr(cell.bytes, ',')                ? MARK_POINT
               : point || strspn(comma + 1, "0123456789") != 3 ? MARK_COMMA
                                                               : 0;
    return point ? MARK_POINT : 0;
}

double estimate_number(const CellSyntax *syntax, const char *cell)
{
    double value;
    return parse_numeric_cell(syntax, view_of(cell), &value) || !has_decimal_comma(view_of(cell))
               ? value
               : strtod(cell, nullptr);
}

static void add_cell(ColumnSample *sample, const CellSyntax *syntax, StringView cell)
{
    const CellClass class = classify_cell(syntax, cell);
    sample->class_counts[class]++;
    sample->word_count += class == CLASS_TEXT && !has_digit(cell) && !classify_summary_label(cell);
    double keys[2];
    sample->date_count += class == CLASS_DATE && parse_date_keys(cell, keys);
    if (class != CLASS_NUMBER)
        return;
    sample->marks |= find_marks(cell);
    const double value = estimate_number(syntax, cell.bytes);
    const bool is_first = sample->class_counts[class] == 1;
    sample->min = is_first ? value : fmin(sample->min, value);
    sample->max = is_first ? value : fmax(sample->max, value);
    sample->integer_count += !strpbrk(cell.bytes, ".,");
    sample->large_integer_count += !strpbrk(cell.bytes, ".,") && fabs(value) >= 100;
}

ColumnSample *sample_columns(Detector *detector, size_t first)
{
    Dialect dialect = detector->format->dialect;
    dialect.has_decimal_commas = dialect.rejects_ambiguous_points = dialect.removes_points = false;
    ColumnSample *samples = allocate(dialect.width, sizeof *samples);
    SplitLine *row = &detector->next_line;
    for (size_t line = first, end = detector->lookahead.count; line < end; line++) {
        lookahead_split(&detector->lookahead, line, dialect, row);
        for (size_t i = 0; row->count == dialect.width && i < row->count; i++)
            add_cell(&samples[i], detector->syntax, view_of(row->cells[i]));
    }
    /* Among 775, 2.831 and 1.204, the points may group thousands, as they do beside decimal commas. */
    for (size_t i = 0; i < dialect.width; i++)
        if (samples[i].marks == MARK_AMBIGUOUS_POINT && samples[i].large_integer_count > 1 &&
            samples[i].large_integer_count == samples[i].integer_count && samples[i].max < 1000)
            samples[i].marks |= MARK_COMMA;
    return samples;
}

CellClass get_column_class(const ColumnSample *sample)
{
    const size_t *counts = sample->class_counts;
    const CellClass class = counts[CLASS_NUMBER] >= counts[CLASS_DATE] ? CLASS_NUMBER : CLASS_DATE;
    return counts[class] < counts[CLASS_TEXT] ? CLASS_TEXT : counts[class] ? class : CLASS_MISSING;
}
