/* When an iteration stops, and what it shows on the way. */
#ifndef CLUSTER_STOP_CRITERIA_H
#define CLUSTER_STOP_CRITERIA_H

#include <stddef.h>

/* A tolerance of 0 is never met. */
typedef struct {
    size_t iterations;
    double tolerance;       /* of the gain: in log-likelihood per row, or in squared error as a share */
    double param_tolerance; /* of the largest move of a parameter */
    bool uses_plain_steps;  /* no extrapolation and no stop at a fixed point */
    bool shows_progress, logs;
} StopCriteria;

#endif
