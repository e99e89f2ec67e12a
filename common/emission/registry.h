/* The emission families, by the names that -e and model files use.  A row is a name and a cell type. */
#ifndef EMISSION_REGISTRY_H
#define EMISSION_REGISTRY_H

/* emission/family/NAME.simd.c defines the Distribution NAME_distribution; see univariate.h. */
#define EACH_UNIVARIATE_FAMILY(ROW) \
    ROW(poisson, CELL_COUNT)        \
    ROW(negbinomial, CELL_COUNT)    \
    ROW(binomial, CELL_COUNT)       \
    ROW(gamma, CELL_NUMBER)         \
    ROW(lognormal, CELL_NUMBER)     \
    ROW(weibull, CELL_NUMBER)       \
    ROW(beta, CELL_NUMBER)          \
    ROW(student, CELL_NUMBER)       \
    ROW(vonmises, CELL_NUMBER)      \
    ROW(wrappedcauchy, CELL_NUMBER)

/* The other families define the EmissionFamily NAME_family themselves. */
#define EACH_FAMILY(ROW)          \
    ROW(categorical, CELL_SYMBOL) \
    ROW(gaussian, CELL_NUMBER)    \
    EACH_UNIVARIATE_FAMILY(ROW)   \
    ROW(loglik, CELL_LOG)

#endif
