/* The output of --segments and --bed: one line for each run of rows with the same label. */
#ifndef CLI_FILTER_SEGMENT_WRITER_H
#define CLI_FILTER_SEGMENT_WRITER_H

#include "cli/filter/filter.h"

typedef struct SegmentWriter SegmentWriter;

/* Whether the writer may read coordinates from the input lines. */
static inline bool segments_need_lines(const Options *options)
{
    return options->coordinates || (options->bed && !options->table.fasta);
}

SegmentWriter *segment_writer_new(Filter *filter); /* writes the header */
void segment_writer_free(SegmentWriter *writer);   /* accepts null */

/* Adds the states of the next rows, and writes every segment that is known to have ended.  With a `count` of
 * 0, only checks whether the sequence has ended at `first`. */
void segment_writer_add(SegmentWriter *writer, uint64_t first, size_t count, const State *path);

#endif
