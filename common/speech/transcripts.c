#include "speech/transcripts.h"

#include "speech/decode/segmentation.h"
#include "speech/model/tokenizer.h"

#include <stdio.h>

/* With fewer words, a majority of unknown words is no evidence of a wrong lexicon. */
enum { MIN_WORDS_FOR_LEXICON_CHECK = 20 };

typedef struct {
    const Corpus *corpus;
    Tokenizer tokenizer;
    TranscriptTable table;
    size_t row_count;
    bool has_text;
} TranscriptReader;

/* The table reader writes a tab or a line break inside a cell as \t, \n or \r. */
static void replace_escapes_with_spaces(char *text, size_t length)
{
    for (size_t i = 0; i + 1 < length; i++)
        if (text[i] == '\\' && strchr("tnr", text[i + 1]))
            text[i] = text[i + 1] = ' ';
}

/* `cells` holds the utterance name and the text. */
static void add_row(void *context, const StringView *cells, SourceLocation location)
{
    TranscriptReader *reader = context;
    const Symbol index = symbol_table_find(reader->corpus->names, cells[0]);
    if (index == NO_SYMBOL) {
        name_list_add(&reader->table.without_features, cells[0]);
        return;
    }
    if (reader->table.items[index].words)
        die_at(location, "duplicate transcript for '%.*s'; keep one", VIEW_ARGS(cells[0]));
    char *text = view_copy(cells[1]);
    replace_escapes_with_spaces(text, cells[1].length);
    reader->table.items[index] = tokenize_text(&reader->tokenizer, (StringView){text, cells[1].length});
    free(text);
    reader->row_count++;
    reader->has_text |= cells[1].length > 0;
}

TranscriptTable transcripts_read(const char *path, const Corpus *corpus, Lexicon *lexicon)
{
    TranscriptReader reader = {
        corpus, {.lexicon = lexicon}, .table.items = allocate(corpus->count, sizeof(Transcript))};
    Input *input = input_open_file(path);
    table_visit(input, (StringList){(const char *[]){UTTERANCE_COLUMN, "text"}, 2}, 2, add_row, &reader);
    input_close(input);
    tokenizer_free(&reader.tokenizer);
    if (!reader.row_count)
        die_at((SourceLocation){path, 0},
               "it names none of the utterances, such as '%.*s'; is it the right table?",
               VIEW_ARGS(corpus_get_name(corpus, 0)));
    if (!reader.has_text)
        die_at((SourceLocation){path, 0}, "the text of every utterance is empty; give their words");
    return reader.table;
}

static void report_unknown_words(const Corpus *corpus, const Lexicon *lexicon, const char *path)
{
    Buffer names = {};
    size_t type_count = 0, unknown_count = 0, word_count = 0;
    for (Symbol word = 0; word < (Symbol)symbol_table_count(lexicon->words); word++)
        if (lexicon->types[word] == WORD_UNKNOWN) {
            buffer_printf(&names, " %.*s", VIEW_ARGS(symbol_table_name(lexicon->words, word)));
            type_count++;
        }
    for (const Utterance *utterance = corpus->utterances; utterance < corpus->utterances + corpus->count;
         utterance++)
        for (size_t i = 0; i < utterance->transcript.count; i++, word_count++)
            unknown_count += lexicon->types[utterance->transcript.words[i]] == WORD_UNKNOWN;
    if (word_count >= MIN_WORDS_FOR_LEXICON_CHECK && 2 * unknown_count > word_count)
        die_at((SourceLocation){path, 0},
               "%zu of its %zu words are missing from the lexicon, such as%.*s; check --lexicon",
               unknown_count, word_count, VIEW_ARGS(buffer_view(&names)));
    /* Several short messages list every word. */
    for (StringView rest = buffer_view(&names), word; rest.length;) {
        const char *first = rest.bytes;
        for (int count = 0; count < MAX_LISTED_NAMES && split_next_field(&rest, &word); count++)
            continue;
        warning("%s: %zu word%s missing from the lexicon, aligned by the garbage model:%.*s", path,
                type_count, get_plural_suffix(type_count), (int)(rest.bytes - first), first);
    }
    free(names.bytes);
}

void corpus_read_transcripts(Corpus *corpus, const char *path, Lexicon *lexicon)
{
    const TranscriptTable table = transcripts_read(path, corpus, lexicon);
    if (table.without_features.count)
        notice("%s: %zu transcript%s with no features: %s", path, table.without_features.count,
               get_plural_suffix(table.without_features.count), table.without_features.shown);
    for (size_t index = 0; index < corpus->count; index++)
        corpus->utterances[index].transcript = table.items[index];
    free(table.items);
    report_unknown_words(corpus, lexicon, path);
    ChunkList chunks = {};
    for (size_t index = 0; index < corpus->count; index++) {
        const Utterance *utterance = &corpus->utterances[index];
        const Chunk chunk = make_whole_chunk(corpus, index);
        const size_t min_frames = transcript_count_min_frames(lexicon, utterance->transcript);
        char detail[100];
        snprintf(detail, sizeof detail, "it is too short, with %zu frame%s where its transcript needs %zu",
                 chunk.frames, get_plural_suffix(chunk.frames), min_frames);
        if (!utterance->transcript.words)
            corpus_skip(corpus, index, SKIP_NO_TRANSCRIPT, "it has no transcript");
        else if (chunk.frames < min_frames && chunk.type != CHUNK_LONG && utterance->transcript.count)
            corpus_skip(corpus, index, SKIP_TOO_SHORT, chunk.frames ? detail : "it contains no speech");
        else
            chunk_list_add(&chunks, chunk);
    }
    corpus_set_chunks(corpus, chunks);
    skip_report_summarize(&corpus->skipped, corpus->count);
}
