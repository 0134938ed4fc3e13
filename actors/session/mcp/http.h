/* MCP over HTTP, the server's side: Streamable HTTP on /mcp, and the older HTTP+SSE on /sse and
 * /message. Its owner runs the HTTP server, with a body limit of LIMIT_MCP_MESSAGE, and passes the
 * requests for those paths on. Everything runs on one loop. */
#pragma once

#include <uv.h>

#include "proto/mcp/server.h"

struct http_request;
struct mcp_http;
struct mcp_visit; /* One HTTP request, on its way through. */

struct mcp_http_config {
    struct mcp_server *server;
    /* To open one more, a user's own least recently used idle session is closed; if there is none,
     * the answer is 503. */
    size_t session_limit;
    int64_t session_idle_ms; /* A session on /mcp ends when unused for this long. 0: never. */

    void *owner;
    /* Decides on every request, now or later, by calling mcp_visit_admit or mcp_visit_refuse once.
     * `request` is valid only until this returns. If NULL, everyone is one user, and only a request
     * with a foreign Origin (see mcp_origin_is_local) is refused. */
    void (*authenticate)(void *owner, struct mcp_visit *visit, const struct http_request *request);
    /* Makes the context of a new conversation, which the backend's `closed` ends. It runs inside
     * mcp_visit_admit, and is given that call's `pass`. A stateless request is a conversation of
     * its own, with a NULL `session_id`. On failure, returns NULL; the client gets 400, or 503 for
     * Overloaded. If NULL, every context is `owner`. */
    void *(*open)(void *owner, void *pass, const char *session_id,
                  const struct http_request *request, struct berth_error *err);
};

struct mcp_http *mcp_http_create(uv_loop_t *loop, const struct mcp_http_config *config);
/* Closes every session. Close the HTTP server first; visits that are still being authenticated
 * must be admitted or refused all the same, which then only frees them. */
void mcp_http_destroy(struct mcp_http *http);

/* Takes a request and answers it, unless its path is none of the three: then it returns false. */
bool mcp_http_serve(struct mcp_http *http, struct http_request *request);

/* Lets the request through. A session belongs to the `user` who opened it; another gets 403. */
void mcp_visit_admit(struct mcp_visit *visit, const char *user, void *pass);
/* Answers with `status` and the error. A 401 asks for a bearer token. */
void mcp_visit_refuse(struct mcp_visit *visit, int status, const struct berth_error *err);
