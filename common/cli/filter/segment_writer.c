/* Run-length encoding of a path, with bounds from row numbers or from coordinate columns.  BED intervals
 * count from 0 and exclude their end (GA4GH BED v1). */
#include "cli/filter/segment_writer.h"

#include "base/output.h"
#include "table/detect/column_name.h"
#include "table/dialect.h"
#include "table/reader.h"

enum { BLOCK_ROWS = 1024 };

struct SegmentWriter {
    Filter *filter;
    size_t start_field, end_field; /* NO_FIELD for row numbers */
    uint64_t row_length;           /* added to the cell of `end_field` */
    bool has_checked_columns;

    /* The current segment.  Its rows may have been released, so its cells are copied. */
    bool is_open;
    uint64_t sequence, sequence_start;
    Symbol label;
    Buffer head, end, kept;     /* the name and the start; the end; the --keep cells */
    double last_start, max_end; /* of the latest row of the sequence, and of the segment */
};

/* The first field that matches the patterns of match_column_name(), or else NO_FIELD. */
static size_t find_conventional_field(const StringList *header, const char *patterns)
{
    for (size_t field = 0; header && field < header->count; field++)
        if (match_column_name(header->items[field], patterns))
            return field;
    return NO_FIELD;
}

static size_t find_named_field(const StringList *header, StringView name)
{
    for (size_t field = 0; header && field < header->count; field++)
        if (view_is(name, header->items[field]))
            return field;
    double number;
    if (!parse_number(name, &number) || number < 1 || number > INT32_MAX || number != floor(number))
        die_usage("--coordinates: the table has no column '%.*s'", VIEW_ARGS(name));
    return (size_t)number - 1;
}

SegmentWriter *segment_writer_new(Filter *filter)
{
    const Options *const options = filter->options;
    const StringList *const header = table_get_header(filter->table);
    SegmentWriter writer = {filter, NO_FIELD, NO_FIELD, .has_checked_columns = !filter->mode.needs_lines};
    const char *list = options->coordinates;
    StringView name;
    if (list && strcmp(list, "none") == 0) {
        writer.has_checked_columns = true;
    } else if (list_next_item(&list, &name)) {
        writer.start_field = find_named_field(header, name);
        if (list_next_item(&list, &name))
            writer.end_field = find_named_field(header, name);
        if (list || (writer.end_field != NO_FIELD && options->bin_size != UNSET))
            die_usage("--coordinates takes START,END, or START with an optional --bin-size");
    } else if (options->bed) {
        writer.start_field = find_conventional_field(header, "start,chrom_start,chromstart");
        if (writer.start_field != NO_FIELD && options->bin_size == UNSET)
            writer.end_field = find_conventional_field(header, "end,chrom_end,chromend,stop");
        if (writer.end_field == NO_FIELD && options->bin_size == UNSET)
            writer.start_field = NO_FIELD;
    }
    if (writer.end_field == NO_FIELD) {
        writer.end_field = writer.start_field;
        writer.row_length = options->bin_size != UNSET ? (uint64_t)options->bin_size : options->bed;
    }
    const bool counts_rows = writer.start_field == NO_FIELD && options->bin_size == UNSET;
    if (!options->bed)
        filter_write_summary_header(filter,
                                    view_of(counts_rows ? "\tfirst\tlast\tstate" : "\tstart\tend\tstate"));
    return duplicate(&writer, 1, sizeof writer);
}

void segment_writer_free(SegmentWriter *writer)
{
    if (!writer)
        return;
    free(writer->head.bytes);
    free(writer->end.bytes);
    free(writer->kept.bytes);
    free(writer);
}

/* A field beyond the last one gives an empty cell. */
static StringView get_cell(StringView line, size_t field)
{
    for (; field > 0 && line.length > 0; field--)
        take_cell(&line);
    return view_trim(take_cell(&line));
}

static bool is_position(double value)
{
    return value >= 0 && value <= 0x1p53 && value == floor(value);
}

