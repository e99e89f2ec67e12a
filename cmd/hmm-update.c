/* Sums the statistics of shards, and takes one EM step. */
#include "cli/trainer/settings.h"
#include "model/file.h"
#include "model/transitions.h"
#include "text/number.h"
#include "train/em.h"
#include "train/shard.h"

#include <math.h>

enum { MIN_DISTINCT_ROWS = 100 }; /* smaller shards may be equal by chance */

static const Program program = {
    .name = "hmm-update",
    .operands = "[FILE...]",
    .purpose = "Sum the statistics that hmm-bw --stats made of a model, and take one EM step.",
    .options = "model tolerance param-tolerance pseudocount var-floor fix start min-rows",
    .example = "hmm-update -m old.model *.stats > new.model",
};

static double get_info_number(const Model *model, const char *key, double fallback)
{
    const char *text = model_get_info(model, key);
    double value;
    return text && parse_number(view_of(text), &value) ? value : fallback;
}

/* Without --min-rows, the shards must hold the rows of the previous hmm-update step, if there was one. */
static void check_row_count(const Model *model, ShardSum sum, long min_rows)
{
    const double previous_rows =
        model_get_info(model, "previous_loglik") ? get_info_number(model, "rows", 0) : 0;
    if (sum.observed_weight < (double)min_rows)
        die("the shards hold %.15g rows with data, and at least %ld are required; check that none is missing",
            sum.observed_weight, min_rows);
    if (min_rows == UNSET && sum.repeated_weight >= MIN_DISTINCT_ROWS)
        die("two shards of %.15g rows have identical statistics; give each shard once, or give --min-rows",
            sum.repeated_weight);
    if (min_rows == UNSET && *sum.statistics->rows < previous_rows * (1 - 1e-12))
        die("the shards hold %.15g rows, but those of the previous step held %.15g; check that no shard is "
            "missing, or give --min-rows",
            *sum.statistics->rows, previous_rows);
}

/* The statistics score the model before the M-step, so `gain` belongs to the previous step. */
static void apply_m_step(Model *model, const Statistics *statistics, const UpdateRules *rules,
                         StopCriteria criteria)
{
    const double rows = *statistics->rows,
                 gain = *statistics->loglik - get_info_number(model, "previous_loglik", NAN);
    const double steps = get_info_number(model, "iterations", 0) + 1;
    ParameterList before = model_list_parameters(model, rules);
    model_update(model, statistics, rules);
    const bool converged = fabs(gain) < criteria.tolerance * rows ||
                           model_get_max_change(model, rules, &before) < criteria.param_tolerance;
    parameter_list_free(&before);
    model_clear_info(model);
    model_set_info(model, "previous_loglik", "%.15g", *statistics->loglik);
    model_set_info(model, "rows", "%.15g", rows);
    model_set_info(model, "parameters", "%zu", model_count_free_parameters(model, rules));
    model_set_info(model, "iterations", "%.15g", steps);
    model_set_info(model, "converged", converged ? "yes" : "no");
    transitions_summarize(model);
}

int main(int argc, char **argv)
{
    const Options *options = program_start(&program, argc, argv);
    Input *input = input_open(options->files);
    Model *model = model_require(options->model, input);
    const Emission *gaussian = model_get_gaussian(model), had = gaussian ? *gaussian : (Emission){};
    ShardSum sum = shards_read(input, model);
    check_row_count(model, sum, options->min_rows);
    UpdateRules rules = update_rules_new(options, model, sum.resolutions, model->number_width, 0);
    if (gaussian)
        check_frozen_covariance(&rules, model->states, &had, gaussian->covariance);
    transitions_configure(model, (TransitionConfig){.start_kind = get_start_option(options, model, &rules)});
    apply_m_step(model, sum.statistics, &rules, get_stop_criteria(options, 1e-7));
    model_write(model);
    update_rules_free(&rules);
    shard_sum_free(&sum);
    model_free(model);
    input_close(input);
    return program_finish();
}
