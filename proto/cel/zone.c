#include "proto/cel/zone.h"

#include <ctype.h>
#include <string.h>

#include "proto/calendar.h"
#include "proto/cel/scan.h"

enum {
    READ_COST = 2000,
    HOUR = 3600,
    TYPE_SIZE = 6
};

/* M3.2.0/2 is 02:00 on the second Sunday of March. Week 5 is the last. */
struct change {
    int month, week, weekday, second;
};

struct cel_zone {
    size_t count;             /* Of transitions. */
    const char *times;        /* Eight bytes for each. */
    const char *type_indexes; /* One byte for each. */
    const char *types;

    /* The rule for times after them. */
    bool has_rule, has_summer;
    int standard, summer;
    struct change start, end;
};

/* Big-endian and signed, of four bytes or eight. */
static int64_t read_number(const char *bytes, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[i];
    return size == 4 ? (int32_t)bits : (int64_t)bits;
}

/* A header and its data. The file has two: with times of four bytes, then of eight. */
static bool scan_block(struct cel_text *rest, size_t time_size, struct cel_zone *zone)
{
    enum {
        UT_FLAGS,
        STANDARD_FLAGS,
        LEAPS,
        TIMES,
        TYPES,
        LETTERS,
        COUNTS,
        COUNTS_AT = 20,
        HEADER_SIZE = 44
    };
    if (rest->length < HEADER_SIZE || memcmp(rest->bytes, "TZif", 4) != 0)
        return false;
    size_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = (uint32_t)read_number(rest->bytes + COUNTS_AT + 4 * i, 4);
    size_t size = HEADER_SIZE + counts[TIMES] * (time_size + 1) + counts[TYPES] * TYPE_SIZE +
                  counts[LETTERS] + counts[LEAPS] * (time_size + 4) + counts[STANDARD_FLAGS] +
                  counts[UT_FLAGS];
    if (size > rest->length || counts[TYPES] == 0)
        return false;

    zone->count = counts[TIMES];
    zone->times = rest->bytes + HEADER_SIZE;
    zone->type_indexes = zone->times + zone->count * time_size;
    zone->types = zone->type_indexes + zone->count;
    scan_skip(rest, size);
    for (size_t i = 0; i < zone->count; i++) {
        if ((unsigned char)zone->type_indexes[i] >= counts[TYPES])
            return false;
    }
    return true;
}

/* CET, or <+03>. */
static bool scan_abbreviation(struct cel_text *rest)
{
    struct cel_text ignored;
    if (scan_text(rest, "<"))
        return scan_until(rest, '>', &ignored);
    bool any = isalpha(scan_peek(rest));
    while (isalpha(scan_peek(rest)))
        scan_skip(rest, 1);
    return any;
}

/* [+-]H[:MM[:SS]], where *seconds becomes that times `sign`. */
static bool scan_span(struct cel_text *rest, int sign, int *seconds)
{
    if (!scan_text(rest, "+") && scan_text(rest, "-"))
        sign = -sign;
    int hour, minute = 0, second = 0;
    if (!scan_number(rest, 1, 3, &hour) ||
        (scan_text(rest, ":") && !scan_number(rest, 2, 2, &minute)) ||
        (scan_text(rest, ":") && !scan_number(rest, 2, 2, &second)))
        return false;
    *seconds = sign * (hour * HOUR + minute * 60 + second);
    return true;
}

/* The database writes no other form of date. */
static bool scan_change(struct cel_text *rest, struct change *change)
{
    change->second = 2 * HOUR;
    return scan_text(rest, ",M") && scan_number(rest, 1, 2, &change->month) && change->month >= 1 &&
           change->month <= 12 && scan_text(rest, ".") && scan_number(rest, 1, 1, &change->week) &&
           scan_text(rest, ".") && scan_number(rest, 1, 1, &change->weekday) &&
           (!scan_text(rest, "/") || scan_span(rest, 1, &change->second));
}

/* A line such as CET-1CEST,M3.5.0,M10.5.0/3, whose offsets are west of UTC. */
static bool scan_rule(struct cel_text *rest, struct cel_zone *zone)
{
    zone->has_rule = scan_abbreviation(rest);
    if (zone->has_rule && !scan_span(rest, -1, &zone->standard))
        return false;
    zone->has_summer = scan_abbreviation(rest);
    zone->summer = zone->standard + HOUR;
    if (!zone->has_summer)
        return true;
    return (scan_peek(rest) == ',' || scan_span(rest, -1, &zone->summer)) &&
           scan_change(rest, &zone->start) && scan_change(rest, &zone->end);
}

static struct cel_value keep(struct cel_run *run, const struct cel_zone *zone)
{
    if (!cel_has_room(run, sizeof *zone))
        return cel_spent();
    return (struct cel_value){CEL_PREPARED, .prepared = arena_copy(run->arena, zone, sizeof *zone)};
}

struct cel_value cel_zone_fixed(struct cel_run *run, int offset)
{
    return keep(run, &(struct cel_zone){.has_rule = true, .standard = offset});
}

struct cel_value cel_zone_named(struct cel_run *run, struct cel_text name)
{
    if (run->read_zone == NULL)
        return (struct cel_value){CEL_NULL, .prepared = NULL};
    if (!cel_spend(run, READ_COST))
        return cel_spent();
    AUTO(mem_free) char *text = mem_strndup(name.bytes, name.length);
    AUTO(buf_free) struct buf file = {0};
    if (strlen(text) == name.length && run->read_zone(text, &file)) {
        struct cel_text rest = {arena_copy(run->arena, file.data, file.length), file.length};
        struct cel_zone zone = {0};
        if (scan_block(&rest, 4, &zone) && scan_block(&rest, 8, &zone) && scan_text(&rest, "\n") &&
            scan_rule(&rest, &zone) && scan_text(&rest, "\n"))
            return keep(run, &zone);
    }
    return cel_error(run, "unknown time zone %s; write +01:00, or a name that tzdata has",
                     cel_excerpt(name).text);
}

/* On the clock that is in force before the change. */
static int64_t local_time_of(struct change change, int year)
{
    int64_t first = calendar_days((struct calendar_date){year, change.month, 1});
    int day = (change.weekday - calendar_weekday(first) + 7) % 7 + 7 * (change.week - 1);
    if (day >= calendar_month_length(year, change.month))
        day -= 7;
    return (first + day) * SECONDS_PER_DAY + change.second;
}

static int offset_by_rule(const struct cel_zone *zone, int64_t seconds)
{
    if (!zone->has_summer)
        return zone->standard;
    int year = calendar_date(calendar_floor(seconds + zone->standard, SECONDS_PER_DAY)).year;
    int64_t start = local_time_of(zone->start, year) - zone->standard;
    int64_t end = local_time_of(zone->end, year) - zone->summer;
    bool is_summer =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return is_summer ? zone->summer : zone->standard;
}

int cel_zone_offset(const struct cel_zone *zone, int64_t seconds)
{
    size_t passed = 0;
    for (size_t end = zone->count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (read_number(zone->times + 8 * middle, 8) <= seconds)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->count && zone->has_rule)
        return offset_by_rule(zone, seconds);
    size_t type = passed > 0 ? (unsigned char)zone->type_indexes[passed - 1] : 0;
    return (int)read_number(zone->types + TYPE_SIZE * type, 4);
}
