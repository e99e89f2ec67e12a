/* The configuration of a training run, apart from the rows and the number of states. */
#ifndef TRAIN_CONFIG_H
#define TRAIN_CONFIG_H

#include "model/transition_config.h"
#include "train/column_resolution.h"

/* The default lower bound on the trained probability of a possible event. */
static constexpr double MIN_PROBABILITY = 1e-12;

typedef struct {
    const Column *columns;
    size_t column_count;
    Covariance covariance;
    Topology topology;
    TransitionConfig transitions;
    size_t mixtures;
    UpdateRules rules;
    const ColumnResolution *resolutions; /* of each number column */
    size_t starts;                       /* independent runs of the search; 0 selects the number adaptively */
    bool skips_search;                   /* EM or k-means runs from one initialization */
    uint64_t seed;
} TrainingConfig;

#endif
