/* Checks for the C tests.  The first that fails says where and why, and exits 1. */
#ifndef UNIT_CHECK_H
#define UNIT_CHECK_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *check_context = ""; /* names the current case in the message of a failure */

#define CHECK(condition) check_true(condition, #condition, __FILE__, __LINE__)

/* The tolerance is absolute up to a magnitude of 1, and relative above.  An infinity is near only itself,
 * and NaN is near nothing. */
#define CHECK_NEAR(actual, expected, tolerance) \
    check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)

/* Runs one test and reports it under the text of the call, as t/run expects. */
#define RUN_TEST(...) (begin_test(#__VA_ARGS__), (void)(__VA_ARGS__), end_test())

/* The name goes out first, so that a crash is attributed to its test. */
static inline void begin_test(const char *name)
{
    printf("test %s\n", name);
    fflush(stdout);
}

static inline void end_test(void)
{
    puts("passed");
    fflush(stdout);
}

static inline void check_true(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s %s\n", file, line, text, check_context);
    _Exit(1);
}

static inline void check_near(double actual, double expected, double tolerance, const char *text,
                              const char *file, int line)
{
    if (actual == expected ||
        (isfinite(expected) && fabs(actual - expected) <= tolerance * fmax(1, fabs(expected))))
        return;
    fprintf(stderr, "%s:%d: %s is %.17g, not %.17g within %g %s\n", file, line, text, actual, expected,
            tolerance, check_context);
    _Exit(1);
}

#endif
