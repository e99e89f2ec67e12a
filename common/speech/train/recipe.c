#include "speech/train/recipe.h"

#include "speech/decode/segmentation.h"
#include "speech/train/bootstrap.h"
#include "speech/train/fmllr.h"
#include "speech/train/lda_mllt.h"
#include "speech/train/phone_classes.h"
#include "speech/train/transform_basis.h"
#include "speech/train/tree_growth.h"

#include <math.h>

/* The schedule and sizes were chosen on speakers held out of the AN4 corpus's training set. */
enum {
    FLAT_STEPS = 10,
    MIN_FLAT_START_FRAMES = 6000, /* in short utterances; with fewer, long ones are needed */
    FLAT_SAMPLE_FRAMES = 30000,
    STEPS_BEFORE_SILENCE_SPLIT = 3,
    MAX_SILENCE_GAUSSIANS = 8,
    ADAPTATION_ROUNDS = 2,
    UNADAPTED_STEPS = 2,
    STEPS_AFTER_SPLIT = 2, /* these steps reuse the alignments from before the split */
    MIN_SPLIT_GAIN = 300,
};

/* The default number of extra leaves is this factor times the square root of the frame count. */
static constexpr double LEAVES_PER_ROOT_FRAME = 0.5;
static constexpr double MIN_PHONE_FRAMES = 0.5;

/* Prepares a corpus for a trained model.  The model file holds no speaker transforms, so an adaptive model
 * estimates them again.  Training outdates the unadapted model. */
static void prepare_corpus(SpeechTrainer *trainer)
{
    segment_long_utterances(trainer->speech, trainer->corpus, trainer->config.beam);
    if (should_adapt(trainer->speech, trainer->corpus))
        adapt_to_transcripts(trainer->speech, trainer->corpus, trainer->config.beam);
    speech_discard_unadapted(trainer->speech);
}

/* Re-estimates a copy of an adaptive model on frames without speaker transforms, keeping the alignments. */
static void train_unadapted_model(SpeechTrainer *trainer)
{
    SpeechModel *speech = trainer->speech, copy = *speech;
    learn_transform_basis(speech, trainer->corpus);
    copy.model = copy.unadapted = speech->unadapted = model_copy(speech->model);
    trainer->speech = &copy;
    discard_speaker_transforms(trainer->corpus);
    for (int step = 0; step < UNADAPTED_STEPS; step++)
        trainer_run_step(trainer, KEEP_ALIGNMENTS);
    trainer->speech = speech;
}

/* Silence is split early; otherwise phones would absorb the breath and click noise that one Gaussian cannot
 * model. */
static void run_flat_start(SpeechTrainer *trainer, const Moments *all)
{
    const size_t mixtures = trainer->config.mixtures;
    const size_t max_gaussians = mixtures ? MIN(mixtures, MAX_SILENCE_GAUSSIANS) : MAX_SILENCE_GAUSSIANS;
    trainer_flatten(trainer, all);
    if (corpus_count_alignable_frames(trainer->corpus) < MIN_FLAT_START_FRAMES)
        bootstrap_from_prefixes(trainer, all);
    for (size_t step = 0, silence_gaussians = 1; step < FLAT_STEPS; step++) {
        if (step >= STEPS_BEFORE_SILENCE_SPLIT && silence_gaussians < max_gaussians) {
            silence_gaussians = MIN(2 * silence_gaussians, max_gaussians);
            trainer_split_gaussians(trainer, 1, silence_gaussians);
        }
        trainer_run_sampled_step(trainer, FLAT_SAMPLE_FRAMES);
    }
    segment_long_utterances(trainer->speech, trainer->corpus, trainer->config.beam);
}

static bool is_freshly_tied(const SpeechModel *speech)
{
    return speech_is_tied(speech) && !speech->projection.offset_count && !speech->is_adaptive &&
           speech_count_gaussians(speech) == speech->model->pdf_count;
}

static void learn_transforms(SpeechTrainer *trainer)
{
    SpeechModel *speech = trainer->speech;
    trainer_run_step(trainer, ALIGN_BEST_PATH);
    if (learn_projection(speech, trainer->corpus)) {
        const Moments all = trainer_estimate_floors(trainer);
        trainer_flatten(trainer, &all);
        trainer_run_step(trainer, KEEP_ALIGNMENTS);
    }
    speech->is_adaptive = can_adapt(speech, trainer->corpus);
    for (int round = 1; speech->is_adaptive && round <= ADAPTATION_ROUNDS; round++) {
        adapt_speakers(speech, trainer->corpus);
        trainer_run_step(trainer, round < ADAPTATION_ROUNDS ? KEEP_ALIGNMENTS : ALIGN_BEST_PATH);
    }
}

/* Uses Viterbi alignments, which are cheaper than forward-backward and equally accurate while mixtures grow.
 */
static void grow_mixtures(SpeechTrainer *trainer, size_t mixtures)
{
    for (size_t size = 2; size < 2 * mixtures; size *= 2) {
        if (!trainer_split_gaussians(trainer, MIN(size, mixtures), MIN(size, mixtures)))
            continue;
        for (int step = 0; step < STEPS_AFTER_SPLIT; step++)
            trainer_run_step(trainer, KEEP_ALIGNMENTS);
        if (size < mixtures)
            trainer_run_step(trainer, ALIGN_BEST_PATH);
    }
}

