#include "speech/corpus.h"

#include "base/thread_pool.h"

#include <math.h>

enum { CHECK_BLOCK_ROWS = 4096, MAX_HEADER_LINES = 20 };

/* For the model, its statistics, the alignments and the input buffers. */
enum { RESERVED_BYTES = 48 << 20 };

/* Larger features would overflow the products of sums of squares. */
static constexpr double MAX_FEATURE = 1e9;

size_t get_frame_memory(void)
{
    const size_t limit = memory_get_limit();
    return limit - MIN(limit - limit / 8, RESERVED_BYTES);
}

/* Returns the header line, without consuming input.  It is empty if there is none. */
static StringView peek_header(Input *input)
{
    StringView line;
    if (input_is_exhausted(input))
        return view_of("");
    for (size_t offset = 0, count = 0; count < MAX_HEADER_LINES && input_peek(input, &offset, &line); count++)
        if (contains_column_name(line, feature_columns[FEATURE_COUNT - 1].name))
            return line;
    return view_of("");
}

/* Lists the features, and the optional columns that the table has.  Returns their number. */
static size_t list_columns(Corpus *corpus, StringView header)
{
    Column *column = corpus->columns + FEATURE_COUNT;
    memcpy(corpus->columns, feature_columns, sizeof feature_columns);
    if (contains_column_name(header, BANDWIDTH_COLUMN))
        *column++ = (Column){.name = BANDWIDTH_COLUMN,
                             .type = CELL_SYMBOL,
                             .symbols = corpus->bandwidths,
                             .unseen = UNSEEN_ADD};
    if (contains_column_name(header, RECORDING_COLUMN) && contains_column_name(header, START_COLUMN)) {
        *column++ = (Column){.name = RECORDING_COLUMN,
                             .type = CELL_SYMBOL,
                             .symbols = corpus->recordings,
                             .unseen = UNSEEN_ADD};
        *column++ = (Column){.name = START_COLUMN};
    }
    for (Column *added = corpus->columns + FEATURE_COUNT; added < column; added++)
        added->position = (size_t)(added - corpus->columns);
    return (size_t)(column - corpus->columns);
}

Corpus *corpus_open(Input *input, CorpusConfig config)
{
    Corpus *corpus = allocate(1, sizeof *corpus);
    *corpus = (Corpus){.table_options = {.delimiter = config.delimiter, .blank_lines = true},
                       .store = store_new(get_frame_memory() / 2),
                       .names = symbol_table_new(),
                       .speaker_names = symbol_table_new(),
                       .recordings = symbol_table_new(),
                       .bandwidths = symbol_table_new(),
                       .scratch = allocate(pool_worker_count(), sizeof(FrameScratch))};
    const size_t column_count = list_columns(corpus, peek_header(input));
    corpus->table = table_open(input, &(TableRequest){.options = &corpus->table_options,
                                                      .columns = corpus->columns,
                                                      .column_count = column_count,
                                                      .sequence = UTTERANCE_COLUMN,
                                                      .after_model = config.after_model,
                                                      .keep_lines = config.keep_lines,
                                                      .labels = corpus->speaker_names,
                                                      .optional_labels = SPEAKER_COLUMN});
    if (!table_get_sequence_column(corpus->table))
        die_at(input_location(input),
               "there is no column " UTTERANCE_COLUMN "; give the table that wav-mfcc writes");
    return corpus;
}

/* Reads and validates the rows that have arrived. */
static void read_rows(Corpus *corpus)
{
    uint64_t first = store_row_count(corpus->store);
    corpus->has_ended = !table_read(corpus->table, corpus->store);
    for (const uint64_t end = store_row_count(corpus->store); first < end; first += CHECK_BLOCK_ROWS) {
        const Rows rows = store_rows(corpus->store, first, (size_t)MIN(CHECK_BLOCK_ROWS, end - first),
                                     &corpus->scratch->store);
        for (size_t i = 0; i < rows.count * rows.number_width; i++)
            if (!(fabs(rows.numbers[i]) <= MAX_FEATURE))
                die_at(store_locate_row(corpus->store, first + i / rows.number_width),
                       "%s is %s; give the table that wav-mfcc writes",
                       i % rows.number_width < FEATURE_COUNT ? feature_columns[i % rows.number_width].name
                                                             : START_COLUMN,
                       isnan(rows.numbers[i]) ? "missing" : "too large");
    }
}

static void free_utterances(Corpus *corpus)
{
    corpus_set_chunks(corpus, (ChunkList){});
    for (size_t index = 0; index < corpus->count; index++)
        free(corpus->utterances[index].transcript.words);
    for (size_t speaker = 0; speaker < corpus->speaker_count; speaker++) {
        free(corpus->speakers[speaker].adaptation);
        free(corpus->speakers[speaker].basis_weights);
    }
    free(corpus->utterances);
    free(corpus->speakers);
    symbol_table_free(corpus->names);
}

