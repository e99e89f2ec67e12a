/* The state with the nearest mean, among all of a model's Gaussians.  Ties go to the first. */
#ifndef CLUSTER_QUANTIZER_H
#define CLUSTER_QUANTIZER_H

#include "model/model.h"

enum { MAX_CODES = 256 };

/* A row with no observed column has NO_SYMBOL and NaN. */
typedef struct {
    Symbol state[MAX_CODES];
    double distance[MAX_CODES]; /* over the observed columns */
} Codes;

typedef struct Quantizer Quantizer;

/* The model must outlive it.  Rejects a model with columns that are not Gaussian. */
Quantizer *quantizer_new(const Model *model, bool mahalanobis);
void quantizer_free(Quantizer *quantizer);

/* At most MAX_CODES rows; `worker` is the pool's. */
void quantize(const Quantizer *quantizer, Rows rows, size_t worker, Codes *codes);

#endif
