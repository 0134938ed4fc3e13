#include "runtime/base/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static struct timestamp_text format(int64_t ms, const char *ending)
{
    struct timestamp_text out;
    struct tm parts = {0};
    gmtime_r(&(time_t){ms / 1000}, &parts);
    size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out.text + length, sizeof out.text - length, "%s", ending);
    return out;
}

struct timestamp_text timestamp_format(int64_t ms)
{
    char ending[8];
    snprintf(ending, sizeof ending, ".%03uZ", (unsigned)((uint64_t)ms % 1000));
    return format(ms, ending);
}

struct timestamp_text timestamp_format_seconds(int64_t ms)
{
    return format(ms, "Z");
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
