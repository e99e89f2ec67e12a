/* Seeded random models and tables, and their text. */
#ifndef UNIT_GENERATOR_H
#define UNIT_GENERATOR_H

#include "reference.h"

#include <stdint.h>

typedef enum {
    GRAPH_NONE, /* independent rows */
    GRAPH_DENSE,
    GRAPH_WITH_ZEROS, /* zeros among the starts and transitions */
    GRAPH_SPARSE,
    GRAPH_LEFT_RIGHT,
    GRAPH_STICKY,
    GRAPH_PERIODIC,
    GRAPH_DISCONNECTED,
    GRAPH_TINY_ARCS, /* transitions down to 1e-300 */
    GRAPH_KINDS
} GraphKind;

typedef struct {
    int states;
    GraphKind graph;
    RefColumns columns;
    int components;    /* at most, in a state */
    double separation; /* of means, in standard deviations */
    bool stops, ties, labels, other;
    bool emission_zeros;
    bool extreme_scales; /* columns far from zero, and of very different scales */
} ModelSpec;

/* Which rows have cells; the others are all missing. */
typedef enum { EVIDENCE_EVERYWHERE, EVIDENCE_EARLY, EVIDENCE_LATE, EVIDENCE_IN_BURSTS } Evidence;

typedef struct {
    size_t sequences, longest; /* one sequence is the longest, and if there are several one has one row */
    double missing;            /* the chance for each cell */
    double jumps;              /* the chance at each row of a move to any state, whatever the model says */
    Evidence evidence;
    bool weights;
} TableSpec;

/* generator.c */

void seed_generator(uint64_t seed);
int draw_below(int limit);
bool draw_bernoulli(double probability);

/* Any kinds of column and any options, for a model of this size and graph. */
ModelSpec draw_model_spec(int states, GraphKind graph);
RefModel *draw_model(const ModelSpec *spec);
RefTable draw_table(const RefModel *model, const TableSpec *spec);

/* serialization.c.  States are q0, q1, ...; the columns are seq, w, and x0, n0, c0, ... for the Gaussian,
 * Poisson and categorical ones; symbols are k0, k1, ... */

void save_model(const RefModel *model, const char *path);
void save_table(const RefColumns *columns, const RefTable *table, const char *path);

/* Reads what a trainer made of the model `like`. */
RefModel *load_model(const RefModel *like, const char *path);
double load_info(const char *path, const char *key); /* or NaN */
const char *get_covariance_name(RefCovariance covariance);

#endif
