#include "speech/decode/segmentation.h"

#include "base/thread_pool.h"
#include "speech/corpus_pass.h"
#include "speech/decode/anchors.h"
#include "speech/decode/decoder.h"
#include "speech/decode/gap_search.h"
#include "speech/decode/path_analysis.h"
#include "speech/normalization.h"

/* A chunk ends at the first pause of MIN_PAUSE_FRAMES after MIN_CHUNK_FRAMES, or at any word boundary after
 * TARGET_CHUNK_FRAMES.  The boundary is at least ANCHOR_MARGIN words inside an anchor. */
enum {
    MIN_PAUSE_FRAMES = 10,
    MIN_CHUNK_FRAMES = 500,
    TARGET_CHUNK_FRAMES = 2000,
    ANCHOR_MARGIN = MIN_ANCHOR_WORDS / 2
};

static constexpr SearchConfig ANCHOR_SEARCH = {.lm_weight = 12, .beam = 130};
/* A chunk with more frames times words is not searched, and becomes one gap. */
static constexpr double MAX_GAP_SEARCH_SIZE = 5e7;

Chunk make_whole_chunk(const Corpus *corpus, size_t index)
{
    const Utterance *utterance = &corpus->utterances[index];
    return (Chunk){.utterance = index,
                   .first_frame = utterance->active.first,
                   .frames = utterance->active.end - utterance->active.first,
                   .word_count = utterance->transcript.count,
                   .type = is_long_utterance(utterance) ? CHUNK_LONG : CHUNK_MATCHED};
}

void split_at_pauses(const Corpus *corpus, size_t index, size_t max_frames, ChunkList *chunks)
{
    const Utterance *utterance = &corpus->utterances[index];
    double *energies = nullptr;
    size_t first = utterance->active.first;
    while (utterance->active.end - first > max_frames) {
        energies = energies ? energies : corpus_compute_energies(corpus, utterance, 0);
        const size_t frames =
            max_frames / 2 + find_quietest_frame(energies + first + max_frames / 2, max_frames / 4);
        chunk_list_add(chunks, (Chunk){.utterance = index, .first_frame = first, .frames = frames});
        first += frames;
    }
    chunk_list_add(
        chunks, (Chunk){.utterance = index, .first_frame = first, .frames = utterance->active.end - first});
    free(energies);
}

/* Recognizes one utterance, block by block. */
typedef struct {
    const SpeechModel *speech;
    const Corpus *corpus;
    const ScoreTables *tables;
    LanguageModel *lm;
    Network *network;
    ChunkList blocks;
    Hypothesis *results; /* per worker */
    Hypothesis total;    /* with frames from the start of the utterance */
} BiasedDecoding;

static void decode_block(void *context, size_t index, size_t worker)
{
    const BiasedDecoding *decoding = context;
    BeamSearch *search = beam_search_new(decoding->tables, decoding->network, decoding->lm);
    decoding->results[worker] = beam_search_run(
        search, corpus_get_frames(decoding->corpus, &decoding->blocks.items[index], decoding->speech, worker),
        ANCHOR_SEARCH);
    beam_search_free(search);
}

static void append_block_result(void *context, size_t index, size_t worker)
{
    BiasedDecoding *decoding = context;
    Hypothesis previous = decoding->total;
    decoding->total = hypothesis_concatenate(&previous, &decoding->results[worker],
                                             decoding->blocks.items[index].first_frame);
    hypothesis_free(&previous);
    hypothesis_free(&decoding->results[worker]);
    progress_report("blocks", index + 1, decoding->blocks.count, NAN);
}

static Hypothesis decode_with_text(const SpeechModel *speech, const Corpus *corpus, const ScoreTables *tables,
                                   size_t utterance, Transcript text)
{
    BiasedDecoding decoding = {speech, corpus, tables, lm_new_biased(speech->lexicon, text),
                               .results = allocate(pool_worker_count(), sizeof(Hypothesis))};
    decoding.network = network_new(speech, decoding.lm, false);
    split_at_pauses(corpus, utterance, MAX_CHUNK_FRAMES, &decoding.blocks);
    pool_run(decoding.blocks.count, decode_block, append_block_result, &decoding);
    network_free(decoding.network);
    lm_free(decoding.lm);
    free(decoding.blocks.items);
    free(decoding.results);
    return decoding.total;
}

/* Appends the start of `rest`, up to a frame and a word, as a chunk, and removes it from `rest`. */
static void split_chunk(Chunk *rest, size_t frame, size_t word, ChunkType type, ChunkList *chunks)
{
    Chunk head = *rest;
    head.frames = frame - rest->first_frame;
    head.word_count = word - rest->first_word;
    head.type = type;
    if (head.frames || head.word_count)
        chunk_list_add(chunks, head);
    rest->first_frame = frame;
    rest->frames -= head.frames;
    rest->first_word = word;
    rest->word_count -= head.word_count;
}

static void split_at_anchors(const SpeechModel *speech, const Corpus *corpus, const ScoreTables *tables,
                             size_t utterance, ChunkList *chunks)
{
    const Transcript text = corpus->utterances[utterance].transcript;
    const Hypothesis hypothesis = decode_with_text(speech, corpus, tables, utterance, text);
    const AnchorList anchors = find_anchors(text, hypothesis.transcript);
    Chunk rest = make_whole_chunk(corpus, utterance);
    for (const Anchor *anchor = anchors.items; anchor < anchors.items + anchors.count; anchor++)
        for (size_t offset = ANCHOR_MARGIN; offset + ANCHOR_MARGIN <= anchor->length; offset++) {
            const WordTiming *next = &hypothesis.timings[anchor->hypothesis_index + offset];
            const size_t pause = next->start - next[-1].end, frame = next->start - pause / 2;
            if (frame - rest.first_frame >=
                (pause >= MIN_PAUSE_FRAMES ? MIN_CHUNK_FRAMES : TARGET_CHUNK_FRAMES))
                split_chunk(&rest, frame, anchor->text_index + offset,
                            frame - rest.first_frame > MAX_CHUNK_FRAMES ? CHUNK_LONG : CHUNK_MATCHED, chunks);
        }
    rest.type = rest.frames > MAX_CHUNK_FRAMES ? CHUNK_LONG : CHUNK_MATCHED;
    chunk_list_add(chunks, rest);
    free(anchors.items);
    free(hypothesis.transcript.words);
    free(hypothesis.timings);
}

