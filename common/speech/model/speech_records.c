#include "speech/model/speech_records.h"
#include "emission/gaussian.h"
#include "speech/frontend/mfcc.h"
#include "text/number.h"

#include <math.h>

typedef struct {
    SpeechModel *speech;
    bool has_tree[MAX_PHONES][PHONE_STATES];
    size_t transform_rows, unadapted_count;
} SpeechRecordParser;

static Symbol find_declared(const SymbolTable *symbols, const Record *record, size_t field_index,
                            const char *symbol_type)
{
    const Symbol symbol = symbols ? symbol_table_find(symbols, record->fields[field_index]) : NO_SYMBOL;
    if (symbol == NO_SYMBOL)
        die_at(record->location, "there is no %s '%.*s'; declare it before this record", symbol_type,
               VIEW_ARGS(record->fields[field_index]));
    return symbol;
}

static void require_field_range(const Record *record, size_t min_count, size_t max_count, const char *usage)
{
    record_require_fields(record, MIN(MAX(record->count - 1, min_count), max_count), usage);
}

static void read_version(SpeechRecordParser *, const Record *record)
{
    record_require_fields(record, 1, "VERSION");
    if (record_parse_index(record, 1, 1, INT32_MAX) > SPEECH_FORMAT)
        die_at(record->location, "speech format %.*s is newer than this program's %d; upgrade the toolkit",
               VIEW_ARGS(record->fields[1]), SPEECH_FORMAT);
}

static void read_phones(SpeechRecordParser *parser, const Record *record)
{
    SymbolTable *phones = parser->speech->phones;
    require_field_range(record, 1, MAX_PHONES, "SILENCE PHONE...");
    if (symbol_table_count(phones))
        die_at(record->location, "duplicate phones record; list all phones in one");
    for (size_t field_index = 1; field_index < record->count; field_index++)
        if ((size_t)symbol_table_add(phones, record->fields[field_index]) != field_index - 1)
            die_at(record->location, "phone '%.*s' is listed twice", VIEW_ARGS(record->fields[field_index]));
}

static void read_word(SpeechRecordParser *parser, const Record *record)
{
    Phone phones[MAX_WORD_PHONES];
    require_field_range(record, 2, MAX_WORD_PHONES + 1, "WORD PHONE...");
    if (record->count == 3 && view_is(record->fields[2], GARBAGE_NAME) &&
        symbol_table_find(parser->speech->phones, record->fields[2]) == NO_SYMBOL) {
        lexicon_add_word(parser->speech->lexicon, record->fields[1], WORD_NOISE);
        return;
    }
    for (size_t field_index = 2; field_index < record->count; field_index++)
        phones[field_index - 2] = (Phone)find_declared(parser->speech->phones, record, field_index, "phone");
    lexicon_add(parser->speech->lexicon, record->fields[1], phones, record->count - 2, record->location);
}

static void read_pair(SpeechRecordParser *parser, const Record *record)
{
    record_require_fields(record, 3, "BEFORE AFTER COUNT");
    word_pairs_add(&parser->speech->pairs, record->fields[1], record->fields[2],
                   (double)record_parse_index(record, 3, 1, UINT32_MAX));
}

static void read_class(SpeechRecordParser *parser, const Record *record)
{
    PhoneSet set = {{}};
    require_field_range(record, 2, MAX_PHONES + 1, "NAME PHONE...");
    for (size_t field_index = 2; field_index < record->count; field_index++)
        phone_set_add(&set, (unsigned)find_declared(parser->speech->phones, record, field_index, "phone"));
    phone_classes_add(&parser->speech->forest.classes, record->fields[1], &set);
}

static Symbol read_word_position_class(const Record *record, size_t field_index)
{
    for (Symbol class = 0; class < WORD_POSITION_CLASS_COUNT; class++)
        if (view_is(record->fields[field_index], word_position_classes[class].name))
            return class;
    die_at(record->location,
           "'%.*s' is not a word position; use first, inner, last, alone, opening or closing",
           VIEW_ARGS(record->fields[field_index]));
}

static size_t take_field(const Record *record, size_t *next)
{
    if (*next == record->count)
        die_at(record->location, "the tree is truncated; a question needs a class and two branches");
    return (*next)++;
}

