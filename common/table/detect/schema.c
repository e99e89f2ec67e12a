/* Reads a table whose columns and types are unknown, in one pass.  Every column starts as symbols, which lose
 * no information.  A column that proves numeric is converted early, for speed; all else is decided at the
 * end, from every row. */
#include "table/detect/schema.h"

#include "text/number.h"

#include <stdio.h>

enum { HEAD_CELLS = 16 << 10, MIN_HEAD_ROWS = 32, MAX_HEAD_ROWS = 1000, MAX_WIDE_CODES = 32 };

static size_t count_included(const SchemaInference *inference)
{
    size_t count = 0;
    for (const Candidate *candidate = inference->candidates; candidate < inference->end; candidate++)
        count += !candidate->exclusion;
    return count;
}

static size_t count_stored(const SchemaInference *inference)
{
    return count_included(inference) + (size_t)(inference->input_end - inference->end);
}

static void set_table_columns(SchemaInference *inference)
{
    Column *columns = allocate(count_stored(inference), sizeof *columns);
    size_t *fields = allocate(count_stored(inference), sizeof *fields);
    size_t count = 0, symbol_width = 0;
    for (Candidate *candidate = inference->candidates; candidate < inference->input_end; candidate++) {
        if (candidate->exclusion)
            continue;
        candidate->storage_index =
            candidate->column.type == CELL_SYMBOL ? symbol_width++ : count - symbol_width;
        columns[count] = candidate->column;
        fields[count++] = candidate->field;
    }
    table_set_columns(inference->table, columns, fields, count);
    free(columns);
    free(fields);
}

static void list_candidates(SchemaInference *inference)
{
    const Table *table = inference->table;
    const StringList *header = table_get_header(table);
    const bool is_listed = table->options.fields;
    const size_t count = inference->rules.takes_only_inputs ? 0
                         : is_listed                        ? table->fields.observed.count
                                                            : table->format.dialect.width;
    size_t input_count;
    Candidate *const inputs = list_inputs(inference, &input_count);
    inference->end = inference->candidates = allocate(count + input_count, sizeof *inference->candidates);
    for (size_t i = 0; i < count; i++) {
        const size_t field = is_listed ? table->fields.observed.items[i] : i;
        const Candidate *input = inputs;
        while (input < inputs + input_count && input->field != field)
            input++;
        if (is_listed && input < inputs + input_count)
            die_usage("column %s is an input of the model, so it cannot also be an observation; remove it "
                      "from -f or -e",
                      input->column.name);
        if (!is_listed && (fields_has_role(&table->fields, field) || input < inputs + input_count))
            continue;
        const Column column = {.name = keep_until_exit(copy_field_name(header, field)),
                               .type = CELL_SYMBOL,
                               .symbols = symbol_table_new(),
                               .unseen = UNSEEN_ADD,
                               .is_verbatim = true};
        Candidate *candidate = inference->end++;
        *candidate = (Candidate){column, field, .name_class = classify_column_name(column.name)};
        if (!is_listed && header && field == 0 && !*header->items[0])
            candidate->exclusion = "no name";
        if (candidate > inference->candidates && match_column_name(column.name, "distance,distance_[0-9]") &&
            match_column_name(candidate[-1].column.name, "code,code_[0-9]")) { /* from vq-encode */
            candidate[-1].name_class = NAME_LABEL;
            candidate->name_class = NAME_RESULT;
        }
        if (!is_listed && candidate->name_class == NAME_RESULT)
            candidate->exclusion = "a result";
    }
    inference->input_end =
        (Candidate *)memcpy(inference->end, inputs, input_count * sizeof *inputs) + input_count;
    free(inputs);
    const ColumnRules rules = inference->rules;
    inference->selects_columns = !rules.takes_only_inputs && !is_listed &&
                                 (rules.family_count < 2 || rules.family_count != count_included(inference));
    inference->is_wide = inference->end - inference->candidates >= MIN_WIDE_COLUMNS;
    inference->needs_numbers =
        rules.numbers_only || (rules.family_count == 1 && rules.families[0].cell != CELL_SYMBOL);
}

