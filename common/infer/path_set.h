/* Several paths through each sequence of a stream: the most probable ones, or draws from the posterior. */
#ifndef INFER_PATH_SET_H
#define INFER_PATH_SET_H

#include "infer/transition_graph.h"

typedef struct {
    Semiring semiring; /* MAX_PRODUCT for the most probable paths, SUM_PRODUCT for sampled paths */
    size_t path_count;
    uint64_t seed;
    bool skips_states; /* only the log probabilities are needed */
} PathSetOptions;

/* The results of one advance. */
typedef struct {
    uint64_t first_sequence, end_sequence, first_row, end_row;
    uint64_t failed_row; /* UINT64_MAX, or the row that gives the first impossible sequence probability 0 */
} PathBatch;

typedef struct PathSet PathSet;

PathSet *path_set_new(const Model *model, const RowStore *store, PathSetOptions options);
void path_set_free(PathSet *set); /* accepts null */

/* Discards the previous batch, and finds the paths of the sequences that have ended since.  The store must
 * keep the rows from the previous batch's `end_row` on. */
PathBatch path_set_advance(PathSet *set);

/* [count][path_count] states.  A path that does not exist has the state model->states. */
const State *path_set_get_states(const PathSet *set, uint64_t first, size_t count, Scratch *scratch);
/* MAX_PRODUCT only: the joint log probability of each path, or -inf. */
const double *path_set_get_scores(const PathSet *set, uint64_t sequence, Scratch *scratch);

#endif
