/* Finds many strings at once, in one pass, in time that is linear in the text whatever it holds.
 * A matcher is immutable, so any number of streams and threads may share it. */
#pragma once

#include <stdint.h>

#include "runtime/base/strlist.h"

enum matcher_case {
    MATCHER_EXACT,
    MATCHER_ANY_CASE /* Of ASCII letters. */
};

struct matcher;

/* Empty patterns are ignored. Takes about 24 bytes for each byte of the patterns, plus 9 KiB. */
const struct matcher *matcher_new(const struct strlist *patterns, enum matcher_case letters);
const struct matcher *matcher_hold(const struct matcher *matcher); /* NULL is fine for both. */
void matcher_drop(const struct matcher **matcher);

/* Reads up to the next byte at which a pattern ends, or else all of them, and returns how many it
 * read. *found is the length of the longest pattern that ends there, or 0; it may have begun in
 * an earlier call. *state carries a text from call to call, and is 0 at its start. */
size_t matcher_scan(const struct matcher *matcher, uint32_t *state, const char *bytes,
                    size_t length, size_t *found);
/* How many of the latest bytes could be the beginning of a pattern that is still to end. */
size_t matcher_pending(const struct matcher *matcher, uint32_t state);
/* The length of its longest pattern; 0 for NULL. */
size_t matcher_longest(const struct matcher *matcher);
