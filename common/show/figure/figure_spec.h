/* The content of a figure: the groups of states, one per label, and the columns to plot. */
#ifndef SHOW_FIGURE_FIGURE_SPEC_H
#define SHOW_FIGURE_FIGURE_SPEC_H

#include "show/figure/plot.h"
#include "show/model_summary.h"

/* Beyond MAX_GROUPS, the rarest labels merge into one last group. */
enum {
    MAX_GROUPS = 64,
    MAX_LEVELS = 13,
    MAX_PLOTTED_COLUMNS = 12,
    MAX_PROFILE_COLUMNS = 64,
    MAX_INPUT_ROWS = 128
};

/* A column that has a panel of its own. */
typedef struct {
    size_t column;
    CellType type;
    size_t storage_index; /* among the numbers or the symbols of a row */
    ShortString name;
    double period;        /* of an angle, else 0 */
    Interval model_range; /* numeric columns: covers the distribution of every state */

    size_t level_count; /* categorical columns: the symbols, and `other` if it is possible */
    ShortString level_names[MAX_LEVELS];
} Variable;

typedef struct {
    const Model *model;
    size_t group_count;
    bool has_merged_group; /* the last group contains several labels */
    uint8_t *state_groups;
    ShortString names[MAX_GROUPS];
    const char *colours[MAX_GROUPS];
    double shares[MAX_GROUPS];
    /* The weight of each state in its group's distribution: the mixture weight, or in a model with
     * transitions 1 / the group size. */
    double *weights;
    bool is_weighted; /* the weights of all states sum to 1, so their densities add up to that of the table */
    /* The rows over whose inputs the densities are averaged: some from the table, else one with every term 0.
     */
    double *input_numbers;
    Symbol *input_symbols;
    size_t input_row_count;

    Variable variables[MAX_PLOTTED_COLUMNS];
    size_t variable_count;
    size_t profile_columns[MAX_PROFILE_COLUMNS], profile_count;       /* the rows of the heat map */
    size_t vocabulary_columns[MAX_PLOTTED_COLUMNS], vocabulary_count; /* with too many symbols for a panel */
    size_t shown_count; /* columns that appear in any of these ways */
} FigureSpec;

/* `columns` is a comma-separated list of column names, or null for the model's first columns. */
FigureSpec *figure_spec_new(const Model *model, const char *columns);
void figure_spec_free(FigureSpec *spec);

/* Takes the input rows from a table, and weights the states by their `shares` of that table. */
void figure_spec_use_table(FigureSpec *spec, const RowStore *store, const double *shares);

/* The weighted density or probability of each group at `values` of a numeric column: [groups][count].
 * The caller frees the result. */
double *compute_group_densities(const FigureSpec *spec, const Variable *variable, const double *values,
                                size_t count);
/* The same for the levels of a categorical column: [groups][levels]. */
double *compute_level_probabilities(const FigureSpec *spec, const Variable *variable);

#endif
