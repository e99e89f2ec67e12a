/* Gives a model the kinds of transition and start that a trainer was asked for. */
#ifndef MODEL_TRANSITION_CONFIG_H
#define MODEL_TRANSITION_CONFIG_H

#include "model/model.h"

/* Transition covariates and continuous time follow from the model's design. */
typedef struct {
    StartKind start_kind;
    DurationFamily duration_family;
    double mean_interval; /* from measure_mean_interval(), if time is continuous */
} TransitionConfig;

/* Converts constant transitions to a starting point of the configured kind, and sets the kind of start.  A
 * model without transitions is unchanged.  A combination that is not possible is a usage error. */
void transitions_configure(Model *model, TransitionConfig config);

/* The mean time between the consecutive rows of a sequence, or 0 if the design has no time column. */
double measure_mean_interval(const Design *design, const RowStore *store);

#endif
