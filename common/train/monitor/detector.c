/* The value of a signal shows spikes, its level shows shifts, and its activity shows flat lines and bursts.
 * The surprise, which is minus the log-likelihood, shows new symbols and changes of rhythm or correlation.
 * The constants were chosen on the Numenta Anomaly Benchmark; see hmm-monitor(1). */
#include "train/monitor/detector.h"

#include "base/memory.h"

#include <math.h>
#include <stdint.h>

enum { AVERAGE_ROWS = 64, BLOCK_ROWS = 32, INCIDENT_ROWS = 16, SETTLING_ROWS = 128 };

/* The weights of the features.  The surprise has no activity. */
static const double column_weights[FEATURE_COUNT_PER_SIGNAL] = {1, 0.5, 1.5};
static const double surprise_weights[FEATURE_COUNT_PER_SIGNAL] = {0.5, 1};

static constexpr double MAX_GROWTH = 0.5;    /* of a bound in one block, in widths */
static constexpr double MEMORY_RATIO = 4;    /* the half-life of a bound, in half-lives of the model */
static constexpr double MARGIN_RATIO = 0.08; /* the margin of a moving average, in initial widths */
static constexpr double DEBT_STEP = 0.01;    /* the rise of the threshold for each alarm of debt */
static constexpr double MAX_RECURRING_SCORE = 0.01;
static constexpr double MAX_SURPRISE = 1e4; /* from the mean, in nats; also that of an impossible row */
static constexpr double MAX_VALUE = 1e300;  /* differences must not overflow */
static constexpr double FREE_ALARMS = 2;    /* of debt, before the threshold rises */

static double get_width(const Envelope *envelope)
{
    return envelope->high - envelope->low + 1e-9 * fabs(envelope->high) + 1e-300;
}

/* Records a feature, and returns its distance outside the envelope.  An extreme that recurs exactly, such as
 * a count of 0, is typical although it lies on a bound. */
static double observe_feature(Envelope *envelope, double feature, bool may_be_low)
{
    envelope->block_low = MIN(envelope->block_low, feature);
    envelope->block_high = MAX(envelope->block_high, feature);
    const double distance = MAX(feature - envelope->high, may_be_low ? -INFINITY : envelope->low - feature);
    const double relative = (distance - envelope->margin) / get_width(envelope);
    const bool recurs = feature == envelope->previous_low || feature == envelope->previous_high;
    return recurs && relative < MAX_RECURRING_SCORE ? MIN(relative, -0.5) : relative;
}

/* A bound expands to a block's extreme at a limited rate, so that one incident does not become normal.  It
 * contracts slowly. */
static void update_envelope(Envelope *envelope, double half_life)
{
    const double limit = MAX_GROWTH * get_width(envelope),
                 rate = -expm1(-M_LN2 * BLOCK_ROWS / (MEMORY_RATIO * half_life));
    const double above = envelope->block_high - envelope->high, below = envelope->low - envelope->block_low;
    if (isfinite(half_life)) {
        envelope->high += above > 0 ? MIN(above, limit) : rate * above;
        envelope->low -= below > 0 ? MIN(below, limit) : rate * below;
    }
    envelope->previous_low = envelope->block_low;
    envelope->previous_high = envelope->block_high;
    envelope->block_low = MAX_VALUE;
    envelope->block_high = -MAX_VALUE;
}

/* The first half of the warm-up sets the averages, and the second half sets the envelopes. */
static void warm_up_envelope(Envelope *envelope, double feature, bool is_first_half)
{
    *envelope = make_envelope(is_first_half ? feature : MIN(envelope->low, feature),
                              is_first_half ? feature : MAX(envelope->high, feature), 0);
}

