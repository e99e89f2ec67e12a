#include "speech/model/scorer.h"

#include "emission/gaussian.h"
#include "math/logmath.h"
#include "math/vector.h"
#include "speech/model/moments.h"

#include <float.h>

static constexpr double GARBAGE_SELF_LOOP = 0.8;
/* The total weight of the silence Gaussians in the garbage mixture. */
static constexpr double GARBAGE_SILENCE_WEIGHT = 0.5;

static float clamp_to_float(double value)
{
    return (float)MAX(MIN(value, FLT_MAX), -FLT_MAX);
}

static void add_gaussian(ScoreTables *tables, double weight, const double *mean, const double *variances)
{
    tables->gaussians = reserve(tables->gaussians, &tables->gaussian_capacity, tables->gaussian_count + 1,
                                sizeof(FloatGaussian));
    FloatGaussian *converted = &tables->gaussians[tables->gaussian_count++];
    ExtendedFloat determinant = {1, 0};
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        const double scale = sqrt(0.5 / variances[i]);
        converted->scales[i] = clamp_to_float(scale);
        converted->shifts[i] = clamp_to_float((tables->origin[i] - mean[i]) * scale);
        determinant = extended_scale(determinant.fraction * variances[i], determinant.exponent);
    }
    converted->log_peak = log(weight) - (FEATURE_COUNT * LOG_TWO_PI + extended_log(determinant)) / 2;
}

static void add_state_gaussians(ScoreTables *tables, const Model *model, State state, double weight)
{
    const Emission *gaussian = model_get_gaussian(model);
    for (size_t m = 0; m < gaussian_count_components(gaussian, model->pdf_ids[state]); m++) {
        const GaussianComponent component = gaussian_get_component(gaussian, model->pdf_ids[state], m);
        add_gaussian(tables, weight * *component.weight, component.mean, component.covariance);
    }
}

/* Adds the first and second moments of every leaf's mixture in a subtree, with equal weights. */
static void add_leaf_moments(const Forest *forest, const Model *model, uint32_t index, Moments *moments)
{
    const TreeNode *node = &forest->nodes[index];
    if (!node->is_leaf) {
        add_leaf_moments(forest, model, node->yes, moments);
        add_leaf_moments(forest, model, node->no, moments);
        return;
    }
    const Emission *gaussian = model_get_gaussian(model);
    for (size_t m = 0; m < gaussian_count_components(gaussian, model->pdf_ids[node->state]); m++)
        moments_add_component(moments, gaussian_get_component(gaussian, model->pdf_ids[node->state], m));
}

/* The garbage mixture has the Gaussians of silence, and one moment-matched Gaussian per other tree. */
static void add_garbage_gaussians(ScoreTables *tables, const SpeechModel *speech, const Model *model)
{
    double floors[FEATURE_COUNT];
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        floors[i] = DBL_MIN;
    const Forest *forest = &speech->forest;
    const size_t phone_count = symbol_table_count(speech->phones);
    for (int position = 0; position < PHONE_STATES; position++) {
        add_state_gaussians(tables, model, forest->nodes[forest->roots[SILENCE][position]].state,
                            GARBAGE_SILENCE_WEIGHT / PHONE_STATES);
        for (size_t phone = SILENCE + 1; phone < phone_count; phone++) {
            Moments moments = {{}, {}};
            double weight, mean[FEATURE_COUNT], variances[FEATURE_COUNT];
            add_leaf_moments(forest, model, forest->roots[phone][position], &moments);
            moments_to_component(
                &moments, floors,
                (GaussianComponent){.weight = &weight, .mean = mean, .covariance = variances});
            add_gaussian(tables, (1 - GARBAGE_SILENCE_WEIGHT) / (double)((phone_count - 1) * PHONE_STATES),
                         mean, variances);
        }
    }
}

ScoreTables score_tables_new(const SpeechModel *speech, double transition_weight)
{
    const Model *const model = speech->model, *const models[] = {model, speech->unadapted};
    const size_t count = model->states + 1;
    ScoreTables tables = {.state_count = count,
                          .log_self_loop = allocate(count, sizeof(double)),
                          .log_exit = allocate(count, sizeof(double)),
                          .first = allocate(LENGTH(models) * count + 1, sizeof(size_t))};
    for (State state = 0; state < count; state++) {
        const bool is_garbage = state == get_garbage_state(speech);
        tables.log_self_loop[state] =
            transition_weight * log(is_garbage ? GARBAGE_SELF_LOOP : model->arcs.probability[state]);
        tables.log_exit[state] =
            transition_weight * log(is_garbage ? 1 - GARBAGE_SELF_LOOP : model->stop[state]);
    }
    memcpy(tables.origin, gaussian_get_component(model_get_gaussian(model), 0, 0).mean,
           FEATURE_COUNT * sizeof(double));
    for (size_t i = 0; i < LENGTH(models) * count && models[i / count]; i++) {
        const State state = (State)(i % count);
        if (state == get_garbage_state(speech))
            add_garbage_gaussians(&tables, speech, models[i / count]);
        else
            add_state_gaussians(&tables, models[i / count], state, 1);
        tables.first[i + 1] = tables.gaussian_count;
        tables.max_gaussians = MAX(tables.max_gaussians, tables.first[i + 1] - tables.first[i]);
    }
    return tables;
}

void score_tables_free(ScoreTables *tables)
{
    free(tables->log_self_loop);
    free(tables->log_exit);
    free(tables->gaussians);
    free(tables->first);
}

Scorer scorer_new(const ScoreTables *tables)
{
    Scorer scorer = {.tables = tables, .log_self_loop = tables->log_self_loop, .log_exit = tables->log_exit};
    scorer.columns = allocate(FRAME_WIDTH, sizeof *scorer.columns);
    scorer.terms = allocate(tables->max_gaussians, sizeof *scorer.terms);
    scorer.scores = allocate(tables->state_count, sizeof *scorer.scores);
    scorer.scored_block = allocate(tables->state_count, sizeof *scorer.scored_block);
    return scorer;
}

void scorer_free(Scorer *scorer)
{
    free(scorer->columns);
    free(scorer->terms);
    free(scorer->scores);
    free(scorer->scored_block);
}

void scorer_select_frame(Scorer *scorer, Frames frames, size_t frame)
{
    scorer->row = frame % SCORE_BLOCK_FRAMES;
    if (scorer->row)
        return;
    SIMD_PICK(speech_kernels)
        ->transpose_frames(frames.numbers + frame * FRAME_WIDTH,
                           MIN(SCORE_BLOCK_FRAMES, frames.count - frame), scorer->tables->origin,
                           (float *)scorer->columns);
    scorer->first = scorer->tables->first + (frames.is_unadapted ? scorer->tables->state_count : 0);
    scorer->block_id++;
}

void scorer_compute_block(Scorer *scorer, State state)
{
    const ScoreTables *tables = scorer->tables;
    const size_t *first = scorer->first + state, count = first[1] - first[0];
    double *const scores = scorer->scores[state], *const terms = count > 1 ? (double *)scorer->terms : scores;
    SIMD_PICK(speech_kernels)
        ->score(tables->gaussians + *first, count, (const float *)scorer->columns, terms);
    if (count > 1)
        SIMD_PICK(vector_kernels)->softmax(terms, count, SCORE_BLOCK_FRAMES, SCORE_BLOCK_FRAMES, scores);
    scorer->scored_block[state] = scorer->block_id;
}
