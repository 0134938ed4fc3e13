/* An open loop: arrivals come on a schedule, however slowly the service answers. */
#pragma once

#include "bench/tally.h"
#include "tools/berth/client.h"

struct plan {
    struct client client;
    struct sandbox_key key; /* Its session is how every arrival's begins. */
    double rate;            /* Arrivals a second. */
    int64_t duration_ms;
    int64_t timeout_ms; /* On an acquire, and again on a call. */
    size_t max_open;
    bool calls;
    const char *bash; /* NULL for a sum, which is checked. */
};

/* Returns once every claim is released or given up on: 0, or the signal that cut it short. */
int arrivals_run(const struct plan *plan, struct tally *tally);
