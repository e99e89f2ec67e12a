/* What a trainer learns about a design from its table. */
#ifndef EMISSION_DESIGN_MEASURE_H
#define EMISSION_DESIGN_MEASURE_H

#include "emission/design.h"

/* Gives a point mass to each positive column that has a zero, and sets the mean of each column of trials. */
void design_measure_columns(Design *design, const RowStore *store);

/* Sets the center and scale of every term, and rejects a term that is a linear function of the others.  With
 * `allows_absent_levels`, an indicator may be 0 in all rows. */
void design_measure_terms(Design *design, const RowStore *store, bool allows_absent_levels);

#endif
