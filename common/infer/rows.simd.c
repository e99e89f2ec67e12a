/* Operations on whole trellis rows: conversion from log scores, and extended-range arithmetic on packed rows.
 */
#include "infer/kernel_helpers.h"
#include "math/vmath.h"

#include <float.h>

/* An ExtendedFloat in each lane. */
typedef struct {
    Vec fraction, exponent;
} ExtendedVec;

/* As power_of_two(). */
KERNEL Vec powers_of_two(Vec exponent)
{
    return (Vec)((Bits)(vmax(exponent, vall(-1023)) + (0x1p52 + 1023)) << 52);
}

/* As extended_scale(). */
KERNEL ExtendedVec scale_extended(Vec value, Vec exponent)
{
    const Vec value_exponent = (Vec)((Bits)value >> 52 | (Bits)vall(0x1p52)) - (0x1p52 + 1023);
    return (ExtendedVec){(Vec)(((Bits)value & 0x000fffffffffffff) | (Bits)vall(1)),
                         vselect((Mask)(value > 0), value_exponent + exponent, vall(-INFINITY))};
}

KERNEL ExtendedVec unpack(Vec packed)
{
    const Mask is_packed = (Mask)(packed < 0);
    const ExtendedVec plain = scale_extended(packed, vall(0));
    const Vec exponent = packed + (ROUNDER - 1) - ROUNDER;
    /* Rounding to nearest left the exponent at most 1 too low. */
    const Vec whole_exponent = vselect((Mask)(packed - exponent >= 1), exponent + 1, exponent);
    const Vec fraction = vmin(vmax(packed - whole_exponent + 1, vall(1)), vall(2));
    return (ExtendedVec){vselect(is_packed, fraction, plain.fraction),
                         vselect(is_packed, whole_exponent, plain.exponent)};
}

KERNEL Vec pack(ExtendedVec value)
{
    const Mask is_packed = (Mask)(value.exponent < MIN_PLAIN_EXPONENT) & (Mask)(value.exponent >= -DBL_MAX);
    return vselect(is_packed, value.exponent + (value.fraction - 1),
                   value.fraction * powers_of_two(value.exponent));
}

KERNEL ExtendedVec multiply_extended(ExtendedVec a, ExtendedVec b)
{
    return (ExtendedVec){a.fraction * b.fraction, a.exponent + b.exponent};
}

/* Extended values take two work rows: the fractions, then the exponents. */
KERNEL ExtendedVec load_extended(const double *rows, size_t stride, size_t j)
{
    return (ExtendedVec){vload(rows + j), vload(rows + stride + j)};
}

KERNEL void store_extended(double *rows, size_t stride, size_t j, ExtendedVec value)
{
    vstore(rows + j, value.fraction);
    vstore(rows + stride + j, value.exponent);
}

/* Stores predicted × emitted in the first two work rows. */
static void unpack_row(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row)
{
    for (size_t j = 0, index = row * graph->stride; j < graph->stride; j += LANES, index += LANES)
        store_extended(buffers->work, graph->work_stride, j,
                       multiply_extended(unpack(vload(buffers->predicted + index)),
                                         unpack(vload(buffers->emitted + index))));
}

/* The operands of a step in extended range. */
typedef struct {
    const TransitionGraph *graph;
    const double *work;   /* from unpack_row() */
    const double *values; /* of the slots, if they vary by row; those are never subnormal */
} ExtendedStep;

/* The forward weight along a vector of slots. */
KERNEL ExtendedVec compute_arc_flow(ExtendedStep step, size_t slot)
{
    const IncomingArcs *const incoming = &step.graph->incoming;
    return multiply_extended(
        (ExtendedVec){load_sources(step.work, incoming, slot),
                      load_sources(step.work + step.graph->work_stride, incoming, slot)},
        step.values ? scale_extended(vload(step.values + slot), vall(0))
                    : (ExtendedVec){vload(incoming->fraction + slot), vload(incoming->exponent + slot)});
}

