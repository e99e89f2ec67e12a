/* Semi-Markov transitions: each state has a distribution of the number of rows that a stay lasts.
 *
 * Model.transitions.values holds the probability of each arc when a stay ends, then each state's parameters.
 * The statistics are the arcs' counts of ended stays, then a StayStatistics for each state. */
#ifndef MODEL_DURATIONS_H
#define MODEL_DURATIONS_H

#include "model/transitions.h"

enum { MAX_MEAN_DURATION = 10000, MAX_DURATION = 16384 };

typedef struct {
    double mean_penalty;         /* the objective has a term of -mean_penalty × the mean duration */
    double counts[MAX_DURATION]; /* of the stays that last 1, 2, ... rows */
    double excess;               /* the rows of longer stays that the last count omits */
} StayStatistics;

static inline bool model_has_durations(const Model *model)
{
    return model->transitions.durations != nullptr;
}

static inline StayStatistics *get_stay_statistics(const Model *model, const Statistics *statistics,
                                                  State state)
{
    return (StayStatistics *)(statistics->arcs + model->arcs.count) + state;
}

DurationFamily find_duration_family(StringView name); /* or DURATION_NONE */

const char *get_duration_family_name(DurationFamily family);

/* Converts constant transitions to durations of this family with about the same means. */
void durations_initialize(Model *model, DurationFamily family);
/* Converts constant transitions by the `duration` records. */
void durations_read(Model *model, const RecordList *records);

/* What happens after row 1, 2, ... of a stay.  The two probabilities sum to 1, and each has full precision.
 */
typedef struct {
    double end, continuation;
} Hazard;

/* Returns the hazards of a state, which the caller frees, and sets *count to their number.  The last applies
 * to all later rows.  A parametric family reaches that row at a log probability of about -depth. */
Hazard *durations_compute_hazards(const Model *model, State state, double depth, size_t *count);

/* The least duration whose cumulative probability is at least `level`. */
double durations_get_quantile(const Model *model, State state, double level);

#endif
