/* Compiles a model with durations into an ordinary one.  Each state becomes a block of substates, one for
 * each elapsed row of a stay, that are tied to its emission and carry its label.  A stay that a sequence cuts
 * short is then right-censored without special treatment. */
#ifndef MODEL_DURATION_EXPANSION_H
#define MODEL_DURATION_EXPANSION_H

#include "model/durations.h"

typedef enum {
    EXPAND_FOR_TRAINING, /* the model's arcs are `factored`, and its states have no names */
    EXPAND_FOR_SUMS,
    /* Under a stationary start, the first stay has its own blocks, so that each path has one path of
       substates. */
    EXPAND_FOR_PATHS
} ExpansionPurpose;

/* The depth for durations_compute_hazards() that inference uses unless it can verify a smaller one. */
static constexpr double FULL_DURATION_DEPTH = 240;

struct DurationExpansion {
    const Model *source;
    Model *owned_source; /* or null */
    size_t *first;   /* block b is the substates from first[b] up to first[b + 1], a multiple of MAX_LANES */
    State *sources;  /* of each substate */
    Hazard *hazards; /* of each substate */
    /* The arcs, with one silent state after the substates for each source state.  A stay ends through its
     * silent state, so a step costs O(substates + source arcs). */
    Arcs factored;
};

/* The result borrows from `model`.  model_free() releases it. */
Model *model_expand_durations(const Model *model, ExpansionPurpose purpose, double depth);
void expanded_model_free(Model *expanded);

/* Returns `model` if it has no durations, and otherwise an expansion at full depth that owns `model`. */
Model *model_compile_durations(Model *model, ExpansionPurpose purpose);

/* Replaces `statistics` of the source model by those of an E-step of an EXPAND_FOR_TRAINING model.  Returns
 * the expected number of stays that reached the truncated tail of a parametric family. */
double fold_expanded_statistics(const Model *expanded, const Statistics *from, Statistics *statistics);

#endif
