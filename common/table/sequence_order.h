/* Rejects row orders that a model with transitions would misread: interleaved sequences, and times that
 * descend or are unsorted.  Memory use is constant. */
#ifndef TABLE_SEQUENCE_ORDER_H
#define TABLE_SEQUENCE_ORDER_H

#include "table/fields.h"

typedef struct OrderCheck OrderCheck;

/* `header` may be null.  The arguments must outlive the result. */
OrderCheck *order_check_new(const TableOptions *options, const StringList *header, size_t field_count,
                            const Fields *fields);
void order_check_free(OrderCheck *check);

/* Checks the store's rows from `first_row` up to `end_row`; call it for all rows, in order.  Field f of row
 * first_row + r starts at text[starts[r * field_count + f]], and a one-byte separator follows each cell. */
void order_check_rows(OrderCheck *check, const RowStore *store, uint64_t first_row, uint64_t end_row,
                      const char *text, const uint32_t *starts);

/* Call at the end of each file, and at a repeated header.  Sequence names may recur after it. */
void order_check_end_table(OrderCheck *check);

#endif