/* The sum of the forward weights into a group of states; the exponent is that of the largest term. */
KERNEL ExtendedVec sum_incoming(ExtendedStep step, size_t group)
{
    const size_t first = step.graph->incoming.first[group], end = step.graph->incoming.first[group + 1];
    ExtendedVec sum = first < end ? compute_arc_flow(step, first) : (ExtendedVec){vall(0), vall(-INFINITY)};
    for (size_t slot = first + LANES; slot < end; slot += LANES) {
        const ExtendedVec term = compute_arc_flow(step, slot);
        const Vec maximum = vmax(term.exponent, sum.exponent);
        sum = (ExtendedVec){vfma(term.fraction, powers_of_two(term.exponent - maximum),
                                 sum.fraction * powers_of_two(sum.exponent - maximum)),
                            maximum};
    }
    return sum;
}

/* Unpacks the row before `row`, and sums the weights of its silent states. */
static ExtendedStep begin_extended_step(const TransitionGraph *graph, const TrellisBuffers *buffers,
                                        size_t row)
{
    const ExtendedStep step = {graph, buffers->work,
                               graph->arc_stride ? get_arc_values(graph, buffers, row, graph->incoming.value)
                                                 : nullptr};
    unpack_row(graph, buffers, row - 1);
    for (size_t i = 0; i < graph->silent_count; i++) {
        const ExtendedVec lanes = sum_incoming(step, graph->stride / LANES + i);
        const Vec maximum = vmax_across(lanes.exponent);
        const ExtendedFloat sum =
            extended_scale(vsum(lanes.fraction * powers_of_two(lanes.exponent - maximum)), maximum[0]);
        buffers->work[graph->stride + i] = sum.fraction;
        buffers->work[graph->work_stride + graph->stride + i] = sum.exponent;
    }
    return step;
}

static bool rescale_row(const TransitionGraph *graph, const TrellisBuffers *buffers, RescaleEvent *event)
{
    const size_t stride = graph->stride;
    double *const row = buffers->predicted + event->row * stride, *const exact =
                                                                      buffers->work + 2 * graph->work_stride;
    Vec minimum = vall(1), maximum = vall(-DBL_MAX);
    for (size_t j = 0; j < stride; j += LANES)
        minimum = vmin(vload(row + j) + vload(graph->unreachable + j), minimum);
    if (!vbelow(minimum, vall(RESCALE_THRESHOLD)))
        return false;
    event->is_extended = vbelow(minimum, vall(MIN_EXACT)) != 0;
    const ExtendedStep step =
        event->is_extended ? begin_extended_step(graph, buffers, event->row) : (ExtendedStep){};
    for (size_t j = 0; j < stride; j += LANES) {
        ExtendedVec value = {vload(row + j), vall(0)};
        if (event->is_extended && vbelow(value.fraction + vload(graph->unreachable + j), vall(MIN_EXACT)))
            value = sum_incoming(step, j / LANES);
        value = scale_extended(value.fraction, value.exponent);
        store_extended(exact, stride, j, value);
        maximum = vmax(value.exponent, maximum);
    }
    maximum = vmax_across(maximum);
    event->exponent = maximum[0] > -DBL_MAX ? maximum[0] : 0;
    for (size_t j = 0; j < stride; j += LANES) {
        ExtendedVec value = load_extended(exact, stride, j);
        value.exponent -= maximum;
        vstore(row + j, pack(value));
    }
    return true;
}

static void set_posteriors(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                           const double *posteriors, double weight)
{
    for (size_t j = 0, index = row * graph->stride; j < graph->stride; j += LANES, index += LANES) {
        const Vec posterior = vload(posteriors + j) * weight, predicted = vload(buffers->predicted + index);
        if (graph->matrix)
            vstore(buffers->ratios + index, vselect((Mask)(predicted > 0), posterior / predicted, vall(0)));
        vstore(buffers->predicted + index, posterior);
        vstore(buffers->emitted + index, vall(0));
    }
}

KERNEL void add_to_sources(double *row, const IncomingArcs *incoming, size_t slot, Vec values)
{
    const uint32_t first = incoming->contiguous_source[slot / LANES];
    if (first != NOT_CONTIGUOUS) {
        vstore(row + first, vload(row + first) + values);
        return;
    }
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        row[incoming->source[slot + lane]] += values[lane];
}

/* Divides a group's posteriors among its incoming arcs in proportion to their forward weights, whose total is
 * `sum`. Posteriors are normalized, so a value that underflows here cannot affect a later result. */
