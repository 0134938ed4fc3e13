#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/io/socket.h"
#include "tools/server/server.h"

int server_socket_open(struct server_socket *socket, const char *address, const char *program,
                       const char *power, struct berth_error *err)
{
    struct endpoint *asked = &socket->endpoint;
    if (endpoint_parse(address, asked, err) < 0)
        return berth_fail_context(err, "-addr");
    if (asked->tls || asked->prefix != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "-addr: give HOST:PORT or unix:PATH");
    AUTO(fd_close) int fd = socket_listen(asked, err);
    if (fd < 0)
        return -1;

    AUTO(endpoint_free) struct endpoint bound = {0};
    socket->made = asked->socket_path != NULL;
    if (socket->made)
        socket->origin = open(".", O_PATH | O_CLOEXEC);
    else if (socket_local_endpoint(fd, &bound, err) < 0)
        return -1;
    AUTO(mem_free) char *place = endpoint_format(socket->made ? asked : &bound);
    fprintf(stderr, "%s: listening on %s\n", program, place);
    if (!socket_is_local(fd))
        fprintf(stderr, "%s: warning: whoever can reach that address can %s\n", program, power);
    return fd_take(&fd);
}

void server_socket_close(struct server_socket *socket)
{
    if (socket->made) {
        unlinkat(socket->origin, socket->endpoint.socket_path, 0);
        fd_close(&socket->origin);
    }
    endpoint_free(&socket->endpoint);
    *socket = (struct server_socket){0};
}
