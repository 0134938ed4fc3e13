#include "actors/service/sockets.h"

#include <unistd.h>

#include "actors/service/files.h"
#include "actors/service/roles.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

static int listen_tcp(struct service_sockets *sockets, const struct endpoint *listen, bool tls,
                      struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint bound = {0};
    sockets->tcp_fd = socket_listen(listen, err);
    if (sockets->tcp_fd < 0 || socket_local_endpoint(sockets->tcp_fd, &bound, err) < 0)
        return -1;
    AUTO(mem_free) char *address = endpoint_format(&bound);
    sockets->url = mem_format("%s://%s", tls ? "https" : "http", address);
    sockets->exposed = !tls && !socket_is_local(sockets->tcp_fd);
    return 0;
}

/* With the lock held, whatever is at the path was left by a service that was killed. */
static int listen_unix(const char *path, struct berth_error *err)
{
    unlink(path);
    return socket_listen_unix(path, err);
}

/* api.sock comes last: once a client can connect there, it counts on the others. */
int service_sockets_open(struct service_sockets *sockets, const char *state_dir, unsigned roles,
                         const struct endpoint *listen, bool tls, struct berth_error *err)
{
    if (roles_have(roles, ROLE_RECONCILER)) {
        sockets->debug_path = mem_format("%s/" SERVICE_DEBUG_SOCKET, state_dir);
        if ((sockets->debug_fd = listen_unix(sockets->debug_path, err)) < 0)
            return -1;
    }
    if (!roles_have(roles, ROLE_API))
        return 0;
    if (listen != NULL && listen_tcp(sockets, listen, tls, err) < 0)
        return -1;
    sockets->api_path = mem_format("%s/" SERVICE_API_SOCKET, state_dir);
    sockets->api_fd = listen_unix(sockets->api_path, err);
    return sockets->api_fd < 0 ? -1 : 0;
}

static void remove_socket(char **path)
{
    if (*path != NULL)
        unlink(*path);
    mem_free(path);
}

void service_sockets_remove(struct service_sockets *sockets)
{
    remove_socket(&sockets->api_path);
    remove_socket(&sockets->debug_path);
}

void service_sockets_close(struct service_sockets *sockets)
{
    fd_close(&sockets->api_fd);
    fd_close(&sockets->debug_fd);
    fd_close(&sockets->tcp_fd);
    mem_free(&sockets->url);
}
