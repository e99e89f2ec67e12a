/* Powers of ten, computed with 192 bits: the error of 342 steps stays far below the 128 that are kept. */
#include "text/decimal.h"

typedef struct {
    Uint128 high; /* its top bit is set */
    uint64_t low;
} Significand;

static Uint128 powers[2 * MAX_POWER + 1];

/* Multiplies by 10/8 or 10/16, whichever keeps the top bit set. */
static Significand multiply_by_ten(Significand x)
{
    const int shift = x.high + (x.high >> 2) < x.high;
    const Uint128 low = ((Uint128)x.low * 5 + ((x.high & 7) * 5 << 64)) >> (2 + shift);
    return (Significand){((x.high >> 3) * 5 << (1 - shift)) + (low >> 64), (uint64_t)low};
}

/* Multiplies by 8/10 or 16/10, likewise. */
static Significand divide_by_ten(Significand x)
{
    const Uint128 fifth = x.high / 5;
    const int shift = fifth >> 125 ? 2 : 3;
    const Uint128 low = (((x.high - 5 * fifth) << 64 | x.low) << shift) / 5;
    return (Significand){(fifth << shift) + (low >> 64), (uint64_t)low};
}

static void fill_powers(void)
{
    Significand up = {(Uint128)1 << 127, 0}, down = up;
    for (int power = 0; power <= MAX_POWER; power++, up = multiply_by_ten(up), down = divide_by_ten(down)) {
        powers[MAX_POWER + power] = up.high;
        powers[MAX_POWER - power] = down.high;
    }
}

Uint128 get_power_of_ten(int power)
{
    static LazyTable table = {.once = PTHREAD_ONCE_INIT};
    ensure_filled(&table, fill_powers);
    return powers[MAX_POWER + power];
}
