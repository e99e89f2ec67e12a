/* Text tables of the parameters and coefficients of emissions. */
#include "emission/context_model.h"
#include "emission/regression.h"
#include "emission/univariate.h"
#include "show/model_summary.h"
#include "show/text_table.h"

/* One row for each state: the distribution's parameters, unless `distribution` is null, then the
 * coefficients. */
static void append_column(const Model *model, const Emission *emission, size_t column,
                          const Distribution *distribution, Buffer *out)
{
    size_t indexes[UNIVARIATE_BLOCK_SIZE], count = 0;
    for (; distribution && count < MAX_DISTRIBUTION_PARAMETERS && distribution->parameters[count].name;
         count++)
        indexes[count] = count;
    if (emission->details->has_zero_mass)
        indexes[count++] = ZERO_MASS;
    TextTable table = {.column_count = 1 + count + emission->terms.count};
    text_table_add(&table,
                   format_text("%s %s",
                               escape_name(view_of(emission->columns[column]->name), MAX_NAME_WIDTH).text,
                               distribution ? emission->family->name : "coefficients"));
    for (size_t i = 0; i < count; i++)
        text_table_add(
            &table, format_text("%s", indexes[i] == ZERO_MASS ? "zero" : distribution->parameters[i].name));
    for (size_t t = 0; t < emission->terms.count; t++)
        text_table_add(&table, escape_name(view_of(emission->terms.items[t].name), MAX_NAME_WIDTH));
    for (size_t state = 0; state < model->states; state++) {
        const size_t pdf_id = model->pdf_ids[state];
        text_table_add(&table, escape_symbol(model->names, state, MAX_NAME_WIDTH));
        for (size_t i = 0; i < count; i++) {
            const double value = emission_get_block(emission, pdf_id)[indexes[i]];
            text_table_add(
                &table,
                format_significant(indexes[i] == ZERO_MASS && value < NEGLIGIBLE_PROBABILITY ? 0 : value, 4));
        }
        for (size_t t = 0; t < emission->terms.count; t++)
            text_table_add(&table,
                           format_significant(regression_get_coefficients(emission, pdf_id, column)[t], 4));
    }
    text_table_finish(&table, out);
}

bool has_parameter_table(const Emission *emission)
{
    return emission->family->get_distribution &&
           (emission->family != &poisson_family || emission->terms.count > 0 ||
            emission->details->has_zero_mass);
}

void append_parameters(const Model *model, const Emission *emission, Buffer *out)
{
    if (has_parameter_table(emission))
        append_column(model, emission, 0, emission->family->get_distribution(), out);
    for (size_t d = 0;
         emission->family == &gaussian_family && emission->terms.count > 0 && d < emission->width; d++)
        append_column(model, emission, d, nullptr, out);
    if (emission->details->contexts)
        buffer_printf(out,
                      "These apply after a context that is not among the %zu listed, of order up to %zu.\n",
                      context_model_count_contexts(emission->details->contexts) - 1, model->design->order);
    if (emission->details->group)
        buffer_printf(out, "\nThe table supplies log-likelihoods in %s_STATE.\n",
                      escape_name(view_of(emission->details->group), MAX_NAME_WIDTH).text);
}