/* Rejects a table whose coordinates or chromosome names the output would ignore.  A coordinate is an unread
 * integer that is named as one, or that follows the chromosome.  `row` is an input row, here and below. */
static void check_columns(const SegmentWriter *writer, uint64_t row, StringView line)
{
    const Table *const table = writer->filter->table;
    const StringList *const header = table_get_header(table);
    const SourceLocation location = store_locate_row(writer->filter->input_store, row);
    const size_t chromosome =
        header ? find_conventional_field(header, "chrom,chr,chromosome,contig,seqname,seqnames") : 0;
    size_t field = find_conventional_field(header, "*start,start_*,pos,position,*_pos,bp");
    if (field == NO_FIELD && chromosome != NO_FIELD)
        field = chromosome + 1;
    double start;
    bool has_coordinates = writer->filter->options->bed && parse_number(get_cell(line, field), &start) &&
                           is_position(start) && !fields_has_role(&table->fields, field);
    for (size_t i = 0; i < table->fields.observed.count; i++)
        has_coordinates &=
            table->fields.observed.items[i] != field && table->fields.observed.items[i] != chromosome;
    const bool has_end =
        header ? field < header->count - 1 && classify_column_name(header->items[field + 1]) == NAME_END
               : table->format.dialect.width > 3;
    if (has_coordinates && writer->start_field == NO_FIELD)
        die_at(location,
               "the table seems to have coordinates; give --coordinates %s%s%s, or --coordinates none for "
               "row numbers",
               header ? header->items[field] : "2", has_end ? "," : "",
               !has_end ? ""
               : header ? header->items[field + 1]
                        : "3");
    if (!table->sequence_column && (header ? chromosome != NO_FIELD : has_coordinates))
        die_at(location, "coordinates need the chromosome as the sequence name; give -s %s",
               header ? header->items[chromosome] + (*header->items[chromosome] == '#') : "1");
}

/* Returns NaN for a timestamp, which is valid only where no arithmetic is needed. */
static double parse_coordinate(const SegmentWriter *writer, uint64_t row, StringView cell)
{
    const bool is_bed = writer->filter->options->bed;
    double value;
    if (!parse_number(cell, &value))
        value = NAN;
    if (is_bed ? !is_position(value) : writer->row_length ? isnan(value) : !cell.length)
        die_at(store_locate_row(writer->filter->input_store, row),
               "the coordinate '%.*s' is not %s; correct it, or give --coordinates", VIEW_ARGS(cell),
               is_bed               ? "an integer of at least 0"
               : writer->row_length ? "a number"
                                    : "present");
    return value;
}

/* Appends a tab and the start or the end of a row. */
static void append_bound(const SegmentWriter *writer, uint64_t row, StringView line, bool is_end, Buffer *out)
{
    const uint64_t length = writer->row_length, index = row - writer->sequence_start;
    const StringView cell = get_cell(line, is_end ? writer->end_field : writer->start_field);
    buffer_add(out, view_of("\t"));
    char *const text = buffer_reserve(out, NUMBER_CAPACITY);
    if (writer->start_field == NO_FIELD)
        buffer_commit(out, format_count(text, length ? (index + is_end) * length : index + 1));
    else if (writer->filter->options->bed)
        buffer_commit(out,
                      format_count(text, (uint64_t)parse_coordinate(writer, row, cell) + is_end * length));
    else if (length && is_end)
        buffer_commit(out, format_exact(text, parse_coordinate(writer, row, cell) + (double)length));
    else
        buffer_add(out, cell);
}

