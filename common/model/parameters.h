/* The parameters that training estimates, as one list; see emission/parameter_list.h.  Parameters that
 * `rules` freeze are left out, and a tied parameter is listed once. */
#ifndef MODEL_PARAMETERS_H
#define MODEL_PARAMETERS_H

#include "model/statistics.h"

/* Release a list with parameter_list_free(). */
ParameterList model_list_parameters(const Model *model, const UpdateRules *rules);
/* Also gives each parameter's name, and the gradient of the log-likelihood by Fisher's identity. `statistics`
 * come from an E-step of this model, after model_enable_gradient(). */
ParameterList model_describe_parameters(const Model *model, const UpdateRules *rules,
                                        const Statistics *statistics);
/* Makes later statistics sufficient for the gradient.  Copies of the model inherit the setting. */
void model_enable_gradient(Model *model);

/* Assigns values, or an unconstrained vector, in the order of the list.  Both apply the floors of `rules`,
 * propagate tied parameters, and prepare the model. */
void model_set_parameters(Model *model, const double *values, const UpdateRules *rules);
void model_unpack_parameters(Model *model, const double *vector, const UpdateRules *rules);

size_t model_count_free_parameters(const Model *model, const UpdateRules *rules);

/* The largest absolute change of a parameter since `previous` was listed. */
double model_get_max_change(const Model *model, const UpdateRules *rules, const ParameterList *previous);

#endif
