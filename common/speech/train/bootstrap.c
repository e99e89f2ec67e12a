#include "speech/train/bootstrap.h"

#include "speech/decode/segmentation.h"

enum {
    FIRST_PREFIX_FRAMES = 2000,
    LAST_PREFIX_FRAMES = 8000, /* each prefix is twice as long as the previous one */
    STEPS_PER_PREFIX = 4,
    UNCONSTRAINED_STEPS = 3,
    SAMPLE_FRAMES = 30000,
    MEAN_PRIOR_FRAMES = 40,
};

/* A prefix gets this multiple of the words that the average speaking rate predicts. */
static constexpr double WORD_MARGIN = 1.6;
/* Exit probabilities for phones of about 85 ms and pauses of about 300 ms. */
static constexpr double PHONE_EXIT = 0.36;
static constexpr double SILENCE_EXIT = 0.1;

enum { SEEDED_FEATURES = 2 };

/* Typical energy (c0) and spectral tilt (c1) by manner of articulation, relative to the mean over speech. The
 * first letter of a phone's name gives its manner in ARPAbet, IPA and SAMPA alike. */
static const struct {
    const char *initials;
    double means[SEEDED_FEATURES];
} manners[] = {
    {"A E I O U a e i o u y @ ɑ ɒ ɐ æ ə ɚ ɛ ɜ ɝ ɪ ɨ ɔ ø œ ʊ ʉ ʌ", {4, 9}},
    {"L R W Y l r w j ɫ ɹ ʎ", {0, 14}},
    {"M N V m n v ŋ ɲ ð", {-9, 8}},
    {"S Z C J s z ʃ ʒ ɕ ʂ", {-3, -39}},
    {"P T K p t k c", {-22, -15}},
    {"B D G b d g ɡ", {-22, -5}},
    {"F H f h x θ ç", {-9, -18}},
};
static const double silence_means[SEEDED_FEATURES] = {-26, -13},
                    seeded_variances[SEEDED_FEATURES] = {60, 110};

/* Returns null if the name suggests no manner. */
static const double *find_seed(const SymbolTable *phones, Symbol phone)
{
    const StringView name = symbol_table_name(phones, phone);
    if (phone == SILENCE)
        return silence_means;
    for (size_t i = 0; i < LENGTH(manners); i++)
        for (StringView rest = view_of(manners[i].initials), initial; split_next_field(&rest, &initial);)
            if (view_equals(initial, (StringView){name.bytes, MIN(name.length, initial.length)}))
                return manners[i].means;
    return nullptr;
}

/* Gives all states of a phone one Gaussian: its seed, with the cepstral means adapted (MAP) to the most
 * recent step, if there was one.  A model with more parameters would fit the first, wrong alignment and stay
 * there. */
static void constrain_phone(const SpeechTrainer *trainer, const Moments *all, Symbol phone)
{
    Model *model = trainer->speech->model;
    const Emission *gaussian = model_get_gaussian(model);
    const State first = (State)phone * PHONE_STATES;
    const double *seed = find_seed(trainer->speech->phones, phone);
    double sums[CEPSTRUM_SIZE] = {}, frames = 0;
    for (State state = first; state < first + PHONE_STATES && trainer->occupancy; state++) {
        frames += trainer->occupancy[state];
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            sums[i] += trainer->occupancy[state] * gaussian_get_component(gaussian, state, 0).mean[i];
    }
    for (State state = first; state < first + PHONE_STATES; state++) {
        const GaussianComponent component = gaussian_get_component(gaussian, state, 0);
        moments_to_component(all, trainer->floors, component);
        if (seed) {
            memcpy(component.mean, seed, sizeof silence_means);
            memcpy(component.covariance, seeded_variances, sizeof seeded_variances);
        }
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            component.mean[i] =
                (MEAN_PRIOR_FRAMES * component.mean[i] + sums[i]) / (MEAN_PRIOR_FRAMES + frames);
        model->stop[state] = phone == SILENCE ? SILENCE_EXIT : PHONE_EXIT;
        model->arcs.probability[state] = 1 - model->stop[state];
    }
}

/* Gives each long utterance one chunk of its first `frames` frames.  Returns whether there is any. */
static bool set_prefix_chunks(Corpus *corpus, size_t frames)
{
    ChunkList chunks = {};
    bool has_long = false;
    for (size_t index = 0; index < corpus->count; index++) {
        Chunk chunk = make_whole_chunk(corpus, index);
        if (corpus->utterances[index].is_skipped)
            continue;
        if (chunk.type == CHUNK_LONG) {
            const double fraction = fmin((double)frames / (double)chunk.frames, 1);
            chunk.word_count = (size_t)((double)chunk.word_count * fmin(fraction * WORD_MARGIN, 1));
            chunk.frames = (size_t)((double)chunk.frames * fraction);
            chunk.type = CHUNK_PREFIX;
            has_long = true;
        }
        chunk_list_add(&chunks, chunk);
    }
    corpus_set_chunks(corpus, chunks);
    return has_long;
}

void bootstrap_from_prefixes(SpeechTrainer *trainer, const Moments *all)
{
    for (size_t frames = FIRST_PREFIX_FRAMES; frames <= LAST_PREFIX_FRAMES; frames *= 2) {
        if (!set_prefix_chunks(trainer->corpus, frames))
            return;
        for (int step = 0; step < STEPS_PER_PREFIX; step++) {
            for (Symbol phone = 0; phone < (Symbol)symbol_table_count(trainer->speech->phones); phone++)
                constrain_phone(trainer, all, phone);
            model_prepare(trainer->speech->model);
            trainer_run_sampled_step(trainer, SAMPLE_FRAMES);
        }
    }
    for (int step = 0; step < UNCONSTRAINED_STEPS; step++)
        trainer_run_sampled_step(trainer, SAMPLE_FRAMES);

    segment_long_utterances(trainer->speech, trainer->corpus, trainer->config.beam);
}
