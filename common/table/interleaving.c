/* A stable counting sort of rows by name, in linear time.  The arrays that have an entry per row can spill.
 */
#include "table/interleaving.h"

enum { BLOCK_ROWS = 4096 };

struct Interleaving {
    MemoryBudget budget;
    SymbolTable *names;
    SpillBuffer *row_names; /* the Symbol of each input row */
    Symbol last_name;
    Scratch scratch;
};

Interleaving *interleaving_new(void)
{
    Interleaving *self = allocate(1, sizeof *self);
    self->budget.available_bytes = (int64_t)(memory_get_limit() / 8);
    self->names = symbol_table_new();
    self->row_names = spill_new(&self->budget);
    self->last_name = NO_SYMBOL;
    return self;
}

void interleaving_free(Interleaving *self)
{
    if (!self)
        return;
    symbol_table_free(self->names);
    spill_free(self->row_names);
    free(self->scratch.bytes);
    free(self);
}

void interleaving_name_rows(Interleaving *self, StringView name, size_t row_count)
{
    if (name.bytes || self->last_name == NO_SYMBOL)
        self->last_name = symbol_table_add(self->names, name.bytes ? name : view_of(""));
    Symbol *names = spill_extend(self->row_names, row_count * sizeof *names);
    for (size_t row = 0; row < row_count; row++)
        names[row] = self->last_name;
}

static const Symbol *view_names(Interleaving *self, uint64_t first, uint64_t end)
{
    return spill_view(self->row_names, first * sizeof(Symbol),
                      (size_t)MIN(end - first, BLOCK_ROWS) * sizeof(Symbol), &self->scratch);
}

/* Sorts the input rows [first, end) of one part, and starts their sequences in `store`, which has no rows
 * yet. `cursors` is zero for every name before and after, and `names` has capacity for every name. */
static void sort_part(Interleaving *self, uint64_t first, uint64_t end, uint64_t *cursors, Symbol *names,
                      RowStore *store)
{
    size_t name_count = 0;
    for (uint64_t block = first; block < end; block += BLOCK_ROWS) {
        const Symbol *row_names = view_names(self, block, end);
        for (size_t i = 0; i < MIN(end - block, BLOCK_ROWS); i++)
            if (cursors[row_names[i]]++ == 0)
                names[name_count++] = row_names[i];
    }
    for (uint64_t i = 0, start = first; i < name_count; i++) {
        store_start_sequences(store, &(SequenceStart){start, 0}, 1, symbol_table_name(self->names, names[i]));
        const uint64_t row_count = cursors[names[i]];
        cursors[names[i]] = start;
        start += row_count;
    }
    for (uint64_t block = first; block < end; block += BLOCK_ROWS) {
        const Symbol *row_names = view_names(self, block, end);
        for (size_t i = 0; i < MIN(end - block, BLOCK_ROWS); i++)
            store_set_source_row(store, cursors[row_names[i]]++, block + i);
    }
    for (size_t i = 0; i < name_count; i++)
        cursors[names[i]] = 0;
}

void interleaving_group_rows(Interleaving *self, RowStore *store)
{
    const RowStore *source = store_begin_reordering(store);
    uint64_t *cursors = allocate(symbol_table_count(self->names), sizeof *cursors);
    Symbol *names = allocate(symbol_table_count(self->names), sizeof *names);
    for (uint64_t part = 0; part < store_sequence_count(source); part++)
        sort_part(self, store_sequence_start(source, part), store_sequence_start(source, part + 1), cursors,
                  names, store);
    store_end_sequence(store);
    store_finish_reordering(store);
    free(cursors);
    free(names);
}

typedef struct {
    SymbolTable **table, *old_table;
    Symbol *new_symbols; /* of each old symbol, plus 1; 0 until its first row */
} Renumbering;

static void renumber_rows(void *context, Rows old, double *numbers, Symbol *symbols)
{
    memcpy(numbers, old.numbers, old.count * old.number_width * sizeof *numbers);
    for (size_t i = 0; i < old.count * old.symbol_width; i++) {
        const Renumbering *column = (const Renumbering *)context + i % old.symbol_width;
        const Symbol symbol = old.symbols[i];
        if (symbol != NO_SYMBOL && column->new_symbols[symbol] == 0)
            column->new_symbols[symbol] =
                symbol_table_add(*column->table, symbol_table_name(column->old_table, symbol)) + 1;
        symbols[i] = symbol == NO_SYMBOL ? NO_SYMBOL : column->new_symbols[symbol] - 1;
    }
}

void renumber_symbols(RowStore *store, ChosenColumns chosen, SymbolTable **labels)
{
    const Rows shape = store_rows(store, 0, 0, &(StoreScratch){});
    if (!store_get_source(store) || shape.symbol_width == 0)
        return;
    Renumbering *columns = allocate(shape.symbol_width, sizeof *columns);
    for (size_t i = 0, next = 0, end = chosen.count + chosen.input_count; i < shape.symbol_width;
         i++, next++) {
        while (next < end && chosen.columns[next].type != CELL_SYMBOL)
            next++;
        SymbolTable **table = next < end ? &chosen.columns[next].symbols : labels;
        columns[i] = (Renumbering){table, *table, allocate(symbol_table_count(*table), sizeof(Symbol))};
        *table = symbol_table_new();
    }
    store_convert(store, shape.number_width, shape.symbol_width, renumber_rows, columns);
    for (size_t i = 0; i < shape.symbol_width; i++) {
        free(columns[i].new_symbols);
        symbol_table_free(columns[i].old_table);
    }
    free(columns);
}
