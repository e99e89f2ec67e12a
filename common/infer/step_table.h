/* The arc values of a batch whose transitions vary by row.  Rows with the same inputs, such as the same
 * interval of time, share one step, so each distinct transition matrix is computed once. */
#ifndef INFER_STEP_TABLE_H
#define INFER_STEP_TABLE_H

#include "infer/transition_graph.h"

/* One for each thread; start it zeroed. */
typedef struct {
    const Model *model;
    const TransitionGraph *graph;
    size_t input_width, step_count, bucket_mask, tile_pitch;
    uint32_t *row_steps;   /* the index of the step into each trellis row */
    uint32_t *buckets;     /* a hash table of 1 + the index of a step */
    double *inputs;        /* [step][input_width] */
    double *probabilities; /* [tile][arcs][tile_pitch] */
    double *arc_values;    /* [step][graph->arc_stride] */
    Scratch storage[5], work;
} StepTable;

void step_table_free(StepTable *table);

/* Empties the table, for a trellis of `row_count` rows. */
void step_table_reset(StepTable *table, const Model *model, const TransitionGraph *graph, size_t row_count);
/* Sets the steps into consecutive rows, of which the first is trellis row `trellis_row`. */
void step_table_add_rows(StepTable *table, Rows rows, size_t trellis_row);
/* Then computes the arc values of all the steps. */
void step_table_fill(StepTable *table);

/* Sets `distribution` to the stationary distribution of the step into a trellis row.  Unless `weights` is
 * null, adds the gradient terms of solve_stationary_counts() to that step's `flows`. */
void step_table_solve_stationary(StepTable *table, size_t trellis_row, double *distribution,
                                 const double *weights, double *flows);

/* Adds expected counts, flows[step][graph->flow_count], to the statistics of the model's transitions. */
void step_table_accumulate(StepTable *table, const double *flows, double *statistics);

#endif
