/* The distribution of one column in each group: curves for a numeric column, bars for a categorical one. */
#include "emission/gaussian.h"
#include "math/sort.h"
#include "show/figure/figure.h"

#include <math.h>

enum { GRID_POINTS = 200, PEAK_POINTS = 25, MAX_PEAKS = 128, MAX_BAR_GROUPS = 6, SPIKE_RATIO = 12 };

/* Fills `points` with a uniform grid, refined around each Gaussian component that the grid cannot resolve. */
static size_t choose_points(const Model *model, const Variable *variable, Interval range, double *points)
{
    const bool is_count = variable->type == CELL_COUNT;
    const double spacing = (range.high - range.low) / (GRID_POINTS - 1);
    const double step = is_count ? ceil(spacing) : spacing,
                 first = is_count ? ceil(fmax(range.low, 0)) : range.low;
    size_t count = 0;
    for (; count < GRID_POINTS && first + step * (double)count <= range.high; count++)
        points[count] = first + step * (double)count;
    if (!column_is_gaussian(&model->columns[variable->column]))
        return count;

    const Emission *emission = model_get_gaussian(model);
    const size_t index = model->bindings[variable->column].index;
    for (size_t pdf = 0, peak_count = 0; pdf < emission->pdf_count; pdf++)
        for (size_t i = 0; i < gaussian_count_components(emission, pdf) && peak_count < MAX_PEAKS; i++) {
            const GaussianComponent component = gaussian_get_component(emission, pdf, i);
            const double mean = component.mean[index],
                         sd = sqrt(gaussian_get_variance(emission, component, index));
            if (sd > 3 * step || mean < range.low || mean > range.high)
                continue;
            for (int j = -PEAK_POINTS / 2; j <= PEAK_POINTS / 2; j++)
                points[count++] = mean + sd * j / 3;
            peak_count++;
        }
    sort_numbers(points, count);
    return count;
}

static double find_maximum(const double *values, size_t count)
{
    double maximum = 0;
    for (size_t i = 0; i < count; i++)
        maximum = fmax(maximum, values[i]);
    return maximum;
}

/* The highest peak, unless that peak exceeds the next lower one by SPIKE_RATIO.  With transitions the curves
 * have equal areas, so all must be visible.  In a mixture a low curve may be a rare state, so the lower half
 * of the peaks is ignored. */
static double choose_axis_height(const FigureSpec *spec, const double *densities, size_t count)
{
    const size_t groups = spec->group_count;
    double peaks[MAX_GROUPS];
    for (size_t group = 0; group < groups; group++)
        peaks[group] = find_maximum(densities + group * count, count);
    sort_numbers(peaks, groups);
    for (size_t i = !spec->is_weighted ? 0 : (groups - 1) / 2; i + 1 < groups; i++)
        if (peaks[i] > 0 && peaks[i + 1] > SPIKE_RATIO * peaks[i])
            return 4 * peaks[i];
    return peaks[groups - 1];
}

/* Omits the segments that lie on the x axis, and points within 1.4 pixels of the previous point. */
static void draw_curve(const Plot *plot, const double *xs, const double *ys, size_t count, ShortString style)
{
    const double min_visible = plot->y.high * 0.2 / plot->box.height;
    bool is_drawing = false;
    Point previous = {};
    svg_begin_path(plot->svg, style);
    for (size_t i = 0; i < count; i++) {
        const Point point = plot_to_pixels(plot, xs[i], ys[i]);
        if (fmax(ys[i], fmax(ys[i ? i - 1 : i], ys[MIN(i + 1, count - 1)])) < min_visible) {
            is_drawing = false;
        } else if (!is_drawing || hypot(point.x - previous.x, point.y - previous.y) > 1.4) {
            svg_add_command(plot->svg, is_drawing ? 'L' : 'M', point);
            is_drawing = true;
            previous = point;
        }
    }
    svg_end_path(plot->svg);
}

static void draw_markers(const Plot *plot, const double *xs, const double *ys, size_t count,
                         const char *colour)
{
    svg_begin_path(plot->svg, svg_format_stroke(colour, 5, 1));
    for (size_t i = 0; i < count; i++)
        if (ys[i] > plot->y.high / 200)
            svg_add_dot(plot->svg, plot_to_pixels(plot, xs[i], ys[i]));
    svg_end_path(plot->svg);
}

