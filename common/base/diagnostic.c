/* Formats and writes diagnostics, and draws the progress line. */
#include "base/diagnostic.h"

#include "base/cpu.h"
#include "base/string.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Messages are built on the stack, because one of them reports an allocation failure. */
enum { MESSAGE_BYTES = 4096, ESCAPE_BYTES = 4 };
enum { FIRST_DRAW_NS = 500000000, REDRAW_NS = 100000000 };

#define ERASE_LINE "\r\033[K"
static struct {
    const char *program;
    bool quiet, strict;
    void (*handler)(int status);
    atomic_uint_least64_t rejected_row_count;
} diag = {.program = "hmm"};

static pthread_mutex_t stderr_mutex = PTHREAD_MUTEX_INITIALIZER; /* protects stderr and `progress` */

static struct {
    bool enabled, drawn;
    char activity[64];
    uint64_t first_step, last_step;
    int64_t start_time, next_draw_time;
} progress;

void diag_setup(const char *program, bool quiet, bool strict)
{
    diag.program = program;
    diag.quiet = quiet;
    diag.strict = strict;
}

void diag_on_fatal_error(void (*handler)(int status))
{
    diag.handler = handler;
}

static void erase_progress_line(void)
{
    if (progress.drawn)
        fputs(ERASE_LINE, stderr);
    progress.drawn = false;
}

static char *write_escaped(char *out, const char *string)
{
    for (StringView text = {string, strnlen(string, MESSAGE_BYTES)}; text.length;) {
        uint32_t code_point;
        const size_t length = utf8_decode_printable(text, &code_point), consumed = length ? length : 1;
        const unsigned char byte = (unsigned char)text.bytes[0];
        if (length)
            out = (char *)memcpy(out, text.bytes, length) + length;
        else if (byte == '\t' || byte == '\n' || byte == '\r')
            out += sprintf(out, "\\%c", byte == '\t' ? 't' : byte == '\n' ? 'n' : 'r');
        else
            out += sprintf(out, "\\x%02x", byte);
        text = (StringView){text.bytes + consumed, text.length - consumed};
    }
    return out;
}

/* Each message is one write(), so that messages from the programs of a pipeline do not interleave. */
[[gnu::format(printf, 3, 0)]] static void write_message(SourceLocation location, const char *label,
                                                        const char *format, va_list arguments)
{
    char text[MESSAGE_BYTES], line[(2 * ESCAPE_BYTES + 1) * MESSAGE_BYTES];
    if (vsnprintf(text, sizeof text, format, arguments) >= (int)sizeof text)
        memcpy(text + sizeof text - sizeof "...", "...", sizeof "...");
    char *end = line + sprintf(line, "%s: ", diag.program);
    if (location.file) {
        end = write_escaped(end, location.file);
        end += location.line ? sprintf(end, ":%" PRIu64 ": ", location.line) : sprintf(end, ": ");
    }
    end = write_escaped(stpcpy(end, label), text);
    *end++ = '\n';
    pthread_mutex_lock(&stderr_mutex);
    erase_progress_line();
    fwrite(line, 1, (size_t)(end - line), stderr);
    pthread_mutex_unlock(&stderr_mutex);
}

/* The first thread to fail writes its message and exits.  Other threads block on the mutex. */
[[gnu::format(printf, 4, 0)]] [[noreturn]] static void exit_with_message(int status, SourceLocation location,
                                                                         const char *label,
                                                                         const char *format,
                                                                         va_list arguments)
{
    static pthread_mutex_t exit_mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&exit_mutex);
    if (diag.handler)
        diag.handler(status);
    write_message(location, label, format, arguments);
    _exit(status);
}

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exit_with_message(1, (SourceLocation){}, "", format, arguments);
}

void die_at(SourceLocation location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exit_with_message(1, location, "", format, arguments);
}

void die_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exit_with_message(2, (SourceLocation){}, "", format, arguments);
}

void reject_at(bool keep_going, SourceLocation location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!keep_going)
        exit_with_message(1, location, "", format, arguments);
    write_message(location, "", format, arguments);
    va_end(arguments);
    diag.rejected_row_count++;
}

uint64_t get_rejected_row_count(void)
{
    return diag.rejected_row_count;
}

void warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (diag.strict)
        exit_with_message(1, (SourceLocation){}, "warning (fatal under --strict): ", format, arguments);
    write_message((SourceLocation){}, "warning: ", format, arguments);
    va_end(arguments);
}

void notice(const char *format, ...)
{
    if (diag.quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_message((SourceLocation){}, "", format, arguments);
    va_end(arguments);
}

void progress_enable(bool enabled)
{
    const char *terminal_type = getenv("TERM");
    progress.enabled =
        enabled && !(terminal_type && strcmp(terminal_type, "dumb") == 0) && isatty(STDERR_FILENO);
}

void progress_clear(void)
{
    if (!progress.enabled)
        return;
    pthread_mutex_lock(&stderr_mutex);
    erase_progress_line();
    pthread_mutex_unlock(&stderr_mutex);
}

/* Truncated to the terminal's width, because a wrapped line cannot be redrawn. */
static void draw_progress_line(uint64_t step, uint64_t step_count, double loglik, double seconds)
{
    char line[256];
    const double rate = seconds > 0 ? (double)(step - progress.first_step) / seconds : 0;
    char *end = line + sprintf(line, "%.32s: %s %" PRIu64, diag.program, progress.activity, step);
    if (step_count)
        end += sprintf(end, "/%" PRIu64, step_count);
    if (!isnan(loglik))
        end += sprintf(end, ", loglik %.9g", loglik);
    if (rate > 0)
        end += sprintf(end, rate < 100 ? ", %.3g/s" : ", %.0f/s", rate);
    if (rate > 0 && step_count > step) {
        const long remaining = lround(fmin((double)(step_count - step) / rate, 1e9));
        sprintf(end, ", %ld:%02ld left", remaining / 60, remaining % 60);
    }
    struct winsize window = {};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, ERASE_LINE "%.*s", (window.ws_col ? window.ws_col : 80) - 1, line);
    progress.drawn = true;
}

void progress_report(const char *activity, uint64_t step, uint64_t step_count, double loglik)
{
    if (!progress.enabled)
        return;
    const int64_t now = clock_nanoseconds();
    pthread_mutex_lock(&stderr_mutex);
    if (!progress.next_draw_time)
        progress.next_draw_time = now + FIRST_DRAW_NS;
    if (step < progress.last_step ||
        strncmp(activity, progress.activity, sizeof progress.activity - 1) != 0) {
        snprintf(progress.activity, sizeof progress.activity, "%s", activity);
        progress.first_step = step;
        progress.start_time = now;
    }
    progress.last_step = step;
    if (now >= progress.next_draw_time) {
        progress.next_draw_time = now + REDRAW_NS;
        if (tcgetpgrp(STDERR_FILENO) == getpgrp()) /* a background job must not draw over the prompt */
            draw_progress_line(step, step_count, loglik, 1e-9 * (double)(now - progress.start_time));
    }
    pthread_mutex_unlock(&stderr_mutex);
}
