/* Cedar's extensions: IP addresses, decimals, and times. */
#include <string.h>

#include "proto/calendar.h"
#include "proto/cedar/operation.h"
#include "proto/egress/ip.h"
#include "proto/excerpt.h"

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
    DECIMAL_PLACES = 4,
    DECIMAL_ONE = 10000,
    ADDRESS_TEXT_LIMIT = 43,
};

/* Reading. Each moves past what it reads. */

static bool skip(const char **text, char c)
{
    bool there = **text == c;
    *text += there;
    return there;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads one digit or more. The sign comes first, so that the least number fits. */
static bool read_integer(const char **text, int sign, int64_t *out)
{
    bool fits = is_digit(**text);
    for (*out = 0; fits && is_digit(**text); ++*text)
        fits = !__builtin_mul_overflow(*out, 10, out) &&
               !__builtin_add_overflow(*out, sign * (**text - '0'), out);
    return fits;
}

/* Reads exactly `width` digits, which make a number below `bound`. */
static bool read_fixed(const char **text, int width, int bound, int *out)
{
    for (*out = 0; width > 0 && is_digit(**text); width--)
        *out = *out * 10 + *(*text)++ - '0';
    return width == 0 && *out < bound;
}

static bool add_units(int64_t *total, int64_t count, int64_t unit)
{
    return !__builtin_mul_overflow(count, unit, &count) &&
           !__builtin_add_overflow(*total, count, total);
}

static struct cedar_value malformed(const struct cedar_call *call, enum cedar_type type,
                                    const char *example)
{
    return cedar_error(call->run->arena, "%s is not %s, or is out of range; write one like %s",
                       excerpt(call->left.bytes).text, cedar_type_name(type), example);
}

static struct cedar_value construct(const struct cedar_call *call, enum cedar_type type,
                                    bool (*read)(const char **text, int64_t *out),
                                    const char *example)
{
    const char *text = call->left.bytes;
    int64_t number = 0;
    call->run->cost += call->left.weight;
    if (read(&text, &number) && text == call->left.bytes + call->left.count)
        return cedar_number(type, number);
    return malformed(call, type, example);
}

/* Decimals. */

static bool read_decimal(const char **text, int64_t *out)
{
    int sign = skip(text, '-') ? -1 : 1;
    int64_t whole;
    if (!read_integer(text, sign, &whole) || !skip(text, '.') || !is_digit(**text))
        return false;
    for (int i = 0; i < DECIMAL_PLACES; i++)
        *out = *out * 10 + (is_digit(**text) ? sign * (*(*text)++ - '0') : 0);
    return add_units(out, whole, DECIMAL_ONE);
}

static struct cedar_value decimal(const struct cedar_call *call)
{
    return construct(call, CEDAR_DECIMAL, read_decimal, "12.3456");
}

/* Times. */

static bool read_duration(const char **text, int64_t *out)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1}};
    int sign = skip(text, '-') ? -1 : 1;
    size_t unit = 0;
    do {
        int64_t count;
        if (!read_integer(text, sign, &count))
            return false;
        size_t length = strspn(*text, "dhms");
        while (unit < COUNT(units) &&
               (strlen(units[unit].name) != length || memcmp(*text, units[unit].name, length) != 0))
            unit++;
        if (unit == COUNT(units) || !add_units(out, count, units[unit++].ms))
            return false;
        *text += length;
    } while (is_digit(**text));
    return true;
}

/* Reads `Z`, `+hhmm` or `-hhmm`, and moves the time to UTC. */
static bool read_zone(const char **text, int64_t *time)
{
    if (skip(text, 'Z'))
        return true;
    int64_t sign = skip(text, '+') ? -1 : skip(text, '-');
    int hours, minutes;
    return sign != 0 && read_fixed(text, 2, 24, &hours) && read_fixed(text, 2, 60, &minutes) &&
           add_units(time, sign * (hours * 60 + minutes), MINUTE_MS);
}

static bool read_datetime(const char **text, int64_t *out)
{
    struct calendar_date date;
    if (!read_fixed(text, 4, 10000, &date.year) || !skip(text, '-') ||
        !read_fixed(text, 2, 13, &date.month) || !skip(text, '-') ||
        !read_fixed(text, 2, 32, &date.day) || !calendar_is_valid(date))
        return false;
    *out = calendar_days(date) * DAY_MS;
    if (!skip(text, 'T'))
        return true;

    int hour, minute, second;
    int ms = 0;
    if (!read_fixed(text, 2, 24, &hour) || !skip(text, ':') || !read_fixed(text, 2, 60, &minute) ||
        !skip(text, ':') || !read_fixed(text, 2, 60, &second) ||
        (skip(text, '.') && !read_fixed(text, 3, SECOND_MS, &ms)))
        return false;
    *out += hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS + ms;
    return read_zone(text, out);
}

static struct cedar_value duration(const struct cedar_call *call)
{
    return construct(call, CEDAR_DURATION, read_duration, "1d2h3m4s5ms");
}

static struct cedar_value datetime(const struct cedar_call *call)
{
    return construct(call, CEDAR_DATETIME, read_datetime, "2026-01-31 or 2026-01-31T12:00:00Z");
}

static struct cedar_value out_of_range(const struct cedar_call *call)
{
    return cedar_error(call->run->arena, "the time does not fit in 64 bits of milliseconds");
}

static struct cedar_value offset(const struct cedar_call *call)
{
    int64_t time;
    if (__builtin_add_overflow(call->left.number, call->right.number, &time))
        return out_of_range(call);
    return cedar_number(CEDAR_DATETIME, time);
}

