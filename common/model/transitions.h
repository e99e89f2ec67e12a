/* A model's start distribution and transitions.  The arcs are a fixed pattern, and a TransitionKind supplies
 * their probabilities.  For every kind, Arcs.probability holds one representative transition matrix. */
#ifndef MODEL_TRANSITIONS_H
#define MODEL_TRANSITIONS_H

#include "model/statistics.h"
#include "model/transition_config.h"

/* Some steps of a chain whose probabilities vary by row.  A vector holds one value of several steps. */
typedef struct {
    size_t count,
        pitch;      /* the pitch is a multiple of MAX_LANES, and padding is zero in `inputs` and `counts` */
    double *inputs; /* [count_inputs()][pitch] */
    double *probabilities; /* [arcs][pitch] */
    double *counts;        /* [arcs][pitch] expected counts, for accumulate(), which may overwrite them */
    Scratch *work;
} StepTile;

/* A kind's own statistics follow those of the arcs in Statistics.arcs.  Optional functions may be null. */
struct TransitionKind {
    const char *option;                             /* that selects the kind, for messages */
    size_t (*count_statistics)(const Model *model); /* optional */
    /* Optional.  Derives Arcs.probability, and anything else, from Model.transitions.values. */
    void (*prepare)(Model *model);

    /* These four are null unless the probabilities vary by row.  They are a function of a step's inputs,
     * which get_inputs() stores as inputs[row][count_inputs()] for the step into each row. */
    size_t (*count_inputs)(const Model *model);
    void (*get_inputs)(const Model *model, Rows rows, double *inputs);
    void (*fill_rows)(const Model *model, const StepTile *tile);
    void (*accumulate)(const Model *model, const StepTile *tile, double *statistics);

    /* The M-step, and the expected log-likelihood that it maximizes.  A kind without compute_objective()
     * takes one Newton step, and its stationary start is that of each sequence's first step. */
    void (*maximize)(Model *model, const Statistics *statistics, const UpdateRules *rules);
    double (*compute_objective)(const Model *model, const Statistics *statistics, const UpdateRules *rules);
    /* Sets model->start to the stationary distribution.  Unless `surrogate` is null, also adds nonnegative
     * terms to it, such that the gradient of compute_objective() gains that of compute_start_objective(). */
    void (*solve_stationary)(Model *model, Statistics *surrogate);
    /* Optional.  The start's term in the objective, if that is not Σ statistics->start[s] log
     * model->start[s]. */
    double (*compute_start_objective)(const Model *model, const Statistics *statistics);

    /* Lists the parameters of the transitions out of a state.  `statistics` is null unless they are
     * described. */
    void (*list_parameters)(Model *model, State state, const UpdateRules *rules, const Statistics *statistics,
                            ParameterList *list);
    void (*format)(const Model *model, Buffer *out);
    double (*get_mean_duration)(const Model *model, State state); /* optional */
    void (*warn)(const Model *model); /* optional: reports the estimates that diverged */
};

extern const TransitionKind constant_transitions, covariate_transitions, continuous_transitions,
    duration_transitions;

/* The least probability of a possible step under a kind that computes its probabilities. */
static constexpr double MIN_STEP_PROBABILITY = 1e-300;

typedef struct {
    State from, to;
    double probability;
    uint64_t line; /* of the arc's record, or 0 */
} Arc;

/* Sorts `arcs` by source, target and line, and makes those of positive probability the model's arcs. */
void model_set_arcs(Model *model, Arc *arcs, size_t count);
void arcs_free(Arcs *arcs);
void transitions_free(Model *model);

/* Replaces the kind of a model that has arcs, and gives the kind `value_count` zeroed values. */
void transitions_set_kind(Model *model, const TransitionKind *kind, size_t value_count);
/* For a model whose state i, with its arcs, is state sources[i] of `model`: copies the kind and its values.
 */
void transitions_permute(Model *copy, const Model *model, const State *sources);

/* The doubles in Statistics.arcs. */
size_t transitions_count_statistics(const Model *model);

static inline bool transitions_vary_by_row(const Model *model)
{
    return model->transition_kind && model->transition_kind->fill_rows;
}

/* Whether each sequence starts in the stationary distribution of its own first step. */
static inline bool transitions_start_varies(const Model *model)
{
    return model->start_kind == START_STATIONARY && !model->transition_kind->compute_objective;
}

/* Sets probabilities[arcs] to the step with these inputs, for a kind that varies by row. */
void transitions_evaluate(const Model *model, const double *inputs, double *probabilities);

/* Buffers for transitions_get_step().  Start it zeroed. */
typedef struct {
    Scratch inputs, values, work;
} StepBuffer;

/* The probability of each arc in the step into rows[row].  The row before it must be in `rows`, unless it
 * starts its sequence.  The result lasts until the next call with the same buffer. */
const double *transitions_get_step(const Model *model, Rows rows, size_t row, StepBuffer *buffer);
/* The start distribution of a sequence whose first scored row is rows[row]. */
const double *transitions_get_start(const Model *model, Rows rows, size_t row, StepBuffer *buffer);
void step_buffer_free(StepBuffer *buffer);

/* Must follow any change to the transition parameters; model_prepare() calls it. */
void transitions_prepare(Model *model);

/* The index of the arc between two states, or arcs->count if there is none. */
size_t arcs_find(const Arcs *arcs, State from, State to);

/* Copies a state's entries of `arcs`, and then of `stop` (0 if that is null), to `outgoing`, which holds
 * states + 1 doubles.  Returns the number of values. */
size_t get_outgoing_probabilities(const Model *model, State state, const double *arcs, const double *stop,
                                  double *outgoing);
void set_outgoing_probabilities(Model *model, State state, const double *outgoing);

/* The expected number of consecutive rows in a state, or its expected time if time is continuous; infinite if
 * the state is absorbing. */
double transitions_get_mean_duration(const Model *model, State state);

/* Whether training estimates the transitions out of `state`. */
static inline bool transitions_are_free(const Model *model, State state, const UpdateRules *rules)
{
    return model_has_transitions(model) && !rules->fix_transitions &&
           !(rules->fixed_states && rules->fixed_states[state]);
}

/* For a trained model: adds the info record of a smoothed start, and warns of estimates that diverged. */
void transitions_summarize(Model *model);
/* Why the model cannot have a stationary start, or null if it can. */
const char *transitions_check_stationary(const Model *model);

/* Adds the free start and transition parameters.  `statistics` is null except under PARAMETERS_DESCRIBE. */
void transitions_list_parameters(Model *model, const UpdateRules *rules, const Statistics *statistics,
                                 ParameterList *list);

/* The pseudocount of each arc out of `state` that has a positive entry in `values`. */
double get_arc_pseudocount(const Arcs *arcs, State state, const double *values, const UpdateRules *rules);

/* The M-step of the start distribution and the transitions. */
void transitions_maximize(Model *model, const Statistics *statistics, const UpdateRules *rules);

#endif
