/* Scales, tick placement and axes. */
#include "show/figure/plot.h"

#include "base/memory.h"

#include <math.h>

Interval pad_interval(Interval interval, double fraction)
{
    const double largest = 1e300, smallest = 1e-290;
    const double low = fmin(fmax(interval.low, -largest), largest),
                 high = fmin(fmax(interval.high, -largest), largest);
    double padding = fraction * (high - low);
    if (high - low < smallest || high - low < 1e-13 * fabs(low))
        padding = fabs(low) > smallest ? fabs(low) / 10 : 1;
    return (Interval){low - padding, fmax(low, high) + padding};
}

double round_up_step(double min_step)
{
    const double unit = pow(10, floor(log10(min_step)));
    return unit * (min_step <= unit ? 1 : min_step <= 2 * unit ? 2 : min_step <= 5 * unit ? 5 : 10);
}

Plot plot_new(Buffer *svg, Box cell, Interval x, Interval y)
{
    const double width = cell.width - AXIS_LEFT - AXIS_RIGHT;
    return (Plot){svg, {cell.left + AXIS_LEFT, cell.top, width, cell.height - AXIS_BELOW}, x, y};
}

/* Maps `interval` to [0, 1].  The result is clamped, because renderers mishandle huge coordinates. */
static double normalize_coordinate(Interval interval, double value)
{
    return fmin(fmax((value - interval.low) / (interval.high - interval.low), -20), 20);
}

Point plot_to_pixels(const Plot *plot, double x, double y)
{
    return (Point){plot->box.left + plot->box.width * normalize_coordinate(plot->x, x),
                   plot->box.top + plot->box.height * (1 - normalize_coordinate(plot->y, y))};
}

void plot_draw_bar(const Plot *plot, Interval x, Interval y, const char *colour)
{
    const Point top = plot_to_pixels(plot, x.low, y.high), bottom = plot_to_pixels(plot, x.high, y.low);
    svg_add_box(plot->svg, (Box){top.x, top.y, bottom.x - top.x, bottom.y - top.y}, colour, 1);
}

/* Tick i, for first <= i <= last, is at origin + i * step and has the label i * step.  The origin is nonzero
 * only if absolute labels would be too long, and then the title states the origin. */
typedef struct {
    double origin, step;
    long first, last;
    ShortString title;
} Ticks;

static Ticks choose_ticks(Interval range, double max_count, ShortString title)
{
    const double step = round_up_step((range.high - range.low) / fmax(max_count, 2));
    const double origin = fabs(range.low) > 1e5 * step ? round(range.low / (1000 * step)) * (1000 * step) : 0;
    if (origin != 0)
        title = format_text("%s %s %.15g", title.text, origin > 0 ? "\u2212" : "+", fabs(origin));
    return (Ticks){origin, step, lround(ceil((range.low - origin) / step)),
                   lround(floor((range.high - origin) / step)), title};
}

static ShortString format_tick(double step, long index)
{
    return step > 1e5 ? format_text("%g", (double)index * step) : format_significant((double)index * step, 6);
}

void plot_draw_x_tick(const Plot *plot, double x, ShortString label)
{
    const Point tick = {plot_to_pixels(plot, x, 0).x, plot->box.top + plot->box.height};
    const double max_x = FIGURE_WIDTH - 0.6 * svg_measure_text(label);
    svg_add_line(plot->svg, tick, (Point){tick.x, tick.y + 4}, MID_GREY);
    svg_add_text(plot->svg, (Point){fmin(tick.x, max_x), tick.y + 13}, ALIGN_CENTRE, label, "");
}

void plot_draw_x_title(const Plot *plot, ShortString title, double y_offset)
{
    const Box box = plot->box;
    const double bottom = box.top + box.height;
    svg_add_line(plot->svg, (Point){box.left, bottom}, (Point){box.left + box.width, bottom}, MID_GREY);
    svg_add_text(plot->svg, (Point){box.left + box.width / 2, bottom + 31 + y_offset}, ALIGN_CENTRE, title,
                 "");
}

static void draw_y_title(const Plot *plot, ShortString title)
{
    const Point anchor = {plot->box.left - AXIS_LEFT + 14, plot->box.top + plot->box.height / 2};
    svg_add_rotated_text(plot->svg, anchor, ALIGN_CENTRE, 90, title);
}

