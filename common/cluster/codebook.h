/* A codebook: centres, laid out for nearest-neighbour search.  A single-precision screen decides most rows.
 * Rows that its error bound leaves undecided are matched in double precision, so the result is always that
 * of double precision.  Distances are over each row's observed columns; a tie goes to the lowest index. */
#ifndef CLUSTER_CODEBOOK_H
#define CLUSTER_CODEBOOK_H

#include "base/cpu.h"
#include "emission/tile.h"

enum { MAX_MATCHES = 256, PREFETCH_ROWS = 64, SCREEN_CENTERS = 4 };

typedef struct CenterGroups CenterGroups;

typedef struct {
    size_t count, width;
    size_t pitch;    /* the width, rounded up to MAX_LANES */
    double *centers; /* [count][pitch] */
    double *columns; /* [width][count rounded up to MAX_LANES]; padding is infinite */
    double *origin;  /* [pitch]; the screen sees (row - origin) * scale */
    double scale;
    float *screen;        /* for each SCREEN_CENTERS centres c, interleaved: |c|², then each column of -2c */
    CenterGroups *groups; /* optional; codebook_set() updates it, and codebook_free() frees it */
} Codebook;

typedef struct {
    uint32_t center[MAX_MATCHES];    /* the codebook's count for a row with no observed column */
    double upper_bound[MAX_MATCHES]; /* on the distance to that centre */
    double lower_bound[MAX_MATCHES]; /* on the distance to any other centre */
} Matches;

Codebook codebook_new(size_t count, size_t width);
void codebook_set(Codebook *codebook, const double *centers); /* [count][width] */
void codebook_free(Codebook *codebook);

/* Matches at most MAX_MATCHES consecutive rows. */
void codebook_match(const Codebook *codebook, Rows rows, Matches *matches, Scratch *scratch);

/* A row must have MAX_LANES readable doubles after it, and a centre is padded to MAX_LANES. */
typedef struct {
    /* `rows` has PREFETCH_ROWS more than `count`, which are fetched into the cache; they may be repeats. */
    void (*match_rows_screened)(const Codebook *codebook, const double *const *rows, size_t count,
                                Matches *matches, Scratch *scratch);
    double (*squared_distance)(const double *row, const double *center, size_t width);

    /* With d = row - reference, adds w, w d and w d² of the observed columns to sums[3][pitch]. */
    void (*add_row)(double *sums, const double *row, const double *reference, double weight, size_t width);

    /* For few centres, and a tile with no missing cell.  The first matches every row.  The second does
     * add_row() about `centre` for the rows nearest to it, and returns their weight. */
    void (*match_tile)(const Codebook *codebook, const Tile *tile, double *nearest, uint8_t *as_bytes);
    double (*add_matched)(double *sums, const Codebook *codebook, size_t center, const Tile *tile,
                          const double *nearest, const double *weights);

    /* Lists the indexes where the bytes differ, and returns their count.  Both arrays need STRING_PADDING. */
    size_t (*find_differences)(const uint8_t *a, const uint8_t *b, size_t count, uint32_t *indexes);

    /* For `count` rows held as columns[width][count], a multiple of TILE_STEP: new_costs[i] is the lesser of
     * costs[i] and the row's weighted squared distance to the centre.  Returns their sum. */
    double (*update_costs)(const double *columns, size_t count, size_t width, const double *center,
                           const double *weights, const double *costs, double *new_costs);

    /* Where values[i] < minimum[i], sets minimum[i] to values[i] and argmin[i] to `index`. */
    void (*keep_minimum)(double *minimum, double *argmin, const double *values, double index, size_t count);
} CodebookKernels;

SIMD_DECLARE(CodebookKernels, codebook_kernels);

#endif
