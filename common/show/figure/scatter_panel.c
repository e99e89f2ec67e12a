/* A scatter plot of two Gaussian columns, with a covariance ellipse for each component. */
#include "emission/gaussian.h"
#include "show/figure/figure.h"

#include <math.h>

enum { MAX_ELLIPSES = 256 };

/* The Mahalanobis distance that contains 95% of a bivariate Gaussian: sqrt(-2 ln 0.05). */
static constexpr double ELLIPSE_RADIUS = 2.447746830680816;

static void draw_points(const DataSummary *data, const Plot *plot, const size_t pair[2], size_t point_count)
{
    const double *xs = data->variables[pair[0]].samples, *ys = data->variables[pair[1]].samples;
    const double size = point_count <= 500 ? 5 : point_count <= 2500 ? 3.5 : 2.5;
    for (size_t group = 0; group < data->spec->group_count; group++) {
        svg_begin_path(plot->svg, svg_format_stroke(data->spec->colours[group], size, 0.65));
        for (size_t i = 0; i < point_count; i++) {
            const size_t sample = i * data->sample_count / point_count;
            if (data->sample_groups[sample] == group && !isnan(xs[sample]) && !isnan(ys[sample]))
                svg_add_dot(plot->svg, plot_to_pixels(plot, xs[sample], ys[sample]));
        }
        svg_end_path(plot->svg);
    }
}

/* `x` and `y` index the columns of `emission`. */
static void draw_ellipse(const Plot *plot, const Emission *emission, GaussianComponent component, size_t x,
                         size_t y, const char *colour)
{
    const double x_sd = sqrt(gaussian_get_variance(emission, component, x));
    const double y_sd = sqrt(gaussian_get_variance(emission, component, y));
    const double correlation =
        emission->has_matrices ? component.covariance[x * emission->width + y] / x_sd / y_sd : 0;

    /* In pixels, where y increases downwards, the covariance matrix has the eigenvalues centre ± radius. */
    const double width = fmin(x_sd / (plot->x.high - plot->x.low), 20) * plot->box.width;
    const double height = fmin(y_sd / (plot->y.high - plot->y.low), 20) * plot->box.height;
    const double centre = (width * width + height * height) / 2, half_difference = centre - height * height;
    const double covariance = -correlation * width * height, radius = hypot(half_difference, covariance);
    const Point mean = plot_to_pixels(plot, component.mean[x], component.mean[y]);
    buffer_printf(
        plot->svg, "<ellipse transform=\"translate(%.1f %.1f) rotate(%.1f)\" rx=\"%.1f\" ry=\"%.1f\" %s/>\n",
        mean.x, mean.y, atan2(covariance, half_difference) * 90 / M_PI,
        fmax(ELLIPSE_RADIUS * sqrt(centre + radius), 1),
        fmax(ELLIPSE_RADIUS * sqrt(fmax(centre - radius, 0)), 1), svg_format_stroke(colour, 1.8, 1).text);
}

static void draw_components(const FigureSpec *spec, const Plot *plot, size_t x_column, size_t y_column)
{
    const Model *model = spec->model;
    const Emission *emission = model_get_gaussian(model);
    for (size_t state = 0, count = 0; state < model->states; state++) {
        const size_t pdf = model->pdf_ids[state];
        for (size_t i = 0; i < gaussian_count_components(emission, pdf) && count < MAX_ELLIPSES; i++, count++)
            draw_ellipse(plot, emission, gaussian_get_component(emission, pdf, i),
                         model->bindings[x_column].index, model->bindings[y_column].index,
                         spec->colours[spec->state_groups[state]]);
    }
}

static bool overlaps_any(Box box, const Box *others, size_t count)
{
    for (const Box *other = others; other < others + count; other++)
        if (box.left < other->left + other->width && other->left < box.left + box.width &&
            fabs(box.top - other->top) < box.height)
            return true;
    return false;
}

/* Labels each group at the mean of its first state, unless the label would overlap an earlier label. */
static void draw_labels(const FigureSpec *spec, const Plot *plot, size_t x_column, size_t y_column)
{
    bool is_visited[MAX_GROUPS] = {[MAX_GROUPS - 1] = spec->has_merged_group};
    Box boxes[MAX_GROUPS];
    const char *font = spec->group_count > PALETTE_SIZE ? SMALL_FONT : "font-weight=\"bold\"";
    for (size_t state = 0, count = 0; state < spec->model->states; state++) {
        const size_t group = spec->state_groups[state];
        if (is_visited[group])
            continue;
        is_visited[group] = true;
        double x, y, variance;
        model_get_moments(spec->model, (State)state, x_column, &x, &variance);
        model_get_moments(spec->model, (State)state, y_column, &y, &variance);
        const ShortString name = escape_name(view_of(spec->names[group].text), 12);
        const Point anchor = plot_to_pixels(plot, x, y);
        boxes[count] = (Box){anchor.x - svg_measure_text(name) / 2, anchor.y, svg_measure_text(name), 10};
        if (overlaps_any(boxes[count], boxes, count))
            continue;
        count++;
        svg_add_text(plot->svg, anchor, ALIGN_CENTRE, name,
                     format_text("%s stroke=\"white\" stroke-width=\"3\" aria-hidden=\"true\"", font).text);
        svg_add_text(plot->svg, anchor, ALIGN_CENTRE, name, font);
    }
}

static Interval get_axis_range(const Figure *figure, size_t variable)
{
    const VariableSummary *summary = get_variable_summary(figure, variable);
    return summary ? pad_interval(summary->range, 0.12)
                   : pad_interval(figure->spec->variables[variable].model_range, 0);
}

void draw_scatter_panel(const Figure *figure, const size_t pair[2], size_t point_count, Box cell)
{
    const Variable *x = &figure->spec->variables[pair[0]], *y = &figure->spec->variables[pair[1]];
    const Plot plot =
        plot_new(figure->svg, cell, get_axis_range(figure, pair[0]), get_axis_range(figure, pair[1]));
    plot_draw_y_axis(&plot, y->name);
    svg_begin_clip(plot.svg, plot.box);
    if (figure->data)
        draw_points(figure->data, &plot, pair, point_count);
    draw_components(figure->spec, &plot, x->column, y->column);
    if (figure->spec->group_count <= PALETTE_SIZE || cell.width == FIGURE_WIDTH)
        draw_labels(figure->spec, &plot, x->column, y->column);
    svg_end_clip(plot.svg);
    plot_draw_x_axis(&plot, x->name);
}
