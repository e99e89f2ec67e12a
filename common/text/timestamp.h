/* ISO 8601 calendar dates and times. */
#ifndef TEXT_TIMESTAMP_H
#define TEXT_TIMESTAMP_H

#include "base/string.h"

/* Parses 2027-01-31, 2027-01 or 20270131, with an optional time such as T12:30:05.25 or " 1230", and an
 * optional offset such as Z, +01:00 or " UTC".  Sets *days to the days since 1970-01-01 UTC in the proleptic
 * Gregorian calendar.  A time without an offset is taken as UTC.  Returns false for any other text. */
bool parse_timestamp(StringView text, double *days);

#endif