KERNEL void distribute_posteriors(ExtendedStep step, size_t group, Vec posteriors, ExtendedVec sum,
                                  double *earlier_posteriors, double *flows)
{
    const IncomingArcs *const incoming = &step.graph->incoming;
    const Vec scale = posteriors / vmax(sum.fraction, vall(1));
    for (size_t slot = incoming->first[group]; slot < incoming->first[group + 1]; slot += LANES) {
        const ExtendedVec term = compute_arc_flow(step, slot);
        const Vec flow = term.fraction * powers_of_two(term.exponent - sum.exponent) * scale;
        if (flows)
            vstore(flows + slot, vload(flows + slot) + flow);
        add_to_sources(earlier_posteriors, incoming, slot, flow);
    }
}

static void step_backward_extended(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                   double *flows)
{
    const size_t stride = graph->stride, work_stride = graph->work_stride;
    double *const earlier_posteriors =
        memset(buffers->work + 2 * work_stride, 0, work_stride * sizeof(double));
    const ExtendedStep step = begin_extended_step(graph, buffers, row);
    for (size_t j = 0; j < stride; j += LANES) {
        const Vec posteriors = vload(buffers->predicted + row * stride + j);
        if (vbelow(vall(0), posteriors))
            distribute_posteriors(step, j / LANES, posteriors, sum_incoming(step, j / LANES),
                                  earlier_posteriors, flows);
    }
    for (size_t j = stride; j < stride + graph->silent_count; j++)
        if (earlier_posteriors[j] > 0)
            distribute_posteriors(step, stride / LANES + j - stride, vall(earlier_posteriors[j]),
                                  (ExtendedVec){vall(buffers->work[j]), vall(buffers->work[work_stride + j])},
                                  earlier_posteriors, flows);
    set_posteriors(graph, buffers, row - 1, earlier_posteriors, 1);
}

/* The counterparts of sum_incoming() and distribute_posteriors() for a row of plain forward weights. */
KERNEL Vec sum_plain_incoming(const IncomingArcs *incoming, const double *values, const double *weights,
                              size_t group)
{
    Vec sum = vall(0);
    for (size_t slot = incoming->first[group]; slot < incoming->first[group + 1]; slot += LANES)
        sum = vfma(load_sources(weights, incoming, slot), vload(values + slot), sum);
    return sum;
}

KERNEL void distribute_plain(const IncomingArcs *incoming, const double *values, const double *weights,
                             size_t group, Vec scale, double *earlier_posteriors, double *flows)
{
    for (size_t slot = incoming->first[group]; slot < incoming->first[group + 1]; slot += LANES) {
        const Vec flow = load_sources(weights, incoming, slot) * vload(values + slot) * scale;
        if (flows)
            vstore(flows + slot, vload(flows + slot) + flow);
        add_to_sources(earlier_posteriors, incoming, slot, flow);
    }
}

static void step_backward_sparse(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                 double *flows)
{
    const IncomingArcs incoming = graph->incoming;
    const size_t stride = graph->stride, group_count = stride / LANES, silent_count = graph->silent_count;
    const double *const values = get_arc_values(graph, buffers, row, incoming.value);
    double *const weights = buffers->work;
    double *const earlier_posteriors =
        memset(weights + graph->work_stride, 0, graph->work_stride * sizeof(double));
    for (size_t j = 0, index = (row - 1) * stride; j < stride; j += LANES, index += LANES)
        vstore(weights + j, load_linear(buffers->predicted + index) * load_linear(buffers->emitted + index));
    for (size_t i = 0; i < silent_count; i++)
        weights[stride + i] = vsum(sum_plain_incoming(&incoming, values, weights, group_count + i));
    for (size_t group = 0; group < group_count; group++) {
        const Vec posteriors = vload(buffers->predicted + row * stride + group * LANES);
        if (vbelow(vall(0), posteriors))
            distribute_plain(&incoming, values, weights, group,
                             posteriors /
                                 vmax(sum_plain_incoming(&incoming, values, weights, group), vall(DBL_MIN)),
                             earlier_posteriors, flows);
    }
    for (size_t i = 0; i < silent_count; i++)
        if (earlier_posteriors[stride + i] > 0)
            distribute_plain(&incoming, values, weights, group_count + i,
                             vall(earlier_posteriors[stride + i] / weights[stride + i]), earlier_posteriors,
                             flows);
    set_posteriors(graph, buffers, row - 1, earlier_posteriors, 1);
}

