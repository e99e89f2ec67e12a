/* fMLLR estimation (Gales 1998).  The target model has one Gaussian per state, with the moments of the
 * state's mixture.  It needs no component posteriors, and overfits first-pass errors less than the mixtures
 * do. */
#include "speech/train/fmllr.h"

#include "base/thread_pool.h"
#include "speech/kernels.h"
#include "speech/train/affine.h"
#include "speech/train/transform_basis.h"

enum {
    MIN_SPEAKER_FRAMES = 300,
    MIN_UNNAMED_SPEAKER_FRAMES = 1500,
    PRIOR_FRAMES = 50,
    PRIOR_FRAMES_AFTER_BASIS = 400,
    SWEEP_COUNT = 30
};

typedef struct {
    const SpeechModel *speech;
    Corpus *corpus;
    double (*means)[FRAME_WIDTH], (*precisions)[FRAME_WIDTH];
    AffineProblem *prior;
    bool *is_eligible;    /* per speaker */
    size_t *first, *next; /* linked lists of each speaker's chunks, terminated by the chunk count */

} FmllrEstimation;

/* Returns whether each speaker has enough frames for a transform; the caller frees the array.  A model
 * without speech normalization adapts only to named speakers. */
static bool *find_eligible_speakers(const SpeechModel *speech, const Corpus *corpus)
{
    bool *is_eligible = allocate(corpus->speaker_count, sizeof *is_eligible);
    if (!corpus_has_speakers(corpus) && !speech->normalizes_speech)
        return is_eligible;
    size_t *frames = allocate(corpus->speaker_count, sizeof *frames);
    for (const Chunk *chunk = corpus->chunks.items; chunk < corpus->chunks.items + corpus->chunks.count;
         chunk++) {
        const size_t speaker = corpus->utterances[chunk->utterance].speaker;
        frames[speaker] += chunk_is_alignable(corpus, chunk) ? chunk->frames : 0;
        is_eligible[speaker] = frames[speaker] >= (corpus_has_speakers(corpus) ? MIN_SPEAKER_FRAMES
                                                                               : MIN_UNNAMED_SPEAKER_FRAMES);
    }
    free(frames);
    return is_eligible;
}

bool can_adapt(const SpeechModel *speech, const Corpus *corpus)
{
    bool *is_eligible = find_eligible_speakers(speech, corpus);
    const bool has_eligible = memchr(is_eligible, true, corpus->speaker_count);
    free(is_eligible);
    return has_eligible;
}

bool should_adapt(const SpeechModel *speech, const Corpus *corpus)
{
    return speech->is_adaptive && (speech->basis.count || can_adapt(speech, corpus));
}

/* Sets the target Gaussians and the prior.  The prior is the statistics of a few frames drawn from the
 * target, whose optimal transform is the identity.  It regularizes speakers with few frames or missing
 * phones. */
static void set_target(FmllrEstimation *estimation)
{
    const Model *model = estimation->speech->model;
    FrameMatrix *scatters = allocate(model->states, sizeof(FrameMatrix));
    const double prior_weight =
        (estimation->speech->basis.count ? PRIOR_FRAMES_AFTER_BASIS : PRIOR_FRAMES) / (double)model->states;
    for (State state = 0; state < model->states; state++) {
        double *mean = estimation->means[state], variances[FRAME_WIDTH] = {};
        for (size_t i = 0; i < FEATURE_COUNT; i++) {
            model_get_moments(model, state, i, &mean[i], &variances[i]);
            estimation->precisions[state][i] = 1 / variances[i];
        }
        mean[FEATURE_COUNT] = 1;
        for (size_t i = 0; i < FRAME_WIDTH; i++)
            for (size_t j = 0; j < FRAME_WIDTH; j++)
                scatters[state][i][j] = prior_weight * (mean[i] * mean[j] + (i == j ? variances[i] : 0));
    }
    affine_add(estimation->prior, model->states, scatters, estimation->means, estimation->precisions);
    free(scatters);
}

static double *estimate_basis_weights(const FmllrEstimation *estimation, size_t speaker, size_t worker)
{
    const SpeechModel *speech = estimation->speech;
    const ChunkList *chunks = &estimation->corpus->chunks;
    BasisProblem problem = {};
    for (size_t i = estimation->first[speaker]; i < chunks->count; i = estimation->next[i]) {
        const Frames frames =
            corpus_get_transformed_frames(estimation->corpus, &chunks->items[i], speech, nullptr, worker);
        StateRun run;
        for (size_t cursor = 0; alignment_next_run(&chunks->items[i].alignment, &cursor, &run);)
            if (!is_silence_state(speech, run.state))
                basis_add_frames(&speech->basis, frames.numbers + run.first * FRAME_WIDTH, run.count,
                                 estimation->means[run.state], estimation->precisions[run.state], &problem);
    }
    return basis_solve(&speech->basis, &problem);
}

