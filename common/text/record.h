/* Records: the lines of a model or statistics file, as fields. */
#ifndef TEXT_RECORD_H
#define TEXT_RECORD_H

#include "base/input.h"
#include "base/memory.h"

#include <math.h>

static constexpr double TYPED_TOLERANCE = 1e-3; /* the error allowed in a sum of probabilities in a file */

/* fields[0] is the record's keyword. */
typedef struct {
    const StringView *fields;
    size_t count;
    SourceLocation location;
} Record;

/* Splits at tabs or, in a line with none, at spaces.  A blank or # line has no fields. */
Record record_split(StringView line, SourceLocation location, Scratch *fields);

/* On invalid input, these functions fail with a message that gives the record's location. */
void record_require_fields(const Record *record, size_t count,
                           const char *usage);                  /* fields after the keyword */
double record_parse_number(const Record *record, size_t field); /* a decimal or a fraction */
double record_parse_probability(const Record *record, size_t field);
size_t record_parse_index(const Record *record, size_t field, size_t minimum, size_t maximum);

/* These functions append a tab before each field. */
void record_add_text(Buffer *out, StringView text);
void record_add_numbers(Buffer *out, const double *values, size_t count);

/* Appends a complete record: its keyword, names and numbers. */
void record_add_line(Buffer *out, const char *keyword, const StringView *names, size_t name_count,
                     const double *values, size_t value_count);

/* Lines that are stored to be split later.  Zero-initialize a RecordList. */
typedef struct {
    size_t offset, length;
    uint64_t line;
} StoredLine;

typedef struct {
    Buffer text;
    StoredLine *lines;
    size_t count, capacity;
    const char *file;
} RecordList;

void record_list_add(RecordList *list, StringView line, SourceLocation location);
Record record_list_get_record(const RecordList *list, size_t index, Scratch *fields);
StringView record_list_get_line(const RecordList *list, size_t index);
void record_list_free(RecordList *list);

[[noreturn]] void reject_field_count(SourceLocation location, StringView keyword, size_t count,
                                     size_t expected, const char *usage);
[[noreturn]] void reject_duplicate_record(SourceLocation location, StringView keyword);

/* Stores a value in a zero-initialized element, and returns false if the element was already set.  A zero is
 * stored as -0, which marks the element as set. */
static inline bool store_once(double *slot, double value)
{
    const bool is_unset = *slot == 0 && !signbit(*slot);
    *slot = value == 0 ? -0.0 : value;
    return is_unset;
}

#endif
