/* Checks anchors and lattices on small cases whose answers can be read off. */
#include "check.h"
#include "speech/decode/anchors.h"
#include "speech/decode/lattice.h"

/* The text has words 0 to 39.  The hypothesis also has a passage that repeats words 30 to 36 too early. */
static void test_anchors_skip_a_repeated_phrase(void)
{
    Symbol text[40], hypothesis[50];
    for (int i = 0; i < 50; i++) {
        text[i % 40] = i % 40;
        hypothesis[i] = i < 20 ? i : i < 27 ? i + 10 : i < 30 ? 99 : i - 10;
    }
    const AnchorList anchors = find_anchors((Transcript){text, 40}, (Transcript){hypothesis, 50});
    const Anchor expected[] = {{0, 0, 20}, {20, 30, 20}};
    CHECK(anchors.count == 2 && memcmp(anchors.items, expected, sizeof expected) == 0);
    free(anchors.items);
}

/* The sequences are (1 3) at -3 by two segmentations, (2 3) at -4, (4) at -5, (1) at -7 and (2) at -8. */
static void test_lattice_sequences_and_confidences(void)
{
    static const LatticeArc arcs[] = {{1, 0, 2, -9}, {1, 0, 2, -1}, {2, 0, 2, -2}, {1, 0, 3, -2.5},
                                      {3, 2, 5, -2}, {3, 3, 5, -1}, {4, 0, 5, -5}, {NO_SYMBOL, 2, 5, -6}};
    static const Symbol expected[][2] = {{1, 3}, {2, 3}, {4}, {1}, {2}};
    Lattice lattice = {};
    for (size_t i = 0; i < LENGTH(arcs); i++)
        lattice_add(&lattice, arcs[i]);
    Transcript sequences[9];
    CHECK(lattice_list_sequences(&lattice, 5, LENGTH(sequences), sequences) == LENGTH(expected));
    double confidences[2];
    lattice_compute_confidences(&lattice, 5, 1, sequences[0], (size_t[]){1, 4}, confidences);
    CHECK_NEAR(confidences[0], exp(-3) / (exp(-3) + exp(-4) + exp(-5)), 1e-12);
    CHECK_NEAR(confidences[1], exp(-3) / (exp(-3) + exp(-5) + exp(-7)), 1e-12);
    for (size_t i = 0; i < LENGTH(expected); i++) {
        CHECK(sequences[i].count == 1 + (size_t)(i < 2));
        CHECK(memcmp(sequences[i].words, expected[i], sequences[i].count * sizeof(Symbol)) == 0);
        free(sequences[i].words);
    }
    free(lattice.arcs);
}

int main(void)
{
    RUN_TEST(test_anchors_skip_a_repeated_phrase());
    RUN_TEST(test_lattice_sequences_and_confidences());
    return 0;
}
