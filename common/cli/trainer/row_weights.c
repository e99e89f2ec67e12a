/* Validation of row weights, and removal of the rows that training excludes. */
#include "cli/trainer/row_weights.h"

#include "table/row_blocks.h"

/* Whether weights sum to 1 within the rounding error of `total.rows` cells that are multiples of `unit`. */
static bool has_unit_sum(ObservedTotals total, double unit)
{
    return fabs(total.weight - 1) < fmin(fmax((double)total.rows * unit / 2, 0.01), 0.15);
}

void validate_weights(RowStore *store, bool has_transitions, bool scales_proportions)
{
    const RowBlocks blocks = row_blocks_partition(store);
    StoreScratch scratch = {};
    uint64_t sequence = 0, sequence_end = 0, row_index = 0;
    double weight = 0, max_weight = 0, unit = 0.1;
    ObservedTotals totals[2] = {}; /* of the rows, and of the sequences */
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++, row_index++) {
            const bool starts_sequence = has_transitions && row_index == sequence_end;
            if (starts_sequence)
                sequence_end = store_sequence_start(store, ++sequence);
            else if (has_transitions && rows_get_weight(rows, row) != weight)
                die_at(store_locate_row(store, row_index),
                       "the weight changes from %g to %g within a sequence; with transitions, give each "
                       "sequence one weight",
                       weight, rows_get_weight(rows, row));
            weight = rows_get_weight(rows, row);
            while (max_weight < 1 && unit > 1e-12 && fabs(weight / unit - round(weight / unit)) > 1e-6)
                unit /= 10;
            max_weight = MAX(max_weight, weight);
            for (size_t i = 0; i <= starts_sequence; i++)
                totals[i] = (ObservedTotals){totals[i].rows + (weight > 0), totals[i].weight + weight};
        }
    }
    store_scratch_free(&scratch);
    if (!(totals[0].weight > 0) || isinf(totals[0].weight))
        die("the weights sum to %g, which leaves nothing to fit; check the -w column", totals[0].weight);
    const ObservedTotals total = totals[has_unit_sum(totals[1], unit)];
    if (scales_proportions && max_weight < 1 && has_unit_sum(total, unit)) {
        notice("the weights are proportions, so they are scaled from a sum of %g to average 1", total.weight);
        store_scale_weights(store, total.weight, (double)total.rows);
    }
}

typedef struct {
    bool has_labels;
    size_t number_count, symbol_count; /* of the observation columns, which come first in a row */
    SymbolTable **old_symbols, **new_symbols;
} RowExclusion;

static bool is_excluded(Rows rows, size_t row, bool has_labels)
{
    return rows_get_weight(rows, row) == 0 ||
           (has_labels && rows.symbols[(row + 1) * rows.symbol_width - 1] == NO_SYMBOL);
}

static void convert_rows(void *context, Rows rows, double *numbers, Symbol *symbols)
{
    const RowExclusion *exclusion = context;
    memcpy(numbers, rows.numbers, rows.count * rows.number_width * sizeof *numbers);
    memcpy(symbols, rows.symbols, rows.count * rows.symbol_width * sizeof *symbols);
    for (size_t row = 0; row < rows.count;
         row++, numbers += rows.number_width, symbols += rows.symbol_width) {
        const bool is_cleared = is_excluded(rows, row, exclusion->has_labels);
        for (size_t slot = 0; is_cleared && slot < exclusion->number_count; slot++)
            numbers[slot] = NAN;
        for (size_t slot = 0; slot < exclusion->symbol_count; slot++)
            symbols[slot] =
                is_cleared || symbols[slot] == NO_SYMBOL
                    ? NO_SYMBOL
                    : symbol_table_add(exclusion->new_symbols[slot],
                                       symbol_table_name(exclusion->old_symbols[slot], symbols[slot]));
    }
}

static bool has_excluded_rows(const RowBlocks *blocks, bool has_labels)
{
    StoreScratch scratch = {};
    bool is_found = false;
    for (size_t block = 0; (has_labels || blocks->is_weighted) && !is_found && block < blocks->count;
         block++) {
        const Rows rows = row_blocks_read(blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++)
            is_found |= is_excluded(rows, row, has_labels);
    }
    store_scratch_free(&scratch);
    return is_found;
}

void clear_excluded_rows(RowStore *store, Column *columns, size_t column_count, bool has_labels)
{
    const RowBlocks blocks = row_blocks_partition(store);
    if (!has_excluded_rows(&blocks, has_labels))
        return;
    RowExclusion exclusion = {has_labels,
                              .old_symbols = keep_until_exit(allocate(column_count, sizeof(SymbolTable *))),
                              .new_symbols = allocate(column_count, sizeof(SymbolTable *))};
    for (Column *column = columns; column < columns + column_count; column++)
        if (column->type == CELL_SYMBOL) {
            exclusion.old_symbols[exclusion.symbol_count] = column->symbols;
            column->symbols = exclusion.new_symbols[exclusion.symbol_count++] = symbol_table_new();
        } else {
            exclusion.number_count++;
        }
    store_convert(store, blocks.number_width, blocks.symbol_width, convert_rows, &exclusion);
    free(exclusion.new_symbols);
}
