/* Unix sockets. A path too long for a socket address is reached through /proc/self/fd. */
#include "runtime/io/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "runtime/base/fd.h"

/* The caller keeps *dir open for as long as it uses the address. */
static int address_of(const char *path, struct sockaddr_un *address, int *dir)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t room = sizeof address->sun_path;
    if ((size_t)snprintf(address->sun_path, room, "%s", path) < room)
        return 0;

    const char *name = strrchr(path, '/');
    if (name != NULL && name != path) {
        AUTO(mem_free) char *parent = mem_strndup(path, (size_t)(name - path));
        *dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*dir < 0)
            return -1;
        if ((size_t)snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *dir, name) < room)
            return 0;
    }
    errno = ENAMETOOLONG;
    return -1;
}

int socket_listen_unix(const char *path, struct berth_error *err)
{
    struct sockaddr_un address;
    AUTO(fd_close) int dir = -1;
    AUTO(fd_close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* The file takes the socket's mode, so it is never open to others. */
    if (fd < 0 || fchmod(fd, 0600) < 0 || address_of(path, &address, &dir) < 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "listen on %s", path);
    return fd_take(&fd);
}

static int connect_unix(const char *path, int flags, struct berth_error *err)
{
    struct sockaddr_un address;
    AUTO(fd_close) int dir = -1;
    AUTO(fd_close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0 || address_of(path, &address, &dir) < 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        return berth_fail_errno(err, BERTH_REASON_UNREACHABLE, "connect to %s", path);
    return fd_take(&fd);
}

int socket_connect_unix(const char *path, struct berth_error *err)
{
    return connect_unix(path, 0, err);
}

int socket_try_unix(const char *path, struct berth_error *err)
{
    return connect_unix(path, SOCK_NONBLOCK, err);
}

union one_descriptor {
    struct cmsghdr head;
    char bytes[CMSG_LEN(sizeof(int))];
};

int socket_send_fd(int socket, const void *bytes, size_t length, int fd)
{
    union one_descriptor control = {.head = {.cmsg_len = sizeof control.bytes,
                                             .cmsg_level = SOL_SOCKET,
                                             .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &fd, sizeof fd);
    const struct msghdr message = {
        .msg_iov = &(struct iovec){(void *)bytes, length},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control.bytes,
    };
    return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

/* With room for just one, the kernel closes any further descriptors. */
int socket_receive_fd(int socket, int *fd)
{
    char byte;
    union one_descriptor control = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&byte, 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control.bytes,
    };
    *fd = -1;
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) < 0)
        return -1;
    if (control.head.cmsg_level == SOL_SOCKET && control.head.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.head), sizeof *fd);
    return 0;
}

bool socket_peer_uid(int fd, uid_t *uid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    /* Other families succeed, with an invalid user. */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid == (uid_t)-1)
        return false;
    *uid = peer.uid;
    return true;
}
