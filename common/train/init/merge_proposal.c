/* Merge proposals.  Inexpensive distances select the pairs, and a local model estimates the loss of each. */
#include "train/init/merge_proposal.h"

#include "base/thread_pool.h"
#include "math/sort.h"
#include "math/vector.h"

#include <float.h>

enum { DIVERGENCE_ROWS = 128 };

/* [a][b] is the Kullback-Leibler divergence of b's emission from a's, estimated on some rows of a. */
static double *estimate_divergences(const LabeledPath *path)
{
    const size_t states = path->emissions->states;
    double *divergences = allocate(states, states * sizeof *divergences);
    double *scores = allocate(states, DIVERGENCE_ROWS * sizeof *scores);
    for (State state = 0; state < states; state++) {
        LocalRows local = local_rows_gather(path, state, state, DIVERGENCE_ROWS);
        const size_t count = local.rows.count;
        if (count > 0) {
            tile_load(&local.tile, local.rows);
            model_score_states(path->emissions, &local.tile, scores);
        }
        const double own = SIMD_PICK(vector_kernels)->sum(scores + state * local.tile.pitch, count);
        for (size_t other = 0; count > 0 && other < states; other++) {
            const double sum = SIMD_PICK(vector_kernels)->sum(scores + other * local.tile.pitch, count);
            divergences[state * states + other] = isfinite(own - sum) ? (own - sum) / (double)count : DBL_MAX;
        }
        local_rows_free(&local);
    }
    free(scores);
    return divergences;
}

/* The Bhattacharyya distance between the outgoing transitions of two states of a fully connected model. */
static double compute_transition_distance(const Model *model, size_t a, size_t b)
{
    const double *probabilities = model->arcs.probability;
    double overlap = 1e-30;
    for (size_t to = 0; to < model->states; to++)
        overlap += sqrt(probabilities[a * model->states + to] * probabilities[b * model->states + to]);
    return -log(overlap);
}

/* Flags the pairs of `state` with the `count` states at the smallest `distances`. */
static void select_nearest(bool *is_selected, size_t states, size_t state, double *distances, size_t count)
{
    distances[state] = INFINITY;
    size_t *order = sort_indexes(distances, states, 1);
    for (size_t rank = 0; rank < MIN(count, states - 1); rank++)
        is_selected[MIN(state, order[rank]) * states + MAX(state, order[rank])] = true;
    free(order);
}

/* [a][b], for a < b, is whether the pair is a candidate. */
static bool *select_pairs(const LabeledPath *path, const Model *model)
{
    const size_t states = model->states;
    bool *is_selected = allocate(states, states * sizeof *is_selected);
    if (path->config->topology == TOPOLOGY_LEFT_RIGHT) {
        for (size_t state = 0; state + 1 < states; state++)
            is_selected[state * states + state + 1] = true;
        return is_selected;
    }
    double *divergences = estimate_divergences(path), *distances = allocate(states, sizeof *distances);
    for (size_t state = 0; state < states; state++) {
        memcpy(distances, divergences + state * states, states * sizeof *distances);
        select_nearest(is_selected, states, state, distances, 2);
        if (!model_has_transitions(model))
            continue;
        for (size_t other = 0; other < states; other++)
            distances[other] = compute_transition_distance(model, state, other);
        select_nearest(is_selected, states, state, distances, 1);
    }
    free(distances);
    free(divergences);
    return is_selected;
}

typedef struct {
    const LabeledPath *path;
    Merge *merges;
} MergeEvaluation;

static void estimate_loss(void *context, size_t task, size_t)
{
    const MergeEvaluation *evaluation = context;
    Merge *merge = evaluation->merges + task;
    LocalRows local = local_rows_gather(evaluation->path, merge->kept, merge->removed, SIZE_MAX);
    for (size_t row = 0; row < local.rows.count; row++)
        local.responsibilities[row] = (State)evaluation->path->labels[local.indexes[row]] == merge->removed;
    LocalModel model = local_model_estimate(&local);
    local_model_train(&model, &local, 0);
    const double loss = model.loglik - fit_single_state(&local);
    merge->loss = isnan(loss) ? DBL_MAX : loss;
    local_model_free(&model);
    local_rows_free(&local);
}

static int compare_merges(const void *a, const void *b)
{
    const Merge *left = a, *right = b;
    if (left->loss != right->loss)
        return left->loss < right->loss ? -1 : 1;
    return left->kept != right->kept ? (int)left->kept - (int)right->kept
                                     : (int)left->removed - (int)right->removed;
}

Merge *propose_merges(const LabeledPath *path, const Model *model, size_t *count)
{
    const State states = (State)model->states;
    bool *is_selected = select_pairs(path, model);
    Merge *merges = allocate(states, 3 * sizeof *merges);
    *count = 0;
    for (State a = 0; a < states; a++)
        for (State b = a + 1; b < states; b++)
            if (is_selected[(size_t)a * states + b])
                merges[(*count)++] = path->ends[a + 1] - path->ends[a] >= path->ends[b + 1] - path->ends[b]
                                         ? (Merge){a, b, 0}
                                         : (Merge){b, a, 0};
    pool_run(*count, estimate_loss, nullptr, &(MergeEvaluation){path, merges});
    qsort(merges, *count, sizeof *merges, compare_merges);
    free(is_selected);
    return merges;
}
