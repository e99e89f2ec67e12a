/* Numbers to and from text, against strtod() and snprintf().  An argument multiplies the rounds. */
#include "check.h"

#include "base/memory.h"
#include "text/decimal.h"
#include "text/number.h"

#include <float.h>
#include <inttypes.h>

enum { ROUNDS = 6000, TEXT_CAPACITY = 400 };

static uint64_t draw_bits(void)
{
    return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static void check_text(const char *start, const char *end, const char *expected)
{
    const StringView actual = {start, (size_t)(end - start)};
    if (!view_is(actual, expected))
        fprintf(stderr, "wrote %.*s for %s\n", VIEW_ARGS(actual), expected);
    CHECK(view_is(actual, expected));
}

/* The copy has no padding, so the address sanitizer sees any read outside it. */
static bool parse_unpadded(const char *string, double *value)
{
    const size_t length = strlen(string);
    char *copy = duplicate(string, length, 1);
    const bool parsed = parse_number((StringView){copy, length}, value);
    free(copy);
    return parsed;
}

static void check_parse(const char *string)
{
    double actual = 0;
    const double expected = strtod(string, nullptr);
    const bool is_correct = parse_unpadded(string, &actual)
                                ? isfinite(expected) && get_double_bits(actual) == get_double_bits(expected)
                                : isinf(expected);
    if (!is_correct)
        fprintf(stderr, "read %s as %a, not %a\n", string, actual, expected);
    CHECK(is_correct);
}

static int count_significant_digits(const char *text)
{
    int count = 0, through_last_nonzero = 0;
    for (text += strcspn(text, "123456789"); *text && *text != 'e'; text++) {
        count += *text != '.';
        if (*text > '0')
            through_last_nonzero = count;
    }
    return through_last_nonzero;
}

/* It reads back, one digit fewer does not, and it is the nearest of its length if that one reads back. */
static void check_exact(double value)
{
    char text[NUMBER_CAPACITY], other[TEXT_CAPACITY];
    *format_exact(text, value) = '\0';
    CHECK(get_double_bits(strtod(text, nullptr)) == get_double_bits(value));
    const int digits = count_significant_digits(text);
    if (digits > 1) {
        snprintf(other, sizeof other, "%.*g", digits - 1, value);
        CHECK(strtod(other, nullptr) != value);
    }
    snprintf(other, sizeof other, "%.*g", digits, value);
    if (strtod(other, nullptr) == value && !strchr(other, '+'))
        check_text(text, text + strlen(text), other);
    if (isfinite(value))
        check_parse(text);
}

static void check_in_vector(double value, const char *expected)
{
    double values[MAX_LANES + 1] = {};
    G6Cell cells[LENGTH(values)];
    char actual[NUMBER_CAPACITY];
    const size_t lane = draw_bits() % LENGTH(values);
    values[lane] = value;
    prepare_g6_cells(values, LENGTH(values), cells);
    check_text(actual + 1, put_g6_cell(actual, &cells[lane]), expected);
    CHECK(actual[0] == '\t');
}

static void check_value(double value)
{
    char actual[NUMBER_CAPACITY], expected[TEXT_CAPACITY];
    if (isnan(value))
        return;
    snprintf(expected, sizeof expected, "%.6g", value);
    check_text(actual, format_g6(actual, value), expected);
    check_in_vector(value, expected);
    snprintf(expected, sizeof expected, "%.15g", value);
    check_text(actual, format_score(actual, value), expected);
    check_exact(value);
}

static void check_around(double value)
{
    check_value(value);
    check_value(nextafter(value, 0));
    check_value(-nextafter(value, INFINITY));
}

static void test_every_exponent(void)
{
    static const char *const edges[] = {"1", "9.999995", "9.99999501", "9.999999999999995"};
    char text[TEXT_CAPACITY];
    for (int power = -1074; power <= 1023; power++)
        check_around(ldexp(1, power));
    for (int power = -345; power <= 310; power++)
        for (size_t i = 0; i < LENGTH(edges); i++) {
            snprintf(text, sizeof text, "%se%d", edges[i], power);
            check_parse(text);
            check_around(strtod(text, nullptr));
        }
    check_around(DBL_MAX);
}

/* Random digits, often ending in a 5 just past what a format keeps. */
static void test_random_decimal(void)
{
    static const int lengths[] = {1, 3, 6, 6, 15, 15, 16, 18, 19, 40};
    char text[TEXT_CAPACITY], *end = text;
    const int length = lengths[draw_bits() % LENGTH(lengths)],
              point = (int)(draw_bits() % (uint64_t)(length + 1));
    for (int i = 0; i < length; i++) {
        if (i == point)
            *end++ = '.';
        *end++ = (char)('0' + draw_bits() % 10);
    }
    const int max_exponent = draw_bits() % 2 ? 10 : 330;
    sprintf(end, "%se%d", draw_bits() % 2 ? "5" : "",
            (int)(draw_bits() % (uint64_t)(2 * max_exponent)) - max_exponent);
    check_parse(text);
    check_value(strtod(text, nullptr));
    *end = '\0';
    check_parse(text);
}

/* Any double, and text on or beside the midpoint between it and the next. */
static void test_random_double(void)
{
    char text[TEXT_CAPACITY];
    const uint64_t bits = draw_bits();
    double value;
    memcpy(&value, &bits, sizeof value);
    check_value(value);
    check_value(ldexp((double)(draw_bits() % 100000), -(int)(draw_bits() % 30)));
    if (!isfinite(value))
        return;
    if (draw_bits() % 2)
        value = ldexp(drand48(), (int)(draw_bits() % 70));
    snprintf(text, sizeof text, "%.*Le", 16 + (int)(draw_bits() % 12),
             ((long double)value + nextafter(value, 0)) / 2);
    check_parse(text);
}

static void test_counts_and_cells(void)
{
    enum { MAX_CELLS = 19 };
    char actual[MAX_CELLS * NUMBER_CAPACITY], expected[MAX_CELLS * NUMBER_CAPACITY] = "", *end = expected;
    double values[MAX_CELLS];
    const size_t count = draw_bits() % (MAX_CELLS + 1);
    for (size_t i = 0; i < count; i++) {
        values[i] = exp(-pow(1000, drand48()) + 1);
        end += sprintf(end, "\t%.6g", values[i]);
    }
    check_text(actual, format_g6_cells(actual, values, count), expected);
    const uint64_t integer = draw_bits() >> draw_bits() % 64;
    sprintf(expected, "%" PRIu64, integer);
    check_text(actual, format_count(actual, integer), expected);
}

static void test_special_text(void)
{
    static const char *const numbers[] = {"-0",
                                          "+1",
                                          "1.",
                                          "-.5",
                                          "1E+2",
                                          "0e999999999999999999999",
                                          "1e-99999999999999999999",
                                          "9007199254740993",
                                          "0.000000000000000000000000000000012345678901234567890"};
    static const char *const non_numbers[] = {"",      "-",   ".",   "+.",  "e5",    "1e",         "1e+",
                                              "1.2.3", " 1",  "1 ",  "--1", "1,5",   "NA",         "1x",
                                              "0x10",  "inf", "nan", ".e1", "1e309", "0.1234567:", "1e1.5"};
    double value;
    char actual[NUMBER_CAPACITY];
    for (size_t i = 0; i < LENGTH(numbers); i++)
        check_parse(numbers[i]);
    for (size_t i = 0; i < LENGTH(non_numbers); i++)
        CHECK(!parse_unpadded(non_numbers[i], &value));
    check_text(actual, format_g6(actual, NAN), "NA");
    check_in_vector(NAN, "NA");
    check_text(actual, format_score(actual, -NAN), "NA");
    check_text(actual, format_exact(actual, NAN), "NA");
    check_text(actual, format_exact(actual, 1e6), "1000000");
    check_text(actual, format_exact(actual, 1e23), "1e+23");
}

static void repeat_test(void (*test)(void), long rounds)
{
    for (long round = 0; round < rounds; round++)
        test();
}

int main(int argc, char **argv)
{
    const long rounds = ROUNDS * (argc > 1 ? strtol(argv[1], nullptr, 10) : 1);
    srand48(1);
    RUN_TEST(test_special_text());
    RUN_TEST(test_every_exponent());
    RUN_TEST(repeat_test(test_random_decimal, rounds));
    RUN_TEST(repeat_test(test_random_double, rounds));
    RUN_TEST(repeat_test(test_counts_and_cells, rounds));
    return 0;
}
