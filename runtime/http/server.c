#include "runtime/http/connection.h"

#include <stdlib.h>

#include "runtime/io/listener.h"

enum {
    DEFAULT_CONNECTIONS = 1024,
    DEFAULT_TIMEOUT_MS = 30000,
    MOST_REFUSED = 64,
};

struct http_server {
    uv_loop_t *loop;
    struct http_server_options options;
    struct listener *listener;
    struct list connections;
    struct list refused; /* Past the limit, and kept only until they have been told so. */
};

static struct connection *connection_at(struct list_node *node)
{
    return CONTAINER_OF(node, struct connection, node);
}

static bool make_room(struct http_server *server)
{
    if (server->connections.count < server->options.max_connections)
        return true;
    list_each(node, &server->connections) {
        struct connection *connection = connection_at(node);
        if (connection->phase != CONNECTION_BUSY && stream_queued(connection->stream) == 0) {
            connection_close(connection);
            return true;
        }
    }
    return false;
}

static void on_accepted(void *user, int fd)
{
    struct http_server *server = user;
    if (make_room(server)) {
        connection_open(server->loop, fd, &server->options, &server->connections);
        return;
    }
    if (server->refused.count == MOST_REFUSED)
        connection_close(connection_at(server->refused.first));
    struct connection *extra =
        connection_open(server->loop, fd, &server->options, &server->refused);
    if (extra == NULL)
        return;
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_OVERLOADED,
               "the server is at its limit of %zu connections; try again shortly",
               server->options.max_connections);
    http_header_write(&extra->exchange.headers, "Retry-After", "1");
    connection_refuse(extra, 503, &err);
}

struct http_server *http_server_start(uv_loop_t *loop, int fd,
                                      const struct http_server_options *options)
{
    AUTO(mem_free) struct http_server *server = mem_zalloc(sizeof *server);
    *server = (struct http_server){.loop = loop, .options = *options};
    if (options->max_connections == 0)
        server->options.max_connections = DEFAULT_CONNECTIONS;
    if (options->timeout_ms == 0)
        server->options.timeout_ms = DEFAULT_TIMEOUT_MS;
    server->listener = listener_start(loop, fd, on_accepted, server);
    return server->listener != NULL ? mem_take(&server) : NULL;
}

void http_server_close(struct http_server *server)
{
    if (server == NULL)
        return;
    listener_close(server->listener);
    list_each(node, &server->connections)
        connection_close(connection_at(node));
    list_each(node, &server->refused)
        connection_close(connection_at(node));
    free(server);
}
