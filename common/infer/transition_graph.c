/* Builds the dense and sparse layouts of a model's transitions. */
#include "infer/transition_graph.h"

#include "math/logmath.h"
#include "math/vector.h"
#include "model/duration_expansion.h"

static double *allocate_filled(size_t count, double value)
{
    double *const values = allocate(count, sizeof *values);
    for (size_t i = 0; value != 0 && i < count; i++)
        values[i] = value;
    return values;
}

static double log_on_grid(double probability)
{
    return log(probability) + LOG_GRID - LOG_GRID;
}

void transition_graph_encode_row(const TransitionGraph *graph, const double *probabilities, double *row)
{
    for (size_t state = 0; state < graph->stride; state++) {
        const double probability = state >= graph->state_count ? 0 : probabilities ? probabilities[state] : 1;
        const ExtendedFloat extended = extended_from_double(probability);
        row[state] = graph->semiring == MAX_PRODUCT ? log_on_grid(probability)
                     : probability >= MIN_PLAIN || probability == 0
                         ? probability
                         : extended.exponent + (extended.fraction - 1);
    }
}

static size_t get_group(const TransitionGraph *graph, size_t state)
{
    return state < graph->stride ? state / graph->lanes
                                 : graph->stride / graph->lanes + state - graph->stride;
}

/* The slot of a state's incoming arc number `rank`. */
static size_t get_slot(const TransitionGraph *graph, size_t state, size_t rank)
{
    const size_t first = graph->incoming.first[get_group(graph, state)];
    return state < graph->stride ? first + rank * graph->lanes + state % graph->lanes : first + rank;
}

static void allocate_slots(TransitionGraph *graph, const Arcs *arcs, bool is_dense)
{
    const size_t node_count = graph->stride + graph->silent_count, group_count = get_group(graph, node_count);
    size_t *const degrees = allocate(node_count, sizeof *degrees);
    for (State from = 0; arcs->first && from < graph->state_count + graph->silent_count; from++)
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++)
            degrees[graph->direction == FORWARD ? arcs->to[arc] : from]++;
    IncomingArcs *const incoming = &graph->incoming;
    incoming->first = allocate(group_count + 1, sizeof *incoming->first);
    for (size_t state = 0; state < node_count; state++) {
        const size_t group = get_group(graph, state);
        const size_t size =
            state < graph->stride ? degrees[state] * graph->lanes : round_up(degrees[state], graph->lanes);
        incoming->first[group + 1] = MAX(incoming->first[group + 1], incoming->first[group] + size);
    }
    const size_t slot_count = graph->slot_count = incoming->first[group_count];
    const size_t matrix_size = is_dense ? graph->state_count * graph->stride : 0;
    graph->flow_count = slot_count + matrix_size;
    incoming->source = allocate(slot_count, sizeof *incoming->source);
    incoming->value =
        allocate_filled(slot_count + 2 * matrix_size, graph->semiring == MAX_PRODUCT ? -INFINITY : 0);
    incoming->fraction = allocate_filled(graph->semiring == SUM_PRODUCT ? slot_count : 0, 0);
    incoming->exponent = allocate_filled(graph->semiring == SUM_PRODUCT ? slot_count : 0, -INFINITY);
    graph->matrix = is_dense ? incoming->value + slot_count : nullptr;
    graph->transposed = is_dense ? graph->matrix + matrix_size : nullptr;
    for (size_t state = 0; state < graph->stride; state++) {
        graph->unreachable[state] = degrees[state] == 0;
        for (size_t slot = get_slot(graph, state, degrees[state]);
             slot < incoming->first[state / graph->lanes + 1]; slot += graph->lanes)
            incoming->source[slot] = (uint32_t)state;
    }
    free(degrees);
}

