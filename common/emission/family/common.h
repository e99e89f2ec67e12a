/* The functions that several distributions share. */
#ifndef EMISSION_FAMILY_COMMON_H
#define EMISSION_FAMILY_COMMON_H

#include "emission/univariate.h"
#include "math/vspecial.h"

/* The floor of a coefficient of variation.  The lower limit keeps digits in log densities; the upper limit
 * keeps the floor from distorting a state whose values are near the resolution of the column. */
static inline double get_min_relative_sd(double min_sd, double typical_value)
{
    return MAX(1e-7, MIN(min_sd / typical_value, 0.25));
}

static inline void compute_log_feature(const Batch *batch)
{
    for (size_t row = 0; row < batch->count; row += LANES)
        vstore(batch->features[0] + row, vlog(vload(batch->values + row)));
}

/* The cosine and the sine. */
static inline void compute_angle_features(const Batch *batch)
{
    for (size_t row = 0; row < batch->count; row += LANES) {
        const Vec turns = vload(batch->values + row) * (1 / batch->period);
        vstore(batch->features[0] + row, 1 - 2 * vhaversine(turns));
        vstore(batch->features[1] + row, 1 - 2 * vhaversine(turns - 0.25));
    }
}

/* sin² of half the angle between each value and its mean direction, parameters[0]. */
KERNEL Vec load_haversine(const double *parameters, const Batch *batch, size_t row)
{
    return vhaversine((vload(batch->values + row) - vload(batch->offsets + row) - parameters[0]) *
                      (1 / batch->period));
}

static inline double convert_from_radians(const double *parameters, double radians)
{
    return radians * (parameters[PERIOD] / (2 * M_PI));
}

/* Sets the mean direction from the angle features, and returns the mean resultant length. */
static inline double estimate_direction(double *parameters, SampleMoments moments)
{
    parameters[0] = convert_from_radians(parameters, atan2(moments.features[1], moments.features[0]));
    return hypot(moments.features[0], moments.features[1]);
}

/* The mean direction, and the square of the circular standard deviation √(-2 log R). */
static inline MeanVariance get_circular_moments(const double *parameters, double resultant_length)
{
    const double sd = convert_from_radians(parameters, sqrt(-2 * log(MAX(resultant_length, 1e-300))));
    return (MeanVariance){remainder(parameters[0], parameters[PERIOD]), sd * sd};
}

/* The tails on the circle cut at ±π, which is the same origin in every state.  `integrate` gives the signed
 * probability between the mean direction and a deviation in [-π, π]. */
static inline Tails get_circular_tails(const double *parameters, double value,
                                       double (*integrate)(const double *parameters, double radians))
{
    const double mean = parameters[0] / parameters[PERIOD];
    const double end = remainder(value / parameters[PERIOD], 1) - mean, start = -0.5 - mean;
    const double below = integrate(parameters, 2 * M_PI * (end - rint(end))) -
                         integrate(parameters, 2 * M_PI * (start - rint(start))) + (rint(end) - rint(start));
    return (Tails){MAX(below, 1e-16), MAX(1 - below, 1e-16)};
}

#endif
