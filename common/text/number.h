/* Numbers to and from text: correctly rounded, and the same in every locale. */
#ifndef TEXT_NUMBER_H
#define TEXT_NUMBER_H

#include "base/string.h"

/* True if all of `text` is a finite decimal number.  Reads no byte outside it. */
bool parse_number(StringView text, double *value);

/* Each of these may write NUMBER_CAPACITY bytes per number, writes no NUL, and returns the end of its text.
 * NaN is written as NA. */
enum { NUMBER_CAPACITY = 32, CELL_CAPACITY = NUMBER_CAPACITY + 1 /* with a tab */ };

char *format_count(char *out, uint64_t value);
char *format_g6(char *out, double value);    /* as "%.6g" */
char *format_score(char *out, double value); /* as "%.15g" */
char *format_exact(char *out, double value); /* the shortest text that reads back to the same double */

/* A tab before each value, as format_g6(). */
char *format_g6_cells(char *out, const double *values, size_t count);

/* If rows have few numbers, it is faster to format those of many rows in one call and then copy each. */
typedef struct {
    char text[15]; /* a tab, then as format_g6() */
    uint8_t length;
} G6Cell;

void prepare_g6_cells(const double *values, size_t count, G6Cell *cells);

static inline char *put_g6_cell(char *out, const G6Cell *cell)
{
    const size_t length = cell->length;
    memcpy(out, cell, sizeof *cell);
    return out + length;
}

#endif
