/* Declarations that the files of the Gaussian family share. */
#ifndef EMISSION_GAUSSIAN_INTERNAL_H
#define EMISSION_GAUSSIAN_INTERNAL_H

#include "emission/gaussian_kernels.h"

typedef struct {
    int recenter_count; /* since the last gaussian_prepare() */
    Density densities[];
} GaussianCache;

/* Uses of Tile.work. */
enum { WORK_COMPONENTS, WORK_COLUMNS, WORK_IMPUTED, WORK_MISSING, WORK_KERNEL };
static_assert(+WORK_KERNEL < TILE_WORK_AREAS, "Tile.work needs an element for each use");

static inline size_t gaussian_get_component_size(const Emission *emission)
{
    return 1 + emission->width + gaussian_get_covariance_size(emission);
}

static inline bool gaussian_accumulates_matrices(const Emission *emission)
{
    return emission->has_matrices && emission->width > 1 &&
           (emission->covariance == COVARIANCE_FULL || emission->covariance == COVARIANCE_TIED);
}

static inline size_t gaussian_get_sums_size(const Emission *emission)
{
    return 1 + emission->width * (2 + (gaussian_accumulates_matrices(emission) ? emission->width : 1));
}

/* The densities of the pdf's components, in order. */
static inline Density *gaussian_get_densities(const Emission *emission, size_t pdf_id)
{
    return ((GaussianCache *)emission->cache.bytes)->densities +
           emission->offsets[pdf_id] / gaussian_get_component_size(emission);
}

/* Allocates zeroed components, and rejects matrices above MAX_MATRIX_COLUMNS. */
void gaussian_allocate_components(Emission *emission, const size_t *components);
/* The first returns a copy of a pdf's weights.  The second stores such a copy and frees it. */
double *gaussian_copy_weights(const Emission *emission, size_t pdf_id);
void gaussian_store_weights(Emission *emission, size_t pdf_id, double *weights);

/* Raises a covariance to the floors, and fails if it has overflowed. */
void gaussian_apply_floors(const Emission *emission, GaussianComponent component, const double *floors);
/* Copies the covariance of `source` to all components that are not frozen. */
void gaussian_copy_tied_covariance(const Emission *emission, GaussianComponent source, const bool *is_frozen);

/* The pdf's own block within the statistics of all pdfs. */
const double *gaussian_get_pdf_statistics(const Emission *emission, const double *statistics, size_t pdf_id);
void gaussian_get_precision(const Emission *emission, const Density *density,
                            double *precision); /* [width][width] */

/* The parts that a regression shares with a plain Gaussian.  The statistics have no RegressionSums. */
void gaussian_accumulate_components(const Emission *emission, size_t pdf_id, Tile *tile,
                                    const double *weights, double *statistics);
void gaussian_update_components(Emission *emission, Estimation estimation);
/* deviations[width][pitch] from the mean of the pdf's only component, with the conditional mean for a missing
 * cell. */
void gaussian_impute_deviations(const Emission *emission, size_t pdf_id, Tile *tile, double *deviations);

/* `tile` itself without terms; otherwise a tile whose Gaussian columns are the cells minus the linear
 * predictor. */
Tile *gaussian_load_residuals(const Emission *emission, size_t pdf_id, Tile *tile);
void gaussian_accumulate_regression(const Emission *emission, size_t pdf_id, Tile *tile,
                                    const double *weights, double *statistics);
void gaussian_update_regression(Emission *emission, Estimation estimation);
void gaussian_list_coefficients(Emission *emission, Estimation estimation, ParameterList *list);

void gaussian_read(Emission *emission, Column *column, EmissionRecords *records);
void gaussian_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out);
void gaussian_prepare(Emission *emission);
void gaussian_score(const Emission *emission, size_t pdf_id, Tile *tile, double *scores);
bool gaussian_recenter(Emission *emission, const double *statistics);
void gaussian_list_parameters(Emission *emission, Estimation estimation, ParameterList *list);

#endif
