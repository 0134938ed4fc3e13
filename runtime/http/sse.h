/* Server-sent events (the HTML standard, section 9.2). */
#pragma once

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

#define SSE_CONTENT_TYPE "text/event-stream"
#define SSE_KEEP_ALIVE ":\n\n" /* A comment, which readers skip. */

/* Appends one event. `name` is one line, or NULL for none; `data` may hold line breaks. */
void sse_write(struct buf *out, const char *name, const char *data, size_t length);

/* Valid until the next call on its parser. */
struct sse_event {
    const char *name; /* "message" if it has none. */
    const char *data; /* Followed by a NUL. */
    size_t length;
};

/* Set `limit`, the most that one event's data may hold, and zero the rest. */
struct sse_parser {
    size_t limit;
    struct buf line, name, data;
    bool started, after_cr, delivered;
};

/* Reads from *bytes, moving it and *length on, up to the end of the next event. Returns 1 with
 * `event` filled, 0 when the bytes have run out, or -1 (TooLarge), after which it is of no use:
 *     while ((got = sse_parse(&parser, &bytes, &length, &event, &err)) > 0) ... */
int sse_parse(struct sse_parser *parser, const char **bytes, size_t *length,
              struct sse_event *event, struct berth_error *err);
void sse_parser_free(struct sse_parser *parser);
