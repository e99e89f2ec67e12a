/* SVG primitives.  A `style` argument is a list of attributes, and must not contain text from the input. */
#ifndef SHOW_FIGURE_SVG_H
#define SHOW_FIGURE_SVG_H

#include "show/short_string.h"

enum { FIGURE_WIDTH = 800, FIGURE_TOP = 46, MARGIN = 14, PALETTE_SIZE = 10 };

/* The mean width of a character at the default font size. */
static constexpr double CHARACTER_WIDTH = 6.8;

#define DARK_GREY "#333333"
#define MID_GREY "#666666"
#define LIGHT_GREY "#e4e4e4"
#define SMALL_FONT "font-size=\"10\""
#define CAPTION_STYLE "font-size=\"11\" fill=\"" MID_GREY "\""

typedef struct {
    double x, y;
} Point;

typedef struct {
    double left, top, width, height;
} Box;

typedef enum { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT } Align;

/* A palette that is safe for colour-blind readers.  The colours repeat after PALETTE_SIZE. */
const char *svg_get_colour(size_t index);

ShortString svg_format_stroke(const char *colour, double width, double opacity);
ShortString svg_format_fill(const char *colour, double opacity);
double svg_measure_text(ShortString text); /* the estimated width in pixels */

/* The title occupies the area above FIGURE_TOP. */
void svg_write_document(Buffer *out, ShortString title, double height, StringView body);

/* The text is centred vertically on `anchor`. */
void svg_add_text(Buffer *svg, Point anchor, Align align, ShortString text, const char *style);
void svg_add_rotated_text(Buffer *svg, Point anchor, Align align, int degrees, ShortString text);
/* Returns the x coordinate for the next entry. */
double svg_add_legend_entry(Buffer *svg, Point anchor, const char *colour, ShortString text);

void svg_add_line(Buffer *svg, Point from, Point to, const char *colour);
void svg_add_box(Buffer *svg, Box box, const char *colour, double opacity);

/* Shapes added between these two calls are clipped to `box`. */
void svg_begin_clip(Buffer *svg, Box box);
void svg_end_clip(Buffer *svg);

/* A path consists of commands, such as 'M' and 'L', and dots.  A dot is visible only with a stroke. */
void svg_begin_path(Buffer *svg, ShortString style);
void svg_add_command(Buffer *svg, char command, Point to);
void svg_add_dot(Buffer *svg, Point centre);
void svg_end_path(Buffer *svg);

#endif
