/* Compact views of wide models: a state-by-column heat map, and the typical symbols of a large vocabulary. */
#include "show/figure/figure.h"

#include <math.h>

enum { LABEL_WIDTH = 150, MAX_TYPICAL_SYMBOLS = 10, LINE_HEIGHT = 17 };

/* Of a binary column's two symbols, the one that comes later in byte order, such as 1 or yes. */
static size_t get_positive_symbol(const Column *column)
{
    return strcmp(symbol_table_name(column->symbols, 1).bytes, symbol_table_name(column->symbols, 0).bytes) >
           0;
}

/* Fills means[group] with a numeric column's mean, or the probability of a binary column's positive symbol.
 */
static void compute_group_means(const FigureSpec *spec, size_t column, double *means)
{
    const Model *const model = spec->model;
    double weights[MAX_GROUPS] = {};
    for (size_t state = 0; state < model->states; state++) {
        double mean, variance;
        if (model->columns[column].type == CELL_SYMBOL)
            mean =
                get_symbol_probabilities(model, column, state)[get_positive_symbol(&model->columns[column])];
        else
            model_get_moments(model, (State)state, column, &mean, &variance);
        const size_t group = spec->state_groups[state];
        const double weight = fmax(spec->weights[state], 1e-300);
        weights[group] += weight;
        means[group] += (mean - means[group]) * (weight / weights[group]);
    }
}

/* A numeric row is shaded from its lowest mean to its highest, and a binary row from 0 to 1. */
static void draw_profile_row(const Figure *figure, size_t index, Box box)
{
    const FigureSpec *const spec = figure->spec;
    const Column *const column = &spec->model->columns[index];
    double means[MAX_GROUPS] = {};
    compute_group_means(spec, index, means);
    Interval range = {INFINITY, -INFINITY};
    for (size_t group = 0; group < spec->group_count; group++)
        range = (Interval){fmin(range.low, means[group]), fmax(range.high, means[group])};
    const bool is_binary = column->type == CELL_SYMBOL;
    range = is_binary ? (Interval){0, 1} : pad_interval(range, 0);
    ShortString name = escape_name(view_of(column->name), is_binary ? 13 : 20);
    if (is_binary)
        name = format_text("%s = %s", name.text,
                           escape_symbol(column->symbols, get_positive_symbol(column), 5).text);
    svg_add_text(figure->svg, (Point){box.left - 7, box.top + box.height / 2}, ALIGN_RIGHT, name, "");
    const double width = box.width / (double)spec->group_count;
    for (size_t group = 0; group < spec->group_count; group++)
        plot_draw_shaded_cell(figure->svg,
                              (Box){box.left + width * (double)group, box.top, width, box.height - 1},
                              fmin(fmax((means[group] - range.low) / (range.high - range.low), 0.02), 1),
                              is_binary ? format_text("%.2f", means[group])
                                        : format_to_scale(means[group], range.high - range.low));
}

void draw_profile_panel(Figure *figure)
{
    const FigureSpec *const spec = figure->spec;
    const double row_height = spec->profile_count > 24 ? 14 : 20;
    const double width = fmin(FIGURE_WIDTH - LABEL_WIDTH - AXIS_RIGHT, 130 * (double)spec->group_count);
    const Plot plot = {figure->svg,
                       .box = {LABEL_WIDTH, figure->y, width, row_height * (double)spec->profile_count}};
    for (size_t i = 0; i < spec->profile_count; i++)
        draw_profile_row(figure, spec->profile_columns[i],
                         (Box){LABEL_WIDTH, figure->y + row_height * (double)i, width, row_height});
    figure->y += plot.box.height + AXIS_BELOW +
                 plot_draw_x_categories(&plot, spec->names, spec->group_count, format_text("state"));
    draw_caption(figure, format_text("A cell is a state's probability of the named value, or its mean. "
                                     "Within a row, darker is higher."));
    figure->y += 10;
}

/* Sets `sums` to the distribution of a categorical column in one group, or in all if `group` is MAX_GROUPS.
 */
static void mix_symbol_probabilities(const FigureSpec *spec, size_t column, size_t group, double *sums,
                                     size_t count)
{
    double total = 0;
    memset(sums, 0, count * sizeof *sums);
    for (size_t state = 0; state < spec->model->states; state++) {
        const size_t own_group = spec->state_groups[state];
        if (group != own_group && group != MAX_GROUPS)
            continue;
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a state's group is below MAX_GROUPS. */
        const double share = model_has_transitions(spec->model) ? fmax(spec->shares[own_group], 1e-3) : 1;
        const double weight = fmax(spec->weights[state] * share, 1e-200);
        const double *const probabilities = get_symbol_probabilities(spec->model, column, state);
        for (size_t symbol = 0; symbol < count; symbol++)
            sums[symbol] += weight * probabilities[symbol];
        total += weight;
    }
    for (size_t symbol = 0; symbol < count; symbol++)
        sums[symbol] /= total;
}

/* A symbol's score is p log(1 + p / q), with p its probability in the group and q that in the whole model.
 * The score favours symbols that are both frequent and distinctive. */
void draw_typical_symbols(Figure *figure, size_t column)
{
    const FigureSpec *const spec = figure->spec;
    const SymbolTable *const symbols = spec->model->columns[column].symbols;
    const size_t count = symbol_table_count(symbols);
    double *const overall = allocate(3 * count, sizeof *overall), *const own = overall + count,
                  *const scores = own + count;
    mix_symbol_probabilities(spec, column, MAX_GROUPS, overall, count);
    const ShortString name = escape_name(view_of(spec->model->columns[column].name), 32);
    svg_add_text(figure->svg, (Point){MARGIN, figure->y}, ALIGN_LEFT,
                 format_text("Typical values of %s, with their probabilities", name.text),
                 "font-weight=\"bold\"");
    for (size_t group = 0; group < spec->group_count; group++) {
        mix_symbol_probabilities(spec, column, group, own, count);
        for (size_t symbol = 0; symbol < count; symbol++)
            scores[symbol] =
                own[symbol] > NEGLIGIBLE_PROBABILITY ? own[symbol] * log1p(own[symbol] / overall[symbol]) : 0;
        size_t top[MAX_TYPICAL_SYMBOLS];
        const size_t top_count = select_top_k(scores, count, top, MAX_TYPICAL_SYMBOLS);
        Point anchor = {MARGIN, figure->y += LINE_HEIGHT};
        svg_add_legend_entry(figure->svg, anchor, spec->colours[group],
                             escape_name(view_of(spec->names[group].text), 11));
        anchor.x = 120;
        for (size_t i = 0; i < top_count; i++) {
            const ShortString symbol = escape_symbol(symbols, top[i], 16),
                              probability = format_significant(own[top[i]], 2);
            const double middle = anchor.x + svg_measure_text(symbol),
                         right = middle + 3 + svg_measure_text(probability);
            if (right > FIGURE_WIDTH - MARGIN)
                break;
            svg_add_text(figure->svg, (Point){middle, anchor.y}, ALIGN_RIGHT, symbol, "");
            svg_add_text(figure->svg, (Point){middle + 3, anchor.y}, ALIGN_LEFT, probability, CAPTION_STYLE);
            anchor.x = right + 10;
        }
    }
    figure->y += LINE_HEIGHT + 12;
    free(overall);
}
