/* Diagnostics and the progress line, on stderr.  Each message is one line, `program: file:line: cause;
 * remedy`.  Control characters and invalid UTF-8 are escaped.  All functions are thread-safe. */
#ifndef BASE_DIAGNOSTIC_H
#define BASE_DIAGNOSTIC_H

#include <stdint.h>

/* A position in the input.  A null file or a zero line is omitted from the message. */
typedef struct {
    const char *file;
    uint64_t line;
} SourceLocation;

void diag_setup(const char *program, bool quiet, bool strict);
void diag_on_fatal_error(void (*handler)(int status)); /* called once, before the fatal message */

[[noreturn, gnu::format(printf, 1, 2)]] void die(const char *format, ...); /* exit 1 */
[[noreturn, gnu::format(printf, 2, 3)]] void die_at(SourceLocation location, const char *format, ...);
[[noreturn, gnu::format(printf, 1, 2)]] void die_usage(const char *format, ...); /* exit 2 */

/* Reports an invalid row.  Fatal unless keep_going; in that case the final exit status is 1. */
[[gnu::format(printf, 3, 4)]] void reject_at(bool keep_going, SourceLocation location, const char *format,
                                             ...);
uint64_t get_rejected_row_count(void);

[[gnu::format(printf, 1, 2)]] void warning(const char *format, ...); /* fatal under --strict */
[[gnu::format(printf, 1, 2)]] void notice(const char *format, ...);  /* suppressed under -q */

/* Shows `activity`, the step, `loglik` unless it is NaN, the rate, and the remaining time unless step_count
 * is 0.  Calls are cheap.  The line is drawn only on a terminal, and not under -q. */
void progress_report(const char *activity, uint64_t step, uint64_t step_count, double loglik);
void progress_enable(bool enabled);
void progress_clear(void); /* before writing to the terminal other than through this file */

#endif
