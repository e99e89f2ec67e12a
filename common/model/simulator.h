/* Draws states and observations from a model.  Any number of threads may share a simulator. */
#ifndef MODEL_SIMULATOR_H
#define MODEL_SIMULATOR_H

#include "model/transitions.h"

typedef struct Simulator Simulator;

Simulator *simulator_new(const Model *model); /* borrows the model, whose durations must be expanded */
void simulator_free(Simulator *simulator);

/* The state of the row at `position` in its sequence, or model->states if the sequence stops before it.  If
 * the transitions vary by row, that row is the last of `rows`, which also has any row before it. */
State simulator_draw_state(const Simulator *simulator, State previous, uint64_t position, Rows rows,
                           StepBuffer *buffer, Random *random);
/* Fills the observation cells of one row. */
void simulator_draw_row(const Simulator *simulator, State state, Random *random, double *numbers,
                        Symbol *symbols);

#endif
