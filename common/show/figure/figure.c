/* Figure layout: the title, the legend, the choice and placement of panels, and the captions. */
#include "show/figure/figure.h"

#include "model/file.h"
#include "show/show.h"

#include <math.h>

enum { LINE_HEIGHT = 18, MAX_PAIRED_VARIABLES = 4, MAX_LEGEND_ENTRIES = 20, MAX_SCATTER_POINTS = 12000 };

static void draw_legend(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    const double *shares = figure->data ? figure->data->shares : spec->shares;
    double x = MARGIN;
    for (size_t group = 0; spec->group_count <= MAX_LEGEND_ENTRIES && group < spec->group_count; group++) {
        ShortString entry = spec->names[group];
        if (!isnan(shares[group]))
            entry = format_text("%s (%s)", entry.text, format_percent(shares[group]).text);
        if (x + 17 + svg_measure_text(entry) > FIGURE_WIDTH - MARGIN) {
            x = MARGIN;
            figure->y += LINE_HEIGHT;
        }
        x = svg_add_legend_entry(figure->svg, (Point){x, figure->y}, spec->colours[group], entry);
    }
    figure->y += x > MARGIN ? LINE_HEIGHT + 4 : 0;
}

void draw_caption(Figure *figure, ShortString line)
{
    svg_add_text(figure->svg, (Point){MARGIN, figure->y}, ALIGN_LEFT, line, CAPTION_STYLE);
    figure->y += 15;
}

Box allocate_cell(Figure *figure, size_t index, size_t count, double height)
{
    const double width = count == 1 ? FIGURE_WIDTH : FIGURE_WIDTH / 2;
    const Box cell = {width * (double)(index % 2), figure->y, width, height};
    figure->y += index % 2 || index + 1 == count ? height : 0;
    return cell;
}

/* Plots every pair of the first Gaussian variables, and sets `is_paired` for those variables. */
static void draw_pairs(Figure *figure, bool *is_paired)
{
    const FigureSpec *spec = figure->spec;
    size_t variables[MAX_PAIRED_VARIABLES], count = 0;
    for (size_t i = 0; i < spec->variable_count && count < MAX_PAIRED_VARIABLES; i++)
        if (column_is_gaussian(&spec->model->columns[spec->variables[i].column]))
            variables[count++] = i;
    if (count < 2 || model_get_gaussian(spec->model)->terms.count > 0)
        return;
    const size_t pair_count = count * (count - 1) / 2;
    const size_t points = figure->data ? MIN(figure->data->sample_count, MAX_SCATTER_POINTS / pair_count) : 0;
    for (size_t y = 1, index = 0; y < count; y++)
        for (size_t x = 0; x < y; x++) {
            const Box cell = allocate_cell(figure, index++, pair_count,
                                           pair_count > 1 ? 300
                                           : points       ? 460
                                                          : 360);
            draw_scatter_panel(figure, (size_t[]){variables[x], variables[y]}, points, cell);
            is_paired[variables[x]] = is_paired[variables[y]] = true;
        }
    draw_caption(figure, format_text("Each ellipse contains 95%% of its Gaussian.%s",
                                     points ? " A point has the colour of its most probable state." : ""));
    if (points && points < figure->data->row_count)
        draw_caption(figure, format_text("The points are a sample of %zu rows.", points));
    figure->y += 6;
}

