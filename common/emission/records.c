/* Parses emission records, and groups them by column. */
#include "emission/records.h"

#include "base/limits.h"

const RecordSyntax record_syntaxes[] = {
    [RECORD_EMIT] = {"emit", "STATE COLUMN SYMBOL P", KEY_NAME, ONE_PROBABILITY},
    [RECORD_OTHER] = {"other", "STATE COLUMN P", KEY_NONE, ONE_PROBABILITY},
    [RECORD_RATE] = {"rate", "STATE COLUMN LAMBDA", KEY_NONE, ONE_NUMBER},
    [RECORD_PARAM] = {"param", "STATE COLUMN NAME VALUE", KEY_NAME, ONE_NUMBER},
    [RECORD_WEIGHT] = {"weight", "STATE COMPONENT W", KEY_COMPONENT, ONE_PROBABILITY},
    [RECORD_MEAN] = {"mean", "STATE COMPONENT NUMBER-FOR-EACH-COLUMN...", KEY_COMPONENT, MANY_NUMBERS},
    [RECORD_VAR] = {"var", "STATE COMPONENT NUMBER-FOR-EACH-COLUMN...", KEY_COMPONENT, MANY_NUMBERS},
    [RECORD_COV] = {"cov", "STATE COMPONENT MATRIX-ROW-BY-ROW...", KEY_COMPONENT, MANY_NUMBERS},
    [RECORD_COEFFICIENT] = {"coefficient", "STATE COLUMN TERM VALUE", KEY_NAME, ONE_NUMBER},
    [RECORD_EMIT_AFTER] = {"emit-after", "STATE COLUMN PREVIOUS-SYMBOL... SYMBOL P", KEY_NAMES,
                           ONE_PROBABILITY},
    [RECORD_BACKOFF] = {"backoff", "STATE COLUMN PREVIOUS-SYMBOL... P", KEY_NAMES, ONE_PROBABILITY},
};

size_t record_groups_count(const RecordGroups *groups)
{
    return groups->column_names ? symbol_table_count(groups->column_names) : 0;
}

static EmissionRecords *get_group(RecordGroups *groups, StringView column_name)
{
    const size_t count = record_groups_count(groups);
    if (!groups->column_names)
        groups->column_names = symbol_table_new();
    groups->latest = symbol_table_add_hinted(groups->column_names, column_name, groups->latest);
    if ((size_t)groups->latest == count) {
        groups->groups = reserve(groups->groups, &groups->capacity, count + 1, sizeof *groups->groups);
        groups->groups[count] = (EmissionRecords){.keys = symbol_table_new()};
    }
    return &groups->groups[groups->latest];
}

/* States usually list their symbols in the same order, so the hint avoids most hash lookups. */
static uint32_t intern_key(const EmissionRecords *records, StringView name, SourceLocation location)
{
    const Symbol hint = records->count > 0 ? (Symbol)records->entries[records->count - 1].key + 1 : 0;
    const Symbol key = symbol_table_add_hinted(records->keys, name, hint);
    if (key >= MAX_SYMBOLS)
        die_at(location, "the column has more than the limit of %d symbols", MAX_SYMBOLS);
    return (uint32_t)key;
}

static RecordEntry *add_entry(RecordGroups *groups, const Record *record, RecordType type)
{
    const RecordSyntax *const syntax = &record_syntaxes[type];
    const size_t first_value = syntax->key == KEY_NAMES  ? MAX(record->count - 1, 4)
                               : syntax->key == KEY_NAME ? 4
                                                         : 3;
    if (syntax->values != MANY_NUMBERS)
        record_require_fields(record, first_value, syntax->usage);
    else if (record->count <= first_value)
        die_at(record->location,
               "this '%s' record lacks fields; write '%s %s', with only tabs or only spaces between",
               syntax->keyword, syntax->keyword, syntax->usage);
    EmissionRecords *const records =
        get_group(groups, syntax->key == KEY_COMPONENT ? view_of("") : record->fields[2]);
    RecordEntry entry = {record->location.line, type, .value_count = (uint32_t)(record->count - first_value)};
    groups->key.length = 0;
    for (size_t field = 3; syntax->key == KEY_NAMES && field < first_value; field++)
        record_add_text(&groups->key, record->fields[field]);
    if (syntax->key == KEY_NAMES)
        entry.key = intern_key(records, (StringView){groups->key.bytes + 1, groups->key.length - 1},
                               record->location);
    else if (syntax->key == KEY_NAME)
        entry.key = intern_key(records, record->fields[3], record->location);
    else if (syntax->key == KEY_COMPONENT)
        entry.key = (uint32_t)record_parse_index(record, 2, 1, MAX_COMPONENTS) - 1;
    records->values = reserve(records->values, &records->value_capacity,
                              records->value_count + entry.value_count, sizeof *records->values);
    for (size_t field = first_value; field < record->count; field++)
        records->values[records->value_count++] =
            (syntax->values == ONE_PROBABILITY ? record_parse_probability : record_parse_number)(record,
                                                                                                 field);
    records->entries = reserve(records->entries, &records->capacity, records->count + 1, sizeof entry);
    records->entries[records->count] = entry;
    records->file = record->location.file;
    return &records->entries[records->count++];
}

RecordEntry *record_groups_add(RecordGroups *own, RecordGroups *dependent, const Record *record)
{
    const StringView keyword = record->fields[0];
    for (RecordType type = 0; type < LENGTH(record_syntaxes); type++)
        if (keyword.bytes[0] == record_syntaxes[type].keyword[0] &&
            view_is(keyword, record_syntaxes[type].keyword))
            return add_entry(type < RECORD_COEFFICIENT ? own : dependent, record, type);
    return nullptr;
}

EmissionRecords *record_groups_claim(RecordGroups *groups, StringView column_name)
{
    EmissionRecords *const records = get_group(groups, column_name);
    records->is_claimed = true;
    records->state_names = groups->state_names;
    records->state_locations = groups->state_locations;
    return records;
}

void record_groups_reject_unclaimed(const RecordGroups *groups)
{
    for (Symbol i = 0; (size_t)i < record_groups_count(groups); i++) {
        const EmissionRecords *const records = &groups->groups[i];
        if (records->is_claimed)
            continue;
        const char *const keyword = record_syntaxes[records->entries->type].keyword;
        const StringView name = symbol_table_name(groups->column_names, i);
        if (name.length == 0)
            die_at(records_locate(records, 0), "'%s' needs a gaussian column; add 'column NAME gaussian'",
                   keyword);
        die_at(records_locate(records, 0),
               "the model has no column '%.*s' that takes '%s' records; correct the name, or add 'column "
               "%.*s FAMILY'",
               VIEW_ARGS(name), keyword, VIEW_ARGS(name));
    }
}

void record_groups_free(RecordGroups *groups)
{
    for (size_t i = 0; i < record_groups_count(groups); i++) {
        free(groups->groups[i].entries);
        free(groups->groups[i].values);
        symbol_table_free(groups->groups[i].keys);
    }
    symbol_table_free(groups->column_names);
    free(groups->groups);
    free(groups->key.bytes);
}