/* Adds up to BLOCK_ROWS rows to the current segment, whose end is the maximum because intervals may nest. */
static void extend_segment(SegmentWriter *writer, uint64_t first, size_t count)
{
    const Filter *const filter = writer->filter;
    const bool has_fields = writer->start_field != NO_FIELD;
    const Lines lines =
        has_fields ? store_lines(filter->input_store, first, count, &filter->workers->fetched) : (Lines){};
    size_t last =
        has_fields ? count : count - 1; /* the row that has the end, or `count` if it is an earlier one */
    for (size_t i = 0; has_fields && i < count; i++) {
        const double start =
            parse_coordinate(writer, first + i, get_cell(lines_at(lines, i), writer->start_field));
        const double end =
            parse_coordinate(writer, first + i, get_cell(lines_at(lines, i), writer->end_field));
        if (start < writer->last_start && (filter->options->bed || !filter->options->table.any_order))
            die_at(store_locate_row(filter->input_store, first + i),
                   "the coordinate %.15g is below the earlier %.15g; sort each sequence by position, or name "
                   "the sequences with -s",
                   start, writer->last_start);
        if (!(end < writer->max_end) || start < writer->last_start) {
            writer->max_end = end;
            last = i;
        }
        writer->last_start = start;
    }
    if (last == count)
        return;
    writer->end.length = 0;
    append_bound(writer, first + last, has_fields ? lines_at(lines, last) : view_of(""), true, &writer->end);
}

static void open_segment(SegmentWriter *writer, uint64_t row, Symbol label)
{
    const Filter *const filter = writer->filter;
    const bool needs_line = writer->start_field != NO_FIELD || !writer->has_checked_columns;
    const StringView line =
        needs_line ? lines_at(store_lines(filter->input_store, row, 1, &filter->workers->fetched), 0)
                   : view_of("");
    if (!writer->has_checked_columns)
        check_columns(writer, row, line);
    writer->max_end = -INFINITY;
    writer->is_open = writer->has_checked_columns = true;
    writer->label = label;
    writer->head.length = writer->kept.length = 0;
    store_add_sequence_name(filter->input_store, writer->sequence, &writer->head);
    if (filter->options->bed &&
        (!view_trim(buffer_view(&writer->head)).length || writer->head.bytes[0] == '#'))
        die_at(store_locate_row(filter->input_store, row),
               "a BED chromosome name cannot be empty or start with '#'; rename this sequence");
    append_bound(writer, row, line, false, &writer->head);
    filter_append_kept_cells(filter, row - filter->omitted_rows, filter->workers, &writer->kept);
}

static void close_segment(SegmentWriter *writer)
{
    const Labels *const labels = &writer->filter->labels;
    Buffer *const out = &writer->filter->workers->text;
    buffer_add(out, buffer_view(&writer->head));
    buffer_add(out, buffer_view(&writer->end));
    buffer_commit(out, put_label(buffer_reserve(out, labels->max_bytes), labels, (size_t)writer->label));
    buffer_add(out, buffer_view(&writer->kept));
    writer->is_open = false;
}

void segment_writer_add(SegmentWriter *writer, uint64_t first, size_t count, const State *path)
{
    const RowStore *const store = writer->filter->input_store;
    const Symbol *const labels = writer->filter->model->label;
    first += writer->filter->omitted_rows;
    for (size_t i = 0;;) {
        if (writer->is_open && first + i == store_sequence_start(store, writer->sequence + 1) &&
            (writer->sequence + 1 < store_sequence_count(store) || !store_is_open(store)))
            close_segment(writer);
        if (i == count)
            break;
        const Symbol label = labels[path[i]];
        if (!writer->is_open) {
            writer->sequence = store_find_sequence(store, first + i);
            writer->sequence_start = first + i;
            writer->last_start = -INFINITY;
        } else if (label != writer->label) {
            close_segment(writer);
        }
        if (!writer->is_open)
            open_segment(writer, first + i, label);
        const size_t start = i, limit = MIN(MIN(count, i + BLOCK_ROWS),
                                            store_sequence_start(store, writer->sequence + 1) - first);
        while (i < limit && labels[path[i]] == label)
            i++;
        extend_segment(writer, first + start, i - start);
    }
    output_drain(&writer->filter->workers->text);
}
