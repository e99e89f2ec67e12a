/* Online EM (Cappé and Moulines 2009): a sequence's model is the M-step of exponentially weighted statistics.
 */
#ifndef TRAIN_MONITOR_ONLINE_EM_H
#define TRAIN_MONITOR_ONLINE_EM_H

#include "model/model.h"

typedef struct OnlineEm OnlineEm;

/* Borrows `base`, which counts as the rows before each sequence.  A row's weight halves every `half_life`
 * rows. */
OnlineEm *online_em_new(const Model *base, double half_life);
void online_em_free(OnlineEm *em);

/* The statistics of a sequence are this many doubles.  All zeros stands for the base model. */
size_t online_em_get_size(const OnlineEm *em);
void online_em_add_rows(OnlineEm *em, double *statistics, Rows rows);

/* The result is valid until a call with other statistics.  *is_new tells whether it differs from the last. */
const Model *online_em_get_model(OnlineEm *em, const double *statistics, bool *is_new);

#endif
