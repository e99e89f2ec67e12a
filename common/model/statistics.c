/* Allocates and accumulates statistics, and takes the M-step. */
#include "model/statistics.h"

#include "emission/univariate.h"
#include "math/vector.h"
#include "model/transitions.h"

Statistics *statistics_new(const Model *model)
{
    Statistics *const statistics = allocate(1, sizeof *statistics);
    size_t size = 2 + 2 * model->states + transitions_count_statistics(model) + model->pdf_count;
    statistics->offsets = allocate(model->emission_count * model->pdf_count, sizeof *statistics->offsets);
    for (size_t i = 0; i < model->emission_count; i++)
        for (size_t pdf_id = 0; pdf_id < model->pdf_count; pdf_id++) {
            statistics->offsets[i * model->pdf_count + pdf_id] = size;
            size += model->emissions[i].family->count_statistics(&model->emissions[i], pdf_id);
        }
    statistics->size = size;
    statistics->values = allocate(size + MAX_LANES, sizeof(double)); /* kernels add whole vectors */
    statistics->loglik = statistics->values;
    statistics->rows = statistics->loglik + 1;
    statistics->start = statistics->rows + 1;
    statistics->stop = statistics->start + model->states;
    statistics->arcs = statistics->stop + model->states;
    statistics->occupancy = statistics->arcs + transitions_count_statistics(model);
    return statistics;
}

void statistics_free(Statistics *statistics)
{
    if (!statistics)
        return;
    free(statistics->values);
    free(statistics->offsets);
    free(statistics);
}

void statistics_clear(Statistics *statistics)
{
    memset(statistics->values, 0, statistics->size * sizeof *statistics->values);
}

void statistics_merge(Statistics *into, const Statistics *from)
{
    SIMD_PICK(vector_kernels)->add(into->values, from->values, into->size);
}

double *statistics_get_block(const Statistics *statistics, const Model *model, size_t emission, size_t pdf_id)
{
    return statistics->values + statistics->offsets[emission * model->pdf_count + pdf_id];
}

void statistics_add(Statistics *statistics, const Model *model, size_t pdf_id, Tile *tile,
                    const double *weights)
{
    const double total = SIMD_PICK(vector_kernels)->sum(weights, tile->pitch);
    statistics->occupancy[pdf_id] += total;
    for (size_t i = 0; total > 0 && i < model->emission_count; i++)
        model->emissions[i].family->accumulate(&model->emissions[i], pdf_id, tile, weights,
                                               statistics_get_block(statistics, model, i, pdf_id));
}

bool model_recenter(Model *model, const Statistics *statistics)
{
    bool has_moved = false;
    for (size_t i = 0; i < model->emission_count; i++) {
        Emission *const emission = &model->emissions[i];
        if (emission->family->recenter &&
            emission->family->recenter(emission, statistics_get_block(statistics, model, i, 0)))
            has_moved = true;
    }
    return has_moved;
}

bool *model_find_frozen_pdfs(const Model *model, const UpdateRules *rules)
{
    bool *const is_frozen = allocate(model->pdf_count, sizeof *is_frozen);
    for (size_t state = 0; state < model->states; state++)
        if (rules_freeze_emission(rules, state))
            is_frozen[model->pdf_ids[state]] = true;
    return is_frozen;
}

void model_update(Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    transitions_maximize(model, statistics, rules);
    bool *const is_frozen = model_find_frozen_pdfs(model, rules);
    for (size_t i = 0; i < model->emission_count; i++)
        model->emissions[i].family->update(
            &model->emissions[i],
            (Estimation){rules, is_frozen, statistics_get_block(statistics, model, i, 0)});
    model_prepare(model);
    free(is_frozen);
}

bool model_has_exact_update(const Model *model)
{
    for (const Emission *emission = model->emissions; emission < model->emissions + model->emission_count;
         emission++)
        if (emission->family->get_distribution ? !univariate_has_exact_update(emission)
                                               : emission->terms.count > 0)
            return false;
    return !model_has_transitions(model) || model->transition_kind->compute_objective;
}

StringView *model_get_pdf_names(const Model *model)
{
    StringView *const names = allocate(model->pdf_count, sizeof *names);
    for (size_t state = model->states; state-- > 0;)
        names[model->pdf_ids[state]] = symbol_table_name(model->names, (Symbol)state);
    return names;
}

void model_report_divergence(const Model *model, const Statistics *statistics, const UpdateRules *rules)
{
    bool *const is_frozen = model_find_frozen_pdfs(model, rules);
    StringView *const names = model_get_pdf_names(model);
    for (size_t i = 0; i < model->emission_count; i++)
        if (model->emissions[i].family->get_distribution)
            univariate_report_divergence(
                &model->emissions[i],
                (Estimation){rules, is_frozen, statistics_get_block(statistics, model, i, 0)}, names);
    free(names);
    free(is_frozen);
}
