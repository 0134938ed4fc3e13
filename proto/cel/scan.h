/* Reading small formats (times, zones, patterns) from the front of a text. Each function consumes
 * what it accepts. */
#pragma once

#include "proto/cel/value.h"

/* The next byte, or -1 at the end. */
static inline int scan_peek(const struct cel_text *rest)
{
    return rest->length > 0 ? (unsigned char)*rest->bytes : -1;
}

static inline void scan_skip(struct cel_text *rest, size_t count)
{
    *rest = cel_slice(*rest, count, rest->length);
}

bool scan_text(struct cel_text *rest, const char *wanted);
/* Reads from `fewest` to `most` digits, of which there are at most nine. */
bool scan_number(struct cel_text *rest, size_t fewest, size_t most, int *out);
/* Takes what comes before the first `mark`, and drops that. Without one it takes everything, and
 * returns false. */
bool scan_until(struct cel_text *rest, char mark, struct cel_text *out);
