/* Runs a causal filter that keeps a state for each sequence.  This serves --checkpoint, and --interleaved
 * without buffering. */
#ifndef CLI_FILTER_STATEFUL_FILTER_H
#define CLI_FILTER_STATEFUL_FILTER_H

#include "cli/filter/filter.h"

typedef struct {
    const char *program;
    void *context;
    size_t result_width;
    bool accepts_new_symbols; /* as impossible cells, where they would be errors */
    bool needs_order;         /* even if the model has no transitions */
    /* Advances `state`, which is empty at the start of a sequence, and writes results[row][result_width]. */
    void (*advance)(void *context, Buffer *state, Rows rows, double *results);
    /* Returns whether a state from the checkpoint is valid, and adapts one that another model wrote. */
    bool (*restore)(void *context, Buffer *state, bool is_same_model);
    /* Writes consecutive rows of the input with their results. */
    void (*write)(void *context, Filter *filter, uint64_t first, size_t count, double *results);
} StatefulFilter;

/* Filters the whole input, and calls program_finish().  The checkpoint is replaced after the output is
 * complete, so a failure can repeat rows but cannot lose them.  Returns the exit status. */
int run_stateful_filter(const StatefulFilter *stateful, const Model *model, Input *input,
                        const Options *options);

#endif
