/* Running cases and programs, and reading what they print. */
#include "harness.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char directory[4096], command[512];
static long seed;
static int case_index;

#define FORMAT_INTO(text, format)                        \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        vsnprintf(text, sizeof text, format, arguments); \
        va_end(arguments);                               \
    } while (0)

void fail_case(const char *format, ...)
{
    char message[512];
    FORMAT_INTO(message, format);
    fprintf(stderr, "HMM_TEST_SEED=%ld, case %d: %s\n  cd %s; %s\n", seed, case_index, message, directory,
            command);
    _Exit(1);
}

static const char *get_environment(const char *name, const char *fallback)
{
    const char *const value = getenv(name);
    return value && *value ? value : fallback;
}

void run_cases(CaseFunction *run, int count)
{
    snprintf(directory, sizeof directory, "%s/hmm-test-XXXXXX", get_environment("TMPDIR", "/tmp"));
    if (!mkdtemp(directory) || chdir(directory) != 0)
        fail_case("cannot make a directory");
    seed = strtol(get_environment("HMM_TEST_SEED", "1"), nullptr, 10);
    for (const long end = seed + strtol(get_environment("HMM_TEST_ROUNDS", "1"), nullptr, 10); seed < end;
         seed++)
        for (case_index = 0; case_index < count; case_index++) {
            seed_generator((uint64_t)seed << 32 | (uint64_t)case_index);
            run(case_index);
        }
    static const char *const files[] = {"model", "table", "out", "errors"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        unlink(files[i]);
    rmdir(directory);
}

bool is_close(Real actual, Real expected, Real absolute, Real relative)
{
    return isinf(expected) ? actual == expected
                           : fabsl(actual - expected) <= absolute + relative * fabsl(expected);
}

static char *read_file(const char *path)
{
    struct stat status;
    FILE *const file = fopen(path, "r");
    if (!file || fstat(fileno(file), &status) != 0)
        fail_case("cannot open %s", path);
    char *const text = ref_allocate((size_t)status.st_size, 1);
    if (fread(text, 1, (size_t)status.st_size, file) != (size_t)status.st_size)
        fail_case("cannot read %s", path);
    fclose(file);
    return text;
}

[[noreturn]] static void exec_command(void)
{
    char *words[sizeof command / 2 + 1] = {strtok(command, " ")};
    for (size_t i = 0; words[i]; i++)
        words[i + 1] = strtok(nullptr, " ");
    if (words[0] && freopen("out", "w", stdout) && freopen("errors", "w", stderr))
        execvp(words[0], words);
    _Exit(127);
}

void run_program(int status, const char *format, ...)
{
    FORMAT_INTO(command, format);
    int result;
    const pid_t child = fork();
    if (child == 0)
        exec_command();
    if (child < 0 || waitpid(child, &result, 0) != child)
        fail_case("cannot run a program");
    if (!WIFEXITED(result) || WEXITSTATUS(result) != status)
        fail_case("wait status %#x, expected exit %d: %s", (unsigned)result, status, read_file("errors"));
}

OutputTable output_table_read(size_t rows)
{
    OutputTable output = {.text = read_file("out"), .rows = rows, .columns = 1};
    for (const char *c = output.text; *c && *c != '\n'; c++)
        output.columns += *c == '\t';
    const size_t cells = (rows + 1) * output.columns;
    output.cells = ref_allocate(cells, sizeof(char *));
    char *next = output.text;
    for (size_t i = 0; i < cells; i++) {
        output.cells[i] = next;
        while (*next && *next != '\t' && *next != '\n')
            next++;
        if (*next != ((i + 1) % output.columns ? '\t' : '\n'))
            fail_case("line %zu is ragged or missing", i / output.columns + 1);
        *next++ = '\0';
    }
    if (*next)
        fail_case("more than %zu rows", rows);
    return output;
}

void output_table_free(OutputTable *output)
{
    free(output->text);
    free(output->cells);
}

size_t find_output_column(const OutputTable *output, const char *format, ...)
{
    char name[64];
    FORMAT_INTO(name, format);
    for (size_t column = 0; column < output->columns; column++)
        if (strcmp(output->cells[column], name) == 0)
            return column;
    fail_case("no column %s", name);
}

const char *get_output_cell(const OutputTable *output, size_t row, size_t column)
{
    return output->cells[(row + 1) * output->columns + column];
}

int get_output_index(const OutputTable *output, size_t row, size_t column)
{
    return (int)strtol(get_output_cell(output, row, column) + 1, nullptr, 10);
}

static void check_cell(const OutputTable *output, size_t row, size_t column, Real expected, Real absolute,
                       Real relative)
{
    const char *const cell = get_output_cell(output, row, column);
    char *end;
    const double actual = strtod(cell, &end);
    if (end == cell || *end || !is_close(actual, expected, absolute, relative))
        fail_case("line %zu: %s is %s, expected %.15Lg", row + 2, output->cells[column], cell, expected);
}

void check_score_cell(const OutputTable *output, size_t row, size_t column, Real expected)
{
    check_cell(output, row, column, expected, 1e-9, 1e-11);
}

void check_rounded_cell(const OutputTable *output, size_t row, size_t column, Real expected, Real absolute)
{
    check_cell(output, row, column, expected, absolute, SIX_DIGITS);
}

void check_probability_columns(const OutputTable *output, const RefModel *model, const Real *probabilities,
                               Real relative)
{
    for (int label = 0; label < model->states; label++) {
        if (model->state[label].label != label)
            continue;
        const size_t column = find_output_column(output, "p_q%d", label);
        for (size_t t = 0; t < output->rows; t++)
            check_cell(output, t, column,
                       ref_label_sum(model, label, probabilities + t * (size_t)model->states), NEGLIGIBLE,
                       relative);
    }
}
