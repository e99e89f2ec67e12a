/* Traverses the parameters of a model. */
#include "model/parameters.h"

#include "model/transitions.h"

/* Modifies the model only under PARAMETERS_ASSIGN. */
static ParameterList traverse_parameters(const Model *model, const UpdateRules *rules,
                                         const Statistics *statistics, ParameterList list)
{
    StringView *const state_names = statistics ? model_get_pdf_names(model) : nullptr;
    list.state_names = state_names;
    transitions_list_parameters((Model *)model, rules, statistics, &list);
    bool *const is_frozen = model_find_frozen_pdfs(model, rules);
    for (size_t i = 0; i < model->emission_count; i++) {
        const double *const block = statistics ? statistics_get_block(statistics, model, i, 0) : nullptr;
        model->emissions[i].family->list_parameters(&model->emissions[i],
                                                    (Estimation){rules, is_frozen, block}, &list);
    }
    free(is_frozen);
    free(state_names);
    list.state_names = nullptr;
    return list;
}

ParameterList model_list_parameters(const Model *model, const UpdateRules *rules)
{
    return traverse_parameters(model, rules, nullptr, (ParameterList){.mode = PARAMETERS_READ});
}

ParameterList model_describe_parameters(const Model *model, const UpdateRules *rules,
                                        const Statistics *statistics)
{
    return traverse_parameters(model, rules, statistics, (ParameterList){.mode = PARAMETERS_DESCRIBE});
}

void model_enable_gradient(Model *model)
{
    for (size_t i = 0; i < model->emission_count; i++)
        model->emissions[i].needs_gradient = true;
}

void model_set_parameters(Model *model, const double *values, const UpdateRules *rules)
{
    traverse_parameters(model, rules, nullptr,
                        (ParameterList){.mode = PARAMETERS_ASSIGN, .values = (double *)values});
    model_prepare(model);
}

void model_unpack_parameters(Model *model, const double *vector, const UpdateRules *rules)
{
    ParameterList list = model_list_parameters(model, rules);
    parameters_unpack(&list, vector);
    model_set_parameters(model, list.values, rules);
    parameter_list_free(&list);
}

size_t model_count_free_parameters(const Model *model, const UpdateRules *rules)
{
    return traverse_parameters(model, rules, nullptr, (ParameterList){.mode = PARAMETERS_COUNT}).free_count;
}

double model_get_max_change(const Model *model, const UpdateRules *rules, const ParameterList *previous)
{
    ParameterList list = model_list_parameters(model, rules);
    double maximum = list.count == previous->count ? 0 : INFINITY; /* an update can remove a point mass */
    for (size_t i = 0; i < MIN(list.count, previous->count); i++)
        maximum = MAX(maximum, fabs(list.values[i] - previous->values[i]));
    parameter_list_free(&list);
    return maximum;
}
