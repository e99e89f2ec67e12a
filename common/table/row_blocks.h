/* Partitions a store into blocks of about a megabyte.  The partition depends only on the store's shape, so
 * sums over blocks do not depend on threads or memory. */
#ifndef TABLE_ROW_BLOCKS_H
#define TABLE_ROW_BLOCKS_H

#include "table/row_store.h"

enum { BLOCK_ROW_MULTIPLE = 256 };

typedef struct {
    const RowStore *store;
    size_t count;
    size_t rows; /* per block, except the last; a multiple of BLOCK_ROW_MULTIPLE */
    size_t number_width, symbol_width;
    bool is_weighted;
} RowBlocks;

RowBlocks row_blocks_partition(const RowStore *store);
size_t row_blocks_count_rows(const RowBlocks *blocks, size_t block);
Rows row_blocks_read(const RowBlocks *blocks, size_t block, StoreScratch *scratch);

/* The rows with a positive weight and an observed cell.  If `is_labelled`, the last symbol is ignored. */
typedef struct {
    uint64_t rows;
    double weight;
} ObservedTotals;

ObservedTotals count_observed_rows(const RowStore *store, bool is_labelled);

static inline double rows_get_weight(Rows rows, size_t row)
{
    return rows.weights ? rows.weights[row] : 1;
}

#endif
