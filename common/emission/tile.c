/* Loads rows into a tile. */
#include "emission/tile.h"

#include "math/vector.h"

/* Each state has a fixed cost per tile, so a model with many states gets larger tiles. */
enum { TILE_CELLS = 3072, MANY_STATES = 32, LARGE_TILE_CELLS = 4608 };

size_t tile_choose_row_count(size_t number_width, size_t states)
{
    const size_t cells = states < MANY_STATES ? TILE_CELLS : LARGE_TILE_CELLS;
    const size_t rows = cells / (number_width + states / 8 + 1) / TILE_STEP * TILE_STEP;
    return MAX(MIN(rows, MAX_TILE_ROWS), TILE_STEP);
}

void tile_load(Tile *tile, Rows rows)
{
    const VectorKernels *const vector = SIMD_PICK(vector_kernels);
    const size_t width = rows.number_width, pitch = round_up(rows.count, TILE_STEP);
    tile->rows = rows;
    tile->pitch = pitch;
    tile->aligned = nullptr;
    tile->has_features = false;
    tile->loaded_terms = nullptr;
    tile->columns = scratch_reserve(&tile->storage, width * pitch + 1, sizeof *tile->columns);
    vector->transpose(tile->columns, pitch, rows.numbers, width, rows.count, width);
    /* Padding repeats the first row, so that it cannot produce NaN or overflow by itself. */
    for (size_t column = 0; column < width; column++)
        for (size_t row = rows.count; row < pitch; row++)
            tile->columns[column * pitch + row] = rows.numbers[column];
    tile->has_missing_numbers = vector->has_nan(tile->columns, width * pitch);
}

const double *tile_get_aligned_rows(Tile *tile)
{
    if (tile->aligned)
        return tile->aligned;
    const size_t width = tile->rows.number_width, padded = round_up(width, MAX_LANES);
    double *const rows =
        scratch_reserve(&tile->aligned_storage, tile->pitch * padded + MAX_LANES, sizeof *rows);
    SIMD_PICK(vector_kernels)->pad_rows(rows, padded, tile->rows.numbers, width, tile->rows.count);
    return tile->aligned = rows;
}

void tile_free(Tile *tile)
{
    free(tile->aligned_storage.bytes);
    free(tile->storage.bytes);
    free(tile->features.bytes);
    free(tile->terms.bytes);
    if (tile->residuals)
        tile_free(tile->residuals);
    free(tile->residuals);
    for (size_t i = 0; i < LENGTH(tile->work); i++)
        free(tile->work[i].bytes);
    *tile = (Tile){};
}
