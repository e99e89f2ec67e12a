#include "speech/train/trainer.h"

#include "speech/decode/segmentation.h"
#include "speech/train/affine.h"

#include <math.h>
#include <stdio.h>

enum {
    FLOOR_SAMPLE_UTTERANCES = 200,
    MIN_SAMPLED_PHONES = 20,
    VARIANCE_PRIOR_FRAMES = 20,
    MIN_FRAMES_PER_GAUSSIAN = 40,
};

static constexpr double SPLIT_DEVIATIONS = 0.2;

Moments trainer_estimate_floors(SpeechTrainer *trainer)
{
    Corpus *corpus = trainer->corpus;
    const size_t stride = corpus->chunks.count / FLOOR_SAMPLE_UTTERANCES + 1;
    Moments all = {{}, {}};

    for (size_t index = 0; index < corpus->chunks.count; index += stride) {
        if (!corpus->chunks.items[index].frames || corpus->chunks.items[index].type == CHUNK_GAP)
            continue;
        Chunk chunk = corpus->chunks.items[index];
        chunk.frames = MIN(chunk.frames, MAX_CHUNK_FRAMES);

        const Frames frames = corpus_get_transformed_frames(corpus, &chunk, trainer->speech, nullptr, 0);
        moments_add_frames(&all, frames, 0, frames.count);
    }

    moments_compute_floors(&all, trainer->floors);
    return all;
}

void trainer_flatten(SpeechTrainer *trainer, const Moments *moments)
{
    Model *model = trainer->speech->model;
    Emission *gaussian = model_get_gaussian(model);
    size_t *ones = allocate(model->pdf_count, sizeof *ones);
    for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++)
        ones[pdf_id] = 1;
    gaussian_resize(gaussian, ones);
    for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++)
        moments_to_component(moments, trainer->floors, gaussian_get_component(gaussian, pdf_id, 0));
    model_prepare(model);
    free(ones);
}

/* Counts the phones of each word's first pronunciation.  Returns true if any count was below
 * MIN_SAMPLED_PHONES. */
static bool count_phones(const Lexicon *lexicon, Transcript transcript, size_t counts[MAX_PHONES])
{
    bool has_rare = false;
    for (size_t i = 0; i < transcript.count; i++) {
        if (lexicon->types[transcript.words[i]] != WORD_SPOKEN)
            continue;
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, lexicon->first[transcript.words[i]]);
        for (unsigned j = 0; j < pronunciation.length; j++)
            has_rare |= counts[pronunciation.phones[j]]++ < MIN_SAMPLED_PHONES;
    }
    return has_rare;
}

/* Selects a random sample that differs by step, plus the first few utterances with each phone.  Null selects
 * all. */
static bool *choose_sample(const SpeechTrainer *trainer, size_t max_frames)
{
    const Corpus *corpus = trainer->corpus;
    const double fraction = (double)max_frames / (double)corpus_count_alignable_frames(corpus);
    if (fraction >= 1)
        return nullptr;
    bool *selected = allocate(corpus->chunks.count, sizeof *selected);
    size_t counts[MAX_PHONES] = {};
    Random random = random_new(DEFAULT_SEED, trainer->steps);
    for (size_t index = 0; index < corpus->chunks.count; index++)
        if (chunk_is_alignable(corpus, &corpus->chunks.items[index]))
            selected[index] =
                count_phones(trainer->speech->lexicon,
                             chunk_get_transcript(corpus, &corpus->chunks.items[index]), counts) ||
                random_uniform(&random) < fraction;
    return selected;
}

static double count_component_frames(const Statistics *statistics, size_t pdf_id, GaussianComponent component)
{
    return statistics->occupancy[pdf_id] * *component.weight;
}

/* Computes the occupancy-weighted mean of all variances. */
static void pool_variances(const Model *model, const Statistics *statistics, double pooled[FEATURE_COUNT])
{
    const Emission *gaussian = model_get_gaussian(model);
    for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++)
        for (size_t m = 0; m < gaussian_count_components(gaussian, pdf_id); m++) {
            const GaussianComponent component = gaussian_get_component(gaussian, pdf_id, m);
            const double fraction = count_component_frames(statistics, pdf_id, component) / *statistics->rows;
            for (size_t i = 0; i < FEATURE_COUNT; i++)
                pooled[i] += fraction * component.covariance[i];
        }
}