/* The family that -e gives to the observation with this index, or null. */
static const ColumnFamily *find_family(const SchemaInference *inference, size_t index)
{
    const ColumnRules *rules = &inference->rules;
    return rules->family_count ? &rules->families[MIN(index, rules->family_count - 1)] : nullptr;
}

/* Exits at the first cell of a numeric column that is no number, or no count if `type` is CELL_COUNT. */
static void validate_numbers(const SchemaInference *inference, const Candidate *candidate, CellType type)
{
    StoreScratch scratch = {};
    const bool is_symbol = candidate->column.type == CELL_SYMBOL;
    for (uint64_t first = 0, end = store_row_count(inference->store); first < end; first += MAX_HEAD_ROWS) {
        const Rows rows =
            store_rows(inference->store, first, (size_t)MIN(end - first, MAX_HEAD_ROWS), &scratch);
        for (size_t row = 0; row < rows.count; row++) {
            Symbol symbol = NO_SYMBOL;
            const double value = candidate_get_value(candidate, rows, row, &symbol);
            if (!isinf(value) && (type != CELL_COUNT || is_count(value)))
                continue;
            char text[NUMBER_CAPACITY];
            Buffer message = {};
            describe_cell_error(&(Column){.name = candidate->column.name,
                                          .type = type,
                                          .family_name = candidate->column.family_name},
                                is_symbol ? symbol_table_name(candidate->column.symbols, symbol)
                                          : (StringView){text, (size_t)(format_exact(text, value) - text)},
                                &message);
            die_at(store_locate_row(inference->store, first + row), "%s", message.bytes);
        }
    }
    store_scratch_free(&scratch);
}

/* Parses a column's new symbols.  The column becomes numeric once its first `max_codes` distinct cells are
 * numbers, which does not depend on how the input arrives. */
static void parse_new_symbols(const SchemaInference *inference, Candidate *candidate, size_t max_codes)
{
    const size_t count = symbol_table_count(candidate->column.symbols);
    candidate->values = reserve(candidate->values, &candidate->value_capacity, count, sizeof(double));
    for (; candidate->value_count < count; candidate->value_count++) {
        const StringView cell = symbol_table_name(candidate->column.symbols, (Symbol)candidate->value_count);
        double *value = &candidate->values[candidate->value_count];
        if (!parse_numeric_cell(&inference->table->syntax, cell, value))
            *value = (classify_cell(&inference->table->syntax, cell) == CLASS_NUMBER) ? MALFORMED_VALUE
                                                                                      : TEXT_VALUE;
        candidate->has_non_numbers |= isinf(*value);
        candidate->has_fractions |= *value > floor(*value);
        candidate->has_negatives |= *value < 0;
        candidate->is_numeric |= candidate->value_count >= max_codes && !candidate->has_non_numbers &&
                                 (candidate->has_fractions || (!is_nominal_name(candidate->name_class) &&
                                                               candidate->name_class != NAME_KEY));
    }
    if (candidate->is_numeric && candidate->has_non_numbers)
        validate_numbers(inference, candidate, CELL_NUMBER);
}

/* Returns the number of columns that are numeric but still stored as symbols.  At the end of the head, one
 * number suffices for a column that cannot be categorical. */
static size_t update_candidates(SchemaInference *inference, bool ends_head)
{
    size_t pending_count = 0, index = 0;
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        const ColumnFamily *family = inference->selects_columns && inference->rules.family_count > 1
                                         ? nullptr
                                         : find_family(inference, index);
        index += !candidate->exclusion;
        if (candidate->exclusion || candidate->column.type != CELL_SYMBOL)
            continue;
        const bool stays_symbols = family && family->cell == CELL_SYMBOL;
        parse_new_symbols(inference, candidate,
                          stays_symbols        ? SIZE_MAX
                          : inference->is_wide ? MAX_WIDE_CODES
                                               : MAX_CODES);
        const bool needs_numbers =
            (family || inference->needs_numbers) && (inference->is_wide || !inference->selects_columns);
        if (ends_head && !stays_symbols && !candidate->has_non_numbers &&
            (candidate->has_fractions || needs_numbers))
            for (size_t symbol = 0; symbol < candidate->value_count; symbol++)
                candidate->is_numeric |= !isnan(candidate->values[symbol]);
        pending_count += candidate->is_numeric;
    }
    for (Candidate *input = inference->end; input < inference->input_end; input++)
        if (input->column.type == CELL_SYMBOL) {
            parse_new_symbols(inference, input, MAX_CODES);
            pending_count += input->is_numeric;
        }
    return pending_count;
}

