/* Checks tree splits against gains computed directly from the frames. */
#include "check.h"
#include "speech/train/tree_growth.h"

enum { PHONES = 5, CENTRE = 1, CONTEXTS = 2 * PHONES * PHONES, FRAMES_PER_CONTEXT = 12 };

static double frames[CONTEXTS][FRAMES_PER_CONTEXT][FRAME_WIDTH];
static TriphoneMoments items[CONTEXTS];

/* In the middle state, left phones 2 and 4 shift the mean by 3, and the word-final position shifts it by 1.
 */
static TriphoneStatistics make_statistics(void)
{
    Random random = random_new(DEFAULT_SEED, 0);
    TriphoneStatistics statistics = {.items = items, .count = CONTEXTS};
    for (int c = 0; c < CONTEXTS; c++) {
        const Phone left = c % PHONES, right = c / PHONES % PHONES;
        const uint8_t word_position = c < CONTEXTS / 2 ? WORD_INTERNAL : WORD_FINAL;
        items[c] = (TriphoneMoments){.triphone = {CENTRE, {left, right, word_position}}, .visits = 1};
        for (int t = 0; t < FRAMES_PER_CONTEXT; t++) {
            for (int i = 0; i < FEATURE_COUNT; i++)
                frames[c][t][i] =
                    random_normal(&random) + 3 * (left == 2 || left == 4) + (word_position == WORD_FINAL);
            frames[c][t][FEATURE_COUNT] = 1;
        }
        moments_add_frames(&items[c].states[1], (Frames){(double *)frames[c], FRAMES_PER_CONTEXT, false}, 0,
                           FRAMES_PER_CONTEXT);
    }
    for (int i = 0; i < FEATURE_COUNT; i++)
        statistics.floors[i] = 1e-6;
    return statistics;
}

/* The log-likelihood of the frames whose left phone has a bit in `lefts`, under their own mean and variance.
 */
static double compute_reference_loglik(unsigned lefts)
{
    double loglik = 0;
    for (int i = 0; i < FEATURE_COUNT; i++) {
        double values[CONTEXTS * FRAMES_PER_CONTEXT], mean = 0, variance = 0;
        int count = 0;
        for (int c = 0; c < CONTEXTS; c++)
            for (int t = 0; t < FRAMES_PER_CONTEXT && lefts >> c % PHONES & 1; t++)
                mean += values[count++] = frames[c][t][i];
        mean /= count;
        for (int n = 0; n < count; n++)
            variance += pow(values[n] - mean, 2) / count;
        for (int n = 0; n < count; n++)
            loglik -= (log(2 * M_PI * variance) + pow(values[n] - mean, 2) / variance) / 2;
    }
    return loglik;
}

static size_t grow_forest(Forest *forest, const TriphoneStatistics *statistics, TreeGrowthConfig config,
                          double *root_gain)
{
    forest_free(forest);
    *forest = (Forest){};
    phone_classes_add(&forest->classes, view_of("low"), &(PhoneSet){{0x06}});
    phone_classes_add(&forest->classes, view_of("even"), &(PhoneSet){{0x14}});
    phone_classes_add(&forest->classes, view_of("two"), &(PhoneSet){{0x04}});
    NodeStatistics *sums = forest_grow(forest, PHONES, statistics, config);
    *root_gain = sums[forest->roots[CENTRE][1]].gain;
    free(sums);
    for (size_t node = 0; node < forest->count; node++)
        forest->nodes[node].state = (State)node;
    return (forest->count - (size_t)PHONES * PHONE_STATES) / 2;
}

static State find_middle_state(const Forest *forest, Phone left, WordPosition word_position)
{
    return forest_find_state(forest, (Triphone){CENTRE, {left, 3, (uint8_t)word_position}}, 1);
}

static void test_tree_growth(void)
{
    static Forest forest;
    const TriphoneStatistics statistics = make_statistics();
    double gain;
    CHECK(grow_forest(&forest, &statistics, (TreeGrowthConfig){PHONES * PHONE_STATES + 1, 1, 0}, &gain) == 1);
    CHECK_NEAR(gain,
               compute_reference_loglik(0x14) + compute_reference_loglik(0x0b) -
                   compute_reference_loglik(0x1f),
               1e-10);
    const Question question = forest.nodes[forest.roots[CENTRE][1]].question;
    CHECK(question.field == CONTEXT_LEFT && view_is(forest_get_class_name(&forest, question), "even"));
    CHECK(grow_forest(&forest, &statistics, (TreeGrowthConfig){100, 1, gain + 1}, &gain) == 0);

    /* Only the two real effects gain more than noise does, and an unseen word position still gets a state. */
    CHECK(grow_forest(&forest, &statistics, (TreeGrowthConfig){100, 1, 300}, &gain) == 3);
    CHECK(find_middle_state(&forest, 2, WORD_FINAL) == find_middle_state(&forest, 4, WORD_FINAL));
    CHECK(find_middle_state(&forest, 2, WORD_FINAL) != find_middle_state(&forest, 3, WORD_FINAL));
    CHECK(find_middle_state(&forest, 2, WORD_FINAL) != find_middle_state(&forest, 2, WORD_INTERNAL));
    CHECK(find_middle_state(&forest, 2, WORD_SINGLETON) == find_middle_state(&forest, 4, WORD_SINGLETON));

    /* The best question leaves 240 frames on one side, and the word position 300 on each. */
    CHECK(grow_forest(&forest, &statistics, (TreeGrowthConfig){100, 241, 300}, &gain) == 1);
    CHECK(forest.nodes[forest.roots[CENTRE][1]].question.field == CONTEXT_WORD_POSITION);
    forest_free(&forest);
}

int main(void)
{
    RUN_TEST(test_tree_growth());
    return 0;
}
