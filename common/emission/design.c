/* Builds a model's design, and reads and writes its records. */
#include "emission/design.h"

#include "base/limits.h"

Design *design_new(void)
{
    Design *const design = keep_until_exit(allocate(1, sizeof *design));
    design->level_column_names = symbol_table_new();
    return design;
}

size_t design_add_column(Design *design, Column column, unsigned roles)
{
    if (design->column_count == 2 * MAX_COLUMNS)
        die("the model reads more than the limit of %d columns and lags; lower the order", 2 * MAX_COLUMNS);
    size_t capacity = design->capacity;
    const size_t index = design->column_count++;
    design->columns = reserve(design->columns, &capacity, index + 1, sizeof *design->columns);
    design->details = reserve(design->details, &design->capacity, index + 1, sizeof *design->details);
    column.design = design;
    design->columns[index] = column;
    design->details[index] = (ColumnDesign){
        roles, .storage_index = column.type == CELL_SYMBOL ? design->symbol_width++ : design->number_width++};
    design->observation_count += roles == 0;
    return index;
}

size_t design_find_column(const Design *design, StringView name)
{
    size_t index = 0;
    while (index < design->column_count &&
           (design->details[index].roles == INPUT_DERIVED || !view_is(name, design->columns[index].name)))
        index++;
    return index;
}

size_t design_find_time(const Design *design)
{
    size_t index = design->observation_count;
    while (index < design->column_count && !(design->details[index].roles & INPUT_TIME))
        index++;
    return index;
}

size_t design_add_input(Design *design, StringView name, InputRole role, CellType type,
                        SourceLocation location)
{
    const size_t index = design_find_column(design, name);
    if (index < design->observation_count)
        die_at(location, "column '%.*s' is an observation, so it cannot also be an input of the model",
               VIEW_ARGS(name));
    if (index == design->column_count) {
        const Symbol known =
            type == CELL_SYMBOL ? symbol_table_find(design->level_column_names, name) : NO_SYMBOL;
        Column column = {.name = view_copy(name), .type = type, .position = NO_POSITION};
        if (type == CELL_SYMBOL) {
            column.symbols = known == NO_SYMBOL ? symbol_table_new() : design->levels[known];
            column.unseen = known == NO_SYMBOL ? UNSEEN_OTHER : UNSEEN_REJECT;
        }
        return design_add_column(design, column, role);
    }
    if ((design->columns[index].type == CELL_SYMBOL) != (type == CELL_SYMBOL))
        die_at(location, "column '%.*s' is used both as a number and as text", VIEW_ARGS(name));
    design->details[index].roles |= role;
    design->columns[index].type = type == CELL_NUMBER ? design->columns[index].type : type;
    return index;
}

[[gnu::format(printf, 5, 6)]] static void add_term(const Design *design, size_t column, Symbol level,
                                                   TermList *terms, const char *name_format, ...)
{
    if (terms->count == MAX_TERMS)
        die("a regression has more than the limit of %d terms; use fewer covariates, levels or lags",
            MAX_TERMS);
    va_list arguments;
    va_start(arguments, name_format);
    char *const name = format_string(name_format, arguments);
    va_end(arguments);
    terms->items = resize(terms->items, terms->count + 1, sizeof *terms->items);
    terms->items[terms->count++] = (Term){name, column, design->details[column].storage_index, level, 0, 1};
}

static void add_covariate_term(const Design *design, size_t column, Symbol level, TermList *terms)
{
    const Column *const input = &design->columns[column];
    if (level == NO_SYMBOL)
        add_term(design, column, level, terms, "%s", input->name);
    else
        add_term(design, column, level, terms, "%s=%s", input->name,
                 symbol_table_name(input->symbols, level).bytes);
}

void design_add_covariate_terms(Design *design, size_t column, TermList *terms)
{
    const Column *const input = &design->columns[column];
    if (input->type != CELL_SYMBOL)
        add_covariate_term(design, column, NO_SYMBOL, terms);
    for (Symbol level = 1; input->type == CELL_SYMBOL && (size_t)level < symbol_table_count(input->symbols);
         level++)
        add_covariate_term(design, column, level, terms);
}

/* The table reader parses them from the observation's field, and complete_rows() overwrites them. */
void design_add_derived_columns(Design *design, size_t column, size_t count)
{
    design->details[column].first_derived = design->column_count;
    design->details[column].derived_count = count;
    Column copy = design->columns[column];
    copy.family_name = nullptr;
    copy.unseen = UNSEEN_OTHER;
    for (size_t i = 0; i < count; i++)
        design_add_column(design, copy, INPUT_DERIVED);
}

/* An observation with any lag gets a column for every lag up to the order, so that each row follows from the
 * last. */
static void add_lag_term(Design *design, size_t column, size_t lag, TermList *terms)
{
    if (design->details[column].derived_count == 0)
        design_add_derived_columns(design, column, design->order);
    add_term(design, design->details[column].first_derived + lag - 1, NO_SYMBOL, terms, "%s[-%zu]",
             design->columns[column].name, lag);
}

void design_add_lag_terms(Design *design, size_t column, size_t lag_count, TermList *terms)
{
    for (size_t lag = 1; lag <= lag_count; lag++)
        add_lag_term(design, column, lag, terms);
}

