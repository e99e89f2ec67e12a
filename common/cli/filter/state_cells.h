/* Formatting of the cells that filters append: labels, probabilities and log-likelihoods. */
#ifndef CLI_FILTER_STATE_CELLS_H
#define CLI_FILTER_STATE_CELLS_H

#include "model/model.h"
#include "text/number.h"

/* The labels of a model's states, in a form that is fast to write. */
typedef struct {
    const Model *model;
    size_t count;
    StringView *names;
    size_t max_bytes; /* of a tab and a name */
} Labels;

Labels labels_new(const Model *model); /* the caller frees `names` */

/* Appends a tab, `prefix` and the name for each of `names`. */
void append_names(Buffer *out, const char *prefix, const SymbolTable *names);

/* The same for the names 1 to `count`. */
void append_numbered_names(Buffer *out, const char *prefix, size_t count);
/* Appends a tab and a name for each column of compute_residuals(). */
void append_residual_names(Buffer *out, const Model *model);

static inline char *put_label(char *out, const Labels *labels, size_t label)
{
    *out = '\t';
    return put_view(out + 1, labels->names[label]);
}

/* The label of each of the states, or NA for the state model->states. */
static inline char *put_state_labels(char *out, const Labels *labels, const State *states, size_t count)
{
    const Symbol *const state_labels = labels->model->label;
    const size_t state_count = labels->model->states;
    for (size_t i = 0; i < count; i++)
        out = states[i] < state_count ? put_label(out, labels, (size_t)state_labels[states[i]])
                                      : stpcpy(out, "\tNA");
    return out;
}

/* Sums probabilities[rows][stride] over the states of each label.  Returns [rows][labels], which is `sums`,
 * or `probabilities` if that array already has the layout. */
const double *sum_by_label(const Labels *labels, const double *probabilities, size_t stride, size_t rows,
                           double *sums);

/* The number of probabilities to convert to text at a time, so that the cells stay in the L1 cache. */
enum { CELL_BATCH_SIZE = 512 };

static inline char *put_g6_cells(char *out, const G6Cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out = put_g6_cell(out, &cells[i]);
    return out;
}

/* The lowest index wins a tie. */
static inline size_t find_argmax(const double *values, size_t count)
{
    size_t best = 0;
    double maximum = values[0];
    for (size_t i = 1; i < count; i++) {
        best = values[i] > maximum ? i : best;
        maximum = MAX(values[i], maximum);
    }
    return best;
}

char *put_scores(char *out, const double *values, size_t count); /* a tab and format_score() for each */

/* Returns `loglik`, or NaN if all cells of the row are missing. */
static inline double mask_missing_row(Rows rows, size_t row, double loglik)
{
    return rows_all_missing(rows, row, rows.symbol_width) ? NAN : loglik;
}

#endif
