/* What the MCP servers in sandboxes share: Streamable HTTP on /mcp, HTTP+SSE on /sse, and a health
 * check on /healthz. */
#pragma once

#include <uv.h>

#include "proto/mcp/server.h"
#include "runtime/base/endpoint.h"

struct server_options {
    const struct mcp_backend *backend;
    void *context;    /* Of every call. */
    uv_loop_t **loop; /* Is set before the first call. */
    /* Every call has been cancelled. The loop runs on until they have wound up. */
    void (*stopping)(void *context);
};

/* Serves on a listening stream socket, which it takes over, until SIGTERM or SIGINT. */
int server_run(int listen_fd, const struct server_options *options, struct berth_error *err);

/* The socket that -addr names. The zero value is closed. */
struct server_socket {
    struct endpoint endpoint;
    int origin; /* For a Unix socket that was made: the directory that its path starts from. */
    bool made;
};

/* Returns the listening descriptor, and says on stderr where it is. `power` is what a caller can
 * do, for the warning about an address that other machines can reach. */
int server_socket_open(struct server_socket *socket, const char *address, const char *program,
                       const char *power, struct berth_error *err);
/* Removes a Unix socket's file. */
void server_socket_close(struct server_socket *socket);

/* Prints the error, and returns the status to exit with. */
int server_report(const char *program, const struct berth_error *err);
