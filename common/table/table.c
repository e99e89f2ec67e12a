/* Opens a table: detects its format, finds its fields, and prepares the layout of its rows in a store. */
#include "table/reader.h"

[[noreturn]] void table_reject_empty(const Table *table, SourceLocation location)
{
    if (table->format.header.count)
        die_at(table->format.location, "the table has a header but no rows%s",
               table->request.is_visited ? "" : "; if this line is a row, give --no-header");
    if (table->request.after_model)
        die_at((SourceLocation){location.file, 0},
               "there is a model but no table: the input has no rows; name a file, "
               "or give the trainer before this program -p");
    die_at((SourceLocation){location.file, 0}, "the input has no rows; give a table on stdin or as a file");
}

static void free_layout(Table *table)
{
    free(table->layout.numbers);
    free(table->layout.symbols);
    free(table->layout.number_fields);
    free(table->layout.symbol_fields);
    for (size_t i = 0; i < table->chunk_count; i++)
        chunk_free(&table->chunks[i]);
}

static void add_column(Layout *layout, Column column, size_t field)
{
    if (column.type == CELL_SYMBOL) {
        layout->symbol_fields[layout->symbol_width] = (uint32_t)field;
        layout->symbols[layout->symbol_width++] = make_symbol_column(column);
    } else {
        layout->number_fields[layout->number_width] = (uint32_t)field;
        layout->numbers[layout->number_width++] = column;
    }
}

void table_set_columns(Table *table, const Column *columns, const size_t *fields, size_t count)
{
    Layout *layout = &table->layout;
    free_layout(table);
    layout->number_width = layout->symbol_width = 0;
    layout->numbers = allocate(count, sizeof *layout->numbers);
    layout->symbols = allocate(count + 1, sizeof *layout->symbols);
    layout->number_fields = allocate(count, sizeof *layout->number_fields);
    layout->symbol_fields = allocate(count + 1, sizeof *layout->symbol_fields);
    for (size_t i = 0; i < count; i++)
        add_column(layout, columns[i], fields[i]);
    if (table->request.labels && table->fields.labels != NO_FIELD)
        add_column(layout,
                   (Column){.name = table->options.labels,
                            .type = CELL_SYMBOL,
                            .symbols = table->request.labels,
                            .unseen = UNSEEN_ADD},
                   table->fields.labels);
}

/* In a table of one column a line of spaces is a symbol, so that text can be modelled letter by letter.
 * Under -b it ends a sequence, unless the model has that symbol. */
static bool has_space_symbol(const Table *table)
{
    const Column *column = table->request.columns;
    if (table->format.dialect.width > 1)
        return false;
    if (table->options.is_passthrough ||
        (table->request.column_count && is_known_symbol(column, view_of(" "))))
        return true;
    return !table->options.blank_lines && !has_numeric_column(&table->format) &&
           (!table->request.column_count || accepts_any_text(column));
}

/* A summary row is recognized by a label that cannot be data: a word in a column of keys. */
static bool uses_key_column(const Table *table)
{
    const TableFormat *format = &table->format;
    for (size_t i = 0; i < table->request.column_count; i++)
        if (table->fields.observed.items[i] == format->key_field &&
            accepts_any_text(&table->request.columns[i]))
            return false;
    return format->key_field != NO_FIELD && format->dialect.width > 1 &&
           (format->has_date_key || has_numeric_column(format)) &&
           table->fields.labels != format->key_field && !table->options.is_passthrough &&
           !table->request.is_visited;
}

static LineFilter make_line_filter(const Table *table)
{
    const TableFormat *format = &table->format;
    const bool has_key = uses_key_column(table);
    LineFilter filter = {.header = format->has_unique_header ? buffer_view(&table->header_line) : view_of(""),
                         .preamble = format->has_unique_header ? buffer_view(&format->preamble) : view_of(""),
                         .width = format->dialect.width,
                         .has_key = has_key,
                         .has_date_key = has_key && format->has_date_key,
                         .key_field = has_key ? format->key_field : 0,
                         .syntax = &table->syntax};
    line_filter_prepare(&filter);
    return filter;
}

