/* Lloyd's steps against a plain reference, on shapes that stress the screen, the bounds and the sums. */
#include "check.h"
#include "cluster/lloyd.h"
#include "cluster/subsample.h"
#include "math/random.h"

typedef struct {
    size_t rows, width, count;
    double unit, offset, separation; /* odd rows are shifted by `separation` */
    double missing;
    bool weighted, is_integer;
} Shape;

static size_t find_nearest(const double *row, const double *means, Shape shape, double *squares)
{
    size_t best = shape.count;
    *squares = INFINITY;
    for (size_t cluster = 0; cluster < shape.count; cluster++) {
        double sum = 0;
        bool observed = false;
        for (size_t d = 0; d < shape.width; d++)
            if (!isnan(row[d])) {
                sum += pow(row[d] - means[cluster * shape.width + d], 2);
                observed = true;
            }
        if (observed && sum < *squares) {
            *squares = sum;
            best = cluster;
        }
    }
    return best;
}

/* Returns the squared error before the step. */
static double run_reference_step(Rows rows, Shape shape, double *means)
{
    const size_t size = shape.count * shape.width;
    double *sums = allocate(2 * size, sizeof *sums), *weights = sums + size, sse = 0, squares;
    for (size_t row = 0; row < rows.count; row++) {
        const double *cells = rows.numbers + row * shape.width, weight = rows.weights ? rows.weights[row] : 1;
        const size_t cluster = find_nearest(cells, means, shape, &squares);
        for (size_t d = 0, at = cluster * shape.width; cluster < shape.count && d < shape.width; d++, at++)
            if (!isnan(cells[d])) {
                sums[at] += weight * (cells[d] - means[at]);
                weights[at] += weight;
            }
        sse += cluster < shape.count ? weight * squares : 0;
    }
    for (size_t at = 0; at < size; at++)
        means[at] += weights[at] > 0 ? sums[at] / weights[at] : 0;
    free(sums);
    return sse;
}

static void check_shape(Shape shape, size_t steps)
{
    Random random = random_new(shape.rows, shape.width);
    double *numbers = allocate(shape.rows, shape.width * sizeof *numbers);
    double *weights = allocate(shape.rows, sizeof *weights);
    for (size_t at = 0; at < shape.rows * shape.width; at++) {
        const size_t row = at / shape.width;
        const double value = 2 * random_normal(&random) + (double)(row % 5 * (at % shape.width % 3));
        numbers[at] = (shape.is_integer ? round(value) : value) * shape.unit + shape.offset +
                      shape.separation * (double)(row % 2);
        if (row >= shape.count && random_uniform(&random) < shape.missing)
            numbers[at] = NAN;
        weights[row] = row % 7 ? 3 * random_uniform(&random) : 0;
    }
    const Rows rows = {shape.rows, shape.width, 0, numbers, nullptr, shape.weighted ? weights : nullptr};
    RowStore *store = store_new_in_memory();
    store_append(store, rows, true);

    const size_t size = shape.count * shape.width;
    Clusters clusters = clusters_new(shape.count, shape.width);
    double *means = duplicate(numbers, size, sizeof *means);
    memcpy(clusters.means, means, size * sizeof *means);
    run_lloyd(&clusters, store, &(StopCriteria){.iterations = steps, .uses_plain_steps = true});
    for (size_t step = 0; step < steps; step++)
        run_reference_step(rows, shape, means);
    for (size_t at = 0; at < size; at++)
        CHECK(fabs(clusters.means[at] - means[at]) <= 1e-10 * shape.unit + 1e-15 * fabs(means[at]));
    CHECK_NEAR(clusters.sse / run_reference_step(rows, shape, means), 1, 1e-9);
    CHECK(clusters.iterations == steps);

    free(means);
    clusters_free(&clusters);
    store_free(store);
    free(weights);
    free(numbers);
}

static void test_lloyd_matches_reference(void)
{
    static const size_t widths[] = {1, 2, 3, 7, 8, 13, 33}, counts[] = {1, 2, 3, 7, 33};
    for (size_t w = 0; w < LENGTH(widths); w++)
        for (size_t c = 0; c < LENGTH(counts); c++)
            check_shape((Shape){301 + 7 * c, widths[w], counts[c], .unit = 1, .missing = w % 2 * 0.2,
                                .weighted = c % 2},
                        6);
    /* Six means use the exhaustive search, and twenty the bounds. */
    for (size_t count = 6; count <= 20; count += 14) {
        check_shape((Shape){40000, 2, count, .unit = 1}, 8);
        check_shape((Shape){2000, 2, count, .unit = 1, .missing = 0.001, .weighted = true}, 8);
        check_shape((Shape){900, 3, count, .unit = 1e-60}, 8);
        check_shape((Shape){900, 3, count, .unit = 1e60}, 8);
        check_shape((Shape){900, 3, count, .unit = 1, .offset = 1e9}, 8);
        check_shape((Shape){900, 3, count, .unit = 1, .separation = 1e9}, 8);
        check_shape((Shape){900, 3, count, .unit = 1, .separation = 3000}, 8);
        check_shape((Shape){900, 2, count, .unit = 1, .is_integer = true},
                    1); /* exact ties, and equal means */
    }
}

/* Codebooks that are large enough for groups, with an odd width and a partly filled panel. */
static void test_grouped_search_matches_reference(void)
{
    check_shape((Shape){1500, 251, 133, .unit = 1}, 5);
    check_shape((Shape){4500, 17, 1931, .unit = 1}, 3);
    const Shape shapes[] = {{.unit = 1, .missing = 0.001, .weighted = true},
                            {.unit = 1e-60},
                            {.unit = 1e60},
                            {.unit = 1, .offset = 1e9},
                            {.unit = 1, .separation = 1e9},
                            {.unit = 1, .separation = 30}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        Shape shape = shapes[i];
        shape.rows = 500;
        shape.width = 256;
        shape.count = 128;
        check_shape(shape, 3);
    }
    check_shape((Shape){4000, 16, 2048, .unit = 1, .is_integer = true}, 1); /* exact ties */
}

int main(void)
{
    RUN_TEST(test_grouped_search_matches_reference());
    RUN_TEST(test_lloyd_matches_reference());
    return 0;
}
