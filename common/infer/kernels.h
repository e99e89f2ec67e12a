/* Vector kernels of the trellis.  Pick them at the graph's level, except normalize_scores(). */
#ifndef INFER_KERNELS_H
#define INFER_KERNELS_H

#include "infer/transition_graph.h"
#include "math/logmath.h"

/* This many independent runs of rows are stepped together, to fill the arithmetic units. */
enum { MAX_RUNS = 4, WORK_ROWS = 6 };

/* Runs whose rows have several vectors share one matrix. */
static inline size_t get_max_runs(const TransitionGraph *graph)
{
    return graph->arc_stride > 0 && graph->stride > graph->lanes ? 1 : MAX_RUNS;
}

/* Arrays of trellis rows, which the passes reuse in place. */
typedef struct {
    double *predicted; /* each state's weight before the row is observed; smoothing leaves posteriors here */
    double *emitted;   /* the row's probability in each state, divided by exp(offset) */
    double *offsets;   /* one for each row */
    double *ratios;    /* smoothing only: posterior / predicted */
    double *work;      /* WORK_ROWS rows of graph->work_stride doubles */
    const double *arc_values;  /* if graph->arc_stride is not 0: a block for each step */
    const uint32_t *row_steps; /* and the step into each row */
} TrellisBuffers;

/* The counterpart, for the step into a trellis row, of the graph's incoming.value, matrix or transposed. */
static inline const double *get_arc_values(const TransitionGraph *graph, const TrellisBuffers *buffers,
                                           size_t row, const double *values)
{
    return graph->arc_stride == 0 ? values
                                  : buffers->arc_values + buffers->row_steps[row] * graph->arc_stride +
                                        (values - graph->incoming.value);
}

/* Advances `run_count` runs by `steps` rows, from the trellis rows in `rows`, and returns the steps taken. */
typedef size_t StepKernel(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                          size_t run_count, size_t steps);

typedef struct {
    /* Plain forward steps.  They end early, after a step that leaves a run in need of rescale_row(). */
    StepKernel *step_forward;
    /* Plain backward steps over a dense graph.  Posteriors replace `predicted`, and predicted × emitted
     * replaces `emitted`. */
    StepKernel *step_backward;
    /* Viterbi steps.  Each state's best score, less the row's maximum, replaces `emitted`, and the maximum is
     * added to the row's offset.  start_viterbi() does the same for a first row with these log weights. */
    StepKernel *step_viterbi;
    void (*start_viterbi)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                          const double *weights);
    /* Follows the best paths back from path[row]; the lowest state wins a tie. */
    void (*trace_back)(const TransitionGraph *graph, const TrellisBuffers *buffers, const size_t *rows,
                       size_t run_count, size_t steps, State *path);
    /* Sets backpointers[state] for at least the `count` listed states, or for all if `states` is null. */
    void (*find_backpointers)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                              const State *states, size_t count, State *backpointers);
} StepKernels;

/* Trellis row `row` was divided by 2^exponent to prevent underflow. */
typedef struct {
    size_t row;
    double exponent;
    bool
        is_extended; /* whether the plain step into the row was inexact, and was repeated in extended range */
} RescaleEvent;

typedef struct {
    /* Rescales event->row, which a plain step has just predicted.  False if the row needed no change. */
    bool (*rescale_row)(const TransitionGraph *graph, const TrellisBuffers *buffers, RescaleEvent *event);
    /* The backward step from `row` in extended range, for any graph.  Unless `flows` is null, each slot of it
     * gains its arc's expected count.  The earlier row's `emitted` is zeroed, so nothing is counted twice. */
    void (*step_backward_extended)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                   double *flows);
    /* The same in plain arithmetic, for a sparse graph whose forward step into `row` was plain. */
    void (*step_backward_sparse)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                 double *flows);
    /* The sum over states of predicted × emitted × final_weights.  Unless `probabilities` is null, it
     * receives the terms divided by that sum. */
    ExtendedFloat (*sum_forward_row)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                                     const double *final_weights, double *probabilities);
    /* Starts smoothing at `row` with posteriors × weight. */
    void (*set_posteriors)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row,
                           const double *posteriors, double weight);
    /* Whether two packed rows are proportional, to within rounding. */
    bool (*are_proportional)(const TransitionGraph *graph, const double *a, const double *b);
    void (*compute_logs)(const TransitionGraph *graph, const double *packed, double *logs);

    /* Turns the log scores[states][pitch] into emitted values, and sets each row's offset. */
    void (*normalize_scores)(double *scores, size_t state_count, size_t pitch, Semiring semiring,
                             double *offsets);
    /* Copy from, and add to, the rows of a table that is indexed by symbols[row * pitch]. */
    void (*copy_symbol_rows)(const TrellisBuffers *table, size_t stride, const Symbol *symbols, size_t pitch,
                             size_t count, double *emitted, double *offsets);
    void (*add_symbol_rows)(double *table, size_t stride, const Symbol *symbols, size_t pitch, size_t count,
                            const double *posteriors);
    /* Copy each source state's cell to its substates, and sum the substates' cells by source state. */
    void (*expand_rows)(const TransitionGraph *graph, const State *sources, const double *from,
                        size_t source_stride, size_t count, double *to);
    void (*fold_rows)(const TransitionGraph *graph, const State *sources, const double *from, size_t count,
                      size_t source_stride, double *to);
    /* After smoothing: adds the expected counts of the plain steps to the matrix in flows[step][flow_count].
     */
    void (*add_step_counts)(const TransitionGraph *graph, const TrellisBuffers *buffers, size_t row_count,
                            double *flows);
} RowKernels;

SIMD_DECLARE(StepKernels, step_kernels);
SIMD_DECLARE(RowKernels, row_kernels);

/* A plain step whose results are all at least RESCALE_THRESHOLD needs no rescaling.  It omits only packed
 * values, each below MIN_PLAIN, so results down to MIN_EXACT are exact too and need no extended range. */
static constexpr double RESCALE_THRESHOLD = 0x1p-600;
static constexpr double MIN_EXACT = 0x1p-800;

#endif
