/* Recognizes headers, summaries and notes among the rows.  A table of byte pairs rejects almost every row
 * before any text is compared. */
#ifndef TABLE_LINE_FILTER_H
#define TABLE_LINE_FILTER_H

#include "table/cell.h"

enum { FIRST_PROBE = 1, SECOND_PROBE = 2 };

typedef struct {
    StringView header;   /* a canonical line without its newline; empty if a row may equal the header */
    StringView preamble; /* the canonical titles and annotations around the header, which may recur with it */
    size_t width;
    /* A key column has dates, or is the first and has numbers or identifiers with digits. */
    bool has_key, has_date_key;
    size_t key_field;
    const CellSyntax *syntax;

    /* Set by line_filter_prepare(). */
    size_t probe_cell;
    ptrdiff_t probe_offset;
    uint8_t *pairs; /* for each two bytes, the probes at which they are suspect; free() it */
} LineFilter;

void line_filter_prepare(LineFilter *filter);

typedef enum {
    LINE_ROW,
    LINE_HEADER,
    LINE_PREAMBLE,
    LINE_SUMMARY,
    LINE_OTHER_HEADER,
    LINE_WITHOUT_DATE
} LineType;

/* `line` is canonical and has no newline. */
LineType classify_line(const LineFilter *filter, StringView line);

/* False only for a LINE_ROW.  `starts` has the offsets in `text` of the line's cells.  The probes are at the
 * start and the end of the key, or without a key at the starts of the first and the last cell. */
static inline bool may_be_other_line(const LineFilter *filter, const char *text, const uint32_t *starts)
{
    uint16_t first, second;
    memcpy(&first, text + starts[filter->key_field], sizeof first);
    memcpy(&second, text + starts[filter->probe_cell] + filter->probe_offset, sizeof second);
    return (filter->pairs[first] & FIRST_PROBE) | (filter->pairs[second] & SECOND_PROBE);
}

/* The labels of summary rows, from the least to the most distinctive. */
typedef enum { NO_SUMMARY, SUMMARY_STATISTIC, SUMMARY_MEAN, SUMMARY_TOTAL } SummaryType;

SummaryType classify_summary_label(StringView cell);

#endif