/* Shrinks each variance toward the pooled variance, with a prior weight of VARIANCE_PRIOR_FRAMES frames. */
static void smooth_variances(Model *model, const Statistics *statistics)
{
    const Emission *gaussian = model_get_gaussian(model);
    double pooled[FEATURE_COUNT] = {};
    pool_variances(model, statistics, pooled);
    for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++)
        for (size_t m = 0; m < gaussian_count_components(gaussian, pdf_id); m++) {
            const GaussianComponent component = gaussian_get_component(gaussian, pdf_id, m);
            const double frames = count_component_frames(statistics, pdf_id, component);
            const double prior_weight = VARIANCE_PRIOR_FRAMES / (VARIANCE_PRIOR_FRAMES + frames);
            for (size_t i = 0; i < FEATURE_COUNT && frames > 0; i++)
                component.covariance[i] += prior_weight * (pooled[i] - component.covariance[i]);
        }
    model_prepare(model);
}

static void log_step(const SpeechTrainer *trainer, const Statistics *statistics)
{
    const Model *model = trainer->speech->model;
    progress_report("step", trainer->steps, 0, *statistics->loglik);
    if (!trainer->config.verbose)
        return;
    if (trainer->steps == 1)
        fputs("step\tstates\tgaussians\tframes\tloglik_per_frame\n", stderr);
    fprintf(stderr, "%zu\t%zu\t%zu\t%.0f\t%.4f\n", trainer->steps, model->states,
            speech_count_gaussians(trainer->speech), *statistics->rows,
            *statistics->loglik / *statistics->rows);
}

/* A sampled step has broad Gaussians: its posteriors are dense, and no later step reuses them. */
static void run_em_step(SpeechTrainer *trainer, AlignmentMode alignment, const bool *selected,
                        bool is_sampled)
{
    Model *model = trainer->speech->model;
    Statistics *statistics = statistics_new(model);
    corpus_run_pass(trainer->speech, trainer->corpus,
                    (CorpusPass){.alignment = alignment,
                                 .beam = trainer->config.beam,
                                 .selected = selected,
                                 .discards_alignments = is_sampled,
                                 .statistics = statistics});
    if (*statistics->rows > 0) {
        trainer->steps++;
        log_step(trainer, statistics);
        const UpdateRules rules = {
            .pseudocount = 1, .floors = trainer->floors, .fix_start = true, .fix_transitions = is_sampled};
        model_update(model, statistics, &rules);
        smooth_variances(model, statistics);
    }
    free(trainer->occupancy);
    trainer->occupancy = duplicate(statistics->occupancy, model->pdf_count, sizeof(double));
    statistics_free(statistics);
}

void trainer_run_step(SpeechTrainer *trainer, AlignmentMode alignment)
{
    run_em_step(trainer, alignment, nullptr, false);
}

void trainer_run_sampled_step(SpeechTrainer *trainer, size_t frames)
{
    bool *selected = choose_sample(trainer, frames);
    run_em_step(trainer, ALIGN_ALL_PATHS, selected, true);
    free(selected);
}

bool trainer_split_gaussians(SpeechTrainer *trainer, size_t mixtures, size_t silence_mixtures)
{
    Model *model = trainer->speech->model;
    Emission *gaussian = model_get_gaussian(model);
    size_t *targets = allocate(model->pdf_count, sizeof *targets);
    bool has_grown = false;
    for (State state = 0; state < model->states; state++) {
        const size_t pdf_id = model->pdf_ids[state];
        const size_t requested = is_silence_state(trainer->speech, state) ? silence_mixtures : mixtures;
        const size_t current = gaussian_count_components(gaussian, pdf_id);
        const size_t supported = (size_t)(trainer->occupancy[pdf_id] / MIN_FRAMES_PER_GAUSSIAN);
        targets[pdf_id] = MAX(current, MIN(requested, supported));
        has_grown |= targets[pdf_id] > current;
    }
    gaussian_split(gaussian, targets, SPLIT_DEVIATIONS);
    model_prepare(model);
    free(targets);
    return has_grown;
}
