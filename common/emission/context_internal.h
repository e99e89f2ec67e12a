/* The index of a context model, which context_index.c builds and context_model.c uses. */
#ifndef EMISSION_CONTEXT_INTERNAL_H
#define EMISSION_CONTEXT_INTERNAL_H

#include "emission/context_model.h"

/* The derived cells of a row: its longest known context, 1 + its n-gram in that context (0 if that is not
 * listed), and the number of previous symbols that are not missing, up to the order. */
enum { CELL_CONTEXT, CELL_NGRAM, CELL_RUN_LENGTH, CONTEXT_CELL_COUNT };
enum { EMPTY_CONTEXT = 0 };

typedef struct {
    Symbol parent; /* without the oldest symbol; it has a lower index */
    bool is_parent;
    size_t first_entry, ngram_count; /* its probabilities are one entry for each n-gram, then the remainder */
} Context;

typedef struct {
    Symbol context, symbol;
    Symbol suffix;       /* the n-gram of the same symbol in the parent context, or NO_SYMBOL */
    Symbol next_context; /* of the following row */
    size_t entry;
} Ngram;

struct ContextModel {
    size_t order;
    bool is_closed;
    SymbolTable *context_keys, *ngram_keys; /* symbols from newest to oldest; a context and a symbol */
    Context *contexts;
    Ngram *ngrams;
    size_t context_capacity, ngram_capacity, entry_count;
    Symbol *entry_ngrams; /* NO_SYMBOL for a remainder */
};

Symbol context_model_find_ngram(const ContextModel *model, Symbol context, Symbol symbol);
/* Both return the index, whether or not it is new.  The context's sub-contexts are added too. */
Symbol context_model_add_context(ContextModel *model, const Symbol *newest_first, size_t length);
Symbol context_model_add_ngram(ContextModel *model, Symbol context, Symbol symbol);
/* Appends the names of a context's symbols from oldest to newest, each after `separator`. */
void context_model_format(const ContextModel *model, Symbol context, const SymbolTable *names,
                          const char *separator, Buffer *out);

#endif
