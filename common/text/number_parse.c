/* Text to double.  One exact operation converts short numbers (Clinger), a 128-bit product nearly all the
 * rest (Eisel and Lemire), and strtod() those too near a tie for that product to decide. */
#include "text/number.h"

#include "base/memory.h"
#include "text/decimal.h"

#include <math.h>

/* Below these, one more digit, or eight more, fit in 64 bits. */
static constexpr uint64_t ONE_DIGIT_LIMIT = 1'000'000'000'000'000'000;
static constexpr uint64_t EIGHT_DIGIT_LIMIT = 100'000'000'000;

/* digits * 10^power, and nonzero digits were dropped if `is_truncated`. */
typedef struct {
    uint64_t digits;
    int64_t power;
    bool is_truncated;
} Decimal;

static inline bool is_digit(char byte)
{
    return (unsigned char)(byte - '0') < 10;
}

/* The value of eight digits, or -1 if any byte is not one. */
static inline int64_t parse_eight_digits(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word ^= ZERO_DIGITS;
    if ((word | (word + 0x7676767676767676)) & 0x8080808080808080)
        return -1;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(word * 10000 + (word >> 32));
}

/* Appends a run of digits as if they stood before the point, and returns its end. */
static inline const char *parse_digits(Decimal *decimal, const char *at, const char *end)
{
    for (; at < end && is_digit(*at); at++)
        if (decimal->digits < ONE_DIGIT_LIMIT) {
            decimal->digits = decimal->digits * 10 + (uint64_t)(*at - '0');
        } else {
            decimal->power++;
            decimal->is_truncated |= *at != '0';
        }
    return at;
}

static inline const char *parse_fraction(Decimal *decimal, const char *start, const char *end)
{
    const char *at = start;
    for (int64_t eight;
         end - at >= 8 && decimal->digits < EIGHT_DIGIT_LIMIT && (eight = parse_eight_digits(at)) >= 0;
         at += 8)
        decimal->digits = decimal->digits * 100000000 + (uint64_t)eight;
    at = parse_digits(decimal, at, end);
    decimal->power -= at - start;
    return at;
}

/* Whether the text from `at` to `end` is an exponent. */
static inline bool parse_exponent(Decimal *decimal, const char *at, const char *end)
{
    if ((*at++ | ' ') != 'e' || at == end)
        return false;
    const bool negative = *at == '-';
    at += negative || *at == '+';
    const char *const start = at;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++)
        exponent = MIN(exponent * 10 + (*at - '0'), INT64_MAX / 100);
    decimal->power += negative ? -exponent : exponent;
    return at == end && at > start;
}

/* False near a tie, and outside the range of normal doubles. */
static inline bool convert_eisel_lemire(Decimal decimal, double *value)
{
    if (decimal.power < -MAX_POWER || decimal.power > MAX_POWER)
        return false;
    const int power = (int)decimal.power, zeros = __builtin_clzll(decimal.digits);
    const uint64_t top = (uint64_t)(multiply_high(decimal.digits << zeros, get_power_of_ten(power)) >> 64);
    const int dropped = 10 + (int)(top >> 63);
    /* The true product exceeds `top` by less than this. */
    const uint64_t max_error = decimal.is_truncated ? 2 + (UINT64_C(1) << zeros) : 2;
    const uint64_t half = UINT64_C(1) << (dropped - 1), rest = top & (2 * half - 1);
    const int exponent = get_binary_exponent(power) + 1 - zeros + dropped + FRACTION_BITS + EXPONENT_BIAS;
    if (half - rest < max_error || exponent < 1 || exponent > 2 * EXPONENT_BIAS)
        return false;
    const uint64_t bits = ((uint64_t)(exponent - 1) << FRACTION_BITS) + (top >> dropped) + (rest > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

static inline bool convert_decimal(Decimal decimal, double *value)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                   1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    constexpr int count = LENGTH(exact);
    if (decimal.digits < 1'000'000'000'000'000 && -count < decimal.power && decimal.power < count) {
        const double digits = (double)(int64_t)decimal.digits;
        *value = decimal.power < 0 ? digits / exact[-decimal.power] : digits * exact[decimal.power];
        return true;
    }
    *value = 0;
    return !decimal.digits || convert_eisel_lemire(decimal, value);
}

/* No program sets a locale, so strtod() reads a point. */
static double convert_with_strtod(StringView text)
{
    char *copy = view_copy(text);
    const double value = strtod(copy, nullptr);
    free(copy);
    return value;
}

bool parse_number(StringView text, double *value)
{
    if (!text.length)
        return false;
    const char *const end = text.bytes + text.length;
    const bool negative = *text.bytes == '-';
    const char *const start = text.bytes + (negative | (*text.bytes == '+'));
    Decimal decimal = {};
    const char *at = parse_digits(&decimal, start, end);
    const bool has_point = at < end && *at == '.';
    if (has_point)
        at = parse_fraction(&decimal, at + 1, end);
    if (at - start == has_point || (at < end && !parse_exponent(&decimal, at, end)))
        return false;
    double magnitude;
    if (convert_decimal(decimal, &magnitude))
        *value = magnitude * (1 - 2 * negative);
    else
        *value = convert_with_strtod(text);
    return isfinite(*value);
}
