/* The API actor's state, which its files share. */
#pragma once

#include "actors/api/api.h"
#include "actors/api/drain.h"
#include "actors/api/metrics.h"
#include "runtime/base/list.h"
#include "runtime/http/server.h"

struct api {
    struct actor *self;
    const struct api_options *options;
    struct http_server *unix_server, *tcp_server;
    char *tcp_address; /* HOST:PORT, for a caller that does not say how it got here. */

    bool settled; /* Until then, requests are held. */
    bool cut_off; /* From the control plane. */
    struct actor_timer settle_timer;
    struct list requests;
    uint64_t last_serial;
    /* Acquires that wait must leave connections for the releases that they wait for. */
    size_t waiting, most_waiting;
    struct buf openapi; /* Empty until it is first asked for. */

    struct actor_ref mint;
    struct actor_timer token_timer;
    struct drain drain;
    struct metrics metrics;
};
