/* The trellis's inner loops.  Forward, backward and Viterbi steps are all products of a row with the
 * transition matrix.  They differ in the semiring, and in how the operand is loaded and the result is stored.
 */
#include "infer/kernel_helpers.h"

#include <float.h>

typedef enum { RECURRENCE_FORWARD, RECURRENCE_BACKWARD, RECURRENCE_VITERBI } Recurrence;

enum { BLOCK_VECTORS = LANES == 8 ? 4 : 2 }; /* vectors of each run that stay in registers */

KERNEL Vec add_term(Recurrence recurrence, Vec total, Vec from, Vec arc)
{
    return recurrence == RECURRENCE_VITERBI ? vmax(from + arc, total) : vfma(from, arc, total);
}

KERNEL Vec get_zero(Recurrence recurrence)
{
    return vall(recurrence == RECURRENCE_VITERBI ? -INFINITY : 0);
}

/* Stores one vector of a product, and returns the operand of the next product. */
KERNEL Vec store_product(Recurrence recurrence, TrellisBuffers buffers, size_t index, Vec product)
{
    if (recurrence == RECURRENCE_BACKWARD) {
        const Vec emitted = load_linear(buffers.emitted + index),
                  predicted = load_linear(buffers.predicted + index);
        const Vec ratio = product * emitted;
        vstore(buffers.ratios + index, ratio);
        vstore(buffers.predicted + index, predicted * ratio);
        vstore(buffers.emitted + index, predicted * emitted);
        return ratio;
    }
    if (recurrence == RECURRENCE_VITERBI) {
        vstore(buffers.emitted + index, product += vload(buffers.emitted + index));
        return product;
    }
    vstore(buffers.predicted + index, product);
    return product * load_linear(buffers.emitted + index);
}

KERNEL Vec load_operand(Recurrence recurrence, TrellisBuffers buffers, size_t index)
{
    return recurrence == RECURRENCE_BACKWARD ? vload(buffers.ratios + index)
           : recurrence == RECURRENCE_VITERBI
               ? vload(buffers.emitted + index)
               : load_linear(buffers.predicted + index) * load_linear(buffers.emitted + index);
}

/* Adds the maximum to *offset.  The result is finite, so that an impossible row does not become NaN. */
KERNEL Vec take_maximum(Vec scores, double *offset)
{
    const Vec maximum = vmax_across(scores);
    *offset += maximum[0];
    return vmax(maximum, vall(-DBL_MAX));
}

KERNEL void normalize_best_scores(TrellisBuffers buffers, size_t row, size_t stride)
{
    double *const scores = buffers.emitted + row * stride;
    Vec maximum = vload(scores);
    for (size_t j = LANES; j < stride; j += LANES)
        maximum = vmax(vload(scores + j), maximum);
    maximum = take_maximum(maximum, buffers.offsets + row);
    for (size_t j = 0; j < stride; j += LANES)
        vstore(scores + j, vload(scores + j) - maximum);
}

KERNEL void load_narrow_arcs(Recurrence recurrence, const TransitionGraph *graph, const double *matrix,
                             Vec *arcs)
{
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        arcs[i] = i < graph->state_count ? vload(matrix + i * LANES) : get_zero(recurrence);
}

