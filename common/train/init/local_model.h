/* A two-state model of the rows that a sampled path assigns to one state or to a pair of states, conditional
 * on the rest of the path.  Its log-likelihood ratio against a single state estimates the gain of a split or
 * the loss of a merge, at a cost that is independent of the number of states.  The method follows STACS
 * (Siddiqi, Gordon and Moore 2007), and uses only the score and M-step of each emission family. */
#ifndef TRAIN_INIT_LOCAL_MODEL_H
#define TRAIN_INIT_LOCAL_MODEL_H

#include "train/config.h"

/* The rows of a store with a sampled state for each. */
typedef struct {
    const TrainingConfig *config;
    Model *emissions; /* the sampled model without its transitions */
    Rows rows;
    Symbol *labels;
    bool *is_start;             /* [rows + 1]: the row is independent of the row before it */
    size_t *sorted_rows, *ends; /* state s has the row indexes sorted_rows[ends[s]] up to [ends[s + 1]] */
    StoreScratch scratch;
} LabeledPath;

LabeledPath labeled_path_sample(const Model *model, const RowStore *store, const TrainingConfig *config,
                                Random *random);
void labeled_path_free(LabeledPath *path);

/* The context of a row whose neighbor is the adjacent local row.  Any other context is the neighbor's state,
 * or the number of states at the boundary of a sequence. */
enum { CONTEXT_LOCAL = -1 };

/* The rows of one or two states in their original order, with working space for local models. */
typedef struct {
    const LabeledPath *path;
    State states[2];
    Rows rows;
    size_t *indexes;          /* of each row in the path */
    Symbol *previous, *next;  /* the contexts of each row */
    double *responsibilities; /* of local state 1, for each row */
    double (*filtered)[2];
    Tile tile;
} LocalRows;

/* `first` may equal `second`.  Takes at most `max_rows` rows, which are evenly spaced if there are more. */
LocalRows local_rows_gather(const LabeledPath *path, State first, State second, size_t max_rows);
void local_rows_free(LocalRows *local);

typedef struct {
    Model *emissions;
    double (*probabilities)[2], (*counts)[2]; /* [context event][local state] */
    double occupancy[2];
    double loglik; /* with regularized emissions, after local_model_train() */
} LocalModel;

/* Estimates a model from local->responsibilities. */
LocalModel local_model_estimate(LocalRows *local);
void local_model_free(LocalModel *model);

/* Runs at most `iterations` EM steps, regularizes the emissions, and sets model->loglik. */
void local_model_train(LocalModel *model, LocalRows *local, size_t iterations);

/* The maximum log-likelihood of a single state. */
double fit_single_state(LocalRows *local);

/* After local_model_train(): samples the local states into in_second[], at each row's index in the path. */
void local_model_sample(const LocalModel *model, const LocalRows *local, Random *random, bool *in_second);

#endif
