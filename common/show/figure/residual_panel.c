/* Model checks from forecast pseudo-residuals: a normal quantile-quantile plot and an autocorrelation plot.
 */
#include "infer/forecast_residuals.h"
#include "math/special.h"
#include "model/duration_expansion.h"
#include "show/figure/figure.h"

/* Residuals are clamped to ±LIMIT, and counted in bins that are narrower than a pixel of a typical plot. */
enum {
    LIMIT = 10,
    BINS_PER_UNIT = 50,
    BIN_COUNT = 2 * LIMIT * BINS_PER_UNIT + 1,
    MAX_LAG = 30,
    BAND_POINTS = 40
};

static constexpr double Z_975 = 1.959963984540054;

/* Sums over the pairs of residuals that are one lag apart in the same sequence. */
typedef struct {
    double count, sum, product_sum;
} LagSums;

typedef struct {
    const Variable *variable;
    size_t index; /* among a row's residuals */
    uint64_t bins[BIN_COUNT], clamped_count;
    double recent[MAX_LAG + 1]; /* recent[lag] is the residual `lag` rows ago */
    LagSums lags[MAX_LAG + 1];
} ResidualSummary;

typedef struct {
    ResidualSummary columns[MAX_PLOTTED_COLUMNS];
    size_t count;
} ResidualSummaries;

static void add_residuals(void *context, const double *residuals, bool starts_sequence)
{
    ResidualSummaries *const summaries = context;
    for (ResidualSummary *summary = summaries->columns; summary < summaries->columns + summaries->count;
         summary++) {
        for (size_t lag = MAX_LAG; lag > 0; lag--)
            summary->recent[lag] = starts_sequence ? NAN : summary->recent[lag - 1];
        const double raw = summary->recent[0] = residuals[summary->index];
        if (isnan(raw))
            continue;
        const double value = summary->recent[0] = fmax(-LIMIT, fmin(raw, LIMIT));
        summary->clamped_count += value != raw;
        summary->bins[lround((value + LIMIT) * BINS_PER_UNIT)]++;
        for (size_t lag = 0; lag <= MAX_LAG; lag++)
            if (!isnan(summary->recent[lag])) {
                summary->lags[lag].count++;
                summary->lags[lag].sum += value + summary->recent[lag];
                summary->lags[lag].product_sum += value * summary->recent[lag];
            }
    }
}

/* The pointwise 95% band of a normal sample quantile: z ± 1.96 sqrt(p (1 - p) / n) / φ(z). */
static void draw_quantile_band(const Plot *plot, double max_quantile, double count)
{
    svg_begin_path(plot->svg, svg_format_fill(MID_GREY, 0.2));
    for (int side = 1; side >= -1; side -= 2)
        for (int i = -BAND_POINTS; i <= BAND_POINTS; i++) {
            const double z = side * max_quantile * i / BAND_POINTS;
            const Tails tails = normal_tails(z);
            const double error = sqrt(tails.below * tails.above / count) * exp((z * z + LOG_TWO_PI) / 2);
            svg_add_command(plot->svg, side > 0 && i == -BAND_POINTS ? 'M' : 'L',
                            plot_to_pixels(plot, z, z + side * Z_975 * error));
        }
    svg_end_path(plot->svg);
}

static double get_bin_value(size_t bin)
{
    return (double)bin / BINS_PER_UNIT - LIMIT;
}

static void draw_quantiles(Buffer *svg, const ResidualSummary *summary, Box cell)
{
    const double count = summary->lags[0].count, max_quantile = -normal_quantile(0.5 / fmax(count, 4));
    Interval range = {-max_quantile, max_quantile};
    for (size_t bin = 0; bin < BIN_COUNT; bin++)
        if (summary->bins[bin])
            range = (Interval){fmin(range.low, get_bin_value(bin)), fmax(range.high, get_bin_value(bin))};
    const Plot plot = plot_new(svg, cell, pad_interval((Interval){-max_quantile, max_quantile}, 0.04),
                               pad_interval(range, 0.05));
    plot_draw_y_axis(
        &plot, format_text("residual of %s", escape_name(view_of(summary->variable->name.text), 20).text));
    svg_begin_clip(svg, plot.box);
    draw_quantile_band(&plot, max_quantile, fmax(count, 1));
    svg_add_line(svg, plot_to_pixels(&plot, -LIMIT, -LIMIT), plot_to_pixels(&plot, LIMIT, LIMIT), MID_GREY);
    svg_begin_path(svg, svg_format_stroke(svg_get_colour(0), 4, 0.8));
    double rank = 0;
    for (size_t bin = 0; bin < BIN_COUNT; rank += (double)summary->bins[bin++])
        if (summary->bins[bin])
            svg_add_dot(svg, plot_to_pixels(&plot,
                                            normal_quantile((rank + (double)summary->bins[bin] / 2) / count),
                                            get_bin_value(bin)));
    svg_end_path(svg);
    svg_end_clip(svg);
    plot_draw_x_axis(&plot, format_text("normal quantile"));
}

