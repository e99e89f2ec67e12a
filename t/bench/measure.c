/*
 * measure REPORT COMMAND [ARG...]
 *
 * Runs a command, and writes its wall-clock seconds and peak resident
 * kilobytes to the file REPORT. A child's peak starts at its parent's size,
 * which is why the parent is this small program and not the runner.
 */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double get_monotonic_seconds(void)
{
    struct timespec t;

    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static int report_error(const char *context)
{
    perror(context);
    return 127;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: measure REPORT COMMAND [ARG...]\n", stderr);
        return 2;
    }

    double start = get_monotonic_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(report_error(argv[2]));
    }

    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return report_error("measure");
    double seconds = get_monotonic_seconds() - start;

    FILE *report = fopen(argv[1], "w");
    if (!report || fprintf(report, "%.9f %ld\n", seconds, usage.ru_maxrss) < 0 || fclose(report))
        return report_error(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
