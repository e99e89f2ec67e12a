/* Nearest-centre search in a large codebook.  The centres are divided into groups of neighbours, and a row
 * may keep a lower bound on its distance to each group from one search to the next (Yinyang k-means; Ding et
 * al. 2015).  Groups that the bounds do not exclude are screened with 16-bit products.  Centres that the
 * screen's error bound leaves undecided are compared in double precision. */
#ifndef CLUSTER_CENTER_GROUPS_H
#define CLUSTER_CENTER_GROUPS_H

#include "cluster/codebook.h"

enum { PANEL_CENTERS = 16 };

/* A vector is stored as integers times a step, which is its norm over QUANTIZED_NORM.  The product of two
 * such vectors therefore fits in 32 bits. */
static constexpr double QUANTIZED_NORM = 32000;

typedef struct {
    uint32_t centers[PANEL_CENTERS];
    float biases[PANEL_CENTERS]; /* (1 - relative_error) |c|²; infinite in an unused lane */
    float steps[PANEL_CENTERS];  /* times -2 */
} CenterPanel;

struct CenterGroups {
    size_t count, panels_per_group, panel_count;
    size_t pitch;         /* the count, rounded up to whole vectors */
    size_t pair_count;    /* the width over 2, rounded up */
    float relative_error; /* a screened d² is within this times |x|² + |c|² of the true value */
    CenterPanel *panels;
    int16_t *quantized;      /* [panel_count][pair_count][PANEL_CENTERS][2] */
    uint32_t *center_groups; /* the group of each centre */
    /* For each group, at least the sum over updates of its largest displacement, in the screen's units.  A
     * stored bound is a distance plus the drift at that time. */
    float *drift;
};

/* Groups the codebook's current centres.  Null if the codebook is too small to gain from groups. */
CenterGroups *center_groups_new(const Codebook *codebook);
void center_groups_free(CenterGroups *groups);

/* Must precede a change of the codebook's centres to centers[count][width]. */
void center_groups_add_drift(CenterGroups *groups, const Codebook *codebook, const double *centers);
/* Must follow such a change. */
void center_groups_quantize(CenterGroups *groups, const Codebook *codebook);

typedef struct {
    /* Writes codebook->pitch integers, and returns |x|² in the screen's units.  The result is NaN if a cell
     * is missing or the norm is out of range. */
    float (*quantize_vector)(const Codebook *codebook, const double *vector, int16_t *quantized);

    /* On entry, matches->center holds each row's previous centre, and bounds[row] its `pitch` bounds;
     * both are zero for a new row.  Both are updated.  `rows` is as for match_rows_screened().   */
    void (*match_rows_grouped)(const Codebook *codebook, const double *const *rows, float *const *bounds,
                               size_t count, Matches *matches, Scratch *scratch);
} GroupKernels;

SIMD_DECLARE(GroupKernels, group_kernels);

#endif