void table_reset_footer_check(Table *table)
{
    const FieldList *observed = &table->fields.observed;
    FooterCheck *check = &table->footer_check;
    *check = (FooterCheck){};
    if (table->options.is_passthrough || table->request.is_visited)
        return;
    for (size_t i = observed->count ? observed->count : table->format.dialect.width; i-- > 0;) {
        const size_t field = observed->count ? observed->items[i] : i;
        if (table->format.column_classes[field] == CLASS_NUMBER && check->field_count < FOOTER_COLUMNS)
            check->fields[check->field_count++] = field;
    }
}

static void prepare_layout(Table *table)
{
    const TableOptions *options = &table->options;
    const size_t width = table->format.dialect.width, observed_count = table->fields.observed.count;
    /* An empty line is a row only if no other column, such as a date, would have had a value in it. */
    const bool reads_every_field =
        table->fields.sequence == NO_FIELD && (observed_count == 0 || observed_count >= width);
    table->layout = (Layout){
        .dialect = &table->format.dialect,
        .syntax = &table->syntax,
        .sequence_field = table->fields.sequence,
        .weight_field = table->fields.weights,
        .line_filter = make_line_filter(table),
        .comment = options->comment,
        .blanks_end_sequences = options->blank_lines,
        .has_empty_rows =
            (options->is_passthrough && width > 1) || (reads_every_field && !options->blank_lines),
        .has_space_symbol = has_space_symbol(table),
    };
    table->chunk_count = 1;
    table->chunks = allocate(1, sizeof *table->chunks);
    table_set_columns(table, table->request.columns, table->fields.observed.items,
                      table->request.column_count);
    table_reset_footer_check(table);
}

/* The remedy if the first line seems to hold many rows, as in 3151 or 3 1 5 1; otherwise null. */
static const char *get_one_line_advice(const Table *table)
{
    enum { MIN_RUN = 4, MAX_NUMBER_LENGTH = 24 };
    const TableFormat *format = &table->format;
    const StringView first = view_of(format->first_row.cells[0]);
    const Column *column = table->request.columns;
    if (table->options.no_header || table->options.fields)
        return nullptr;
    if (format->first_row.count > 1) {
        const bool is_too_wide = table->request.column_count == 1 && table->fields.error.length;
        return !format->header.count && (format->is_one_line || is_too_wide) ? SPLIT_WORDS_ADVICE : nullptr;
    }
    if (table->request.column_count)
        return column->type == CELL_SYMBOL && is_run_of_symbols(column->symbols, first) ? SPLIT_LETTERS_ADVICE
                                                                                        : nullptr;
    const bool is_digit_run =
        first.length > MAX_NUMBER_LENGTH && strspn(first.bytes, "0123456789") == first.length;
    return (format->is_one_line && (first.length >= MIN_RUN || !has_digit(first))) ||
                   (is_digit_run && !table->options.emission)
               ? SPLIT_LETTERS_ADVICE
               : nullptr;
}

static void reject_other_formats(const Table *table)
{
    const TableFormat *format = &table->format;
    const StringView first = view_of(format->first_row.cells[0]);
    const Column *column = table->request.columns;
    if (first.bytes[0] == '>' && first.length > 1 && !format->header.count && !table->options.no_header &&
        !(table->request.column_count && is_known_symbol(column, first)))
        die_at(format->location, "this looks like FASTA; give --fasta, or --no-header if it is a row");
    const char *advice = get_one_line_advice(table);
    if (advice && table->fields.error.length)
        die_at(format->location, "%s, or if the line holds many rows, %s", table->fields.error.bytes, advice);
    if (advice && format->is_one_line)
        die_at(format->location, "the table has only this line; if it holds many rows, %s", advice);
    if (advice && !(table->request.column_count && column->unseen == UNSEEN_REJECT))
        die_at(format->location, "one line seems to hold many rows; " ONE_ROW_PER_LINE ", so %s", advice);
}

