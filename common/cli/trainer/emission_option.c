/* Parses the -e option. */
#include "cli/trainer/emission_option.h"

typedef struct {
    StringView column; /* empty without a `COLUMN=` prefix */
    const EmissionFamily *family;
} EmissionItem;

/* The option parser has validated the family, whose name follows the last `=`. */
static bool read_item(const char **list, EmissionItem *item)
{
    StringView text;
    if (!list_next_item(list, &text))
        return false;
    size_t start = text.length;
    while (start > 0 && text.bytes[start - 1] != '=')
        start--;
    *item = (EmissionItem){view_trim((StringView){text.bytes, start - (start > 0)}),
                           find_emission_family((StringView){text.bytes + start, text.length - start})};
    return true;
}

/* Returns the number of items, and sets whether they are pairs. */
static size_t count_items(const char *list, bool *has_pairs)
{
    size_t count = 0, pair_count = 0;
    for (EmissionItem item; read_item(&list, &item); count++)
        pair_count += item.column.length > 0;
    if (pair_count > 0 && pair_count < count)
        die_usage("-e mixes families with COLUMN=FAMILY pairs; name the column of every family, or of none");
    *has_pairs = pair_count > 0;
    return count;
}

static const EmissionFamily *find_paired_family(const char *list, StringView column)
{
    for (EmissionItem item; read_item(&list, &item);)
        if (view_equals(item.column, column))
            return item.family;
    die_usage("-e gives no family for the field '%.*s' of -f; add a pair for it, or drop -f",
              VIEW_ARGS(column));
}

static void request_loglik_columns(EmissionItem item, ColumnRules *rules)
{
    if (item.column.length == 0)
        die_usage(
            "loglik needs the name that its columns share; write -e NAME=loglik for the columns NAME_STATE");
    rules->inputs = resize(rules->inputs, rules->input_count + 1, sizeof *rules->inputs);
    rules->inputs[rules->input_count++] =
        (InputRequest){keep_until_exit(view_copy(item.column)), CELL_LOG, 0};
}

const TableOptions *apply_emission_option(const Options *options, ColumnRules *rules)
{
    const char *list = options->table.emission, *fields = options->table.fields;
    bool has_pairs;
    const size_t count = count_items(list, &has_pairs);
    ColumnFamily *const families = keep_until_exit(allocate(count, sizeof *families));
    Buffer selected = {};
    EmissionItem item;
    while (read_item(&list, &item)) {
        if (item.family == &loglik_family) {
            request_loglik_columns(item, rules);
            continue;
        }
        if (has_pairs && options->table.fields) {
            if (!list_next_item(&fields, &item.column))
                die_usage("-e names more columns than -f; drop -f, since the pairs select the fields");
            item.family = find_paired_family(options->table.emission, item.column);
        }
        families[rules->family_count++] = (ColumnFamily){item.family->name, item.family->cell_type};
        buffer_printf(&selected, "%s%.*s", selected.length > 0 ? "," : "", (int)item.column.length,
                      item.column.bytes);
    }
    if (has_pairs && list_next_item(&fields, &item.column))
        die_usage("-f names more columns than -e; give a pair for each, and drop -f");
    TableOptions *const table = keep_until_exit(duplicate(&options->table, 1, sizeof *table));
    rules->takes_only_inputs = has_pairs && rules->family_count == 0;
    if (has_pairs && !rules->takes_only_inputs)
        table->fields = keep_until_exit(view_copy(buffer_view(&selected)));
    free(selected.bytes);
    rules->families = families;

    return table;
}

void check_emission_option(const Options *options, const Model *start)
{
    const char *list = options->table.emission;
    bool has_pairs;
    const size_t count = count_items(list, &has_pairs);
    EmissionItem item;
    for (size_t i = 0; read_item(&list, &item); i++) {
        bool is_found = !has_pairs;
        for (const Column *column = start->columns; column < start->columns + start->column_count; column++) {
            const bool applies =
                has_pairs ? view_is(item.column, column->type == CELL_LOG
                                                     ? start->design->details[column->position].group
                                                     : column->name)
                          : count == 1 || column == start->columns + i;
            if (applies && (column_get_family(column) != item.family ||
                            (!has_pairs && count > 1 && count != start->column_count)))
                die_usage("the starting model takes column '%s' as %s; drop -e, or the model", column->name,
                          column->family_name);
            is_found |= applies;
        }
        if (!is_found)
            die_usage("the starting model has no column '%.*s'; drop -e, or the model",
                      VIEW_ARGS(item.column));
    }
}