void plot_draw_x_axis(const Plot *plot, ShortString title)
{
    const Ticks ticks = choose_ticks(plot->x, plot->box.width / 48, title);
    for (long i = ticks.first; i <= ticks.last; i++)
        plot_draw_x_tick(plot, ticks.origin + (double)i * ticks.step, format_tick(ticks.step, i));
    plot_draw_x_title(plot, ticks.title, 0);
}

void plot_draw_y_axis(const Plot *plot, ShortString title)
{
    const Box box = plot->box;
    const Ticks ticks = choose_ticks(plot->y, fmin(box.height / 17, 8), title);
    for (long i = ticks.first; i <= ticks.last; i++) {
        const double y = plot_to_pixels(plot, 0, ticks.origin + (double)i * ticks.step).y;
        svg_add_line(plot->svg, (Point){box.left, y}, (Point){box.left + box.width, y}, LIGHT_GREY);
        svg_add_line(plot->svg, (Point){box.left - 4, y}, (Point){box.left, y}, MID_GREY);
        svg_add_text(plot->svg, (Point){box.left - 7, y}, ALIGN_RIGHT, format_tick(ticks.step, i), "");
    }
    svg_add_line(plot->svg, (Point){box.left, box.top}, (Point){box.left, box.top + box.height}, MID_GREY);
    draw_y_title(plot, ticks.title);
}

double plot_draw_x_categories(const Plot *plot, const ShortString *names, size_t count, ShortString title)
{
    const double step = plot->box.width / (double)count, bottom = plot->box.top + plot->box.height;
    bool is_horizontal = true;
    for (size_t i = 0; i < count; i++)
        is_horizontal &= svg_measure_text(names[i]) < step;
    for (size_t i = 0; i < count; i++) {
        const double x = plot->box.left + step * ((double)i + 0.5);
        if (is_horizontal)
            svg_add_text(plot->svg, (Point){x, bottom + 13}, ALIGN_CENTRE, names[i], "");
        else
            svg_add_rotated_text(plot->svg, (Point){x, bottom + 8}, ALIGN_RIGHT, step < 18 ? 90 : 40,
                                 escape_name(view_of(names[i].text), step < 18 ? 6 : 9));
    }
    plot_draw_x_title(plot, title, is_horizontal ? 0 : 26);
    return is_horizontal ? 0 : 26;
}

void plot_draw_y_categories(const Plot *plot, const ShortString *names, size_t count, ShortString title)
{
    const double step = plot->box.height / (double)count;
    for (size_t i = 0; i < count; i++)
        svg_add_text(plot->svg, (Point){plot->box.left - 7, plot->box.top + step * ((double)i + 0.5)},
                     ALIGN_RIGHT, escape_name(view_of(names[i].text), 8), step < 13 ? SMALL_FONT : "");
    draw_y_title(plot, title);
}

/* Black and white text have the same WCAG contrast ratio, 4.58, at an opacity of 0.66. */
void plot_draw_shaded_cell(Buffer *svg, Box cell, double darkness, ShortString label)
{
    const double opacity = round(100 * darkness) / 100;
    svg_add_box(svg, cell, DARK_GREY, opacity);
    if (cell.width >= 0.84 * svg_measure_text(label) && cell.height >= 12)
        svg_add_text(svg, (Point){cell.left + cell.width / 2, cell.top + cell.height / 2}, ALIGN_CENTRE,
                     label, opacity > 0.66 ? SMALL_FONT " fill=\"white\"" : SMALL_FONT " fill=\"black\"");
}

void plot_draw_heat_map(const Plot *plot, const double *probabilities, size_t rows, size_t columns)
{
    const Box box = plot->box;
    const double width = box.width / (double)columns, height = box.height / (double)rows;
    svg_add_box(plot->svg, box, LIGHT_GREY, 0.3);
    for (size_t i = 0; i < rows * columns; i++) {
        const size_t row = i / columns;
        const Box cell = {box.left + width * (double)(i % columns), box.top + height * (double)row, width,
                          height};
        if (probabilities[i] >= 0.005)
            plot_draw_shaded_cell(plot->svg, cell, pow(probabilities[i], 0.7),
                                  format_text("%.2f", probabilities[i]));
    }
}
