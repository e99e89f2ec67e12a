/* The sufficient statistics of one diagonal Gaussian. */
#ifndef SPEECH_MODEL_MOMENTS_H
#define SPEECH_MODEL_MOMENTS_H

#include "emission/gaussian.h"
#include "speech/model/scorer.h"

/* Frames end in a constant 1, so the last sum is the frame count. */
typedef struct {
    double sums[FRAME_WIDTH], squares[FRAME_WIDTH];
} Moments;

static inline double moments_get_count(const Moments *moments)
{
    return moments->sums[FEATURE_COUNT];
}

void moments_add_frames(Moments *moments, Frames frames, size_t first, size_t end);
void moments_add_component(Moments *moments, GaussianComponent component); /* counted as its weight */
void moments_add(Moments *restrict into, const Moments *restrict from);
Moments moments_subtract(const Moments *total, const Moments *part);

/* The variance floors: 1% of the variances of `all`. */
void moments_compute_floors(const Moments *all, double floors[FEATURE_COUNT]);

/* The log-likelihood of the frames under their maximum-likelihood Gaussian, up to a constant per frame. */
double moments_compute_loglik(const Moments *moments, const double floors[FEATURE_COUNT]);

void moments_to_component(const Moments *moments, const double floors[FEATURE_COUNT],
                          GaussianComponent component);

#endif
