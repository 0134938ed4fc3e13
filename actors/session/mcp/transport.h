/* What the files of the HTTP transports share. http.c takes each request to its route, in
 * streamable.c or legacy.c, and kept_session.c has the sessions that outlast a request. */
#pragma once

#include "actors/session/mcp/http.h"
#include "runtime/base/map.h"
#include "runtime/http/server.h"

struct mcp_visit;

struct mcp_http {
    uv_loop_t *loop;
    struct mcp_http_config config;
    struct map kept; /* Of struct kept_session, by id. */
    struct list visits;
};

/* A session that outlasts its first request, and that later ones name by its id. */
struct kept_session {
    struct mcp_http *http;
    char *id, *user;
    struct mcp_session *session;
    struct mcp_visit *stream; /* For HTTP+SSE, the GET that carries every reply. */
    uint64_t used_ms;
    uv_timer_t timer; /* Keeps that stream alive; without one, ends the session when idle. */
};

/* What one method on one path does. */
struct mcp_route {
    const char *method, *path;
    void (*admitted)(struct mcp_visit *visit, struct mcp_caller *caller);
    /* For a POST: its body, parsed. */
    void (*posted)(struct mcp_visit *visit, json_t *body);
    /* The client left a visit that is `answering`. */
    void (*left)(struct mcp_visit *visit);
};

/* One HTTP request, on its way through. */
struct mcp_visit {
    struct mcp_http *http;
    struct list_node node;
    const struct mcp_route *route;
    struct http_request *request; /* NULL once it has ended, or its client has gone. */
    char *user;
    char *session_id;           /* NULL for a stateless request. */
    struct mcp_session *opened; /* A new session, unless it has been kept. */
    struct mcp_sink sink;
    bool answering; /* A session has its sink. */
    bool streaming; /* The answer has begun, as events. */
    size_t backlog; /* Bytes of events sent since the client last caught up. */
};

extern const struct mcp_route mcp_route_post, mcp_route_delete;    /* streamable.c */
extern const struct mcp_route mcp_route_stream, mcp_route_message; /* legacy.c */

/* Frees a visit whose request has ended, and closes the session that it still owns. */
void visit_end(struct mcp_visit *visit);
/* Each answers and ends the visit. The first consumes `error`, a JSON-RPC message. */
void visit_reject(struct mcp_visit *visit, int status, json_t *error);
void visit_fail(struct mcp_visit *visit, int status, const char *text);

/* Opens visit->opened, under a new id unless it is `stateless`. On failure, ends the visit. */
bool visit_open_session(struct mcp_visit *visit, struct mcp_caller *caller, bool stateless);
/* Goes on to the route's `posted`. */
void visit_read_body(struct mcp_visit *visit);
/* Sends an event; the first begins the answer. */
void visit_send_event(struct mcp_visit *visit, const char *name, const struct buf *data);
/* A sink's `notify`. Progress is only a hint, so it is dropped for a client that lags. */
void visit_notify(struct mcp_sink *sink, const struct buf *text);

/* Each returns NULL after ending the visit with the reason. */
struct kept_session *kept_session_start(struct mcp_visit *visit, struct mcp_visit *stream);
struct kept_session *kept_session_join(struct mcp_visit *visit, bool has_stream);
/* Counts as use. */
void kept_session_touch(struct kept_session *kept);
void kept_session_end(struct kept_session *kept);
