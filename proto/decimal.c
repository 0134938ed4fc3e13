#include "proto/decimal.h"

enum {
    MOST_DECIMAL_PLACES = 30
};

bool decimal_scan(const char **text, struct decimal *out)
{
    struct decimal number = {0};
    bool has_point = false;
    bool has_digit = false;
    const char *at = *text;
    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !has_point); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        number.exponent -= has_point;
        if (__builtin_mul_overflow(number.digits, 10, &number.digits) ||
            __builtin_add_overflow(number.digits, *at - '0', &number.digits) ||
            number.exponent < -MOST_DECIMAL_PLACES)
            return false;
    }
    *text = at;
    *out = number;
    return has_digit;
}

bool decimal_scale(struct decimal number, int64_t factor, int64_t *out)
{
    __int128 value = (__int128)number.digits * factor;
    for (int i = 0; i < number.exponent && value <= INT64_MAX; i++)
        value *= 10;
    for (int i = 0; i > number.exponent; i--)
        value = (value + 9) / 10;
    if (value > INT64_MAX)
        return false;
    *out = (int64_t)value;
    return true;
}
