/* The layout of Gaussian emissions, for Gaussian-specific code: k-means, speech and figures. */
#ifndef EMISSION_GAUSSIAN_H
#define EMISSION_GAUSSIAN_H

#include "emission/emission.h"

typedef struct {
    double *weight;
    double *mean;       /* [width] */
    double *covariance; /* [width][width] if the emission holds matrices, else [width] variances */
} GaussianComponent;

/* Sums over rows of weight w, where d is the row minus gaussian_get_center(). */
typedef struct {
    double *count;   /* Σ w */
    double *missing; /* [width] Σ w over rows that lack the column, if only variances are accumulated */
    double *first;   /* [width] Σ w d */
    double *second;  /* Σ w d², or if the covariance is full or tied Σ w d dᵀ, in its lower triangle */
} ComponentSums;

size_t gaussian_count_components(const Emission *emission, size_t pdf_id);
size_t gaussian_count_all_components(const Emission *emission); /* of all pdfs */
GaussianComponent gaussian_get_component(const Emission *emission, size_t pdf_id, size_t component);
/* `statistics` is the pdf's own block. */
ComponentSums gaussian_get_sums(const Emission *emission, double *statistics, size_t component);
/* The center of those sums: the component's mean, unless recenter() has moved it since prepare(). */
double *gaussian_get_center(const Emission *emission, size_t pdf_id, size_t component);

static inline size_t gaussian_get_covariance_size(const Emission *emission)
{
    return emission->has_matrices ? emission->width * emission->width : emission->width;
}

static inline double *gaussian_locate_variance(const Emission *emission, GaussianComponent component,
                                               size_t column)
{
    return component.covariance + (emission->has_matrices ? column * (emission->width + 1) : column);
}

static inline double gaussian_get_variance(const Emission *emission, GaussianComponent component,
                                           size_t column)
{
    return *gaussian_locate_variance(emission, component, column);
}

/* After any of the next three functions, call model_prepare() and allocate new statistics. */

/* Sets the structure that training estimates, and converts between matrices and variances.  A model that was
 * read has the representation of its file, so training starts with this call. */
void gaussian_set_covariance(Emission *emission, Covariance covariance);
/* Gives each pdf this many components.  Existing components keep their order; new ones are zeroed. */
void gaussian_resize(Emission *emission, const size_t *components);
/* Grows each pdf to this many components by splitting the one of largest weight, `step` standard deviations
 * each way. */
void gaussian_split(Emission *emission, const size_t *components, double step);

/* Squared Mahalanobis distances over each row's observed columns: distances[tile->pitch]. */
void gaussian_compute_distances(const Emission *emission, size_t pdf_id, size_t component, Tile *tile,
                                double *distances);

/* Whether the component's variance is at the floor in some direction. */
bool gaussian_is_floored(const Emission *emission, GaussianComponent component, const double *floors);

#endif
