/* Vector kernels that find and canonicalize cells.  A text is complete lines, followed by 2 * STRING_PADDING
 * readable bytes.  Its cell i extends from starts[i] to the delimiter or newline before starts[i + 1]. */
#ifndef TABLE_SCAN_H
#define TABLE_SCAN_H

#include "base/cpu.h"
#include "table/dialect.h"

enum { SCAN_PADDING = 64 }; /* items that a kernel may write past its results */

typedef struct {
    size_t cell_count, line_count;
    bool is_simple; /* convert_delimiters() alone makes it canonical; if not, the counts are invalid */
} ScanResult;

typedef struct {
    char *end; /* null if the text needs more than deletions and convert_delimiters() */
    size_t blank_count;
} CompactResult;

typedef struct {
    ScanResult (*find_cells)(StringView text, const Dialect *dialect, uint32_t *starts);
    void (*index_cells)(StringView canonical, uint32_t *starts);
    /* Copies `text` without carriage returns, blank lines, padding and the quotes around plain cells.  Lists
     * in `blanks`, for each blank line, the number of other lines before it.  If the copy is simple after
     * convert_delimiters(), it equals the output of canonicalize_record(). */
    CompactResult (*compact)(StringView text, const Dialect *dialect, char *out, uint32_t *blanks);
    /* Copies `text`, possibly in place, with tabs for delimiters and points for decimal commas. */
    void (*convert_delimiters)(StringView text, const Dialect *dialect, char *out);
} ScanKernels;

SIMD_DECLARE(ScanKernels, scan_kernels);

#endif
