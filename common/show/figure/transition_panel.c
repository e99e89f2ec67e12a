/* The transitions as a state diagram or as a heat map. */
#include "show/figure/figure.h"

#include <math.h>

enum { MAX_NODES = 8, MAX_ARROWS = 12, RADIUS = 33 };

static Point move_point(Point from, double angle, double distance)
{
    return (Point){from.x + distance * cos(angle), from.y + distance * sin(angle)};
}

/* A cubic Bézier curve with an arrowhead at curve[3]. */
static void draw_arrow(Buffer *svg, const Point curve[4], Point label, double probability)
{
    const double tail_angle = atan2(curve[2].y - curve[3].y, curve[2].x - curve[3].x);
    svg_begin_path(svg, svg_format_stroke(MID_GREY, 1 + 1.6 * probability, 1));
    for (size_t i = 0; i < 4; i++)
        svg_add_command(svg, "MC  "[i], i < 3 ? curve[i] : move_point(curve[3], tail_angle, 6));
    svg_end_path(svg);
    svg_begin_path(svg, svg_format_fill(MID_GREY, 1));
    svg_add_command(svg, 'M', curve[3]);
    svg_add_command(svg, 'L', move_point(curve[3], tail_angle + 0.4, 11));
    svg_add_command(svg, 'L', move_point(curve[3], tail_angle - 0.4, 11));
    svg_end_path(svg);

    const ShortString text = format_probability(probability);
    const double width = svg_measure_text(text) + 4;
    svg_add_box(svg, (Box){label.x - width / 2, label.y - 7, width, 14}, "white", 1);
    svg_add_text(svg, label, ALIGN_CENTRE, text, "");
}

static void draw_self_loop(Buffer *svg, Point node, double angle, double probability)
{
    const Point curve[] = {
        move_point(node, angle - 0.4, RADIUS), move_point(node, angle - 0.45, 2.4 * RADIUS),
        move_point(node, angle + 0.45, 2.4 * RADIUS), move_point(node, angle + 0.4, RADIUS)};
    const double label_offset = 10 + fabs(cos(angle)) * svg_measure_text(format_probability(probability)) / 2;
    draw_arrow(svg, curve, move_point(node, angle, 1.85 * RADIUS + label_offset), probability);
}

/* An edge curves to its left, which separates opposite edges.  The label is at curve parameter `t`. */
static void draw_edge(Buffer *svg, Point from, Point to, double t, double probability)
{
    const double angle = atan2(to.y - from.y, to.x - from.x), out = angle - 0.24, in = angle + M_PI + 0.24;
    const double control = RADIUS + (hypot(to.x - from.x, to.y - from.y) - 2 * RADIUS) / 4;
    const Point curve[] = {move_point(from, out, RADIUS), move_point(from, out, control),
                           move_point(to, in, control), move_point(to, in, RADIUS)};
    const double u = 1 - t, basis[] = {u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t};
    Point label = {};
    for (size_t i = 0; i < LENGTH(curve); i++)
        label = (Point){label.x + basis[i] * curve[i].x, label.y + basis[i] * curve[i].y};
    draw_arrow(svg, curve, label, probability);
}

static void draw_node(const Figure *figure, size_t state, Point centre)
{
    const Model *model = figure->spec->model;
    const char *colour = figure->spec->colours[figure->spec->state_groups[state]];
    buffer_printf(figure->svg,
                  "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" %s stroke=\"%s\" stroke-width=\"2\"/>\n",
                  centre.x, centre.y, RADIUS, svg_format_fill(colour, 0.25).text, colour);
    const double probabilities[] = {model->start[state], model->stop ? model->stop[state] : 0};
    centre.y -=
        5 * ((probabilities[0] >= MIN_DRAWN_PROBABILITY) + (probabilities[1] >= MIN_DRAWN_PROBABILITY));
    svg_add_text(figure->svg, centre, ALIGN_CENTRE, escape_symbol(model->names, state, 9),
                 "font-weight=\"bold\"");
    for (size_t i = 0; i < LENGTH(probabilities); i++)
        if (probabilities[i] >= MIN_DRAWN_PROBABILITY) {
            centre.y += 12;
            svg_add_text(figure->svg, centre, ALIGN_CENTRE,
                         format_text("%s %.2g", i ? "stop" : "start", probabilities[i]), SMALL_FONT);
        }
}

