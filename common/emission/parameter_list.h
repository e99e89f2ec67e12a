/* A flat list of the parameters that training estimates.  Each part of a model has one function that adds its
 * parameters to a list.  That one traversal counts, reads, names and assigns them, depending on the mode. */
#ifndef EMISSION_PARAMETER_LIST_H
#define EMISSION_PARAMETER_LIST_H

#include "base/string.h"

typedef enum {
    CONSTRAINT_REAL,
    CONSTRAINT_POSITIVE,
    CONSTRAINT_UNIT_INTERVAL,
    CONSTRAINT_ANGLE,
    CONSTRAINT_SIMPLEX,   /* probabilities that sum to 1; a zero stays zero */
    CONSTRAINT_COVARIANCE /* the lower triangle of a positive definite matrix, row by row */
} Constraint;

/* The values from `first` on that one constraint covers.  Scalar constraints have a count of 1. */
typedef struct {
    Constraint constraint;
    size_t first, count;
    double
        information; /* of a scalar's unconstrained coordinate: its approximate Fisher information per row */
} ParameterBlock;

typedef enum {
    PARAMETERS_COUNT,    /* sets only `count` and `free_count` */
    PARAMETERS_READ,     /* also fills `values` and `blocks` */
    PARAMETERS_DESCRIBE, /* also fills `names` and `gradient` */
    PARAMETERS_ASSIGN    /* copies `values` into the model */
} ParameterMode;

typedef struct {
    ParameterMode mode;
    size_t count, free_count; /* values, and degrees of freedom */
    double *values;
    ParameterBlock *blocks;
    size_t block_count;
    char **names;     /* the leading fields of each value's record, such as "trans s1 s2" */
    double *gradient; /* of the log-likelihood; count / p for a simplex; both symmetric entries of a matrix
                         move */
    const StringView *state_names; /* of each pdf, during a PARAMETERS_DESCRIBE traversal */
    size_t described_count, value_capacity, block_capacity, name_capacity, gradient_capacity;
} ParameterList;

void parameter_list_add_scalar(ParameterList *list, Constraint constraint, double *value, double information);
/* Probability i is probabilities[i * stride].  An assignment is raised to `min_probability` and normalized.
 */
void parameter_list_add_simplex(ParameterList *list, double *probabilities, size_t count, size_t stride,
                                double min_probability);
void parameter_list_add_covariance(ParameterList *list, double *matrix, size_t dimension);

/* Under PARAMETERS_DESCRIBE, must be called once for each value, in the order of the values. */
[[gnu::format(printf, 3, 4)]] void parameter_list_describe(ParameterList *list, double gradient,
                                                           const char *name_format, ...);
void parameter_list_free(ParameterList *list);

/* The bijection between a scalar's range and the real line: identity, log or logit. */
double constraint_pack(Constraint constraint, double value);
double constraint_unpack(Constraint constraint, double coordinate);

/* Maps the values to list->count unconstrained coordinates: log probabilities for a simplex, and L and log D
 * of L D Lᵀ for a covariance.  `information`, unless null, gets each coordinate's approximate Fisher
 * information per row, which makes step lengths independent of the data's units. */
void parameters_pack(const ParameterList *list, double *vector, double *information);
/* The inverse: replaces list->values.  Zeros, and unit-interval values of 1, are kept. */
void parameters_unpack(ParameterList *list, const double *vector);

#endif
