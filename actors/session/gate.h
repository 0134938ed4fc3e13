/* The executor's HTTP listener: who may come in, and which conversation each request is part of.
 *
 * A request needs a bearer token that the service vouches for, each time. Its conversation is the
 * one that it names, else that of its MCP session, else (it is stateless) that of its token.
 * On /ws it is as sockets.h says. */
#pragma once

#include "actors/session/conversation.h"
#include "actors/session/executor.h"

struct gate;

/* Returns NULL if the socket cannot be polled. */
struct gate *gate_open(const struct executor_http *options, struct service *service,
                       struct mcp_server *server, struct conversations *conversations);
/* Drops every connection, and closes every MCP session. NULL is fine. */
void gate_close(struct gate *gate);
