/* The executor's /ws. The first message names a session and declares its sandboxes, and after the
 * answer each frame is one MCP message. */
#pragma once

#include "actors/session/conversation.h"
#include "runtime/http/server.h"

#define SOCKETS_PATH "/ws"

/* Its owner fills in the first four members, and zeroes the rest. */
struct sockets {
    struct service *service;
    struct mcp_server *server;
    struct conversations *conversations;
    size_t limit; /* Of open ones, and of conversations. */

    struct list opening, open;
};

/* Whether a bearer token says that it is a dashboard's. Only the service can tell if it is. */
bool sockets_token_is_dashboards(const char *token);

/* Upgrades a request, or leaves it as it is and fails. The bearer of `token` is a `user` whom the
 * service has vouched for; or with NULL, it is a dashboard's, and is judged when the session opens.
 * The first message after the token's end closes the socket. */
int sockets_accept(struct sockets *sockets, struct http_request *request, const char *user,
                   const char *token, struct berth_error *err);
void sockets_close(struct sockets *sockets);
