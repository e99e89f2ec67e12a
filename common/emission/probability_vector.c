/* Validates, normalizes and estimates probability vectors. */
#include "emission/probability_vector.h"

#include "math/logmath.h"

static constexpr double ROUNDING_TOLERANCE = 1e-12; /* so that a sum of 0.999 passes */
/* Sums this close to 1 are not normalized.  Reading has the larger tolerance, so a model reads back
 * unchanged. */
static constexpr double ESTIMATE_TOLERANCE = 1e-15;
static constexpr double READ_TOLERANCE = 1e-14;

static double sum_values(const double *values, size_t count)
{
    CompensatedSum total = {};
    for (size_t i = 0; i < count; i++)
        sum_add(&total, values[i]);
    return sum_get_value(total);
}

double probabilities_normalize(double *probabilities, size_t count)
{
    const double total = sum_values(probabilities, count);
    for (size_t i = 0; total > 0 && i < count; i++)
        probabilities[i] /= total;
    return total;
}

void probabilities_validate(double *probabilities, size_t count, SourceLocation location,
                            const char *description, StringView state)
{
    const double total = sum_values(probabilities, count);
    if (fabs(total - 1) > TYPED_TOLERANCE + ROUNDING_TOLERANCE)
        die_at(location, "the %s%s%.*s%s sum to %.6g; %s", description, state.length ? " of state '" : "",
               VIEW_ARGS(state), state.length ? "'" : "", total,
               total > 0 || !state.length ? "they must sum to 1" : "add them, or correct the state's name");
    for (size_t i = 0; i < count; i++)
        probabilities[i] += 0.0; /* drops the sign that store_once() gives a zero */
    if (fabs(total - 1) > READ_TOLERANCE)
        probabilities_normalize(probabilities, count);
}

static size_t count_possible_events(const double *probabilities, size_t count)
{
    size_t possible = 0;
    for (size_t i = 0; i < count; i++)
        possible += probabilities[i] > 0;
    return possible;
}

void probabilities_estimate(double *probabilities, const double *counts, size_t count,
                            const UpdateRules *rules)
{
    const double possible = (double)count_possible_events(probabilities, count);
    const double prior = rules->pseudocount + rules->total_pseudocount / possible;
    double total = prior * possible;
    for (size_t i = 0; i < count; i++)
        total += probabilities[i] > 0 ? counts[i] : 0;
    if (!(total > 0))
        return;
    for (size_t i = 0; i < count; i++)
        if (probabilities[i] > 0)
            probabilities[i] = MAX((counts[i] + prior) / total, rules->min_probability);
    if (fabs(sum_values(probabilities, count) - 1) > ESTIMATE_TOLERANCE)
        probabilities_normalize(probabilities, count);
}
