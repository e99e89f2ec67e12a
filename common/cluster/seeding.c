/* Greedy k-means++ (Arthur and Vassilvitskii 2007). */
#include "cluster/seeding.h"

#include "base/thread_pool.h"
#include "cluster/codebook.h"
#include "table/row_blocks.h"

#include <float.h>
#include <math.h>

/* Rows are transposed into panels that stay in cache while every trial is measured against them. */
enum { PANEL = 64, TASK_CELLS = 1 << 18 };

typedef struct {
    Rows rows;
    size_t panels;
    double *columns;          /* [panels][width][PANEL] */
    double *weights, *costs;  /* [panels][PANEL]; a cost is a weighted squared distance to the nearest mean */
    double *cumulative_costs; /* [panels] */
    double *column_means;     /* [width]; they replace the missing cells of a mean */
    const CodebookKernels *kernels;
} Seeding;

static void fill_panels(Seeding *seeding)
{
    const Rows rows = seeding->rows;
    const size_t width = rows.number_width;
    double *observed_counts = allocate(width, sizeof *observed_counts);
    for (size_t row = 0; row < rows.count; row++) {
        double *panel = seeding->columns + row / PANEL * PANEL * width + row % PANEL;
        bool observed = false;
        for (size_t column = 0; column < width; column++) {
            const double cell = panel[column * PANEL] = rows.numbers[row * width + column];
            if (!isnan(cell)) {
                seeding->column_means[column] +=
                    (cell - seeding->column_means[column]) / ++observed_counts[column];
                observed = true;
            }
        }
        seeding->costs[row] = seeding->weights[row] = observed ? rows_get_weight(rows, row) : 0;
        seeding->cumulative_costs[row / PANEL] += seeding->costs[row];
    }
    for (size_t panel = 1; panel < seeding->panels; panel++)
        seeding->cumulative_costs[panel] += seeding->cumulative_costs[panel - 1];
    free(observed_counts);
}

static void draw_mean(const Seeding *seeding, Random *random, double *mean)
{
    const size_t first = random_pick(random, seeding->cumulative_costs, seeding->panels) * PANEL;
    double cumulative[PANEL], total = 0;
    for (size_t row = 0; row < PANEL; row++)
        cumulative[row] = total += seeding->costs[first + row];
    const size_t row = first + random_pick(random, cumulative, MIN(PANEL, seeding->rows.count - first));
    for (size_t column = 0; column < seeding->rows.number_width; column++) {
        const double cell = seeding->rows.numbers[row * seeding->rows.number_width + column];
        mean[column] = isnan(cell) ? seeding->column_means[column] : cell;
    }
}

/* One pass that measures some means against every row. */
typedef struct {
    const Seeding *seeding;
    const double *means;
    size_t mean_count, panels_per_task;
    double *totals;     /* [panels][mean_count]: a panel's cost if that mean is added */
    bool updates_costs; /* for a single mean */
} CostPass;

static void measure_panels(void *context, size_t task, size_t)
{
    const CostPass *pass = context;
    const Seeding *seeding = pass->seeding;
    const size_t width = seeding->rows.number_width,
                 end = MIN((task + 1) * pass->panels_per_task, seeding->panels);
    double discarded[PANEL];
    for (size_t panel = task * pass->panels_per_task; panel < end; panel++) {
        double *costs = seeding->costs + panel * PANEL;
        for (size_t i = 0; i < pass->mean_count; i++)
            pass->totals[panel * pass->mean_count + i] = seeding->kernels->update_costs(
                seeding->columns + panel * PANEL * width, PANEL, width, pass->means + i * width,
                seeding->weights + panel * PANEL, costs, pass->updates_costs ? costs : discarded);
    }
}

/* Fills totals[panels][mean_count] with running sums over the panels. */
static void run_cost_pass(const Seeding *seeding, const double *means, size_t mean_count, bool updates_costs,
                          double *totals)
{
    const size_t panel_cells = PANEL * seeding->rows.number_width * mean_count;
    CostPass pass = {seeding, means, mean_count, divide_up(TASK_CELLS, panel_cells), totals, updates_costs};
    pool_run(divide_up(seeding->panels, pass.panels_per_task), measure_panels, nullptr, &pass);
    for (size_t i = mean_count; i < seeding->panels * mean_count; i++)
        totals[i] += totals[i - mean_count];
}

static size_t choose_best_candidate(const Seeding *seeding, const double *means, size_t trials)
{
    if (trials == 1)
        return 0;
    double *sums = allocate(seeding->panels, trials * sizeof *sums);
    run_cost_pass(seeding, means, trials, false, sums);
    const double *totals = sums + (seeding->panels - 1) * trials;
    size_t best = 0;
    for (size_t trial = 1; trial < trials; trial++)
        best = totals[trial] < totals[best] ? trial : best;
    free(sums);
    return best;
}

static size_t choose_means(Seeding *seeding, Clusters *clusters, size_t trials, Random *random)
{
    const size_t width = clusters->width;
    double *candidates = allocate(trials, width * sizeof *candidates);
    size_t chosen = 0;
    for (; chosen < clusters->count && seeding->cumulative_costs[seeding->panels - 1] > 0; chosen++) {
        const size_t count = chosen ? trials : 1;
        for (size_t trial = 0; trial < count; trial++)
            draw_mean(seeding, random, candidates + trial * width);
        double *mean = clusters->means + chosen * width;
        memcpy(mean, candidates + choose_best_candidate(seeding, candidates, count) * width,
               width * sizeof *mean);
        for (size_t row = 0; chosen == 0 && row < seeding->rows.count; row++)
            seeding->costs[row] = DBL_MAX;
        run_cost_pass(seeding, mean, 1, true, seeding->cumulative_costs);
    }
    free(candidates);
    return chosen;
}

size_t seed_means(Clusters *clusters, const RowStore *store, size_t trials, Random *random)
{
    StoreScratch scratch = {};
    const size_t count = (size_t)store_row_count(store), padded = round_up(count, PANEL),
                 width = clusters->width;
    Seeding seeding = {.rows = store_rows(store, 0, count, &scratch),
                       .panels = padded / PANEL,
                       .columns = allocate(padded, width * sizeof(double)),
                       .weights = allocate(padded, sizeof(double)),
                       .costs = allocate(padded, sizeof(double)),
                       .cumulative_costs = allocate(padded / PANEL, sizeof(double)),
                       .column_means = allocate(width, sizeof(double)),
                       .kernels = SIMD_PICK(codebook_kernels)};
    fill_panels(&seeding);
    const size_t distinct = choose_means(&seeding, clusters, trials, random);
    for (size_t cluster = MAX(distinct, 1); cluster < clusters->count; cluster++)
        memcpy(clusters->means + cluster * width, clusters->means, width * sizeof(double));
    free(seeding.columns);
    free(seeding.weights);
    free(seeding.costs);
    free(seeding.cumulative_costs);
    free(seeding.column_means);
    store_scratch_free(&scratch);
    return distinct;
}