static uint32_t read_node(SpeechModel *speech, const Record *record, size_t *next, int depth)
{
    Forest *forest = &speech->forest;
    const size_t field_index = take_field(record, next);
    Question question = {};
    while (question.field < CONTEXT_FIELD_COUNT &&
           !view_is(record->fields[field_index], context_field_names[question.field]))
        question.field++;
    if (question.field == CONTEXT_FIELD_COUNT)
        return forest_add_leaf(forest,
                               (State)find_declared(speech->model->names, record, field_index, "state"));
    if (depth == MAX_TREE_DEPTH)
        die_at(record->location, "the tree is deeper than the limit of %d questions", MAX_TREE_DEPTH);
    const size_t class = take_field(record, next);
    question.class = question.field == CONTEXT_WORD_POSITION
                         ? read_word_position_class(record, class)
                         : find_declared(forest->classes.keys, record, class, "class");
    const uint32_t yes = read_node(speech, record, next, depth + 1);
    const uint32_t no = read_node(speech, record, next, depth + 1);
    const uint32_t node = forest_add_leaf(forest, 0);
    forest->nodes[node] = (TreeNode){.question = question, .yes = yes, .no = no};
    return node;
}

static void read_tree(SpeechRecordParser *parser, const Record *record)
{
    require_field_range(record, 3, SIZE_MAX, "PHONE POSITION NODE");
    const Symbol phone = find_declared(parser->speech->phones, record, 1, "phone");
    const size_t position = record_parse_index(record, 2, 1, PHONE_STATES) - 1;
    if (parser->has_tree[phone][position])
        die_at(record->location, "duplicate tree for this phone and position");
    if (phone == SILENCE && record->count > 4)
        die_at(record->location, "silence has no context; its tree must be one state");
    parser->has_tree[phone][position] = true;
    size_t next = 3;
    parser->speech->forest.roots[phone][position] = read_node(parser->speech, record, &next, 0);
    if (next < record->count)
        die_at(record->location, "'%.*s' follows the end of the tree", VIEW_ARGS(record->fields[next]));
}

static void read_splice(SpeechRecordParser *parser, const Record *record)
{
    Projection *projection = &parser->speech->projection;
    require_field_range(record, 2, MAX_SPLICED_FRAMES + 1, "WIDTH OFFSET...");
    if (projection->offset_count)
        die_at(record->location, "duplicate splice record; list all offsets in one");
    projection->width = record_parse_index(record, 1, 1, FEATURE_COUNT);
    for (size_t field_index = 2; field_index < record->count; field_index++) {
        const double offset = record_parse_number(record, field_index);
        if (offset != floor(offset) || fabs(offset) > MAX_SPLICE_OFFSET)
            die_at(record->location, "an offset must be an integer of magnitude at most %d",
                   MAX_SPLICE_OFFSET);
        projection->offsets[projection->offset_count++] = (int)offset;
    }
    projection->matrix = allocate(projection_count_inputs(projection) * FRAME_WIDTH, sizeof(double));
    projection->matrix[projection_count_inputs(projection) * FRAME_WIDTH - 1] = 1;
}

static void read_transform(SpeechRecordParser *parser, const Record *record)
{
    const Projection *projection = &parser->speech->projection;
    if (!projection->offset_count || parser->transform_rows == FEATURE_COUNT)
        die_at(record->location, "transform records must follow a splice record, and number %d",
               FEATURE_COUNT);
    record_require_fields(record, projection_count_inputs(projection),
                          "a weight for each spliced number, then a constant");
    for (size_t input = 0; input < projection_count_inputs(projection); input++)
        projection->matrix[input * FRAME_WIDTH + parser->transform_rows] =
            record_parse_number(record, input + 1);
    parser->transform_rows++;
}

static void read_adapt(SpeechRecordParser *parser, const Record *record)
{
    record_require_fields(record, 1, "METHOD");
    if (!view_is(record->fields[1], "fmllr"))
        die_at(record->location, "unknown adaptation '%.*s'; expected fmllr", VIEW_ARGS(record->fields[1]));
    parser->speech->is_adaptive = true;
}