typedef struct {
    const SpeechModel *speech;
    Corpus *corpus;
    ScoreTables tables;
    bool *is_suspect;    /* per chunk */
    MatchedSpans *spans; /* per worker */
    ChunkList result;
} GapIsolation;

/* A gap can win only where the path falls behind the garbage model by GAP_PENALTY. */
static void check_alignment(void *context, const AlignedChunk *aligned)
{
    double *ratios = compute_likelihood_ratios(aligned->scorer, aligned->frames, aligned->alignment),
           deficit = 0;
    for (size_t frame = 0; frame < aligned->frames.count && deficit < GAP_PENALTY; frame++)
        deficit = MAX(deficit - ratios[frame], 0);
    ((GapIsolation *)context)->is_suspect[aligned->index] = deficit >= GAP_PENALTY;
    free(ratios);
}

static void search_chunk(void *context, size_t index, size_t worker)
{
    const GapIsolation *isolation = context;
    Chunk *chunk = &isolation->corpus->chunks.items[index];
    isolation->spans[worker] = (MatchedSpans){};
    if (!isolation->is_suspect[index] ||
        (double)chunk->frames * (double)chunk->word_count > MAX_GAP_SEARCH_SIZE)
        return;
    Scorer scorer = scorer_new(&isolation->tables);
    AlignmentGraph graph = {};
    alignment_graph_build(&graph, isolation->speech, chunk_get_transcript(isolation->corpus, chunk));
    isolation->spans[worker] = find_matched_spans(
        &scorer, &graph, corpus_get_frames(isolation->corpus, chunk, isolation->speech, worker));
    alignment_graph_free(&graph);
    scorer_free(&scorer);
}

static void replace_chunk(void *context, size_t index, size_t worker)
{
    GapIsolation *isolation = context;
    const Chunk chunk = isolation->corpus->chunks.items[index];
    const MatchedSpans spans = isolation->spans[worker];
    Chunk rest = chunk;
    for (const MatchedSpan *span = spans.items; span != spans.items + spans.count; span++) {
        split_chunk(&rest, chunk.first_frame + span->first_frame, chunk.first_word + span->first_word,
                    CHUNK_GAP, &isolation->result);
        split_chunk(&rest, chunk.first_frame + span->end_frame, chunk.first_word + span->end_word,
                    CHUNK_MATCHED, &isolation->result);
    }
    split_chunk(&rest, chunk.first_frame + chunk.frames, chunk.first_word + chunk.word_count,
                isolation->is_suspect[index] ? CHUNK_GAP : chunk.type, &isolation->result);
    free(spans.items);
}

/* Processes the chunks of either the long or the short utterances. */
static void isolate_gaps(const SpeechModel *speech, Corpus *corpus, double beam, bool in_long_utterances)
{
    const size_t count = corpus->chunks.count;
    GapIsolation isolation = {speech, corpus, score_tables_new(speech, 1), allocate(count, sizeof(bool)),
                              .spans = allocate(pool_worker_count(), sizeof(MatchedSpans))};
    for (size_t index = 0; index < count; index++)
        isolation.is_suspect[index] =
            is_long_utterance(&corpus->utterances[corpus->chunks.items[index].utterance]) ==
            in_long_utterances;
    bool *selected = duplicate(isolation.is_suspect, count, sizeof *selected);
    corpus_run_pass(speech, corpus,
                    (CorpusPass){.alignment = ALIGN_BEST_PATH,
                                 .beam = beam,
                                 .selected = selected,
                                 .visit = check_alignment,
                                 .context = &isolation});
    pool_run(count, search_chunk, replace_chunk, &isolation);
    corpus_set_chunks(corpus, isolation.result);
    score_tables_free(&isolation.tables);
    free(isolation.is_suspect);
    free(isolation.spans);
    free(selected);
}

void isolate_gaps_in_short_utterances(const SpeechModel *speech, Corpus *corpus, double beam)
{
    isolate_gaps(speech, corpus, beam, false);
}

bool segment_long_utterances(const SpeechModel *speech, Corpus *corpus, double beam)
{
    bool has_long = false;
    for (size_t index = 0; index < corpus->count; index++)
        has_long |= is_long_utterance(&corpus->utterances[index]) && !corpus->utterances[index].is_skipped;
    if (!has_long)
        return false;
    ScoreTables tables = score_tables_new(speech, TRANSITION_WEIGHT);
    ChunkList chunks = {};
    for (size_t index = 0; index < corpus->count; index++) {
        if (corpus->utterances[index].is_skipped)
            continue;
        if (is_long_utterance(&corpus->utterances[index]))
            split_at_anchors(speech, corpus, &tables, index, &chunks);
        else
            chunk_list_add(&chunks, make_whole_chunk(corpus, index));
    }
    score_tables_free(&tables);
    corpus_set_chunks(corpus, chunks);
    isolate_gaps(speech, corpus, beam, true);
    return true;
}
