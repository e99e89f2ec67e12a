/* A tile is the block of rows that emissions process at once.  Its numbers are transposed, so that a vector
 * holds one column of several rows.  Each thread has its own zero-initialized tile. */
#ifndef EMISSION_TILE_H
#define EMISSION_TILE_H

#include "table/row_store.h"

/* Arrays of scores or weights for a tile hold `pitch` doubles; weights past the last row must be 0. */
enum { TILE_STEP = 32, MAX_TILE_ROWS = 256 };
enum { TILE_WORK_AREAS = 5 };

typedef struct Tile {
    Rows rows;
    size_t pitch;    /* the row count, rounded up to TILE_STEP */
    double *columns; /* [number_width][pitch] */
    bool has_missing_numbers;
    bool has_features;     /* `features` is valid for these rows */
    const double *aligned; /* null until tile_get_aligned_rows() */
    Scratch storage, aligned_storage;
    Scratch features, work[TILE_WORK_AREAS]; /* for the univariate adapter, and for Gaussian emissions */
    const void *loaded_terms; /* identifies the terms whose values `terms` holds for these rows */
    Scratch terms;
    struct Tile *residuals; /* null, or the workspace of a Gaussian regression */
} Tile;

/* The largest row count, a multiple of TILE_STEP, for which a tile and its scores fit in the L1 cache. */
size_t tile_choose_row_count(size_t number_width, size_t states);

/* The rows must outlive the tile's use, and their count must not exceed MAX_TILE_ROWS. */
void tile_load(Tile *tile, Rows rows);
void tile_free(Tile *tile);

/* The numbers row by row, each row padded to a multiple of MAX_LANES. */
const double *tile_get_aligned_rows(Tile *tile);

#endif
