/* Lloyd's k-means iteration over the number columns of a store. */
#ifndef CLUSTER_LLOYD_H
#define CLUSTER_LLOYD_H

#include "cluster/stop_criteria.h"
#include "table/row_store.h"

typedef struct {
    size_t count, width;
    double *means; /* [count][width] */

    /* Of the rows nearest to each of those means. */
    double *weights;   /* [count] */
    double *variances; /* [count][width]; NaN where no row has the column */
    double sse;

    size_t iterations;
    bool converged;
} Clusters;

Clusters clusters_new(size_t count, size_t width);
void clusters_free(Clusters *clusters);

/* Moves the means, then fills in the rest.  A mean that is nearest to no row stays where it is. */
void run_lloyd(Clusters *clusters, const RowStore *store, const StopCriteria *criteria);

#endif
