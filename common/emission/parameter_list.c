/* Builds parameter lists, and converts them to and from unconstrained vectors. */
#include "emission/parameter_list.h"

#include "base/memory.h"
#include "math/matrix.h"

#include <float.h>
#include <math.h>

static constexpr double MAX_LOG = 700; /* keeps exp() finite and normal */

static void add_block(ParameterList *list, Constraint constraint, size_t count, double information)
{
    if (list->mode == PARAMETERS_COUNT || list->mode == PARAMETERS_ASSIGN)
        return;
    list->values = reserve(list->values, &list->value_capacity, list->count + count, sizeof *list->values);
    list->blocks = reserve(list->blocks, &list->block_capacity, list->block_count + 1, sizeof *list->blocks);
    list->blocks[list->block_count++] = (ParameterBlock){constraint, list->count, count, information};
}

static void transfer_value(ParameterList *list, double *value)
{
    if (list->mode == PARAMETERS_ASSIGN)
        *value = list->values[list->count];
    else if (list->mode != PARAMETERS_COUNT)
        list->values[list->count] = *value;
    list->count++;
}

void parameter_list_add_scalar(ParameterList *list, Constraint constraint, double *value, double information)
{
    add_block(list, constraint, 1, information);
    transfer_value(list, value);
    list->free_count++;
}

void parameter_list_add_simplex(ParameterList *list, double *probabilities, size_t count, size_t stride,
                                double min_probability)
{
    add_block(list, CONSTRAINT_SIMPLEX, count, 0);
    double *const end = probabilities + count * stride, total = 0;
    size_t possible_count = 0;
    for (double *value = probabilities; value < end; value += stride) {
        const bool is_possible = *value > 0;
        transfer_value(list, value);
        if (list->mode == PARAMETERS_ASSIGN)
            total += *value = is_possible ? MAX(*value, MAX(min_probability, DBL_MIN)) : 0;
        possible_count += is_possible;
    }
    for (double *value = probabilities; total > 0 && value < end; value += stride)
        *value /= total;
    list->free_count += MAX(possible_count, 1) - 1;
}

void parameter_list_add_covariance(ParameterList *list, double *matrix, size_t dimension)
{
    add_block(list, CONSTRAINT_COVARIANCE, dimension * (dimension + 1) / 2, 0);
    for (size_t i = 0; i < dimension; i++)
        for (size_t j = 0; j <= i; j++, list->free_count++)
            transfer_value(list, matrix + i * dimension + j);
    if (list->mode == PARAMETERS_ASSIGN)
        mirror_lower(matrix, dimension);
}

void parameter_list_describe(ParameterList *list, double gradient, const char *name_format, ...)
{
    const size_t index = list->described_count++;
    list->names = reserve(list->names, &list->name_capacity, index + 1, sizeof *list->names);
    list->gradient = reserve(list->gradient, &list->gradient_capacity, index + 1, sizeof *list->gradient);
    list->gradient[index] = gradient;
    va_list arguments;
    va_start(arguments, name_format);
    list->names[index] = format_string(name_format, arguments);
    va_end(arguments);
}

void parameter_list_free(ParameterList *list)
{
    for (size_t i = 0; i < list->described_count; i++)
        free(list->names[i]);
    free(list->names);
    free(list->gradient);
    free(list->values);
    free(list->blocks);
}

double constraint_pack(Constraint constraint, double value)
{
    if (constraint == CONSTRAINT_REAL || constraint == CONSTRAINT_ANGLE)
        return value;
    const double coordinate = log(constraint == CONSTRAINT_UNIT_INTERVAL ? value / (1 - value) : value);
    return MAX(-MAX_LOG, MIN(coordinate, MAX_LOG));
}

double constraint_unpack(Constraint constraint, double coordinate)
{
    if (constraint == CONSTRAINT_REAL || constraint == CONSTRAINT_ANGLE)
        return coordinate;
    const double power = exp(MAX(-MAX_LOG, MIN(coordinate, MAX_LOG)));
    return constraint == CONSTRAINT_UNIT_INTERVAL ? MIN(power / (1 + power), 1 - DBL_EPSILON) : power;
}

static size_t get_triangle_dimension(size_t count)
{
    return (size_t)sqrt(2 * (double)count);
}

static void pack_covariance(const double *values, size_t count, double *vector, double *information)
{
    const size_t n = get_triangle_dimension(count);
    double *const factor = allocate(n, n * sizeof *factor);
    for (size_t i = 0; i < n; values += ++i)
        memcpy(factor + i * n, values, (i + 1) * sizeof *values);
    cholesky(factor, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++) {
            const double ratio = factor[j * n + j] / factor[i * n + i];
            *vector++ = j == i ? 2 * log(factor[i * n + i]) : factor[i * n + j] / factor[j * n + j];
            if (information)
                *information++ = j == i ? 0.5 : ratio * ratio;
        }
    free(factor);
}

static void unpack_covariance(const double *vector, size_t count, double *values)
{
    const size_t n = get_triangle_dimension(count);
    double *const factor = allocate(n, n * sizeof *factor);
    for (size_t i = 0; i < n; vector += ++i) {
        factor[i * n + i] = sqrt(constraint_unpack(CONSTRAINT_POSITIVE, vector[i]));
        for (size_t j = 0; j < i; j++)
            factor[i * n + j] = vector[j] * factor[j * n + j];
        for (size_t j = 0; j <= i; j++)
            *values++ = dot_product(factor + i * n, factor + j * n, j + 1);
    }
    free(factor);
}

static void unpack_simplex(const double *vector, size_t count, double *values)
{
    double maximum = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++)
        maximum = values[i] > 0 ? MAX(maximum, vector[i]) : maximum;
    for (size_t i = 0; i < count; i++)
        total += values[i] = values[i] > 0 ? exp(vector[i] - maximum) : 0;
    for (size_t i = 0; total > 0 && i < count; i++)
        values[i] /= total;
}

void parameters_pack(const ParameterList *list, double *vector, double *information)
{
    for (size_t b = 0; b < list->block_count; b++) {
        const ParameterBlock block = list->blocks[b];
        if (block.constraint == CONSTRAINT_COVARIANCE) {
            pack_covariance(list->values + block.first, block.count, vector + block.first,
                            information ? information + block.first : nullptr);
            continue;
        }
        for (size_t i = block.first; i < block.first + block.count; i++) {
            vector[i] = constraint_pack(block.constraint, list->values[i]);
            if (information)
                information[i] = block.constraint == CONSTRAINT_SIMPLEX ? list->values[i] : block.information;
        }
    }
}

void parameters_unpack(ParameterList *list, const double *vector)
{
    for (size_t b = 0; b < list->block_count; b++) {
        const ParameterBlock block = list->blocks[b];
        double *const values = list->values + block.first;
        if (block.constraint == CONSTRAINT_COVARIANCE)
            unpack_covariance(vector + block.first, block.count, values);
        else if (block.constraint == CONSTRAINT_SIMPLEX)
            unpack_simplex(vector + block.first, block.count, values);
        else if (!(block.constraint == CONSTRAINT_POSITIVE && *values == 0) &&
                 !(block.constraint == CONSTRAINT_UNIT_INTERVAL && (*values == 0 || *values == 1)))
            *values = constraint_unpack(block.constraint, vector[block.first]);
    }
}
