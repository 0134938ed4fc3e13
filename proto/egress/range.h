/* Byte ranges that cannot cut a secret in two. The origin is asked for a margin on each side, which
 * redaction reads and the client never gets. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

/* The zero value is no range, and trims nothing. */
struct egress_range {
    bool asked;
    int64_t first, last; /* With a `first` of -1, the final `last` bytes. */
    int64_t margin;

    bool trims;
    int64_t skip, left; /* Of the origin's body: still to drop, and then still to pass on. */
};

/* Takes the client's Range, and returns the origin's, which the caller frees. Returns NULL for all
 * but a single range of bytes: the origin is then asked for the whole. */
char *egress_range_widen(struct egress_range *range, const char *value, size_t margin);
/* Takes the origin's Content-Range, which may be NULL, and returns the client's, which the caller
 * frees. `left` is then its length, or 0 if it lies past the end. Fails as BadResponse if no range
 * was asked for, or the margins are missing. */
char *egress_range_narrow(struct egress_range *range, const char *value, struct berth_error *err);
/* Narrows the next piece of the origin's body to the client's part of it. */
void egress_range_trim(struct egress_range *range, const char **bytes, size_t *length);
