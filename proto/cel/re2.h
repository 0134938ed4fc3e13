/* RE2's syntax, rewritten for PCRE2. The two differ in small ways, and PCRE2 has much that RE2
 * refuses, so a pattern is never handed over as it is. */
#pragma once

#include "proto/cel/value.h"

struct re2_translation {
    struct buf pattern;
    int largest_count; /* The largest n of any x{n} or x{n,m}. */
};

/* Returns NULL, or what is wrong. The caller frees out->pattern either way. */
const char *re2_translate(struct cel_text pattern, struct re2_translation *out);
