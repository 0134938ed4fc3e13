/* Hides well-known shapes of secrets behind [REDACTED:kind]. This keeps them out of a model's
 * context by accident; it cannot stop a command that encodes one on purpose. */
#pragma once

#include "runtime/base/buf.h"

#define REDACT_MARK "[REDACTED:"

enum {
    /* With this much text on both sides of a cut, a secret that straddles it is still found. */
    REDACT_CONTEXT = 16 << 10
};

struct secret {
    const char *kind;
    size_t start, end;
};

/* Finds the first secret that starts at `from` or later. */
bool redact_find(const char *text, size_t length, size_t from, struct secret *out);

/* Appends the part of the text from `from` up to `to`, with a mark for each line of each secret in
 * it, so that lines keep their numbers. The rest of the text serves as context. */
void redact_add(struct buf *out, const char *text, size_t length, size_t from, size_t to);

/* If `after` lacks a secret that `before` has, and has the mark of that kind, returns the kind:
 * someone is writing back what they were shown. Otherwise returns NULL. */
const char *redact_overwritten(const struct buf *before, const char *after);
