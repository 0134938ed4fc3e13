#include "proto/cel/time.h"

#include <ctype.h>

#include "proto/calendar.h"
#include "proto/cel/function.h"
#include "proto/cel/scan.h"
#include "proto/cel/zone.h"

#define FIRST_SECOND INT64_C(-62135596800)
#define LAST_SECOND INT64_C(253402300799)

enum field {
    YEAR,
    MONTH,
    DAY_OF_YEAR,
    DAY_OF_MONTH,
    DATE,
    DAY_OF_WEEK,
    HOURS,
    MINUTES,
    SECONDS,
    MILLISECONDS,
    FIELD_COUNT
};

__int128 cel_time_nanos(struct cel_value value)
{
    if (value.kind == CEL_DURATION)
        return value.integer;
    return (__int128)value.time.seconds * NANOS_PER_SECOND + value.time.nanos;
}

struct cel_value cel_time_from_nanos(struct cel_run *run, enum cel_kind kind, __int128 nanos)
{
    if (kind == CEL_DURATION && nanos != (int64_t)nanos)
        return cel_error(run, "the duration is out of range");
    if (kind == CEL_DURATION)
        return (struct cel_value){CEL_DURATION, .integer = (int64_t)nanos};
    __int128 seconds = nanos / NANOS_PER_SECOND - (nanos % NANOS_PER_SECOND < 0);
    if (seconds < FIRST_SECOND || seconds > LAST_SECOND)
        return cel_error(run, "the timestamp is out of range");
    struct cel_time time = {(int64_t)seconds, (int32_t)(nanos - seconds * NANOS_PER_SECOND)};
    return (struct cel_value){CEL_TIMESTAMP, .time = time};
}

/* Reads the digits after a point into a fraction that starts as 0/1. False if there are none. */
static bool scan_fraction(struct cel_text *rest, __int128 *numerator, __int128 *denominator)
{
    bool any = isdigit(scan_peek(rest));
    for (int digit; scan_number(rest, 1, 1, &digit);) {
        if (*denominator <= INT64_MAX) {
            *numerator = *numerator * 10 + digit;
            *denominator *= 10;
        }
    }
    return any;
}

static bool scan_date(struct cel_text *rest, struct calendar_date *date)
{
    return scan_number(rest, 4, 4, &date->year) && scan_text(rest, "-") &&
           scan_number(rest, 2, 2, &date->month) && scan_text(rest, "-") &&
           scan_number(rest, 2, 2, &date->day) && calendar_is_valid(*date);
}

/* Reads HH:MM, as seconds. */
static bool scan_clock(struct cel_text *rest, int *seconds)
{
    int hour, minute;
    if (!scan_number(rest, 2, 2, &hour) || !scan_text(rest, ":") ||
        !scan_number(rest, 2, 2, &minute))
        return false;
    *seconds = hour * 3600 + minute * 60;
    return hour < 24 && minute < 60;
}

/* Reads +HH:MM or -HH:MM, with or without the plus, as all that is left. */
static bool is_offset(struct cel_text rest, int *seconds)
{
    bool negative = !scan_text(&rest, "+") && scan_text(&rest, "-");
    if (!scan_clock(&rest, seconds))
        return false;
    *seconds = negative ? -*seconds : *seconds;
    return rest.length == 0;
}

static bool read_timestamp(struct cel_text rest, __int128 *nanos)
{
    struct calendar_date date;
    int clock, second;
    if (!scan_date(&rest, &date) || !scan_text(&rest, "T") || !scan_clock(&rest, &clock) ||
        !scan_text(&rest, ":") || !scan_number(&rest, 2, 2, &second) || second > 59)
        return false;
    __int128 numerator = 0, denominator = 1;
    if (scan_text(&rest, ".") && !scan_fraction(&rest, &numerator, &denominator))
        return false;
    int offset = 0;
    if (!cel_text_equal(rest, cel_text_of("Z")) && !is_offset(rest, &offset))
        return false;
    __int128 seconds = calendar_days(date) * SECONDS_PER_DAY + clock + second - offset;
    *nanos = seconds * NANOS_PER_SECOND + numerator * NANOS_PER_SECOND / denominator;
    return !isdigit(scan_peek(&rest));
}

/* Reads one part of a duration, such as 1.5h, and adds it to *nanos. */
static bool scan_term(struct cel_text *rest, __int128 *nanos)
{
    static const struct {
        char name[4];
        int64_t nanos;
    } units[] = {
        {"ns", 1},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ms", 1000000},
        {"s", NANOS_PER_SECOND},
        {"m", 60 * NANOS_PER_SECOND},
        {"h", 3600 * NANOS_PER_SECOND},
    };
    bool any = isdigit(scan_peek(rest));
    __int128 whole = 0, numerator = 0, denominator = 1;
    for (int digit; scan_number(rest, 1, 1, &digit);) {
        if (whole <= UINT64_MAX) /* Beyond that, it is out of range in any unit. */
            whole = whole * 10 + digit;
    }
    if (scan_text(rest, "."))
        any |= scan_fraction(rest, &numerator, &denominator);
    for (size_t i = 0; any && i < COUNT(units); i++) {
        if (!scan_text(rest, units[i].name))
            continue;
        if (*nanos <= UINT64_MAX)
            *nanos += whole * units[i].nanos + numerator * units[i].nanos / denominator;
        return true;
    }
    return false;
}

