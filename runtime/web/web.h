/* An HTTP client of any URL: libcurl on a libuv loop. See runtime/io/stream.h for the rules.
 *
 * It speaks http and https alone, follows no redirect, keeps connections for further calls, and
 * honours the process's proxy variables. Only a program that calls it loads libcurl. */
#pragma once

#include "runtime/http/client.h"

struct web;
struct web_call;

/* Whom to trust, and who to be. Each text is PEM. The zero value trusts the system's CAs. */
struct web_tls {
    const char *ca;
    const char *cert, *key;
    const char *server_name; /* What the certificate must be for, if not the URL's host. */
    bool insecure;           /* Takes any certificate. */
};

/* Everything here is copied. */
struct web_request {
    const char *method; /* NULL means GET. */
    const char *url;
    const struct http_header *headers;
    const void *body;
    size_t body_length;
    struct web_tls tls;
    const char *proxy;  /* A URL, in place of the environment's. */
    size_t limit;       /* On a gathered body. 0 means 1 MiB. */
    int64_t timeout_ms; /* On the whole call. 0 means 30 s. */
    /* It does no harm if it arrives twice. Any other request but a GET or a HEAD gets a new
     * connection, since libcurl sends one again, unasked, when a kept connection gives no answer.
     */
    bool repeatable;
};

struct web_events {
    /* Optional. A piece of a 2xx answer's body. Any other body gathers in response->body. */
    void (*data)(void *user, const char *bytes, size_t length);
    /* The call is over and gone: do not cancel it. Exactly one of `response`, whatever its status,
     * and `err` is set. Reasons: Unreachable, TlsFailed and BadRequest (nothing was sent), Gone,
     * Timeout, TooLarge. */
    void (*done)(void *user, struct http_response *response, const struct berth_error *err);
};

struct web *web_new(uv_loop_t *loop);
/* Cancels every call. */
void web_close(struct web *web);

struct web_call *web_call_start(struct web *web, const struct web_request *request,
                                const struct web_events *events, void *user);
void web_call_cancel(struct web_call *call); /* NULL is fine. */
