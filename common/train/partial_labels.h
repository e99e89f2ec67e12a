/* Semi-supervised EM: rows with a label are held to their state, and the other rows are weighted. */
#ifndef TRAIN_PARTIAL_LABELS_H
#define TRAIN_PARTIAL_LABELS_H

#include "train/config.h"
#include "train/em.h"

/* A store whose last symbol column holds a label or NO_SYMBOL. */
typedef struct {
    const RowStore *store;
    const Symbol *label_states; /* the state of each label, or NO_SYMBOL to ignore the label */
    double unlabeled_weight;    /* from 0 to 1 */
} PartialLabels;

/* Runs EM on `fit`.  fit->loglik is then the weighted log-likelihood of the observations and the labels.
 * A row of probability 0 is fatal. */
void train_partially_labeled(Fit *fit, PartialLabels labels, const UpdateRules *rules,
                             const StopCriteria *criteria);

/* An initial model of `states` states, of which the first `label_count` belong to the labels. */
Fit initialize_from_partial_labels(const TrainingConfig *config, PartialLabels labels, size_t label_count,
                                   size_t states);

typedef struct {
    double unlabeled_weight;
    size_t iterations; /* after which EM stops early; 0 runs it to convergence */
} LabelSchedule;

/* Chooses the schedule that best predicts a held-out third of the labels.  `start` is the starting model, or
 * null.  Rewrites the labels in `store` and restores them. */
LabelSchedule select_label_schedule(const TrainingConfig *config, RowStore *store, const Symbol *label_states,
                                    size_t label_count, const Model *start);

#endif
