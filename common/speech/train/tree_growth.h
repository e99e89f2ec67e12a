/* Greedy decision tree growth: each step makes the split with the largest likelihood gain in any tree (Young,
 * Odell and Woodland 1994). */
#ifndef SPEECH_TRAIN_TREE_GROWTH_H
#define SPEECH_TRAIN_TREE_GROWTH_H

#include "speech/train/triphone_statistics.h"

typedef struct {
    size_t max_leaves;
    double min_frames, min_gain;
} TreeGrowthConfig;

typedef struct {
    Moments moments;
    double visits;
    double gain; /* of the node's best split, even if not made; 0 if it has none */
} NodeStatistics;

/* Grows a tree for each state of each phone in a forest that has only classes.  Every leaf has state 0.
 * Returns the statistics of each node; the caller frees them. */
NodeStatistics *forest_grow(Forest *forest, size_t phones, const TriphoneStatistics *statistics,
                            TreeGrowthConfig config);

#endif
