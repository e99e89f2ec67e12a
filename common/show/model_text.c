/* A model as plain-text tables: states, transitions, emissions and fit statistics. */
#include "emission/gaussian.h"
#include "model/transitions.h"
#include "show/model_summary.h"
#include "show/show.h"
#include "show/text_table.h"
#include "text/number.h"

#include <math.h>

/* A distribution with more than MAX_DENSE_OUTCOMES outcomes is shown as its MAX_LISTED most probable. */
enum { MAX_DENSE_OUTCOMES = 12, MAX_LISTED = 4, MAX_LISTED_WIDTH = 24, MAX_CORRELATIONS = 3 };

static ShortString format_state(const Model *model, size_t state)
{
    return escape_symbol(model->names, state, MAX_NAME_WIDTH);
}

static ShortString format_column(const Emission *emission, size_t index, size_t max_width)
{
    return escape_name(view_of(emission->columns[index]->name), max_width);
}

/* A state whose exit probability is only the sum of floors is absorbing.  In continuous time, the shortest
 * mean stay takes the place of one row. */
static ShortString format_mean_duration(const Model *model, size_t state)
{
    const double duration = transitions_get_mean_duration(model, (State)state);
    double unit = model->transition_kind == &continuous_transitions ? INFINITY : 1;
    for (State other = 0; model->transition_kind == &continuous_transitions && other < model->states; other++)
        unit = MIN(unit, transitions_get_mean_duration(model, other));
    return format_significant(duration * NEGLIGIBLE_PROBABILITY > unit ? INFINITY : duration, 3);
}

static void append_states(const Model *model, Buffer *out)
{
    const bool has_transitions = model_has_transitions(model), has_ties = model->pdf_count < model->states;
    bool has_labels = false;
    for (size_t state = 0; state < model->states; state++)
        has_labels |= !view_equals(symbol_table_name(model->labels, model->label[state]),
                                   symbol_table_name(model->names, (Symbol)state));
    const char *const titles[] = {"state", "label", "tied to", "start", "stop", "share", "mean stay"};
    const bool is_shown[] = {true, has_labels,     has_ties, has_transitions, model->stop != nullptr,
                             true, has_transitions};

    TextTable table = {};
    for (size_t i = 0; i < LENGTH(titles); i++)
        if (is_shown[i])
            text_table_add(&table, format_text("%s", titles[i]));
    table.column_count = table.cell_count;
    double *shares = compute_stationary_distribution(model);
    size_t *first_states = allocate(model->pdf_count, sizeof *first_states);
    for (size_t state = model->states; state-- > 0;)
        first_states[model->pdf_ids[state]] = state;
    for (size_t state = 0; state < model->states; state++) {
        const size_t tied_to = first_states[model->pdf_ids[state]];
        const ShortString cells[] = {
            format_state(model, state),
            escape_symbol(model->labels, (size_t)model->label[state], MAX_NAME_WIDTH),
            tied_to == state ? (ShortString){} : format_state(model, tied_to),
            format_probability(model->start[state]),
            format_probability(model->stop ? model->stop[state] : 0),
            format_percent(shares[state]),
            has_transitions ? format_mean_duration(model, state) : (ShortString){}};
        for (size_t i = 0; i < LENGTH(cells); i++)
            if (is_shown[i])
                text_table_add(&table, cells[i]);
    }
    free(first_states);
    free(shares);
    text_table_finish(&table, out);
}

/* One state's discrete distribution. */
typedef struct {
    const double *probabilities;
    const State *outcomes; /* the outcome of each probability; null if probability i is for outcome i */
    size_t count;
} ProbabilityRow;

/* With `has_other`, there is one more outcome after those in `names`. */
static TextTable begin_distribution_table(ShortString title, const SymbolTable *names, bool has_other)
{
    const size_t count = symbol_table_count(names);
    const bool is_list = count > MAX_DENSE_OUTCOMES;
    TextTable table = {.column_count = 1 + (is_list ? MAX_LISTED + 1 : count + has_other),
                       .is_list = is_list};
    text_table_add(&table, title);
    for (size_t i = 0; i < (is_list ? 1 : count + has_other); i++)
        text_table_add(&table,
                       is_list ? format_text("most probable") : escape_symbol(names, i, MAX_NAME_WIDTH));
    text_table_end_row(&table);
    return table;
}

