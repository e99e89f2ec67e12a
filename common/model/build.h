/* The functions with which the files of this layer construct a model. */
#ifndef MODEL_BUILD_H
#define MODEL_BUILD_H

#include "model/model.h"

/* Untied states s1, s2, ... with zero weights, no transitions and no columns. */
Model *model_allocate(size_t states);

/* Sets the columns, and creates an emission without parameters for each group of them.  model->pdf_count must
 * be set. */
void model_set_columns(Model *model, const Column *columns, size_t column_count, Covariance covariance);

#endif
