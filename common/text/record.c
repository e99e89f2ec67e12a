/* Parses and formats records. */
#include "text/record.h"

#include "text/number.h"

Record record_split(StringView line, SourceLocation location, Scratch *scratch)
{
    const char separator = memchr(line.bytes, '\t', line.length) ? '\t' : ' ';
    const char *const end = line.bytes + line.length;
    StringView *fields = scratch_reserve(scratch, 1, sizeof *fields);
    size_t count = 0;
    for (const char *from = line.bytes, *to; from < end; from = to + (to < end)) {
        to = memchr(from, separator, (size_t)(end - from));
        to = to ? to : end;
        StringView field = {from, (size_t)(to - from)};
        if (field.length > 0 && (*from == ' ' || to[-1] == ' ')) {
            /* A field of only spaces is kept between two tabs, because a space can be a symbol. */
            const StringView trimmed = view_trim(field);
            field = trimmed.length == 0 && count > 0 && to < end ? field : trimmed;
        }
        if ((count + 1) * sizeof *fields > scratch->size)
            fields = scratch->bytes =
                reserve(scratch->bytes, &scratch->size, (count + 1) * sizeof *fields, 1);
        fields[count] = field;
        count += field.length > 0;
    }
    return (Record){fields, count > 0 && fields[0].bytes[0] != '#' ? count : 0, location};
}

void reject_field_count(SourceLocation location, StringView keyword, size_t count, size_t expected,
                        const char *usage)
{
    die_at(location,
           "'%.*s' takes %zu field%s, not %zu; write '%.*s %s', with only tabs or only spaces between",
           VIEW_ARGS(keyword), expected, expected == 1 ? "" : "s", count, VIEW_ARGS(keyword), usage);
}

void record_require_fields(const Record *record, size_t count, const char *usage)
{
    if (record->count != count + 1)
        reject_field_count(record->location, record->fields[0], record->count - 1, count, usage);
}

double record_parse_number(const Record *record, size_t field)
{
    const StringView text = record->fields[field];
    double value, divisor;
    if (parse_number(text, &value))
        return value;
    const char *const slash = memchr(text.bytes, '/', text.length);
    if (slash) {
        const size_t at = (size_t)(slash - text.bytes);
        if (parse_number(view_trim((StringView){text.bytes, at}), &value) &&
            parse_number(view_trim((StringView){slash + 1, text.length - at - 1}), &divisor) &&
            isfinite(value / divisor))
            return value / divisor;
    }
    die_at(record->location, "'%.*s' is not a number; write it as 0.25, 2.5e-1 or 1/4", VIEW_ARGS(text));
}

double record_parse_probability(const Record *record, size_t field)
{
    const double value = record_parse_number(record, field);
    if (value < 0 || value > 1 + TYPED_TOLERANCE)
        die_at(record->location, "%.*s is not a probability; it must be from 0 to 1",
               VIEW_ARGS(record->fields[field]));
    return value;
}

size_t record_parse_index(const Record *record, size_t field, size_t minimum, size_t maximum)
{
    double value;
    if (!parse_number(record->fields[field], &value) || value != floor(value) || value < (double)minimum ||
        value > (double)maximum)
        die_at(record->location, "'%.*s' in this '%.*s' record must be an integer from %zu to %zu",
               VIEW_ARGS(record->fields[field]), VIEW_ARGS(record->fields[0]), minimum, maximum);
    return (size_t)value;
}

void reject_duplicate_record(SourceLocation location, StringView keyword)
{
    die_at(location, "this '%.*s' record repeats an earlier one; remove one of them", VIEW_ARGS(keyword));
}

void record_add_text(Buffer *out, StringView text)
{
    char *const at = buffer_reserve(out, text.length + 1);
    *at = '\t';
    memcpy(at + 1, text.bytes, text.length);
    buffer_commit(out, at + 1 + text.length);
}

void record_add_numbers(Buffer *out, const double *values, size_t count)
{
    char *at = buffer_reserve(out, count * CELL_CAPACITY);
    for (size_t i = 0; i < count; i++) {
        *at++ = '\t';
        at = format_exact(at, values[i] + 0.0);
    }
    buffer_commit(out, at);
}

void record_add_line(Buffer *out, const char *keyword, const StringView *names, size_t name_count,
                     const double *values, size_t value_count)
{
    buffer_add(out, view_of(keyword));
    for (size_t i = 0; i < name_count; i++)
        record_add_text(out, names[i]);
    record_add_numbers(out, values, value_count);
    buffer_add(out, view_of("\n"));
}

void record_list_add(RecordList *list, StringView line, SourceLocation location)
{
    list->lines = reserve(list->lines, &list->capacity, list->count + 1, sizeof *list->lines);
    list->lines[list->count++] = (StoredLine){list->text.length, line.length, location.line};
    list->file = location.file;
    buffer_add(&list->text, line);
}

StringView record_list_get_line(const RecordList *list, size_t index)
{
    return (StringView){list->text.bytes + list->lines[index].offset, list->lines[index].length};
}

Record record_list_get_record(const RecordList *list, size_t index, Scratch *fields)
{
    return record_split(record_list_get_line(list, index),
                        (SourceLocation){list->file, list->lines[index].line}, fields);
}

void record_list_free(RecordList *list)
{
    free(list->text.bytes);
    free(list->lines);
    *list = (RecordList){};
}