/* All the states fit in a vector, so a run stays in a register. */
KERNEL size_t step_narrow(Recurrence recurrence, bool varies, const TransitionGraph *graph,
                          TrellisBuffers buffers, const size_t *rows, size_t run_count, size_t steps)
{
    const size_t states = graph->state_count;
    const Vec unreachable = vload(graph->unreachable);
    Vec from[MAX_RUNS], arcs[LANES];
    size_t first_rows[MAX_RUNS];
    const double *const matrix = recurrence == RECURRENCE_BACKWARD ? graph->transposed : graph->matrix;
    load_narrow_arcs(recurrence, graph, matrix, arcs);
    UNROLLED
    for (size_t run = 0; run < run_count; run++) {
        first_rows[run] = rows[run];
        from[run] = load_operand(recurrence, buffers, first_rows[run] * LANES);
    }
    for (size_t step = 1; step <= steps; step++) {
        Vec minimum = vall(1);
        UNROLLED
        for (size_t run = 0; run < run_count; run++) {
            const Vec operand = from[run]; /* indexing the array's lanes would keep it out of registers */
            const size_t row =
                recurrence == RECURRENCE_BACKWARD ? first_rows[run] - step : first_rows[run] + step;
            if (varies)
                load_narrow_arcs(
                    recurrence, graph,
                    get_arc_values(graph, &buffers, row + (recurrence == RECURRENCE_BACKWARD), matrix), arcs);
            Vec product = recurrence == RECURRENCE_VITERBI ? operand[0] + arcs[0] : operand[0] * arcs[0];
            UNROLLED
            for (size_t i = 1; i < LANES; i++)
                if (i <= LANES / 2 || i < states)
                    product = add_term(recurrence, product, vall(operand[i]), arcs[i]);
            from[run] = store_product(recurrence, buffers, row * LANES, product);
            minimum = vmin(product, minimum);
            if (recurrence == RECURRENCE_VITERBI) {
                from[run] -= take_maximum(from[run], buffers.offsets + row);
                vstore(buffers.emitted + row * LANES, from[run]);
            }
        }
        if (recurrence == RECURRENCE_FORWARD && vbelow(minimum + unreachable, vall(RESCALE_THRESHOLD)))
            return step;
    }
    return steps;
}

/* The operands of one step of several runs, when a row has several vectors. */
typedef struct {
    const double *from[MAX_RUNS];
    size_t to[MAX_RUNS]; /* the index of the result row's first cell */
    const double *arcs;  /* the dense or the sparse values; if these vary by row, there is one run */
    Vec minimum;
} WideStep;

KERNEL void multiply_dense_block(Recurrence recurrence, const TransitionGraph *graph, TrellisBuffers buffers,
                                 WideStep *step, size_t run_count, size_t column, size_t vectors)
{
    const double *arcs = step->arcs + column;
    Vec products[MAX_RUNS][2 * BLOCK_VECTORS];
    UNROLLED
    for (size_t k = 0; k < run_count * vectors; k++)
        products[k / vectors][k % vectors] = get_zero(recurrence);
    for (size_t i = 0; i < graph->state_count; i++, arcs += graph->stride) {
        UNROLLED
        for (size_t k = 0; k < run_count * vectors; k++)
            products[k / vectors][k % vectors] =
                add_term(recurrence, products[k / vectors][k % vectors], vall(step->from[k / vectors][i]),
                         vload(arcs + k % vectors * LANES));
    }
    UNROLLED
    for (size_t k = 0; k < run_count * vectors; k++) {
        const size_t j = column + k % vectors * LANES;
        store_product(recurrence, buffers, step->to[k / vectors] + j, products[k / vectors][k % vectors]);
        step->minimum =
            vmin(products[k / vectors][k % vectors] + vload(graph->unreachable + j), step->minimum);
    }
}

KERNEL void multiply_dense(Recurrence recurrence, const TransitionGraph *graph, TrellisBuffers buffers,
                           WideStep *step, size_t run_count)
{
    const size_t max_vectors = run_count <= 2 ? 2 * BLOCK_VECTORS : BLOCK_VECTORS;
    size_t j = 0;
    for (; j + max_vectors * LANES <= graph->stride; j += max_vectors * LANES)
        multiply_dense_block(recurrence, graph, buffers, step, run_count, j, max_vectors);
    for (; max_vectors > 4 && j + 4 * LANES <= graph->stride; j += 4 * LANES)
        multiply_dense_block(recurrence, graph, buffers, step, run_count, j, 4);
    if (max_vectors > 2 && j + 3 * LANES == graph->stride)
        multiply_dense_block(recurrence, graph, buffers, step, run_count, j, 3);
    else if (max_vectors > 2 && j + 2 * LANES == graph->stride)
        multiply_dense_block(recurrence, graph, buffers, step, run_count, j, 2);
    else if (j < graph->stride)
        multiply_dense_block(recurrence, graph, buffers, step, run_count, j, 1);
}

