/* The table in row order.  On the x axis, row i (from 0) covers the interval from i to i + 1. */
#include "show/figure/figure.h"
#include "table/dialect.h"

#include <math.h>

enum { PLOT_GAP = 12, SHADE_COUNT = 4, MAX_MARKED_SEQUENCES = 60 };

static Plot create_plot(const Figure *figure, double top, double height, Interval y)
{
    const Box cell = {0, top, FIGURE_WIDTH, height + AXIS_BELOW};
    return plot_new(figure->svg, cell, (Interval){0, (double)figure->data->row_count}, y);
}

static double get_window_left(const DataSummary *data, const Plot *plot, size_t window)
{
    return plot_to_pixels(plot, (double)get_window_start(data, window), 0).x;
}

static double get_window_centre(const DataSummary *data, const Plot *plot, size_t window)
{
    return (get_window_left(data, plot, window) + get_window_left(data, plot, window + 1)) / 2;
}

/* Draws a rectangle over each run of windows whose entry in `keys` is `key`.  `y` is in pixels. */
static void draw_runs(const DataSummary *data, const Plot *plot, const uint8_t *keys, size_t key, Interval y,
                      ShortString style)
{
    if (!memchr(keys, (int)key, data->window_count))
        return;
    svg_begin_path(plot->svg, style);
    for (size_t first = 0, end = 0; first < data->window_count; first = end) {
        while (end < data->window_count && keys[end] == keys[first])
            end++;
        const double left = get_window_left(data, plot, first), right = get_window_left(data, plot, end);
        if (keys[first] == key)
            buffer_printf(plot->svg, "M%.1f %.0fH%.1fV%.0fH%.1fz", left, y.low, right, y.high, left);
    }
    svg_end_path(plot->svg);
}

static void draw_shading(const DataSummary *data, const Plot *plot)
{
    const Interval y = {plot->box.top, plot->box.top + plot->box.height};
    uint8_t groups[MAX_WINDOWS];
    for (size_t window = 0; window < data->window_count; window++)
        groups[window] = (uint8_t)find_most_probable_group(data->spec, data->posteriors[window]);
    for (size_t group = 0; group < data->spec->group_count; group++)
        draw_runs(data, plot, groups, group, y, svg_format_fill(data->spec->colours[group], 0.3));
}

static bool has_marked_sequences(const DataSummary *data)
{
    return store_sequence_count(data->store) > 1 && store_sequence_count(data->store) <= MAX_MARKED_SEQUENCES;
}

static void draw_sequence_boundaries(const DataSummary *data, const Plot *plot)
{
    if (!has_marked_sequences(data))
        return;
    svg_begin_path(plot->svg,
                   format_text("%s stroke-dasharray=\"1 3\"", svg_format_stroke(DARK_GREY, 0.8, 0.7).text));
    for (uint64_t sequence = 1; sequence < store_sequence_count(data->store); sequence++) {
        const double x = plot_to_pixels(plot, (double)store_sequence_start(data->store, sequence), 0).x;
        buffer_printf(plot->svg, "M%.1f %gv%g", x, plot->box.top, plot->box.height);
    }
    svg_end_path(plot->svg);
}

/* A line from the minimum to the maximum of each window, and a triangle at the edge for an outlier. */
static void draw_ranges(const DataSummary *data, const VariableSummary *summary, const Plot *plot)
{
    svg_begin_path(plot->svg,
                   format_text("%s stroke-linecap=\"butt\"", svg_format_stroke(DARK_GREY, 1, 0.22).text));
    for (size_t i = 0; i < data->window_count; i++) {
        const Window *window = &summary->windows[i];
        if (window->count > 1)
            buffer_printf(plot->svg, "M%.1f %.0fV%.0f", get_window_centre(data, plot, i),
                          plot_to_pixels(plot, 0, window->min).y, plot_to_pixels(plot, 0, window->max).y);
    }
    svg_end_path(plot->svg);
    svg_begin_path(plot->svg, svg_format_fill("black", 1));
    for (size_t i = 0; i < data->window_count; i++) {
        const Window *window = &summary->windows[i];
        const double x = get_window_centre(data, plot, i);
        if (window->count && window->max > summary->range.high)
            buffer_printf(plot->svg, "M%.1f %.0fl5 8h-10z", x, plot->box.top);
        if (window->count && window->min < summary->range.low)
            buffer_printf(plot->svg, "M%.1f %.0fl5 -8h-10z", x, plot->box.top + plot->box.height);
    }
    svg_end_path(plot->svg);
}