/* The nodes lie on an ellipse, clockwise from the left. */
static void draw_diagram(Figure *figure, const Edge *edges, size_t edge_count)
{
    const size_t states = figure->spec->model->states;
    const double first_angle = states == 3 ? 5 * M_PI / 6 : M_PI; /* gives a triangle a horizontal base */
    const double x_radius = states == 1 ? 0 : states <= 3 ? 140 : 240;
    const double y_radius = states <= 2 ? 0 : states <= 4 ? 100 : 140;
    const double half_height = states <= 2 ? RADIUS + 8 : y_radius + 2.5 * RADIUS;
    Point nodes[MAX_NODES];
    double angles[MAX_NODES];
    for (size_t state = 0; state < states; state++) {
        angles[state] = first_angle + 2 * M_PI * (double)state / (double)states;
        nodes[state] = (Point){FIGURE_WIDTH / 2.0 + x_radius * cos(angles[state]),
                               figure->y + half_height + y_radius * sin(angles[state])};
        draw_node(figure, state, nodes[state]);
    }
    for (const Edge *edge = edges; edge < edges + edge_count; edge++)
        if (edge->from == edge->to)
            draw_self_loop(figure->svg, nodes[edge->from], angles[edge->from], edge->probability);
        else
            draw_edge(figure->svg, nodes[edge->from], nodes[edge->to], states == 2 ? 0.5 : 0.3,
                      edge->probability);
    figure->y += half_height + (states == 3 ? y_radius / 2 + 1.8 * RADIUS : half_height);
    if (edge_count < figure->spec->model->arcs.count)
        svg_add_text(figure->svg, (Point){FIGURE_WIDTH - AXIS_RIGHT, figure->y}, ALIGN_RIGHT,
                     format_text("not drawn: transitions below %g", MIN_DRAWN_PROBABILITY), CAPTION_STYLE);
    figure->y += 20;
}

static void draw_matrix(Figure *figure)
{
    const FigureSpec *spec = figure->spec;
    const Arcs *arcs = &spec->model->arcs;
    const size_t groups = spec->group_count, row_height = groups <= 12 ? 22 : groups <= 32 ? 15 : 11;
    double *matrix = allocate(groups * groups, sizeof *matrix);
    for (size_t state = 0; state < spec->model->states; state++)
        for (size_t arc = arcs->first[state]; arc < arcs->first[state + 1]; arc++)
            matrix[spec->state_groups[state] * groups + spec->state_groups[arcs->to[arc]]] +=
                spec->weights[state] * arcs->probability[arc];
    const Box cell = {0, figure->y, FIGURE_WIDTH, (double)(groups * row_height + AXIS_BELOW)};
    const Plot plot = plot_new(figure->svg, cell, (Interval){0, 1}, (Interval){0, 1});
    plot_draw_heat_map(&plot, matrix, groups, groups);
    plot_draw_x_categories(&plot, spec->names, groups, format_text("to state"));
    plot_draw_y_categories(&plot, spec->names, groups, format_text("from state"));
    free(matrix);
    figure->y += cell.height + 30;
}

void draw_transition_panel(Figure *figure)
{
    size_t edge_count, arrow_count = 0;
    Edge *edges = select_drawn_edges(figure->spec->model, &edge_count);
    for (size_t i = 0; i < edge_count; i++)
        arrow_count += edges[i].from != edges[i].to;
    if (figure->spec->model->states <= MAX_NODES && arrow_count <= MAX_ARROWS)
        draw_diagram(figure, edges, edge_count);
    else
        draw_matrix(figure);
    free(edges);
}