/* Fills in the silent states of a work row. */
KERNEL void compute_silent_states(Recurrence recurrence, const TransitionGraph *graph, double *row)
{
    const IncomingArcs *const incoming = &graph->incoming;
    const size_t *const first = incoming->first + graph->stride / LANES;
    for (size_t i = 0; i < graph->silent_count; i++) {
        Vec total = get_zero(recurrence);
        for (size_t slot = first[i]; slot < first[i + 1]; slot += LANES)
            total =
                add_term(recurrence, total, load_sources(row, incoming, slot), vload(incoming->value + slot));
        row[graph->stride + i] = recurrence == RECURRENCE_VITERBI ? vmax_across(total)[0] : vsum(total);
    }
}

/* The Viterbi scores of a row, in work row `run` if there are silent states. */
KERNEL const double *get_source_scores(const TransitionGraph *graph, TrellisBuffers buffers, size_t row,
                                       size_t run)
{
    const double *const scores = buffers.emitted + row * graph->stride;
    if (graph->silent_count == 0)
        return scores;
    double *const copy =
        memcpy(buffers.work + run * graph->work_stride, scores, graph->stride * sizeof *scores);
    compute_silent_states(RECURRENCE_VITERBI, graph, copy);
    return copy;
}

KERNEL void multiply_sparse(Recurrence recurrence, const TransitionGraph *graph, TrellisBuffers buffers,
                            WideStep *step, size_t run_count)
{
    const IncomingArcs incoming = graph->incoming;
    for (size_t run = 0; run < run_count; run++)
        for (size_t j = 0; j < graph->stride; j += LANES) {
            Vec product = get_zero(recurrence);
            for (size_t slot = incoming.first[j / LANES]; slot < incoming.first[j / LANES + 1]; slot += LANES)
                product = add_term(recurrence, product, load_sources(step->from[run], &incoming, slot),
                                   vload(step->arcs + slot));
            store_product(recurrence, buffers, step->to[run] + j, product);
            if (recurrence == RECURRENCE_FORWARD &&
                vbelow(product, vall(RESCALE_THRESHOLD))) /* rare, so `unreachable` stays out of the cache */
                step->minimum = vmin(product + vload(graph->unreachable + j), step->minimum);
        }
}

KERNEL size_t step_wide(Recurrence recurrence, const TransitionGraph *graph, TrellisBuffers buffers,
                        const size_t *rows, size_t run_count, size_t steps)
{
    const size_t stride = graph->stride;
    for (size_t taken = 0; taken < steps; taken++) {
        WideStep step = {.minimum = vall(1)};
        step.arcs = recurrence == RECURRENCE_BACKWARD
                        ? get_arc_values(graph, &buffers, rows[0] - taken, graph->transposed)
                        : get_arc_values(graph, &buffers, rows[0] + taken + 1,
                                         graph->matrix ? graph->matrix : graph->incoming.value);
        UNROLLED
        for (size_t run = 0; run < run_count; run++) {
            const size_t index =
                (recurrence == RECURRENCE_BACKWARD ? rows[run] - taken : rows[run] + taken) * stride;
            step.to[run] = recurrence == RECURRENCE_BACKWARD ? index - stride : index + stride;
            double *const work = buffers.work + run * graph->work_stride;
            step.from[run] = recurrence == RECURRENCE_BACKWARD ? buffers.ratios + index
                             : recurrence == RECURRENCE_VITERBI
                                 ? get_source_scores(graph, buffers, rows[run] + taken, run)
                                 : work;
            for (size_t j = 0; recurrence == RECURRENCE_FORWARD && j < stride; j += LANES)
                vstore(work + j, load_operand(recurrence, buffers, index + j));
            if (recurrence == RECURRENCE_FORWARD)
                compute_silent_states(recurrence, graph, work);
        }
        if (recurrence == RECURRENCE_BACKWARD || graph->matrix)
            multiply_dense(recurrence, graph, buffers, &step, run_count);
        else
            multiply_sparse(recurrence, graph, buffers, &step, run_count);
        for (size_t run = 0; recurrence == RECURRENCE_VITERBI && run < run_count; run++)
            normalize_best_scores(buffers, rows[run] + taken + 1, stride);
        if (recurrence == RECURRENCE_FORWARD && vbelow(step.minimum, vall(RESCALE_THRESHOLD)))
            return taken + 1;
    }
    return steps;
}

