#include "proto/cel/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/calendar.h"
#include "proto/cel/time.h"

/* A magnitude: d.ddd times ten to the exponent. */
struct shortest {
    char digits[32];
    int count, exponent;
};

static struct shortest shortest(double real)
{
    struct shortest out = {.count = fabs(real) < DBL_MIN ? 1 : DBL_DIG};
    for (;; out.count++) {
        snprintf(out.digits, sizeof out.digits, "%#.*e", out.count - 1, fabs(real));
        if (strtod(out.digits, NULL) == fabs(real))
            break;
    }
    out.exponent = (int)strtol(strchr(out.digits, 'e') + 1, NULL, 10);
    memmove(out.digits + 1, out.digits + 2, (size_t)out.count - 1);
    while (out.count > 1 && out.digits[out.count - 1] == '0')
        out.count--;
    out.digits[out.count] = '\0';
    return out;
}

static void add_positional(struct buf *out, const struct shortest *number)
{
    for (int i = number->exponent < 0 ? number->exponent : 0;
         i < number->count || i <= number->exponent; i++) {
        if (i == number->exponent + 1)
            buf_add_char(out, '.');
        buf_add(out, i >= 0 && i < number->count ? &number->digits[i] : "0", 1);
    }
}

void cel_print_plain(struct buf *out, double real)
{
    struct shortest number = shortest(real);
    buf_add_text(out, signbit(real) ? "-" : "");
    add_positional(out, &number);
}

/* As Go's %g, which is what cel-go uses. */
static void print_double(struct buf *out, double real)
{
    if (!isfinite(real)) {
        buf_add_text(out, isnan(real) ? "NaN" : real > 0 ? "+Inf" : "-Inf");
        return;
    }
    struct shortest number = shortest(real);
    buf_add_text(out, signbit(real) ? "-" : "");
    if (number.exponent >= -4 && number.exponent < 6)
        add_positional(out, &number);
    else
        buf_printf(out, "%c%s%se%+03d", number.digits[0], number.count > 1 ? "." : "",
                   number.digits + 1, number.exponent);
}

static void add_fraction(struct buf *out, int64_t nanos)
{
    int places = 9;
    for (; nanos != 0 && nanos % 10 == 0; nanos /= 10)
        places--;
    if (nanos != 0)
        buf_printf(out, ".%0*" PRId64, places, nanos);
}

static void print_timestamp(struct buf *out, struct cel_time time)
{
    int64_t days = calendar_floor(time.seconds, SECONDS_PER_DAY);
    int second = (int)(time.seconds - days * SECONDS_PER_DAY);
    struct calendar_date date = calendar_date(days);
    buf_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d", date.year, date.month, date.day, second / 3600,
               second / 60 % 60, second % 60);
    add_fraction(out, time.nanos);
    buf_add_char(out, 'Z');
}

static void print_duration(struct buf *out, int64_t nanos)
{
    buf_printf(out, "%s%lld", nanos < 0 ? "-" : "", llabs(nanos / NANOS_PER_SECOND));
    add_fraction(out, llabs(nanos % NANOS_PER_SECOND));
    buf_add_char(out, 's');
}

bool cel_print(struct buf *out, struct cel_value value)
{
    switch (value.kind) {
    case CEL_NULL:
        buf_add_text(out, "null");
        return true;
    case CEL_BOOL:
        buf_add_text(out, value.boolean ? "true" : "false");
        return true;
    case CEL_INT:
        buf_printf(out, "%" PRId64, value.integer);
        return true;
    case CEL_UINT:
        buf_printf(out, "%" PRIu64, value.natural);
        return true;
    case CEL_DOUBLE:
        print_double(out, value.real);
        return true;
    case CEL_TIMESTAMP:
        print_timestamp(out, value.time);
        return true;
    case CEL_DURATION:
        print_duration(out, value.integer);
        return true;
    case CEL_TYPE:
        buf_add_text(out, cel_type_name(value.type));
        return true;
    default:
        return false;
    }
}
