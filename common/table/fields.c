/* Resolves column names, field numbers and ranges against a header. */
#include "table/fields.h"

#include "base/limits.h"
#include "table/dialect.h"
#include "text/number.h"

#include <ctype.h>

#define SEVERAL_FIELDS (NO_FIELD - 1)

typedef struct {
    SymbolTable *names;
    size_t *fields; /* of each name */
} NameIndex;

typedef struct {
    const TableRequest *request;
    const StringList *header;
    size_t width;
    NameIndex exact, loose;
    Buffer normalized, unquoted;
    Fields fields;
} FieldFinder;

/* wind_speed is Wind Speed in a spreadsheet, Wind.Speed in R, and #wind_speed in a commented header. */
static StringView normalize_name(StringView name, Buffer *normalized)
{
    if (name.length > 1 && name.bytes[0] == '#')
        name = (StringView){name.bytes + 1, name.length - 1};
    char *bytes = buffer_reserve(normalized, name.length);
    for (size_t i = 0; i < name.length; i++)
        bytes[i] =
            name.bytes[i] == ' ' || name.bytes[i] == '.' ? '_' : (char)tolower((unsigned char)name.bytes[i]);
    return (StringView){bytes, name.length};
}

static void index_add(NameIndex *index, StringView name, size_t field)
{
    const size_t known = symbol_table_count(index->names),
                 symbol = (size_t)symbol_table_add(index->names, name);
    index->fields[symbol] = symbol < known ? SEVERAL_FIELDS : field;
}

static size_t index_find(const NameIndex *index, StringView name)
{
    const Symbol symbol = symbol_table_find(index->names, name);
    return symbol == NO_SYMBOL ? NO_FIELD : index->fields[symbol];
}

