#include "speech/skip_report.h"

#include "base/memory.h"

#include <stdio.h>

static const char *const reasons[SKIP_REASON_COUNT] = {
    [SKIP_UNREADABLE] = "unreadable",
    [SKIP_NO_TRANSCRIPT] = "with no transcript",

    [SKIP_TOO_SHORT] = "too short for the transcript",

    [SKIP_UNALIGNED] = "that failed to align",
};

void skip_report_add(SkipReport *report, SkipReason reason, StringView utterance, const char *detail)
{
    if (report->counts[reason]++ < MAX_LISTED_NAMES || reason == SKIP_UNALIGNED)
        warning("utterance %.*s is left out: %s", VIEW_ARGS(utterance), detail);
}

void skip_report_summarize(SkipReport *report, size_t total)
{
    size_t skipped_count = 0;
    for (SkipReason reason = 0; reason < SKIP_REASON_COUNT; reason++)
        skipped_count += report->counts[reason];
    if (skipped_count == report->reported)
        return;
    report->reported = skipped_count;
    char summary[400];
    int length = 0;
    for (SkipReason reason = 0; reason < SKIP_REASON_COUNT; reason++)
        if (report->counts[reason])
            length += snprintf(summary + length, sizeof summary - (size_t)length, "%s%zu %s",
                               length ? ", " : "", report->counts[reason], reasons[reason]);
    if (skipped_count == total || skipped_count > MAX(1, total / 10))
        die("%zu of %zu utterances left out (%s), which is too many; correct or remove them", skipped_count,
            total, summary);
    warning("%zu of %zu utterances left out (%s)", skipped_count, total, summary);
}

void name_list_add(NameList *list, StringView name)
{
    const size_t length = strlen(list->shown), capacity = sizeof list->shown - length;
    if (list->count < MAX_LISTED_NAMES)
        snprintf(list->shown + length, capacity, "%s%.*s", list->count ? " " : "", VIEW_ARGS(name));
    else if (list->count == MAX_LISTED_NAMES)
        snprintf(list->shown + length, capacity, " ...");
    list->count++;
}
