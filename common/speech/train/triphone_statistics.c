#include "speech/train/triphone_statistics.h"

#include "base/thread_pool.h"
#include "speech/corpus_pass.h"

/* The arrays hold TriphoneMoments, keyed by Triphone. */
typedef struct {
    KeyedArray total, *workers;
    Moments all;
} TriphoneAccumulation;

static TriphoneMoments *find_triphone(KeyedArray *array, Triphone triphone)
{
    TriphoneMoments *moments = keyed_array_insert(array, OBJECT_KEY(triphone), sizeof *moments);
    moments->triphone = triphone;
    return moments;
}

static void add_utterance(void *context, const AlignedChunk *aligned)
{
    const TriphoneAccumulation *accumulation = context;
    for (size_t frame = 0; frame < aligned->frames.count;) {
        const PhoneSegment segment = alignment_get_segment(aligned->alignment, aligned->graph, frame);
        frame = segment.starts[PHONE_STATES];
        if (segment.is_garbage)
            continue;
        TriphoneMoments *moments = find_triphone(&accumulation->workers[aligned->worker], segment.triphone);
        moments->visits++;
        for (int position = 0; position < PHONE_STATES; position++)
            moments_add_frames(&moments->states[position], aligned->frames, segment.starts[position],
                               segment.starts[position + 1]);
    }
}

static void merge_worker_statistics(void *context, size_t worker)
{
    TriphoneAccumulation *accumulation = context;
    const TriphoneMoments *items = accumulation->workers[worker].items;
    for (size_t i = 0; i < accumulation->workers[worker].count; i++) {
        TriphoneMoments *total = find_triphone(&accumulation->total, items[i].triphone);
        total->visits += items[i].visits;
        for (int position = 0; position < PHONE_STATES; position++) {
            moments_add(&total->states[position], &items[i].states[position]);
            moments_add(&accumulation->all, &items[i].states[position]);
        }
    }
    keyed_array_clear(&accumulation->workers[worker]);
}

TriphoneStatistics accumulate_triphone_statistics(const SpeechModel *speech, Corpus *corpus, double beam)
{
    TriphoneAccumulation accumulation = {.workers = allocate(pool_worker_count(), sizeof(KeyedArray))};
    corpus_run_pass(speech, corpus,
                    (CorpusPass){.alignment = ALIGN_BEST_PATH,
                                 .beam = beam,
                                 .visit = add_utterance,
                                 .merge = merge_worker_statistics,
                                 .context = &accumulation});
    corpus_check_alignments(corpus);
    TriphoneStatistics statistics = {accumulation.total.items, accumulation.total.count,
                                     .all = accumulation.all};
    moments_compute_floors(&statistics.all, statistics.floors);
    symbol_table_free(accumulation.total.keys);
    free(accumulation.workers);
    return statistics;
}
