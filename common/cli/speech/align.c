/* phone-align: aligns transcripts and writes the times of their phones or words. */
#include "base/output.h"
#include "cli/speech/commands.h"
#include "cli/speech/inputs.h"
#include "cli/speech/time_formats.h"
#include "speech/decode/forced_alignment.h"

/* Wider than in training, because the audio may match the model less well. */
static constexpr double DEFAULT_BEAM = 200.0;

static void format_rows(const SpeechModel *speech, StringView name, const Timeline *timeline,
                        const Options *options, Buffer *out)
{
    const Interval *word = timeline->words.items;
    Buffer phones = {};
    for (size_t i = 0; i < timeline->phones.count; i++) {
        const Interval *phone = &timeline->phones.items[i];
        while (word->end < phone->end)
            word++;
        buffer_add(&phones, view_of(phones.length ? " " : ""));
        buffer_add(&phones, phone->label.length ? phone->label : symbol_table_name(speech->phones, SILENCE));
        if (options->words && phone->end < word->end)
            continue;
        const Interval *row = options->words ? word : phone;
        buffer_add(out, name);
        buffer_printf(out, "\t%.4f\t%.4f", row->start, row->end);
        record_add_text(out, word->label.length ? word->label : view_of("<sil>"));
        record_add_text(out, buffer_view(&phones));
        if (options->scores)
            buffer_printf(out, "\t%.2f", row->score);
        buffer_add(out, view_of("\n"));
        phones.length = 0;
    }
    free(phones.bytes);
}

static void write_table(const SpeechInputs *inputs, const Timeline *timelines, const Options *options)
{
    Buffer out = {};
    buffer_printf(&out, UTTERANCE_COLUMN "\tstart\tend\tword\tphone%s\n", options->scores ? "\tscore" : "");
    for (size_t index = 0; index < inputs->corpus->count; index++) {
        format_rows(inputs->speech, corpus_get_name(inputs->corpus, index), &timelines[index], options, &out);
        output_drain(&out);
    }
    free(out.bytes);
}

void run_phone_align(const Options *options)
{
    const TimeFormat format = get_time_format(options);
    if (options->scores && format != TIME_FORMAT_TSV)
        die_usage("--scores cannot be used with --format %s", options->format);
    SpeechInputs inputs = speech_inputs_read_transcribed(options, false);
    const ForcedAlignmentConfig config = {get_option_or(options->beam, DEFAULT_BEAM), options->min_score,
                                          options->scores};
    Timeline *timelines = align_corpus(inputs.speech, inputs.corpus, config);
    if (format == TIME_FORMAT_TEXTGRID)
        write_textgrids(inputs.corpus, timelines, options->output_directory);
    else if (format == TIME_FORMAT_CTM)
        write_ctm(inputs.corpus, timelines, !options->words, false);
    else
        write_table(&inputs, timelines, options);
    timelines_free(timelines, inputs.corpus->count);
    speech_inputs_close(&inputs);
}
