/* Conversion of the training options into the structs of the lower layers. */
#ifndef CLI_TRAINER_SETTINGS_H
#define CLI_TRAINER_SETTINGS_H

#include "cli/options.h"
#include "cluster/stop_criteria.h"
#include "train/config.h"

/* Whether -t is 0.  That value sets three independent fields: plain EM steps in StopCriteria,
 * TrainingConfig.skips_search, and no default smoothing in UpdateRules. */
static inline bool is_plain_em(const Options *options)
{
    return options->tolerance == 0;
}

/* `start` is the given model, or null.  `total_pseudocount` is the program's default smoothing. */
UpdateRules update_rules_new(const Options *options, const Model *start, const ColumnResolution *resolutions,
                             size_t number_width, double total_pseudocount);
void update_rules_free(UpdateRules *rules);

/* `tolerance` is the default, which holds if neither -t nor --param-tolerance is given. */
StopCriteria get_stop_criteria(const Options *options, double tolerance);

/* The value of -c, else the covariance of `start`, else COVARIANCE_FULL. */
Covariance get_covariance_option(const Options *options, const Model *start);

/* The value of --start, else the default for these options and for `start`, which may be null. */
StartKind get_start_option(const Options *options, const Model *start, const UpdateRules *rules);

/* Rejects a `covariance` that would change frozen states, whose Gaussians were read as `original`. */
void check_frozen_covariance(const UpdateRules *rules, size_t states, const Emission *original,
                             Covariance covariance);

#endif