static void draw_numbers(const DataSummary *data, const VariableSummary *summary, const Plot *plot)
{
    svg_begin_clip(plot->svg, plot->box);
    draw_ranges(data, summary, plot);
    svg_begin_path(plot->svg, svg_format_stroke(DARK_GREY, data->window_count > 150 ? 0.9 : 1.4, 1));
    for (size_t i = 0; i < data->window_count; i++) {
        const Window *window = &summary->windows[i];
        if (!window->count)
            continue;
        const Point mean = {get_window_centre(data, plot, i),
                            plot_to_pixels(plot, 0, window->sum / (double)window->count).y};
        if (i > 0 && window[-1].count)
            svg_add_command(plot->svg, 'L', mean);
        else
            svg_add_dot(plot->svg, mean);
    }
    svg_end_path(plot->svg);
    svg_end_clip(plot->svg);
}

static double get_level_frequency(const Window *window, size_t level)
{
    return (double)window->level_counts[level] / (double)MAX(window->count, 1);
}

/* A strip for each level.  The shade is the level's frequency in a window, relative to the highest one. */
static void draw_symbols(const DataSummary *data, const VariableSummary *summary, size_t levels,
                         const Plot *plot)
{
    const double step = plot->box.height / (double)levels;
    double max_frequency = 1e-300;
    for (size_t i = 0; i < data->window_count * levels; i++)
        max_frequency = fmax(max_frequency, get_level_frequency(&summary->windows[i / levels], i % levels));
    for (size_t level = 0; level < levels; level++) {
        uint8_t shades[MAX_WINDOWS];
        for (size_t i = 0; i < data->window_count; i++)
            shades[i] = (uint8_t)ceil(SHADE_COUNT *
                                      (get_level_frequency(&summary->windows[i], level) / max_frequency));
        const double top = plot->box.top + step * (double)level;
        for (size_t shade = 1; shade <= SHADE_COUNT; shade++)
            draw_runs(data, plot, shades, shade, (Interval){top + 0.2 * step, top + 0.8 * step},
                      svg_format_fill(DARK_GREY, pow((double)shade / SHADE_COUNT, 1.5)));
    }
}

static void draw_variable(Figure *figure, size_t index)
{
    const Variable *variable = &figure->spec->variables[index];
    const VariableSummary *summary = &figure->data->variables[index];
    const bool is_symbol = variable->type == CELL_SYMBOL;
    const size_t count = figure->spec->variable_count;
    const double height = is_symbol    ? fmax(18 * (double)variable->level_count, 70)
                          : count == 1 ? 220
                          : count <= 3 ? 140
                                       : 90;
    const Interval range = pad_interval(summary->count ? summary->range : variable->model_range, 0.06);
    const Plot plot = create_plot(figure, figure->y, height, range);
    const ShortString title =
        escape_name(view_of(variable->name.text), (size_t)((height + PLOT_GAP) / CHARACTER_WIDTH));
    if (is_symbol)
        plot_draw_y_categories(&plot, variable->level_names, variable->level_count, title);
    else
        plot_draw_y_axis(&plot, title);
    draw_shading(figure->data, &plot);
    draw_sequence_boundaries(figure->data, &plot);
    if (is_symbol)
        draw_symbols(figure->data, summary, variable->level_count, &plot);
    else
        draw_numbers(figure->data, summary, &plot);
    figure->y += height + PLOT_GAP;
}

/* An area chart of one group's posterior.  Heights are rounded to pixels, so equal neighbours merge. */
static void draw_posterior(const DataSummary *data, size_t group, const Plot *plot)
{
    const double bottom = plot->box.top + plot->box.height;
    double previous = bottom;
    svg_add_box(plot->svg, plot->box, LIGHT_GREY, 0.5);
    svg_begin_path(plot->svg, svg_format_fill(data->spec->colours[group], 1));
    svg_add_command(plot->svg, 'M', (Point){plot->box.left, bottom});
    for (size_t window = 0; window < data->window_count; window++) {
        const double y = bottom - round(plot->box.height * data->posteriors[window][group]);
        if (y != previous)
            buffer_printf(plot->svg, "H%.1fV%g", get_window_left(data, plot, window), y);
        previous = y;
    }
    buffer_printf(plot->svg, "H%gV%gz", plot->box.left + plot->box.width, bottom);
    svg_end_path(plot->svg);
}

/* The values of tab-separated cells, separated by spaces.  Frees `cells`. */
static ShortString format_cells(Buffer *cells, size_t max_width)
{
    Buffer values = {}, scratch = {};
    for (StringView rest = buffer_view(cells); rest.length;) {
        buffer_add(&values, unquote_cell(take_cell(&rest), &scratch));
        buffer_add(&values, view_of(" "));
    }
    const ShortString result = escape_name(view_trim(buffer_view(&values)), max_width);
    free(values.bytes);
    free(scratch.bytes);
    free(cells->bytes);
    return result;
}

