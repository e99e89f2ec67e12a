/* The reference's models and their densities. */
#include "reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *ref_allocate(size_t count, size_t size)
{
    void *const items = calloc(count + 1, size);
    if (!items)
        abort();
    return items;
}

RefModel *ref_model_new(int states)
{
    RefModel *const model = ref_allocate(sizeof(RefModel) + (size_t)states * sizeof(RefState), 1);
    model->states = states;
    for (int i = 0; i < states; i++)
        model->state[i].tie = model->state[i].label = i;
    return model;
}

RefModel *ref_model_copy(const RefModel *model)
{
    return memcpy(ref_model_new(model->states), model,
                  sizeof(RefModel) + (size_t)model->states * sizeof(RefState));
}

void ref_table_free(RefTable *table)
{
    free(table->row);
    free(table->first);
}

/* The maximum is subtracted in long double, so exp() in double precision suffices for the differences. */
Real ref_log_sum(const Real *logs, int count)
{
    Real maximum = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        if (logs[i] > maximum)
            maximum = logs[i];
    if (isinf(maximum))
        return maximum;
    for (int i = 0; i < count; i++)
        if (logs[i] > maximum - 60)
            sum += exp((double)(logs[i] - maximum));
    return maximum + logl(sum);
}

static Real compute_dot_product(const Real *left, const Real *right, int count)
{
    Real sum = 0;
    for (int i = 0; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

/* Computes the Cholesky factor of the covariance's rows and columns indexes[count]. */
static bool factor_submatrix(const RefGaussian *gaussian, const int *indexes, int count,
                             Real (*lower)[REF_WIDTH])
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++) {
            const Real rest =
                gaussian->cov[indexes[i]][indexes[j]] - compute_dot_product(lower[i], lower[j], j);
            if (i == j && !(rest > 0))
                return false;
            lower[i][j] = i == j ? sqrtl(rest) : rest / lower[j][j];
        }
    return true;
}

bool ref_factor(const RefGaussian *gaussian, int width, Real (*lower)[REF_WIDTH])
{
    int all[REF_WIDTH];
    for (int d = 0; d < REF_WIDTH; d++)
        all[d] = d;
    return factor_submatrix(gaussian, all, width, lower);
}

/* Replaces `vector` by the inverse of `lower` times it. */
static void whiten_vector(Real (*lower)[REF_WIDTH], int count, Real *vector)
{
    for (int i = 0; i < count; i++)
        vector[i] = (vector[i] - compute_dot_product(lower[i], vector, i)) / lower[i][i];
}

Real ref_gaussian_score(const RefGaussian *gaussian, int width, const RefRow *row,
                        RefConditional *conditional)
{
    int observed[REF_WIDTH] = {}, count = 0;
    Real lower[REF_WIDTH][REF_WIDTH], z[REF_WIDTH], cross_covariance[REF_WIDTH][REF_WIDTH];
    for (int d = 0; d < width; d++)
        if (!isnan(row->number[d])) {
            z[count] = (Real)row->number[d] - gaussian->mean[d];
            observed[count++] = d;
        }
    if (!factor_submatrix(gaussian, observed, count, lower))
        return NAN;
    whiten_vector(lower, count, z);

    for (int d = 0; conditional && d < width; d++) {
        const bool missing = isnan(row->number[d]);
        for (int i = 0; i < count; i++)
            cross_covariance[d][i] = gaussian->cov[observed[i]][d];
        whiten_vector(lower, count, cross_covariance[d]);
        conditional->mean[d] =
            missing ? gaussian->mean[d] + compute_dot_product(cross_covariance[d], z, count) : row->number[d];
        for (int e = 0; e <= d; e++)
            conditional->cov[d][e] = conditional->cov[e][d] =
                missing && isnan(row->number[e])
                    ? gaussian->cov[d][e] -
                          compute_dot_product(cross_covariance[d], cross_covariance[e], count)
                    : 0;
    }

    Real scale = gaussian->weight;
    for (int i = 0; i < count; i++)
        scale /= lower[i][i] * sqrtl(6.283185307179586476925286766559L);
    return logl(scale) - compute_dot_product(z, z, count) / 2;
}

static Real compute_poisson_log_mass(Real rate, int count)
{
    return count == 0 ? -rate : count * logl(rate) - rate - lgammal(count + 1);
}

Real ref_score(const RefModel *model, int state, const RefRow *row)
{
    const RefColumns *const columns = &model->columns;
    const RefEmission *const emission = &model->state[model->state[state].tie].emission;
    Real score = 0, component_scores[REF_COMPONENTS];
    for (int c = 0; c < columns->categoricals; c++)
        if (row->symbol[c] != REF_MISSING)
            score += logl(emission->emit[c][row->symbol[c]]);
    for (int c = 0; c < columns->poissons; c++)
        if (row->count[c] != REF_MISSING)
            score += compute_poisson_log_mass(emission->rate[c], row->count[c]);
    if (columns->width == 0)
        return score;
    for (int m = 0; m < emission->components; m++)
        component_scores[m] = ref_gaussian_score(&emission->gaussian[m], columns->width, row, nullptr);
    return score + ref_log_sum(component_scores, emission->components);
}

bool ref_row_is_empty(const RefColumns *columns, const RefRow *row)
{
    int observed = 0;
    for (int d = 0; d < columns->width; d++)
        observed += !isnan(row->number[d]);
    for (int c = 0; c < columns->poissons; c++)
        observed += row->count[c] != REF_MISSING;
    for (int c = 0; c < columns->categoricals; c++)
        observed += row->symbol[c] != REF_MISSING;
    return observed == 0;
}
