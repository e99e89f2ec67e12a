/* The recording precision of each number column, which sets the variance floor, and its repeated values.
 * A value that is rounded to multiples of r represents an interval, whose variance is r²/12. */
#ifndef TRAIN_COLUMN_RESOLUTION_H
#define TRAIN_COLUMN_RESOLUTION_H

#include "table/row_store.h"

enum { MAX_SPIKES = 4 };

/* A value that is much more frequent than the adjacent distinct values. */
typedef struct {
    double value, fraction; /* the fraction of the column's observed cells that equal `value` */
} Spike;

typedef struct {
    /* From all rows, independent of their order. */
    double example;    /* one of the column's values; NaN if all are missing */
    double resolution; /* the step between values: tiny if they are continuous, 0 if they are constant */

    /* Estimated from a sample of the rows. */
    double missing_fraction;
    bool has_point_mass;      /* a repeated value outnumbers all other values in its neighborhood */
    Spike spikes[MAX_SPIKES]; /* the largest spikes; an unused entry has a fraction of 0 */
} ColumnResolution;

ColumnResolution *measure_resolutions(const RowStore *store); /* one for each number column; free() them */

/* The `example` and `resolution` of the union of two parts of a column. */
ColumnResolution merge_resolutions(ColumnResolution a, ColumnResolution b);

double get_variance_floor(ColumnResolution column);

#endif
