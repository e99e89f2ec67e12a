#include "speech/frontend/audio_list.h"

#include "text/number.h"

#include <math.h>

enum { NAME_CELL, PATH_CELL, SPEAKER_CELL, START_CELL, END_CELL, CELL_TOTAL };

static constexpr double MAX_SECONDS = 1e9;

static bool has_separator(StringView name)
{
    return memchr(name.bytes, '\t', name.length) || memchr(name.bytes, '\n', name.length) ||
           memchr(name.bytes, '\r', name.length);
}

static AudioSource *add_source(AudioList *list, StringView name, char *path, SourceLocation location)
{
    if (!name.length || has_separator(name) || has_separator(view_of(path)))
        die_at(location, "an utterance needs a name, and its name and path must contain no tab or newline");
    if (keyed_array_find(&list->sources, name) != NO_SYMBOL)
        die_at(location, "duplicate utterance name '%.*s'; assign unique names in a --corpus table",
               VIEW_ARGS(name));
    AudioSource *source = keyed_array_insert(&list->sources, name, sizeof *source);
    *source = (AudioSource){path, NO_SYMBOL, NO_SYMBOL, 0, INFINITY};
    return source;
}

/* The file name without directory and extension. */
static StringView get_stem(const char *path)
{
    const char *slash = strrchr(path, '/');
    StringView name = view_of(strcmp(path, "-") == 0 ? "stdin" : slash && slash[1] ? slash + 1 : path);
    const char *dot = strrchr(name.bytes, '.');
    if (dot && dot > name.bytes)
        name.length = (size_t)(dot - name.bytes);
    return name;
}

/* A recording is named by its stem, with a numeric suffix if another path has the same stem. */
static Symbol add_recording(AudioList *list, const char *path)
{
    const Symbol recording = symbol_table_add(list->recording_paths, view_of(path));
    Buffer name = {};
    for (int copy = 1; symbol_table_count(list->recording_names) <= (size_t)recording; copy++) {
        name.length = 0;
        buffer_add(&name, get_stem(path));
        if (copy > 1)
            buffer_printf(&name, "-%d", recording + copy - 1);
        symbol_table_add(list->recording_names, buffer_view(&name));
    }
    free(name.bytes);
    return recording;
}

static double parse_seconds(StringView cell, double default_value, SourceLocation location)
{
    double seconds = default_value;
    if (cell.length && (!parse_number(cell, &seconds) || !(fabs(seconds) <= MAX_SECONDS)))
        die_at(location, "'%.*s' is not a time; start and end are in seconds, such as 12.5", VIEW_ARGS(cell));
    return seconds;
}

static void set_segment(AudioList *list, AudioSource *source, const StringView *cells,
                        SourceLocation location)
{
    source->recording = add_recording(list, source->path);
    source->start = parse_seconds(cells[START_CELL], 0, location);
    source->end = parse_seconds(cells[END_CELL], INFINITY, location);
    if (source->end == -1) /* Kaldi's value for the end of the file */
        source->end = INFINITY;
    if (source->start < 0 || source->end <= source->start)
        die_at(location, "the segment from %g to %g s is invalid; it needs 0 <= start < end", source->start,
               source->end);
}

/* Whether `path` names a file descriptor, which has no directory to resolve relative paths against. */
static bool is_descriptor_path(const char *path)
{
    return strstr(path, "/dev/fd/") == path || strstr(path, "/proc/self/fd/") == path ||
           strcmp(path, "/dev/stdin") == 0;
}

static void add_corpus_row(void *context, const StringView *cells, SourceLocation location)
{
    AudioList *list = context;
    const char *slash = strrchr(list->corpus_path, '/');
    if (!cells[PATH_CELL].length)
        die_at(location, "the path is empty");
    const bool is_relative =
        slash && cells[PATH_CELL].bytes[0] != '/' && !is_descriptor_path(list->corpus_path);
    Buffer path = {};
    buffer_add(&path,
               (StringView){list->corpus_path, is_relative ? (size_t)(slash + 1 - list->corpus_path) : 0});
    buffer_add(&path, cells[PATH_CELL]);
    buffer_add(&path, (StringView){"", 1});
    AudioSource *source = add_source(list, cells[NAME_CELL], path.bytes, location);
    if (cells[START_CELL].bytes || cells[END_CELL].bytes)
        set_segment(list, source, cells, location);
    if (!cells[SPEAKER_CELL].bytes)
        return;
    if (!cells[SPEAKER_CELL].length || has_separator(cells[SPEAKER_CELL]))
        die_at(location,
               "the speaker is empty or contains a tab or newline; name one, or repeat the utterance name");
    source->speaker = symbol_table_add(list->speakers, cells[SPEAKER_CELL]);
}

AudioList audio_list_read(const char *corpus_path, StringList files)
{
    static const char *columns[CELL_TOTAL] = {UTTERANCE_COLUMN, "path", SPEAKER_COLUMN, START_COLUMN, "end"};
    AudioList list = {corpus_path, {}, symbol_table_new(), symbol_table_new(), symbol_table_new()};
    if (corpus_path) {
        Input *input = input_open_file(corpus_path);
        table_visit(input, (StringList){columns, CELL_TOTAL}, SPEAKER_CELL, add_corpus_row, &list);
        input_close(input);
        return list;
    }
    for (size_t i = 0; i < MAX(files.count, 1); i++) {
        const char *path = files.count ? files.items[i] : "-";
        add_source(&list, get_stem(path), view_copy(view_of(path)), (SourceLocation){path, 0});
    }
    return list;
}

void audio_list_free(AudioList *list)
{
    for (size_t i = 0; i < list->sources.count; i++)
        free(((AudioSource *)list->sources.items)[i].path);
    keyed_array_clear(&list->sources);
    symbol_table_free(list->speakers);
    symbol_table_free(list->recording_paths);
    symbol_table_free(list->recording_names);
}

UtteranceLabels audio_list_get_labels(const AudioList *list, size_t index, uint32_t bandwidth)
{
    const AudioSource *source = (const AudioSource *)list->sources.items + index;
    UtteranceLabels labels = {symbol_table_name(list->sources.keys, (Symbol)index), .start = source->start,
                              .bandwidth = bandwidth};
    if (source->speaker != NO_SYMBOL)
        labels.speaker = symbol_table_name(list->speakers, source->speaker);
    if (source->recording != NO_SYMBOL)
        labels.recording = symbol_table_name(list->recording_names, source->recording);
    return labels;
}

WavReader audio_list_open(const AudioList *list, size_t index, uint32_t requested_bandwidth, Mfcc **mfcc)
{
    const AudioSource *source = (const AudioSource *)list->sources.items + index;
    WavReader reader = wav_open(source->path);
    if (!reader.error && requested_bandwidth > reader.rate / 2)
        reader.error = "its sample rate is below twice the --bandwidth; lower --bandwidth";
    if (reader.error)
        return reader;
    wav_select_segment(&reader, source->start, source->end);
    if (!*mfcc || (*mfcc)->rate != reader.rate) {
        mfcc_free(*mfcc);
        *mfcc = mfcc_new(reader.rate,
                         requested_bandwidth ? requested_bandwidth : MIN(reader.rate / 2, MAX_BANDWIDTH));
    }
    return reader;
}
