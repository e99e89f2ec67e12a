/* The stored forward pass of complete sequences, for algorithms that walk backwards through it. */
#ifndef INFER_FORWARD_LATTICE_H
#define INFER_FORWARD_LATTICE_H

#include "infer/forward_driver.h"
#include "model/transitions.h"

/* The arcs into a state.  Slot i of the list is an arc from sources[i]; the sources ascend. */
typedef struct {
    size_t first, count;
} SlotRange;

typedef struct {
    const Model *model;
    ForwardDriver driver;
    MemoryBudget budget;
    /* For each row, the log forward or Viterbi score of each state less a constant, and then that constant.
     */
    SpillBuffer *scores;
    /* Indexed by state.  The index model->states is a virtual end state after the last row of a sequence. */
    SlotRange *incoming;
    size_t slot_count;
    State *sources;
    size_t *arcs;      /* the model's arc of each slot */
    double *slot_logs; /* the log probability of each slot, rounded as in the Viterbi kernels */
} ForwardLattice;

ForwardLattice *forward_lattice_new(const Model *model, const RowStore *store, Semiring semiring);
void forward_lattice_free(ForwardLattice *lattice);

void forward_lattice_advance(ForwardLattice *lattice); /* adds the rows that have arrived */
void forward_lattice_release(ForwardLattice *lattice, uint64_t end);

/* One thread's position in a lattice.  Set `lattice`, and zero the other members. */
typedef struct {
    const ForwardLattice *lattice;
    uint64_t row;
    const double *scores; /* of `row` */
    uint64_t block_start;
    const double *block;
    Scratch block_storage, slot_storage;
    double *slot_scores;
    const double *step_probabilities; /* of the step out of `row`, if they vary by row */
    StoreScratch fetched;
    StepBuffer step;
} LatticeCursor;

void lattice_cursor_free(LatticeCursor *cursor);

/* Moves to a row of the sequence [first, end).  Walks must start at end - 1 and descend one row at a time. */
void lattice_cursor_seek(LatticeCursor *cursor, uint64_t first, uint64_t end, uint64_t row);

/* For each slot into `next`, which is a state at the following row: the score of the slot's source at the
 * cursor's row, plus the slot's log probability.  The array is valid until the next seek. */
double *lattice_cursor_score_slots(LatticeCursor *cursor, State next);

/* For a sequence of probability 0: the first row that no path reaches, or else the last row. */
uint64_t lattice_find_impossible_row(const ForwardLattice *lattice, uint64_t first, uint64_t end);

#endif
