/* Measures point masses and terms in a training table, and detects collinear terms. */
#include "emission/design_measure.h"

#include "emission/univariate.h"
#include "math/matrix.h"
#include "table/row_blocks.h"

/* A term is collinear if the others explain all but this fraction of its variation. */
static constexpr double MIN_UNEXPLAINED_FRACTION = 1e-11;

static void measure_column(Design *design, size_t column, const RowStore *store)
{
    ColumnDesign *const details = &design->details[column];
    const size_t index =
        design->details[details->trials_column ? details->trials_column : column].storage_index;
    const RowBlocks blocks = row_blocks_partition(store);
    StoreScratch scratch = {};
    double sum = 0, count = 0;
    bool has_zero = false;
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++) {
            const double value = rows.numbers[row * rows.number_width + index];
            has_zero |= value == 0;
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
        }
    }
    store_scratch_free(&scratch);
    if (details->trials_column)
        details->trial_count = MAX(sum / MAX(count, 1), 1);
    else
        details->has_zero_mass = has_zero;
}

void design_measure_columns(Design *design, const RowStore *store)
{
    for (size_t i = 0; i < design->observation_count; i++) {
        const Distribution *const distribution = column_get_distribution(&design->columns[i]);
        if (design->details[i].trials_column || (distribution && !support_contains(distribution->support, 0)))
            measure_column(design, i, store);
    }
}

/* The cross-products of a constant and the terms, each minus its value in the first row. */
typedef struct {
    TermList terms;
    double *origin, *values, *products; /* [count], [1 + count] and [1 + count][1 + count] */
    uint64_t first_row;
} TermMoments;

static void add_row(TermMoments *moments, Rows rows, size_t row, uint64_t index)
{
    const size_t n = moments->terms.count + 1;
    double *const values = moments->values;
    for (size_t t = 1; t < n; t++)
        if (isnan(values[t] = term_get_value(&moments->terms.items[t - 1], rows, row)))
            return;
    if (moments->products[0] == 0) {
        memcpy(moments->origin, values + 1, (n - 1) * sizeof *values);
        moments->first_row = index;
    }
    values[0] = 1;
    for (size_t t = 0; t < n; t++) {
        values[t] -= t > 0 ? moments->origin[t - 1] : 0;
        for (size_t u = 0; values[t] != 0 && u <= t; u++)
            moments->products[t * n + u] += values[t] * values[u];
    }
}

/* Whether the terms of an observation, or of the transitions for SIZE_MAX, matter in a row. */
static bool uses_row(const Design *design, size_t owner, const double *numbers, uint64_t position)
{
    if (owner == SIZE_MAX)
        return position > design->order;
    const bool is_gaussian = column_is_gaussian(&design->columns[owner]);
    for (size_t i = owner; i < (is_gaussian ? design->observation_count : owner + 1); i++)
        if (design->columns[i].family_name == design->columns[owner].family_name &&
            !isnan(numbers[design->details[i].storage_index]))
            return true;
    return false;
}

static void accumulate_terms(const Design *design, size_t owner, const RowStore *store, TermMoments *moments)
{
    const RowBlocks blocks = row_blocks_partition(store);
    StoreScratch scratch = {};
    uint64_t index = 0, sequence = 0, start = 0, end = 0;
    for (size_t block = 0; block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++, index++) {
            if (index == end) {
                start = end;
                end = store_sequence_start(store, ++sequence);
            }
            if (rows_get_weight(rows, row) > 0 &&
                uses_row(design, owner, rows.numbers + row * rows.number_width, index - start))
                add_row(moments, rows, row, index);
        }
    }
    store_scratch_free(&scratch);
}

static void measure_terms(const Design *design, size_t owner, TermList terms, const RowStore *store,
                          bool allows_absent_levels)
{
    const size_t n = terms.count + 1;
    double *const buffer = allocate(n + 3, n * sizeof *buffer), *const min_pivots = buffer + 2 * n;
    TermMoments moments = {terms, buffer, buffer + n, buffer + 3 * n, 0};
    accumulate_terms(design, owner, store, &moments);
    double *const products = moments.products;
    const double count = products[0];
    for (size_t t = 1; count > 0 && t < n; t++) {
        Term *const term = &terms.items[t - 1];
        const double mean = products[t * n] / count;
        if (!isfinite(products[t * n + t]))
            die("the squares of the term '%s' overflow; rescale it", term->name);
        term->center = moments.origin[t - 1] + mean;
        term->scale = sqrt(MAX(products[t * n + t] / count - mean * mean, 0));
        min_pivots[t] = MIN_UNEXPLAINED_FRACTION * products[t * n + t];
        products[t * n + t] += allows_absent_levels && term->level != NO_SYMBOL && term->scale == 0;
    }
    const size_t dependent = count > 0 ? factor_semidefinite(products, n, min_pivots) : n;
    if (dependent < n)
        die_at(store_locate_row(store, moments.first_row),
               "the term '%s' is collinear: in the %.0f rows from here that use it, it is %s; remove it",
               terms.items[dependent - 1].name, count,
               terms.items[dependent - 1].scale > 0 ? "a linear function of the terms before it"
                                                    : "constant");
    free(buffer);
}

void design_measure_terms(Design *design, const RowStore *store, bool allows_absent_levels)
{
    for (size_t i = 0; i < design->observation_count; i++)
        if (design->details[i].terms.count > 0)
            measure_terms(design, i, design->details[i].terms, store, allows_absent_levels);
    if (design->transition_terms.count > 0)
        measure_terms(design, SIZE_MAX, design->transition_terms, store, allows_absent_levels);
}
