/* MCP over HTTP, the server's side: Streamable HTTP on /mcp, and the older HTTP+SSE on /sse and
 * /message. Its owner runs the HTTP server, with a body limit of LIMIT_MCP_MESSAGE, and passes the
 * requests for those paths on. Everything runs on one loop. */
#pragma once

#include <uv.h>

#include "proto/mcp/server.h"

struct http_request;
struct mcp_http;

struct mcp_http_config {
    struct mcp_server *server;
    /* To open one more, a user's own least recently used idle session is closed; if there is none,
     * the answer is 503. */
    size_t session_limit;
    int64_t session_idle_ms; /* A session on /mcp ends when unused for this long. 0: never. */
    void *context;           /* Of each session that is opened with no mcp_caller. */
};

/* Whom the owner has found a request to be from. It is used only during mcp_http_serve. */
struct mcp_caller {
    const char *user; /* A session belongs to the user who opened it; another gets 403. */
    /* Makes the context of a new session, which the backend's `closed` ends. A stateless request
     * is a session of its own, with a NULL `session_id`. On failure, returns NULL; the client gets
     * 400, or 503 for Overloaded. */
    void *(*open)(struct mcp_caller *caller, const char *session_id, struct berth_error *err);
};

struct mcp_http *mcp_http_create(uv_loop_t *loop, const struct mcp_http_config *config);
/* Closes every session. Close the HTTP server first. */
void mcp_http_destroy(struct mcp_http *http);

/* Takes a request and answers it, unless its path is none of the three: then it returns false.
 * With a NULL `caller` everyone is one user, and only a request with a foreign Origin (see
 * mcp_origin_is_local) is refused. */
bool mcp_http_serve(struct mcp_http *http, struct http_request *request, struct mcp_caller *caller);
