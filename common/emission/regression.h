/* The linear predictor that any number column may have.  Emission.coefficients holds [pdf][width][term]. */
#ifndef EMISSION_REGRESSION_H
#define EMISSION_REGRESSION_H

#include "emission/emission.h"

/* Weighted sums of the terms x, each minus its center, and of `width` responses r. */
typedef struct {
    double *weight, *terms, *responses; /* Σ w, Σ w x and Σ w r */
    double *squares;                    /* [term][term] Σ w x xᵀ, in the lower triangle */
    double *products;                   /* [width][term] Σ w r xᵀ */
} RegressionSums;

static inline double *regression_get_coefficients(const Emission *emission, size_t pdf_id, size_t column)
{
    return emission->coefficients + pdf_id * emission->coefficient_count + column * emission->terms.count;
}

/* The statistics of each pdf end with this many doubles of RegressionSums; 0 without terms. */
size_t regression_count_statistics(const Emission *emission);
/* `statistics` is the pdf's own block. */
RegressionSums regression_get_sums(const Emission *emission, const double *statistics);

/* Returns [term][pitch] values minus their centers, with 0 for a missing one.  A further row holds NaN where
 * any term is missing, and 0 elsewhere. */
const double *regression_load_terms(const Emission *emission, Tile *tile);
/* Adds `factor` times the linear predictor of the centered terms to values[tile->pitch]. */
void regression_add_offsets(const Emission *emission, size_t pdf_id, size_t column, Tile *tile, double factor,
                            double *values);
/* The linear predictor of one row or, if `numbers` is null, at the centers of the terms. */
double regression_get_offset(const Emission *emission, size_t pdf_id, size_t column, const double *numbers,
                             const Symbol *symbols);

/* `responses` is [width][pitch], and finite. */
void regression_accumulate(const Emission *emission, Tile *tile, const double *weights,
                           const double *responses, double *statistics);
/* Weighted least squares with an intercept for each pdf.  Returns the slopes of the responses, laid out like
 * the coefficients; the caller frees them.  Shared slopes are generalized least squares under
 * precisions[pdf][width] [width], or under the identity if that is null.  A slope that the rows do not
 * determine, or that is frozen, is 0. */
double *regression_solve(const Emission *emission, Estimation estimation, const double *precisions);

/* Whether the pdf's coefficients are estimated.  Shared ones are not if any pdf is frozen. */
bool regression_is_free(const Emission *emission, const bool *is_frozen, size_t pdf_id);
/* `gradients`, laid out like the coefficients, is needed under PARAMETERS_DESCRIBE.  errors[pdf][width] is
 * the standard error of each location from one row. */
void regression_list_coefficients(Emission *emission, Estimation estimation, const double *gradients,
                                  const double *errors, ParameterList *list);

void regression_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out);

#endif
