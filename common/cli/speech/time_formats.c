#include "cli/speech/time_formats.h"

#include "base/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TimeFormat get_time_format(const Options *options)
{
    const char *name = options->format ? options->format : "tsv";
    const TimeFormat format = strcmp(name, "ctm") == 0        ? TIME_FORMAT_CTM
                              : strcmp(name, "textgrid") == 0 ? TIME_FORMAT_TEXTGRID
                                                              : TIME_FORMAT_TSV;
    if ((format == TIME_FORMAT_TEXTGRID) != (options->output_directory != nullptr))
        die_usage("--format textgrid and --output-directory require each other");
    return format;
}

/* An interval, or the whole of an utterance, with the name of its recording. */
typedef struct {
    StringView recording;
    Interval interval;
    size_t utterance;
} RecordedInterval;

static StringView get_recording_name(const Corpus *corpus, size_t index)
{
    const Symbol recording = corpus->utterances[index].recording;
    return recording == NO_SYMBOL ? corpus_get_name(corpus, index)
                                  : symbol_table_name(corpus->recordings, recording);
}

static int compare_intervals(const void *left, const void *right)
{
    const RecordedInterval *a = left, *b = right;
    const int order = strcmp(a->recording.bytes, b->recording.bytes);
    if (order || a->interval.start != b->interval.start)
        return order ? order : a->interval.start < b->interval.start ? -1 : 1;
    return (a->utterance > b->utterance) - (a->utterance < b->utterance);
}

/* Appends `name`, with the bytes in `reserved`, control bytes and % as %XX.  A leading byte in
 * `reserved_first` is escaped too. */
static void add_percent_encoded(Buffer *out, StringView name, const char *reserved,
                                const char *reserved_first)
{
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char byte = (unsigned char)name.bytes[i];
        const bool is_reserved =
            byte < ' ' || byte == '%' || strchr(reserved, byte) || (!i && strchr(reserved_first, byte));
        buffer_printf(out, is_reserved ? "%%%02X" : "%c", byte);
    }
}

void write_ctm(const Corpus *corpus, const Timeline *timelines, bool by_phone, bool has_confidences)
{
    RecordedInterval *lines = allocate(0, sizeof *lines);
    size_t count = 0, capacity = 0;
    for (size_t index = 0; index < corpus->count; index++) {
        const Tier *tier = by_phone ? &timelines[index].phones : &timelines[index].words;
        lines = reserve(lines, &capacity, count + tier->count, sizeof *lines);
        for (size_t i = 0; i < tier->count; i++)
            if (tier->items[i].label.length)
                lines[count++] = (RecordedInterval){get_recording_name(corpus, index), tier->items[i], index};
    }
    qsort(lines, count, sizeof *lines, compare_intervals);
    Buffer out = {};
    for (const RecordedInterval *line = lines; line < lines + count; line++) {
        add_percent_encoded(&out, line->recording, " ", ";"); /* ;; starts a comment */
        buffer_printf(&out, " 1 %.4f %.4f ", line->interval.start, line->interval.end - line->interval.start);
        buffer_add(&out, line->interval.label);
        if (has_confidences)
            buffer_printf(&out, " %.4f", line->interval.score);
        buffer_add(&out, view_of("\n"));
        output_drain(&out);
    }
    free(out.bytes);
    free(lines);
}

/* Appends the inside of a TextGrid string, in which a quote is doubled. */
static void add_string_body(Buffer *out, StringView text)
{
    for (size_t i = 0; i < text.length; i++)
        buffer_add(out, text.bytes[i] == '"' ? view_of("\"\"") : (StringView){text.bytes + i, 1});
}

/* The utterances of one speaker that do not overlap, which share a word tier and a phone tier. */
typedef struct {
    StringView speaker;
    Timeline timeline;
    double end;
} Track;

/* An interval tier must cover its whole time range, so silence fills the space before each interval. */
static void append_tier(Tier *tier, const Tier *added, double end)
{
    for (size_t i = 0; i <= added->count; i++) {
        tier_add(tier, (Interval){.start = tier->count ? tier->items[tier->count - 1].end : 0,
                                  .end = i < added->count ? added->items[i].start : end});
        if (i < added->count)
            tier_add(tier, added->items[i]);
    }
}

