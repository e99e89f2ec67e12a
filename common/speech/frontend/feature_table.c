#include "speech/frontend/feature_table.h"

#include "base/output.h"
#include "base/thread_pool.h"
#include "speech/skip_report.h"

#include <math.h>

enum { FRAMES_PER_TASK = 2048, CEPSTRUM_BYTES = CEPSTRUM_SIZE * sizeof(double) };

typedef struct {
    double sums[CEPSTRUM_SIZE];
    size_t frames;
} CepstralSum;

typedef struct {
    const char *error;
    uint32_t rate, bandwidth;
    bool is_truncated;
    CepstralSum sum;
    const SpillBuffer *cepstra;
    uint64_t offset; /* in `cepstra` */
} ExtractedAudio;

typedef struct {
    Mfcc *mfcc;
    MemoryBudget budget;
    SpillBuffer *cepstra;
    Scratch view, rows;
    Buffer out;
} ExtractionWorker;

/* Up to FRAMES_PER_TASK rows of one utterance. */
typedef struct {
    size_t utterance, first_frame;
} OutputTask;

typedef struct {
    const AudioList *list;
    const AudioSource *sources;
    uint32_t requested_bandwidth;
    ExtractedAudio *results;
    CepstralSum *speaker_sums;
    OutputTask *tasks;
    size_t task_count, task_capacity;
    ExtractionWorker *workers;
    SkipReport skipped;
} FeatureExtraction;

static void compute_cepstra(void *context, size_t index, size_t worker_index)
{
    const FeatureExtraction *extraction = context;
    ExtractionWorker *worker = &extraction->workers[worker_index];
    WavReader reader =
        audio_list_open(extraction->list, index, extraction->requested_bandwidth, &worker->mfcc);
    ExtractedAudio result = {
        .rate = reader.rate, .cepstra = worker->cepstra, .offset = spill_end(worker->cepstra)};
    MfccCursor cursor = {.reader = &reader};
    double cepstra[MFCC_BATCH_SIZE][CEPSTRUM_SIZE];
    for (size_t count;
         !reader.error && (count = mfcc_read(worker->mfcc, &cursor, MFCC_BATCH_SIZE, (double *)cepstra));) {
        for (size_t frame = 0; frame < count; frame++)
            for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
                result.sum.sums[i] += cepstra[frame][i] -= worker->mfcc->rate_offsets[i];
        memcpy(spill_extend(worker->cepstra, count * CEPSTRUM_BYTES), cepstra, count * CEPSTRUM_BYTES);
        result.bandwidth = worker->mfcc->bandwidth;
    }
    result.sum.frames = cursor.next_frame;
    result.is_truncated = reader.is_truncated;
    result.error = reader.error;
    if (!result.error && !result.sum.frames)
        result.error = extraction->sources[index].start > 0
                           ? "it ends before the segment's start; give start and end in seconds"
                           : "it holds no samples";
    extraction->results[index] = result;
    wav_close(&reader);
}

static void skip_utterance(FeatureExtraction *extraction, size_t index)
{
    const char *path = extraction->sources[index].path, *error = extraction->results[index].error;
    if (!extraction->list->corpus_path || extraction->list->sources.count == 1)
        die_at((SourceLocation){path, 0}, "%s", error);
    Buffer detail = {};
    buffer_printf(&detail, "%s: %s%c", path, error, '\0');
    skip_report_add(&extraction->skipped, SKIP_UNREADABLE,
                    audio_list_get_labels(extraction->list, index, 0).name, detail.bytes);
    free(detail.bytes);
}

