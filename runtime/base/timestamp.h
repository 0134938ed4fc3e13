/* Times are milliseconds since the Unix epoch; as text they are RFC 3339, in UTC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timestamp_text {
    char text[64];
};

struct timestamp_text timestamp_format(int64_t ms);         /* 2026-01-02T03:04:05.678Z */
struct timestamp_text timestamp_format_seconds(int64_t ms); /* 2026-01-02T03:04:05Z */
/* Reads either of those forms. `text` may be NULL. */
bool timestamp_parse(const char *text, int64_t *ms);