/* The symbol columns are in the order of list_columns(), followed by the speaker. */
static Utterance make_utterance(Corpus *corpus, uint64_t sequence, size_t index)
{
    const uint64_t first = store_sequence_start(corpus->store, sequence);
    const Rows row = store_rows(corpus->store, first, 1, &corpus->scratch->store);
    Utterance utterance = {.first_row = first,
                           .frames = (size_t)(store_sequence_start(corpus->store, sequence + 1) - first),
                           .speaker = index,
                           .recording = NO_SYMBOL,
                           .bandwidth = NO_SYMBOL};
    const Symbol *symbol = row.symbols;
    if (corpus->columns[FEATURE_COUNT].symbols == corpus->bandwidths)
        utterance.bandwidth = *symbol++;
    if (row.number_width > FEATURE_COUNT) {
        utterance.recording = *symbol++;
        utterance.start = row.numbers[FEATURE_COUNT];
    }
    if (corpus_has_speakers(corpus))
        utterance.speaker = *symbol != NO_SYMBOL ? (size_t)*symbol
                                                 : (size_t)symbol_table_add(corpus->speaker_names,
                                                                            corpus_get_name(corpus, index));
    return utterance;
}

/* Replaces the utterances by the next `count` sequences of the store. */
static void take_utterances(Corpus *corpus, size_t count)
{
    free_utterances(corpus);
    corpus->names = symbol_table_new();
    corpus->count = count;
    corpus->utterances = allocate(count, sizeof(Utterance));
    Buffer name = {};
    for (size_t index = 0; index < count; index++, corpus->next_sequence++) {
        name.length = 0;
        store_add_sequence_name(corpus->store, corpus->next_sequence, &name);
        if ((size_t)symbol_table_add(corpus->names, buffer_view(&name)) != index)
            die_at(
                store_locate_row(corpus->store, store_sequence_start(corpus->store, corpus->next_sequence)),
                "duplicate utterance name '%.*s'; names must be unique", VIEW_ARGS(buffer_view(&name)));
        corpus->utterances[index] = make_utterance(corpus, corpus->next_sequence, index);
    }
    corpus->speaker_count = corpus_has_speakers(corpus) ? symbol_table_count(corpus->speaker_names) : count;
    corpus->speakers = allocate(corpus->speaker_count, sizeof(Speaker));
    free(name.bytes);
}

void corpus_read_all(Corpus *corpus)
{
    while (!corpus->has_ended)
        read_rows(corpus);
    take_utterances(corpus, (size_t)store_sequence_count(corpus->store));
}

bool corpus_read_next(Corpus *corpus)
{
    if (corpus->count)
        store_release(corpus->store, corpus->utterances[0].first_row + corpus->utterances[0].frames);
    while (store_sequence_count(corpus->store) <= corpus->next_sequence + store_is_open(corpus->store)) {
        if (corpus->has_ended)
            return false;
        read_rows(corpus);
    }
    take_utterances(corpus, 1);
    return true;
}

void corpus_free(Corpus *corpus)
{
    free_utterances(corpus);
    for (FrameScratch *scratch = corpus->scratch; scratch < corpus->scratch + pool_worker_count();
         scratch++) {
        store_scratch_free(&scratch->store);
        free(scratch->rows.bytes);
        free(scratch->spliced.bytes);
        free(scratch->projected.bytes);
        free(scratch->matrix.bytes);
    }
    free(corpus->scratch);
    free(corpus->band_converters);
    table_close(corpus->table);
    store_free(corpus->store);
    symbol_table_free(corpus->speaker_names);
    symbol_table_free(corpus->recordings);
    symbol_table_free(corpus->bandwidths);
    free(corpus);
}

size_t corpus_count_alignable_frames(const Corpus *corpus)
{
    size_t frames = 0;
    for (const Chunk *chunk = corpus->chunks.items; chunk < corpus->chunks.items + corpus->chunks.count;
         chunk++)
        frames += chunk_is_alignable(corpus, chunk) ? chunk->frames : 0;
    return frames;
}

void chunk_list_add(ChunkList *list, Chunk chunk)
{
    list->items = reserve(list->items, &list->capacity, list->count + 1, sizeof chunk);
    list->items[list->count++] = (Chunk){.utterance = chunk.utterance,
                                         .first_frame = chunk.first_frame,
                                         .frames = chunk.frames,
                                         .first_word = chunk.first_word,
                                         .word_count = chunk.word_count,
                                         .type = chunk.type};
}

void corpus_set_chunks(Corpus *corpus, ChunkList chunks)
{
    for (size_t index = 0; index < corpus->chunks.count; index++)
        free(corpus->chunks.items[index].alignment.items);
    free(corpus->chunks.items);
    free(corpus->cached_frames);
    corpus->cached_frames = nullptr;
    corpus->chunks = chunks;
}

void corpus_skip(Corpus *corpus, size_t index, SkipReason reason, const char *detail)
{
    corpus->utterances[index].is_skipped = true;
    skip_report_add(&corpus->skipped, reason, corpus_get_name(corpus, index), detail);
}

void corpus_check_alignments(Corpus *corpus)
{
    for (size_t index = 0, chunk = 0; index < corpus->count; index++) {
        bool is_aligned = false;
        for (; chunk < corpus->chunks.count && corpus->chunks.items[chunk].utterance == index; chunk++)
            is_aligned |= corpus->chunks.items[chunk].alignment.count > 0;
        if (!is_aligned && !corpus->utterances[index].is_skipped)
            corpus_skip(corpus, index, SKIP_UNALIGNED,
                        "it failed to align; check its transcript, or increase --beam");
    }
    skip_report_summarize(&corpus->skipped, corpus->count);
}
