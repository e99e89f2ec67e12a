/* Reports skipped utterances: a few produce warnings, and many fail the run. */
#ifndef SPEECH_SKIP_REPORT_H
#define SPEECH_SKIP_REPORT_H

#include "base/string.h"

typedef enum {
    SKIP_UNREADABLE,
    SKIP_NO_TRANSCRIPT,

    SKIP_TOO_SHORT,

    SKIP_UNALIGNED,
    SKIP_REASON_COUNT
} SkipReason;

/* Zero-initialize it. */
typedef struct {
    size_t counts[SKIP_REASON_COUNT];
    size_t reported;
} SkipReport;

/* Counts an utterance, and warns with `detail`.  Except for failed alignments, only the first few of each
 * reason get a warning. */
void skip_report_add(SkipReport *report, SkipReason reason, StringView utterance, const char *detail);

/* Prints the totals if they have changed, and exits if too many of `total` utterances are skipped. */
void skip_report_summarize(SkipReport *report, size_t total);

enum { MAX_LISTED_NAMES = 20 };

/* A list of names for a message, truncated after the first few.  Zero-initialize it. */
typedef struct {
    size_t count;
    char shown[400];
} NameList;

void name_list_add(NameList *list, StringView name);

static inline const char *get_plural_suffix(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
