/* The search for several Gaussians within each state. */
#ifndef TRAIN_INIT_MIXTURE_SEARCH_H
#define TRAIN_INIT_MIXTURE_SEARCH_H

#include "train/init/search_run.h"

/* Replaces the Gaussians of each state of a fit without tied states by config->mixtures Gaussians, which a
 * search finds on that state's rows.  `effort` scales the total budget of those searches. */
void search_components(Fit *fit, const LabeledRows *labeled, const TrainingConfig *config, double effort);

/* Turns run->fit, which has one Gaussian per state, into a fit of `states` states with config->mixtures
 * Gaussians each.  If run->fit has more states, those with similar transitions are grouped. */
void convert_to_mixtures(SearchRun *run, size_t states);

#endif