static void fill_slots(TransitionGraph *graph, const Arcs *arcs)
{
    IncomingArcs *const incoming = &graph->incoming;
    const size_t mapped_count = MAX(graph->arc_stride, graph->slot_count);
    graph->cell_arcs =
        memset(allocate(mapped_count, sizeof(uint32_t)), 0xff, mapped_count * sizeof(uint32_t));
    size_t *const ranks = allocate(graph->stride + graph->silent_count, sizeof *ranks);
    for (State state = 0; arcs->first && state < graph->state_count + graph->silent_count; state++)
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++) {
            const State from = graph->direction == FORWARD ? state : arcs->to[arc];
            const State to = graph->direction == FORWARD ? arcs->to[arc] : state;
            const double probability = arcs->probability[arc];
            const double value = graph->semiring == MAX_PRODUCT ? log_on_grid(probability) : probability;
            const size_t slot = get_slot(graph, to, ranks[to]++);
            const size_t cells[] = {slot, graph->slot_count + from * graph->stride + to,
                                    graph->flow_count + to * graph->stride + from};
            incoming->source[slot] = from;
            for (size_t i = 0; i < (graph->matrix ? LENGTH(cells) : 1); i++) {
                incoming->value[cells[i]] = value;
                if (cells[i] < mapped_count)
                    graph->cell_arcs[cells[i]] = (uint32_t)arc;
            }
            if (graph->semiring == SUM_PRODUCT) {
                incoming->fraction[slot] = extended_from_double(probability).fraction;
                incoming->exponent[slot] = extended_from_double(probability).exponent;
            }
        }
    free(ranks);
}

static void find_contiguous_sources(TransitionGraph *graph)
{
    IncomingArcs *const incoming = &graph->incoming;
    const size_t vectors = graph->slot_count / graph->lanes;
    incoming->contiguous_source = allocate(vectors, sizeof *incoming->contiguous_source);
    for (size_t i = 0; i < vectors; i++) {
        const uint32_t *const sources = incoming->source + i * graph->lanes;
        size_t lane = 1;
        while (lane < graph->lanes && sources[lane] == sources[0] + lane)
            lane++;
        incoming->contiguous_source[i] = lane == graph->lanes ? sources[0] : NOT_CONTIGUOUS;
    }
}

TransitionGraph *transition_graph_new(const Model *model, Semiring semiring, Direction direction)
{
    if (model_has_durations(model))
        die("the model has 'duration' records, which do not combine with this program or option");
    const Arcs *const arcs = model->expansion ? &model->expansion->factored : &model->arcs;
    const size_t state_count = model->states;
    const SimdLevel level = MIN(simd_level(), state_count <= 2   ? SIMD_BASELINE
                                              : state_count <= 4 ? SIMD_AVX2
                                                                 : SIMD_AVX512);
    const size_t lanes = SIMD_PICK_AT(vector_kernels, level)->lanes, stride = round_up(state_count, lanes);
    const size_t silent_count = model->expansion ? model->expansion->source->states : 0;
    double *const rows = allocate(4 * stride, sizeof *rows);
    TransitionGraph *const graph = allocate(1, sizeof *graph);
    *graph = (TransitionGraph){.semiring = semiring,
                               .direction = direction,
                               .is_independent = !model_has_transitions(model),
                               .level = level,
                               .state_count = state_count,
                               .silent_count = silent_count,
                               .lanes = lanes,
                               .stride = stride,
                               .work_stride = stride + round_up(silent_count, lanes),
                               .order = direction == FORWARD ? model->design->order : 0,
                               .start = rows,
                               .stop = rows + stride,
                               .ones = rows + 2 * stride,
                               .unreachable = rows + 3 * stride};
    /* A gathered arc costs about as much as two vectors of a dense row. */
    allocate_slots(graph, arcs,
                   silent_count == 0 && state_count * stride <= 2 * lanes * (arcs->count + state_count));
    graph->arc_stride = transitions_vary_by_row(model) ? 2 * graph->flow_count - graph->slot_count : 0;
    fill_slots(graph, arcs);
    find_contiguous_sources(graph);
    transition_graph_encode_row(graph, direction == FORWARD ? model->start : model->stop, graph->start);
    transition_graph_encode_row(graph, direction == FORWARD ? model->stop : model->start, graph->stop);
    transition_graph_encode_row(graph, nullptr, graph->ones);
    return graph;
}

void transition_graph_free(TransitionGraph *graph)
{
    if (!graph)
        return;
    const IncomingArcs incoming = graph->incoming;
    void *const arrays[] = {incoming.first,   incoming.source,   incoming.contiguous_source,
                            incoming.value,   incoming.fraction, incoming.exponent,
                            graph->cell_arcs, graph->start,      graph};
    for (size_t i = 0; i < LENGTH(arrays); i++)
        free(arrays[i]);
}
