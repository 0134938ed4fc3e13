/* The sockets that a service listens on. All of these block. */
#pragma once

#include "runtime/base/endpoint.h"

struct service_sockets {
    char *api_path, *debug_path;  /* NULL unless they are this process's. */
    int api_fd, debug_fd, tcp_fd; /* Until their actors take them. */
    char *url;                    /* Of its TCP address, with the real port; or NULL. */
    bool exposed;                 /* Other machines can reach that without TLS. */
};

#define SERVICE_SOCKETS_NONE ((struct service_sockets){.api_fd = -1, .debug_fd = -1, .tcp_fd = -1})

/* Opens those of `roles`, whose locks the caller holds. `listen` may be NULL. */
int service_sockets_open(struct service_sockets *sockets, const char *state_dir, unsigned roles,
                         const struct endpoint *listen, bool tls, struct berth_error *err);
/* Removes their names from the state directory. */
void service_sockets_remove(struct service_sockets *sockets);
void service_sockets_close(struct service_sockets *sockets);
