/* Sorting whose result is the same with every libc. */
#ifndef MATH_SORT_H
#define MATH_SORT_H

#include <stddef.h>

void sort_numbers(double *values, size_t count); /* ascending; no value may be NaN */

/* Returns the indexes of `count` items in ascending lexicographic order of keys[count][depth].  The sort is
 * stable.  The caller frees the result. */
size_t *sort_indexes(const double *keys, size_t count, size_t depth);

#endif