static void list_add(FieldList *list, size_t field)
{
    list->items = reserve(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = field;
}

/* The field that a number from 1 denotes, whether or not the table has it; otherwise NO_FIELD. */
static size_t parse_field_number(StringView name)
{
    size_t number = 0;
    for (size_t i = 0; i < name.length; i++) {
        if (!isdigit((unsigned char)name.bytes[i]) || number > MAX_COLUMNS)
            return NO_FIELD;
        number = 10 * number + (size_t)(name.bytes[i] - '0');
    }
    return number - 1;
}

/* NO_FIELD and SEVERAL_FIELDS are both past the width. */
static size_t find_field(FieldFinder *finder, StringView name)
{
    name = view_trim(name);
    size_t field = index_find(&finder->exact, name);
    if (field == NO_FIELD)
        field = index_find(&finder->loose, normalize_name(name, &finder->normalized));
    const size_t numbered = parse_field_number(name);
    /* A number far above the width, such as a year, is a name rather than a field number. */
    finder->fields.matched_name_count +=
        field != NO_FIELD && numbered > finder->width + 100 && name.length > 0;
    return field < finder->width || numbered >= finder->width ? field : numbered;
}

static bool has_no_error(const FieldFinder *finder)
{
    return finder->fields.error.length == 0;
}

static void report_missing_field(FieldFinder *finder, StringView name, size_t field, const char *advice)
{
    enum { MAX_NAMES_SHOWN = 12 };
    Buffer *error = &finder->fields.error;
    if (!has_no_error(finder))
        return;
    if (field == SEVERAL_FIELDS) {
        buffer_printf(error, "several columns are named '%.*s'; rename them, or give field numbers",
                      VIEW_ARGS(name));
    } else if (parse_field_number(name) != NO_FIELD) {
        buffer_printf(error, "there is no field %.*s, because the table has %zu; %s", VIEW_ARGS(name),
                      finder->width, advice);
    } else if (!finder->header) {
        buffer_printf(error, "no header names a column '%.*s'; add a header, or give field numbers",
                      VIEW_ARGS(name));
    } else {
        buffer_printf(error, "no column '%.*s' in the header (", VIEW_ARGS(name));
        for (size_t i = 0; i < MIN(finder->width, (size_t)MAX_NAMES_SHOWN); i++)
            buffer_printf(error, "%s%.*s", i ? ", " : "", VIEW_ARGS(view_of(finder->header->items[i])));
        buffer_printf(error, "%s); %s", finder->width > MAX_NAMES_SHOWN ? ", ..." : "", advice);
    }
}

static size_t require_field(FieldFinder *finder, const char *name, const char *advice)
{
    const size_t field = name ? find_field(finder, view_of(name)) : NO_FIELD;
    if (name && field >= finder->width)
        report_missing_field(finder, view_of(name), field, advice);
    return field < finder->width ? field : NO_FIELD;
}

/* Names may contain dashes, so each dash is tried in turn. */
static bool add_range(FieldFinder *finder, StringView item, FieldList *list)
{
    for (size_t dash = 0; dash < item.length; dash++) {
        if (item.bytes[dash] != '-')
            continue;
        const StringView left = {item.bytes, dash}, right = {item.bytes + dash + 1, item.length - dash - 1};
        const size_t first = left.length ? find_field(finder, left) : 0;
        const size_t last = right.length ? find_field(finder, right) : finder->width - 1;
        if (first > last || last >= finder->width)
            continue;
        for (size_t field = first; field <= last; field++)
            list_add(list, field);
        return true;
    }
    return false;
}

static void add_listed(FieldFinder *finder, const char *items, const char *advice, FieldList *list)
{
    const size_t single_field = index_find(&finder->exact, view_of(items));
    for (bool more = true; more;) {
        const StringView item = {items, single_field < finder->width ? strlen(items) : strcspn(items, ",")};
        const size_t field = find_field(finder, item);
        if (field < finder->width)
            list_add(list, field);
        else if (field == SEVERAL_FIELDS || !add_range(finder, view_trim(item), list))
            report_missing_field(finder, item, field, advice);
        more = items[item.length] != '\0';
        items += item.length + more;
    }
}

static const char INPUT_ADVICE[] = "the model needs that column as an input, under that name";

static size_t count_positions(const TableRequest *request)
{
    size_t count = 0;
    for (size_t i = 0; i < request->column_count; i++)
        count = MAX(count, request->columns[i].position + 1);
    return count;
}

static void select_by_position(FieldFinder *finder, const FieldList *fields)
{
    for (size_t i = 0; i < finder->request->column_count; i++) {
        const Column *const column = &finder->request->columns[i];
        list_add(&finder->fields.observed, column->position == NO_POSITION
                                               ? require_field(finder, column->name, INPUT_ADVICE)
                                               : fields->items[column->position]);
    }
}

static void reject_duplicates(FieldFinder *finder, const FieldList *list)
{
    bool *is_listed = allocate(finder->width, sizeof *is_listed);
    for (size_t i = 0; i < list->count && has_no_error(finder); i++) {
        if (is_listed[list->items[i]]) {
            char *name = copy_field_name(finder->header, list->items[i]);
            buffer_printf(&finder->fields.error, "-f gives column '%.*s' twice; give it once",
                          VIEW_ARGS(view_of(name)));
            free(name);
        }
        is_listed[list->items[i]] = true;
    }
    free(is_listed);
}

static void select_listed(FieldFinder *finder)
{
    const size_t expected = count_positions(finder->request);
    FieldList listed = {};
    FieldList *list = expected ? &listed : &finder->fields.observed;
    add_listed(finder, finder->request->options->fields, "correct -f", list);
    reject_duplicates(finder, list);
    if (expected && has_no_error(finder) && listed.count != expected)
        buffer_printf(&finder->fields.error, "-f gives %zu column%s but the model has %zu; give one for each",
                      listed.count, listed.count == 1 ? "" : "s", expected);
    if (has_no_error(finder))
        select_by_position(finder, &listed);
    free(listed.items);
}

static void select_by_name(FieldFinder *finder)
{
    for (size_t i = 0; i < finder->request->column_count; i++)
        list_add(&finder->fields.observed, require_field(finder, finder->request->columns[i].name,
                                                         finder->request->columns[i].position == NO_POSITION
                                                             ? INPUT_ADVICE
                                                             : "select the model's columns with -f"));
}

/* The highest field number among the column names, or NO_FIELD unless all names are numbers. */
static size_t get_numbered_width(const TableRequest *request)
{
    size_t width = 0;
    for (size_t i = 0; i < request->column_count; i++) {
        const size_t field = parse_field_number(view_of(request->columns[i].name));
        if (field == NO_FIELD)
            return NO_FIELD;
        width = MAX(width, field + 1);
    }
    return width;
}

static void select_without_header(FieldFinder *finder)
{
    const size_t expected = count_positions(finder->request), numbered = get_numbered_width(finder->request);
    FieldList ordinary = {};
    for (size_t field = 0; field < finder->width; field++)
        if (!fields_has_role(&finder->fields, field))
            list_add(&ordinary, field);
    if (numbered <= finder->width &&
        (numbered > expected || ordinary.count != expected || expected == finder->width)) {
        select_by_name(finder);
        finder->fields.ignores_fields = numbered == expected && ordinary.count > expected;
    } else if (ordinary.count == expected || expected == 0) {
        select_by_position(finder, &ordinary);
    } else if (has_no_error(finder)) {
        buffer_printf(
            &finder->fields.error,
            "%zu field%s, and no header that names '%s', but the model has %zu column%s; choose with -f",
            ordinary.count, ordinary.count == 1 ? "" : "s", finder->request->columns[0].name, expected,
            expected == 1 ? "" : "s");
    }
    free(ordinary.items);
}

/* A model trained on all fields of a table without a header cannot select among named columns. */
static void reject_numbered_model(FieldFinder *finder)
{
    Fields *fields = &finder->fields;
    const size_t expected = count_positions(finder->request);
    const size_t role_count =
        (size_t)(fields->sequence != NO_FIELD) + (fields->weights != NO_FIELD) + (fields->labels != NO_FIELD);
    if (expected && get_numbered_width(finder->request) == expected &&
        finder->width > expected + role_count && has_no_error(finder) &&
        index_find(&finder->exact, view_of("1")) == NO_FIELD)
        buffer_printf(
            &fields->error,
            "the model was trained on %zu column%s with no header, and this table has %zu; choose with -f",
            expected, expected == 1 ? "" : "s", finder->width);
}

/* A sequence column that no option names may be absent, and any other use of its field takes priority. */
static void find_default_sequence(FieldFinder *finder)
{
    Fields *fields = &finder->fields;
    const TableRequest *request = finder->request;
    const char *recorded = request->sequence ? request->sequence : request->options->implied_sequence;
    size_t field = recorded ? find_field(finder, view_of(recorded)) : NO_FIELD;
    if (field >= finder->width) {
        field = find_field(finder, view_of("seq"));
        fields->has_default_sequence = field != NO_FIELD;
    }
    for (size_t i = 0; i < fields->observed.count; i++)
        if (fields->observed.items[i] == field)
            return;
    if (field < finder->width && !fields_has_role(fields, field))
        fields->sequence = field;
}

static void find_all_fields(FieldFinder *finder)
{
    const TableOptions *options = finder->request->options;
    Fields *fields = &finder->fields;
    fields->sequence = require_field(finder, options->sequence, "correct -s");
    fields->weights = require_field(finder, options->weights, "correct -w");
    fields->labels = require_field(finder, options->labels, "correct -l");
    if (finder->request->optional_labels) {
        const size_t field = find_field(finder, view_of(finder->request->optional_labels));
        fields->labels = field < finder->width ? field : NO_FIELD;
    }
    if (options->keep)
        add_listed(finder, options->keep, finder->request->is_visited ? "add it" : "correct --keep",
                   &fields->kept);
    if (options->fields)
        select_listed(finder);
    else if (finder->header)
        select_by_name(finder);
    else if (finder->request->column_count)
        select_without_header(finder);
    if (!options->sequence)
        find_default_sequence(finder);
    if (finder->header && !options->fields)
        reject_numbered_model(finder);
}

Fields fields_find(const TableRequest *request, const StringList *header, size_t width)
{
    const size_t names = header ? width : 0;
    FieldFinder finder = {.request = request, .header = header, .width = width};
    finder.exact = (NameIndex){symbol_table_new(), allocate(names, sizeof(size_t))};
    finder.loose = (NameIndex){symbol_table_new(), allocate(names, sizeof(size_t))};
    for (size_t field = 0; field < names; field++) {
        const StringView name = unquote_cell(view_of(header->items[field]), &finder.unquoted);
        index_add(&finder.exact, name, field);
        index_add(&finder.loose, normalize_name(name, &finder.normalized), field);
    }
    find_all_fields(&finder);
    symbol_table_free(finder.exact.names);
    symbol_table_free(finder.loose.names);
    free(finder.exact.fields);
    free(finder.loose.fields);
    free(finder.normalized.bytes);
    free(finder.unquoted.bytes);
    return finder.fields;
}

void fields_free(Fields *fields)
{
    free(fields->observed.items);
    free(fields->kept.items);
    free(fields->error.bytes);
}

bool fields_has_role(const Fields *fields, size_t field)
{
    return field == fields->sequence || field == fields->weights || field == fields->labels;
}

char *copy_field_name(const StringList *header, size_t field)
{
    Buffer scratch = {};
    char digits[NUMBER_CAPACITY];
    const StringView name = header ? unquote_cell(view_of(header->items[field]), &scratch) : view_of("");
    char *copy = view_copy(view_trim(name).length
                               ? name
                               : (StringView){digits, (size_t)(format_count(digits, field + 1) - digits)});
    free(scratch.bytes);
    return copy;
}
