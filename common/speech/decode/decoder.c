#include "speech/decode/decoder.h"

#include "base/thread_pool.h"

#include "speech/corpus_pass.h"
#include "speech/decode/segmentation.h"
#include "speech/train/fmllr.h"

enum { ADAPTATION_PASSES = 3 };
/* Lattice scores are approximate, so this many candidates are rescored for each requested hypothesis. */
enum { CANDIDATES_PER_HYPOTHESIS = 2 };

/* Adaptation needs only the right phones, so its passes use this fraction of the beam. */
static constexpr double ADAPTATION_BEAM_FACTOR = 0.6;
/* Paths that the constraint will reject still set the pruning threshold, so rescoring needs a wider beam. */
static constexpr double RESCORING_BEAM_FACTOR = 2.0;
/* Converts path scores to log posteriors. */
static constexpr double CONFIDENCE_SCALE = 1 / 15.0;

struct Decoder {
    const SpeechModel *speech;
    const LanguageModel *lm;
    DecoderConfig config;
    Network *network;
    ScoreTables tables;
    Symbol *next_homophone;
    BeamSearch **searches; /* per worker */
    /* The current run. */
    Corpus *corpus;
    bool is_final_pass;
    HypothesisList *chunk_lists;
};

Decoder *decoder_new(const SpeechModel *speech, const LanguageModel *lm, DecoderConfig config)
{
    Decoder *decoder = allocate(1, sizeof *decoder);
    *decoder = (Decoder){speech,
                         lm,
                         config,
                         network_new(speech, lm, config.is_isolated),
                         score_tables_new(speech, TRANSITION_WEIGHT),
                         link_homophones(speech->lexicon),
                         .searches = allocate(pool_worker_count(), sizeof(BeamSearch *))};
    for (size_t worker = 0; worker < pool_worker_count(); worker++)
        decoder->searches[worker] = beam_search_new(&decoder->tables, decoder->network, lm);
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    for (size_t worker = 0; worker < pool_worker_count(); worker++)
        beam_search_free(decoder->searches[worker]);
    free(decoder->searches);
    free(decoder->next_homophone);
    score_tables_free(&decoder->tables);
    network_free(decoder->network);
    free(decoder);
}

static void clear_list(HypothesisList *list)
{
    for (size_t i = 0; i < list->count; i++)
        hypothesis_free(&list->items[i]);
    free(list->items);
    *list = (HypothesisList){};
}

void hypothesis_lists_free(HypothesisList *lists, size_t count)
{
    for (size_t i = 0; i < count; i++)
        clear_list(&lists[i]);
    free(lists);
}

static bool contains_transcript(const HypothesisList *list, Transcript transcript)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].transcript.count == transcript.count &&
            memcmp(list->items[i].transcript.words, transcript.words, transcript.count * sizeof(Symbol)) == 0)
            return true;
    return false;
}

/* Takes ownership of `hypothesis`, and inserts it by score unless it is a duplicate or ranks below
 * `max_count`. The list has storage for max_count + 1 items. */
static void insert_hypothesis(HypothesisList *list, Hypothesis hypothesis, size_t max_count)
{
    if (contains_transcript(list, hypothesis.transcript)) {
        hypothesis_free(&hypothesis);
        return;
    }
    size_t index = list->count++;
    for (; index && list->items[index - 1].score < hypothesis.score; index--)
        list->items[index] = list->items[index - 1];
    list->items[index] = hypothesis;
    if (list->count > max_count)
        hypothesis_free(&list->items[--list->count]);
}

static void set_confidences(const Lattice *lattice, size_t frame_count, Hypothesis *hypothesis)
{
    const size_t count = hypothesis->transcript.count;
    size_t *centers = allocate(count, sizeof *centers);
    double *confidences = allocate(count, sizeof *confidences);
    for (size_t i = 0; i < count; i++)
        centers[i] = (hypothesis->timings[i].start + hypothesis->timings[i].end) / 2;
    lattice_compute_confidences(lattice, frame_count, CONFIDENCE_SCALE, hypothesis->transcript, centers,
                                confidences);
    for (size_t i = 0; i < count; i++)
        hypothesis->timings[i].confidence = confidences[i];
    free(centers);
    free(confidences);
}

static void disambiguate(const Decoder *decoder, Transcript transcript)
{
    choose_homophones(&decoder->speech->pairs, decoder->speech->lexicon, decoder->next_homophone, decoder->lm,
                      transcript);
}

/* Gives each of the lattice's best word sequences its exact score, by a search constrained to it. */
static void add_alternatives(const Decoder *decoder, BeamSearch *search, Frames frames,
                             const Lattice *lattice, HypothesisList *list)
{
    const size_t max_count = decoder->config.max_hypotheses;
    Transcript *candidates = allocate(CANDIDATES_PER_HYPOTHESIS * max_count, sizeof *candidates);
    const size_t count =
        lattice_list_sequences(lattice, frames.count, CANDIDATES_PER_HYPOTHESIS * max_count, candidates);
    SearchConfig config = decoder->config.search;
    config.beam *= RESCORING_BEAM_FACTOR;
    for (Transcript *candidate = candidates; candidate < candidates + count; free(candidate++->words)) {
        config.constraint = candidate;
        Hypothesis hypothesis = beam_search_run(search, frames, config);
        disambiguate(decoder, hypothesis.transcript);
        if (hypothesis.is_complete && hypothesis.score > -INFINITY)
            insert_hypothesis(list, hypothesis, max_count);
        else
            hypothesis_free(&hypothesis);
    }
    free(candidates);
}

