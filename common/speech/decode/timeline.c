#include "speech/decode/timeline.h"

#include <math.h>

static constexpr double TIME_STEPS_PER_SECOND = 1e4;

double get_boundary_time(const Utterance *utterance, double frame)
{
    const double offset = frame == 0                          ? 0
                          : frame < (double)utterance->frames ? FRAME_BOUNDARY_OFFSET
                                                              : 2 * FRAME_BOUNDARY_OFFSET;
    return round((utterance->start + frame / FRAMES_PER_SECOND + offset) * TIME_STEPS_PER_SECOND) /
           TIME_STEPS_PER_SECOND;
}

void tier_add(Tier *tier, Interval interval)
{
    Interval *last = tier->count ? &tier->items[tier->count - 1] : nullptr;
    if (interval.end <= interval.start)
        return;
    if (last && !last->label.length && !interval.label.length) {
        last->score +=
            (interval.score - last->score) * (interval.end - interval.start) / (interval.end - last->start);
        last->end = interval.end;
        return;
    }
    tier->items = reserve(tier->items, &tier->capacity, tier->count + 1, sizeof interval);
    tier->items[tier->count++] = interval;
}

void timelines_free(Timeline *timelines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(timelines[i].words.items);
        free(timelines[i].phones.items);
    }
    free(timelines);
}
