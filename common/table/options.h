/* The settings of the table reader; see hmm-table(5).  An option that was not given is false or null. */
#ifndef TABLE_OPTIONS_H
#define TABLE_OPTIONS_H

#include "base/memory.h"
#include "base/string.h"

typedef struct {
    const char *fields, *sequence, *delimiter, *na, *weights, *labels, *keep, *emission;
    const char *decimal; /* "point" or "comma" */
    const char *comment; /* the prefix of comment lines */
    long skip;           /* the number of lines to skip at the start of each file */
    bool blank_lines, fasta, header, no_header, keep_going;
    bool interleaved, split_repeats, any_order;
    const char *implied_sequence; /* not an option: a column to prefer to `seq`, if the table has it */
    bool is_passthrough;          /* not an option: the file has a #table directive, so it is canonical */
} TableOptions;

#endif
