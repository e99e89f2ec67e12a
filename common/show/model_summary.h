/* Properties of a model that several output formats show. */
#ifndef SHOW_MODEL_SUMMARY_H
#define SHOW_MODEL_SUMMARY_H

#include "model/stationary.h"
#include "show/short_string.h"

static constexpr double MIN_DRAWN_PROBABILITY = 0.001;

ShortString format_model_title(const Model *model);

typedef struct {
    size_t from, to;
    double probability;
} Edge;

/* The transitions that a diagram shows: those of at least MIN_DRAWN_PROBABILITY, and the most probable
 * exit of each state.  Sets `*count`.  The caller frees the result. */
Edge *select_drawn_edges(const Model *model, size_t *count);

/* Fills `indexes` with the indexes of the at most `k` largest nonzero values, in descending order of value.
 * The lower index wins a tie.  Returns the number of indexes. */
size_t select_top_k(const double *values, size_t count, size_t *indexes, size_t k);

/* The probability of each symbol of a categorical column in a state, followed by that of `other`. */
const double *get_symbol_probabilities(const Model *model, size_t column, size_t state);

/* Whether append_parameters() shows all of the emission, in place of its means. */
bool has_parameter_table(const Emission *emission);
void append_parameters(const Model *model, const Emission *emission, Buffer *out);

#endif