/* Multiplies `transform` by the unconstrained transform of its output, so that it is the mode of the prior.
 * Returns the change of the log-determinant. */
static double refine_unconstrained(const FmllrEstimation *estimation, size_t speaker, size_t worker,
                                   FrameMatrix transform)
{
    const SpeechModel *speech = estimation->speech;
    const ChunkList *chunks = &estimation->corpus->chunks;
    FrameMatrix *scatters = allocate(speech->model->states, sizeof *scatters);
    const SpeechKernels *kernels = SIMD_PICK(speech_kernels);
    for (size_t i = estimation->first[speaker]; i < chunks->count; i = estimation->next[i])
        add_scatters(speech, &chunks->items[i].alignment,
                     corpus_get_transformed_frames(estimation->corpus, &chunks->items[i], speech,
                                                   (double *)transform, worker),
                     scatters);
    AffineProblem *problem = duplicate(estimation->prior, 1, sizeof *problem);
    affine_add(problem, speech->model->states, scatters, estimation->means, estimation->precisions);
    FrameMatrix initial, refinement;
    const double log_determinant = affine_solve(problem, SWEEP_COUNT, refinement);
    memcpy(initial, transform, sizeof initial);
    kernels->multiply((double *)transform, matrix_view_of((double *)initial, FRAME_WIDTH, FRAME_WIDTH),
                      (double *)refinement, FRAME_WIDTH, false);
    free(scatters);
    free(problem);
    return log_determinant;
}

static void clear_transform(Speaker *speaker)
{
    free(speaker->adaptation);
    free(speaker->basis_weights);
    speaker->adaptation = nullptr;
    speaker->basis_weights = nullptr;
    speaker->log_determinant = 0;
}

static void adapt_speaker(void *context, size_t index, size_t worker)
{
    const FmllrEstimation *estimation = context;
    const TransformBasis *basis = &estimation->speech->basis;
    Speaker *speaker = &estimation->corpus->speakers[index];
    BasisElement transform = {};
    frame_matrix_set_identity(transform.matrix);
    if (estimation->first[index] == estimation->corpus->chunks.count)
        return;
    clear_transform(speaker);
    if (basis->count) {
        speaker->basis_weights = estimate_basis_weights(estimation, index, worker);
        transform = basis_combine(basis, speaker->basis_weights);
    }
    if (estimation->is_eligible[index]) {
        transform.log_determinant += refine_unconstrained(estimation, index, worker, transform.matrix);
        speaker->adaptation = duplicate(transform.matrix, 1, sizeof transform.matrix);
    }
    speaker->log_determinant = transform.log_determinant;
}

void adapt_speakers(const SpeechModel *speech, Corpus *corpus)
{
    const size_t speakers = corpus->speaker_count, states = speech->model->states;
    FmllrEstimation estimation = {.speech = speech,
                                  .corpus = corpus,
                                  .means = allocate(states, sizeof *estimation.means),
                                  .precisions = allocate(states, sizeof *estimation.precisions),
                                  .prior = allocate(1, sizeof *estimation.prior),
                                  .is_eligible = find_eligible_speakers(speech, corpus),
                                  .first = allocate(speakers, sizeof(size_t)),
                                  .next = allocate(corpus->chunks.count, sizeof(size_t))};
    for (size_t speaker = 0; speaker < speakers; speaker++)
        estimation.first[speaker] = corpus->chunks.count;
    for (size_t index = corpus->chunks.count; index--;) {
        const Chunk *chunk = &corpus->chunks.items[index];
        const size_t speaker = corpus->utterances[chunk->utterance].speaker;
        if (chunk->alignment.count && chunk_is_alignable(corpus, chunk)) {
            estimation.next[index] = estimation.first[speaker];
            estimation.first[speaker] = index;
        }
    }
    set_target(&estimation);
    pool_run(speakers, adapt_speaker, nullptr, &estimation);
    corpus_invalidate_frames(corpus);

    free(estimation.means);
    free(estimation.precisions);
    free(estimation.prior);
    free(estimation.is_eligible);
    free(estimation.first);
    free(estimation.next);
}

void adapt_to_transcripts(const SpeechModel *speech, Corpus *corpus, double beam)
{
    corpus_run_pass(speech, corpus, (CorpusPass){.alignment = ALIGN_BEST_PATH, .beam = beam});
    adapt_speakers(speech, corpus);
}

void discard_speaker_transforms(Corpus *corpus)
{
    for (size_t index = 0; index < corpus->speaker_count; index++)
        clear_transform(&corpus->speakers[index]);
    corpus_invalidate_frames(corpus);
}