static void read_normalize(SpeechRecordParser *parser, const Record *record)
{
    record_require_fields(record, 1, "METHOD");
    if (!view_is(record->fields[1], "speech"))
        die_at(record->location, "unknown normalization '%.*s'; expected speech",
               VIEW_ARGS(record->fields[1]));
    parser->speech->normalizes_speech = true;
}

static void read_bandwidth(SpeechRecordParser *parser, const Record *record)
{
    record_require_fields(record, 1, "HZ");
    parser->speech->bandwidth = (uint32_t)record_parse_index(record, 1, MIN_BANDWIDTH, MAX_BANDWIDTH);
}

/* A first variance of 0 marks a component that has not been read. */
static void read_unadapted(SpeechRecordParser *parser, const Record *record)
{
    SpeechModel *speech = parser->speech;
    record_require_fields(record, 3 + 2 * FEATURE_COUNT, "STATE COMPONENT WEIGHT MEAN... VARIANCE...");
    if (!speech->unadapted) {
        speech->unadapted = model_copy(speech->model);
        const Emission *gaussian = model_get_gaussian(speech->unadapted);
        for (size_t pdf_id = 0; pdf_id < speech->model->pdf_count; pdf_id++)
            for (size_t m = 0; m < gaussian_count_components(gaussian, pdf_id); m++)
                *gaussian_get_component(gaussian, pdf_id, m).covariance = 0;
    }
    const Emission *gaussian = model_get_gaussian(speech->unadapted);
    const size_t pdf_id = speech->model->pdf_ids[find_declared(speech->model->names, record, 1, "state")];
    const GaussianComponent component = gaussian_get_component(
        gaussian, pdf_id, record_parse_index(record, 2, 1, gaussian_count_components(gaussian, pdf_id)) - 1);
    if (*component.covariance > 0)
        die_at(record->location, "duplicate unadapted record for this state and component");
    *component.weight = record_parse_probability(record, 3);
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        component.mean[i] = record_parse_number(record, 4 + i);
        if (!((component.covariance[i] = record_parse_number(record, 4 + FEATURE_COUNT + i)) > 0))
            die_at(record->location, "a variance must be above 0");
    }
    parser->unadapted_count++;
}

static void read_basis(SpeechRecordParser *parser, const Record *record)
{
    TransformBasis *basis = &parser->speech->basis;
    record_require_fields(record, 1 + FRAME_WIDTH * FEATURE_COUNT, "LOG_DETERMINANT WEIGHT...");
    if (basis->count == MAX_BASIS_SIZE)
        die_at(record->location, "more than the limit of %d basis records", MAX_BASIS_SIZE);
    if (!basis->elements)
        basis->elements = allocate(MAX_BASIS_SIZE, sizeof(BasisElement));
    BasisElement *element = &basis->elements[basis->count++];
    element->log_determinant = record_parse_number(record, 1);
    element->matrix[FEATURE_COUNT][FEATURE_COUNT] = basis->count == 1;
    for (size_t i = 0; i < FRAME_WIDTH; i++)
        for (size_t j = 0; j < FEATURE_COUNT; j++)
            element->matrix[i][j] = record_parse_number(record, 2 + i * FEATURE_COUNT + j);
}

static const struct {
    const char *word;
    void (*read)(SpeechRecordParser *parser, const Record *record);
} record_types[] = {
    {"word", read_word},           {"speech", read_version},      {"phones", read_phones},
    {"class", read_class},         {"splice", read_splice},       {"transform", read_transform},
    {"tree", read_tree},           {"adapt", read_adapt},         {"pair", read_pair},
    {"normalize", read_normalize}, {"bandwidth", read_bandwidth}, {"unadapted", read_unadapted},
    {"basis", read_basis},
};

static void check_complete(const SpeechRecordParser *parser, SourceLocation location)
{
    const SpeechModel *speech = parser->speech;
    if (!symbol_table_count(speech->lexicon->entries))
        die_at(location, "the speech model has no words");
    for (Symbol phone = 0; phone < (Symbol)symbol_table_count(speech->phones); phone++)
        for (int position = 0; position < PHONE_STATES; position++)
            if (!parser->has_tree[phone][position])
                die_at(location, "phone '%.*s' has no tree for position %d",
                       VIEW_ARGS(symbol_table_name(speech->phones, phone)), position + 1);
    if (speech->projection.offset_count && parser->transform_rows != FEATURE_COUNT)
        die_at(location, "%zu transform records where %d are needed", parser->transform_rows, FEATURE_COUNT);
    if (speech->unadapted && parser->unadapted_count != speech_count_gaussians(speech))
        die_at(location, "%zu unadapted records where %zu are needed, one per Gaussian",
               parser->unadapted_count, speech_count_gaussians(speech));
}

