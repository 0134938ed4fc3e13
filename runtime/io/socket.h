/* Sockets as descriptors, all close-on-exec. On failure errno tells the cause too.
 * These calls block only to look up a name or to connect; on a loop, connect with dial.h. */
#pragma once

#include <sys/types.h>

#include "runtime/base/endpoint.h"

/* `:PORT` listens on every interface, and port 0 on a free port. A Unix socket is made with mode
 * 0600, and nothing may be at its path yet. */
int socket_listen(const struct endpoint *endpoint, struct berth_error *err);
int socket_listen_unix(const char *path, struct berth_error *err);

/* Each returns a blocking socket, or fails as Unreachable. `:PORT` connects to loopback. */
int socket_connect(const struct endpoint *endpoint, struct berth_error *err);
int socket_connect_unix(const char *path, struct berth_error *err);
/* The same, but it never waits: the socket is non-blocking, and a full backlog is EAGAIN. */
int socket_try_unix(const char *path, struct berth_error *err);

/* Sends the bytes, which must fit at once, with a copy of `fd`. Each fails with errno set. */
int socket_send_fd(int socket, const void *bytes, size_t length, int fd);
/* Reads one byte, and sets *fd to the descriptor that came with it, or to -1. */
int socket_receive_fd(int socket, int *fd);

/* The address that a TCP socket is bound to, with its real port. */
int socket_local_endpoint(int fd, struct endpoint *out, struct berth_error *err);
/* Whether a socket is bound where only this machine can reach it. */
bool socket_is_local(int fd);
/* The user at the other end of a Unix socket. False for any other descriptor. */
bool socket_peer_uid(int fd, uid_t *uid);
