#include "speech/decode/forced_alignment.h"

#include "speech/corpus_pass.h"
#include "speech/decode/path_analysis.h"
#include "speech/decode/segmentation.h"
#include "speech/train/fmllr.h"

#include <stdio.h>

enum {
    MIN_UNTRANSCRIBED_FRAMES = 20, /* a shorter gap is reported as silence */
    FRAMES_PER_UNSPOKEN_WORD = 30, /* the weight of a word without frames in an utterance's score */
    MAX_SCORED_GAP_FRAMES = 1000,  /* so that a long recording with long gaps does not fail */
};

/* The score of each frame in a gap. */
static constexpr double GAP_SCORE = -4.0;

/* The default thresholds.  Adaptation raises the scores of both right and wrong transcripts. */
static constexpr double MIN_ADAPTED_SCORE = 0.5;
static constexpr double MIN_UNADAPTED_SCORE = -1.0;

/* The log-likelihood ratios of an utterance's words, and the size of its gaps. */
typedef struct {
    double ratio_sum;
    size_t word_frames, gap_frames;
} ScoreSums;

typedef struct {
    const SpeechModel *speech;
    const Corpus *corpus;
    ScoreSums *sums;     /* per chunk */
    Timeline *timelines; /* per chunk */
} ChunkResults;

static void sum_word_ratios(void *context, const AlignedChunk *aligned)
{
    ScoreSums *sums = &((ChunkResults *)context)->sums[aligned->index];
    double *ratios = compute_likelihood_ratios(aligned->scorer, aligned->frames, aligned->alignment);
    for (size_t frame = 0; frame < aligned->frames.count; frame++) {
        const PhoneUnit *unit = &aligned->graph->units[aligned->alignment->items[frame].node / PHONE_STATES];
        if (unit->phone != SILENCE) {
            sums->ratio_sum += ratios[frame];
            sums->word_frames++;
        }
    }
    free(ratios);
}

static void report_gap(const SpeechModel *speech, const Corpus *corpus, const Chunk *gap)
{
    const Utterance *utterance = &corpus->utterances[gap->utterance];
    const StringView name = corpus_get_name(corpus, gap->utterance);
    const double start = get_boundary_time(utterance, (double)gap->first_frame),
                 end = get_boundary_time(utterance, (double)(gap->first_frame + gap->frames));
    if (gap->frames >= MIN_UNTRANSCRIBED_FRAMES)
        warning("utterance %.*s: the transcript lacks the speech from %.2f to %.2f s", VIEW_ARGS(name), start,
                end);
    NameList words = {};
    for (size_t i = 0; i < gap->word_count; i++)
        name_list_add(&words, symbol_table_name(speech->lexicon->words,
                                                utterance->transcript.words[gap->first_word + i]));
    if (words.count)
        warning("utterance %.*s: the audio at %.2f s lacks %zu word%s of the transcript: %s", VIEW_ARGS(name),
                start, words.count, get_plural_suffix(words.count), words.shown);
}

/* Reports either the failure or the gaps of the utterance whose chunks are [first, end). */
static void verify_utterance(const ChunkResults *results, Corpus *corpus, size_t first, size_t end,
                             ForcedAlignmentConfig config)
{
    Chunk *const chunks = corpus->chunks.items;
    ScoreSums total = {};
    for (size_t index = first; index < end; index++) {
        total.ratio_sum += results->sums[index].ratio_sum;
        total.word_frames += results->sums[index].word_frames;
        if (!chunks[index].alignment.count) {
            chunks[index].type = CHUNK_GAP;
            total.gap_frames +=
                MAX(chunks[index].frames, FRAMES_PER_UNSPOKEN_WORD * chunks[index].word_count);
        }
    }
    const double gap_frames = (double)MIN(total.gap_frames, MAX_SCORED_GAP_FRAMES);
    const double score =
        (total.ratio_sum + GAP_SCORE * gap_frames) / MAX((double)total.word_frames + gap_frames, 1);
    if (isnan(config.min_score))
        config.min_score = corpus->speakers[corpus->utterances[chunks[first].utterance].speaker].adaptation
                               ? MIN_ADAPTED_SCORE
                               : MIN_UNADAPTED_SCORE;
    if (score >= config.min_score) {
        for (size_t index = first; index < end; index++)
            if (chunks[index].type == CHUNK_GAP)
                report_gap(results->speech, corpus, &chunks[index]);
        return;
    }
    char detail[200];
    snprintf(detail, sizeof detail,
             "it failed to align, with a score of %.2f, below --min-score %g; check its transcript", score,
             config.min_score);
    if (config.keeps_failures)
        warning("utterance %.*s: %s", VIEW_ARGS(corpus_get_name(corpus, chunks[first].utterance)), detail);
    else
        corpus_skip(corpus, chunks[first].utterance, SKIP_UNALIGNED, detail);
}