static bool has_labels(const Table *table)
{
    return table->request.labels && table->fields.labels != NO_FIELD;
}

static void convert_rows(void *context, Rows old, double *numbers, Symbol *symbols)
{
    const SchemaInference *inference = context;
    for (size_t row = 0; row < old.count; row++) {
        for (const Candidate *candidate = inference->candidates; candidate < inference->input_end;
             candidate++) {
            if (candidate->exclusion)
                continue;
            Symbol symbol = NO_SYMBOL;
            const double value = candidate_get_value(candidate, old, row, &symbol);
            if (candidate->is_numeric)
                *numbers++ = value;
            else
                *symbols++ =
                    candidate->new_symbols && symbol != NO_SYMBOL ? candidate->new_symbols[symbol] : symbol;
        }
        if (has_labels(inference->table))
            *symbols++ = old.symbols[(row + 1) * old.symbol_width - 1];
    }
}

/* In a categorical column of mostly whole numbers, 3.0 is the symbol 3 and a missing-value token is no
 * symbol. Codes such as 007 keep their zeros.  Returns the new symbol of each old one, or null if none
 * changes. */
static Symbol *merge_spellings(Candidate *candidate)
{
    const double *values = candidate->values;
    size_t whole_count = 0, present_count = 0;
    for (size_t symbol = 0; symbol < candidate->value_count; symbol++) {
        whole_count += fabs(values[symbol]) < 0x1p53 && values[symbol] == floor(values[symbol]);
        present_count += !isnan(values[symbol]);
    }
    if (whole_count == 0 || 2 * whole_count < present_count)
        return nullptr;
    SymbolTable *old = candidate->column.symbols;
    Symbol *new_symbols = allocate(candidate->value_count, sizeof *new_symbols);
    candidate->column.symbols = symbol_table_new();
    bool has_changed = false;
    for (size_t symbol = 0; symbol < candidate->value_count; symbol++) {
        StringView name = symbol_table_name(old, (Symbol)symbol);
        char digits[NUMBER_CAPACITY];
        if (fabs(values[symbol]) < 0x1p53 && values[symbol] == floor(values[symbol]) &&
            strspn(name.bytes, "0123456789") < name.length)
            name =
                (StringView){digits, (size_t)snprintf(digits, sizeof digits, "%.0f", values[symbol] + 0.0)};
        new_symbols[symbol] =
            isnan(values[symbol]) ? NO_SYMBOL : symbol_table_add(candidate->column.symbols, name);
        has_changed |= new_symbols[symbol] != (Symbol)symbol;
    }
    symbol_table_free(old);
    if (!has_changed)
        free(new_symbols);
    return has_changed ? new_symbols : nullptr;
}

/* Removes the excluded columns from the store, and converts the numeric ones. */
static void convert_store(SchemaInference *inference, bool is_final)
{
    const Table *table = inference->table;
    size_t number_width = 0;
    bool changes_symbols = false;
    for (Candidate *candidate = inference->candidates; candidate < inference->input_end; candidate++) {
        if (is_final && !candidate->exclusion && !candidate->is_numeric)
            candidate->new_symbols = merge_spellings(candidate);
        number_width += !candidate->exclusion && candidate->is_numeric;
        changes_symbols |= candidate->new_symbols != nullptr;
    }
    const size_t symbol_width = count_stored(inference) + has_labels(table) - number_width;
    if (changes_symbols || number_width != table->layout.number_width ||
        symbol_width != table->layout.symbol_width)
        store_convert(inference->store, number_width, symbol_width, convert_rows, inference);
    for (Candidate *candidate = inference->candidates; candidate < inference->input_end; candidate++)
        if (candidate->exclusion || candidate->is_numeric) {
            symbol_table_free(candidate->column.symbols);
            candidate->column.symbols = nullptr;
            candidate->column.type = candidate->input && candidate->input->type != CELL_SYMBOL
                                         ? candidate->input->type
                                         : CELL_NUMBER;
        }
    set_table_columns(inference);
}

