/* Divides a codebook's centres into groups, and quantises them for the screen. */
#include "cluster/center_groups.h"

#include "math/sort.h"

#include <float.h>
#include <math.h>

static double measure_center(const Codebook *codebook, const double *point, size_t center)
{
    return SIMD_PICK(codebook_kernels)
        ->squared_distance(point, codebook->centers + center * codebook->pitch, codebook->width);
}

static const double *find_farthest(const Codebook *codebook, const uint32_t *centers, size_t count,
                                   const double *point)
{
    size_t farthest = 0;
    double max_distance = 0;
    for (size_t i = 0; i < count; i++) {
        const double distance = measure_center(codebook, point, centers[i]);
        farthest = distance > max_distance ? i : farthest;
        max_distance = MAX(distance, max_distance);
    }
    return codebook->centers + centers[farthest] * codebook->pitch;
}

/* Sorts the centres along the line between two distant ones, then recurses on each half. */
static void order_centers(const Codebook *codebook, uint32_t *centers, size_t count, size_t group_size)
{
    if (count <= group_size)
        return;
    const double *from =
        find_farthest(codebook, centers, count, codebook->centers + *centers * codebook->pitch);
    const double *to = find_farthest(codebook, centers, count, from);
    double *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        const double key =
            measure_center(codebook, from, centers[i]) - measure_center(codebook, to, centers[i]);
        keys[i] = isnan(key) ? 0 : key;
    }
    size_t *order = sort_indexes(keys, count, 1);
    uint32_t *unsorted = duplicate(centers, count, sizeof *centers);
    for (size_t i = 0; i < count; i++)
        centers[i] = unsorted[order[i]];
    free(unsorted);
    free(order);
    free(keys);
    const size_t half = divide_up(count, group_size) / 2 * group_size;
    order_centers(codebook, centers, half, group_size);
    order_centers(codebook, centers + half, count - half, group_size);
}

CenterGroups *center_groups_new(const Codebook *codebook)
{
    const size_t count = codebook->count, width = codebook->width,
                 panel_count = divide_up(count, PANEL_CENTERS);
    if (count < 128 || width < 16 || count * width < 32768)
        return nullptr;
    /* With at most one group for each column, the bounds take half the memory of the rows. */
    const size_t panels_per_group = divide_up(panel_count, MAX(width / PANEL_CENTERS, 1) * PANEL_CENTERS),
                 pair_count = divide_up(width, 2);
    /* Rounding moves a vector by at most e = sqrt(width) / 2 steps.  The error of 2 x·c is then at most
     * (2 e + e²) (|x|² + |c|²), with e relative to the norm.  The last term covers single precision. */
    const double rounding = 0.5 * sqrt((double)width) / QUANTIZED_NORM;
    CenterGroups *groups = allocate(1, sizeof *groups);
    *groups = (CenterGroups){.count = divide_up(panel_count, panels_per_group),
                             .panels_per_group = panels_per_group,
                             .panel_count = panel_count,
                             .pair_count = pair_count,
                             .relative_error = (float)(rounding * (2 + rounding) + 0x1p-19),
                             .panels = allocate(panel_count, sizeof(CenterPanel)),
                             .quantized = allocate(panel_count * pair_count, PANEL_CENTERS * sizeof(int32_t)),
                             .center_groups = allocate(count, sizeof(uint32_t)),
                             .drift = allocate(panel_count + PANEL_CENTERS, sizeof(float))};
    groups->pitch = round_up(groups->count, PANEL_CENTERS);
    uint32_t *order = allocate(count, sizeof *order);
    for (uint32_t center = 0; center < count; center++)
        order[center] = center;
    order_centers(codebook, order, count, panels_per_group * PANEL_CENTERS);
    for (size_t i = 0; i < count; i++) {
        groups->panels[i / PANEL_CENTERS].centers[i % PANEL_CENTERS] = order[i];
        groups->center_groups[order[i]] = (uint32_t)(i / PANEL_CENTERS / panels_per_group);
    }
    for (size_t i = count; i < panel_count * PANEL_CENTERS; i++)
        groups->panels[i / PANEL_CENTERS].biases[i % PANEL_CENTERS] = INFINITY;
    free(order);
    center_groups_quantize(groups, codebook);
    return groups;
}

void center_groups_free(CenterGroups *groups)
{
    if (!groups)
        return;
    free(groups->panels);
    free(groups->quantized);
    free(groups->center_groups);
    free(groups->drift);
    free(groups);
}

void center_groups_add_drift(CenterGroups *groups, const Codebook *codebook, const double *centers)
{
    double *max_squares = allocate(groups->count, sizeof *max_squares);
    for (size_t center = 0; center < codebook->count; center++) {
        double squares = 0;
        for (size_t column = 0; column < codebook->width; column++) {
            const double change = centers[center * codebook->width + column] -
                                  codebook->centers[center * codebook->pitch + column];
            squares += change * change;
        }
        max_squares[groups->center_groups[center]] = MAX(max_squares[groups->center_groups[center]], squares);
    }
    for (size_t group = 0; group < groups->count; group++)
        groups->drift[group] = (float)MIN(
            (groups->drift[group] + sqrt(max_squares[group]) * codebook->scale) * (1 + FLT_EPSILON), FLT_MAX);
    free(max_squares);
}

void center_groups_quantize(CenterGroups *groups, const Codebook *codebook)
{
    int16_t *vector = allocate(codebook->pitch, sizeof *vector);
    for (size_t i = 0; i < codebook->count; i++) {
        const size_t lane = i % PANEL_CENTERS;
        CenterPanel *panel = groups->panels + i / PANEL_CENTERS;
        const float norm =
            SIMD_PICK(group_kernels)
                ->quantize_vector(codebook, codebook->centers + panel->centers[lane] * codebook->pitch,
                                  vector);
        panel->biases[lane] = isnan(norm) ? -INFINITY : norm * (1 - groups->relative_error);
        panel->steps[lane] = isnan(norm) ? 0 : -2 * sqrtf(norm) / (float)QUANTIZED_NORM;
        int16_t *pairs = groups->quantized + 2 * ((i - lane) * groups->pair_count + lane);
        for (size_t pair = 0; pair < groups->pair_count; pair++)
            memcpy(pairs + pair * 2 * PANEL_CENTERS, vector + 2 * pair, 2 * sizeof *vector);
    }
    free(vector);
}