static Interval make_interval(const Utterance *utterance, double start, double end, StringView label,
                              double score)
{
    return (Interval){get_boundary_time(utterance, start), get_boundary_time(utterance, end), label, score};
}

static double compute_mean(const double *values, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += values[i];
    return sum / (double)(end - first);
}

/* Returns the path's phones, with each garbage word as one phone.  The caller frees them. */
static PhoneSegment *list_phones(const AlignedChunk *aligned, size_t *count)
{
    PhoneSegment *phones = allocate(aligned->frames.count / PHONE_STATES, sizeof *phones);
    for (size_t start = 0, end = 0; end < aligned->frames.count;) {
        PhoneSegment phone = alignment_get_segment(aligned->alignment, aligned->graph, end);
        end = phone.starts[PHONE_STATES];
        if (phone.is_garbage && !is_word_end(phone.triphone.context[CONTEXT_WORD_POSITION]))
            continue;
        phone.starts[0] = start;
        phones[(*count)++] = phone;
        start = end;
    }
    return phones;
}

/* Returns the count + 1 boundaries of the phones, in frames from the start of the utterance. */
static double *compute_phone_boundaries(const Corpus *corpus, const AlignedChunk *aligned,
                                        const PhoneSegment *phones, size_t count)
{
    const Chunk *chunk = &corpus->chunks.items[aligned->index];
    double *boundaries = refine_boundaries(aligned->scorer, aligned->frames, aligned->alignment);
    for (size_t i = 0; i < count; i++)
        boundaries[i + 1] = boundaries[phones[i].starts[PHONE_STATES]];
    center_boundaries(corpus_get_rows(corpus, chunk, aligned->worker), boundaries, count);
    for (size_t i = 0; i <= count; i++)
        boundaries[i] += (double)chunk->first_frame;
    return boundaries;
}

static void build_timeline(void *context, const AlignedChunk *aligned)
{
    const ChunkResults *results = context;
    const SpeechModel *speech = results->speech;
    const Chunk *chunk = &results->corpus->chunks.items[aligned->index];
    const Utterance *utterance = &results->corpus->utterances[chunk->utterance];
    Timeline *timeline = &results->timelines[aligned->index];
    double *const ratios = compute_likelihood_ratios(aligned->scorer, aligned->frames, aligned->alignment);
    size_t count = 0;
    PhoneSegment *const phones = list_phones(aligned, &count);
    double *const boundaries = compute_phone_boundaries(results->corpus, aligned, phones, count);
    for (size_t i = 0, first = 0; i < count; i++) {
        const size_t end = phones[i].starts[PHONE_STATES];
        StringView phone = {}, word = {};
        if (phones[i].word != NO_SYMBOL) {
            phone = phones[i].is_garbage ? view_of(GARBAGE_NAME)
                                         : symbol_table_name(speech->phones, phones[i].triphone.phone);
            word = symbol_table_name(speech->lexicon->words, phones[i].word);
        }
        tier_add(&timeline->phones, make_interval(utterance, boundaries[i], boundaries[i + 1], phone,
                                                  compute_mean(ratios, phones[i].starts[0], end)));
        if (!is_word_end(phones[i].triphone.context[CONTEXT_WORD_POSITION]))
            continue;
        tier_add(&timeline->words, make_interval(utterance, boundaries[first], boundaries[i + 1], word,
                                                 compute_mean(ratios, phones[first].starts[0], end)));
        first = i + 1;
    }
    free(ratios);
    free(phones);
    free(boundaries);
}

