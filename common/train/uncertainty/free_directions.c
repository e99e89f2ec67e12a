/* Each direction is a secant of the parameter list's unconstrained coordinates, so that a finite step gives
 * exactly representable, valid values. */
#include "train/uncertainty/free_directions.h"

#include <math.h>

/* A probability with a lower expected count is at the bound 0. */
static constexpr double MIN_EXPECTED_COUNT = 0.01;

void direction_move(const FreeDirection *direction, double distance, double *values)
{
    double *const value = &values[direction->parameter];
    if (direction->coordinate_slope != 0 && direction->constraint == CONSTRAINT_SIMPLEX) {
        const double increase = *value * expm1(distance);
        *value += increase;
        for (size_t i = 0; i < direction->term_count; i++)
            values[direction->terms[i].parameter] /= 1 + increase;
    } else if (direction->coordinate_slope != 0)
        *value = constraint_unpack(direction->constraint, constraint_pack(direction->constraint, *value) +
                                                              distance * direction->coordinate_slope);
    for (size_t i = 0; direction->coordinate_slope == 0 && i < direction->term_count; i++)
        values[direction->terms[i].parameter] += distance * direction->terms[i].slope;
}

double direction_project(const FreeDirection *direction, const ParameterList *list)
{
    const double value = list->values[direction->parameter];
    if (direction->coordinate_slope != 0)
        return list->gradient[direction->parameter] * direction->coordinate_slope * value *
               (direction->constraint == CONSTRAINT_UNIT_INTERVAL ? 1 - value : 1);
    double sum = 0;
    for (size_t i = 0; i < direction->term_count; i++)
        sum += direction->terms[i].slope * list->gradient[direction->terms[i].parameter];
    return sum;
}

double direction_get_bound_distance(const FreeDirection *direction, const double *values, double sign)
{
    const Constraint constraint = direction->constraint;
    if (constraint != CONSTRAINT_POSITIVE && constraint != CONSTRAINT_UNIT_INTERVAL &&
        constraint != CONSTRAINT_SIMPLEX)
        return INFINITY;
    const double value = values[direction->parameter], slope = direction->terms->slope;
    return sign < 0 ? value / slope : constraint == CONSTRAINT_UNIT_INTERVAL ? (1 - value) / slope : INFINITY;
}

static void add_direction(FreeDirections *directions, Constraint constraint, const DirectionTerm *terms,
                          size_t count, double coordinate_slope)
{
    directions->items[directions->count++] = (FreeDirection){
        terms->parameter, constraint, duplicate(terms, count, sizeof *terms), count, coordinate_slope};
}

/* Each direction exchanges probability between one event and the most probable event. */
static void add_simplex(FreeDirections *directions, const ParameterList *list, ParameterBlock block)
{
    const double *const values = list->values, *const gradient = list->gradient;
    size_t reference = block.first;
    for (size_t i = block.first; i < block.first + block.count; i++)
        reference = values[i] * gradient[i] > values[reference] * gradient[reference] ? i : reference;
    for (size_t i = block.first; i < block.first + block.count; i++) {
        const double slope = fmin(values[i], values[reference]);
        if (i != reference && values[i] * gradient[i] >= MIN_EXPECTED_COUNT)
            add_direction(directions, CONSTRAINT_SIMPLEX, (DirectionTerm[]){{i, slope}, {reference, -slope}},
                          2, 0);
    }
}

/* Whether a simplex is the softmax of regression intercepts.  Its gradient is then orthogonal to its values,
 * and is not a ratio of counts. */
static bool is_softmax(const ParameterList *list, ParameterBlock block)
{
    double sum = 0, magnitude = 0;
    for (size_t i = block.first; i < block.first + block.count; i++) {
        sum += list->values[i] * list->gradient[i];
        magnitude += fabs(list->values[i] * list->gradient[i]);
    }
    return fabs(sum) < magnitude / 2;
}

/* Each direction changes one logit, relative to that of the most probable event. */
static void add_softmax(FreeDirections *directions, const ParameterList *list, ParameterBlock block)
{
    const double *const values = list->values + block.first;
    DirectionTerm *const terms = allocate(block.count, sizeof *terms);
    size_t reference = 0;
    for (size_t i = 0; i < block.count; i++)
        reference = values[i] > values[reference] ? i : reference;
    for (size_t i = 0; i < block.count; i++) {
        for (size_t k = 0, j = i; k < block.count; k++, j = (j + 1) % block.count)
            terms[k] = (DirectionTerm){block.first + j, values[j] * ((j == i) - values[i])};
        if (i != reference)
            add_direction(directions, CONSTRAINT_SIMPLEX, terms, block.count, 1);
    }
    free(terms);
}

