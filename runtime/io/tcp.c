#include "runtime/io/tcp.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

enum {
    QUIET_SECONDS = 60 /* Before the kernel asks whether the peer is still there. */
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage room;
};

int tcp_resolve(const struct endpoint *endpoint, int flags, struct addrinfo **out)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", endpoint->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(endpoint->host, port, &hints, out);
}

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value);
}

int tcp_socket(const struct addrinfo *address, int flags)
{
    AUTO(fd_close) int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0 || set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) < 0 ||
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1) < 0 ||
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, QUIET_SECONDS) < 0)
        return -1;
    return fd_take(&fd);
}

/* Accepted sockets inherit the options. */
static int listen_at(const struct addrinfo *address)
{
    AUTO(fd_close) int fd = tcp_socket(address, 0);
    if (fd < 0 || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 ||
        (address->ai_family == AF_INET6 && set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0) < 0) ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return fd_take(&fd);
}

static int connect_to(const struct addrinfo *address)
{
    AUTO(fd_close) int fd = tcp_socket(address, 0);
    if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) < 0)
        return -1;
    return fd_take(&fd);
}

static void addresses_free(struct addrinfo **addresses)
{
    int saved = errno;
    if (*addresses != NULL)
        freeaddrinfo(*addresses);
    errno = saved;
}

/* One IPv6 socket serves both families on every interface. A name gets its IPv4 address. */
static const struct addrinfo *listening_choice(const struct endpoint *endpoint,
                                               const struct addrinfo *addresses)
{
    int family = endpoint->host == NULL ? AF_INET6 : AF_INET;
    for (const struct addrinfo *address = addresses; address != NULL; address = address->ai_next)
        if (address->ai_family == family)
            return address;
    return addresses;
}

int socket_listen(const struct endpoint *endpoint, struct berth_error *err)
{
    if (endpoint->socket_path != NULL)
        return socket_listen_unix(endpoint->socket_path, err);

    AUTO(mem_free) char *name = endpoint_format(endpoint);
    AUTO(addresses_free) struct addrinfo *addresses = NULL;
    int status = tcp_resolve(endpoint, AI_PASSIVE, &addresses);
    if (status != 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "listen on %s: %s", name,
                          gai_strerror(status));

    int fd = listen_at(listening_choice(endpoint, addresses));
    if (fd < 0 && errno == EAFNOSUPPORT)
        fd = listen_at(addresses);
    return fd >= 0 ? fd : berth_fail_errno(err, BERTH_REASON_INTERNAL, "listen on %s", name);
}

int socket_connect(const struct endpoint *endpoint, struct berth_error *err)
{
    if (endpoint->socket_path != NULL)
        return socket_connect_unix(endpoint->socket_path, err);

    AUTO(mem_free) char *name = endpoint_format(endpoint);
    AUTO(addresses_free) struct addrinfo *addresses = NULL;
    int status = tcp_resolve(endpoint, 0, &addresses);
    if (status != 0)
        return berth_fail(err, BERTH_REASON_UNREACHABLE, "connect to %s: %s", name,
                          gai_strerror(status));

    int fd = -1;
    for (const struct addrinfo *next = addresses; next != NULL && fd < 0; next = next->ai_next)
        fd = connect_to(next);
    return fd >= 0 ? fd : berth_fail_errno(err, BERTH_REASON_UNREACHABLE, "connect to %s", name);
}

int socket_local_endpoint(int fd, struct endpoint *out, struct berth_error *err)
{
    union address address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST];
    if (getsockname(fd, &address.any, &size) < 0 ||
        getnameinfo(&address.any, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "read a socket's address");

    uint16_t port = address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port;
    *out = (struct endpoint){.host = mem_strdup(host), .port = ntohs(port)};
    return 0;
}

bool socket_is_local(int fd)
{
    union address address = {0};
    socklen_t size = sizeof address;
    if (getsockname(fd, &address.any, &size) < 0)
        return false;
    if (address.any.sa_family == AF_INET)
        return ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (address.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
    return address.any.sa_family == AF_UNIX;
}
