/* Anomaly detection on any number of sequences: a filter, online EM and a detector for each. */
#ifndef TRAIN_MONITOR_MONITOR_H
#define TRAIN_MONITOR_MONITOR_H

#include "model/model.h"

typedef struct Monitor Monitor;

/* Calibrates the alarm threshold on rows simulated from the model.  An infinite half-life disables
 * adaptation. */
Monitor *monitor_new(const Model *model, double false_alarm_rate, double half_life);
void monitor_free(Monitor *monitor);

typedef enum { MONITOR_LABEL, MONITOR_SCORE, MONITOR_ALARM, MONITOR_RESULT_COUNT } MonitorResult;

/* Advances a sequence, and writes results[row][MONITOR_RESULT_COUNT].  `state` holds doubles, is bounded in
 * size, and is empty before the first row.  Results do not depend on how rows are divided among calls. */
void monitor_advance(Monitor *monitor, Buffer *state, Rows rows, double *results);

/* Returns whether a state that was read is valid.  Of a state that another model with the same columns wrote,
 * keeps only the ranges of the features and any open incident. */
bool monitor_restore_state(const Monitor *monitor, Buffer *state, bool is_same_model);

#endif
