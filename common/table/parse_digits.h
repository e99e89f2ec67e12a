/* The vector kernel that converts many plain decimal cells at once, correctly rounded. */
#ifndef TABLE_PARSE_DIGITS_H
#define TABLE_PARSE_DIGITS_H

#include "table/scan.h"

/* Selected fields of each row of a text that is preceded by STRING_PADDING readable bytes. */
typedef struct {
    const char *text;
    const uint32_t *starts;
    size_t rows, width;
    const uint32_t *fields;
    size_t field_count;
} CellGrid;

typedef struct {
    /* Fills in numbers[rows][field_count], except the cells that need parse_number().  Lists their
     * indexes in order, and returns their count. */
    size_t (*read_decimals)(const CellGrid *grid, double *numbers, uint32_t *unparsed);
} DigitKernels;

SIMD_DECLARE(DigitKernels, digit_kernels);

#endif
