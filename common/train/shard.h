/* Statistics files, by which machines share an EM step; see hmm-update(1). */
#ifndef TRAIN_SHARD_H
#define TRAIN_SHARD_H

#include "model/statistics.h"
#include "train/config.h"

/* Writes the statistics of one E-step on `store`.  Gives `model` the covariance in `config`. */
void shard_write(Model *model, const RowStore *store, const TrainingConfig *config);

/* The sum of several shards.  The statistics are relative to the centers that shards_read() sets. */
typedef struct {
    Statistics *statistics;
    ColumnResolution *resolutions;
    double observed_weight; /* of the rows with at least one observed cell */
    double repeated_weight; /* of the largest shard whose statistics equal those of an earlier one */
} ShardSum;

/* Sums the remaining statistics in `input`, and gives `model` their covariance.  Statistics that are
 * truncated, corrupted or from another model are a fatal error. */
ShardSum shards_read(Input *input, Model *model);
void shard_sum_free(ShardSum *sum);

#endif
