/* A model: states with emissions, and transitions unless the rows are independent. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "emission/emission.h"

typedef uint32_t State;

/* The transitions that are possible, sorted by source and then by target. */
typedef struct {
    size_t count;
    size_t *first; /* state s has arcs first[s] up to first[s + 1]; null if rows are independent */
    State *to;
    double *probability;
} Arcs;

typedef struct TransitionKind TransitionKind; /* see model/transitions.h */

typedef struct DurationExpansion DurationExpansion; /* see model/duration_expansion.h */

typedef enum { DURATION_NONE, DURATION_POISSON, DURATION_NEGBINOMIAL, DURATION_EMPIRICAL } DurationFamily;

/* The distribution of the length of a stay in a state. */
typedef struct {
    DurationFamily family;
    size_t offset, size; /* of its parameters in TransitionValues.values */
} Duration;

/* The parameters of transitions that are not constant. */
typedef struct {
    double *values; /* `arc_width` for each arc, and then any others */
    size_t count, arc_width;
    Duration *durations; /* of each state; null unless the model is semi-Markov */
    Scratch prepared;    /* derived from the values */
} TransitionValues;

/* How training estimates the start distribution of a model with transitions. */
typedef enum {
    START_UNSPECIFIED, /* like any other distribution, by the UpdateRules */
    START_SMOOTHED,    /* with a lower bound for each state that the chain visits */
    START_FREE,        /* without the default pseudocounts */
    START_STATIONARY   /* as the stationary distribution of the transitions */
} StartKind;

typedef struct {
    char *key, *value;
} Info;

/* The emission that covers a column, and the index of the column within that emission. */
typedef struct {
    size_t emission, index;
} ColumnBinding;

typedef struct {
    size_t states;
    SymbolTable *names;
    SymbolTable *labels; /* what decoders report: each `label`, or else the state's name */
    Symbol *label;       /* of each state */

    const Column *columns; /* borrowed, with their symbols, and shared among copies */
    size_t column_count;   /* of the observations; the inputs of the design follow them in `columns` */
    const Design *design;  /* never null */
    size_t number_width, symbol_width; /* of a row, with its inputs */
    const char *sequence;              /* borrowed name of the sequence column, or null */

    double *start;
    double *stop; /* null unless sequences must end with a stop */
    Arcs arcs;
    const TransitionKind *transition_kind; /* null if rows are independent */
    TransitionValues transitions;
    StartKind start_kind;
    DurationExpansion *expansion; /* null unless the states are the substates of another model */

    size_t pdf_count;
    uint32_t *pdf_ids; /* of each state, numbered in order of first use */
    Emission *emissions;
    size_t emission_count;

    ColumnBinding *bindings; /* of each column */
    /* Null, or borrowed for partly labeled training: the state, or NO_SYMBOL, of each label.  A row's label
     * is its last symbol, and gives every other state a score of -inf.  Copies do not inherit it. */
    const Symbol *label_states;

    Info *info;
    size_t info_count;
    RecordList speech; /* the records from `speech` on, which only the speech programs interpret */
} Model;

typedef enum { TOPOLOGY_NONE, TOPOLOGY_FULL, TOPOLOGY_LEFT_RIGHT, TOPOLOGY_LOOPS } Topology;

/* A prepared model of states s1, s2, ... with equal weights, no transitions and neutral emissions. */
Model *model_new(const Column *columns, size_t column_count, size_t states, Covariance covariance);
Model *model_copy(const Model *model);
void model_free(Model *model);

/* A prepared model whose state i is a copy of state sources[i].  A permutation preserves names, ties and
 * records.  Otherwise the copies are untied and named s1, s2, ..., the probability of a repeated state is
 * divided evenly among its copies, and distributions are normalized. */
Model *model_select_states(const Model *model, const State *sources, size_t states);

/* Takes ownership of `names`, one for each state, and removes any labels.  Null gives s1, s2, ... */
void model_rename(Model *model, SymbolTable *names);

/* Replaces the transitions.  FULL rows equal `start`, so the likelihood is that of the mixture.  LEFT_RIGHT
 * starts in the first state, and each state stays or moves to the next.  With LOOPS each state stays or
 * stops, for graphs that the caller assembles. */
void model_set_topology(Model *model, Topology topology);

static inline bool model_has_transitions(const Model *model)
{
    return model->arcs.first != nullptr;
}

Emission *model_get_gaussian(const Model *model); /* or null */

/* The doubles in the parameter blocks of all emissions. */
size_t model_count_emission_values(const Model *model);

/* Must follow any direct change to the parameters. */
void model_prepare(Model *model);

/* log p(row | pdf) for each row of the tile: scores[tile->pitch]. */
void model_score(const Model *model, size_t emitter, Tile *tile, double *scores);
/* The same for every state: scores[states][tile->pitch]. */
void model_score_states(const Model *model, Tile *tile, double *scores);

/* The mean and variance of columns[column] in a state, for typical inputs; see EmissionFamily.get_moments. */
void model_get_moments(const Model *model, State state, size_t column, double *mean, double *variance);

/* For each row of the tile, P(X < x) + P(X = x) / 2 and P(X > x) + P(X = x) / 2 of a number column under a
 * pdf; NaN where x is missing.  A Gaussian column gets its marginal distribution. */
void model_compute_tails(const Model *model, size_t pdf_id, size_t column, Tile *tile, double *below,
                         double *above);

/* Whether a univariate emission of the pdf has a dispersion at its floor; see UpdateRules.floors. */
bool model_is_emission_floored(const Model *model, size_t pdf_id, const double *floors);

[[gnu::format(printf, 3, 4)]] void model_set_info(Model *model, const char *key, const char *format, ...);
const char *model_get_info(const Model *model, const char *key); /* or null */
void model_clear_info(Model *model);

#endif
