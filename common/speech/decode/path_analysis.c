#include "speech/decode/path_analysis.h"

#include <math.h>

/* At each frame, forward-backward considers this many states of the path on each side of the Viterbi state.
 */
enum { BAND_RADIUS = 4, BAND_WIDTH = 2 * BAND_RADIUS + 1 };

/* Frames are correlated, so unscaled posteriors would be almost as sharp as the Viterbi path. */
static constexpr double EMISSION_SCALE = 0.07;
/* Keeps every path in the band above the underflow threshold. */
static constexpr double MIN_RELATIVE_LIKELIHOOD = 1e-30;

/* For center_boundaries(), in frames: the largest shift, the standard deviation of the shift's prior, and how
 * far from the boundary a segment's typical cepstra are measured. */
enum { MAX_SHIFT = 6, MAX_SEGMENT_EXTENT = 24 };
static constexpr double SHIFT_DEVIATION = 1.2;
/* The scale of the cepstral log-likelihoods, and the floor of their variances. */
static constexpr double CEPSTRAL_SCALE = 0.15;
static constexpr double MIN_CEPSTRAL_VARIANCE = 1.0;

double *compute_likelihood_ratios(Scorer *scorer, Frames frames, const Alignment *alignment)
{
    double *ratios = allocate(frames.count, sizeof *ratios);
    for (size_t frame = 0; frame < frames.count; frame++) {
        scorer_select_frame(scorer, frames, frame);
        ratios[frame] = scorer_score(scorer, alignment->items[frame].state) -
                        scorer_score(scorer, (State)scorer->tables->state_count - 1);
    }
    return ratios;
}

/* One state of the path, in order. */
typedef struct {
    State state;
    size_t first_frame;
    double self_loop, exit; /* probabilities */
    double duration;        /* expected, in frames */
} PathState;

/* Entry i of a frame's band is the path state `center` + i - BAND_RADIUS. */
typedef struct {
    size_t center;
    double forward[BAND_WIDTH];
} BandRow;

/* The forward probability of a path state, which is 0 outside the band. */
static double get_forward(const BandRow *row, size_t index)
{
    const size_t entry = index + BAND_RADIUS - row->center;
    return entry < BAND_WIDTH ? row->forward[entry] : 0;
}

/* The probabilities of reaching a path state through its self-loop and from its predecessor. */
static void get_incoming(const PathState *path, const BandRow *previous, size_t index, double incoming[2])
{
    incoming[0] = get_forward(previous, index) * path[index].self_loop;
    incoming[1] = index ? get_forward(previous, index - 1) * path[index - 1].exit : 0;
}

static void run_forward(Scorer *scorer, Frames frames, const PathState *path, size_t length, BandRow *rows)
{
    rows[0].forward[BAND_RADIUS] = 1;
    scorer_select_frame(scorer, frames, 0);
    for (size_t frame = 1; frame < frames.count; frame++) {
        BandRow *row = &rows[frame];
        scorer_select_frame(scorer, frames, frame);
        const double reference = scorer_score(scorer, path[row->center].state);
        double total = 0, incoming[2];
        for (size_t entry = 0; entry < BAND_WIDTH; entry++) {
            const size_t index = row->center + entry - BAND_RADIUS;
            if (index >= length)
                continue;
            get_incoming(path, row - 1, index, incoming);
            const double log_ratio = EMISSION_SCALE * (scorer_score(scorer, path[index].state) - reference);
            total += row->forward[entry] =
                (incoming[0] + incoming[1]) * exp(fmin(log_ratio, -log(MIN_RELATIVE_LIKELIHOOD)));
        }
        for (size_t entry = 0; entry < BAND_WIDTH; entry++)
            row->forward[entry] /= total;
        row->forward[BAND_RADIUS] = fmax(row->forward[BAND_RADIUS], MIN_RELATIVE_LIKELIHOOD);
    }
}

/* Propagates posteriors backward in proportion to the forward probabilities, and sums them into durations. */
static void run_backward(const BandRow *rows, size_t frame_count, PathState *path)
{
    double posteriors[BAND_WIDTH] = {[BAND_RADIUS] = 1};
    for (size_t frame = frame_count; frame--;) {
        double previous[BAND_WIDTH] = {}, incoming[2];
        for (size_t entry = 0; entry < BAND_WIDTH; entry++) {
            const size_t index = rows[frame].center + entry - BAND_RADIUS;
            if (!(posteriors[entry] > 0))
                continue;
            path[index].duration += posteriors[entry];
            if (!frame)
                continue;
            get_incoming(path, &rows[frame - 1], index, incoming);
            for (size_t step = 0; step < 2; step++)
                if (incoming[step] > 0)
                    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): positive only inside the band. */
                    previous[index - step + BAND_RADIUS - rows[frame - 1].center] +=
                        posteriors[entry] * incoming[step] / (incoming[0] + incoming[1]);
        }
        memcpy(posteriors, previous, sizeof previous);
    }
}

