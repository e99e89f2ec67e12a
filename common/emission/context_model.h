/* A categorical column that is conditioned on its previous symbols: a back-off n-gram model (Katz 1987).
 *
 * A context is up to `order` previous symbols.  It lists some symbols with their probabilities, and its
 * remaining probability goes to the other symbols in proportion to their probabilities in the next shorter
 * context.  The empty context is the column's ordinary block.  All pdfs share one set of contexts and
 * n-grams, so the table reader looks each row up once, and stores the result in the row's derived cells.
 * Emission.coefficients holds the probabilities. */
#ifndef EMISSION_CONTEXT_MODEL_H
#define EMISSION_CONTEXT_MODEL_H

#include "emission/emission.h"

/* Gives a categorical observation an empty context model and its derived columns.  Until
 * context_model_close(), the next two functions add every context and n-gram that they meet. */
void design_add_contexts(Design *design, size_t column);
/* Completes the derived `cells` of a row.  Makes the symbol missing if one of its previous symbols is
 * missing. */
void context_model_resolve(ContextModel *model, Symbol *symbol, Symbol *cells);
/* Turns the derived cells of a row that has `symbol` into those of the next row. */
void context_model_advance(ContextModel *model, Symbol symbol, Symbol *cells);
void context_model_close(ContextModel *model);

/* For forecasts.  A row's context is its first derived cell. */
size_t context_model_count_contexts(const ContextModel *model);
Symbol context_model_find_next(ContextModel *model, Symbol context, Symbol symbol);
double contexts_get_probability(const Emission *emission, size_t pdf_id, Symbol context, Symbol symbol);

/* The parts of the categorical family for a column with contexts.  Each runs after the part for the ordinary
 * block. */
void contexts_read(Emission *emission, const EmissionRecords *records);
void contexts_write(const Emission *emission, size_t pdf_id, StringView state, Buffer *out);
void contexts_reset(Emission *emission);
void contexts_prepare(Emission *emission);
void contexts_score(const Emission *emission, size_t pdf_id, const Tile *tile, double *scores);
Symbol contexts_sample(const Emission *emission, size_t pdf_id, const double *cumulative, Random *random,
                       const Symbol *symbols);
void contexts_accumulate(const Emission *emission, const Tile *tile, const double *weights, double *counts);
void contexts_update(Emission *emission, Estimation estimation);
void contexts_list_parameters(Emission *emission, Estimation estimation, ParameterList *list);

#endif