void speech_read_records(SpeechModel *speech)
{
    const RecordList *list = &speech->model->speech;
    SpeechRecordParser parser = {.speech = speech};
    Scratch fields = {};
    for (size_t line = 0; line < list->count; line++) {
        const Record record = record_list_get_record(list, line, &fields);
        size_t type = 0;
        while (type < LENGTH(record_types) && !view_is(record.fields[0], record_types[type].word))
            type++;
        if (type == LENGTH(record_types))
            die_at(record.location, "unknown speech record '%.*s'; see hmm-speech(5)",
                   VIEW_ARGS(record.fields[0]));
        record_types[type].read(&parser, &record);
    }
    free(fields.bytes);
    check_complete(&parser, (SourceLocation){list->file, 0});
}

static void end_record(SpeechModel *speech, Buffer *line)
{
    record_list_add(&speech->model->speech, buffer_view(line), (SourceLocation){});
    line->length = 0;
}

static void add_phone(const SpeechModel *speech, unsigned phone, Buffer *line)
{
    record_add_text(line, symbol_table_name(speech->phones, (Symbol)phone));
}

static void begin_word_record(const Lexicon *lexicon, Symbol word, Buffer *line)
{
    buffer_printf(line, "word");
    record_add_text(line, symbol_table_name(lexicon->words, word));
}

static void write_words(SpeechModel *speech, Buffer *line)
{
    const Lexicon *lexicon = speech->lexicon;
    for (Symbol word = 0; word < (Symbol)symbol_table_count(lexicon->words); word++) {
        const WordType type = lexicon->types[word];
        if (type == WORD_SILENT || type == WORD_NOISE) {
            begin_word_record(lexicon, word, line);
            record_add_text(line, type == WORD_NOISE ? view_of(GARBAGE_NAME)
                                                     : symbol_table_name(speech->phones, SILENCE));
            end_record(speech, line);
        }
        for (Symbol entry = lexicon->first[word]; entry != NO_SYMBOL; entry = lexicon->next[entry]) {
            const Pronunciation pronunciation = lexicon_get_entry(lexicon, entry);
            begin_word_record(lexicon, word, line);
            for (unsigned i = 0; i < pronunciation.length; i++)
                add_phone(speech, pronunciation.phones[i], line);
            end_record(speech, line);
        }
    }
}

static void write_pairs(SpeechModel *speech, Buffer *line)
{
    const WordPairs *pairs = &speech->pairs;
    for (Symbol pair = 0; (size_t)pair < pairs->count; pair++) {
        buffer_printf(line, "pair");
        record_add_text(line, symbol_table_name(pairs->keys, pair));
        buffer_printf(line, "\t%.0f", MIN(((const double *)pairs->items)[pair], UINT32_MAX));
        end_record(speech, line);
    }
}

/* Writes only the classes that a question uses. */
static void write_classes(SpeechModel *speech, Buffer *line)
{
    const Forest *forest = &speech->forest;
    bool *is_used = allocate(forest->classes.count, sizeof *is_used);
    for (const TreeNode *node = forest->nodes; node < forest->nodes + forest->count; node++)
        if (!node->is_leaf && node->question.field != CONTEXT_WORD_POSITION)
            is_used[node->question.class] = true;
    for (size_t class = 0; class < forest->classes.count; class++) {
        if (!is_used[class])
            continue;
        buffer_printf(line, "class");
        record_add_text(line, symbol_table_name(forest->classes.keys, (Symbol)class));
        FOR_EACH_PHONE (phone, phone_classes_get(&forest->classes, (Symbol)class))
            add_phone(speech, phone, line);
        end_record(speech, line);
    }
    free(is_used);
}