/* Among many measurements of whole numbers, such as pixels, those with few values are measurements too. */
static void infer_default_types(SchemaInference *inference)
{
    size_t measured_count = 0, categorical_count = 0;
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        if (candidate->exclusion || candidate->profile.is_text)
            continue;
        candidate->is_numeric |= candidate->has_fractions || candidate->has_non_numbers;
        const bool is_nominal = is_nominal_name(candidate->name_class) &&
                                candidate->profile.cell_count >= 4 * candidate->profile.distinct_count;
        const IntegerClass integers = candidate->is_numeric ? INTEGERS_MEASURED
                                      : is_nominal          ? INTEGERS_CATEGORICAL
                                                            : classify_integers(candidate);
        if (integers == INTEGERS_IRREGULAR && !inference->is_wide &&
            (inference->selects_columns || !inference->needs_numbers))
            die_at(inference->table->format.location,
                   "column %s has whole numbers with irregular gaps or frequencies, as codes do; %s",
                   candidate->column.name,
                   inference->needs_numbers ? "they are categorical, so choose the measurements with -f"
                                            : "give -e categorical, or -e gaussian if they are measurements");
        candidate->is_numeric = integers != INTEGERS_CATEGORICAL;
        measured_count += candidate->is_numeric && !candidate->has_fractions;
        categorical_count += !candidate->is_numeric;
    }
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++)
        candidate->is_numeric |=
            inference->needs_numbers || (!candidate->profile.is_text &&
                                         measured_count >= MAX(categorical_count, (size_t)MIN_WIDE_COLUMNS));
}

static void assign_families(SchemaInference *inference)
{
    const SourceLocation location = inference->table->format.location;
    const size_t count = count_included(inference), family_count = inference->rules.family_count;
    if (count == 0 && !inference->rules.takes_only_inputs)
        die_at(location, "the table has no column%s to train on; choose with -f",
               inference->needs_numbers ? " of numbers" : "");
    if (family_count > 1 && family_count != count)
        die_usage("-e gives %zu families for %zu column%s; give one for all or one each, and choose with -f",
                  family_count, count, count == 1 ? "" : "s");
    for (const Candidate *candidate = inference->candidates; candidate < inference->end; candidate++)
        if (candidate->profile.frequencies && candidate->profile.cell_count == 0 && !candidate->exclusion)
            die_at((SourceLocation){location.file, 0},
                   "every cell of column %s is missing; train on other columns", candidate->column.name);
    if (family_count == 0)
        infer_default_types(inference);
    size_t index = 0;
    for (Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        if (candidate->exclusion)
            continue;
        const ColumnFamily *family = find_family(inference, index++);
        if (family && family->cell == CELL_SYMBOL && candidate->column.type != CELL_SYMBOL)
            die_usage("column %s was read as numbers; to make it %s, list the columns with -f",
                      candidate->column.name, family->name);
        candidate->is_numeric = family ? family->cell != CELL_SYMBOL : candidate->is_numeric;
        candidate->column.family_name = family                  ? family->name
                                        : candidate->is_numeric ? "gaussian"
                                                                : "categorical";
        const CellType type = family ? family->cell : CELL_NUMBER;
        if (candidate->is_numeric && (candidate->has_non_numbers || type == CELL_COUNT))
            validate_numbers(inference, candidate, type);
    }
}

/* An input is text if most of its distinct cells are not numbers. */
static void infer_input_types(SchemaInference *inference)
{
    for (Candidate *input = inference->end; input < inference->input_end; input++) {
        size_t text_count = 0;
        for (size_t symbol = 0; symbol < input->value_count; symbol++)
            text_count += isinf(input->values[symbol]) != 0;
        input->is_numeric |= 2 * text_count <= input->value_count;
        if (input->is_numeric && input->has_non_numbers)
            validate_numbers(inference, input, CELL_NUMBER);
    }
}

