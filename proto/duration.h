/* Durations as Go writes them (90s, 1h30m, 1.5s, 250ms), with `d` for days. Never negative. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Rounds up to milliseconds. False for NULL, for other text, and past Go's limit of 292 years, so
 * that adding the result to a time cannot overflow. */
bool duration_parse(const char *text, int64_t *ms);

struct duration_text {
    char text[48];
};

/* Exact: 1h30m, 2s500ms, 0s. */
struct duration_text duration_format(int64_t ms);
/* Rounded down to its two largest units, for a table: 45s, 3m20s, 2d5h. */
struct duration_text duration_format_age(int64_t ms);
