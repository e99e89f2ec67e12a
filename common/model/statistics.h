/* Sufficient statistics, and the M-step.  Statistics are one array that merges by addition, so threads,
 * shards and the speech trainer combine them in the same way. */
#ifndef MODEL_STATISTICS_H
#define MODEL_STATISTICS_H

#include "model/model.h"

typedef struct {
    double *values; /* all of the arrays below */
    size_t size;
    double *loglik, *rows; /* one number each, weighted */
    double *start;         /* of each state: sequences that begin there, or rows if they are independent */
    double *stop;          /* of each state: sequences that end there */
    double *arcs;          /* of each arc */
    double *occupancy;     /* of each pdf: its expected rows */
    size_t *offsets;       /* indexed by emission, then pdf; see statistics_get_block() */
} Statistics;

/* Returns zeroed statistics.  They have the size for any model of the same shape, but their values are
 * relative to the parameters under which they were accumulated. */
Statistics *statistics_new(const Model *model);
void statistics_free(Statistics *statistics);
void statistics_clear(Statistics *statistics);
void statistics_merge(Statistics *into, const Statistics *from);

double *statistics_get_block(const Statistics *statistics, const Model *model, size_t emission,
                             size_t pdf_id);

/* Adds the tile's rows, with these weights, to the statistics of a pdf. */
void statistics_add(Statistics *statistics, const Model *model, size_t pdf_id, Tile *tile,
                    const double *weights);

/* Returns true if the statistics must be accumulated again, from this model, for full precision. */
bool model_recenter(Model *model, const Statistics *statistics);

/* The M-step.  Leaves the model prepared. */
void model_update(Model *model, const Statistics *statistics, const UpdateRules *rules);

/* Whether the emissions' M-step is the maximum for given state weights.  If not, it must be repeated, and it
 * may overshoot and lower the likelihood. */
bool model_has_exact_update(const Model *model);
/* Warns of emission parameters that go to infinity.  `statistics` come from the converged model. */
void model_report_divergence(const Model *model, const Statistics *statistics, const UpdateRules *rules);

/* The name of each pdf's first state.  The caller frees the array. */
StringView *model_get_pdf_names(const Model *model);
/* For each pdf, whether `rules` freeze any of its states.  The caller frees the array. */
bool *model_find_frozen_pdfs(const Model *model, const UpdateRules *rules);

#endif
