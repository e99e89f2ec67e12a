/* Serialisation of SVG elements. */
#include "show/figure/svg.h"

#include <math.h>

const char *svg_get_colour(size_t index)
{
    /* Okabe and Ito's palette without black, then three colours from Paul Tol's muted palette. */
    static const char *const colours[PALETTE_SIZE] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
                                                      "#d55e00", "#f0e442", "#332288", "#882255", "#999933"};
    return colours[index % PALETTE_SIZE];
}

static void append_escaped_xml(Buffer *out, ShortString text)
{
    for (const char *c = text.text; *c; c++) {
        const char *entity = *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : *c == '&' ? "&amp;" : nullptr;
        buffer_add(out, entity ? view_of(entity) : (StringView){c, 1});
    }
}

/* Rounds to a tenth of a pixel, which keeps the output of "%g" short. */
static double round_coordinate(double coordinate)
{
    return round(10 * coordinate) / 10 + 0.0;
}

void svg_write_document(Buffer *out, ShortString title, double height, StringView body)
{
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
                  "viewBox=\"0 0 %d %.0f\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" "
                  "font-size=\"12\" fill=\"" DARK_GREY
                  "\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
                  "<title>",
                  FIGURE_WIDTH, height, FIGURE_WIDTH, height);
    append_escaped_xml(out, title);
    buffer_add(out, view_of("</title>\n"));
    svg_add_box(out, (Box){0, 0, FIGURE_WIDTH, ceil(height)}, "white", 1);
    svg_add_text(out, (Point){MARGIN, 20}, ALIGN_LEFT, title, "font-size=\"15\" font-weight=\"bold\"");
    buffer_add(out, body);
    buffer_add(out, view_of("</svg>\n"));
}

void svg_add_text(Buffer *svg, Point anchor, Align align, ShortString text, const char *style)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    buffer_printf(svg, "<text x=\"%g\" y=\"%g\" dy=\".35em\" text-anchor=\"%s\"%s%s>",
                  round_coordinate(anchor.x), round_coordinate(anchor.y), anchors[align], *style ? " " : "",
                  style);
    append_escaped_xml(svg, text);
    buffer_add(svg, view_of("</text>\n"));
}

void svg_add_rotated_text(Buffer *svg, Point anchor, Align align, int degrees, ShortString text)
{
    svg_add_text(svg, anchor, align, text,
                 format_text("transform=\"rotate(%d %g %g)\"", -degrees, round_coordinate(anchor.x),
                             round_coordinate(anchor.y))
                     .text);
}

double svg_measure_text(ShortString text)
{
    double wide_count = 0;
    for (const char *c = text.text; *c; c++)
        wide_count += (*c >= 'A' && *c <= 'Z') || strchr("mw<>&%@#+=", *c);
    return CHARACTER_WIDTH * ((double)measure_display_width(view_of(text.text)) + wide_count / 3);
}

double svg_add_legend_entry(Buffer *svg, Point anchor, const char *colour, ShortString text)
{
    svg_add_box(svg, (Box){anchor.x, anchor.y - 6, 12, 12}, colour, 1);
    svg_add_text(svg, (Point){anchor.x + 17, anchor.y}, ALIGN_LEFT, text, "");
    return anchor.x + 27 + svg_measure_text(text);
}

void svg_add_line(Buffer *svg, Point from, Point to, const char *colour)
{
    svg_begin_path(svg, format_text("stroke=\"%s\"", colour));
    svg_add_command(svg, 'M', from);
    svg_add_command(svg, 'L', to);
    svg_end_path(svg);
}

static ShortString format_geometry(Box box)
{
    return format_text("x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"", round_coordinate(box.left),
                       round_coordinate(box.top), round_coordinate(box.width), round_coordinate(box.height));
}

void svg_add_box(Buffer *svg, Box box, const char *colour, double opacity)
{
    buffer_printf(svg, "<rect %s %s/>\n", format_geometry(box).text, svg_format_fill(colour, opacity).text);
}

/* Unlike clipPath, a nested viewport needs no id, so one HTML page can embed several figures. */
void svg_begin_clip(Buffer *svg, Box box)
{
    buffer_printf(svg, "<svg %s viewBox=\"%g %g %g %g\">\n", format_geometry(box).text,
                  round_coordinate(box.left), round_coordinate(box.top), round_coordinate(box.width),
                  round_coordinate(box.height));
}

void svg_end_clip(Buffer *svg)
{
    buffer_add(svg, view_of("</svg>\n"));
}

void svg_begin_path(Buffer *svg, ShortString style)
{
    buffer_printf(svg, "<path %s d=\"", style.text);
}

void svg_add_command(Buffer *svg, char command, Point to)
{
    buffer_printf(svg, "%c%g %g", command, round_coordinate(to.x), round_coordinate(to.y));
}

void svg_add_dot(Buffer *svg, Point centre)
{
    svg_add_command(svg, 'M', centre);
    buffer_add(svg, view_of("h.1"));
}

void svg_end_path(Buffer *svg)
{
    buffer_add(svg, view_of("\"/>\n"));
}

ShortString svg_format_stroke(const char *colour, double width, double opacity)
{
    return format_text("fill=\"none\" stroke=\"%s\" stroke-width=\"%.2g\" stroke-opacity=\"%.2g\"", colour,
                       width, opacity);
}

ShortString svg_format_fill(const char *colour, double opacity)
{
    return opacity < 1 ? format_text("fill=\"%s\" fill-opacity=\"%.2g\"", colour, opacity)
                       : format_text("fill=\"%s\"", colour);
}
