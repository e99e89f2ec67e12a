/* Recognises dates and times of day in their common notations, and converts them to keys that sort by time.
 */
#ifndef TABLE_DATE_KEY_H
#define TABLE_DATE_KEY_H

#include "base/string.h"

enum { MIN_UNIX_TIME = 500000000 }; /* seconds in 1985; a larger number may be a Unix time */

/* Keys count seconds, in months of 31 days.  A date without a year has a key below MIN_YEAR_KEY. */
static constexpr double DAY_KEY = 86400;
static constexpr double YEAR_KEY = 12 * 31 * DAY_KEY;
static constexpr double MIN_YEAR_KEY = 1000 * YEAR_KEY;

/* 3/4/2027 has two interpretations: keys[0] takes the month first, and keys[1] the day.  An invalid
 * interpretation has the key NaN.  Time zones are ignored.  Returns false if neither is valid. */
bool parse_date_keys(StringView cell, double keys[2]);

#endif