/* Writes the name of each sequence at its centre, at the height `y`, unless the name would overlap the
 * previous. */
static void draw_sequence_names(const DataSummary *data, const Plot *plot, double y)
{
    double min_left = plot->box.left - 20;
    for (uint64_t row = 0; row < data->row_count;) {
        const uint64_t sequence = store_find_sequence(data->store, row),
                       end = store_sequence_start(data->store, sequence + 1);
        Buffer cell = {};
        store_add_sequence_name(data->store, sequence, &cell);
        const ShortString name = format_cells(&cell, 16);
        const double x =
            plot_to_pixels(plot, (double)(store_sequence_start(data->store, sequence) + end) / 2, 0).x;
        const double half_width = svg_measure_text(name) / 2;
        if (x - half_width >= min_left && x + half_width < FIGURE_WIDTH) {
            svg_add_text(plot->svg, (Point){x, y}, ALIGN_CENTRE, name, "");
            min_left = x + half_width + (has_marked_sequences(data) ? 6 : 30);
        }
        row = MAX(end, row + data->row_count / FIGURE_WIDTH);
    }
}

/* The --keep cells of `line`, or the names of the --keep columns if `line` is null. */
static ShortString format_kept_cells(const Table *table, const StringView *line)
{
    Buffer cells = {};
    if (line)
        table_add_kept_cells(table, *line, &cells);
    else
        table_add_kept_names(table, &cells);
    return format_cells(&cells, 30);
}

static ShortString format_row_label(const Figure *figure, uint64_t row)
{
    if (!figure->has_row_labels)
        return format_significant((double)row + 1, 1);
    StoreScratch scratch = {};
    const StringView line = lines_at(store_lines(figure->data->store, row, 1, &scratch), 0);
    const ShortString label = format_kept_cells(figure->table, &line);
    store_scratch_free(&scratch);
    return label;
}

static void draw_row_axis(const Figure *figure, const Plot *plot)
{
    const uint64_t row_count = figure->data->row_count;
    const double label_width = fmax(svg_measure_text(format_row_label(figure, 0)),
                                    svg_measure_text(format_row_label(figure, row_count - 1)));
    const uint64_t step =
        (uint64_t)round_up_step(fmax((double)row_count * fmax(label_width + 20, 60) / plot->box.width, 1));
    /* Row numbers count from 1, so a round number is at index step - 1.  A date is more often round at 0. */
    const uint64_t second_row = figure->has_row_labels || step == 1 ? step : step - 1;
    for (uint64_t row = 0; row < row_count; row += row ? step : second_row)
        plot_draw_x_tick(plot, (double)row + 0.5, format_row_label(figure, row));
    plot_draw_x_title(
        plot, figure->has_row_labels ? format_kept_cells(figure->table, nullptr) : format_text("row"), 0);
}

void draw_series_panel(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    const DataSummary *data = figure->data;
    const bool has_sequences = store_sequence_count(data->store) > 1;
    if (has_sequences && figure->has_row_labels) {
        const Plot top = create_plot(figure, figure->y, 0, (Interval){0, 1});
        draw_sequence_names(data, &top, figure->y + 2);
        figure->y += 12;
    }
    for (size_t i = 0; i < spec->variable_count; i++)
        draw_variable(figure, i);
    const double groups = (double)spec->group_count, step = fmax(11, fmin(44, floor(240 / groups)));
    const double gap = step > 20 ? 4 : 2;
    for (size_t group = 0; group < spec->group_count; group++) {
        const Plot plot = create_plot(figure, figure->y + step * (double)group, step - gap, (Interval){0, 1});
        draw_posterior(data, group, &plot);
    }
    const Plot plot = create_plot(figure, figure->y - gap / 2, step * groups, (Interval){0, 1});
    draw_sequence_boundaries(data, &plot);
    plot_draw_y_categories(&plot, spec->names, spec->group_count, format_text("posterior, 0 to 1"));
    if (has_sequences && !figure->has_row_labels) {
        draw_sequence_names(data, &plot, plot.box.top + plot.box.height + 13);
        plot_draw_x_title(&plot, format_text("sequence"), 0);
    } else {
        draw_row_axis(figure, &plot);
    }
    figure->y += plot.box.height + AXIS_BELOW + 4;
    draw_caption(figure,
                 format_text("%s%s", spec->variable_count ? "Shading is the most probable state. " : "",
                             has_marked_sequences(data) ? "Dotted lines separate the sequences." : ""));
    if (data->row_count > data->window_count)
        draw_caption(
            figure,
            format_text("Each step summarises about %s rows: the mean and range of numbers, the share of "
                        "symbols (darker is more), and the mean posterior.",
                        format_significant((double)data->row_count / (double)data->window_count, 2).text));
}
