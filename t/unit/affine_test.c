/* Adaptation undoes a known distortion, given the exact moments of the distorted frames. */
#include "check.h"
#include "speech/train/affine.h"

enum { STATES = 120 };

static FrameMatrix distortion, scatters[STATES];
static double means[STATES][FRAME_WIDTH], precisions[STATES][FRAME_WIDTH];
static AffineProblem problem;

/* Of one frame of the state after the distortion D: Dᵀ (mean meanᵀ + variances) D. */
static void make_state(int state, Random *random)
{
    double distorted_mean[FRAME_WIDTH] = {};
    for (int i = 0; i < FEATURE_COUNT; i++) {
        means[state][i] = 2 * random_normal(random);
        precisions[state][i] = 0.5 + random_uniform(random);
    }
    means[state][FEATURE_COUNT] = 1;
    for (int k = 0; k < FRAME_WIDTH; k++)
        for (int i = 0; i < FRAME_WIDTH; i++)
            distorted_mean[i] += means[state][k] * distortion[k][i];
    for (int i = 0; i < FRAME_WIDTH; i++)
        for (int j = 0; j < FRAME_WIDTH; j++) {
            scatters[state][i][j] = distorted_mean[i] * distorted_mean[j];
            for (int k = 0; k < FEATURE_COUNT; k++)
                scatters[state][i][j] += distortion[k][i] * distortion[k][j] / precisions[state][k];
        }
}

static void test_affine_recovers_distortion(void)
{
    Random random = random_new(DEFAULT_SEED, 0);
    double log_determinant = 0;
    for (int i = 0; i < FEATURE_COUNT; i++) {
        distortion[i][i] = 0.7 + random_uniform(&random);
        log_determinant += log(distortion[i][i]);
        for (int k = i + 1; k < FRAME_WIDTH; k++)
            distortion[k][i] = 0.1 * random_normal(&random);
    }
    distortion[FEATURE_COUNT][FEATURE_COUNT] = 1;
    for (int state = 0; state < STATES; state++)
        make_state(state, &random);
    affine_add(&problem, STATES, (const FrameMatrix *)scatters, (const double (*)[FRAME_WIDTH])means,
               (const double (*)[FRAME_WIDTH])precisions);
    FrameMatrix transform;
    CHECK_NEAR(affine_solve(&problem, 30, transform), -log_determinant, 1e-8);
    for (int i = 0; i < FRAME_WIDTH; i++)
        for (int j = 0; j < FRAME_WIDTH; j++) {
            double product = 0;
            for (int k = 0; k < FRAME_WIDTH; k++)
                product += distortion[i][k] * transform[k][j];
            CHECK_NEAR(product, i == j, 1e-8);
        }
    memset(&problem, 0, sizeof problem);
    CHECK(affine_solve(&problem, 30, transform) == 0 && transform[3][3] == 1 && transform[4][3] == 0);
}

int main(void)
{
    RUN_TEST(test_affine_recovers_distortion());
    return 0;
}
