/* The utterances of a feature table, divided into the chunks that the passes process. */
#ifndef SPEECH_CORPUS_H
#define SPEECH_CORPUS_H

#include "speech/decode/aligner.h"
#include "speech/frontend/voice_activity.h"
#include "speech/skip_report.h"

/* One sequence of the feature table. */
typedef struct {
    uint64_t first_row;
    size_t frames;
    size_t speaker;   /* without a speaker column, each utterance is its own speaker */
    Symbol recording; /* NO_SYMBOL unless the utterance is a segment of a recording */
    double start;     /* in the recording, in seconds */
    Symbol bandwidth; /* in Corpus.bandwidths, or NO_SYMBOL */
    Transcript transcript;
    bool is_skipped;
    /* Set by corpus_normalize(). */
    FrameRange active; /* the frames that remain after trimming */
    double mean[CEPSTRUM_SIZE], min_energy;
} Utterance;

typedef enum {
    CHUNK_MATCHED, /* its frames and words correspond; passes process only these chunks */
    CHUNK_PREFIX,  /* as CHUNK_MATCHED, but the words may continue past the frames */
    CHUNK_LONG,    /* too long to align directly */
    CHUNK_GAP,     /* frames without text, text without frames, or both */
} ChunkType;

/* Consecutive frames and words of an utterance. */
typedef struct {
    size_t utterance;
    size_t first_frame, frames;
    size_t first_word, word_count;
    ChunkType type;
    Alignment alignment;   /* from the most recent pass */
    double *cached_frames; /* null, or storage for the result of corpus_get_frames() */
    bool is_cached;
} Chunk;

/* Chunks in corpus order.  Zero-initialize it. */
typedef struct {
    Chunk *items;
    size_t count, capacity;
} ChunkList;

typedef struct {
    double mean[CEPSTRUM_SIZE];
    double (*adaptation)[FRAME_WIDTH]; /* the unconstrained fMLLR transform, or null */
    double
        *basis_weights; /* null, or the transform as weights of SpeechModel.basis, if `adaptation` is null */
    double log_determinant;
} Speaker;

/* The per-thread workspace of corpus_frames.h. */
typedef struct {
    StoreScratch store;
    Scratch rows, spliced, projected, matrix;
} FrameScratch;

typedef struct {
    const char *delimiter; /* null to detect it */
    bool after_model;      /* the table follows a model in its stream */
    bool keep_lines;       /* for table_write_passthrough() */
} CorpusConfig;

typedef struct {
    TableOptions table_options;
    Column columns[FEATURE_COUNT + 3];
    Table *table;
    RowStore *store;
    uint64_t next_sequence; /* in `store` */
    bool has_ended;
    SymbolTable *names, *speaker_names, *recordings, *bandwidths;
    Utterance *utterances;
    size_t count;
    Speaker *speakers;
    size_t speaker_count;
    ChunkList chunks;
    double (*band_converters)[CEPSTRUM_SIZE][CEPSTRUM_SIZE]; /* per bandwidth; all zero if none is needed */
    double *cached_frames;
    FrameScratch *scratch; /* per worker */
    SkipReport skipped;
} Corpus;

/* The part of the memory limit that the stored rows and the frame cache share. */
size_t get_frame_memory(void);

Corpus *corpus_open(Input *input, CorpusConfig config);
void corpus_free(Corpus *corpus);

/* Each of these replaces the utterances; call corpus_normalize() afterwards. */
void corpus_read_all(Corpus *corpus);
bool corpus_read_next(Corpus *corpus); /* waits for one utterance; false at the end of the input */

static inline StringView corpus_get_name(const Corpus *corpus, size_t index)
{
    return symbol_table_name(corpus->names, (Symbol)index);
}

static inline bool corpus_has_speakers(const Corpus *corpus)
{
    return symbol_table_count(corpus->speaker_names) > 0;
}

static inline Transcript chunk_get_transcript(const Corpus *corpus, const Chunk *chunk)
{
    return (Transcript){corpus->utterances[chunk->utterance].transcript.words + chunk->first_word,
                        chunk->word_count};
}

static inline bool chunk_is_alignable(const Corpus *corpus, const Chunk *chunk)
{
    return chunk->type <= CHUNK_PREFIX && chunk->frames && !corpus->utterances[chunk->utterance].is_skipped;
}

size_t corpus_count_alignable_frames(const Corpus *corpus);

/* Appends a chunk with the same ranges and type, but no alignment or cache. */
void chunk_list_add(ChunkList *list, Chunk chunk);
/* Takes ownership of `chunks`. */
void corpus_set_chunks(Corpus *corpus, ChunkList chunks);

void corpus_skip(Corpus *corpus, size_t index, SkipReason reason, const char *detail);
/* Skips the utterances in which no chunk is aligned, and exits if too many utterances are skipped. */
void corpus_check_alignments(Corpus *corpus);

#endif
