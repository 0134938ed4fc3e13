#include "runtime/http/connection.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "runtime/io/listener.h"

enum {
    MOST_CONNECTIONS = 16384,
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_BODY_ROOM = 256 << 20,
    MOST_REFUSED = 64,
    GRACE_MS = 1000, /* For a request or an answer that is under way. */
};

static struct connection *connection_at(struct list_node *node)
{
    return CONTAINER_OF(node, struct connection, node);
}

/* Whether it is the client, and not the owner, that keeps the connection from being of use. */
static bool can_give_way(const struct connection *connection, uint64_t now_ms)
{
    if (connection->phase != CONNECTION_BUSY && stream_queued(connection->stream) == 0)
        return true;
    bool awaited = connection->deadline_ms != 0 || stream_is_full(connection->stream);
    return awaited && now_ms - connection->listed_ms >= GRACE_MS;
}

static void turn_away(struct http_server *server, struct connection *connection)
{
    if (connection->phase == CONNECTION_CLOSING) {
        connection_close(connection);
        return;
    }
    if (server->refused.count == MOST_REFUSED)
        connection_close(connection_at(server->refused.first));
    connection_enlist(connection, &server->refused);
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_OVERLOADED,
               "the server is at its limit of %zu connections; try again shortly",
               server->options.max_connections);
    connection_refuse(connection, 503, &err);
}

/* The newcomer is last in the list, and idle, so it goes if no other can. */
static void on_accepted(void *user, int fd)
{
    struct http_server *server = user;
    connection_open(server, fd);
    if (server->connections.count <= server->options.max_connections)
        return;
    struct list_node *node = server->connections.first;
    while (node->next != NULL && !can_give_way(connection_at(node), uv_now(server->loop)))
        node = node->next;
    turn_away(server, connection_at(node));
}

size_t http_usual_connections(void)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur / 4 < MOST_CONNECTIONS ? files.rlim_cur / 4 : MOST_CONNECTIONS;
}

struct http_server *http_server_start(uv_loop_t *loop, int fd,
                                      const struct http_server_options *options)
{
    AUTO(mem_free) struct http_server *server = mem_zalloc(sizeof *server);
    *server = (struct http_server){.loop = loop, .options = *options};
    if (options->max_connections == 0)
        server->options.max_connections = http_usual_connections();
    if (options->body_room == 0)
        server->options.body_room = DEFAULT_BODY_ROOM;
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
