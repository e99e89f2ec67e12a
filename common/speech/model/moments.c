#include "speech/model/moments.h"

#include <math.h>

void moments_add_frames(Moments *moments, Frames frames, size_t first, size_t end)
{
    Moments sum = *moments;
    for (const double *frame = frames.numbers + first * FRAME_WIDTH; first < end;
         first++, frame += FRAME_WIDTH)
        for (size_t i = 0; i < FRAME_WIDTH; i++) {
            sum.sums[i] += frame[i];
            sum.squares[i] += frame[i] * frame[i];
        }
    *moments = sum;
}

void moments_add_component(Moments *moments, GaussianComponent component)
{
    moments->sums[FEATURE_COUNT] += *component.weight;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        moments->sums[i] += *component.weight * component.mean[i];
        moments->squares[i] +=
            *component.weight * (component.covariance[i] + component.mean[i] * component.mean[i]);
    }
}

void moments_add(Moments *restrict into, const Moments *restrict from)
{
    for (size_t i = 0; i < FRAME_WIDTH; i++) {
        into->sums[i] += from->sums[i];
        into->squares[i] += from->squares[i];
    }
}

Moments moments_subtract(const Moments *total, const Moments *part)
{
    Moments difference;
    for (size_t i = 0; i < FRAME_WIDTH; i++) {
        difference.sums[i] = total->sums[i] - part->sums[i];
        difference.squares[i] = total->squares[i] - part->squares[i];
    }
    return difference;
}

static double compute_variance(const Moments *moments, size_t i, double inverse_count)
{
    const double mean = moments->sums[i] * inverse_count;
    return moments->squares[i] * inverse_count - mean * mean;
}

void moments_compute_floors(const Moments *all, double floors[FEATURE_COUNT])
{
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        floors[i] = fmax(compute_variance(all, i, 1 / moments_get_count(all)) * 0.01, 1e-8);
}

/* Takes one logarithm per product of CEPSTRUM_SIZE variances; such a product cannot overflow. */
double moments_compute_loglik(const Moments *moments, const double floors[FEATURE_COUNT])
{
    const double count = moments_get_count(moments), inverse_count = 1 / count;
    double cost = 0, product = 1;
    for (size_t i = 0; i < FEATURE_COUNT && count > 0; i++) {
        const double variance = compute_variance(moments, i, inverse_count);
        product *= MAX(variance, floors[i]);
        cost += variance < floors[i] ? variance / floors[i] : 1;
        if ((i + 1) % CEPSTRUM_SIZE == 0) {
            cost += log(product);
            product = 1;
        }
    }
    return -count * cost / 2;
}

void moments_to_component(const Moments *moments, const double floors[FEATURE_COUNT],
                          GaussianComponent component)
{
    const double inverse_count = 1 / moments_get_count(moments);
    *component.weight = 1;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        component.mean[i] = moments->sums[i] * inverse_count;
        component.covariance[i] = fmax(compute_variance(moments, i, inverse_count), floors[i]);
    }
}