static void add_unaligned_frames(Timeline *timeline, const Utterance *utterance, size_t first, size_t end,
                                 bool is_speech)
{
    Interval interval =
        make_interval(utterance, (double)first, (double)end, view_of(is_speech ? UNTRANSCRIBED_LABEL : ""),
                      is_speech ? GAP_SCORE : 0);
    tier_add(&timeline->words, interval);
    interval.label = view_of(is_speech ? GARBAGE_NAME : "");
    tier_add(&timeline->phones, interval);
}

/* Joins the chunks' timelines, and covers the gaps and the trimmed ends. */
static Timeline *join_timelines(const Corpus *corpus, const Timeline *parts)
{
    Timeline *timelines = allocate(corpus->count, sizeof *timelines);
    for (size_t index = 0, part = 0; index < corpus->count; index++) {
        const Utterance *utterance = &corpus->utterances[index];
        Timeline *timeline = &timelines[index];
        if (utterance->is_skipped)
            continue;
        add_unaligned_frames(timeline, utterance, 0, utterance->active.first, false);
        for (; part < corpus->chunks.count && corpus->chunks.items[part].utterance <= index; part++) {
            const Chunk *chunk = &corpus->chunks.items[part];
            if (chunk->utterance < index)
                continue;
            if (!chunk->alignment.count)
                add_unaligned_frames(timeline, utterance, chunk->first_frame,
                                     chunk->first_frame + chunk->frames,
                                     chunk->frames >= MIN_UNTRANSCRIBED_FRAMES);
            for (size_t i = 0; i < parts[part].words.count; i++)
                tier_add(&timeline->words, parts[part].words.items[i]);
            for (size_t i = 0; i < parts[part].phones.count; i++)
                tier_add(&timeline->phones, parts[part].phones.items[i]);
        }
        add_unaligned_frames(timeline, utterance, utterance->active.end, utterance->frames, false);
    }
    return timelines;
}

/* Adapts twice: to all transcripts, which makes the scores reliable, and then to those that match. */
Timeline *align_corpus(const SpeechModel *speech, Corpus *corpus, ForcedAlignmentConfig config)
{
    segment_long_utterances(speech, corpus, config.beam);
    if (should_adapt(speech, corpus))
        adapt_to_transcripts(speech, corpus, config.beam);
    isolate_gaps_in_short_utterances(speech, corpus, config.beam);
    const ChunkList chunks = corpus->chunks;
    ChunkResults results = {speech, corpus, allocate(chunks.count, sizeof(ScoreSums)),
                            allocate(chunks.count, sizeof(Timeline))};
    CorpusPass pass = {
        .alignment = ALIGN_BEST_PATH, .beam = config.beam, .visit = sum_word_ratios, .context = &results};
    corpus_run_pass(speech, corpus, pass);
    for (size_t first = 0, end = 0; first < chunks.count; first = end) {
        while (end < chunks.count && chunks.items[end].utterance == chunks.items[first].utterance)
            end++;
        verify_utterance(&results, corpus, first, end, config);
    }
    skip_report_summarize(&corpus->skipped, corpus->count);
    if (should_adapt(speech, corpus))
        adapt_speakers(speech, corpus);
    pass.visit = build_timeline;
    corpus_run_pass(speech, corpus, pass);
    for (const Chunk *chunk = chunks.items; chunk < chunks.items + chunks.count; chunk++)
        if (chunk_is_alignable(corpus, chunk) && !chunk->alignment.count)
            report_gap(speech, corpus, chunk);
    Timeline *timelines = join_timelines(corpus, results.timelines);
    timelines_free(results.timelines, chunks.count);
    free(results.sums);
    return timelines;
}
