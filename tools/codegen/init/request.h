/* The sandbox's end of the channel: it reads each connection's request and hands it on. */
#pragma once

#include "tools/codegen/init/job.h"

/* From now on, serves the listening socket `fd`, which it takes, on the loop of `jobs`.
 * `proxy_fd` is the socket to hand to a proxy, or -1. Every other request is relayed to
 * `guest_port`, unless that is 0. */
int requests_serve(int fd, struct jobs *jobs, int proxy_fd, uint16_t guest_port,
                   struct berth_error *err);