static void decode_chunk(void *context, size_t index, size_t worker)
{
    const Decoder *decoder = context;
    Chunk *chunk = &decoder->corpus->chunks.items[index];
    HypothesisList *list = &decoder->chunk_lists[index];
    const bool has_alternatives = decoder->is_final_pass && decoder->config.max_hypotheses > 1;
    const bool has_confidences = decoder->is_final_pass && decoder->config.has_confidences;
    const Frames frames = corpus_get_frames(decoder->corpus, chunk, decoder->speech, worker);
    Lattice lattice = {};
    SearchConfig config = decoder->config.search;
    config.beam *= decoder->is_final_pass ? 1 : ADAPTATION_BEAM_FACTOR;
    config.lattice = has_alternatives || has_confidences ? &lattice : nullptr;
    clear_list(list);
    *list = (HypothesisList){allocate(decoder->config.max_hypotheses + 1, sizeof(Hypothesis)), 1};
    list->items[0] = beam_search_run(decoder->searches[worker], frames, config);
    if (has_confidences)
        set_confidences(&lattice, frames.count, &list->items[0]);
    disambiguate(decoder, list->items[0].transcript);
    if (has_alternatives && list->items[0].is_complete)
        add_alternatives(decoder, decoder->searches[worker], frames, &lattice, list);
    free(lattice.arcs);
    progress_report("chunks", index + 1, decoder->corpus->chunks.count, NAN);
}

/* Returns each utterance's best combinations of its chunks' hypotheses.  A pair of ranks i and j is among the
 * best n only if i * j <= n. */
static HypothesisList *join_chunks(const Decoder *decoder, size_t max_count)
{
    const Corpus *corpus = decoder->corpus;
    HypothesisList *lists = allocate(corpus->count, sizeof *lists);
    for (size_t index = 0; index < corpus->chunks.count; index++) {
        Chunk *chunk = &corpus->chunks.items[index];
        HypothesisList *const list = &lists[chunk->utterance], *const added = &decoder->chunk_lists[index];
        HypothesisList joined = {allocate(max_count + 1, sizeof(Hypothesis)), 0};
        const Hypothesis *previous = list->count ? list->items : &(Hypothesis){.is_complete = true};
        chunk->first_word = previous->transcript.count;
        chunk->word_count = added->items[0].transcript.count;
        for (size_t i = 0; i < MAX(list->count, 1); i++)
            for (size_t j = 0; j < added->count && (i + 1) * (j + 1) <= max_count; j++)
                insert_hypothesis(&joined,
                                  hypothesis_concatenate(&previous[i], &added->items[j], chunk->first_frame),
                                  max_count);
        clear_list(list);
        *list = joined;
    }
    return lists;
}

static void adapt_to_hypotheses(const Decoder *decoder)
{
    Corpus *corpus = decoder->corpus;
    HypothesisList *lists = join_chunks(decoder, 1);
    for (size_t index = 0; index < corpus->count; index++)
        corpus->utterances[index].transcript = lists[index].items[0].transcript;
    adapt_to_transcripts(decoder->speech, corpus, ALIGNMENT_BEAM);
    for (size_t index = 0; index < corpus->count; index++)
        corpus->utterances[index].transcript = (Transcript){};
    hypothesis_lists_free(lists, corpus->count);
}

HypothesisList *decoder_run(Decoder *decoder, Corpus *corpus)
{
    ChunkList chunks = {};
    for (size_t index = 0; index < corpus->count; index++)
        split_at_pauses(corpus, index, decoder->config.is_isolated ? SIZE_MAX : MAX_CHUNK_FRAMES, &chunks);
    corpus_set_chunks(corpus, chunks);
    decoder->corpus = corpus;
    decoder->chunk_lists = allocate(chunks.count, sizeof(HypothesisList));
    decoder->is_final_pass = false;
    /* The few weights of a basis converge in one pass. */
    const int pass_count = !should_adapt(decoder->speech, corpus) ? 0
                           : can_adapt(decoder->speech, corpus)   ? ADAPTATION_PASSES
                                                                  : 1;
    for (int pass = 0; pass < pass_count; pass++) {
        pool_run(chunks.count, decode_chunk, nullptr, decoder);
        adapt_to_hypotheses(decoder);
    }
    decoder->is_final_pass = true;
    pool_run(chunks.count, decode_chunk, nullptr, decoder);
    HypothesisList *lists = join_chunks(decoder, decoder->config.max_hypotheses);
    hypothesis_lists_free(decoder->chunk_lists, chunks.count);
    return lists;
}
