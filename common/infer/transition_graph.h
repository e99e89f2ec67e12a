/* A model's transitions, laid out for the trellis.
 *
 * A trellis row has `stride` doubles: one for each state, and then padding.  Under MAX_PRODUCT they are logs.
 * Under SUM_PRODUCT they are packed: 0 and values from MIN_PLAIN up are stored as they are, and a smaller
 * value, fraction × 2^exponent, is stored as the negative number exponent + fraction - 1.  A plain step takes
 * the negative numbers as 0, where that provably changes nothing.  An extended step unpacks them. */
#ifndef INFER_TRANSITION_GRAPH_H
#define INFER_TRANSITION_GRAPH_H

#include "base/cpu.h"
#include "model/model.h"

typedef enum { SUM_PRODUCT, MAX_PRODUCT } Semiring;
typedef enum { FORWARD, BACKWARD } Direction;

enum { MIN_PLAIN_EXPONENT = -900 };
static constexpr double MIN_PLAIN = 0x1p-900;

/* Adding and then subtracting this rounds a log to a multiple of 2^-44.  Sums of such logs are exact, so
 * equally likely paths tie exactly, in whatever order their terms are added. */
static constexpr double LOG_GRID = 384.0;

static constexpr uint32_t NOT_CONTIGUOUS = UINT32_MAX;
static constexpr uint32_t NO_ARC = UINT32_MAX;

/* The arcs into each state, in the sliced ELLPACK layout.  Each vector of states is a group, with the slots
 * from first[group] up to first[group + 1].  A state's arcs are in its own lane of those, in order of source.
 */
/* A silent state emits nothing, and passes its weight on within a step.  Silent state k has index stride + k
 * and a group of its own, after the other groups, with its arcs across all the lanes. */
typedef struct {
    size_t *first;
    uint32_t *source;            /* in an unused slot, the state itself */
    uint32_t *contiguous_source; /* for each vector of slots, its first source if the rest are consecutive */

    double *value;               /* a probability or its log; in an unused slot, that of an impossible arc */
    double *fraction, *exponent; /* the probability as an ExtendedFloat */
} IncomingArcs;

typedef struct {
    Semiring semiring;
    Direction direction; /* BACKWARD reverses the arcs, and swaps `start` and `stop` */
    bool is_independent; /* then there are no steps, and `emitted` includes the states' weights */
    SimdLevel level;     /* the narrowest whose vector holds all the states, or else the widest */
    size_t state_count, silent_count, lanes, stride;
    size_t work_stride; /* of a row that also has the silent states */
    size_t order;       /* the rows at the start of a sequence that precede the recurrence */
    /* The arc values are one block: `slot_count` cells of incoming.value, then `matrix`, which ends at cell
     * `flow_count`, then `transposed`.  If the values vary by row, each step has a block of `arc_stride`
     * cells. Otherwise `arc_stride` is 0. */
    size_t slot_count, flow_count, arc_stride;
    uint32_t *cell_arcs;         /* the arc in each slot, and in each cell if the values vary; or NO_ARC */
    double *matrix, *transposed; /* [from][stride] and [to][stride]; null if the graph is sparse */
    IncomingArcs incoming;
    double *start, *stop, *ones; /* trellis rows; `stop` is all ones if the model has none */
    double *unreachable;         /* 1 for a state with no incoming arc, else 0 */
} TransitionGraph;

TransitionGraph *transition_graph_new(const Model *model, Semiring semiring, Direction direction);
void transition_graph_free(TransitionGraph *graph);

/* Converts probabilities, or ones if that is null, to a trellis row.  The two arrays may be the same. */
void transition_graph_encode_row(const TransitionGraph *graph, const double *probabilities, double *row);

#endif
