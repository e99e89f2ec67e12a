/* Checks that a rewritten table preserves the content of the original file. */
#ifndef BASE_CONTAINMENT_H
#define BASE_CONTAINMENT_H

#include <stdint.h>

/* Each line of the original, after a leading model, must occur in order in the rewritten file,
 * optionally followed by more cells.  Only delimiters, quotes, padding and line endings may differ, and
 * a run of blank lines counts as one.  Returns
 * the number of the first line that does not occur, or 0. */
uint64_t find_lost_line(const char *original_path, bool starts_with_model, const char *rewritten_path);

#endif