static void find_fields(Table *table)
{
    const StringList *header = table_get_header(table);
    const SourceLocation location = table->format.location;
    table->fields = fields_find(&table->request, header, table->format.dialect.width);
    if (!table->options.fasta)
        reject_other_formats(table);
    if (table->fields.error.length)
        die_at(location, "%s", table->fields.error.bytes);
    if (table->fields.ignores_fields)
        notice("%s has no header, so the model reads fields 1 to %zu of its %zu; choose others with -f",
               location.file, table->fields.observed.count, table->format.dialect.width);
    if (table->fields.sequence != NO_FIELD)
        table->sequence_column = keep_until_exit(copy_field_name(header, table->fields.sequence));
    else if (table->request.sequence && !table->options.blank_lines)
        notice("%s lacks the model's sequence column '%s', so it is one sequence; name another with -s",
               location.file, table->request.sequence);
}

void reject_second_model(Input *input)
{
    if (input_starts_with(input, "model"))
        die_at((SourceLocation){input_location(input).file, input_location(input).line + 1},
               "a model starts here, but the input may have only one, ahead of the table; remove it");
}

static void skip_lines(const Table *table)
{
    StringView line;
    size_t end = 0;
    for (long count = 0; count < table->options.skip && input_peek(table->input, &end, &line);
         count++, end = 0)
        input_skip(table->input, end, 1);
}

bool table_open_next_file(Table *table)
{
    if (!input_next_file(table->input))
        return false;
    reject_second_model(table->input);
    table->options.is_passthrough = false;
    skip_lines(table);
    return true;
}

static void detect_format(Table *table)
{
    while (!detect_table_format(table->input, &table->request, &table->syntax, nullptr, &table->format)) {
        const SourceLocation location = input_location(table->input);
        table_reject_truncation(table, 0);
        if (!table_open_next_file(table))
            table_reject_empty(table, location);
    }
    table->header = (StringList){table->format.header.cells, table->format.header.count};
}

Table *table_open(Input *input, const TableRequest *request)
{
    Table *table = allocate(1, sizeof *table);
    *table = (Table){.input = input, .request = *request, .options = *request->options};
    table->request.options = &table->options;
    if (request->after_model)
        reject_second_model(input);
    table_read_directive(table);
    if (table->options.is_passthrough)
        table->options.comment = nullptr;
    else
        skip_lines(table);
    cell_syntax_set_missing(&table->syntax, table->options.na);
    if (table->options.fasta)
        fasta_open(table);
    else
        detect_format(table);
    for (size_t i = 0; i < table->header.count; i++)
        buffer_printf(&table->header_line, "%s%s", i ? "\t" : "", table->header.items[i]);
    find_fields(table);
    if (table->options.interleaved && table->fields.sequence == NO_FIELD)
        die_at(table->format.location,
               "--interleaved needs a column that names each row's sequence; give it with -s");
    table->interleaving = table->options.interleaved && !table->fasta ? interleaving_new() : nullptr;
    if (!table->fasta)
        prepare_layout(table);
    if (!table->fasta && request->is_ordered)
        table->order_check = order_check_new(&table->options, table_get_header(table),
                                             table->format.dialect.width, &table->fields);
    return table;
}

void table_close(Table *table)
{
    if (!table)
        return;
    free_layout(table);
    free(table->chunks);
    fasta_free(table->fasta);
    free(table->hook_state.bytes);
    free(table->part_starts);
    interleaving_free(table->interleaving);
    order_check_free(table->order_check);
    fields_free(&table->fields);
    table_format_free(&table->format);
    cell_syntax_free(&table->syntax);
    free(table->directive.bytes);
    free(table->layout.line_filter.pairs);
    free(table->header_line.bytes);
    free(table->error.bytes);
    free(table->sequence_name.bytes);
    free(table);
}

const StringList *table_get_header(const Table *table)
{
    return table->header.count ? &table->header : nullptr;
}

bool table_is_interleaved(const Table *table)
{
    return table->interleaving;
}

const char *table_get_sequence_column(const Table *table)
{
    return table->sequence_column;
}
