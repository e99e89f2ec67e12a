/* Emissions from an outside model: the table has a column of log-likelihoods for each pdf.  A block holds the
 * index of the pdf's column among the emission's columns.  There is nothing to estimate. */
#include "emission/emission.h"

#include <math.h>

static void reset_columns(Emission *emission)
{
    emission_allocate_blocks(emission, 1, nullptr);
    for (size_t pdf_id = 0; pdf_id < emission->pdf_count; pdf_id++)
        emission->parameters[pdf_id] = (double)(pdf_id % emission->width);
}

static void read_records(Emission *emission, Column *, EmissionRecords *)
{
    reset_columns(emission);
}

static void write_records(const Emission *, size_t, StringView, Buffer *)
{
}

static void score_tile(const Emission *emission, size_t pdf_id, Tile *tile, double *scores)
{
    const double *const cells =
        tile->columns + emission->storage_indexes[(size_t)emission->parameters[pdf_id]] * tile->pitch;
    for (size_t row = 0; row < tile->pitch; row++)
        scores[row] += isnan(cells[row]) ? 0 : cells[row];
}

/* The cells have no distribution under the model. */
static MeanVariance get_moments(const Emission *, size_t, size_t, const double *, const Symbol *)
{
    return (MeanVariance){NAN, NAN};
}

static void compute_tails(const Emission *, size_t, size_t, Tile *tile, double *below, double *above)
{
    for (size_t row = 0; row < tile->rows.count; row++)
        below[row] = above[row] = NAN;
}

static void reject_sampling(const Emission *emission, size_t, const double *, Random *, double *, Symbol *)
{
    die("the column '%s' holds the log-likelihoods of an outside model, so it cannot be sampled",
        emission->details->group);
}

static size_t count_statistics(const Emission *, size_t)
{
    return 0;
}

static void accumulate_nothing(const Emission *, size_t, Tile *, const double *, double *)
{
}

static void update_nothing(Emission *, Estimation)
{
}

static void list_no_parameters(Emission *, Estimation, ParameterList *)
{
}

const EmissionFamily loglik_family = {
    .name = "loglik",
    .cell_type = CELL_LOG,
    .is_joint = true,
    .read = read_records,
    .write = write_records,
    .reset = reset_columns,
    .score = score_tile,
    .compute_tails = compute_tails,
    .get_moments = get_moments,
    .sample = reject_sampling,
    .count_statistics = count_statistics,
    .accumulate = accumulate_nothing,
    .update = update_nothing,
    .list_parameters = list_no_parameters,
};
