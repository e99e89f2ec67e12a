/* Restores input order to the output of a filter whose rows --interleaved has grouped. */
#ifndef CLI_FILTER_OUTPUT_SORTER_H
#define CLI_FILTER_OUTPUT_SORTER_H

#include "cli/filter/filter.h"

OutputSorter *output_sorter_new(uint64_t row_count);

/* Takes the new cells of the next rows of `grouped`, one line per row. */
void output_sorter_add(OutputSorter *sorter, const RowStore *grouped, StringView lines);

/* Echoes all input rows, each with its new cells, and frees the sorter. */
void output_sorter_finish(OutputSorter *sorter, const Filter *filter);

#endif
