/* A figure under construction, and its panels.  A panel either fills a given cell, including the axis
 * margins, or spans the figure's width from `y` downwards and advances `y`. */
#ifndef SHOW_FIGURE_FIGURE_H
#define SHOW_FIGURE_FIGURE_H

#include "show/figure/data_summary.h"

#define HISTOGRAM_COLOUR "#d0d0d0"

typedef struct {
    const FigureSpec *spec;
    const DataSummary *data; /* null if there is no table */
    const Table *table;
    bool has_row_labels; /* from --keep */
    Buffer *svg;
    double y; /* the top of the unused area */
} Figure;

void draw_caption(Figure *figure, ShortString line);

/* Returns cell `index` of a grid of `count` cells in two columns, and advances `y` after each grid row. */
Box allocate_cell(Figure *figure, size_t index, size_t count, double height);

/* The summary of a variable, or null if the table has no value for the variable. */
static inline const VariableSummary *get_variable_summary(const Figure *figure, size_t variable)
{
    return figure->data && figure->data->variables[variable].count ? &figure->data->variables[variable]
                                                                   : nullptr;
}

/* A state diagram for a small model, and a transition matrix otherwise. */
void draw_transition_panel(Figure *figure);
/* For a small model whose transitions are not constant: probabilities against each covariate or against the
 * interval, or the distribution of each duration. */
void draw_transition_curves(Figure *figure);

/* Each group's distribution of variable `index`, over the histogram of the table. */
void draw_marginal_panel(const Figure *figure, size_t index, Box cell);

/* The same for an angle. */
void draw_circle_panel(const Figure *figure, size_t index, Box cell);
/* An ellipse for each component in two Gaussian variables, over `point_count` sampled rows. */
void draw_scatter_panel(const Figure *figure, const size_t pair[2], size_t point_count, Box cell);

/* A heat map of each group's mean in each of the profile columns. */
void draw_profile_panel(Figure *figure);

/* For each group, the symbols of a categorical column that best characterise the group. */
void draw_typical_symbols(Figure *figure, size_t column);

/* Two checks of the forecast pseudo-residuals of each numeric variable. */
void draw_residual_panels(Figure *figure, const RowStore *store);

/* Each variable in row order, shaded by state, above the posterior of each group. */
void draw_series_panel(Figure *figure);

#endif
