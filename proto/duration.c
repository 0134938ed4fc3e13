#include "proto/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/decimal.h"
#include "runtime/base/mem.h"

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* Largest first. */
static const struct unit {
    const char *text;
    int64_t ns;
} units[] = {
    {"d", 86400 * SECOND}, {"h", 3600 * SECOND}, {"m", 60 * SECOND}, {"s", SECOND},
    {"ms", MILLISECOND},   {"us", 1000},         {"µs", 1000},       {"ns", 1},
};

static const struct unit *scan_unit(const char **text)
{
    size_t length = strcspn(*text, "0123456789.");
    for (size_t i = 0; i < COUNT(units); i++) {
        if (strlen(units[i].text) == length && memcmp(units[i].text, *text, length) == 0) {
            *text += length;
            return &units[i];
        }
    }
    return NULL;
}

bool duration_parse(const char *text, int64_t *ms)
{
    if (text == NULL || *text == '\0')
        return false;
    int64_t total = 0;
    if (strcmp(text, "0") == 0)
        text++;
    while (*text != '\0') {
        struct decimal number;
        int64_t ns;
        const struct unit *unit = decimal_scan(&text, &number) ? scan_unit(&text) : NULL;
        if (unit == NULL || !decimal_scale(number, unit->ns, &ns) ||
            __builtin_add_overflow(total, ns, &total))
            return false;
    }
    if (total > INT64_MAX / MILLISECOND * MILLISECOND)
        return false;
    *ms = total / MILLISECOND + (total % MILLISECOND != 0);
    return true;
}

/* Writes the largest unit that `ms` reaches, and up to `most` units from that one down. */
static struct duration_text format(int64_t ms, int most)
{
    struct duration_text out = {"0s"};
    size_t length = 0;
    for (const struct unit *unit = units; ms > 0 && most > 0; unit++) {
        int64_t size = unit->ns / MILLISECOND;
        if (ms >= size)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%" PRId64 "%s",
                                       ms / size, unit->text);
        ms %= size;
        most -= length > 0;
    }
    return out;
}

struct duration_text duration_format(int64_t ms)
{
    return format(ms, COUNT(units));
}

struct duration_text duration_format_age(int64_t ms)
{
    return format(ms - ms % 1000, 2);
}
