#include "speech/frontend/voice_activity.h"

#include <math.h>

enum { SMOOTHING_RADIUS = 2, QUIET_WINDOW = 30, MAX_VOWEL_FRAMES = 50 };
/* In frames: the shortest stretch that is trimmed, the length of the step out of it, and the margins that are
 * kept before certain speech, after noise and after digital silence. */
enum { MIN_TRIMMED_FRAMES = 10, TRANSITION_FRAMES = 6, NOISE_MARGIN = 25, DIGITAL_MARGIN = 4 };

/* The smoothed energy of stationary noise varies by less than this; that of speech varies by more. */
static constexpr double STATIONARY_RANGE = 7.0;
/* That of digital silence varies only by rounding error. */
static constexpr double DIGITAL_RANGE = 1e-6;
/* The speech threshold is this fraction of the way from noise to peak, and at most MAX_SPEECH_RANGE below
 * the peak, so that near-silent padding does not make room noise count as speech. */
static constexpr double SPEECH_FRACTION = 0.3;
static constexpr double MAX_SPEECH_RANGE = 28.0;

void smooth_energies(double *energies, size_t count)
{
    double previous[SMOOTHING_RADIUS] = {energies[0], energies[0]};
    for (size_t i = 0; i < count; i++) {
        const double sum = previous[0] + previous[1] + energies[i] + energies[MIN(i + 1, count - 1)] +
                           energies[MIN(i + 2, count - 1)];
        previous[i % SMOOTHING_RADIUS] = energies[i];
        energies[i] = sum / (2 * SMOOTHING_RADIUS + 1);
    }
}

static bool is_digital_silence(const double *energies, size_t count, size_t frame)
{
    return frame > 0 && frame + 1 < count &&
           fabs(energies[frame] - energies[frame - 1]) + fabs(energies[frame] - energies[frame + 1]) <
               DIGITAL_RANGE;
}

/* Ignores digital silence and the steps next to it, which say nothing about the recording's own noise. */
EnergyLevels measure_energy_levels(const double *energies, size_t count)
{
    EnergyLevels levels = {INFINITY, -INFINITY, INFINITY};
    for (size_t i = 0, next_valid = 0; i < count + TRANSITION_FRAMES; i++) {
        if (is_digital_silence(energies, count, i))
            next_valid = i + 2 * TRANSITION_FRAMES + 1;
        if (i >= MAX(next_valid, TRANSITION_FRAMES)) {
            levels.noise = MIN(levels.noise, energies[i - TRANSITION_FRAMES]);
            levels.peak = MAX(levels.peak, energies[i - TRANSITION_FRAMES]);
        }
    }
    if (isinf(levels.peak))
        levels.noise = levels.peak = energies[count / 2];
    const double range = levels.peak - levels.noise;
    /* A short utterance, or a sound between digital silences, may be one steady vowel. */
    if (range >= STATIONARY_RANGE || count <= MAX_VOWEL_FRAMES ||
        levels.peak - MIN(energies[0], energies[count - 1]) > 2 * STATIONARY_RANGE)
        levels.speech_threshold = levels.peak - MIN((1 - SPEECH_FRACTION) * range, MAX_SPEECH_RANGE);
    return levels;
}

/* Counts the frames to trim from `edge`, in the direction of `step`. */
static size_t count_trimmed_frames(const double *edge, ptrdiff_t step, size_t count, EnergyLevels levels)
{
    size_t stationary = 0, quiet = 0;
    for (double low = *edge, high = *edge; stationary < count && high - low < STATIONARY_RANGE;
         stationary++) {
        low = MIN(low, edge[(ptrdiff_t)stationary * step]);
        high = MAX(high, edge[(ptrdiff_t)stationary * step]);
    }
    const double threshold = MAX(levels.speech_threshold, *edge + STATIONARY_RANGE);
    while (quiet < count && edge[(ptrdiff_t)quiet * step] < threshold)
        quiet++;
    const size_t margin =
        stationary >= MIN_TRIMMED_FRAMES && fabs(edge[MIN_TRIMMED_FRAMES / 2 * step] - *edge) < DIGITAL_RANGE
            ? DIGITAL_MARGIN
            : NOISE_MARGIN;
    if (stationary < MIN_TRIMMED_FRAMES || quiet < margin || quiet == count ||
        *edge > levels.peak - 2 * STATIONARY_RANGE)
        return 0;
    return MIN(stationary + TRANSITION_FRAMES, quiet - margin);
}

FrameRange trim_stationary_noise(const double *energies, size_t count, EnergyLevels levels)
{
    if (isinf(levels.speech_threshold))
        return (FrameRange){0, 0};
    return (FrameRange){count_trimmed_frames(energies, 1, count, levels),
                        count - count_trimmed_frames(energies + count - 1, -1, count, levels)};
}

size_t find_quietest_frame(const double *energies, size_t count)
{
    size_t quietest = count / 2;
    double sum = 0, min_sum = INFINITY;
    for (size_t i = 0; i < count; i++) {
        sum += energies[i] - (i >= QUIET_WINDOW ? energies[i - QUIET_WINDOW] : 0);
        if (i + 1 >= QUIET_WINDOW && sum < min_sum) {
            min_sum = sum;
            quietest = i + 1 - QUIET_WINDOW / 2;
        }
    }
    return quietest;
}
