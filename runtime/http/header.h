/* HTTP header fields. A list of them is an array that ends with a NULL name; NULL is empty. */
#pragma once

#include <strings.h>

#include "runtime/base/buf.h"

enum {
    HTTP_HEAD_LIMIT = 64 << 10, /* The first line and all headers. */
    HTTP_UNKNOWN_LENGTH = -1,   /* Of a body that is sent in chunks. */
};

struct http_header {
    const char *name;
    const char *value;
};

/* The first value under `name`, in any case, or NULL. */
const char *http_header_get(const struct http_header *headers, const char *name);
/* Whether a header with that name lists `token` between its commas, in any case and with any
 * parameters: it finds "application/json" in a Content-Type or an Accept. */
bool http_header_has(const struct http_header *headers, const char *name, const char *token);
/* Whether a header concerns one connection or one message's framing, so that no relay passes it. */
bool http_header_is_hop(const struct http_header *headers, const char *name);

/* Whether `text` can be a method or a header's name. */
bool http_is_token(const char *text);
/* Appends the header's line. Returns false, and adds nothing, if the name is not a token or the
 * value holds a control character. */
bool http_header_write(struct buf *out, const char *name, const char *value);

/* Whether two headers' names are the same. Most differ in their first letter. */
static inline bool http_name_is(const char *name, const char *other)
{
    return (name[0] | 0x20) == (other[0] | 0x20) && strcasecmp(name, other) == 0;
}
