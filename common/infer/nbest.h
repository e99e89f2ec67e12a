/* The N most probable paths of a sequence, from a MAX_PRODUCT lattice. */
#ifndef INFER_NBEST_H
#define INFER_NBEST_H

#include "infer/forward_lattice.h"

/* One thread's working space, and the result of its latest search. */
typedef struct NBestSearch NBestSearch;

NBestSearch *nbest_new(const ForwardLattice *lattice, size_t path_count);
void nbest_free(NBestSearch *search);

/* Searches the sequence [first, end), and fills log_probabilities[path_count] in descending order.  The
 * entries after the last possible path are -inf.  Of two equally probable paths, the one with the lower state
 * at the last row where they differ comes first, as in the Viterbi decoder. */
void nbest_search(NBestSearch *search, LatticeCursor *cursor, uint64_t first, uint64_t end,
                  double *log_probabilities);

/* After a search: replaces states[path_count] at the following row by those at the cursor's row.  Entries
 * after the last possible path are not changed. */
void nbest_step_back(NBestSearch *search, LatticeCursor *cursor, State *states);

#endif
