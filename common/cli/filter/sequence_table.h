/* A summary table with rows for each sequence.  The columns are `seq`, the caller's, and those of --keep. */
#ifndef CLI_FILTER_SEQUENCE_TABLE_H
#define CLI_FILTER_SEQUENCE_TABLE_H

#include "cli/filter/filter.h"
#include "infer/sequence_scorer.h"

typedef struct SequenceTable SequenceTable;

/* Appends the lines for result `index` of the scorers.  A line starts with `name` and ends with `kept`. */
typedef void SequenceWriter(const SequenceTable *table, size_t index, StringView name, StringView kept,
                            Buffer *out);

struct SequenceTable {
    Filter filter;
    SequenceScorer *scorers;
    size_t scorer_count;
    void (*check)(const SequenceTable *table); /* optional; runs before each batch of results is written */
    SequenceWriter *write;
    const void *context;
    size_t sequences_per_task;
    Buffer saved_cells; /* if not empty, the --keep cells of a sequence whose first row has been released */
};

/* Reads the input and writes the table, then frees the scorers and closes the filter.  In `names`, a tab
 * precedes the name of each of the caller's columns. */
void sequence_table_run(SequenceTable *table, StringView names);

#endif
