/* phone-decode: decodes a feature table and writes the hypotheses. */
#include "base/output.h"
#include "cli/speech/commands.h"
#include "cli/speech/inputs.h"
#include "cli/speech/time_formats.h"
#include "speech/decode/word_errors.h"
#include "speech/normalization.h"

static void format_hypotheses(const Lexicon *lexicon, StringView name, const HypothesisList *list,
                              bool is_ranked, Buffer *out)
{
    for (size_t rank = 0; rank < list->count; rank++) {
        const Transcript transcript = list->items[rank].transcript;
        buffer_add(out, name);
        if (is_ranked)
            buffer_printf(out, "\t%zu\t%.2f", rank + 1, list->items[rank].score);
        buffer_add(out, view_of("\t"));
        for (size_t i = 0; i < transcript.count; i++) {
            buffer_add(out, view_of(i ? " " : ""));
            buffer_add(out, symbol_table_name(lexicon->words, transcript.words[i]));
        }
        buffer_add(out, view_of("\n"));
    }
}

static void format_words(StringView name, const Tier *words, Buffer *out)
{
    for (size_t i = 0; i < words->count; i++) {
        buffer_add(out, name);
        buffer_printf(out, "\t%.4f\t%.4f", words->items[i].start, words->items[i].end);
        record_add_text(out, words->items[i].label);
        buffer_printf(out, "\t%.4f\n", words->items[i].score);
    }
}

static Timeline *make_timelines(const Corpus *corpus, const Lexicon *lexicon, const HypothesisList *lists)
{
    Timeline *timelines = allocate(corpus->count, sizeof *timelines);
    for (size_t index = 0; index < corpus->count; index++) {
        const Utterance *utterance = &corpus->utterances[index];
        const Hypothesis *best = lists[index].items;
        for (size_t i = 0; i < best->transcript.count; i++)
            tier_add(&timelines[index].words,
                     (Interval){get_boundary_time(utterance, (double)best->timings[i].start),
                                get_boundary_time(utterance, (double)best->timings[i].end),
                                symbol_table_name(lexicon->words, best->transcript.words[i]),
                                best->timings[i].confidence});
    }
    return timelines;
}

static void write_results(const SpeechInputs *inputs, const HypothesisList *lists, TimeFormat format,
                          const Options *options)
{
    const Corpus *corpus = inputs->corpus;
    Timeline *timelines = make_timelines(corpus, inputs->speech->lexicon, lists);
    Buffer out = {};
    if (format == TIME_FORMAT_TEXTGRID)
        write_textgrids(corpus, timelines, options->output_directory);
    else if (format == TIME_FORMAT_CTM)
        write_ctm(corpus, timelines, false, true);
    for (size_t index = 0; index < corpus->count && format == TIME_FORMAT_TSV; index++) {
        if (options->words)
            format_words(corpus_get_name(corpus, index), &timelines[index].words, &out);
        else if (!options->live || lists[index].items[0].transcript.count)
            format_hypotheses(inputs->speech->lexicon, corpus_get_name(corpus, index), &lists[index],
                              options->nbest != UNSET, &out);
        output_drain(&out);
    }
    output_flush();
    free(out.bytes);
    timelines_free(timelines, corpus->count);
}

static void warn_about_incomplete_paths(const Corpus *corpus, const HypothesisList *lists)
{
    NameList incomplete = {};
    for (size_t index = 0; index < corpus->count; index++)
        if (!lists[index].items[0].is_complete)
            name_list_add(&incomplete, corpus_get_name(corpus, index));
    if (incomplete.count)
        warning("%zu utterance%s with no complete path (too short or truncated): %s", incomplete.count,
                get_plural_suffix(incomplete.count), incomplete.shown);
}

/* Decodes the corpus's current utterances, and writes the results. */
static void decode_utterances(const SpeechInputs *inputs, Decoder *decoder, TimeFormat format, bool is_first,
                              const Options *options)
{
    Corpus *corpus = inputs->corpus;
    corpus_normalize(corpus, inputs->speech, options->live);
    const TranscriptTable references =
        options->reference ? transcripts_read(options->reference, corpus, inputs->speech->lexicon)
                           : (TranscriptTable){};
    HypothesisList *lists = decoder_run(decoder, corpus);
    warn_about_incomplete_paths(corpus, lists);
    if (is_first && format == TIME_FORMAT_TSV)
        output_write(view_of(options->words            ? UTTERANCE_COLUMN "\tstart\tend\tword\tconfidence\n"
                             : options->nbest != UNSET ? UTTERANCE_COLUMN "\trank\tscore\ttext\n"
                                                       : UTTERANCE_COLUMN "\ttext\n"));
    write_results(inputs, lists, format, options);
    if (options->reference)
        report_word_errors(corpus, lists, &references, inputs->speech->lexicon);
    for (size_t index = 0; index < corpus->count && references.items; index++)
        free(references.items[index].words);
    free(references.items);
    hypothesis_lists_free(lists, corpus->count);
}

void run_phone_decode(const Options *options)
{
    const TimeFormat format = get_time_format(options);
    if (options->nbest != UNSET && (options->words || format != TIME_FORMAT_TSV))
        die_usage("--nbest cannot be used with --words, --format ctm or --format textgrid");
    if (options->live && format == TIME_FORMAT_TEXTGRID)
        die_usage("--live cannot be used with --format textgrid");
    SpeechInputs inputs = speech_inputs_open(options, false);
    const Lexicon *lexicon = inputs.speech->lexicon;
    LanguageModel *lm = options->lm ? lm_read_arpa(options->lm, lexicon) : lm_new_uniform(lexicon);
    const DecoderConfig config = {
        .search = {.lm_weight = get_option_or(options->lm_weight, DEFAULT_LM_WEIGHT),
                   .word_penalty = get_option_or(options->word_penalty, DEFAULT_WORD_PENALTY),
                   .beam = get_option_or(options->beam, DECODING_BEAM)},
        .is_isolated = options->isolated,
        .has_confidences = options->words || format == TIME_FORMAT_CTM,
        .max_hypotheses = options->nbest == UNSET ? 1 : (size_t)options->nbest};
    Decoder *decoder = decoder_new(inputs.speech, lm, config);
    speech_inputs_open_features(&inputs, options);
    if (options->live) {
        for (bool is_first = true; corpus_read_next(inputs.corpus); is_first = false)
            decode_utterances(&inputs, decoder, format, is_first, options);
    } else {
        corpus_read_all(inputs.corpus);
        decode_utterances(&inputs, decoder, format, true, options);
    }
    decoder_free(decoder);
    lm_free(lm);
    speech_inputs_close(&inputs);
}
