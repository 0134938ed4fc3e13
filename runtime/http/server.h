/* An HTTP/1.1 server. See runtime/io/stream.h for the rules.
 *
 * The owner gets each request as soon as its head is read, and answers it then or later, with or
 * without reading its body. A connection has one request at a time. A request is the owner's until
 * it makes one of the calls marked "Ends the request", or until `gone` returns. */
#pragma once

#include "runtime/base/json.h"
#include "runtime/http/header.h"
#include "runtime/io/tls.h"

struct http_server;

struct http_request {
    const char *method;
    const char *path;  /* As it was sent, still percent-encoded. */
    const char *query; /* What follows the `?`; empty if nothing does. */
    const struct http_header *headers;
    int64_t body_length; /* As declared: 0 if there is none, or HTTP_UNKNOWN_LENGTH. */
    const char *upgrade; /* The protocol that it asks to switch to, or NULL. */
    int64_t peer_uid;    /* On a Unix socket; otherwise -1. */
    struct buf body;     /* Filled by http_read_body. The owner may take it. */
    const char *label;   /* The owner's to set, for `answered`. It must be static. */
};

struct http_server_options {
    void (*request)(void *user, struct http_request *request);
    /* Optional, for counting: called as any answer begins, the server's own refusals included,
     * possibly from inside the call that answers. */
    void (*answered)(void *user, const char *label, int status);
    void *user;
    const struct tls *tls; /* NULL for plain HTTP. It must outlast the server. */
    /* 0 means http_usual_connections. Past it, the client that has been idle or slow for longest
     * gets 503, or else the newcomer does. */
    size_t max_connections;
    /* Bytes for all the bodies that are gathering. Past it, a large one gets 503. 0 means 256 MiB.
     */
    size_t body_room;
    /* For a client that is idle, or stalls mid-message. 0 means 30 s. A body that gathers earns a
     * millisecond back with each byte, so one that drips runs out too. */
    int64_t timeout_ms;
};

/* A quarter of the descriptor limit, since a request may need another, and at most 16,384. */
size_t http_usual_connections(void);

/* Takes `fd`, a listening socket. Returns NULL, with `fd` closed, if it cannot be polled. */
struct http_server *http_server_start(uv_loop_t *loop, int fd,
                                      const struct http_server_options *options);
/* Ends every request, with no call of `gone`. */
void http_server_close(struct http_server *server);

/* Each callback is optional. */
struct http_request_events {
    /* A piece of the body. If this is NULL, the pieces gather in request->body. */
    void (*data)(void *user, const char *bytes, size_t length);
    /* The whole body has been read. */
    void (*body)(void *user, struct http_request *request);
    /* What was queued of a streamed answer has been written. */
    void (*drained)(void *user);
    /* The client went away, or the server refused the body (too large, malformed or too slow).
     * The request ends when this returns; calls on it meanwhile do nothing. */
    void (*gone)(void *user);
};

/* Sets or replaces the callbacks. Whoever keeps a request for later needs `gone`. */
void http_watch(struct http_request *request, const struct http_request_events *events, void *user);
/* Starts reading the body, after a 100 Continue if one is expected. `body` follows, even for a
 * request that has none; past `limit` bytes the server answers 413, and `gone` follows. */
void http_read_body(struct http_request *request, size_t limit);
void http_pause_body(struct http_request *request);
void http_resume_body(struct http_request *request);

/* Adds a header to the coming answer; the server writes those of framing. One that is not valid
 * (http_header_write) turns the answer into a 500. */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Each ends the request. `content_type` may be NULL. */
void http_respond(struct http_request *request, int status, const char *content_type,
                  const void *body, size_t length);
void http_respond_json(struct http_request *request, int status, const json_t *body);
/* {"error": {"reason", "message"}} */
void http_respond_error(struct http_request *request, int status, const char *reason,
                        const char *format, ...) PRINTF(4, 5);

/* Begins a streamed answer, of `length` bytes or HTTP_UNKNOWN_LENGTH. The head is sent now. */
void http_respond_begin(struct http_request *request, int status, const char *content_type,
                        int64_t length);
void http_respond_write(struct http_request *request, const void *bytes, size_t length);
/* While it is full, the writer holds its source until `drained`. */
bool http_respond_is_full(const struct http_request *request);
/* Ends the request. */
void http_respond_end(struct http_request *request);
/* Ends the request by dropping its connection, so that a half answer does not pass for whole. */
void http_abort(struct http_request *request);

/* Ends a request whose `upgrade` is set, with 101. The caller owns the stream, which is paused. */
struct stream *http_upgrade(struct http_request *request);
