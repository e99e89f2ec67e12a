/* Builds the memory layouts of a codebook. */
#include "cluster/codebook.h"

#include "cluster/center_groups.h"
#include "math/sort.h"

#include <math.h>

Codebook codebook_new(size_t count, size_t width)
{
    const size_t pitch = round_up(width, MAX_LANES);
    return (Codebook){
        .count = count,
        .width = width,
        .pitch = pitch,
        .centers = allocate(count, pitch * sizeof(double)),
        .columns = allocate(round_up(count, MAX_LANES), width * sizeof(double)),
        .origin = allocate(pitch, sizeof(double)),
        .screen = allocate(round_up(count, SCREEN_CENTERS), (width + 1) * sizeof(float)),
    };
}

void codebook_free(Codebook *codebook)
{
    free(codebook->centers);
    free(codebook->columns);
    free(codebook->origin);
    free(codebook->screen);
    center_groups_free(codebook->groups);
}

/* The screen's error grows with a row's distance from the origin, so the origin is a median, which is robust
 * to an outlying centre.  The scale keeps squares well inside the range of a float. */
static void choose_origin(Codebook *codebook)
{
    const size_t count = codebook->count, column_pitch = round_up(count, MAX_LANES);
    double max_offset = 0;
    for (size_t column = 0; column < codebook->width; column++) {
        const double *values = codebook->columns + column * column_pitch;
        double sample[9];
        const size_t sample_count = MIN(count, LENGTH(sample));
        for (size_t i = 0; i < sample_count; i++)
            sample[i] = values[i * count / sample_count];
        sort_numbers(sample, sample_count);
        codebook->origin[column] = sample[sample_count / 2];
        for (size_t center = 0; center < count; center++)
            max_offset = MAX(max_offset, fabs(values[center] - sample[sample_count / 2]));
    }
    if (!codebook->groups) /* whose stored bounds are in these units */
        codebook->scale = max_offset > 1e-290 && isfinite(max_offset) ? ldexp(1, 30 - ilogb(max_offset)) : 1;
}

static void fill_screen(Codebook *codebook)
{
    const size_t width = codebook->width;
    for (size_t center = 0; center < round_up(codebook->count, SCREEN_CENTERS); center++) {
        const size_t lane = center % SCREEN_CENTERS;
        float *screen = codebook->screen + (center - lane) * (width + 1) + lane;
        double norm = center < codebook->count ? 0 : INFINITY;
        for (size_t column = 0; center < codebook->count && column < width; column++) {
            const double offset =
                codebook->centers[center * codebook->pitch + column] - codebook->origin[column];
            const double scaled = offset * codebook->scale;
            screen[(column + 1) * SCREEN_CENTERS] = (float)(-2 * scaled);
            norm += scaled * scaled;
        }
        screen[0] = (float)norm;
    }
}

void codebook_set(Codebook *codebook, const double *centers)
{
    const size_t count = codebook->count, width = codebook->width, column_pitch = round_up(count, MAX_LANES);
    if (codebook->groups)
        center_groups_add_drift(codebook->groups, codebook, centers);
    for (size_t center = 0; center < count; center++)
        memcpy(codebook->centers + center * codebook->pitch, centers + center * width,
               width * sizeof(double));
    for (size_t column = 0; column < width; column++)
        for (size_t center = 0; center < column_pitch; center++)
            codebook->columns[column * column_pitch + center] =
                center < count ? centers[center * width + column] : INFINITY;
    choose_origin(codebook);

    if (codebook->groups)
        center_groups_quantize(codebook->groups, codebook);
    fill_screen(codebook);
}

void codebook_match(const Codebook *codebook, Rows rows, Matches *matches, Scratch *scratch)
{
    const double *starts[MAX_MATCHES + PREFETCH_ROWS];
    for (size_t row = 0; row < rows.count + PREFETCH_ROWS; row++)
        starts[row] = rows.numbers + MIN(row, rows.count - 1) * rows.number_width;
    SIMD_PICK(codebook_kernels)->match_rows_screened(codebook, starts, rows.count, matches, scratch);
}
