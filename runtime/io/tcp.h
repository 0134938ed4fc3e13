/* What blocking and asynchronous connections share. For runtime/io only. */
#pragma once

#include <netdb.h>

#include "runtime/base/endpoint.h"

/* As getaddrinfo, with these further flags. */
int tcp_resolve(const struct endpoint *endpoint, int flags, struct addrinfo **out);
/* A socket for that address, which sends small writes at once and notices a dead peer. */
int tcp_socket(const struct addrinfo *address, int flags);
