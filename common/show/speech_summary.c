/* A speech model as text, and as a bar chart of the tied states of each phone. */
#include "show/figure/plot.h"
#include "show/show.h"
#include "speech/model/description.h"

void show_speech_text(const SpeechModel *speech, Buffer *out)
{
    Buffer unescaped = {};
    speech_describe(speech, &unescaped);
    append_escaped_lines(out, buffer_view(&unescaped));
    free(unescaped.bytes);
}

/* The number of tied states at the first `position_count` positions of a phone. */
static double count_tied_states(const SpeechModel *speech, size_t phone, size_t position_count)
{
    size_t count = 0;
    for (size_t position = 0; position < position_count; position++)
        count += forest_count_leaves(&speech->forest, speech->forest.roots[phone][position]);
    return (double)count;
}

void show_speech_svg(const SpeechModel *speech, Buffer *out)
{
    const size_t phone_count = symbol_table_count(speech->phones);
    ShortString *names = allocate(phone_count, sizeof *names);
    Buffer svg = {};
    double max_count = 5, x = MARGIN;
    for (size_t phone = 0; phone < phone_count; phone++) {
        names[phone] = escape_symbol(speech->phones, phone, MAX_NAME_WIDTH);
        max_count = MAX(max_count, count_tied_states(speech, phone, PHONE_STATES));
    }
    for (size_t i = 0; i < PHONE_STATES; i++)
        x = svg_add_legend_entry(&svg, (Point){x, FIGURE_TOP}, svg_get_colour(i),
                                 format_text("position %zu", i + 1));
    const Box cell = {0, FIGURE_TOP + 22, FIGURE_WIDTH, 320};
    const Plot plot = plot_new(&svg, cell, (Interval){0, (double)phone_count}, (Interval){0, max_count});
    plot_draw_y_axis(&plot, format_text("tied states"));
    for (size_t phone = 0; phone < phone_count; phone++)
        for (size_t i = 0; i < PHONE_STATES; i++)
            plot_draw_bar(
                &plot, (Interval){(double)phone + 0.12, (double)phone + 0.88},
                (Interval){count_tied_states(speech, phone, i), count_tied_states(speech, phone, i + 1)},
                svg_get_colour(i));
    plot_draw_x_categories(&plot, names, phone_count, format_text("phone"));
    const ShortString title = format_text("Speech model: %s, %s", format_plural(phone_count, "phone").text,
                                          format_plural(speech->model->states, "state").text);
    svg_write_document(out, title, cell.top + cell.height + 24, buffer_view(&svg));
    free(svg.bytes);
    free(names);
}
