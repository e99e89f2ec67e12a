/* Detects a summary row at the end of a file that line_filter.h cannot skip safely, because its label could
 * be data or because it has none. */
#ifndef TABLE_FOOTER_H
#define TABLE_FOOTER_H

#include "table/chunk.h"

enum { FOOTER_COLUMNS = 4 };

typedef struct {
    double count, sum, sum_of_squares;
} ColumnSums;

/* Zero-initialize it for each file, then set the fields to track. */
typedef struct {
    size_t fields[FOOTER_COLUMNS], field_count;
    ColumnSums sums[FOOTER_COLUMNS];
    uint64_t row_count;
    uint64_t summary_row; /* the latest row that looks like a summary, or 0 */
    SourceLocation summary_location;
    bool has_subtotal;   /* a total without a key, which ends the check */
    bool has_mean_label; /* an earlier row has one, so it is a category */
} FooterCheck;

/* Call it after appending `chunk` to `store`. */
void footer_check_add_rows(FooterCheck *check, const Chunk *chunk, const Layout *layout,
                           const RowStore *store);
/* Exits if a summary is among the last few rows that were checked. */
void footer_check_finish(const FooterCheck *check);

#endif
