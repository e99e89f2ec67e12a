#include "speech/corpus_pass.h"

#include "base/thread_pool.h"
#include "speech/train/accumulator.h"

/* Minimum task sizes that amortize the cost of merging statistics. */
enum { MIN_TASK_FRAMES = 4000, TASK_FRAMES_PER_STATE = 40 };

typedef struct {
    Aligner aligner;

    FrameAccumulator *accumulator; /* null unless the pass accumulates statistics */
} PassWorker;

typedef struct {
    const SpeechModel *speech;
    Corpus *corpus;
    CorpusPass pass;
    ScoreTables tables; /* empty unless the pass realigns */
    size_t *starts;     /* the first chunk of each task, followed by the chunk count */
    PassWorker *workers;
} PassState;

static bool is_selected(const PassState *state, size_t index)
{
    return chunk_is_alignable(state->corpus, &state->corpus->chunks.items[index]) &&
           (!state->pass.selected || state->pass.selected[index]);
}

static void process_chunk(const PassState *state, size_t index, size_t worker_index)
{
    const CorpusPass *pass = &state->pass;
    PassWorker *worker = &state->workers[worker_index];
    Chunk *chunk = &state->corpus->chunks.items[index];
    const Frames frames = corpus_get_frames(state->corpus, chunk, state->speech, worker_index);
    if (pass->alignment != KEEP_ALIGNMENTS) {
        free(chunk->alignment.items);
        worker->aligner.is_open_ended = chunk->type == CHUNK_PREFIX;
        chunk->alignment = aligner_align(&worker->aligner, state->speech,
                                         chunk_get_transcript(state->corpus, chunk), frames, pass->beam);

        chunk->alignment.loglik +=
            (double)frames.count *
            state->corpus->speakers[state->corpus->utterances[chunk->utterance].speaker].log_determinant;
    }
    if (!chunk->alignment.count)
        return;
    if (pass->statistics)
        accumulator_add(worker->accumulator, &chunk->alignment, frames);
    if (pass->visit)
        pass->visit(pass->context, &(AlignedChunk){index, worker_index, &chunk->alignment,
                                                   &worker->aligner.graph, &worker->aligner.scorer, frames});
    if (pass->discards_alignments) {
        free(chunk->alignment.items);
        chunk->alignment = (Alignment){};
    }
}

static void run_task(void *context, size_t task, size_t worker_index)
{
    const PassState *state = context;
    const CorpusPass *pass = &state->pass;
    PassWorker *worker = &state->workers[worker_index];
    if (pass->alignment != KEEP_ALIGNMENTS && !worker->aligner.scorer.tables)
        worker->aligner =
            (Aligner){.scorer = scorer_new(&state->tables), .is_viterbi = pass->alignment == ALIGN_BEST_PATH};
    if (pass->statistics && !worker->accumulator)
        worker->accumulator = accumulator_new(state->speech->model);
    for (size_t index = state->starts[task]; index < state->starts[task + 1]; index++)
        if (is_selected(state, index))
            process_chunk(state, index, worker_index);
    if (pass->statistics)
        accumulator_flush(worker->accumulator);
}

static void merge_task(void *context, size_t, size_t worker)
{
    const PassState *state = context;
    if (state->pass.statistics) {
        Statistics *part = accumulator_flush(state->workers[worker].accumulator);
        statistics_merge(state->pass.statistics, part);
        statistics_clear(part);
    }
    if (state->pass.merge)
        state->pass.merge(state->pass.context, worker);
}

static size_t partition_tasks(PassState *state)
{
    const size_t task_frames = MAX(
        MIN_TASK_FRAMES, state->pass.statistics ? TASK_FRAMES_PER_STATE * state->speech->model->states : 0);
    size_t tasks = 0, frames = 0;
    for (size_t index = 0; index < state->corpus->chunks.count; index++) {
        frames += is_selected(state, index) ? state->corpus->chunks.items[index].frames : 0;
        if (frames >= task_frames || index + 1 == state->corpus->chunks.count) {
            state->starts[++tasks] = index + 1;
            frames = 0;
        }
    }
    return tasks;
}

void corpus_run_pass(const SpeechModel *speech, Corpus *corpus, CorpusPass pass)
{
    PassState state = {speech, corpus, pass, .starts = allocate(corpus->chunks.count + 1, sizeof(size_t)),
                       .workers = allocate(pool_worker_count(), sizeof(PassWorker))};
    if (pass.alignment != KEEP_ALIGNMENTS)
        state.tables = score_tables_new(speech, 1);
    pool_run(partition_tasks(&state), run_task, pass.statistics || pass.merge ? merge_task : nullptr, &state);
    for (PassWorker *worker = state.workers; worker < state.workers + pool_worker_count(); worker++) {
        aligner_free(&worker->aligner);

        if (worker->accumulator)
            accumulator_free(worker->accumulator);
    }
    score_tables_free(&state.tables);
    free(state.workers);
    free(state.starts);
}

bool alignment_next_run(const Alignment *alignment, size_t *cursor, StateRun *run)
{
    const FramePosterior *items = alignment->items;
    *run = (StateRun){};
    while (*cursor < alignment->count) {
        size_t best = *cursor, end = best + 1;
        for (; end < alignment->count && items[end].frame == items[best].frame; end++)
            best = items[end].weight > items[best].weight ? end : best;
        if (!run->count)
            *run = (StateRun){items[best].state, items[best].frame, 0};
        else if (items[best].state != run->state)
            break;
        run->count++;
        *cursor = end;
    }
    return run->count > 0;
}
