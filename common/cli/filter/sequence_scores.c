/* hmm-forward and hmm-viterbi --score: the score of each sequence under one or more models. */
#include "cli/filter/report.h"
#include "cli/filter/sequence_table.h"
#include "model/file.h"

enum { SEQUENCES_PER_TASK = 2048 };

/* A model's name is its file name without directory and extension.  If two collide, the names are the paths.
 */
static SymbolTable *name_models(StringList paths)
{
    SymbolTable *names = symbol_table_new();
    for (size_t i = 0; i < paths.count; i++) {
        const char *const slash = strrchr(paths.items[i], '/');
        const char *const name = slash ? slash + 1 : paths.items[i];
        const char *const dot = strrchr(name, '.');
        symbol_table_add(names, (StringView){name, dot && dot > name ? (size_t)(dot - name) : strlen(name)});
    }
    if (symbol_table_count(names) < paths.count) {
        symbol_table_free(names);
        names = symbol_table_new();
        for (size_t i = 0; i < paths.count; i++)
            if ((size_t)symbol_table_add(names, view_of(paths.items[i])) < i)
                die_usage("the model '%s' is given twice", paths.items[i]);
    }
    for (size_t i = 0; i < paths.count; i++)
        if (strpbrk(symbol_table_name(names, (Symbol)i).bytes, "\t\r\n"))
            die_usage("the name of model '%s' contains a tab or a line break; rename the file",
                      paths.items[i]);
    return names;
}

static bool have_same_columns(const Model *a, const Model *b)
{
    bool is_same = a->column_count == b->column_count && !design_has_inputs(a->design) &&
                   !design_has_inputs(b->design) && a->design->order + b->design->order == 0;
    for (size_t i = 0; is_same && i < a->column_count; i++)
        is_same = a->columns[i].family_name == b->columns[i].family_name &&
                  strcmp(a->columns[i].name, b->columns[i].name) == 0;
    return is_same;
}

/* The model's categorical column `name` if that column rejects unknown symbols, else null. */
static const Column *find_closed_column(const Model *model, const char *name)
{
    for (const Column *column = model->columns; column < model->columns + model->column_count; column++)
        if (column->type == CELL_SYMBOL && column->unseen == UNSEEN_REJECT && strcmp(column->name, name) == 0)
            return column;
    return nullptr;
}

/* The union of the models' symbols in column `name`, or null if a model accepts unknown symbols. */
static SymbolTable *merge_symbols(Model *const *models, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!find_closed_column(models[i], name))
            return nullptr;
    SymbolTable *const merged = symbol_table_new();
    for (size_t i = 0; i < count; i++) {
        const SymbolTable *const own = find_closed_column(models[i], name)->symbols;
        for (Symbol symbol = 0; (size_t)symbol < symbol_table_count(own); symbol++)
            symbol_table_add(merged, symbol_table_name(own, symbol));
    }
    return merged;
}

/* A symbol that only some models have gives a score of -inf under the others, but a symbol that no model has
 * is invalid input.  These extra columns, which no model reads, make the table reader reject such a symbol.
 */
static size_t add_validation_columns(Model *const *models, size_t count, Column *validation_columns)
{
    size_t added = 0;
    for (size_t i = 0; count > 1 && i < models[0]->column_count; i++) {
        validation_columns[added] = models[0]->columns[i];
        validation_columns[added].design = nullptr;
        validation_columns[added].symbols = merge_symbols(models, count, validation_columns[added].name);
        added += validation_columns[added].symbols != nullptr;
    }
    return added;
}

static const char *find_sequence_column(Model *const *models, size_t count, const Options *options)
{
    const char *sequence = nullptr;
    for (size_t i = 0; i < count; i++) {
        const char *const own = models[i]->sequence;
        if (own && sequence && strcmp(own, sequence) != 0 && !options->table.sequence)
            die_usage("the models name different sequence columns, '%s' and '%s'; choose one with -s",
                      sequence, own);
        sequence = sequence ? sequence : own;
    }
    return sequence;
}

/* Concatenates the models' columns, and updates each model's storage indexes.  A model with the same columns
 * as the first shares the parsed numbers.  The result has extra capacity for the validation columns. */
