/* Decides which columns have decimal commas.  In the other columns a comma is text or groups thousands. */
#include "table/detect/detector.h"

#include "text/number.h"

typedef enum { USE_ECHOED, USE_NUMBER, USE_TEXT } FieldUse;

static FieldUse get_model_use(const Column *column)
{
    if (column->type != CELL_SYMBOL)
        return USE_NUMBER;
    double value;
    for (size_t symbol = 0; symbol < symbol_table_count(column->symbols); symbol++)
        if (!parse_number(symbol_table_name(column->symbols, (Symbol)symbol), &value))
            return USE_TEXT;
    return USE_ECHOED;
}

/* Without a model, a column is numeric unless its cells or -e say otherwise.  An -e list that is shorter
 * than the columns is ignored here, because it omits the columns that schema inference will exclude. */
static void set_trainer_uses(const TableOptions *options, const Fields *fields, const ColumnSample *samples,
                             size_t width, FieldUse *uses)
{
    size_t *read = allocate(width + fields->observed.count, sizeof *read), count = 0, family_count = 0;
    for (size_t i = 0; i < (options->fields ? fields->observed.count : width); i++)
        if (options->fields || !fields_has_role(fields, i))
            read[count++] = options->fields ? fields->observed.items[i] : i;
    StringView family = view_of("");
    for (const char *families = options->emission; list_next_item(&families, &family);)
        family_count++;
    const char *families = family_count == 1 || family_count == count ? options->emission : "";
    for (size_t i = 0; i < count; i++) {
        list_next_item(&families, &family);
        const bool is_text =
            view_is(family, "categorical") || get_column_class(&samples[read[i]]) > CLASS_NUMBER;
        uses[read[i]] = is_text ? USE_TEXT : USE_NUMBER;
    }
    free(read);
}

static bool has_only_numbers(const ColumnSample *sample)
{
    return get_column_class(sample) == CLASS_NUMBER && !sample->class_counts[CLASS_TEXT];
}

/* The use of each field.  free() the result. */
static FieldUse *find_uses(const TableFormat *format, const TableRequest *request,
                           const ColumnSample *samples)
{
    const size_t width = format->dialect.width;
    const StringList header = {format->header.cells, format->header.count};
    Fields fields = fields_find(request, header.count ? &header : nullptr, width);
    FieldUse *uses = allocate(width, sizeof *uses);
    if (fields.weights != NO_FIELD)
        uses[fields.weights] = USE_NUMBER;
    if (request->column_count == 0)
        set_trainer_uses(request->options, &fields, samples, width, uses);
    for (size_t i = 0; !fields.error.length && i < request->column_count; i++)
        uses[fields.observed.items[i]] = get_model_use(&request->columns[i]);
    for (size_t field = 0; field < width; field++)
        if (uses[field] == USE_ECHOED && !has_only_numbers(&samples[field]))
            uses[field] = USE_TEXT;
    fields_free(&fields);
    return uses;
}

/* Extends the lookahead while the numbers from `first_row` on have only these ambiguous marks. */
static void await_unambiguous_mark(Detector *detector, size_t first_row, unsigned ambiguous)
{
    unsigned marks = 0;
    do {
        ColumnSample *samples = sample_columns(detector, first_row);
        for (size_t field = 0; field < detector->format->dialect.width; field++)
            marks |= has_only_numbers(&samples[field]) ? samples[field].marks : 0;
        free(samples);
        first_row = detector->lookahead.count;
    } while (marks & ambiguous && !(marks & (MARK_COMMA | MARK_POINT)) &&
             lookahead_await(&detector->lookahead, first_row));
}

void detect_decimal_mark(Detector *detector, size_t first_row)
{
    TableFormat *format = detector->format;
    Dialect *dialect = &format->dialect;
    const bool has_semicolons = dialect->delimiter == ';';
    const bool is_delimiter_detected = has_semicolons && !detector->request->options->delimiter;
    const char *given = detector->request->options->decimal;
    await_unambiguous_mark(detector, first_row,
                           given                   ? 0
                           : is_delimiter_detected ? MARK_AMBIGUOUS_POINT
                           : has_semicolons        ? 0
                                                   : MARK_AMBIGUOUS_COMMA);
    ColumnSample *samples = sample_columns(detector, first_row);
    FieldUse *uses = find_uses(format, detector->request, samples);
    unsigned read = 0, all = 0; /* the marks of the fields that are read as numbers, and of all but text */
    /* In CSV, 1,234 beside integers such as 987 is an integer too. */
    bool suggests_thousands = dialect->delimiter == ',';
    for (size_t field = 0; field < dialect->width; field++) {
        suggests_thousands &= uses[field] != USE_NUMBER || samples[field].integer_count ||
                              !(samples[field].marks & MARK_AMBIGUOUS_COMMA);
        read |= uses[field] == USE_NUMBER ? samples[field].marks : 0;
        all |= uses[field] != USE_TEXT ? samples[field].marks : 0;
    }
    if (given)
        read = all = strcmp(given, "comma") == 0 ? MARK_COMMA : MARK_POINT;
    dialect->removes_points = given && read == MARK_COMMA;
    const bool reads_commas = read & MARK_COMMA, reads_points = read & MARK_POINT;
    dialect->has_decimal_commas =
        reads_commas
            ? has_semicolons || detector->request->column_count > 0 || !reads_points
            : !reads_points && (has_semicolons || (all & MARK_COMMA && !(read & MARK_AMBIGUOUS_POINT)));
    dialect->rejects_ambiguous_points =
        dialect->has_decimal_commas &&
        ((has_semicolons ? all : read) & MARK_COMMA || (is_delimiter_detected && !(all & MARK_POINT)));
    detector->syntax->has_thousands_commas =
        !dialect->has_decimal_commas && !reads_commas && (all & MARK_POINT || suggests_thousands);

    /* Rewriting a field that is only echoed needs stronger evidence than parsing a numeric field. */
    const bool is_certain = reads_commas ? !reads_points : has_semicolons && !(all & MARK_POINT);
    format->text_fields = resize(format->text_fields, dialect->width, sizeof *format->text_fields);
    dialect->text_fields = nullptr;
    for (size_t field = 0; field < dialect->width; field++) {
        const bool is_ambiguous =
            !is_certain || (samples[field].marks & MARK_AMBIGUOUS_COMMA && !(all & MARK_COMMA));
        format->text_fields[field] = uses[field] == USE_TEXT || (uses[field] == USE_ECHOED && is_ambiguous);
        if (format->text_fields[field] && dialect->has_decimal_commas)
            dialect->text_fields = format->text_fields;
    }
    free(uses);
    free(samples);
}
