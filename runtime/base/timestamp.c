#include "runtime/base/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Writes the last `digits` digits of a number, and a mark. Returns where that ends. */
static char *put(char *at, int number, int digits, char mark)
{
    for (int i = digits - 1; i >= 0; i--, number /= 10)
        at[i] = (char)('0' + number % 10);
    at[digits] = mark;
    return at + digits + 1;
}

/* Not strftime, which takes several times as long, and a claim's life has a dozen times. */
static char *put_seconds(char *at, int64_t ms, char mark)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){ms / 1000}, &parts);
    int year = parts.tm_year + 1900;
    at = year >= 1000 && year <= 9999 ? put(at, year, 4, '-') : at + sprintf(at, "%d-", year);
    at = put(at, parts.tm_mon + 1, 2, '-');
    at = put(at, parts.tm_mday, 2, 'T');
    at = put(at, parts.tm_hour, 2, ':');
    at = put(at, parts.tm_min, 2, ':');
    return put(at, parts.tm_sec, 2, mark);
}

struct timestamp_text timestamp_format(int64_t ms)
{
    struct timestamp_text out = {0};
    put(put_seconds(out.text, ms, '.'), (int)((uint64_t)ms % 1000), 3, 'Z');
    return out;
}

struct timestamp_text timestamp_format_seconds(int64_t ms)
{
    struct timestamp_text out = {0};
    put_seconds(out.text, ms, 'Z');
    return out;
}

bool timestamp_parse(const char *text, int64_t *ms)
{
    struct tm parts = {0};
    const char *rest = text != NULL ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (rest == NULL)
        return false;

    int64_t fraction = 0;
    if (*rest == '.')
        for (int64_t weight = 100; isdigit((unsigned char)*++rest); weight /= 10)
            fraction += (*rest - '0') * weight;
    if (strcmp(rest, "Z") != 0)
        return false;
    *ms = (int64_t)timegm(&parts) * 1000 + fraction;
    return true;
}
