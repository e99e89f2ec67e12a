/* A basis for the small changes that a model's parameter values can make without leaving their ranges. */
#ifndef TRAIN_UNCERTAINTY_FREE_DIRECTIONS_H
#define TRAIN_UNCERTAINTY_FREE_DIRECTIONS_H

#include "model/parameters.h"

/* The step along a direction for finite differences.  A unit is about the standard error from one row. */
static constexpr double DIFFERENCE_STEP = 1e-5;

typedef struct {
    size_t parameter;
    double slope; /* the change of the parameter's value per unit */
} DirectionTerm;

typedef struct {
    size_t parameter; /* the value that the direction chiefly changes */
    Constraint constraint;
    DirectionTerm *terms;
    size_t term_count;
    /* For a positive value, a single probability or a softmax output: the change of its logarithm or logit
     * per unit.  Such a direction is curved, and its terms are the tangent.  0 for a straight direction. */
    double coordinate_slope;
} FreeDirection;

typedef struct {
    FreeDirection *items;
    size_t count;
} FreeDirections;

/* `list` describes `model`.  A value that is at a bound of its range, or at a floor of `rules`, gets no
 * direction and is changed by none.  Fails if there are more than `max_count` directions. */
FreeDirections find_free_directions(const Model *model, const UpdateRules *rules, const ParameterList *list,
                                    size_t max_count);
void free_directions_release(FreeDirections *directions);

/* Adds `distance` units of a direction to a vector of all parameter values. */
void direction_move(const FreeDirection *direction, double distance, double *values);
/* The directional derivative at the values of `list`, from its gradient. */
double direction_project(const FreeDirection *direction, const ParameterList *list);

/* The distance along the direction's tangent, with the sign of `sign`, to the nearest bound; infinite if
 * there is none.
 */
double direction_get_bound_distance(const FreeDirection *direction, const double *values, double sign);

#endif
