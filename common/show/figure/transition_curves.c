/* Curves for transitions that are not constant: probabilities against a covariate or against the interval of
 * time, and the distributions of durations. */
#include "model/covariate_transitions.h"
#include "model/durations.h"
#include "show/figure/figure.h"

enum { POINTS = 81, PANEL_HEIGHT = 210, MAX_CURVE_STATES = 8, MAX_CURVE_TERMS = 4 };

static const char *get_state_colour(const Figure *figure, State state)
{
    return figure->spec->colours[figure->spec->state_groups[state]];
}

/* One panel for each source state, with a curve for each target.  `probabilities` is [POINTS][arcs]. */
static void draw_arc_curves(Figure *figure, Interval x, ShortString x_title, const double *probabilities)
{
    const Model *const model = figure->spec->model;
    const Arcs *const arcs = &model->arcs;
    for (State from = 0; from < model->states; from++) {
        const Plot plot = plot_new(figure->svg, allocate_cell(figure, from, model->states, PANEL_HEIGHT), x,
                                   (Interval){0, 1.02});
        plot_draw_x_axis(&plot, x_title);
        plot_draw_y_axis(&plot,
                         format_text("probability from %s", escape_symbol(model->names, from, 12).text));
        for (size_t arc = arcs->first[from]; arc < arcs->first[from + 1]; arc++) {
            svg_begin_path(figure->svg, svg_format_stroke(get_state_colour(figure, arcs->to[arc]), 2, 1));
            for (size_t i = 0; i < POINTS; i++)
                svg_add_command(figure->svg, i ? 'L' : 'M',
                                plot_to_pixels(&plot, x.low + (x.high - x.low) * (double)i / (POINTS - 1),
                                               probabilities[i * arcs->count + arc]));
            svg_end_path(figure->svg);
        }
    }
}

static void draw_term_curves(Figure *figure, size_t term, double *probabilities)
{
    const Model *const model = figure->spec->model;
    const Term *const item = &model->design->transition_terms.items[term];
    const TermScale scale = get_term_scales(model)[term];
    const Interval x =
        item->level != NO_SYMBOL
            ? (Interval){0, 1}
            : pad_interval((Interval){scale.mean - 2 * scale.sd, scale.mean + 2 * scale.sd}, 0);
    for (size_t i = 0; i < POINTS; i++)
        covariate_transitions_evaluate(model, term, x.low + (x.high - x.low) * (double)i / (POINTS - 1),
                                       probabilities + i * model->arcs.count);
    draw_arc_curves(figure, x, escape_name(view_of(item->name), 40), probabilities);
}

/* The axis reaches twice the longest mean stay of a state that is not absorbing. */
static void draw_interval_curves(Figure *figure, double *probabilities)
{
    const Model *const model = figure->spec->model;
    double shortest = INFINITY, longest = 0;
    for (State state = 0; state < model->states; state++)
        shortest = MIN(shortest, transitions_get_mean_duration(model, state));
    for (State state = 0; state < model->states; state++)
        if (transitions_get_mean_duration(model, state) * NEGLIGIBLE_PROBABILITY < shortest)
            longest = MAX(longest, transitions_get_mean_duration(model, state));
    const Interval x = {0, longest > 0 ? 2 * longest : 1};
    for (size_t i = 0; i < POINTS; i++)
        transitions_evaluate(model, (double[]){x.high * (double)i / (POINTS - 1)},
                             probabilities + i * model->arcs.count);
    draw_arc_curves(
        figure, x,
        format_text(
            "interval of %s",
            escape_name(view_of(model->design->columns[design_find_time(model->design)].name), 30).text),
        probabilities);
}

static void draw_durations(Figure *figure, State state, Box cell)
{
    const Model *const model = figure->spec->model;
    const size_t length = (size_t)MIN(durations_get_quantile(model, state, 0.995) + 1, MAX_DURATION);
    const size_t bin = divide_up(length, 2 * POINTS), bin_count = divide_up(length, bin);
    size_t count;
    Hazard *const hazards = durations_compute_hazards(model, state, 30, &count);
    double heights[2 * POINTS] = {}, survival = 1, highest = 0;
    for (size_t i = 0; i < bin * bin_count; survival *= hazards[MIN(i, count - 1)].continuation, i++) {
        heights[i / bin] += survival * hazards[MIN(i, count - 1)].end / (double)bin;
        highest = MAX(highest, heights[i / bin]);
    }
    free(hazards);
    const Plot plot = plot_new(figure->svg, cell, (Interval){0, (double)(bin * bin_count) + 1},
                               (Interval){0, 1.05 * highest});
    plot_draw_x_axis(&plot,
                     format_text("duration of %s, in rows", escape_symbol(model->names, state, 20).text));
    plot_draw_y_axis(&plot, format_text("probability"));
    for (size_t i = 0; i < bin_count; i++)
        plot_draw_bar(&plot, (Interval){(double)(i * bin) + 0.6, (double)((i + 1) * bin) + 0.4},
                      (Interval){0, heights[i]}, get_state_colour(figure, state));
}

void draw_transition_curves(Figure *figure)
{
    const Model *const model = figure->spec->model;
    if (model->states > MAX_CURVE_STATES)
        return;
    if (model_has_durations(model)) {
        State states[MAX_CURVE_STATES], count = 0;
        for (State state = 0; state < model->states; state++)
            if (model->transitions.durations[state].family != DURATION_NONE)
                states[count++] = state;
        for (size_t i = 0; i < count; i++)
            draw_durations(figure, states[i], allocate_cell(figure, i, count, PANEL_HEIGHT));
    }
    if (!transitions_vary_by_row(model))
        return;
    double *const probabilities = allocate(POINTS * model->arcs.count, sizeof *probabilities);
    const size_t term_count = model->design->transition_terms.count;
    for (size_t term = 0; term < MIN(term_count, MAX_CURVE_TERMS); term++)
        draw_term_curves(figure, term, probabilities);
    if (term_count == 0)
        draw_interval_curves(figure, probabilities);
    draw_caption(figure,
                 format_text("A curve has the colour of the state that it leads to.%s%s",
                             term_count > 1 ? " The other terms are at their means." : "",
                             term_count > MAX_CURVE_TERMS ? " Only the first 4 terms are drawn." : ""));
    figure->y += 6;
    free(probabilities);
}
