/* The resolution of a column is the step that it was rounded to, in any unit and at any offset. */
#include "check.h"
#include "cluster/subsample.h"
#include "math/random.h"
#include "train/column_resolution.h"

static ColumnResolution measure_column(const double *values, size_t count)
{
    RowStore *store = store_new_in_memory();
    store_append(store, (Rows){.count = count, .number_width = 1, .numbers = values}, true);
    ColumnResolution *resolutions = measure_resolutions(store), resolution = *resolutions;
    free(resolutions);
    store_free(store);
    return resolution;
}

/* Normal values of this many steps' deviation, rounded to steps unless they are to be continuous. */
static double measure_relative_resolution(size_t count, double deviation, double step, double offset,
                                          bool continuous)
{
    Random random = random_new(count, 0);
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const double value = deviation * random_normal(&random);
        values[i] = offset + step * (continuous ? value : round(value));
    }
    const ColumnResolution resolution = measure_column(values, count);
    free(values);
    return resolution.resolution / step;
}

static void test_column_resolution(void)
{
    static const double steps[] = {1, 0.1, 0.001, 1.15078, 1e-9, 1e12};
    for (const double *step = steps; step < steps + LENGTH(steps); step++)
        for (size_t count = 20; count < 100000; count *= 9) {
            CHECK_NEAR(measure_relative_resolution(count, 3, *step, 0, false), 1, 1e-9);
            CHECK_NEAR(measure_relative_resolution(count, 500, *step, 0.3 * *step, false), 1, 1e-6);
            CHECK_NEAR(measure_relative_resolution(count, 30, *step, 1e9 * *step, false), 1, 1e-5);
            CHECK(measure_relative_resolution(count, 1, *step, 0, true) < 1e-4);
        }
    CHECK_NEAR(measure_column((double[]){0, 6, 10, 25}, 4).resolution, 1, 1e-12);
    CHECK_NEAR(measure_column((double[]){0.1 + 0.2, 0.3, 0.5, 0.6}, 4).resolution, 0.1, 1e-12);
    CHECK_NEAR(measure_column((double[]){0.5, 1, 2, 1e9, 1e9 + 3}, 5).resolution, 0.5, 1e-12);
    CHECK(measure_column((double[]){7, NAN, 7}, 3).resolution == 0);
    CHECK(isnan(measure_column((double[]){NAN, NAN}, 2).example));

    double *rare = allocate(50000, sizeof *rare);
    rare[31415] = 0.25;
    CHECK(measure_column(rare, 50000).resolution == 0.25 && measure_column(rare, 50000).has_point_mass);
    free(rare);

    CHECK_NEAR(
        merge_resolutions((ColumnResolution){.example = 4}, (ColumnResolution){.example = 6}).resolution, 2,
        1e-12);
    CHECK_NEAR(merge_resolutions((ColumnResolution){.resolution = 2},
                                 (ColumnResolution){.example = 1, .resolution = 2})
                   .resolution,
               1, 1e-12);
}

/* Every third table has a few values on a finer grid, which no sample of the rows would contain. */
static void test_resolution_ignores_row_order(void)
{
    enum { ROW_COUNT = 20000 };
    double *values = allocate(ROW_COUNT, sizeof *values);
    for (uint64_t seed = 0; seed < 12; seed++) {
        Random random = random_new(seed, 0);
        const uint64_t level_count = seed % 2 ? 20 : 100000;
        for (size_t i = 0; i < ROW_COUNT; i++)
            values[i] =
                seed % 3 == 2 ? random_normal(&random) : 100 * (double)random_below(&random, level_count);
        for (size_t i = 0; seed % 3 == 0 && i < 3; i++)
            values[i] = 550 + 0.125 * (double)i;
        const double expected = measure_column(values, ROW_COUNT).resolution;
        if (seed % 3 < 2)
            CHECK_NEAR(expected, seed % 3 ? 100 : 0.125, 1e-9);
        for (size_t i = ROW_COUNT; i > 1; i--) {
            const size_t other = (size_t)random_below(&random, i);
            const double value = values[other];
            values[other] = values[i - 1];
            values[i - 1] = value;
        }
        CHECK(measure_column(values, ROW_COUNT).resolution == expected);
    }
    free(values);
}

int main(void)
{
    RUN_TEST(test_resolution_ignores_row_order());
    RUN_TEST(test_column_resolution());
    return 0;
}