static void add_most_probable(TextTable *table, ProbabilityRow distribution, const SymbolTable *names)
{
    size_t top[MAX_LISTED], nonzero_count = 0;
    size_t count = select_top_k(distribution.probabilities, distribution.count, top, MAX_LISTED);
    while (count > 0 && distribution.probabilities[top[count - 1]] < NEGLIGIBLE_PROBABILITY)
        count--;
    for (size_t i = 0; i < count; i++) {
        const size_t outcome = distribution.outcomes ? distribution.outcomes[top[i]] : top[i];
        text_table_add(table, format_text("%s %s", escape_symbol(names, outcome, MAX_LISTED_WIDTH).text,
                                          format_probability(distribution.probabilities[top[i]]).text));
    }
    for (size_t i = 0; i < distribution.count; i++)
        nonzero_count += distribution.probabilities[i] > 0;
    if (nonzero_count > count)
        text_table_add(table, format_text("+%zu", nonzero_count - count));
    text_table_end_row(table);
}

static void add_distribution(TextTable *table, ShortString state, ProbabilityRow distribution,
                             const SymbolTable *names)
{
    text_table_add(table, state);
    if (table->is_list) {
        add_most_probable(table, distribution, names);
        return;
    }
    double dense[MAX_DENSE_OUTCOMES + 1] = {};
    for (size_t i = 0; i < distribution.count; i++)
        dense[distribution.outcomes ? distribution.outcomes[i] : i] = distribution.probabilities[i];
    for (size_t i = 0; i + 1 < table->column_count; i++)
        text_table_add(table, format_probability(dense[i]));
}

static const char *describe_matrix(const Model *model)
{
    return model->transition_kind == &covariate_transitions    ? ", at the means"
           : model->transition_kind == &continuous_transitions ? ", in 1 time unit"
           : model->transition_kind == &duration_transitions   ? ", on average"
                                                               : "";
}

static void append_transitions(const Model *model, Buffer *out)
{
    const Arcs *arcs = &model->arcs;
    TextTable table =
        begin_distribution_table(format_text("from \\ to%s", describe_matrix(model)), model->names, false);
    for (size_t state = 0; state < model->states; state++) {
        const size_t first = arcs->first[state], count = arcs->first[state + 1] - first;
        const ProbabilityRow row = {arcs->probability + first, arcs->to + first, count};
        add_distribution(&table, format_state(model, state), row, model->names);
    }
    text_table_finish(&table, out);
}

static void append_symbols(const Model *model, const Emission *emission, Buffer *out)
{
    const SymbolTable *symbols = emission->columns[0]->symbols;
    const size_t count = symbol_table_count(symbols);
    bool has_other = false;
    for (size_t pdf = 0; pdf < model->pdf_count; pdf++)
        has_other |= emission_get_block(emission, pdf)[count] > 0;
    TextTable table =
        begin_distribution_table(format_column(emission, 0, MAX_NAME_WIDTH), symbols, has_other);
    for (size_t state = 0; state < model->states; state++) {
        const ProbabilityRow row = {emission_get_block(emission, model->pdf_ids[state]), nullptr, count + 1};
        add_distribution(&table, format_state(model, state), row, symbols);
    }
    text_table_finish(&table, out);
}

static void add_mean_and_sd(TextTable *table, double mean, double variance)
{
    const double sd = sqrt(variance);
    text_table_add(table,
                   format_text("%s (%s)", format_to_scale(mean, sd).text, format_significant(sd, 3).text));
}

static void add_components(TextTable *table, const Emission *emission, size_t pdf)
{
    const size_t count = gaussian_count_components(emission, pdf);
    for (size_t i = 0; count > 1 && i < count; i++) {
        const GaussianComponent component = gaussian_get_component(emission, pdf, i);
        text_table_add(table, format_text("  %zu: %s", i + 1, format_percent(*component.weight).text));
        for (size_t j = 0; j < emission->width; j++)
            add_mean_and_sd(table, component.mean[j], gaussian_get_variance(emission, component, j));
    }
}

