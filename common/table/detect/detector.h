/* The state and the stages of format detection.  Lines are indexes into the lookahead. */
#ifndef TABLE_DETECT_DETECTOR_H
#define TABLE_DETECT_DETECTOR_H

#include "table/detect/format.h"
#include "table/fields.h"

#define NO_LINE SIZE_MAX

enum { MAX_DIALECTS = 6, MAX_ANNOTATIONS = 4 };

typedef struct {
    Lookahead lookahead;
    const TableRequest *request;
    CellSyntax *syntax;
    TableFormat *format;
    SplitLine line, next_line; /* scratch for every stage */
} Detector;

/* delimiter.c */

/* The dialect of -d, or else all dialects, the likeliest first and a single column last. */
size_t list_dialects(const TableOptions *options, Dialect *dialects);
/* The first dialect that splits `line`, which is left in detector->line. */
Dialect choose_dialect(Detector *detector, size_t line);
/* The dialect of most lines of the lookahead. */
Dialect vote_on_dialect(Detector *detector);
/* Splits `line` into detector->line and the next record into detector->next_line; false if there is no next
 * record.  The first gains an empty name if the rows start with R's row names or end with a delimiter. */
bool split_as_header(Detector *detector, size_t line, Dialect dialect);

/* column_sample.c */

/* Evidence of a column's decimal mark.  An ambiguous mark, as in 1,234, may also group thousands. */
typedef enum { MARK_COMMA = 1, MARK_POINT = 2, MARK_AMBIGUOUS_COMMA = 4, MARK_AMBIGUOUS_POINT = 8 } Marks;

typedef struct {
    size_t class_counts[CLASS_TEXT + 1];
    size_t integer_count, word_count; /* a word has no digit, and is no summary label */
    size_t date_count;                /* valid dates that start with a digit */
    size_t large_integer_count;       /* of three digits or more */
    double min, max;
    unsigned marks;
} ColumnSample;

/* Summarizes each column over the lines of the table's width from `first` on.  free() the result. */
ColumnSample *sample_columns(Detector *detector, size_t first);
CellClass get_column_class(const ColumnSample *sample);
/* The value of a cell, without the fraction if it has a decimal comma; NaN if it is no number. */
double estimate_number(const CellSyntax *syntax, const char *cell);

/* header.c.  These need format->dialect; all but the first also need format->column_classes. */

void classify_columns(Detector *detector);

/* How a line compares with the classes of the columns. */
typedef struct {
    bool has_table_width;
    bool is_title;      /* it is empty, has another width, or is one text cell padded to the table's width */
    size_t label_count; /* text cells above numbers or dates */
    size_t value_count; /* numbers and dates */
} LineShape;

/* Leaves the cells in detector->line. */
LineShape measure_line(Detector *detector, size_t line);
/* Whether `text` is a line of dashes, as databases and Markdown put below a header. */
bool is_rule(StringView text);
/* The line that is the header if the table has one, or NO_LINE. */
size_t find_header_candidate(Detector *detector);
/* The last comment that has the table's width and is no annotation, or NO_LINE. */
size_t find_commented_header(Detector *detector);
/* The first row of a file without a header.  It may start with #, and it may follow a title. */
size_t find_first_row(Detector *detector);
/* The last line that belongs to the header, which may be followed by units, tickers or descriptions. */
size_t find_header_end(Detector *detector, size_t header);
/* The number of text cells of `line` that no later line has in the same column. */
size_t count_unique_words(Detector *detector, size_t line, bool ignores_copies);

typedef enum { LINE_IS_ROW, LINE_IS_AMBIGUOUS, LINE_IS_HEADER } HeaderVerdict;

HeaderVerdict judge_header(Detector *detector, size_t line);

/* decimal_mark.c */

/* Completes the dialect from the rows that start at `first_row`. */
void detect_decimal_mark(Detector *detector, size_t first_row);

/* format.c and later_file.c */

/* Completes the dialect, and consumes the lines through `last_header_line`, or those before `first_row` if
 * `header` is NO_LINE. */
void start_rows(Detector *detector, size_t header, size_t last_header_line, size_t first_row);
bool detect_later_file(Detector *detector, const Layout *layout);

#endif
