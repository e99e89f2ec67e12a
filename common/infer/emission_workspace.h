/* Converts rows of data into trellis rows of emission probabilities, and posteriors into emission statistics.
 */
#ifndef INFER_EMISSION_WORKSPACE_H
#define INFER_EMISSION_WORKSPACE_H

#include "infer/kernels.h"
#include "model/statistics.h"

/* A model, with what is derived from it for one semiring and direction. */
typedef struct {
    const Model *model;
    const Model *source;  /* whose emissions are scored: `model`, or the model that it expands */
    size_t source_stride; /* of a row of the source's states */
    TransitionGraph *graph;
    const StepKernels *steps;
    const RowKernels *kernels;
    size_t
        table_rows; /* if the only column is categorical, `table` has a trellis row for each symbol; else 0 */
    TrellisBuffers table;
} CompiledModel;

CompiledModel compile_model(const Model *model, Semiring semiring, Direction direction);
void compiled_model_free(CompiledModel *compiled);

/* One for each thread; start it zeroed. */
typedef struct {
    Tile tile;
    StoreScratch fetched;
    Scratch scores, symbols, symbol_counts, source_rows;
} EmissionWorkspace;

void emission_workspace_free(EmissionWorkspace *workspace);

/* Sets a trellis row of `emitted`, and an offset, for each row. */
void emit_rows(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows, double *emitted,
               double *offsets);

/* Returns `count` rows of the source's states, each the sum of that state's substates in a trellis row. */
const double *fold_substates(EmissionWorkspace *workspace, const CompiledModel *compiled, const double *rows,
                             size_t count);

/* Between accumulate_begin() and accumulate_end(), accumulate_rows() adds rows to the emission statistics.
 * `posteriors` has a trellis row for each row. */
void accumulate_begin(EmissionWorkspace *workspace, const CompiledModel *compiled);
void accumulate_rows(EmissionWorkspace *workspace, const CompiledModel *compiled, Rows rows,
                     const double *posteriors, Statistics *statistics);
void accumulate_end(EmissionWorkspace *workspace, const CompiledModel *compiled, Statistics *statistics);

/* The posteriors of one tile of rows under a model with independent rows. */
typedef struct {
    size_t count, pitch;
    double *values;  /* [states][pitch] posteriors */
    double *logliks; /* each row's log-likelihood */
} Responsibilities;

/* Takes as many rows from `first` on as fit a tile. */
Responsibilities compute_responsibilities(EmissionWorkspace *workspace, const Model *model, Rows rows,
                                          size_t first);
/* The number of rows before the first row of probability 0. */
size_t count_possible_rows(Responsibilities responsibilities);

/* Replaces weights[states][pitch] by their sums over groups, which are numbered in order of first use. */
void sum_state_groups(double *weights, size_t pitch, const uint32_t *group, size_t states);

/* Adds the loaded tile to the statistics, with weights[states][pitch], which it may change. */
void accumulate_tile(EmissionWorkspace *workspace, const Model *model, double *weights,
                     Statistics *statistics);

#endif
