/* Detection of a value that dominates the variance of its column. */
#include "train/outlier.h"

#include "table/row_blocks.h"

#include <math.h>

static constexpr double MIN_DEVIATIONS = 8;
static constexpr double MIN_VARIANCE_FRACTION = 1.0 / 3;

typedef struct {
    double value, count;
    uint64_t row; /* of the first occurrence */
} Extremum;

/* The sums are centered on one of the column's values, so that a large offset causes no cancellation. */
typedef struct {
    double center, count, sum, squares;
    Extremum min, max;
} ColumnMoments;

static void add_cell(ColumnMoments *moments, double value, uint64_t row)
{
    const double deviation = value - moments->center;
    moments->count++;
    moments->sum += deviation;
    moments->squares += deviation * deviation;
    if (value < moments->min.value)
        moments->min = (Extremum){value, 0, row};
    if (value > moments->max.value)
        moments->max = (Extremum){value, 0, row};
    moments->min.count += value == moments->min.value;
    moments->max.count += value == moments->max.value;
}

static ColumnMoments *compute_column_moments(const RowStore *store, const ColumnResolution *resolutions)
{
    const RowBlocks blocks = row_blocks_partition(store);
    const size_t width = blocks.number_width;
    ColumnMoments *columns = allocate(width, sizeof *columns);
    for (size_t storage_index = 0; storage_index < width; storage_index++)
        columns[storage_index] = (ColumnMoments){resolutions[storage_index].example, .min.value = INFINITY,
                                                 .max.value = -INFINITY};
    StoreScratch scratch = {};
    for (size_t block = 0; width > 0 && block < blocks.count; block++) {
        const Rows rows = row_blocks_read(&blocks, block, &scratch);
        for (size_t row = 0; row < rows.count; row++)
            for (size_t storage_index = 0; storage_index < width; storage_index++)
                if (!isnan(rows.numbers[row * width + storage_index]) && rows_get_weight(rows, row) > 0)
                    add_cell(columns + storage_index, rows.numbers[row * width + storage_index],
                             block * blocks.rows + row);
    }
    store_scratch_free(&scratch);
    return columns;
}

/* Returns whether a notice was written. */
static bool report_column(const RowStore *store, const Column *column, ColumnMoments moments)
{
    const double shift = moments.sum / moments.count, mean = moments.center + shift;
    const double variance = moments.squares / moments.count - shift * shift;
    const Extremum outlier = moments.max.value - mean > mean - moments.min.value ? moments.max : moments.min;
    const double deviations = fabs(outlier.value - mean) / sqrt(variance);
    const double fraction = outlier.count * deviations * deviations / moments.count;
    if (!(deviations >= MIN_DEVIATIONS && fraction >= MIN_VARIANCE_FRACTION))
        return false;
    const SourceLocation location = store_locate_row(store, outlier.row);
    notice("%s:%ju: %.15g is an outlier in column %s and causes %.0f%% of its variance; if the value is a "
           "missing-value code, list it in --na",
           location.file, (uintmax_t)location.line, outlier.value, column->name, 100 * fraction);
    return true;
}

void report_outlier(const RowStore *store, const TrainingConfig *config)
{
    ColumnMoments *columns = compute_column_moments(store, config->resolutions);
    size_t storage_index = 0;
    for (const Column *column = config->columns; column < config->columns + config->column_count; column++) {
        if (column->type == CELL_SYMBOL)
            continue;
        if (!config->resolutions[storage_index].has_point_mass &&
            report_column(store, column, columns[storage_index]))
            break;
        storage_index++;
    }
    free(columns);
}
