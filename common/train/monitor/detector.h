/* Scores rows by how far their features lie outside the ranges that those features have had, and groups high
 * scores into incidents. */
#ifndef TRAIN_MONITOR_DETECTOR_H
#define TRAIN_MONITOR_DETECTOR_H

#include <stddef.h>

/* The range of one feature, and its extremes in the current block of rows. */
typedef struct {
    double low, high, block_low, block_high;
    double previous_low, previous_high; /* the extremes of the previous block */
    double margin; /* beyond the bounds; a moving average has few independent values, so its range is too
                      narrow */
} Envelope;

static inline Envelope make_envelope(double low, double high, double margin)
{
    return (Envelope){low, high, high, low, low, high, margin};
}

enum { FEATURE_VALUE, FEATURE_LEVEL, FEATURE_ACTIVITY, FEATURE_COUNT_PER_SIGNAL };

/* A signal is a number column, or the compressed surprise of the rows. */
typedef struct {
    double count, previous; /* of the values that were not missing */
    double level, activity; /* moving averages of the value, and of the size of its steps */
    double activity_offset; /* keeps the logarithm of the activity finite */
    Envelope envelopes[FEATURE_COUNT_PER_SIGNAL];
} Signal;

typedef struct {
    double incident_rows; /* the rows without a high score that will end the incident */
    double held_excess;   /* decays; a new incident must exceed the threshold by more */
    double debt;          /* recent alarms beyond the false alarm rate */
} AlarmState;

/* The state of one sequence.  It consists of doubles only, and all zeros is a state that has seen no row. */
typedef struct {
    double row_count, mean_surprise;
    AlarmState alarm;
    Signal signals[]; /* the surprise, then each number column */
} Detector;

typedef struct {
    size_t signal_count;
    double warmup_rows; /* a signal learns from this many values before it contributes to a score */
    double half_life, false_alarm_rate, threshold;
} DetectorConfig;

static inline size_t detector_get_size(const DetectorConfig *config) /* in doubles */
{
    return (sizeof(Detector) + config->signal_count * sizeof(Signal)) / sizeof(double);
}

/* Returns the score of a row with this log-likelihood and these numbers.  It is the largest distance of a
 * feature outside its envelope, in units of the envelope's width, so it is negative for a typical row. */
double detector_score_row(Detector *detector, const DetectorConfig *config, double loglik,
                          const double *numbers);

typedef enum { ROW_NORMAL, ROW_IN_INCIDENT, ROW_ALARM } RowStatus;

RowStatus alarm_update(AlarmState *alarm, const DetectorConfig *config, double score);

#endif