static double score_signal(Signal *signal, const DetectorConfig *config, double value, const double *weights)
{
    const bool is_warm = ++signal->count > config->warmup_rows,
               is_first_half = 2 * signal->count <= config->warmup_rows;
    /* Clipping keeps one outlier from staying in the averages for long. */
    const Envelope *const range = &signal->envelopes[FEATURE_VALUE];
    const double clipped =
        is_warm ? MAX(range->low - get_width(range), MIN(value, range->high + get_width(range))) : value;
    const double step = signal->count > 1 ? fabs(clipped - signal->previous) : 0;
    const double gain = 1 / MIN(signal->count, AVERAGE_ROWS);
    signal->previous = clipped;
    signal->level += gain * (clipped - signal->level);
    signal->activity += gain * (step - signal->activity);
    if (is_first_half)
        signal->activity_offset += (step / 10 - signal->activity_offset) / signal->count;
    const double features[] = {
        value, signal->level,
        weights[FEATURE_ACTIVITY] > 0 ? log(signal->activity + signal->activity_offset + 1e-300) : 0};
    double score = -INFINITY;
    for (size_t i = 0; i < FEATURE_COUNT_PER_SIGNAL && weights[i] > 0; i++) {
        if (!is_warm) {
            warm_up_envelope(&signal->envelopes[i], features[i], is_first_half);
            signal->envelopes[i].margin =
                i == FEATURE_VALUE ? 0 : MARGIN_RATIO * get_width(&signal->envelopes[i]);
            continue;
        }
        /* The likeliest rows have the lowest surprise.  Real rows are often smoother than simulated ones, so
         * the activity and the mean surprise may fall at the start of a sequence. */
        const bool is_settling = signal->count <= config->warmup_rows + SETTLING_ROWS;
        const bool may_be_low = weights == surprise_weights ? i == FEATURE_VALUE || is_settling
                                                            : i == FEATURE_ACTIVITY && is_settling;
        const double distance = observe_feature(&signal->envelopes[i], features[i], may_be_low);
        score = MAX(score, distance > 0 ? weights[i] * distance : distance / weights[i]);
        if ((uint64_t)signal->count % BLOCK_ROWS == 0)
            update_envelope(&signal->envelopes[i], config->half_life);
    }
    return score;
}

double detector_score_row(Detector *detector, const DetectorConfig *config, double loglik,
                          const double *numbers)
{
    const double surprise = fmax(-MAX_SURPRISE, fmin(-loglik - detector->mean_surprise, MAX_SURPRISE));
    if (isfinite(loglik) && 2 * ++detector->row_count <= config->warmup_rows)
        detector->mean_surprise += surprise / detector->row_count;
    /* asinh is linear for typical rows and logarithmic for outliers. */
    double score = score_signal(&detector->signals[0], config, asinh(surprise / 2), surprise_weights);
    for (size_t i = 1; i < config->signal_count; i++)
        if (!isnan(numbers[i - 1])) {
            const double value = MAX(-MAX_VALUE, MIN(numbers[i - 1], MAX_VALUE));
            const double column_score = score_signal(&detector->signals[i], config, value, column_weights);
            score = MAX(score, column_score);
        }
    return score > -INFINITY ? MIN(score, MAX_VALUE) : loglik > -INFINITY ? -1 : 1;
}

RowStatus alarm_update(AlarmState *alarm, const DetectorConfig *config, double score)
{
    /* Incidents must be short enough to allow the requested rate. */
    const double incident_rows = MIN(INCIDENT_ROWS, 0.1 / config->false_alarm_rate);
    const double excess = score - config->threshold - DEBT_STEP * MAX(alarm->debt - FREE_ALARMS, 0);
    const bool is_alarm = excess > alarm->held_excess && alarm->incident_rows <= 0;
    alarm->incident_rows = excess > 0 ? incident_rows : MAX(alarm->incident_rows - 1, 0);
    alarm->held_excess = MAX(alarm->held_excess, MIN(excess, 1)) * (incident_rows / (incident_rows + M_LN2));
    alarm->held_excess = alarm->held_excess < 1e-6 ? 0 : alarm->held_excess;
    alarm->debt = MAX(alarm->debt + is_alarm - config->false_alarm_rate, 0);
    return is_alarm ? ROW_ALARM : excess > 0 ? ROW_IN_INCIDENT : ROW_NORMAL;
}
