/* A plot area: the mapping from data coordinates to pixels, and the axes. */
#ifndef SHOW_FIGURE_PLOT_H
#define SHOW_FIGURE_PLOT_H

#include "show/figure/svg.h"

typedef struct {
    double low, high;
} Interval;

typedef struct {
    Buffer *svg;
    Box box;
    Interval x, y;
} Plot;

/* The margins for the axes, in pixels. */
enum { AXIS_LEFT = 80, AXIS_RIGHT = 24, AXIS_BELOW = 50 };

/* Extends each end by `fraction` of the length.  The result has a finite, nonzero length. */
Interval pad_interval(Interval interval, double fraction);
double round_up_step(double min_step); /* to 1, 2 or 5 times a power of ten */

Plot plot_new(Buffer *svg, Box cell, Interval x, Interval y); /* `cell` includes the axis margins */
Point plot_to_pixels(const Plot *plot, double x, double y);
void plot_draw_bar(const Plot *plot, Interval x, Interval y, const char *colour);

/* Numeric axes. */
void plot_draw_x_axis(const Plot *plot, ShortString title);
void plot_draw_y_axis(const Plot *plot, ShortString title);

/* The elements of an x axis with custom ticks. */
void plot_draw_x_tick(const Plot *plot, double x, ShortString label);
void plot_draw_x_title(const Plot *plot, ShortString title, double y_offset);

/* Categorical axes.  Long names on the x axis are rotated; the result is the height used beyond AXIS_BELOW.
 */
double plot_draw_x_categories(const Plot *plot, const ShortString *names, size_t count, ShortString title);
void plot_draw_y_categories(const Plot *plot, const ShortString *names, size_t count, ShortString title);

/* A heat map cell.  The label is drawn if it fits, in the colour that has the higher contrast. */
void plot_draw_shaded_cell(Buffer *svg, Box cell, double darkness, ShortString label);
/* Fills the plot area with a heat map of probabilities[rows][columns]. */
void plot_draw_heat_map(const Plot *plot, const double *probabilities, size_t rows, size_t columns);

#endif
