/* A weighted subsample of a large store, for searches. */
#ifndef CLUSTER_SUBSAMPLE_H
#define CLUSTER_SUBSAMPLE_H

#include "table/row_store.h"

typedef struct {
    size_t rows;     /* the expected size */
    size_t window;   /* the length of each run of rows; divides BLOCK_ROW_MULTIPLE; 1 ignores sequences */
    size_t clusters; /* the approximate number of clusters in the data */
    uint64_t seed;
} SubsampleRequest;

/* Null if the store has fewer than twice request.rows.  Outlying rows have a higher probability and a lower
 * weight, so that rare clusters are represented.  The weights average about 1. */
RowStore *draw_subsample(const RowStore *store, SubsampleRequest request);

RowStore *store_new_in_memory(void); /* empty, and never spills */

#endif
