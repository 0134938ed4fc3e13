/* Where a server is, as people and programs write it:
 *     unix:PATH    HOST:PORT    [V6]:PORT    :PORT    http[s]://HOST[:PORT][/PATH] */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

struct endpoint {
    char *socket_path; /* Of a Unix socket, at any length. NULL for TCP. */
    char *host;        /* Without brackets. NULL for a Unix socket and for `:PORT`. */
    uint16_t port;
    bool tls;     /* An https URL. */
    char *prefix; /* A URL's path, without a final slash. NULL if there is none. */
};

/* Fails as BadRequest, and then leaves nothing to free. */
int endpoint_parse(const char *text, struct endpoint *out, struct berth_error *err);
struct endpoint endpoint_copy(const struct endpoint *endpoint);
/* `unix:PATH` or `HOST:PORT`. The caller frees the result. */
char *endpoint_format(const struct endpoint *endpoint);
void endpoint_free(struct endpoint *endpoint);