static void warn_about_untrained_phones(const SpeechTrainer *trainer)
{
    const SpeechModel *speech = trainer->speech;
    NameList untrained = {};
    for (Symbol phone = SILENCE + 1; phone < (Symbol)symbol_table_count(speech->phones); phone++) {
        const TreeNode *root = &speech->forest.nodes[speech->forest.roots[phone][0]];
        if (root->is_leaf && trainer->occupancy[speech->model->pdf_ids[root->state]] < MIN_PHONE_FRAMES)
            name_list_add(&untrained, symbol_table_name(speech->phones, phone));
    }
    if (untrained.count)
        warning("%zu phone%s with no data, whose words will be recognised poorly: %s", untrained.count,
                get_plural_suffix(untrained.count), untrained.shown);
}

/* Warns about each utterance of which training skipped a part. */
static void warn_about_gaps(const Corpus *corpus)
{
    for (size_t index = 0, frames = 0, words = 0; index < corpus->chunks.count; index++) {
        const Chunk *chunk = &corpus->chunks.items[index];
        frames += chunk->alignment.count ? 0 : chunk->frames;
        words += chunk->alignment.count ? 0 : chunk->word_count;
        if (index + 1 < corpus->chunks.count && chunk[1].utterance == chunk->utterance)
            continue;
        if ((frames || words) && !corpus->utterances[chunk->utterance].is_skipped)
            warning(
                "utterance %.*s: %.1f s and %zu word%s do not match and are left out; phone-align lists them",
                VIEW_ARGS(corpus_get_name(corpus, chunk->utterance)), (double)frames / FRAMES_PER_SECOND,
                words, get_plural_suffix(words));
        frames = words = 0;
    }
}

static void count_pairs(SpeechModel *speech, const Corpus *corpus)
{
    Symbol *const next_homophone = link_homophones(speech->lexicon);
    keyed_array_clear(&speech->pairs);
    for (size_t index = 0; index < corpus->count; index++)
        if (!corpus->utterances[index].is_skipped)
            count_homophone_pairs(&speech->pairs, speech->lexicon, next_homophone,
                                  corpus->utterances[index].transcript);
    free(next_homophone);
}

void train_phones(SpeechModel *speech, Corpus *corpus, SpeechTrainingConfig config, bool is_untrained)
{
    SpeechTrainer *trainer = &(SpeechTrainer){.config = config, .speech = speech, .corpus = corpus};
    if (!is_untrained) {
        prepare_corpus(trainer);
        corpus_enable_frame_cache(corpus);
    }
    const Moments all = trainer_estimate_floors(trainer);
    if (is_untrained)
        run_flat_start(trainer, &all);
    if (is_freshly_tied(trainer->speech))
        learn_transforms(trainer);
    else if (config.mixtures > 1 || !config.final_steps)
        trainer_run_step(trainer, ALIGN_ALL_PATHS); /* computes the occupancies */
    grow_mixtures(trainer, config.mixtures);
    for (size_t step = 0; step < config.final_steps; step++)
        trainer_run_step(trainer, ALIGN_ALL_PATHS);
    corpus_check_alignments(trainer->corpus);
    warn_about_gaps(corpus);
    warn_about_untrained_phones(trainer);
    if (speech->is_adaptive && speech->normalizes_speech)
        train_unadapted_model(trainer);
    count_pairs(speech, corpus);
    free(trainer->occupancy);
}

static TreeGrowthConfig make_growth_config(TyingConfig config, size_t phone_count, double frame_count)
{
    const size_t roots = phone_count * PHONE_STATES;
    if (!config.leaf_count)
        return (TreeGrowthConfig){roots + (size_t)(LEAVES_PER_ROOT_FRAME * sqrt(frame_count)),
                                  config.min_frames, MIN_SPLIT_GAIN};
    if (config.leaf_count < roots)
        warning("--leaves %zu is too few; there will be %zu, one for each state of each phone",
                config.leaf_count, roots);
    return (TreeGrowthConfig){config.leaf_count, config.min_frames, 0};
}

/* Sets each leaf's state to the Gaussian of its frames, and its exit probability to the add-one estimate. */
static void set_leaf_states(SpeechTrainer *trainer, const NodeStatistics *sums)
{
    const Forest *forest = &trainer->speech->forest;
    Model *model = trainer->speech->model;
    for (size_t node = 0; node < forest->count; node++) {
        const State state = forest->nodes[node].state;
        if (!forest->nodes[node].is_leaf || !(sums[node].visits > 0))
            continue;
        moments_to_component(&sums[node].moments, trainer->floors,
                             gaussian_get_component(model_get_gaussian(model), state, 0));
        model->stop[state] = (sums[node].visits + 1) / (moments_get_count(&sums[node].moments) + 2);
        model->arcs.probability[state] = 1 - model->stop[state];
    }
    model_prepare(model);
}

void tie_states(SpeechModel *speech, Corpus *corpus, TyingConfig config)
{
    SpeechTrainer *trainer = &(SpeechTrainer){.config.beam = config.beam, .speech = speech, .corpus = corpus};
    const size_t phone_count = symbol_table_count(speech->phones);
    Forest forest = {};
    if (config.questions_path)
        phone_classes_read(config.questions_path, speech->phones, &forest.classes);
    prepare_corpus(trainer);
    const TriphoneStatistics statistics = accumulate_triphone_statistics(speech, corpus, config.beam);
    if (!config.questions_path)
        phone_classes_add_defaults(speech->phones, &statistics, &forest.classes);
    NodeStatistics *sums =
        forest_grow(&forest, phone_count, &statistics,
                    make_growth_config(config, phone_count, moments_get_count(&statistics.all)));
    forest_free(&speech->forest);
    speech->forest = forest;
    speech_assign_leaf_states(speech);
    memcpy(trainer->floors, statistics.floors, sizeof trainer->floors);
    trainer_flatten(trainer, &statistics.all);
    set_leaf_states(trainer, sums);
    notice("%zu triphones, tied into %zu states", statistics.count, speech->model->states);
    free(sums);
    free(statistics.items);
}
