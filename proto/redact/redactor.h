/* Hides known secrets in a stream of bytes.
 *
 * Every byte of every occurrence is hidden, overlapping ones too, and each unbroken run of hidden
 * bytes gets one mark. The output does not depend on how the input is split. All that is held back
 * is an ending that could begin a secret, so a line or an event passes as soon as it is whole.
 *
 *     spellings_add(&patterns, secret);
 *     struct redactor redactor = {.matcher = matcher_new(&patterns, MATCHER_EXACT)}; */
#pragma once

#include "proto/redact/matcher.h"
#include "runtime/base/buf.h"

#define REDACTOR_MARK "[redacted]"

struct redactor_span {
    size_t start, end;
};

/* Set the first two members, and leave the rest zero. */
struct redactor {
    const struct matcher *matcher; /* A reference of its own. NULL hides nothing. */
    /* The mark is cut, or padded with '*', to the length of what it hides, so that lengths which
     * the stream or its framing declares stay true. */
    bool keep_length;

    uint32_t state;
    struct buf held, out;
    struct redactor_span *spans; /* To be hidden: in order, apart, counted from `held`'s start. */
    size_t span_count, span_capacity;
    size_t run; /* How many bytes have been hidden since the last that was not. */
};

/* Valid until the redactor's next call, and no longer than the input. */
struct redacted {
    const char *bytes;
    size_t length;
};

/* Returns what can be passed on now. Where there is nothing to hide, that is the input itself. */
struct redacted redactor_feed(struct redactor *redactor, const char *bytes, size_t length);
/* The same for a text's last bytes, if any: nothing is held back, and another text may follow. */
struct redacted redactor_finish(struct redactor *redactor, const char *bytes, size_t length);
/* Changes the matcher, even in the middle of a text, for one that knows all that it knew. */
void redactor_use(struct redactor *redactor, const struct matcher *matcher);
void redactor_free(struct redactor *redactor);

/* A whole string at once. NULL stays NULL. The caller frees the result. */
char *redactor_text(const struct matcher *matcher, const char *text);
