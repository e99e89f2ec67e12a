/* Reads a store block by block. */
#include "table/row_blocks.h"

RowBlocks row_blocks_partition(const RowStore *store)
{
    StoreScratch scratch = {};
    const Rows shape = store_rows(store, 0, 1, &scratch);
    store_scratch_free(&scratch);
    const size_t row_bytes = shape.number_width * sizeof(double) + shape.symbol_width * sizeof(Symbol);
    const size_t rows = round_up((1 << 20) / MAX(row_bytes, 64) + 1, BLOCK_ROW_MULTIPLE);
    return (RowBlocks){store,
                       (size_t)((store_row_count(store) + rows - 1) / rows),
                       rows,
                       shape.number_width,
                       shape.symbol_width,
                       shape.weights != nullptr};
}

size_t row_blocks_count_rows(const RowBlocks *blocks, size_t block)
{
    return (size_t)MIN(blocks->rows, store_row_count(blocks->store) - (uint64_t)block * blocks->rows);
}

Rows row_blocks_read(const RowBlocks *blocks, size_t block, StoreScratch *scratch)
{
    return store_rows(blocks->store, (uint64_t)block * blocks->rows, row_blocks_count_rows(blocks, block),
                      scratch);
}

ObservedTotals count_observed_rows(const RowStore *store, bool is_labelled)
{
    const RowBlocks blocks = row_blocks_partition(store);
    StoreScratch scratch = {};
    ObservedTotals observed = {};
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++)
            if (rows_get_weight(rows, row) > 0 &&
                !rows_all_missing(rows, row, rows.symbol_width - is_labelled)) {
                observed.rows++;
                observed.weight += rows_get_weight(rows, row);
            }
    }
    store_scratch_free(&scratch);
    return observed;
}
