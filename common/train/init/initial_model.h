/* Construction of initial models, and conversion of starting models to the requested structure. */
#ifndef TRAIN_INIT_INITIAL_MODEL_H
#define TRAIN_INIT_INITIAL_MODEL_H

#include "train/config.h"
#include "train/count.h"

/* One state with a diagonal covariance, fitted to all rows. */
Model *fit_pooled_model(const TrainingConfig *config, const RowStore *store);

/* A model of `states` copies of the first state of `pooled`. */
Model *replicate_state(const Model *pooled, size_t states);

/* Estimates a fit with diagonal covariances from labeled rows, and then converts it to `covariance`.  The
 * diagonal estimate comes first because missing cells are imputed from the current parameters. */
void estimate_from_labels(Fit *fit, LabeledRows *labeled, const UpdateRules *rules, Covariance covariance);

/* Takes ownership of `model`, gives it the configured topology, and estimates it from the labeled rows with
 * pseudocounts and regularization, as a start for EM.  `is_pooled` means its states are pooled copies. */
Fit count_smoothed_fit(Model *model, bool is_pooled, LabeledRows *labeled, const TrainingConfig *config);

/* For a model that was fitted to a part of the rows: mixes the symbol frequencies of `pooled` into each
 * state, in proportion to the state's probability of an unseen symbol. */
void blend_symbol_frequencies(Model *model, const Model *pooled);

/* Sets the covariance that training estimates, if the model has Gaussian columns. */
void set_model_covariance(Model *model, Covariance covariance);

/* Gives a model without transitions those of `topology`. */
void add_transitions(Model *model, Topology topology, const RowStore *store);

/* Splits Gaussians until each state has `count`.  `fixed` is null, or flags the states to leave unchanged. */
void split_components(Model *model, size_t count, const bool *fixed);

#endif