static void draw_distributions(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    bool is_paired[MAX_PLOTTED_COLUMNS] = {}, has_symbols = false;
    draw_pairs(figure, is_paired);
    size_t variables[MAX_PLOTTED_COLUMNS], count = 0;
    for (size_t i = 0; i < spec->variable_count; i++)
        if (!is_paired[i] || spec->group_count <= PALETTE_SIZE) {
            variables[count++] = i;
            has_symbols |= spec->variables[i].type == CELL_SYMBOL;
        }
    const double height =
        fmax(has_symbols ? AXIS_BELOW + 13 * (double)spec->group_count : 0, count == 1 ? 290 : 210);
    for (size_t i = 0; i < count; i++) {
        Box cell = allocate_cell(figure, i, count, height + (has_symbols ? 28 : 4));
        cell.height = height;
        draw_marginal_panel(figure, variables[i], cell);
    }
    figure->y += 6;
    if (count && design_has_inputs(spec->model->design))
        draw_caption(
            figure,
            format_text("%s",
                        figure->data
                            ? "The densities are averaged over the covariates, lags and trials of the table."
                            : "The densities apply where every covariate and lag is 0, and to one trial of a "
                              "column of trials."));
    if (!spec->is_weighted && !spec->model->stop && spec->group_count <= MAX_LEGEND_ENTRIES)
        draw_caption(figure, format_text("The legend gives each state's long-run share of the rows."));
    if (count && spec->is_weighted)
        draw_caption(figure,
                     format_text("Each state is weighted by its share, and a dashed curve is the sum.%s",
                                 figure->data ? " Grey bars are the table." : ""));
}

static void draw_omission_captions(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    for (size_t i = 0; figure->data && i < spec->variable_count; i++) {
        const uint64_t count = figure->data->variables[i].outlier_count;
        if (count)
            draw_caption(figure, format_text("%s: %s beyond the axis.", spec->variables[i].name.text,
                                             format_plural(count, "outlier").text));
    }
    if (spec->shown_count < spec->model->column_count)
        draw_caption(figure, format_text("Drawn: %zu of the model's %zu columns.", spec->shown_count,
                                         spec->model->column_count));
    if (spec->has_merged_group)
        draw_caption(figure,
                     format_text("The %d states with the largest shares are named; the rest are grey.",
                                 MAX_GROUPS - 1));
}

static void draw_panels(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    const bool has_transitions = model_has_transitions(spec->model);
    draw_legend(figure);
    if (has_transitions)
        (figure->data ? draw_series_panel : draw_transition_panel)(figure);
    draw_transition_curves(figure);
    figure->y += has_transitions && spec->profile_count + spec->vocabulary_count ? 8 : 0;
    if (spec->profile_count)
        draw_profile_panel(figure);
    for (size_t i = 0; i < spec->vocabulary_count; i++)
        draw_typical_symbols(figure, spec->vocabulary_columns[i]);
    figure->y += has_transitions && spec->is_weighted ? 8 : 0;
    if (spec->is_weighted || !figure->data)
        draw_distributions(figure);
    draw_omission_captions(figure);
}

/* Returns the figure's title. */
static ShortString draw_with_table(Figure *figure, FigureSpec *spec, Input *input, FigureOptions options)
{
    const Model *model = figure->spec->model;
    TableRequest request = model_make_table_request(model, options.table);
    request.keep_lines = figure->has_row_labels = options.table->keep != nullptr;
    Table *table = table_open(input, &request);
    RowStore *store = store_new(memory_get_limit() / 2);
    while (table_read(table, store))
        continue;
    DataSummary *data = options.plots_residuals ? nullptr : summarize_data(figure->spec, store);
    figure->table = table;
    figure->data = data;
    if (data)
        figure_spec_use_table(spec, store, data->shares);
    if (options.plots_residuals)
        draw_residual_panels(figure, store);
    else
        draw_panels(figure);
    ShortString title = format_text("%s; %s", format_model_title(model).text,
                                    format_plural(store_row_count(store), "row").text);
    if (model_has_transitions(model) && store_sequence_count(store) > 1)
        title = format_text("%s in %ju sequences", title.text, (uintmax_t)store_sequence_count(store));
    free(data);
    store_free(store);
    table_close(table);
    return title;
}

void show_svg(const Model *model, Input *input, FigureOptions options, Buffer *out)
{
    FigureSpec *spec = figure_spec_new(model, options.columns);
    Figure figure = {spec, .svg = &(Buffer){}, .y = FIGURE_TOP};
    if (!input)
        draw_panels(&figure);
    const ShortString title =
        input ? draw_with_table(&figure, spec, input, options) : format_model_title(model);
    svg_write_document(out, title, figure.y + 2, buffer_view(figure.svg));
    free(figure.svg->bytes);
    figure_spec_free(spec);
}
