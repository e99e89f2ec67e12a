/* The fitting method of each trainer.  Each function returns the model to write. */
#ifndef CLI_TRAINER_FIT_H
#define CLI_TRAINER_FIT_H

#include "cli/trainer/training.h"

Model *fit_by_em(Training *training); /* under --stats, writes the statistics and returns null */
Model *fit_by_labels(Training *training);
Model *fit_by_partial_labels(Training *training);
Model *fit_by_kmeans(Training *training);

StopCriteria get_em_stop_criteria(const Training *training, const Model *model);

#endif
