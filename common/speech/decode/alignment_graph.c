#include "speech/decode/alignment_graph.h"

/* A garbage word has a unit for each few bytes of its name, which sets its minimum duration. */
enum { BYTES_PER_GARBAGE_UNIT = 3, MAX_GARBAGE_UNITS = 4 };

typedef struct {
    size_t first, end;
} UnitRange;

void alignment_graph_free(AlignmentGraph *graph)
{
    free(graph->units);
    free(graph->sources);
    free(graph->variants.items);
}

static unsigned count_garbage_units(const Lexicon *lexicon, Symbol word)
{
    const size_t length =
        lexicon->types[word] == WORD_NOISE ? 0 : symbol_table_name(lexicon->words, word).length;
    return (unsigned)MIN(MAX(length / BYTES_PER_GARBAGE_UNIT, 1), MAX_GARBAGE_UNITS);
}

size_t transcript_count_min_frames(const Lexicon *lexicon, Transcript transcript)
{
    size_t phones = 0;
    for (size_t i = 0; i < transcript.count; i++) {
        unsigned shortest = lexicon->types[transcript.words[i]] == WORD_SPOKEN
                                ? MAX_WORD_PHONES
                                : count_garbage_units(lexicon, transcript.words[i]);
        for (Symbol entry = lexicon->first[transcript.words[i]]; entry != NO_SYMBOL;
             entry = lexicon->next[entry])
            shortest = MIN(shortest, lexicon_get_entry(lexicon, entry).length);
        phones += shortest;
    }
    return MAX(phones, 1) * PHONE_STATES;
}

static void link_sources(AlignmentGraph *graph, size_t target, UnitRange sources)
{
    PhoneUnit *unit = &graph->units[target];
    unit->first_source = (uint32_t)graph->source_count;
    for (size_t source = sources.first; source < sources.end; source++) {
        PhoneUnit *predecessor = &graph->units[source];
        if (is_word_end(predecessor->word_position) != is_word_start(unit->word_position) ||
            !phone_set_has(&graph->variants.items[source].rights, unit->phone) ||
            !phone_set_has(&graph->variants.items[target].lefts, predecessor->phone))
            continue;
        graph->sources =
            reserve(graph->sources, &graph->source_capacity, graph->source_count + 1, sizeof(uint32_t));
        graph->sources[graph->source_count++] = (uint32_t)source;
        predecessor->successor_end = (uint32_t)target + 1;
    }
    unit->end_source = (uint32_t)graph->source_count;
}

/* Creates a copy of `prototype` for each variant that has no unit yet. */
static UnitRange add_units(AlignmentGraph *graph, PhoneUnit prototype, UnitRange sources)
{
    const UnitRange added = {graph->count, graph->variants.count};
    graph->units = reserve(graph->units, &graph->capacity, graph->count = added.end, sizeof(PhoneUnit));
    for (size_t unit = added.first; unit < added.end; unit++) {
        memcpy(prototype.states, graph->variants.items[unit].states, sizeof prototype.states);
        prototype.successor_end = (uint32_t)unit + 1;
        graph->units[unit] = prototype;
        link_sources(graph, unit, sources);
    }
    return added;
}

/* Adds a unit of silence or garbage, which accepts any context. */
static UnitRange add_context_free_unit(AlignmentGraph *graph, const SpeechModel *speech, PhoneUnit prototype,
                                       UnitRange sources)
{
    const PhoneSet silence = phone_set_of(SILENCE);
    forest_add_variants(&speech->forest, SILENCE, WORD_SINGLETON, &silence, &silence, &graph->variants);
    PhoneVariant *variant = &graph->variants.items[graph->count];
    memset(&variant->lefts, 0xff, sizeof variant->lefts);
    variant->rights = variant->lefts;
    for (int position = 0; position < PHONE_STATES && prototype.is_garbage; position++)
        variant->states[position] = get_garbage_state(speech);
    return add_units(graph, prototype, sources);
}