static void update_selection(SchemaInference *inference, uint64_t row_count, bool is_final)
{
    if (inference->selects_columns || is_final)
        profile_columns(inference, row_count);
    if (inference->selects_columns)
        select_columns(inference, row_count, is_final);
}

static void read_delimited(SchemaInference *inference)
{
    Table *table = inference->table;
    RowStore *store = inference->store;
    set_table_columns(inference);
    const size_t head_rows =
        MIN(MAX(HEAD_CELLS / (count_included(inference) + 1), (size_t)MIN_HEAD_ROWS), (size_t)MAX_HEAD_ROWS);
    while (store_row_count(store) < head_rows && table_read_until(table, store, head_rows))
        continue;
    uint64_t previous_count = store_row_count(store), converted_count = previous_count;
    if (previous_count == head_rows) {
        update_candidates(inference, true);
        update_selection(inference, head_rows, false);
        convert_store(inference, false);
    }
    while (table_read(table, store)) {
        const uint64_t row_count = store_row_count(store);
        const bool is_conclusive = previous_count < MIN_CONCLUSIVE_ROWS && row_count >= MIN_CONCLUSIVE_ROWS;
        const size_t pending_count = update_candidates(inference, false);
        if (is_conclusive)
            update_selection(inference, MIN_CONCLUSIVE_ROWS, false);
        /* Doubling the interval keeps the total cost of conversions linear. */
        if (is_conclusive || (pending_count && row_count >= 2 * converted_count)) {
            convert_store(inference, false);
            converted_count = row_count;
        }
        previous_count = row_count;
        progress_report("reading", row_count, 0, NAN);
    }
    if (update_candidates(inference, false))
        convert_store(inference, false);
    update_selection(inference, store_row_count(store), true);
    assign_families(inference);
    infer_input_types(inference);
    convert_store(inference, true);
}

static void read_fasta(SchemaInference *inference)
{
    const ColumnRules rules = inference->rules;
    Column *column = &inference->candidates->column;
    if (inference->needs_numbers || rules.family_count > 1)
        die_usage("FASTA has letters, which are categorical; train on it with hmm-bw");
    column->family_name = rules.family_count ? rules.families[0].name : "categorical";
    fasta_set_columns(inference->table, column, 1);
    while (table_read(inference->table, inference->store))
        continue;
}

static ChosenColumns collect_columns(const SchemaInference *inference)
{
    ChosenColumns chosen = {keep_until_exit(allocate(count_stored(inference), sizeof(Column))),
                            .input_requests = allocate(count_stored(inference), sizeof(InputRequest *))};
    SymbolTable *names = symbol_table_new();
    for (const Candidate *candidate = inference->candidates; candidate < inference->end; candidate++) {
        if (candidate->exclusion)
            continue;
        if ((size_t)symbol_table_add(names, view_of(candidate->column.name)) < chosen.count)
            die_at(inference->table->format.location,
                   "two of the columns to train on are named '%s'; rename one, or choose with -f",
                   candidate->column.name);
        const ColumnFamily *family = find_family(inference, chosen.count);
        Column *column = &chosen.columns[chosen.count];
        *column = candidate->column;
        column->type = family ? family->cell : column->type;
        column->position = chosen.count++;
    }
    for (const Candidate *input = inference->end; input < inference->input_end; input++) {
        chosen.input_requests[chosen.input_count] = input->input;
        chosen.columns[chosen.count + chosen.input_count++] = input->column;
    }
    symbol_table_free(names);
    return chosen;
}

Table *table_infer_schema(Input *input, const TableRequest *request, ColumnRules rules, RowStore *store,
                          ChosenColumns *chosen)
{
    SchemaInference inference = {.table = table_open(input, request), .store = store, .rules = rules};
    list_candidates(&inference);
    if (inference.table->fasta)
        read_fasta(&inference);
    else
        read_delimited(&inference);
    *chosen = collect_columns(&inference);
    if (!rules.takes_only_inputs)
        report_columns(&inference);
    for (const Candidate *candidate = inference.candidates; candidate < inference.input_end; candidate++) {
        free(candidate->values);
        free(candidate->new_symbols);
        free(candidate->profile.frequencies);
    }
    free(inference.candidates);
    return inference.table;
}
