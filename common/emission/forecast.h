/* Exact forecasts of an emission.  A node is an element of the hidden process's state vector.  Lags and
 * contexts are carried jointly with the node, because the hidden process does not depend on them. */
#ifndef EMISSION_FORECAST_H
#define EMISSION_FORECAST_H

#include "emission/emission.h"

/* One step of the hidden process. */
typedef struct {
    const uint32_t *pdf_ids;     /* of each node */
    const double *probabilities; /* of each node after the step */
    /* Applies, in place, the linear map that produced those probabilities from the previous ones. */
    void (*advance)(void *context, double *weights);
    void *context;
} ForecastStep;

typedef struct EmissionForecast EmissionForecast;

/* `probabilities` are those of the nodes at the last observed row.  `numbers` and `symbols` hold the derived
 * cells of the row after it. */
EmissionForecast *emission_forecast_new(const Emission *emission, size_t node_count,
                                        const double *probabilities, const double *numbers,
                                        const Symbol *symbols);
void emission_forecast_free(EmissionForecast *forecast);

/* Forecasts the next row, whose other inputs are in `numbers` and `symbols`; its lag cells are overwritten.
 * Returns the probability of each symbol, or the mean and standard deviation of each column.  For an angle
 * these are the mean direction and the circular standard deviation.  The array is valid until the next step.
 */
const double *emission_forecast_step(EmissionForecast *forecast, ForecastStep step, double *numbers,
                                     const Symbol *symbols);

#endif
