/* Passing HTTP messages on. Heads are written afresh and bodies framed afresh, so that the next
 * reader cannot find another message in them than this one did. */
#pragma once

#include "runtime/http/reader.h"
#include "runtime/io/stream.h"

/* Fails as BadRequest for a head that leaves the body's end, or the host, open to doubt; or as
 * TooLarge for too many headers. */
int forward_check(const struct http_head *head, struct berth_error *err);

/* Appends the headers that pass a proxy, but for those named in `except`, which ends with NULL. */
void forward_headers(struct buf *out, const struct http_head *head, const char *const *except);
/* Appends the header that tells where the body ends, if there is to be one. */
void forward_framing(struct buf *out, const struct http_head *head, bool chunked);

/* Adds a piece of a body to the outbox, or, where that would be only a copy, writes it to the
 * stream, which may be NULL. */
void forward_body(struct buf *outbox, struct stream *stream, bool chunked, const char *bytes,
                  size_t length);

/* Appends the whole answer that tells of an error. */
void forward_error(struct buf *out, const struct berth_error *err, bool with_body);
