/* The distribution of an angle column: each group's density, and the histogram, drawn outward from a circle.
 */
#include "show/figure/figure.h"

#include <math.h>

enum { CURVE_POINTS = 180, SECTOR_COUNT = 24 };

typedef struct {
    Point center;
    double radius, pixels_per_density;
} Circle;

/* Angles run counterclockwise from the right. */
static Point locate_point(Circle circle, double turns, double density)
{
    const double distance = circle.radius + density * circle.pixels_per_density;
    return (Point){circle.center.x + distance * cos(2 * M_PI * turns),
                   circle.center.y - distance * sin(2 * M_PI * turns)};
}

static void draw_ring(Buffer *svg, Circle circle, const double *densities, ShortString style)
{
    svg_begin_path(svg, style);
    for (size_t i = 0; i <= CURVE_POINTS; i++)
        svg_add_command(
            svg, i ? 'L' : 'M',
            locate_point(circle, (double)i / CURVE_POINTS, densities ? densities[i % CURVE_POINTS] : 0));
    svg_end_path(svg);
}

/* Densities per radian, from the sampled rows. */
static void count_sectors(const Figure *figure, size_t index, double period, double *sectors)
{
    const VariableSummary *const summary = get_variable_summary(figure, index);
    double total = 0;
    for (size_t i = 0; summary && i < figure->data->sample_count; i++) {
        const double turns = summary->samples[i] / period;
        if (isfinite(turns)) {
            sectors[(size_t)((turns - floor(turns)) * SECTOR_COUNT) % SECTOR_COUNT]++;
            total++;
        }
    }
    for (size_t i = 0; total > 0 && i < SECTOR_COUNT; i++)
        sectors[i] *= SECTOR_COUNT / (2 * M_PI * total);
}

void draw_circle_panel(const Figure *figure, size_t index, Box cell)
{
    const FigureSpec *spec = figure->spec;
    const Variable *variable = &spec->variables[index];
    double angles[CURVE_POINTS], total[CURVE_POINTS] = {}, sectors[SECTOR_COUNT] = {}, height = 1e-300;
    for (size_t i = 0; i < CURVE_POINTS; i++)
        angles[i] = variable->period * (double)i / CURVE_POINTS;
    double *const densities = compute_group_densities(spec, variable, angles, CURVE_POINTS);
    count_sectors(figure, index, variable->period, sectors);
    for (size_t i = 0; i < spec->group_count * CURVE_POINTS; i++) {
        total[i % CURVE_POINTS] += densities[i];
        height = fmax(height, fmax(spec->is_weighted ? total[i % CURVE_POINTS] : densities[i],
                                   sectors[i % SECTOR_COUNT]));
    }
    const double outer_radius = cell.height / 2 - 14;
    const Circle circle = {{cell.left + cell.width / 2, cell.top + outer_radius + 2},
                           0.4 * outer_radius,
                           0.6 * outer_radius / height};
    svg_begin_path(figure->svg, svg_format_fill(HISTOGRAM_COLOUR, 1));
    for (size_t i = 0; i < (size_t)4 * SECTOR_COUNT; i++) {
        const size_t sector = i / 4, corner = i % 4;
        svg_add_command(figure->svg, corner ? 'L' : 'M',
                        locate_point(circle, ((double)sector + (corner < 2 ? 0.04 : 0.96)) / SECTOR_COUNT,
                                     corner % 3 ? sectors[sector] : 0));
    }
    svg_end_path(figure->svg);
    draw_ring(figure->svg, circle, nullptr, svg_format_stroke(MID_GREY, 1, 1));
    for (size_t group = 0; group < spec->group_count; group++)
        draw_ring(figure->svg, circle, densities + group * CURVE_POINTS,
                  svg_format_stroke(spec->colours[group], 2, 1));
    if (spec->is_weighted && spec->group_count > 1)
        draw_ring(figure->svg, circle, total,
                  format_text("%s stroke-dasharray=\"4 4\"", svg_format_stroke(DARK_GREY, 1.2, 1).text));
    static const char *const labels[][4] = {{"0", "π/2", "π", "−π/2"}, {"0°", "90°", "180°", "−90°"}};
    const Circle inner = {circle.center, circle.radius - 12, 0};
    for (size_t i = 0; i < 4; i++)
        svg_add_text(figure->svg, locate_point(inner, (double)i / 4, 0), ALIGN_CENTRE,
                     format_text("%s", labels[variable->period == 360][i]), SMALL_FONT);
    svg_add_text(figure->svg, (Point){circle.center.x, cell.top + cell.height - 12}, ALIGN_CENTRE,
                 variable->name, "");
    free(densities);
}