/* Adds a direction for each coordinate of a scalar or a covariance. */
static void add_coordinates(FreeDirections *directions, const ParameterList *list, ParameterBlock block)
{
    const size_t count = block.count;
    const double *const values = list->values + block.first;
    double *const vector = allocate(4 * count, sizeof *vector), *const information = vector + count;
    double *const origin = information + count;
    ParameterBlock local = {block.constraint, 0, count, block.information};
    ParameterList moved = {.count = count, .values = origin + count, .blocks = &local, .block_count = 1};
    DirectionTerm *const terms = allocate(count + 1, sizeof *terms);
    memcpy(moved.values, values, count * sizeof *values);
    parameters_pack(&moved, vector, information);
    parameters_unpack(&moved, vector);
    memcpy(origin, moved.values, count * sizeof *origin);
    for (size_t j = 0; j < count; j++) {
        const bool is_logarithmic =
            block.constraint == CONSTRAINT_POSITIVE || block.constraint == CONSTRAINT_UNIT_INTERVAL;
        const double coordinate = vector[j],
                     precision = is_logarithmic ? fmax(information[j], 1) : information[j];
        const double slope = precision > 0 && precision < INFINITY ? 1 / sqrt(precision) : 1;
        vector[j] += DIFFERENCE_STEP * slope;
        parameters_unpack(&moved, vector);
        vector[j] = coordinate;
        size_t term_count = 0;
        for (size_t i = j; i < count; i++)
            if (moved.values[i] != origin[i])
                terms[term_count++] =
                    (DirectionTerm){block.first + i, (moved.values[i] - origin[i]) / DIFFERENCE_STEP};
        if (term_count > 0)
            add_direction(directions, block.constraint, terms, term_count, is_logarithmic ? slope : 0);
    }
    free(terms);
    free(vector);
}

/* Whether assigning a step in either sense meets a floor or a limit of the emission family. */
static bool is_clamped(Model *scratch, const UpdateRules *rules, const ParameterList *list,
                       const FreeDirection *direction)
{
    bool is_limited = false;
    for (int sign = -1; sign <= 1 && !is_limited; sign += 2) {
        double *const values = duplicate(list->values, list->count, sizeof *values);
        direction_move(direction, sign * DIFFERENCE_STEP, values);
        model_set_parameters(scratch, values, rules);
        ParameterList assigned = model_list_parameters(scratch, rules);
        double error = assigned.values[direction->parameter] - values[direction->parameter];
        error = direction->constraint == CONSTRAINT_ANGLE ? 0 : error; /* an angle may wrap around */
        is_limited = !(fabs(error) < 0.01 * DIFFERENCE_STEP * fabs(direction->terms->slope));
        parameter_list_free(&assigned);
        free(values);
    }
    return is_limited;
}

/* The row of an entry of a lower triangle that is stored row by row. */
static size_t get_triangle_row(size_t entry)
{
    return (size_t)((sqrt(8 * (double)entry + 1) - 1) / 2);
}

/* Removes the terms of the parameters in row and column `dimension` of a covariance from the directions that
 * start at index `first`. */
static void hold_dimension(FreeDirections *directions, size_t first, ParameterBlock block, size_t dimension)
{
    for (FreeDirection *direction = directions->items + first;
         direction < directions->items + directions->count; direction++) {
        size_t count = 0;
        for (size_t i = 0; i < direction->term_count; i++) {
            const size_t entry = direction->terms[i].parameter - block.first, row = get_triangle_row(entry);
            if (row != dimension && entry - row * (row + 1) / 2 != dimension)
                direction->terms[count++] = direction->terms[i];
        }
        direction->term_count = count > 0 && direction->terms->parameter == direction->parameter ? count : 0;
    }
}

/* Removes the block's clamped directions, which start at index `first`.  A variance at its floor also holds
 * the covariances of its column. */
static void remove_clamped(FreeDirections *directions, size_t first, ParameterBlock block, Model *scratch,
                           const UpdateRules *rules, const ParameterList *list)
{
    for (size_t i = first; block.constraint == CONSTRAINT_COVARIANCE && i < directions->count; i++) {
        const size_t entry = directions->items[i].parameter - block.first, row = get_triangle_row(entry);
        if (get_triangle_row(entry + 1) > row && is_clamped(scratch, rules, list, &directions->items[i]))
            hold_dimension(directions, first, block, row);
    }
    size_t count = first;
    for (size_t i = first; i < directions->count; i++)
        if (directions->items[i].term_count == 0 || is_clamped(scratch, rules, list, &directions->items[i]))
            free(directions->items[i].terms);
        else
            directions->items[count++] = directions->items[i];
    directions->count = count;
}

FreeDirections find_free_directions(const Model *model, const UpdateRules *rules, const ParameterList *list,
                                    size_t max_count)
{
    FreeDirections directions = {allocate(list->count, sizeof(FreeDirection)), 0};
    Model *const scratch = model_copy(model);
    for (const ParameterBlock *block = list->blocks; block < list->blocks + list->block_count; block++) {
        const size_t first = directions.count;
        if (block->constraint == CONSTRAINT_SIMPLEX)
            (is_softmax(list, *block) ? add_softmax : add_simplex)(&directions, list, *block);
        else if (first + block->count <= max_count + 1)
            add_coordinates(&directions, list, *block);
        if (directions.count > max_count ||
            (block->constraint != CONSTRAINT_SIMPLEX && block->count > max_count + 1 - first))
            die("the model has more than the limit of %zu free parameters; freeze some with --fix",
                max_count);
        if (block->constraint != CONSTRAINT_SIMPLEX)
            remove_clamped(&directions, first, *block, scratch, rules, list);
    }
    model_free(scratch);
    return directions;
}

void free_directions_release(FreeDirections *directions)
{
    for (size_t i = 0; i < directions->count; i++)
        free(directions->items[i].terms);
    free(directions->items);
}