static void append_moments(const Model *model, const Emission *emission, Buffer *out)
{
    TextTable table = {.column_count = 1 + emission->width};
    text_table_add(&table, format_text("%s %s (sd)", emission->family->name,
                                       emission->terms.count ? "intercept" : "mean"));
    for (size_t i = 0; i < emission->width; i++)
        text_table_add(&table, format_column(emission, i, MAX_NAME_WIDTH));
    for (size_t state = 0; state < model->states; state++) {
        text_table_add(&table, format_state(model, state));
        for (size_t i = 0; i < emission->width; i++) {
            double mean, variance;
            model_get_moments(model, (State)state, (size_t)(emission->columns[i] - model->columns), &mean,
                              &variance);
            add_mean_and_sd(&table, mean, variance);
        }
        if (emission == model_get_gaussian(model))
            add_components(&table, emission, model->pdf_ids[state]);
    }
    text_table_finish(&table, out);
}

static void add_strongest_correlations(TextTable *table, const Emission *emission,
                                       GaussianComponent component)
{
    const size_t width = emission->width;
    double *magnitudes = allocate(width * width, sizeof *magnitudes);
    for (size_t i = 0; i < width; i++)
        for (size_t j = i + 1; j < width; j++)
            magnitudes[i * width + j] = fabs(component.covariance[i * width + j]) /
                                        sqrt(gaussian_get_variance(emission, component, i)) /
                                        sqrt(gaussian_get_variance(emission, component, j));
    size_t pairs[MAX_CORRELATIONS];
    const size_t count = select_top_k(magnitudes, width * width, pairs, MAX_CORRELATIONS);
    for (size_t i = 0; i < count; i++)
        text_table_add(table, format_text("%s~%s %.2f",
                                          format_column(emission, pairs[i] / width, MAX_LISTED_WIDTH).text,
                                          format_column(emission, pairs[i] % width, MAX_LISTED_WIDTH).text,
                                          copysign(magnitudes[pairs[i]], component.covariance[pairs[i]])));
    text_table_end_row(table);
    free(magnitudes);
}

static void append_correlations(const Model *model, const Emission *emission, Buffer *out)
{
    const size_t pair_count = emission->width * (emission->width - 1) / 2;
    TextTable table = {.column_count = 1 + MIN(MAX_CORRELATIONS, pair_count), .is_list = true};
    text_table_add(&table, format_text("correlation"));
    text_table_add(&table, format_text("strongest"));
    text_table_end_row(&table);
    for (size_t state = 0; state < model->states; state++) {
        const size_t pdf = model->pdf_ids[state], count = gaussian_count_components(emission, pdf);
        for (size_t i = 0; i < count; i++) {
            const ShortString name = format_state(model, state);
            text_table_add(&table, count > 1 ? format_text("%s %zu", name.text, i + 1) : name);
            add_strongest_correlations(&table, emission, gaussian_get_component(emission, pdf, i));
        }
    }
    text_table_finish(&table, out);
}

static void append_info(const Model *model, Buffer *out)
{
    TextTable table = {.column_count = 2};
    for (size_t i = 0; i < model->info_count; i++) {
        const StringView value = view_of(model->info[i].value);
        double number;
        const bool is_real = strchr(value.bytes, '.') && parse_number(value, &number);
        text_table_add(&table, escape_name(view_of(model->info[i].key), MAX_NAME_WIDTH));
        text_table_add(&table, is_real ? format_significant(number, 7) : escape_name(value, MAX_NAME_WIDTH));
    }
    text_table_finish(&table, out);
}

void show_text(const Model *model, Buffer *out)
{
    buffer_printf(out, "%s\n", format_model_title(model).text);
    append_states(model, out);
    if (model_has_transitions(model))
        append_transitions(model, out);
    append_transition_details(model, out);
    for (size_t i = 0; i < model->emission_count; i++) {
        const Emission *emission = &model->emissions[i];
        if (!has_parameter_table(emission) && emission->family != &loglik_family)
            (emission->columns[0]->type == CELL_SYMBOL ? append_symbols : append_moments)(model, emission,
                                                                                          out);
        append_parameters(model, emission, out);
        if (emission == model_get_gaussian(model) && emission->has_matrices && emission->width > 1)
            append_correlations(model, emission, out);
    }
    if (model->info_count)
        append_info(model, out);
}