static ExtendedFloat sum_forward_row_extended(const TransitionGraph *graph, const TrellisBuffers *buffers,
                                              size_t row, const double *final_weights, double *probabilities)
{
    const size_t stride = graph->stride;
    Vec maximum = vall(-DBL_MAX), total = vall(0);
    unpack_row(graph, buffers, row);
    for (size_t j = 0; j < stride; j += LANES) {
        const ExtendedVec term = multiply_extended(load_extended(buffers->work, graph->work_stride, j),
                                                   unpack(vload(final_weights + j)));
        store_extended(buffers->work, graph->work_stride, j, term);
        maximum = vmax(term.exponent, maximum);
    }
    maximum = vmax_across(maximum);
    for (size_t j = 0; j < stride; j += LANES) {
        const ExtendedVec term = load_extended(buffers->work, graph->work_stride, j);
        vstore(buffers->work + j, term.fraction * powers_of_two(term.exponent - maximum));
        total += vload(buffers->work + j);
    }
    total = vsum_across(total);
    for (size_t j = 0; probabilities && j < stride; j += LANES)
        vstore(probabilities + j, vload(buffers->work + j) / vmax(total, vall(1)));
    return extended_scale(total[0], maximum[0]);
}

static ExtendedFloat sum_forward_row(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                     const double *final_weights, double *probabilities)
{
    const size_t stride = graph->stride;
    const double *const predicted = buffers->predicted + row * stride, *const emitted =
                                                                           buffers->emitted + row * stride;
    Vec total = vall(0);
    for (size_t j = 0; j < stride; j += LANES)
        total = vfma(load_linear(predicted + j) * load_linear(final_weights + j), load_linear(emitted + j),
                     total);
    total = vsum_across(total);
    /* Packed values are below MIN_PLAIN, so they are negligible in a total above this bound. */
    if (total[0] < 0x1p-700)
        return sum_forward_row_extended(graph, buffers, row, final_weights, probabilities);
    const Vec inverse = 1 / total;
    for (size_t j = 0; probabilities && j < stride; j += LANES)
        vstore(probabilities + j, load_linear(predicted + j) * inverse * load_linear(final_weights + j) *
                                      load_linear(emitted + j));
    return extended_scale(total[0], 0);
}

static bool are_proportional(const TransitionGraph *graph, const double *a, const double *b)
{
    size_t largest = 0;
    for (size_t state = 0; state < graph->state_count; state++)
        largest = a[state] > a[largest] ? state : largest;
    const ExtendedVec a_unit = unpack(vall(a[largest])), b_unit = unpack(vall(b[largest]));
    unsigned differ = !(a[largest] > 0 && b[largest] > 0);
    for (size_t j = 0; j < graph->stride; j += LANES) {
        const ExtendedVec left = multiply_extended(unpack(vload(a + j)), b_unit),
                          right = multiply_extended(unpack(vload(b + j)), a_unit);
        const Vec maximum = vmax(left.exponent, right.exponent);
        const Vec difference = left.fraction * powers_of_two(left.exponent - maximum) -
                               right.fraction * powers_of_two(right.exponent - maximum);
        differ |= vbelow(vall(0x1p-86), difference * difference);
    }
    return !differ;
}

static void compute_logs(const TransitionGraph *graph, const double *packed, double *out)
{
    for (size_t j = 0; j < graph->stride; j += LANES) {
        const ExtendedVec value = unpack(vload(packed + j));
        vstore(out + j, vfma(value.exponent, vall(M_LN2), vlog(value.fraction)));
    }
}

/* exp(x), packed, for x up to 0. */
KERNEL Vec packed_exp(Vec x)
{
    if (!vbelow(x, vall((MIN_PLAIN_EXPONENT + 1) * M_LN2)))
        return vexp(x);
    /* Below -2^48, a packed value has no bits left for the fraction. */
    const Vec clamped = vmax(x, vall(-0x1p48)), whole = vfma(clamped, vall(M_LOG2E), vall(ROUNDER)) - ROUNDER;
    return pack(
        scale_extended(vexp_fraction(clamped, whole), vselect((Mask)(x < clamped), x * M_LOG2E, whole)));
}

