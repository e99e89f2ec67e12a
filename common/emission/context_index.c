/* The set of contexts and n-grams of a categorical column, and the lookup of rows in it. */
#include "base/limits.h"
#include "emission/context_internal.h"

static StringView view_symbols(const Symbol *symbols, size_t count)
{
    return (StringView){(const char *)symbols, count * sizeof *symbols};
}

size_t context_model_count_contexts(const ContextModel *model)
{
    return symbol_table_count(model->context_keys);
}

Symbol context_model_find_ngram(const ContextModel *model, Symbol context, Symbol symbol)
{
    return symbol_table_find(model->ngram_keys, view_symbols((Symbol[]){context, symbol}, 2));
}

static void check_size(const SymbolTable *keys)
{
    if (symbol_table_count(keys) >= MAX_SYMBOLS)
        die("a column has more than the limit of %d contexts or n-grams; lower the order", MAX_SYMBOLS);
}

/* With the context that lacks the newest symbol too, a row's context determines that of the next row. */
Symbol context_model_add_context(ContextModel *model, const Symbol *newest_first, size_t length)
{
    const Symbol known = symbol_table_find(model->context_keys, view_symbols(newest_first, length));
    if (known != NO_SYMBOL)
        return known;
    check_size(model->context_keys);
    const Symbol parent = length > 0 ? context_model_add_context(model, newest_first, length - 1) : NO_SYMBOL;
    if (length > 0)
        context_model_add_context(model, newest_first + 1, length - 1);
    const Symbol context = symbol_table_add(model->context_keys, view_symbols(newest_first, length));
    model->contexts =
        reserve(model->contexts, &model->context_capacity, (size_t)context + 1, sizeof *model->contexts);
    model->contexts[context] = (Context){.parent = parent};
    return context;
}

Symbol context_model_add_ngram(ContextModel *model, Symbol context, Symbol symbol)
{
    check_size(model->ngram_keys);
    const size_t count = symbol_table_count(model->ngram_keys);
    const Symbol ngram = symbol_table_add(model->ngram_keys, view_symbols((Symbol[]){context, symbol}, 2));
    if ((size_t)ngram == count) {
        model->ngrams = reserve(model->ngrams, &model->ngram_capacity, count + 1, sizeof *model->ngrams);
        model->ngrams[ngram] =
            (Ngram){context, symbol, NO_SYMBOL, NO_SYMBOL, model->contexts[context].ngram_count++};
    }
    return ngram;
}

Symbol context_model_find_next(ContextModel *model, Symbol context, Symbol symbol)
{
    Symbol key[MAX_ORDER + 1];
    const StringView previous = symbol_table_name(model->context_keys, context);
    key[0] = symbol;
    memcpy(key + 1, previous.bytes, previous.length);
    size_t length = MIN(previous.length / sizeof *key + 1, model->order);
    if (!model->is_closed)
        return context_model_add_context(model, key, length);
    while ((context = symbol_table_find(model->context_keys, view_symbols(key, length))) == NO_SYMBOL)
        length--;
    return context;
}

void design_add_contexts(Design *design, size_t column)
{
    ContextModel *const model = allocate(1, sizeof *model);
    *model =
        (ContextModel){design->order, .context_keys = symbol_table_new(), .ngram_keys = symbol_table_new()};
    context_model_add_context(model, (Symbol[]){0}, 0);
    design->details[column].contexts = model;
    design_add_derived_columns(design, column, CONTEXT_CELL_COUNT);
}

void context_model_resolve(ContextModel *model, Symbol *symbol, Symbol *cells)
{
    if ((size_t)cells[CELL_RUN_LENGTH] < model->order)
        *symbol = NO_SYMBOL;
    if (*symbol == NO_SYMBOL)
        return;
    Symbol ngram = context_model_find_ngram(model, cells[CELL_CONTEXT], *symbol);
    if (ngram == NO_SYMBOL && !model->is_closed) {
        ngram = context_model_add_ngram(model, cells[CELL_CONTEXT], *symbol);
        for (Symbol context = model->contexts[cells[CELL_CONTEXT]].parent; context > EMPTY_CONTEXT;
             context = model->contexts[context].parent)
            context_model_add_ngram(model, context, *symbol);
        const Symbol next_context = context_model_find_next(model, cells[CELL_CONTEXT], *symbol);
        model->ngrams[ngram].next_context = next_context;
    }
    cells[CELL_NGRAM] = ngram + 1;
}

void context_model_advance(ContextModel *model, Symbol symbol, Symbol *cells)
{
    const Symbol context = symbol == NO_SYMBOL ? EMPTY_CONTEXT
                           : cells[CELL_NGRAM] ? model->ngrams[cells[CELL_NGRAM] - 1].next_context
                                               : context_model_find_next(model, cells[CELL_CONTEXT], symbol);
    cells[CELL_CONTEXT] = context;
    cells[CELL_NGRAM] = 0;
    cells[CELL_RUN_LENGTH] = symbol == NO_SYMBOL ? 0 : MIN(cells[CELL_RUN_LENGTH] + 1, (Symbol)model->order);
}

void context_model_close(ContextModel *model)
{
    model->is_closed = true;
    for (size_t context = 1; context < context_model_count_contexts(model); context++) {
        model->contexts[context].first_entry = model->entry_count;
        model->entry_count += model->contexts[context].ngram_count + 1;
        model->contexts[model->contexts[context].parent].is_parent |=
            model->contexts[context].ngram_count > 0;
    }
    model->entry_ngrams = allocate(model->entry_count, sizeof *model->entry_ngrams);
    for (size_t entry = 0; entry < model->entry_count; entry++)
        model->entry_ngrams[entry] = NO_SYMBOL;
    for (Symbol index = 0; (size_t)index < symbol_table_count(model->ngram_keys); index++) {
        Ngram *const ngram = &model->ngrams[index];
        ngram->entry += model->contexts[ngram->context].first_entry;
        ngram->suffix =
            context_model_find_ngram(model, model->contexts[ngram->context].parent, ngram->symbol);
        ngram->next_context = context_model_find_next(model, ngram->context, ngram->symbol);
        model->entry_ngrams[ngram->entry] = index;
    }
}

void context_model_format(const ContextModel *model, Symbol context, const SymbolTable *names,
                          const char *separator, Buffer *out)
{
    const StringView key = symbol_table_name(model->context_keys, context);
    for (size_t end = key.length; end > 0; end -= sizeof(Symbol)) {
        Symbol symbol;
        memcpy(&symbol, key.bytes + end - sizeof symbol, sizeof symbol);
        buffer_add(out, view_of(separator));
        buffer_add(out, symbol_table_name(names, symbol));
    }
}