double *refine_boundaries(Scorer *scorer, Frames frames, const Alignment *alignment)
{
    PathState *path = allocate(frames.count, sizeof *path);
    BandRow *rows = allocate(frames.count, sizeof *rows);
    size_t length = 0;
    for (size_t frame = 0; frame < frames.count; frame++) {
        const FramePosterior *item = &alignment->items[frame];
        if (!frame || item->node != item[-1].node)
            path[length++] = (PathState){item->state, frame, exp(scorer->log_self_loop[item->state]),
                                         exp(scorer->log_exit[item->state]), 0};
        rows[frame].center = length - 1;
    }
    run_forward(scorer, frames, path, length, rows);
    run_backward(rows, frames.count, path);
    double *boundaries = allocate(frames.count + 1, sizeof *boundaries), time = 0;
    for (size_t index = 0; index < length; time += path[index++].duration)
        boundaries[path[index].first_frame] = time;
    boundaries[frames.count] = (double)frames.count;
    free(path);
    free(rows);
    return boundaries;
}

/* Averages the cepstra from `start` to `end` frames, or of the nearest frame if that range is empty. */
static void average_cepstra(Rows rows, double start, double end, double mean[CEPSTRUM_SIZE])
{
    const size_t first = MIN((size_t)lround(start), rows.count - 1),
                 count = MAX((size_t)lround(end), first + 1) - first;
    for (size_t i = 0; i < CEPSTRUM_SIZE; i++) {
        mean[i] = 0;
        for (size_t row = first; row < first + count; row++)
            mean[i] += rows.numbers[row * rows.number_width + i] / (double)count;
    }
}

/* The variance of each cepstrum within segments. */
static void pool_variances(Rows rows, const double *boundaries, size_t segment_count,
                           double variances[CEPSTRUM_SIZE])
{
    for (size_t segment = 0; segment < segment_count; segment++) {
        double mean[CEPSTRUM_SIZE];
        average_cepstra(rows, boundaries[segment], boundaries[segment + 1], mean);
        for (long row = lround(boundaries[segment]); row < lround(boundaries[segment + 1]); row++)
            for (size_t i = 0; i < CEPSTRUM_SIZE; i++) {
                const double deviation = rows.numbers[(size_t)row * rows.number_width + i] - mean[i];
                variances[i] += deviation * deviation / (double)rows.count;
            }
    }
}

/* The posterior mean of a change point between the Gaussians of the central halves of two segments. */
static double estimate_change_point(Rows rows, const double *variances, double start, double boundary,
                                    double end)
{
    const double before = fmin(boundary - start, MAX_SEGMENT_EXTENT),
                 after = fmin(end - boundary, MAX_SEGMENT_EXTENT);
    const size_t first = (size_t)ceil(boundary - fmin(MAX_SHIFT, before / 2 - 0.1)),
                 last = (size_t)(boundary + fmin(MAX_SHIFT, after / 2 - 0.1));
    double left[CEPSTRUM_SIZE], right[CEPSTRUM_SIZE], log_weights[2 * MAX_SHIFT + 1], log_likelihood = 0,
                                                                                      best = -INFINITY;
    average_cepstra(rows, boundary - 0.75 * before, boundary - 0.25 * before, left);
    average_cepstra(rows, boundary + 0.25 * after, boundary + 0.75 * after, right);
    for (size_t frame = first; frame <= last; frame++) {
        const double shift = ((double)frame - boundary) / SHIFT_DEVIATION,
                     *cepstra = rows.numbers + frame * rows.number_width;
        log_weights[frame - first] = CEPSTRAL_SCALE * log_likelihood - shift * shift / 2;
        best = fmax(best, log_weights[frame - first]);
        for (size_t i = 0; i < CEPSTRUM_SIZE; i++)
            log_likelihood += (left[i] - right[i]) * (cepstra[i] - (left[i] + right[i]) / 2) /
                              fmax(variances[i], MIN_CEPSTRAL_VARIANCE);
    }
    double total = 0, sum = 0;
    for (size_t frame = first; frame <= last; frame++) {
        const double weight = exp(log_weights[frame - first] - best);
        total += weight;
        sum += weight * (double)frame;
    }
    return sum / total;
}

/* A boundary moves by less than half of either segment, so the order is preserved. */
void center_boundaries(Rows rows, double *boundaries, size_t segment_count)
{
    double variances[CEPSTRUM_SIZE] = {}, start = boundaries[0];
    pool_variances(rows, boundaries, segment_count, variances);
    for (size_t index = 1; index < segment_count; index++) {
        const double boundary = boundaries[index];
        boundaries[index] = estimate_change_point(rows, variances, start, boundary, boundaries[index + 1]);
        start = boundary;
    }
}
