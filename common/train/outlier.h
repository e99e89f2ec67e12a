/* Detection of an outlier, or of a missing-value code such as -999, that inflates the variance of a state. */
#ifndef TRAIN_OUTLIER_H
#define TRAIN_OUTLIER_H

#include "train/config.h"

/* Writes a notice for the first column, if any, in which one value causes a third of the variance. */
void report_outlier(const RowStore *store, const TrainingConfig *config);

#endif
