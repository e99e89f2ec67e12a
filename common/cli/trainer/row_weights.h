/* Validation of row weights, and removal of the rows that training excludes. */
#ifndef CLI_TRAINER_ROW_WEIGHTS_H
#define CLI_TRAINER_ROW_WEIGHTS_H

#include "table/table.h"

/* Rejects a total weight of 0 and, if `has_transitions`, a weight that changes within a sequence.  Weights
 * that sum to 1, over the rows or the sequences, are proportions.  BIC and smoothing need counts, so
 * `scales_proportions` multiplies such weights by their number. */
void validate_weights(RowStore *store, bool has_transitions, bool scales_proportions);

/* A row of weight 0, or without a label if `has_labels`, must not affect the model.  Makes the observations
 * of such rows missing, and removes the symbols that occur only in them from `columns`. */
void clear_excluded_rows(RowStore *store, Column *columns, size_t column_count, bool has_labels);

#endif