KERNEL size_t step_runs(Recurrence recurrence, const TransitionGraph *graph, TrellisBuffers buffers,
                        const size_t *rows, size_t run_count, size_t steps)
{
    if (graph->stride > LANES || !graph->matrix)
        return step_wide(recurrence, graph, buffers, rows, run_count, steps);
    return graph->arc_stride ? step_narrow(recurrence, true, graph, buffers, rows, run_count, steps)
                             : step_narrow(recurrence, false, graph, buffers, rows, run_count, steps);
}

/* A run's arithmetic does not depend on `run_count`, so the grouping of runs never changes a result. */
KERNEL size_t dispatch_steps(Recurrence recurrence, const TransitionGraph *graph,
                             const TrellisBuffers *buffers, const size_t *rows, size_t run_count,
                             size_t steps)
{
    return run_count == 4   ? step_runs(recurrence, graph, *buffers, rows, 4, steps)
           : run_count == 3 ? step_runs(recurrence, graph, *buffers, rows, 3, steps)
           : run_count == 2 ? step_runs(recurrence, graph, *buffers, rows, 2, steps)
                            : step_runs(recurrence, graph, *buffers, rows, 1, steps);
}

static size_t step_forward(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                           size_t run_count, size_t steps)
{
    return dispatch_steps(RECURRENCE_FORWARD, graph, buffers, rows, run_count, steps);
}

static size_t step_backward(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                            size_t run_count, size_t steps)
{
    return dispatch_steps(RECURRENCE_BACKWARD, graph, buffers, rows, run_count, steps);
}

static size_t step_viterbi(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                           size_t run_count, size_t steps)
{
    return dispatch_steps(RECURRENCE_VITERBI, graph, buffers, rows, run_count, steps);
}

static void start_viterbi(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                          const double *weights)
{
    for (size_t j = 0; j < graph->stride; j += LANES)
        store_product(RECURRENCE_VITERBI, *buffers, row * graph->stride + j, vload(weights + j));
    normalize_best_scores(*buffers, row, graph->stride);
}

/* The source of the best arc among every `step`th slot from `first` up to `end`. */
KERNEL State find_best_source(const IncomingArcs *incoming, const double *values, const double *scores,
                              size_t first, size_t end, size_t step)
{
    State best = 0;
    double maximum = -INFINITY;
    for (size_t slot = first; slot < end; slot += step) {
        const double score = scores[incoming->source[slot]] + values[slot];
        best = score > maximum ? incoming->source[slot] : best;
        maximum = MAX(score, maximum);
    }
    return best;
}

/* Replaces a silent state by its own predecessor. */
KERNEL State skip_silent_state(const TransitionGraph *graph, const double *scores, State state)
{
    if (state < graph->stride)
        return state;
    const size_t *const first = graph->incoming.first + graph->stride / LANES + (state - graph->stride);
    return find_best_source(&graph->incoming, graph->incoming.value, scores, first[0], first[1], 1);
}

/* The step kept only the best score, so the arc that gave it is found by repeating the same additions.
 * `scores` are those of the previous row. */
