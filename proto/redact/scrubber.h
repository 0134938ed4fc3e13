/* Hides a growing set of values in whole texts, however they are spelled there.
 *
 * A redactor looks for fixed spellings, and so can stream. This undoes the text's escapes instead,
 * so it also finds a value that is escaped in part, in several ways at once, or over again. It
 * ignores the case of most letters, and finds a value as it is and in Base64 at any alignment. It
 * finds a JWT's parts one by one, and any 20 characters of a token within a value. */
#pragma once

#include "proto/redact/matcher.h"
#include "runtime/base/error.h"
#include "runtime/base/map.h"

enum {
    SCRUBBER_SHORTEST = 6, /* A shorter value is not hidden. */
    SCRUBBER_DEPTH = 4,    /* How many times over a text is unescaped. */
    SCRUBBER_MEMORY_LIMIT = 256 << 20,
};

/* The zero value hides nothing. */
struct scrubber {
    struct map values;
    /* The long ones are looked for in turn, since a matcher is many times its patterns' size. */
    struct strlist short_patterns, long_patterns;
    const struct matcher *matcher; /* Of the short ones; NULL while it is out of date. */
    size_t memory;
};

/* A value is never forgotten. Fails as TooLarge for a new one once the limit is passed. */
int scrubber_add(struct scrubber *scrubber, const char *value, struct berth_error *err);
/* The text, with one REDACTOR_MARK for each unbroken run that is hidden. The caller frees it. */
char *scrubber_apply(struct scrubber *scrubber, const char *text);
void scrubber_free(struct scrubber *scrubber);