static void format_tier(Buffer *out, size_t number, StringView speaker, const char *name, Tier *tier,
                        double end)
{
    append_tier(tier, &(Tier){}, end);
    buffer_printf(out, "    item [%zu]:\n        class = \"IntervalTier\"\n        name = \"", number);
    add_string_body(out, speaker);
    buffer_printf(out, "%s%s\"\n        xmin = 0\n        xmax = %.4f\n        intervals: size = %zu\n",
                  speaker.length ? " - " : "", name, end, tier->count);
    for (size_t i = 0; i < tier->count; i++) {
        buffer_printf(out,
                      "        intervals [%zu]:\n            xmin = %.4f\n            xmax = %.4f\n          "
                      "  text = \"",
                      i + 1, tier->items[i].start, tier->items[i].end);
        add_string_body(out, tier->items[i].label);
        buffer_printf(out, "\"\n");
    }
    free(tier->items);
}

/* Formats the utterances of one recording, sorted by start, in Praat's long text format. */
static void format_textgrid(const Corpus *corpus, const Timeline *timelines,
                            const RecordedInterval *utterances, size_t count, Buffer *out)
{
    Track *tracks = allocate(count, sizeof *tracks);
    size_t track_count = 0;
    double end = 0;
    bool has_phones = false;
    for (const RecordedInterval *item = utterances; item < utterances + count; item++) {
        const StringView speaker =
            corpus_has_speakers(corpus)
                ? symbol_table_name(corpus->speaker_names,
                                    (Symbol)corpus->utterances[item->utterance].speaker)
                : view_of("");
        Track *track = tracks;
        while (track < tracks + track_count &&
               (!view_equals(track->speaker, speaker) || track->end > item->interval.start))
            track++;
        track_count += track == tracks + track_count;
        track->speaker = speaker;
        track->end = item->interval.end;
        append_tier(&track->timeline.words, &timelines[item->utterance].words, track->end);
        if (timelines[item->utterance].phones.count)
            append_tier(&track->timeline.phones, &timelines[item->utterance].phones, track->end);
        has_phones |= timelines[item->utterance].phones.count > 0;
        end = MAX(end, track->end);
    }
    buffer_printf(out,
                  "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0\nxmax = %.4f\ntiers? "
                  "<exists>\nsize = %zu\nitem []:\n",
                  end, track_count * (1 + has_phones));
    for (size_t i = 0, number = 1; i < track_count; i++) {
        const StringView speaker = track_count > 1 ? tracks[i].speaker : view_of("");
        format_tier(out, number++, speaker, "words", &tracks[i].timeline.words, end);
        if (has_phones)
            format_tier(out, number++, speaker, "phones", &tracks[i].timeline.phones, end);
    }
    free(tracks);
}

/* Writes a temporary file and renames it, so that a failure leaves an existing file intact. */
static void replace_file(const char *directory, StringView recording, StringView content)
{
    Buffer path = {}, temporary = {};
    buffer_printf(&path, "%s/", directory);
    add_percent_encoded(&path, recording, "/", ".");
    buffer_printf(&path, ".TextGrid%c", '\0');
    buffer_printf(&temporary, "%s/.textgrid.%ld%c", directory, (long)getpid(), '\0');
    FILE *file = fopen(temporary.bytes, "wx");
    const bool is_written = file && fwrite(content.bytes, 1, content.length, file) == content.length;
    if (!file || fclose(file) != 0 || !is_written || rename(temporary.bytes, path.bytes) != 0) {
        const int error = errno;
        if (file)
            unlink(temporary.bytes);
        die("%s: %s", path.bytes, strerror(error));
    }
    free(path.bytes);
    free(temporary.bytes);
}

void write_textgrids(const Corpus *corpus, const Timeline *timelines, const char *directory)
{
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        die("%s: %s", directory, strerror(errno));
    RecordedInterval *utterances = allocate(corpus->count, sizeof *utterances);
    size_t count = 0;
    for (size_t index = 0; index < corpus->count; index++) {
        const Utterance *utterance = &corpus->utterances[index];
        const Interval whole = {.start = get_boundary_time(utterance, 0),
                                .end = get_boundary_time(utterance, (double)utterance->frames)};
        if (!utterance->is_skipped)
            utterances[count++] = (RecordedInterval){get_recording_name(corpus, index), whole, index};
    }
    qsort(utterances, count, sizeof *utterances, compare_intervals);
    Buffer out = {};
    for (size_t first = 0, end = 0; first < count; first = end, out.length = 0) {
        while (end < count && view_equals(utterances[end].recording, utterances[first].recording))
            end++;
        format_textgrid(corpus, timelines, utterances + first, end - first, &out);
        replace_file(directory, utterances[first].recording, buffer_view(&out));
    }
    free(out.bytes);
    free(utterances);
}
