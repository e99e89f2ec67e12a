/* One parallel pass over a corpus, which optionally realigns each chunk and accumulates statistics. */
#ifndef SPEECH_CORPUS_PASS_H
#define SPEECH_CORPUS_PASS_H

#include "model/statistics.h"
#include "speech/corpus_frames.h"

static constexpr double ALIGNMENT_BEAM = 100.0;

typedef enum { KEEP_ALIGNMENTS, ALIGN_ALL_PATHS, ALIGN_BEST_PATH } AlignmentMode;

typedef struct {
    size_t index, worker; /* `index` is in Corpus.chunks */
    const Alignment *alignment;
    const AlignmentGraph *graph; /* valid only if the pass realigns */
    Scorer *scorer;              /* likewise */
    Frames frames;
} AlignedChunk;

typedef void PassVisitor(void *context, const AlignedChunk *aligned); /* called in parallel */

typedef struct {
    AlignmentMode alignment;
    double beam;
    bool discards_alignments; /* frees each alignment after use */
    const bool *selected;     /* per chunk; null selects all that are alignable */
    Statistics *statistics;   /* if not null, accumulates every aligned chunk */
    PassVisitor *visit;       /* may be null */
    /* If not null, called in corpus order after each task, to merge the results of `worker`. */
    void (*merge)(void *context, size_t worker);
    void *context;
} CorpusPass;

void corpus_run_pass(const SpeechModel *speech, Corpus *corpus, CorpusPass pass);

/* Consecutive frames with the same most probable state. */
typedef struct {
    State state;
    size_t first, count;
} StateRun;

/* Returns the next run of an alignment.  `cursor` starts at 0. */
bool alignment_next_run(const Alignment *alignment, size_t *cursor, StateRun *run);

#endif