static bool read_duration(struct cel_text rest, __int128 *nanos)
{
    bool negative = !scan_text(&rest, "+") && scan_text(&rest, "-");
    *nanos = 0;
    if (cel_text_equal(rest, cel_text_of("0")))
        return true;
    do {
        if (!scan_term(&rest, nanos))
            return false;
    } while (rest.length > 0);
    *nanos = negative ? -*nanos : *nanos;
    return true;
}

/* The variant is the kind that is wanted. */
static struct cel_value convert(const struct cel_call *call)
{
    struct cel_value given = call->args[0];
    enum cel_kind kind = (enum cel_kind)call->variant;
    if (given.kind == kind)
        return given;
    if (given.kind == CEL_INT)
        return cel_time_from_nanos(call->run, kind, (__int128)given.integer * NANOS_PER_SECOND);
    if (!cel_spend(call->run, given.text.length))
        return cel_spent();
    __int128 nanos;
    if (kind == CEL_DURATION ? read_duration(given.text, &nanos)
                             : read_timestamp(given.text, &nanos))
        return cel_time_from_nanos(call->run, kind, nanos);
    return cel_error(call->run, "%s is not a %s", cel_excerpt(given.text).text,
                     kind == CEL_DURATION ? "duration, such as 1h30m"
                                          : "timestamp, such as 2026-01-31T12:00:00Z");
}

static struct cel_value prepare_zone(struct cel_run *run, struct cel_text name)
{
    int offset = 0;
    if (name.length == 0 || cel_text_equal(name, cel_text_of("UTC")) || is_offset(name, &offset))
        return cel_zone_fixed(run, offset);
    return cel_zone_named(run, name);
}

static struct cel_value timestamp_field(const struct cel_call *call)
{
    struct cel_time time = call->args[0].time;
    if (call->count > 1 && call->prepared == NULL)
        return cel_error(call->run, "named time zones are not available here");
    if (call->count > 1)
        time.seconds += cel_zone_offset(call->prepared, time.seconds);
    int64_t days = calendar_floor(time.seconds, SECONDS_PER_DAY);
    int64_t second = time.seconds - days * SECONDS_PER_DAY;
    struct calendar_date date = calendar_date(days);
    const int64_t fields[FIELD_COUNT] = {
        [YEAR] = date.year,
        [MONTH] = date.month - 1,
        [DAY_OF_YEAR] = days - calendar_days((struct calendar_date){date.year, 1, 1}),
        [DAY_OF_MONTH] = date.day - 1,
        [DATE] = date.day,
        [DAY_OF_WEEK] = calendar_weekday(days),
        [HOURS] = second / 3600,
        [MINUTES] = second / 60 % 60,
        [SECONDS] = second % 60,
        [MILLISECONDS] = time.nanos / 1000000,
    };
    return cel_int(fields[call->variant]);
}

/* The milliseconds are those within the second; the others are the whole duration in that unit. */
static struct cel_value duration_field(const struct cel_call *call)
{
    int64_t millis = call->args[0].integer / 1000000;
    const int64_t fields[FIELD_COUNT] = {
        [HOURS] = millis / 3600000,
        [MINUTES] = millis / 60000,
        [SECONDS] = millis / 1000,
        [MILLISECONDS] = millis % 1000,
    };
    return cel_int(fields[call->variant]);
}

// clang-format off
#define OF_TIMESTAMP(name, field) \
    {name, "t.", timestamp_field, .variant = (field)}, \
    {name, "t.s", timestamp_field, .variant = (field), .prepare = prepare_zone}
#define OF_EITHER(name, field) \
    OF_TIMESTAMP(name, field), {name, "D.", duration_field, .variant = (field)}
// clang-format on

const struct cel_function cel_time_functions[] = {
    {"timestamp", "s", convert, .variant = CEL_TIMESTAMP},
    {"timestamp", "i", convert, .variant = CEL_TIMESTAMP},
    {"timestamp", "t", convert, .variant = CEL_TIMESTAMP},
    {"duration", "s", convert, .variant = CEL_DURATION},
    {"duration", "D", convert, .variant = CEL_DURATION},
    OF_TIMESTAMP("getFullYear", YEAR),
    OF_TIMESTAMP("getMonth", MONTH),
    OF_TIMESTAMP("getDayOfYear", DAY_OF_YEAR),
    OF_TIMESTAMP("getDayOfMonth", DAY_OF_MONTH),
    OF_TIMESTAMP("getDate", DATE),
    OF_TIMESTAMP("getDayOfWeek", DAY_OF_WEEK),
    OF_EITHER("getHours", HOURS),
    OF_EITHER("getMinutes", MINUTES),
    OF_EITHER("getSeconds", SECONDS),
    OF_EITHER("getMilliseconds", MILLISECONDS),
    {0},
};