/* Splits `name[-lag]`, and returns 0 if the text has another form. */
static size_t parse_lag(StringView text, StringView *name)
{
    size_t end = text.length - 1, lag = 0, unit = 1;
    if (text.bytes[end] != ']')
        return 0;
    for (; end > 0 && unit < 1000000000 && text.bytes[end - 1] >= '0' && text.bytes[end - 1] <= '9';
         unit *= 10)
        lag += unit * (size_t)(text.bytes[--end] - '0');
    if (end < 3 || memcmp(text.bytes + end - 2, "[-", 2) != 0)
        return 0;
    *name = (StringView){text.bytes, end - 2};
    return lag;
}

size_t design_parse_term(Design *design, StringView text, InputRole role, SourceLocation location,
                         TermList *terms)
{
    for (size_t i = 0; i < terms->count; i++)
        if (view_is(text, terms->items[i].name))
            return i;
    StringView name = text;
    const size_t lag = parse_lag(text, &name), lagged = design_find_column(design, name);
    const char *const equals = memchr(text.bytes, '=', text.length);
    if (lag > 0 && lagged < design->observation_count) {
        if (role != INPUT_COVARIATE || design->columns[lagged].type == CELL_SYMBOL)
            die_at(location,
                   "the lag '%.*s' is not allowed here; only a number column can regress on its lags",
                   VIEW_ARGS(text));
        if (lag > design->order)
            die_at(location, "the lag '%.*s' exceeds the order of the model; add 'order %zu'",
                   VIEW_ARGS(text), lag);
        add_lag_term(design, lagged, lag, terms);
    } else if (equals) {
        name = (StringView){text.bytes, (size_t)(equals - text.bytes)};
        const StringView level = {equals + 1, text.length - name.length - 1};
        const size_t column = design_add_input(design, name, role, CELL_SYMBOL, location);
        if (design->columns[column].unseen == UNSEEN_REJECT &&
            symbol_table_find(design->columns[column].symbols, level) == NO_SYMBOL)
            die_at(location, "the 'levels' record of '%.*s' lacks the level '%.*s'", VIEW_ARGS(name),
                   VIEW_ARGS(level));
        add_covariate_term(design, column, symbol_table_add(design->columns[column].symbols, level), terms);
    } else {
        add_covariate_term(design, design_add_input(design, text, role, CELL_NUMBER, location), NO_SYMBOL,
                           terms);
    }
    if (!view_is(text, terms->items[terms->count - 1].name))
        die_at(location, "write the term '%.*s' as '%s'", VIEW_ARGS(text),
               terms->items[terms->count - 1].name);
    return terms->count - 1;
}

static void parse_levels(Design *design, const Record *record)
{
    if (record->count < 3)
        reject_field_count(record->location, record->fields[0], record->count - 1, 2, "COLUMN LEVEL...");
    const size_t count = symbol_table_count(design->level_column_names);
    if ((size_t)symbol_table_add(design->level_column_names, record->fields[1]) < count)
        reject_duplicate_record(record->location, record->fields[0]);
    if (count == MAX_COLUMNS)
        die_at(record->location, "the model has more than the limit of %d columns", MAX_COLUMNS);
    design->levels = resize(design->levels, count + 1, sizeof(SymbolTable *));
    design->levels[count] = symbol_table_new();
    for (size_t field = 2; field < record->count; field++)
        symbol_table_add(design->levels[count], record->fields[field]);
}

bool design_parse_record(Design *design, const Record *record)
{
    const StringView keyword = record->fields[0];
    if (view_is(keyword, "order")) {
        record_require_fields(record, 1, "N");
        if (design->order > 0)
            reject_duplicate_record(record->location, keyword);
        design->order = record_parse_index(record, 1, 0, MAX_ORDER);
    } else if (view_is(keyword, "shared-coefficients")) {
        record_require_fields(record, 0, "");
        design->shares_coefficients = true;
    } else if (view_is(keyword, "levels")) {
        parse_levels(design, record);
    } else {
        return false;
    }
    return true;
}

void design_format(const Design *design, Buffer *out)
{
    if (design->order > 0)
        buffer_printf(out, "order\t%zu\n", design->order);
    if (design->shares_coefficients)
        buffer_printf(out, "shared-coefficients\n");
    for (size_t i = design->observation_count; i < design->column_count; i++) {
        const Column *const column = &design->columns[i];
        if (column->type != CELL_SYMBOL || design->details[i].roles == INPUT_DERIVED ||
            column->unseen == UNSEEN_OTHER)
            continue;
        buffer_printf(out, "levels\t%s", column->name);
        for (Symbol level = 0; (size_t)level < symbol_table_count(column->symbols); level++)
            record_add_text(out, symbol_table_name(column->symbols, level));
        buffer_printf(out, "\n");
    }
}

static void update_term_storage(const Design *design, TermList terms)
{
    for (size_t i = 0; i < terms.count; i++)
        terms.items[i].storage_index = design->details[terms.items[i].column].storage_index;
}

void design_shift_storage(Design *design, size_t number_offset, size_t symbol_offset)
{
    for (size_t i = 0; i < design->column_count; i++)
        design->details[i].storage_index +=
            design->columns[i].type == CELL_SYMBOL ? symbol_offset : number_offset;
    for (size_t i = 0; i < design->observation_count; i++)
        update_term_storage(design, design->details[i].terms);
    update_term_storage(design, design->transition_terms);
}