static void normalize_scores(double *scores, size_t state_count, size_t pitch, Semiring semiring,
                             double *offsets)
{
    for (size_t row = 0; row < pitch; row += 2 * LANES) {
        Vec maximum[2] = {vall(-INFINITY), vall(-INFINITY)};
        for (size_t state = 0; state < state_count; state++) {
            UNROLLED
            for (size_t v = 0; v < 2; v++)
                maximum[v] = vmax(vload(scores + state * pitch + row + v * LANES), maximum[v]);
        }
        UNROLLED
        for (size_t v = 0; v < 2; v++) {
            vstore(offsets + row + v * LANES, maximum[v]);
            maximum[v] = vmax(maximum[v], vall(-DBL_MAX));
        }
        for (size_t state = 0; state < state_count; state++) {
            UNROLLED
            for (size_t v = 0; v < 2; v++) {
                double *const index = scores + state * pitch + row + v * LANES;
                const Vec difference = vload(index) - maximum[v];
                vstore(index,
                       semiring == MAX_PRODUCT ? difference + LOG_GRID - LOG_GRID : packed_exp(difference));
            }
        }
    }
}

KERNEL void copy_rows(TrellisBuffers table, size_t stride, const Symbol *symbols, size_t pitch, size_t count,
                      double *emitted, double *offsets)
{
    for (size_t row = 0; row < count; row++) {
        const size_t entry = (size_t)(symbols[row * pitch] - NO_SYMBOL);
        for (size_t j = 0; j < stride; j += LANES)
            vstore(emitted + row * stride + j, vload(table.emitted + entry * stride + j));
        offsets[row] = table.offsets[entry];
    }
}

static void copy_symbol_rows(const TrellisBuffers *table, size_t stride, const Symbol *symbols, size_t pitch,
                             size_t count, double *emitted, double *offsets)
{
    if (stride == LANES)
        copy_rows(*table, LANES, symbols, pitch, count, emitted, offsets);
    else
        copy_rows(*table, stride, symbols, pitch, count, emitted, offsets);
}

KERNEL void add_rows(double *table, size_t stride, const Symbol *symbols, size_t pitch, size_t count,
                     const double *posteriors)
{
    for (size_t row = 0; row < count; row++) {
        double *const to = table + (size_t)(symbols[row * pitch] - NO_SYMBOL) * stride;
        for (size_t j = 0; j < stride; j += LANES)
            vstore(to + j, vload(to + j) + vload(posteriors + row * stride + j));
    }
}

static void add_symbol_rows(double *table, size_t stride, const Symbol *symbols, size_t pitch, size_t count,
                            const double *posteriors)
{
    if (stride == LANES)
        add_rows(table, LANES, symbols, pitch, count, posteriors);
    else
        add_rows(table, stride, symbols, pitch, count, posteriors);
}

static void expand_rows(const TransitionGraph *graph, const State *sources, const double *from,
                        size_t source_stride, size_t count, double *to)
{
    for (size_t row = 0; row < count; row++, from += source_stride)
        for (size_t j = 0; j < graph->stride; j += LANES, to += LANES)
            vstore(to, vall(from[sources[j]]));
}

static void fold_rows(const TransitionGraph *graph, const State *sources, const double *from, size_t count,
                      size_t source_stride, double *to)
{
    memset(to, 0, count * source_stride * sizeof *to);
    for (size_t row = 0; row < count; row++, to += source_stride)
        for (size_t j = 0; j < graph->stride;) {
            const State source = sources[j];
            Vec sum = vall(0);
            for (; j < graph->stride && sources[j] == source; j += LANES, from += LANES)
                sum += vload(from);
            to[source] += vsum(sum);
        }
}

static void add_step_counts(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row_count,
                            double *flows)
{
    const size_t stride = graph->stride, state_count = graph->state_count;
    for (size_t row = 1; row < row_count; row++) {
        const double *const matrix = get_arc_values(graph, buffers, row, graph->matrix);
        const double *const forward = buffers->emitted + (row - 1) * stride;
        double *const counts = flows + buffers->row_steps[row] * graph->flow_count + graph->slot_count;
        for (size_t j = 0; j < stride; j += LANES) {
            const Vec ratios = vload(buffers->ratios + row * stride + j);
            for (size_t from = 0, cell = j; from < state_count; from++, cell += stride)
                vstore(counts + cell,
                       vfma(forward[from] * ratios, vload(matrix + cell), vload(counts + cell)));
        }
    }
}

const RowKernels SIMD_NAME(row_kernels) = {
    rescale_row,      step_backward_extended, step_backward_sparse, sum_forward_row,
    set_posteriors,   are_proportional,       compute_logs,         normalize_scores,
    copy_symbol_rows, add_symbol_rows,        expand_rows,          fold_rows,
    add_step_counts};
