#include "proto/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/decimal.h"
#include "runtime/base/mem.h"

/* Largest first. */
static const struct suffix {
    const char *text;
    int64_t factor;
    int exponent;
} suffixes[] = {
    {"Ei", 1LL << 60, 0}, {"E", 1000000000000000000, 0},
    {"Pi", 1LL << 50, 0}, {"P", 1000000000000000, 0},
    {"Ti", 1LL << 40, 0}, {"T", 1000000000000, 0},
    {"Gi", 1LL << 30, 0}, {"G", 1000000000, 0},
    {"Mi", 1LL << 20, 0}, {"M", 1000000, 0},
    {"Ki", 1LL << 10, 0}, {"k", 1000, 0},
    {"", 1, 0},           {"m", 1, -3},
    {"u", 1, -6},         {"n", 1, -9},
};

/* `e3` or `E-2`, and nothing after it. */
static bool read_exponent(const char *text, int *exponent)
{
    if (text[0] != 'e' && text[0] != 'E')
        return false;
    const char *digits = text + 1 + (text[1] == '+' || text[1] == '-');
    size_t count = strspn(digits, "0123456789");
    if (count == 0 || count > 2 || digits[count] != '\0')
        return false;
    *exponent = (int)strtol(text + 1, NULL, 10);
    return true;
}

/* The quantity is `number` times `factor`. */
static bool scan(const char *text, struct decimal *number, int64_t *factor)
{
    if (text == NULL)
        return false;
    text += *text == '+';
    if (!decimal_scan(&text, number))
        return false;
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        if (strcmp(text, suffixes[i].text) == 0) {
            number->exponent += suffixes[i].exponent;
            *factor = suffixes[i].factor;
            return true;
        }
    }
    int exponent;
    if (!read_exponent(text, &exponent))
        return false;
    number->exponent += exponent;
    *factor = 1;
    return true;
}

static bool parse(const char *text, int scale, int64_t *out)
{
    struct decimal number;
    int64_t factor;
    if (!scan(text, &number, &factor))
        return false;
    number.exponent += scale;
    return decimal_scale(number, factor, out);
}

bool quantity_parse_real(const char *text, double *out)
{
    bool negative = text[0] == '-' && text[1] != '+';
    struct decimal number;
    int64_t factor;
    if (!scan(text + negative, &number, &factor))
        return false;
    double power = 1;
    for (int i = abs(number.exponent); i > 0; i--)
        power *= 10;
    double whole = (double)(negative ? -number.digits : number.digits) * (double)factor;
    *out = number.exponent < 0 ? whole / power : whole * power;
    return true;
}

bool quantity_parse(const char *text, int64_t *units)
{
    return parse(text, 0, units);
}

bool quantity_parse_millis(const char *text, int64_t *millis)
{
    return parse(text, 3, millis);
}

struct quantity_text quantity_format(int64_t units)
{
    const struct suffix *suffix = suffixes;
    while (suffix->factor > 1 && (units == 0 || units % suffix->factor != 0))
        suffix++;
    struct quantity_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64 "%s", units / suffix->factor, suffix->text);
    return out;
}