static Column *join_columns(Model *const *models, size_t count, size_t *joined_count)
{
    size_t capacity = models[0]->column_count, numbers = 0, symbols = 0;
    for (size_t i = 0; i < count; i++)
        capacity += models[i]->design->column_count;
    Column *const columns = allocate(capacity, sizeof *columns);
    *joined_count = 0;
    for (size_t i = 0; i < count; i++) {
        const bool shares_numbers = i > 0 && have_same_columns(models[0], models[i]);
        for (const Column *column = models[i]->columns;
             column < models[i]->columns + models[i]->design->column_count; column++)
            if (column->type == CELL_SYMBOL || !shares_numbers) {
                columns[*joined_count] = *column;
                columns[(*joined_count)++].unseen =
                    count > 1 && column->family_name ? UNSEEN_OTHER : column->unseen;
            }
        for (Emission *emission = models[i]->emissions;
             emission < models[i]->emissions + models[i]->emission_count; emission++)
            for (size_t d = 0; d < emission->width; d++)
                emission->storage_indexes[d] += emission->family->cell_type == CELL_SYMBOL ? symbols
                                                : shares_numbers                           ? 0
                                                                                           : numbers;
        design_shift_storage(models[i]->columns->design, shares_numbers ? 0 : numbers, symbols);
        numbers += shares_numbers ? 0 : models[i]->number_width;
        symbols += models[i]->symbol_width;
    }
    return columns;
}

static void write_scores(const SequenceTable *table, size_t index, StringView name, StringView kept,
                         Buffer *out)
{
    const uint64_t sequence = table->scorers->first + index;
    const RowStore *const store = table->filter.store;
    buffer_add(out, name);
    char *end = buffer_reserve(out, (table->scorer_count + 1) * CELL_CAPACITY);
    *end++ = '\t';
    end =
        format_count(end, store_sequence_start(store, sequence + 1) - store_sequence_start(store, sequence));
    size_t best = 0;
    for (size_t i = 0; i < table->scorer_count; i++) {
        end = put_scores(end, &table->scorers[i].scores[index], 1);
        best = table->scorers[i].scores[index] > table->scorers[best].scores[index] ? i : best;
    }
    buffer_commit(out, end);
    if (table->scorer_count > 1)
        record_add_text(out, table->scorers[best].scores[index] > -INFINITY
                                 ? symbol_table_name(table->context, (Symbol)best)
                                 : view_of("NA"));
    buffer_add(out, kept);
}

void report_scores(Model *const *models, size_t count, Semiring semiring, Input *input,
                   const Options *options)
{
    SymbolTable *const names = count > 1 ? name_models(options->model) : symbol_table_new();
    TableRequest request = model_make_table_request(models[0], &options->table);
    Column *const columns = join_columns(models, count, &request.column_count);
    Column *const validation_columns = columns + request.column_count;
    request.column_count += add_validation_columns(models, count, validation_columns);
    request.columns = columns;
    request.sequence = find_sequence_column(models, count, options);
    /* A row that is impossible under one model can be valid under another. */
    const FilterMode mode = {.is_summary = true, .validation = count > 1 ? VALIDATE_NOTHING : VALIDATE_ROWS};
    SequenceTable table = {.filter = filter_open(models[0], input, options, mode, &request),
                           .scorers = allocate(count, sizeof(SequenceScorer)),
                           .scorer_count = count,
                           .write = write_scores,
                           .context = names,
                           .sequences_per_task = SEQUENCES_PER_TASK};
    for (size_t i = 0; i < count; i++)
        table.scorers[i] = sequence_scorer_new(models[i], table.filter.store, semiring, false);
    Buffer header = {};
    buffer_add(&header, view_of("\trows"));
    append_names(&header, "loglik_", names);
    buffer_add(&header, view_of(count > 1 ? "\tbest" : semiring == SUM_PRODUCT ? "\tloglik" : "\tlogprob"));
    sequence_table_run(&table, buffer_view(&header));
    free(header.bytes);
    free(table.scorers);
    for (Column *column = validation_columns; column < columns + request.column_count; column++)
        symbol_table_free(column->symbols);
    free(columns);
    symbol_table_free(names);
}
