/* A fixed-size summary of a table, so that the size of a figure does not depend on the row count. */
#ifndef SHOW_FIGURE_DATA_SUMMARY_H
#define SHOW_FIGURE_DATA_SUMMARY_H

#include "show/figure/figure_spec.h"

enum { MAX_WINDOWS = 700, MAX_SAMPLES = 8000, MAX_BINS = 128 };

/* The statistics of one variable over one window of consecutive rows. */
typedef struct {
    uint64_t count; /* of cells that are not missing */
    double min, max, sum;
    uint64_t level_counts[MAX_LEVELS];
} Window;

typedef struct {
    Window windows[MAX_WINDOWS];
    uint64_t count; /* of cells that are not missing */
    /* Numeric variables only. */
    Interval range; /* excludes the outliers */
    uint64_t outlier_count;
    double bin_origin, bin_width;
    uint64_t bins[MAX_BINS];
    double samples[MAX_SAMPLES];
} VariableSummary;

typedef struct {
    const FigureSpec *spec;
    const RowStore *store;
    uint64_t row_count;
    size_t window_count; /* the windows have equal lengths, to within one row */
    size_t sample_count;
    uint64_t sample_rows[MAX_SAMPLES];
    uint8_t sample_groups[MAX_SAMPLES]; /* the most probable group of each sampled row */
    /* Fixed-point sums, so that the order in which threads add to them does not affect the result. */
    _Atomic uint64_t posterior_sums[MAX_WINDOWS][MAX_GROUPS];
    double posteriors[MAX_WINDOWS][MAX_GROUPS]; /* the mean over each window */
    double shares[MAX_GROUPS];                  /* the mean over all rows */
    VariableSummary variables[MAX_PLOTTED_COLUMNS];
} DataSummary;

/* `store` contains the complete table.  The caller frees the result. */
DataSummary *summarize_data(const FigureSpec *spec, const RowStore *store);

/* The first row of a window.  For `window_count`, returns the row count. */
static inline uint64_t get_window_start(const DataSummary *data, size_t window)
{
    return data->row_count * window / data->window_count;
}

size_t find_most_probable_group(const FigureSpec *spec, const double *posteriors);

#endif
