/* Training by k-means, for kmeans-init. */
#include "cli/trainer/fit.h"

#include "cli/trainer/fit_summary.h"
#include "cluster/kmeans.h"
#include "emission/gaussian.h"
#include "train/init/initial_model.h"

#include <math.h>

/* The within-cluster variance over all clusters: the fallback for a cluster with no value in `column`. */
static double compute_pooled_variance(const Clusters *clusters, size_t column)
{
    double squares = 0, weight = 0;
    for (size_t cluster = 0; cluster < clusters->count; cluster++) {
        const double variance = clusters->variances[cluster * clusters->width + column];
        squares += isnan(variance) ? 0 : clusters->weights[cluster] * variance;
        weight += isnan(variance) ? 0 : clusters->weights[cluster];
    }
    return weight > 0 ? squares / weight : 0;
}

/* Runs Lloyd's iteration, stores the clusters in `model`, which has diagonal covariances, and frees them. */
static Fit run_to_convergence(const Training *training, Clusters *clusters, Model *model)
{
    const double cells = (double)store_row_count(training->store) * (double)clusters->width;
    const StopCriteria criteria =
        get_stop_criteria(training->options, MIN(1e-13 * cells * (double)clusters->count, 1e-4));
    run_lloyd(clusters, training->store, &criteria);
    if (!isfinite(clusters->sse))
        die("the squares of the numbers overflow; rescale them");
    Fit fit = {model, NAN, .occupancy = duplicate(clusters->weights, clusters->count, sizeof(double)),
               .iterations = clusters->iterations, .converged = clusters->converged};
    for (size_t cluster = 0; cluster < clusters->count; cluster++)
        fit.rows += clusters->weights[cluster];
    if (!(fit.rows > 0))
        die("no row has a number to cluster by; check the columns");
    for (size_t column = 0; column < clusters->width; column++) {
        const double pooled_variance = compute_pooled_variance(clusters, column),
                     floor = MAX(training->config.rules.floors[column], 1e-280);
        for (size_t cluster = 0, at = column; cluster < clusters->count; cluster++, at += clusters->width) {
            const GaussianComponent component = gaussian_get_component(model_get_gaussian(model), cluster, 0);
            component.mean[column] = clusters->means[at];
            component.covariance[column] =
                MAX(floor, isnan(clusters->variances[at]) ? pooled_variance : clusters->variances[at]);
            model->start[cluster] = clusters->weights[cluster] / fit.rows;
        }
    }
    model_prepare(model);
    model_clear_info(model);
    model_set_info(model, "sse", "%.15g", clusters->sse);
    model_set_info(model, "rows", "%.15g", fit.rows);
    model_set_info(model, "iterations", "%zu", fit.iterations);
    model_set_info(model, "converged", fit.converged ? "yes" : "no");
    clusters_free(clusters);
    return fit;
}

static Fit fit_states(const Training *training, size_t states)
{
    const TrainingConfig *config = &training->config;
    Clusters clusters = clusters_new(states, config->column_count);
    const uint64_t seed = random_derive_seed(config->seed, RANDOM_KMEANS);
    if (kmeans_search(&clusters, training->store, config->starts, config->skips_search, seed) < states) {
        clusters_free(&clusters);
        return (Fit){};
    }
    Fit fit = run_to_convergence(training, &clusters,
                                 model_new(config->columns, config->column_count, states, COVARIANCE_DIAG));
    sort_states(&fit);
    return fit;
}

static Fit fit_starting_model(Training *training)
{
    training->config.covariance = COVARIANCE_DIAG;
    Model *model = training_take_start(training);
    const Emission *gaussian = model_get_gaussian(model);
    if (!gaussian || gaussian->width < model->column_count || model->pdf_count < model->states)
        die("k-means starts only from untied states with Gaussian columns alone; use gmm-em for this model");
    Clusters clusters = clusters_new(model->states, gaussian->width);
    for (size_t state = 0; state < model->states; state++) {
        if (gaussian_count_components(gaussian, state) > 1)
            die("k-means starts only from one Gaussian per state; use gmm-em for this model");
        memcpy(clusters.means + state * clusters.width, gaussian_get_component(gaussian, state, 0).mean,
               clusters.width * sizeof(double));
    }
    return run_to_convergence(training, &clusters, model);
}

Model *fit_by_kmeans(Training *training)
{
    if (training->start && design_has_inputs(training->start->design))
        die_usage("the starting model depends on covariates or earlier rows, so it has no fixed centers; use "
                  "gmm-em");
    const Fit fit = training->start ? fit_starting_model(training) : select_state_count(training, fit_states);
    warn_about_states(&fit, training);
    model_get_gaussian(fit.model)->covariance = get_covariance_option(training->options, nullptr);
    free(fit.occupancy);
    return fit.model;
}
