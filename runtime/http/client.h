/* An HTTP/1.1 client of one server, which it does not trust. See runtime/io/stream.h for the rules.
 *
 * Calls run side by side, each on a connection of its own; connections are kept for a few seconds
 * and used again. No request is ever sent twice, and no redirect is followed. */
#pragma once

#include "runtime/http/header.h"
#include "runtime/io/dial.h"

#define BERTH_REASON_BAD_ANSWER "BadAnswer"

struct http_client;
struct http_call;

/* Everything here is copied. */
struct http_call_options {
    const char *method;
    const char *target; /* Path and query, already encoded. It follows the endpoint's prefix. */
    const struct http_header *headers; /* The client writes Host and those of framing. */
    const void *body;
    int64_t body_length; /* With `streamed`, it may be HTTP_UNKNOWN_LENGTH. */
    bool streamed;       /* The body comes by http_call_write and http_call_end. */
    const char *upgrade; /* A protocol to switch to. */
    size_t limit;        /* On the answer's body. 0 means 1 MiB if gathered, and none if not. */
    int64_t timeout_ms;  /* On the whole call. 0 means none. */
};

struct http_response {
    int status;
    struct http_header *headers;
    int64_t body_length; /* As declared, or HTTP_UNKNOWN_LENGTH. */
    struct buf body;     /* If it was gathered. The owner may take it. */
};

/* All but `done` are optional. */
struct http_call_events {
    /* The final answer's head. */
    void (*head)(void *user, const struct http_response *response);
    /* A piece of its body. If this is NULL, the pieces gather in response->body. */
    void (*data)(void *user, const char *bytes, size_t length);
    /* What was queued of a streamed request has been written. */
    void (*drained)(void *user);
    /* The call is over and gone: do not cancel it. Exactly one of `response`, whatever its status,
     * and `err` is set. Reasons: Unreachable and BadRequest (nothing was sent), TlsFailed, Gone,
     * Timeout, TooLarge, BadAnswer. */
    void (*done)(void *user, struct http_response *response, const struct berth_error *err);
    /* In place of `head` and `done`, for a 101. The callee owns the stream, which is paused. */
    void (*upgraded)(void *user, struct stream *stream);
};

/* Copies `endpoint`. `tls` is needed for https, and must outlast the client. */
struct http_client *http_client_new(uv_loop_t *loop, const struct endpoint *endpoint,
                                    const struct tls *tls);
/* Cancels every call. */
void http_client_close(struct http_client *client);

struct http_call *http_call_start(struct http_client *client,
                                  const struct http_call_options *options,
                                  const struct http_call_events *events, void *user);
/* Drops the connection, which tells the server. */
void http_call_cancel(struct http_call *call);

/* No `data` or `done` comes from the answer while it is paused. */
void http_call_pause(struct http_call *call);
void http_call_resume(struct http_call *call);
/* From `head`: gathers this answer's body, up to `limit` bytes, although there is a `data`. */
void http_call_gather(struct http_call *call, size_t limit);

/* A streamed request's body. While it is full, the writer holds its source until `drained`. */
void http_call_write(struct http_call *call, const void *bytes, size_t length);
bool http_call_is_full(const struct http_call *call);
void http_call_end(struct http_call *call);

/* One whole call that blocks, for short-lived commands. On success the caller frees `out`. */
int http_fetch(const struct endpoint *endpoint, const struct tls *tls,
               const struct http_call_options *options, struct http_response *out,
               struct berth_error *err);
void http_response_free(struct http_response *response);