KERNEL State find_predecessor(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t stride,
                              size_t row, const double *scores, State state)
{
    if (!graph->matrix) {
        const size_t *const first = graph->incoming.first + state / LANES;
        const double *const values = get_arc_values(graph, buffers, row, graph->incoming.value);
        return skip_silent_state(
            graph, scores,
            find_best_source(&graph->incoming, values, scores, first[0] + state % LANES, first[1], LANES));
    }
    const double *const arcs = get_arc_values(graph, buffers, row, graph->transposed) + state * stride;
    Vec maximum = vload(scores) + vload(arcs);
    for (size_t i = LANES; i < stride; i += LANES)
        maximum = vmax(vload(scores + i) + vload(arcs + i), maximum);
    maximum = vmax_across(maximum);
    for (size_t first = 0;; first += 64) {
        uint64_t is_worse = 0;
        for (size_t i = first; i < MIN(first + 64, stride); i += LANES)
            is_worse |= (uint64_t)vbelow(vload(scores + i) + vload(arcs + i), maximum) << (i - first);
        if (stride < 64 || ~is_worse)
            return (State)first + (State)__builtin_ctzll(~is_worse);
    }
}

typedef int32_t StateVec __attribute__((vector_size(4 * LANES), aligned(4)));

KERNEL void find_all_backpointers(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                  const double *scores, State *backpointers)
{
    const IncomingArcs incoming = graph->incoming;
    const double *const values = get_arc_values(graph, buffers, row, incoming.value);
    const size_t states = graph->state_count, vectorized_count = graph->matrix ? 0 : states / LANES * LANES;
    for (size_t j = 0; j < vectorized_count; j += LANES) {
        Vec maximum = get_zero(RECURRENCE_VITERBI), sources = vall(0);
        for (size_t slot = incoming.first[j / LANES]; slot < incoming.first[j / LANES + 1]; slot += LANES) {
            const Vec score = load_sources(scores, &incoming, slot) + vload(values + slot);
            sources =
                vif_below(maximum, score,
                          __builtin_convertvector(*(const StateVec *)(incoming.source + slot), Vec), sources);
            maximum = vmax(score, maximum);
        }
        *(StateVec *)(backpointers + j) = __builtin_convertvector(sources, StateVec);
    }
    for (size_t state = 0; graph->silent_count > 0 && state < vectorized_count; state++)
        backpointers[state] = skip_silent_state(graph, scores, backpointers[state]);
    for (size_t state = vectorized_count; state < states; state++)
        backpointers[state] = find_predecessor(graph, buffers, graph->stride, row, scores, (State)state);
}

static void find_backpointers(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                              const State *listed_states, size_t count, State *backpointers)
{
    const double *const scores = get_source_scores(graph, *buffers, row - 1, 0);
    if (!listed_states || (!graph->matrix && 4 * count > graph->state_count)) {
        find_all_backpointers(graph, buffers, row, scores, backpointers);
        return;
    }
    for (size_t i = 0; i < count; i++)
        backpointers[listed_states[i]] =
            find_predecessor(graph, buffers, graph->stride, row, scores, listed_states[i]);
}

KERNEL void trace_runs(const TransitionGraph *graph, TrellisBuffers buffers, size_t stride,
                       const size_t *rows, size_t run_count, size_t steps, State *path)
{
    State states[MAX_RUNS];
    for (size_t run = 0; run < run_count; run++)
        states[run] = path[rows[run]];
    for (size_t taken = 0; taken < steps; taken++) {
        UNROLLED
        for (size_t run = 0; run < MAX_RUNS; run++)
            if (run < run_count)
                path[rows[run] - taken - 1] = states[run] = find_predecessor(
                    graph, &buffers, stride, rows[run] - taken,
                    get_source_scores(graph, buffers, rows[run] - taken - 1, 0), states[run]);
    }
}

static void trace_back(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                       size_t run_count, size_t steps, State *path)
{
    const TransitionGraph local = *graph; /* stores to `path` cannot alias a local copy */
    if (local.stride == LANES && local.matrix && !local.arc_stride && !local.silent_count)
        trace_runs(&local, *buffers, LANES, rows, run_count, steps, path);
    else
        trace_runs(&local, *buffers, local.stride, rows, run_count, steps, path);
}

const StepKernels SIMD_NAME(step_kernels) = {step_forward,  step_backward, step_viterbi,
                                             start_viterbi, trace_back,    find_backpointers};
