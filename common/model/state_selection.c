/* Builds a model from selected states of another: copies, permutations, splits and deletions. */
#include "emission/probability_vector.h"
#include "model/build.h"
#include "model/transitions.h"

/* Source state s has count[s] copies: first[s], next[first[s]], ... */
typedef struct {
    size_t *count;
    State *first, *next;
} StateCopies;

static void select_arcs(Model *copy, const Model *model, const State *sources, StateCopies copies)
{
    Arc *arcs = nullptr;
    size_t count = 0, capacity = 0;
    for (State from = 0; from < copy->states; from++) {
        const size_t first_arc = count;
        for (size_t arc = model->arcs.first[sources[from]]; arc < model->arcs.first[sources[from] + 1];
             arc++) {
            const State target = model->arcs.to[arc];
            const double probability = model->arcs.probability[arc] / (double)copies.count[target];
            arcs = reserve(arcs, &capacity, count + copies.count[target] + 1, sizeof *arcs);
            State to = copies.first[target];
            for (size_t i = 0; i < copies.count[target]; i++, to = copies.next[to])
                arcs[count++] = (Arc){from, to, probability, 0};
        }
        if (copy->stop)
            copy->stop[from] = model->stop[sources[from]];
        if (count == first_arc && !(copy->stop && copy->stop[from] > 0)) {
            arcs = reserve(arcs, &capacity, count + 1, sizeof *arcs);
            arcs[count++] = (Arc){from, from, 1, 0};
        }
    }
    model_set_arcs(copy, arcs, count);
    free(arcs);
}

static void normalize_transitions(Model *model)
{
    if (probabilities_normalize(model->start, model->states) == 0)
        for (size_t state = 0; state < model->states; state++)
            model->start[state] = 1 / (double)model->states;
    double *const outgoing = allocate(model->states + 1, sizeof *outgoing);
    for (State state = 0; model_has_transitions(model) && state < model->states; state++) {
        probabilities_normalize(outgoing, get_outgoing_probabilities(model, state, model->arcs.probability,
                                                                     model->stop, outgoing));
        set_outgoing_probabilities(model, state, outgoing);
    }
    free(outgoing);
}

/* Copies what only a permutation preserves: names, labels, ties, and info and speech records. */
static void copy_metadata(Model *copy, const Model *model, const State *sources)
{
    SymbolTable *const names = symbol_table_new(), *const pdf_ids = symbol_table_new();
    for (size_t state = 0; state < copy->states; state++) {
        symbol_table_add(names, symbol_table_name(model->names, (Symbol)sources[state]));
        const StringView source_pdf_id = {(const char *)&model->pdf_ids[sources[state]],
                                          sizeof *model->pdf_ids};
        copy->pdf_ids[state] = (uint32_t)symbol_table_add(pdf_ids, source_pdf_id);
    }
    copy->pdf_count = model->pdf_count;
    symbol_table_free(pdf_ids);
    model_rename(copy, names);
    if (model->labels != model->names) {
        copy->labels = symbol_table_new();
        for (size_t state = 0; state < copy->states; state++)
            copy->label[state] = symbol_table_add(
                copy->labels, symbol_table_name(model->labels, model->label[sources[state]]));
    }
    for (size_t i = 0; i < model->info_count; i++)
        model_set_info(copy, model->info[i].key, "%s", model->info[i].value);
    for (size_t i = 0; i < model->speech.count; i++)
        record_list_add(&copy->speech, record_list_get_line(&model->speech, i),
                        (SourceLocation){model->speech.file, model->speech.lines[i].line});
}

static void select_emissions(Model *copy, const Model *model, const State *sources)
{
    size_t *const sizes = allocate(copy->pdf_count, sizeof *sizes);
    model_set_columns(copy, model->columns, model->column_count, COVARIANCE_UNSET);
    for (size_t i = 0; i < model->emission_count; i++) {
        const Emission *const from = &model->emissions[i];
        Emission *const to = &copy->emissions[i];
        to->covariance = from->covariance;
        to->has_matrices = from->has_matrices;
        to->needs_gradient = from->needs_gradient;
        for (size_t state = 0; state < copy->states; state++)
            sizes[copy->pdf_ids[state]] = emission_get_block_size(from, model->pdf_ids[sources[state]]);
        emission_allocate_blocks(to, 1, sizes);
        const size_t count = from->coefficient_count;
        emission_allocate_coefficients(to, count);
        for (size_t state = 0; state < copy->states; state++)
            memcpy(to->coefficients + copy->pdf_ids[state] * count,
                   from->coefficients + model->pdf_ids[sources[state]] * count, count * sizeof(double));
        for (size_t state = 0; state < copy->states; state++)
            memcpy(emission_get_block(to, copy->pdf_ids[state]),
                   emission_get_block(from, model->pdf_ids[sources[state]]),
                   sizes[copy->pdf_ids[state]] * sizeof(double));
    }
    free(sizes);
}

Model *model_select_states(const Model *model, const State *sources, size_t states)
{
    Model *const copy = model_allocate(states);
    const StateCopies copies = {allocate(model->states, sizeof(size_t)),
                                allocate(model->states, sizeof(State)), allocate(states, sizeof(State))};
    bool is_permutation = states == model->states;
    for (State state = (State)states; state-- > 0;) {
        copies.next[state] = copies.first[sources[state]];
        copies.first[sources[state]] = state;
        is_permutation = ++copies.count[sources[state]] == 1 && is_permutation;
    }
    copy->sequence = model->sequence;
    copy->stop = model->stop ? allocate(states, sizeof *copy->stop) : nullptr;
    for (size_t state = 0; state < states; state++)
        copy->start[state] = model->start[sources[state]] / (double)copies.count[sources[state]];
    if (model_has_transitions(model))
        select_arcs(copy, model, sources, copies);
    copy->start_kind =
        is_permutation || model->start_kind != START_STATIONARY ? model->start_kind : START_SMOOTHED;
    if (is_permutation) {
        copy_metadata(copy, model, sources);
        transitions_permute(copy, model, sources);
    } else {
        normalize_transitions(copy);
    }
    select_emissions(copy, model, sources);
    model_prepare(copy);
    free(copies.count);
    free(copies.first);
    free(copies.next);
    return copy;
}

Model *model_copy(const Model *model)
{
    State *const identity = allocate(model->states, sizeof *identity);
    for (State state = 0; state < model->states; state++)
        identity[state] = state;
    Model *const copy = model_select_states(model, identity, model->states);
    free(identity);
    return copy;
}