static void draw_densities(const Figure *figure, const Variable *variable, const VariableSummary *summary,
                           Box cell)
{
    const FigureSpec *spec = figure->spec;
    const double width = summary ? summary->bin_width : 0;
    const Interval range =
        summary ? pad_interval((Interval){summary->range.low - width, summary->range.high + width}, 0.04)
                : pad_interval(variable->model_range, 0.01);
    double points[GRID_POINTS + MAX_PEAKS * PEAK_POINTS], total[LENGTH(points)] = {}, bins[MAX_BINS] = {};
    const size_t count = choose_points(spec->model, variable, range, points);
    double *densities = compute_group_densities(spec, variable, points, count);
    const bool has_total = spec->is_weighted && spec->group_count > 1;
    for (size_t i = 0; has_total && i < spec->group_count * count; i++)
        total[i % count] += densities[i];
    for (size_t bin = 0; summary && bin < MAX_BINS; bin++)
        bins[bin] = (double)summary->bins[bin] / (double)summary->count / width;
    double height = choose_axis_height(spec, densities, count);
    height = fmax(height, fmin(find_maximum(total, count), height * (double)spec->group_count));
    if (summary)
        height = fmax(find_maximum(bins, MAX_BINS), fmin(height, 2 * find_maximum(bins, MAX_BINS)));

    const Plot plot =
        plot_new(figure->svg, cell, range, (Interval){0, pad_interval((Interval){0, height}, 0.05).high});
    plot_draw_y_axis(&plot, format_text(variable->type == CELL_COUNT ? "probability" : "density"));
    svg_begin_clip(plot.svg, plot.box);
    for (size_t bin = 0; summary && bin < MAX_BINS; bin++) {
        const double left = summary->bin_origin + width * (double)bin;
        if (bins[bin] > 0)
            plot_draw_bar(&plot, (Interval){left + 0.03 * width, left + 0.97 * width},
                          (Interval){0, bins[bin]}, HISTOGRAM_COLOUR);
    }
    for (size_t group = 0; group < spec->group_count; group++) {
        const ShortString style =
            svg_format_stroke(spec->colours[group], spec->group_count > PALETTE_SIZE ? 1.2 : 2, 1);
        draw_curve(&plot, points, densities + group * count, count, style);
        if (variable->type == CELL_COUNT && (double)count < plot.box.width / 6)
            draw_markers(&plot, points, densities + group * count, count, spec->colours[group]);
    }
    if (has_total)
        draw_curve(&plot, points, total, count,
                   format_text("%s stroke-dasharray=\"4 4\"", svg_format_stroke(DARK_GREY, 1.2, 1).text));
    svg_end_clip(plot.svg);
    plot_draw_x_axis(&plot, variable->name);
    free(densities);
}

/* The weighted bars of a mixture are stacked.  The bars of a model with transitions are side by side. */
static void draw_level_bars(const FigureSpec *spec, size_t levels, const VariableSummary *summary,
                            const double *probabilities, Plot *plot)
{
    const size_t stacks = !spec->is_weighted ? spec->group_count : 1;
    double observed[MAX_LEVELS] = {}, tops[MAX_BAR_GROUPS * MAX_LEVELS] = {};
    for (size_t window = 0; summary && window < MAX_WINDOWS; window++)
        for (size_t level = 0; level < levels; level++)
            observed[level] += (double)summary->windows[window].level_counts[level] / (double)summary->count;
    for (size_t i = 0; i < spec->group_count * levels; i++)
        tops[i] = probabilities[i] + (stacks == 1 && i >= levels ? tops[i - levels] : 0);
    plot->y.high = 1.05 * fmax(find_maximum(observed, levels), find_maximum(tops, LENGTH(tops)));
    plot_draw_y_axis(plot, format_text("probability"));
    for (size_t level = 0; level < levels; level++) {
        const double x = (double)level, width = (summary ? 0.5 : 0.7) / (double)stacks;
        if (summary)
            plot_draw_bar(plot, (Interval){x + 0.1, x + 0.9}, (Interval){0, observed[level]},
                          HISTOGRAM_COLOUR);
        for (size_t group = 0; group < spec->group_count; group++) {
            const size_t i = group * levels + level;
            const double left = x + 0.5 + width * ((double)(group % stacks) - (double)stacks / 2);
            plot_draw_bar(plot, (Interval){left + 0.04 * width, left + 0.96 * width},
                          (Interval){tops[i] - probabilities[i], tops[i]}, spec->colours[group]);
        }
    }
}

static void draw_levels(const Figure *figure, const Variable *variable, const VariableSummary *summary,
                        Box cell)
{
    const FigureSpec *spec = figure->spec;
    const size_t levels = variable->level_count;
    double *probabilities = compute_level_probabilities(spec, variable);
    Plot plot = plot_new(figure->svg, cell, (Interval){0, (double)levels}, (Interval){0, 1});
    if (spec->group_count <= MAX_BAR_GROUPS) {
        draw_level_bars(spec, levels, summary, probabilities, &plot);
    } else {
        for (size_t i = 0; spec->is_weighted && i < spec->group_count * levels; i++)
            probabilities[i] /= fmax(spec->shares[i / levels], 1e-300);
        plot_draw_heat_map(&plot, probabilities, spec->group_count, levels);
        plot_draw_y_categories(&plot, spec->names, spec->group_count, format_text("state"));
    }
    plot_draw_x_categories(&plot, variable->level_names, levels, variable->name);
    free(probabilities);
}

void draw_marginal_panel(const Figure *figure, size_t index, Box cell)
{
    const Variable *variable = &figure->spec->variables[index];
    if (variable->period > 0)
        draw_circle_panel(figure, index, cell);
    else
        (variable->type == CELL_SYMBOL ? draw_levels : draw_densities)(
            figure, variable, get_variable_summary(figure, index), cell);
}