static void add_node(const SpeechModel *speech, uint32_t index, Buffer *line)
{
    const TreeNode *node = &speech->forest.nodes[index];
    if (node->is_leaf) {
        record_add_text(line, symbol_table_name(speech->model->names, (Symbol)node->state));
        return;
    }
    record_add_text(line, view_of(context_field_names[node->question.field]));
    record_add_text(line, forest_get_class_name(&speech->forest, node->question));
    add_node(speech, node->yes, line);
    add_node(speech, node->no, line);
}

static void write_projection(SpeechModel *speech, Buffer *line)
{
    const Projection *projection = &speech->projection;
    buffer_printf(line, "splice\t%zu", projection->width);
    for (size_t tap = 0; tap < projection->offset_count; tap++)
        buffer_printf(line, "\t%d", projection->offsets[tap]);
    end_record(speech, line);
    for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
        buffer_printf(line, "transform");
        for (size_t input = 0; input < projection_count_inputs(projection); input++)
            record_add_numbers(line, &projection->matrix[input * FRAME_WIDTH + feature], 1);
        end_record(speech, line);
    }
}

/* Six digits suffice for parameters that are only scored, in single precision. */
static void add_rounded_numbers(Buffer *line, const double *values, size_t count)
{
    buffer_commit(line, format_g6_cells(buffer_reserve(line, (count + 1) * NUMBER_CAPACITY), values, count));
}

static void write_basis(SpeechModel *speech, Buffer *line)
{
    for (size_t k = 0; k < speech->basis.count; k++) {
        buffer_printf(line, "basis");
        add_rounded_numbers(line, &speech->basis.elements[k].log_determinant, 1);
        for (size_t i = 0; i < FRAME_WIDTH; i++)
            add_rounded_numbers(line, speech->basis.elements[k].matrix[i], FEATURE_COUNT);
        end_record(speech, line);
    }
}

static void write_unadapted(SpeechModel *speech, Buffer *line)
{
    const Model *model = speech->unadapted;
    const Emission *gaussian = model_get_gaussian(model);
    for (State state = 0, pdf_id = 0; state < model->states; state++) {
        if (model->pdf_ids[state] != pdf_id)
            continue;
        for (size_t m = 0; m < gaussian_count_components(gaussian, pdf_id); m++) {
            const GaussianComponent component = gaussian_get_component(gaussian, pdf_id, m);
            buffer_printf(line, "unadapted\t%s\t%zu", symbol_table_name(model->names, (Symbol)state).bytes,
                          m + 1);
            add_rounded_numbers(line, component.weight, 1);
            add_rounded_numbers(line, component.mean, FEATURE_COUNT);
            add_rounded_numbers(line, component.covariance, FEATURE_COUNT);
            end_record(speech, line);
        }
        pdf_id++;
    }
}

void speech_write_records(SpeechModel *speech)
{
    const unsigned phones = (unsigned)symbol_table_count(speech->phones);
    Buffer line = {};
    record_list_free(&speech->model->speech);
    speech->model->speech = (RecordList){};
    buffer_printf(&line, "speech\t%d", SPEECH_FORMAT);
    end_record(speech, &line);
    buffer_printf(&line, "phones");
    for (unsigned phone = 0; phone < phones; phone++)
        add_phone(speech, phone, &line);
    end_record(speech, &line);
    write_words(speech, &line);
    write_pairs(speech, &line);
    write_classes(speech, &line);
    for (unsigned phone = 0; phone < phones; phone++)
        for (int position = 0; position < PHONE_STATES; position++) {
            buffer_printf(&line, "tree");
            add_phone(speech, phone, &line);
            buffer_printf(&line, "\t%d", position + 1);
            add_node(speech, speech->forest.roots[phone][position], &line);
            end_record(speech, &line);
        }
    if (speech->projection.offset_count)
        write_projection(speech, &line);
    if (speech->is_adaptive) {
        buffer_printf(&line, "adapt\tfmllr");
        end_record(speech, &line);
    }
    if (speech->normalizes_speech) {
        buffer_printf(&line, "normalize\tspeech");
        end_record(speech, &line);
    }
    if (speech->bandwidth) {
        buffer_printf(&line, "bandwidth\t%u", speech->bandwidth);
        end_record(speech, &line);
    }
    if (speech->unadapted)
        write_unadapted(speech, &line);
    write_basis(speech, &line);
    free(line.bytes);
}