static void add_silence(AlignmentGraph *graph, const SpeechModel *speech, size_t word_index,
                        UnitRange sources)
{
    const PhoneUnit prototype = {.word_position = WORD_SINGLETON,
                                 .is_initial = !word_index,
                                 .word_index = (uint32_t)word_index,
                                 .word = NO_SYMBOL};
    add_context_free_unit(graph, speech, prototype, sources);
}

static void add_garbage_word(AlignmentGraph *graph, const SpeechModel *speech, Symbol word, size_t index,
                             UnitRange sources)
{
    const unsigned count = count_garbage_units(speech->lexicon, word);
    for (unsigned i = 0; i < count; i++) {
        const PhoneUnit prototype = {.word_position = (uint8_t)get_word_position(i, count),
                                     .is_initial = index == 0 && i == 0,
                                     .is_garbage = true,
                                     .word_index = (uint32_t)index,
                                     .word = word};
        sources = add_context_free_unit(graph, speech, prototype, sources);
    }
}

/* Returns silence plus the first (or last) phones of the word at `index`, if that word exists. */
static PhoneSet get_boundary_phones(const Lexicon *lexicon, Transcript transcript, size_t index, bool at_end)
{
    PhoneSet phones = phone_set_of(SILENCE);
    if (index >= transcript.count)
        return phones;
    for (Symbol entry = lexicon->first[transcript.words[index]]; entry != NO_SYMBOL;
         entry = lexicon->next[entry]) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
        phone_set_add(&phones, pronunciation.phones[at_end ? pronunciation.length - 1 : 0]);
    }
    return phones;
}

static void add_word(AlignmentGraph *graph, const SpeechModel *speech, Transcript transcript, size_t index,
                     UnitRange predecessor)
{
    const Lexicon *lexicon = speech->lexicon;
    const PhoneSet ends = get_boundary_phones(lexicon, transcript, index - 1, true);
    const PhoneSet starts = get_boundary_phones(lexicon, transcript, index + 1, false);
    for (Symbol entry = lexicon->first[transcript.words[index]]; entry != NO_SYMBOL;
         entry = lexicon->next[entry]) {
        const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
        UnitRange sources = predecessor;
        for (unsigned i = 0; i < pronunciation.length; i++) {
            const PhoneSet lefts = i ? phone_set_of(pronunciation.phones[i - 1]) : ends;
            const PhoneSet rights =
                i + 1 < pronunciation.length ? phone_set_of(pronunciation.phones[i + 1]) : starts;
            const PhoneUnit prototype = {.phone = pronunciation.phones[i],
                                         .word_position = (uint8_t)get_word_position(i, pronunciation.length),
                                         .is_initial = index == 0 && i == 0,
                                         .word_index = (uint32_t)index,
                                         .word = pronunciation.word};
            forest_add_variants(&speech->forest, prototype.phone, prototype.word_position, &lefts, &rights,
                                &graph->variants);
            sources = add_units(graph, prototype, sources);
        }
    }
}

void alignment_graph_build(AlignmentGraph *graph, const SpeechModel *speech, Transcript transcript)
{
    graph->count = graph->source_count = graph->variants.count = 0;
    add_silence(graph, speech, 0, (UnitRange){0, 0});
    UnitRange last = {0, 1}; /* the units of the previous word and its following silence */
    for (size_t index = 0; index < transcript.count; index++) {
        const size_t first = graph->count;
        if (speech->lexicon->types[transcript.words[index]] == WORD_SPOKEN)
            add_word(graph, speech, transcript, index, last);
        else
            add_garbage_word(graph, speech, transcript.words[index], index, last);
        add_silence(graph, speech, index + 1, (UnitRange){first, graph->count});
        last = (UnitRange){first, graph->count};
    }
    for (size_t unit = last.first; unit < last.end; unit++)
        graph->units[unit].is_final = is_word_end(graph->units[unit].word_position);
}
