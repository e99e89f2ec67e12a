#include "speech/decode/anchors.h"

/* Chaining is quadratic in the number of runs, so the minimum length grows until there are at most MAX_RUNS.
 * A shift between two runs of more than MAX_FREE_SHIFT words is a passage, which costs PASSAGE_PENALTY words.
 */
enum { MAX_RUNS = 30000, MAX_FREE_SHIFT = 4, PASSAGE_PENALTY = 8 };

/* Lists the maximal runs in order of text_index.  Stops once there are more than MAX_RUNS. */
static AnchorList list_runs(Transcript text, Transcript hypothesis, size_t min_length)
{
    AnchorList runs = {};
    for (size_t i = 0; i < text.count && runs.count <= MAX_RUNS; i++)
        for (size_t j = 0; j < hypothesis.count; j++) {
            if (text.words[i] != hypothesis.words[j] ||
                (i && j && text.words[i - 1] == hypothesis.words[j - 1]))
                continue;
            size_t length = 1;
            while (i + length < text.count && j + length < hypothesis.count &&
                   text.words[i + length] == hypothesis.words[j + length])
                length++;
            if (length < min_length)
                continue;
            runs.items = reserve(runs.items, &runs.capacity, runs.count + 1, sizeof(Anchor));
            runs.items[runs.count++] = (Anchor){i, j, length};
        }
    return runs;
}

/* The number of words at the start of `next` that do not come after `previous` in both sequences. */
static size_t count_overlap(Anchor previous, Anchor next)
{
    const size_t text_end = previous.text_index + previous.length,
                 hypothesis_end = previous.hypothesis_index + previous.length;
    return MAX(text_end - MIN(text_end, next.text_index),
               hypothesis_end - MIN(hypothesis_end, next.hypothesis_index));
}

static long get_shift_penalty(Anchor previous, Anchor next)
{
    const long shift = ((long)next.text_index - (long)next.hypothesis_index) -
                       ((long)previous.text_index - (long)previous.hypothesis_index);
    return labs(shift) > MAX_FREE_SHIFT ? PASSAGE_PENALTY : 0;
}

AnchorList find_anchors(Transcript text, Transcript hypothesis)
{
    AnchorList runs = list_runs(text, hypothesis, MIN_ANCHOR_WORDS);
    for (size_t min_length = MIN_ANCHOR_WORDS; runs.count > MAX_RUNS;) {
        free(runs.items);
        runs = list_runs(text, hypothesis, min_length += min_length / 2);
    }
    long *scores = allocate(runs.count, sizeof *scores), best_score = 0;
    size_t *previous = allocate(runs.count, sizeof *previous), last = SIZE_MAX;
    for (size_t index = 0; index < runs.count; index++) {
        const Anchor run = runs.items[index];
        scores[index] = (long)run.length - get_shift_penalty((Anchor){}, run);
        previous[index] = SIZE_MAX;
        for (size_t other = 0; other < index; other++) {
            const size_t overlap = count_overlap(runs.items[other], run);
            const long score =
                scores[other] + (long)run.length - (long)overlap - get_shift_penalty(runs.items[other], run);
            if (overlap < run.length && score > scores[index]) {
                scores[index] = score;
                previous[index] = other;
            }
        }
        const long score = scores[index] + PASSAGE_PENALTY -
                           get_shift_penalty(run, (Anchor){text.count, hypothesis.count, 0});
        if (score > best_score) {
            best_score = score;
            last = index;
        }
    }
    AnchorList chain = {.items = allocate(runs.count, sizeof(Anchor))};
    for (size_t index = last; index != SIZE_MAX; index = previous[index])
        chain.count++;
    /* Words that two runs share could belong to either, so both lose them. */
    for (size_t index = last, position = chain.count, next_overlap = 0; position--; index = previous[index]) {
        const Anchor run = runs.items[index];
        const size_t overlap = position ? count_overlap(runs.items[previous[index]], run) : 0;
        chain.items[position] = (Anchor){run.text_index + overlap, run.hypothesis_index + overlap,
                                         run.length - MIN(run.length, overlap + next_overlap)};
        next_overlap = overlap;
    }
    free(runs.items);
    free(scores);
    free(previous);
    return chain;
}