static struct cedar_value since(const struct cedar_call *call)
{
    int64_t span;
    if (__builtin_sub_overflow(call->left.number, call->right.number, &span))
        return out_of_range(call);
    return cedar_number(CEDAR_DURATION, span);
}

static struct cedar_value to_date(const struct cedar_call *call)
{
    int64_t midnight = 0;
    if (!add_units(&midnight, calendar_floor(call->left.number, DAY_MS), DAY_MS))
        return out_of_range(call);
    return cedar_number(CEDAR_DATETIME, midnight);
}

static struct cedar_value to_time(const struct cedar_call *call)
{
    return cedar_number(CEDAR_DURATION, (call->left.number % DAY_MS + DAY_MS) % DAY_MS);
}

static struct cedar_value to_units(const struct cedar_call *call)
{
    return cedar_number(CEDAR_LONG, call->left.number / call->detail);
}

/* Addresses. Cedar keeps the two families apart: ::ffff:a00:1 is not 10.0.0.1. */

struct address {
    struct ip_range range;
    unsigned version;
};

static const struct address *address_of(struct cedar_value value)
{
    return (const void *)value.bytes;
}

static struct cedar_value ip(const struct cedar_call *call)
{
    const char *text = call->left.bytes;
    struct address address = {0};
    if (call->left.count <= ADDRESS_TEXT_LIMIT && strlen(text) == call->left.count &&
        ip_range_parse(text, &address.range, NULL) == 0)
        address.version = strchr(text, ':') == NULL ? 4 : strchr(text, '.') == NULL ? 6 : 0;
    if (address.version == 0)
        return malformed(call, CEDAR_IP, "10.0.0.1, 10.0.0.0/8 or fd00::/8");
    return cedar_text(CEDAR_IP, arena_copy(call->run->arena, &address, sizeof address),
                      sizeof address);
}

static bool is_within(const struct address *part, const struct address *whole)
{
    return part->version == whole->version && part->range.bits >= whole->range.bits &&
           ip_range_holds(&whole->range, &part->range.first);
}

static struct cedar_value is_in_range(const struct cedar_call *call)
{
    return cedar_bool(is_within(address_of(call->left), address_of(call->right)));
}

static struct cedar_value is_version(const struct cedar_call *call)
{
    return cedar_bool(address_of(call->left)->version == call->detail);
}

enum {
    LOOPBACK,
    MULTICAST
};

static struct cedar_value is_special(const struct cedar_call *call)
{
    static const struct address ranges[][2] = {
        [LOOPBACK] = {{{{{[10] = 0xff, 0xff, 127}}, 96 + 8}, 4}, {{{{[15] = 1}}, 128}, 6}},
        [MULTICAST] = {{{{{[10] = 0xff, 0xff, 224}}, 96 + 4}, 4}, {{{{0xff}}, 8}, 6}},
    };
    const struct address *address = address_of(call->left);
    return cedar_bool(is_within(address, &ranges[call->detail][address->version == 6]));
}

#define METHOD CEDAR_EXTENSION_METHOD

const struct cedar_operation cedar_extensions[] = {
    {"ip", CEDAR_FUNCTION, CEDAR_STRING, 0, ip, 0},
    {"isIpv4", METHOD, CEDAR_IP, 0, is_version, 4},
    {"isIpv6", METHOD, CEDAR_IP, 0, is_version, 6},
    {"isLoopback", METHOD, CEDAR_IP, 0, is_special, LOOPBACK},
    {"isMulticast", METHOD, CEDAR_IP, 0, is_special, MULTICAST},
    {"isInRange", METHOD, CEDAR_IP, CEDAR_IP, is_in_range, 0},

    {"decimal", CEDAR_FUNCTION, CEDAR_STRING, 0, decimal, 0},
    {"lessThan", METHOD, CEDAR_DECIMAL, CEDAR_DECIMAL, cedar_comparison, CEDAR_LESS},
    {"lessThanOrEqual", METHOD, CEDAR_DECIMAL, CEDAR_DECIMAL, cedar_comparison,
     CEDAR_LESS | CEDAR_EQUAL},
    {"greaterThan", METHOD, CEDAR_DECIMAL, CEDAR_DECIMAL, cedar_comparison, CEDAR_GREATER},
    {"greaterThanOrEqual", METHOD, CEDAR_DECIMAL, CEDAR_DECIMAL, cedar_comparison,
     CEDAR_GREATER | CEDAR_EQUAL},

    {"datetime", CEDAR_FUNCTION, CEDAR_STRING, 0, datetime, 0},
    {"offset", METHOD, CEDAR_DATETIME, CEDAR_DURATION, offset, 0},
    {"durationSince", METHOD, CEDAR_DATETIME, CEDAR_DATETIME, since, 0},
    {"toDate", METHOD, CEDAR_DATETIME, 0, to_date, 0},
    {"toTime", METHOD, CEDAR_DATETIME, 0, to_time, 0},

    {"duration", CEDAR_FUNCTION, CEDAR_STRING, 0, duration, 0},
    {"toMilliseconds", METHOD, CEDAR_DURATION, 0, to_units, 1},
    {"toSeconds", METHOD, CEDAR_DURATION, 0, to_units, SECOND_MS},
    {"toMinutes", METHOD, CEDAR_DURATION, 0, to_units, MINUTE_MS},
    {"toHours", METHOD, CEDAR_DURATION, 0, to_units, HOUR_MS},
    {"toDays", METHOD, CEDAR_DURATION, 0, to_units, DAY_MS},
    {0},
};