/* Runs in utterance order: checks a result, adds it to its speaker's sum, and lists its output tasks. */
static void register_result(void *context, size_t index, size_t)
{
    FeatureExtraction *extraction = context;
    const ExtractedAudio *result = &extraction->results[index];
    const AudioSource *source = &extraction->sources[index];
    if (result->error) {
        skip_utterance(extraction, index);
        return;
    }
    const size_t first_index = extraction->task_count ? extraction->tasks[0].utterance : index;
    const ExtractedAudio *first = &extraction->results[first_index];
    if (result->bandwidth != first->bandwidth)
        die_at(
            (SourceLocation){source->path, 0},
            "its rate is %u Hz, but that of %s is %u Hz; use --bandwidth %u to analyze only the common band",
            result->rate, extraction->sources[first_index].path, first->rate,
            MIN(result->bandwidth, first->bandwidth));
    if (result->is_truncated)
        warning("%s: it is shorter than its header says; using the samples that are present", source->path);
    if (source->speaker != NO_SYMBOL) {
        CepstralSum *sum = &extraction->speaker_sums[source->speaker];
        sum->frames += result->sum.frames;
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            sum->sums[i] += result->sum.sums[i];
    }
    for (size_t frame = 0; frame < result->sum.frames; frame += FRAMES_PER_TASK) {
        extraction->tasks = reserve(extraction->tasks, &extraction->task_capacity, extraction->task_count + 1,
                                    sizeof(OutputTask));
        extraction->tasks[extraction->task_count++] = (OutputTask){index, frame};
    }
    progress_report("recordings", index + 1, extraction->list->sources.count, NAN);
}

static void format_task(void *context, size_t task_index, size_t worker_index)
{
    const FeatureExtraction *extraction = context;
    ExtractionWorker *worker = &extraction->workers[worker_index];
    const OutputTask task = extraction->tasks[task_index];
    const ExtractedAudio *result = &extraction->results[task.utterance];
    const UtteranceLabels labels = audio_list_get_labels(extraction->list, task.utterance, result->bandwidth);
    const Symbol speaker = extraction->sources[task.utterance].speaker;
    const CepstralSum *sum = speaker == NO_SYMBOL ? &result->sum : &extraction->speaker_sums[speaker];
    double mean[CEPSTRUM_SIZE];
    for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
        mean[i] = sum->sums[i] / (double)sum->frames;
    CepstraBlock block = {.mean = mean, .first = MIN(task.first_frame, DELTA_CONTEXT)};
    const size_t origin = task.first_frame - block.first;
    block.count = MIN(result->sum.frames - origin, block.first + FRAMES_PER_TASK + DELTA_CONTEXT);
    block.end = MIN(block.count, block.first + FRAMES_PER_TASK);
    block.cepstra = spill_view(result->cepstra, result->offset + origin * CEPSTRUM_BYTES,
                               block.count * CEPSTRUM_BYTES, &worker->view);
    if (!task_index)
        format_feature_header(labels, &worker->out);
    format_feature_rows(labels, block, &worker->rows, &worker->out);
}

static void write_task(void *context, size_t, size_t worker)
{
    output_drain(&((FeatureExtraction *)context)->workers[worker].out);
}

void extract_features(const AudioList *list, uint32_t bandwidth)
{
    const size_t count = list->sources.count, worker_count = pool_worker_count();
    FeatureExtraction extraction = {list,
                                    list->sources.items,
                                    bandwidth,
                                    .results = allocate(count, sizeof(ExtractedAudio)),
                                    .speaker_sums =
                                        allocate(symbol_table_count(list->speakers), sizeof(CepstralSum)),
                                    .workers = allocate(worker_count, sizeof(ExtractionWorker))};
    for (ExtractionWorker *worker = extraction.workers; worker < extraction.workers + worker_count;
         worker++) {
        worker->budget = (MemoryBudget){(int64_t)(memory_get_limit() / 2 / worker_count)};
        worker->cepstra = spill_new(&worker->budget);
    }
    pool_run(count, compute_cepstra, register_result, &extraction);
    skip_report_summarize(&extraction.skipped, count);
    pool_run(extraction.task_count, format_task, write_task, &extraction);
    for (ExtractionWorker *worker = extraction.workers; worker < extraction.workers + worker_count;
         worker++) {
        mfcc_free(worker->mfcc);
        spill_free(worker->cepstra);
        free(worker->view.bytes);
        free(worker->rows.bytes);
        free(worker->out.bytes);
    }
    free(extraction.workers);
    free(extraction.tasks);
    free(extraction.speaker_sums);
    free(extraction.results);
}