static double compute_autocovariance(const ResidualSummary *summary, size_t lag)
{
    const double mean = summary->lags[0].sum / 2 / summary->lags[0].count;
    return (summary->lags[lag].product_sum - mean * summary->lags[lag].sum) / summary->lags[lag].count +
           mean * mean;
}

/* A lag is shown while it has at least half as many pairs as lag 1. */
static void draw_autocorrelation(Buffer *svg, const ResidualSummary *summary, Box cell)
{
    double correlations[MAX_LAG + 1], bounds[MAX_LAG + 1], limit = 0.01;
    size_t end = 1;
    for (; end <= MAX_LAG && summary->lags[end].count >= fmax(summary->lags[1].count / 2, 2); end++) {
        const double variance = compute_autocovariance(summary, 0);
        correlations[end] = variance > 1e-12 ? compute_autocovariance(summary, end) / variance : 0;
        bounds[end] = Z_975 / sqrt(summary->lags[end].count);
        limit = fmax(limit, fmax(fabs(correlations[end]), 1.5 * bounds[end]));
    }
    const Plot plot =
        plot_new(svg, cell, (Interval){0, fmax((double)end, 7)}, (Interval){-1.1 * limit, 1.1 * limit});
    plot_draw_y_axis(&plot, format_text("autocorrelation"));
    for (size_t lag = 1; lag < end; lag++)
        plot_draw_bar(&plot, (Interval){(double)lag - 0.52, (double)lag + 0.52},
                      (Interval){-bounds[lag], bounds[lag]}, "#e0e0e0");
    for (size_t lag = 1; lag < end; lag++)
        plot_draw_bar(&plot, (Interval){(double)lag - 0.25, (double)lag + 0.25},
                      (Interval){fmin(correlations[lag], 0), fmax(correlations[lag], 0)}, svg_get_colour(0));
    plot_draw_x_axis(&plot, format_text("lag"));
}

void draw_residual_panels(Figure *figure, const RowStore *store)
{
    const FigureSpec *const spec = figure->spec;
    ResidualSummaries *const summaries = allocate(1, sizeof *summaries);
    for (const Variable *variable = spec->variables; variable < spec->variables + spec->variable_count;
         variable++)
        if (column_has_residuals(spec->model, variable->column)) {
            ResidualSummary *const summary = &summaries->columns[summaries->count++];
            summary->variable = variable;
            for (size_t column = 0; column < variable->column; column++)
                summary->index += column_has_residuals(spec->model, column);
        }
    if (summaries->count == 0)
        die_usage("--residuals requires a numeric column among those that are drawn");
    Model *const compiled = model_compile_durations(model_copy(spec->model), EXPAND_FOR_SUMS);
    visit_forecast_residuals(compiled, store, add_residuals, summaries);
    model_free(compiled);
    const double height = summaries->count == 1 ? 340 : 260, width = FIGURE_WIDTH / 2.0;
    for (const ResidualSummary *summary = summaries->columns; summary < summaries->columns + summaries->count;
         summary++) {
        draw_quantiles(figure->svg, summary, (Box){0, figure->y, width, height});
        draw_autocorrelation(figure->svg, summary, (Box){width, figure->y, width, height});
        figure->y += height;
        if (summary->clamped_count) {
            draw_caption(figure, format_text("%s beyond \u00b1%d, drawn at that limit.",
                                             format_plural(summary->clamped_count, "residual").text, LIMIT));
            figure->y += 6;
        }
    }
    draw_caption(figure, format_text("Each residual is given the earlier rows. Under the true model, about "
                                     "95%% of the points and bars lie in the grey bands."));
    if (summaries->count < count_residual_columns(spec->model))
        draw_caption(figure, format_text("Drawn: %zu of the model's %zu numeric columns.", summaries->count,
                                         count_residual_columns(spec->model)));
    free(summaries);
}
