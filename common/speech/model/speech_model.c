#include "speech/model/speech_model.h"

#include "emission/gaussian.h"
#include "model/file.h"
#include "speech/model/speech_records.h"

static void check_shape(const Model *model, SourceLocation location)
{
    const Emission *gaussian = model_get_gaussian(model);
    if (!gaussian || model->column_count != FEATURE_COUNT || gaussian->width != FEATURE_COUNT ||
        gaussian->has_matrices)
        die_at(location, "a speech model needs %d Gaussian columns with var records, and no others",
               FEATURE_COUNT);
    if (!model_has_transitions(model) || !model->stop)
        die_at(location, "a speech model needs trans and stop records");
    for (State state = 0; state < model->states; state++) {
        const size_t arc = model->arcs.first[state];
        if (model->arcs.first[state + 1] != arc + 1 || model->arcs.to[arc] != state ||
            !(model->stop[state] > 0))
            die_at(location, "state '%.*s' of a speech model needs a stop, and one trans, to itself",
                   VIEW_ARGS(symbol_table_name(model->names, (Symbol)state)));
    }
}

SpeechModel *speech_open(Model *model)
{
    if (!model->speech.count)
        die("this is not a speech model; make one with phone-train --lexicon");
    SpeechModel *speech = allocate(1, sizeof *speech);
    *speech = (SpeechModel){.model = model, .phones = symbol_table_new(), .lexicon = lexicon_new()};

    check_shape(model, (SourceLocation){model->speech.file, 0});
    speech_read_records(speech);
    return speech;
}

void speech_discard_unadapted(SpeechModel *speech)
{
    if (speech->unadapted)
        model_free(speech->unadapted);
    speech->unadapted = nullptr;
}

void speech_close(SpeechModel *speech)
{
    speech_discard_unadapted(speech);
    symbol_table_free(speech->phones);
    lexicon_free(speech->lexicon);
    keyed_array_clear(&speech->pairs);
    forest_free(&speech->forest);
    free(speech->projection.matrix);
    free(speech->basis.elements);
    free(speech);
}

void speech_free(SpeechModel *speech)
{
    model_free(speech->model);
    speech_close(speech);
}

SpeechModel *speech_new(const char *lexicon_path)
{
    SpeechModel *speech = allocate(1, sizeof *speech);
    speech->normalizes_speech = true;
    speech->phones = symbol_table_new();
    speech->lexicon = lexicon_read(lexicon_path, speech->phones);
    for (size_t phone = 0; phone < symbol_table_count(speech->phones); phone++)
        for (int position = 0; position < PHONE_STATES; position++)
            speech->forest.roots[phone][position] = forest_add_leaf(&speech->forest, 0);
    speech->model = model_new(feature_columns, FEATURE_COUNT, 1, COVARIANCE_DIAG);
    speech->model->sequence = UTTERANCE_COLUMN;
    speech_assign_leaf_states(speech);
    return speech;
}

void speech_replace_lexicon(SpeechModel *speech, const char *lexicon_path)
{
    lexicon_free(speech->lexicon);
    speech->lexicon = lexicon_read(lexicon_path, speech->phones);
}

typedef struct {
    Forest *forest;
    SymbolTable *names;
    State *sources;
    Buffer name;       /* PHONE_POSITION */
    size_t leaf_count; /* so far in this tree */
} LeafNamer;

static void name_leaves(LeafNamer *namer, uint32_t index, bool is_root)
{
    TreeNode *node = &namer->forest->nodes[index];
    if (!node->is_leaf) {
        name_leaves(namer, node->yes, false);
        name_leaves(namer, node->no, false);
        return;
    }
    const size_t prefix_length = namer->name.length;
    if (!is_root)
        buffer_printf(&namer->name, ".%zu", ++namer->leaf_count);
    const State state = (State)symbol_table_add(namer->names, buffer_view(&namer->name));
    namer->name.length = prefix_length;
    namer->sources[state] = node->state;
    node->state = state;
}

void speech_assign_leaf_states(SpeechModel *speech)
{
    LeafNamer namer = {
        &speech->forest, symbol_table_new(), allocate(speech->forest.count, sizeof(State)), {}, 0};
    for (Symbol phone = 0; phone < (Symbol)symbol_table_count(speech->phones); phone++)
        for (int position = 0; position < PHONE_STATES; position++) {
            namer.name.length = namer.leaf_count = 0;
            buffer_printf(&namer.name, "%s_%d", symbol_table_name(speech->phones, phone).bytes, position + 1);
            name_leaves(&namer, speech->forest.roots[phone][position], true);
        }
    Model *model = model_select_states(speech->model, namer.sources, symbol_table_count(namer.names));
    model_rename(model, namer.names);
    model_set_topology(model, TOPOLOGY_LOOPS);
    model_free(speech->model);
    speech->model = model;
    free(namer.sources);
    free(namer.name.bytes);
}

bool speech_is_tied(const SpeechModel *speech)
{
    return speech->forest.count > symbol_table_count(speech->phones) * PHONE_STATES;
}

size_t speech_count_gaussians(const SpeechModel *speech)
{
    size_t gaussians = 0;
    for (size_t pdf_id = 0; pdf_id < speech->model->pdf_count; pdf_id++)
        gaussians += gaussian_count_components(model_get_gaussian(speech->model), pdf_id);
    return gaussians;
}

void speech_write(SpeechModel *speech)
{
    speech_write_records(speech);
    model_write(speech->model);
}

void basis_element_add(BasisElement *into, double weight, const BasisElement *from)
{
    into->log_determinant += weight * from->log_determinant;
    for (size_t i = 0; i < FRAME_WIDTH; i++)
        for (size_t j = 0; j < FRAME_WIDTH; j++)
            into->matrix[i][j] += weight * from->matrix[i][j];
}

BasisElement basis_combine(const TransformBasis *basis, const double *weights)
{
    BasisElement sum = basis->elements[0];
    for (size_t k = 1; k < basis->count; k++)
        basis_element_add(&sum, weights[k - 1], &basis->elements[k]);
    return sum;
}
